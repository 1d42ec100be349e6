//! Finding the lessons that may have gone stale.

use std::fmt;

use jiff::civil::Date;
use neo_core::text::count;

use crate::brain::LESSONS;
use crate::{Brain, Error, markdown};

/// What a look through LESSONS.md found. It displays as `FLAG[,FLAG] | <entry>` lines and a summary.
pub struct Scan {
    total: usize,
    flagged: Vec<(Vec<Flag>, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Flag {
    Undated,
    Aged,
    DeadAnchor,
}

impl Flag {
    fn name(self) -> &'static str {
        match self {
            Self::Undated => "UNDATED",
            Self::Aged => "AGED",
            Self::DeadAnchor => "DEAD-ANCHOR",
        }
    }
}

impl Brain {
    /// Flags the lessons that have no clear date, are old, or point at a file that is gone.
    pub fn scan_lessons(&self) -> Result<Scan, Error> {
        self.require()?;
        let (text, today) = (self.read(LESSONS), self.now().date());
        let judge = |lesson: &str| {
            let age = match learned(lesson) {
                None => Some(Flag::Undated),
                Some(date) => {
                    let days = today.duration_since(date).as_hours() / 24;
                    (days > self.max_lesson_days.into()).then_some(Flag::Aged)
                }
            };
            let is_dead =
                anchor(lesson).is_some_and(|path| self.root.join(path).symlink_metadata().is_err());
            let flags: Vec<Flag> =
                age.into_iter().chain(is_dead.then_some(Flag::DeadAnchor)).collect();
            (!flags.is_empty()).then(|| (flags, format!("- {lesson}")))
        };
        let flagged = markdown::bullets(&text).filter_map(judge).collect();
        Ok(Scan { total: markdown::bullets(&text).count(), flagged })
    }
}

impl Scan {
    pub(crate) fn is_clean(&self) -> bool {
        self.flagged.is_empty()
    }

    pub(crate) fn summary(&self) -> String {
        let total = count(self.total, "lesson", "lessons");
        if self.is_clean() {
            return format!("{total}, none flagged");
        }
        let [undated, aged, dead] = [Flag::Undated, Flag::Aged, Flag::DeadAnchor]
            .map(|flag| self.flagged.iter().filter(|(flags, _)| flags.contains(&flag)).count());
        let flagged = self.flagged.len();
        format!(
            "{total}, {flagged} flagged: {undated} undated, {aged} aged, {dead} with a dead anchor"
        )
    }
}

impl fmt::Display for Scan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (flags, entry) in &self.flagged {
            let names: Vec<&str> = flags.iter().map(|flag| flag.name()).collect();
            writeln!(formatter, "{} | {entry}", names.join(","))?;
        }
        formatter.write_str(&self.summary())
    }
}

fn learned(lesson: &str) -> Option<Date> {
    let bracketed = lesson.strip_prefix('[').and_then(|rest| rest.split(']').next());
    markdown::date(bracketed.unwrap_or(lesson))
}

/// The path in a lesson's last parenthesis, its count of sightings and any line number aside.
fn anchor(lesson: &str) -> Option<&str> {
    let mut rest = lesson;
    let inside = loop {
        let (before, inside) =
            rest.trim_end_matches([' ', '.']).strip_suffix(')')?.rsplit_once('(')?;
        let lower = inside.to_lowercase();
        if !lower.starts_with("seen:") && lower != "unverified" {
            break inside.trim_matches('`');
        }
        rest = before;
    };
    let is_path = inside.contains(['/', '.'])
        && !inside.contains(char::is_whitespace)
        && !inside.contains("://");
    let is_place = |suffix: &str| suffix.starts_with(|c: char| c.is_ascii_digit());
    is_path.then(|| {
        inside
            .split_once(':')
            .filter(|(_, suffix)| is_place(suffix))
            .map_or(inside, |(path, _)| path)
    })
}
