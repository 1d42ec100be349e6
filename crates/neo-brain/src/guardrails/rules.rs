//! The rule for each file.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use neo_core::text::one_line;

use crate::brain::{
    ACTIVE, ARCHITECTURE, ARCHIVE, BRIEF, DECISIONS, FRICTION, INDEX, LESSONS, MAX_ACTIVE_LINES,
    PROGRESS,
};
use crate::entries::{ADDRESSED, friction_id, next_friction_id, reversal};
use crate::markdown::{self, Section};
use crate::{Brain, disk};

/// The sections that are there to be rewritten. Any other is somebody's own.
const FAMILIAR: [(&str, &[&str]); 3] = [
    (BRIEF, &["What", "Why", "Scope", "Non-goals", "Constraints"]),
    (ACTIVE, &["Focus", "Next", "Open questions", "Session notes", "Open commitments"]),
    (ARCHITECTURE, &["Stack", "Layout", "Patterns", "Gotchas"]),
];

/// Why the file `name` may not go from `old` to `new`.
pub(super) fn check(brain: &Brain, name: &str, old: &str, new: &str) -> Result<(), String> {
    match name {
        ACTIVE => within_cap(old, new)?,
        PROGRESS | ARCHIVE => return only_grows(old, new),
        FRICTION => return only_grows(old, new).and_then(|()| ids_follow(old, new)),
        DECISIONS => reversible(old, new)?,
        LESSONS => archived_first(brain, old, new)?,
        _ => {}
    }
    keeps_sections(brain, name, old, new)
}

/// A file that somebody let grow past the cap may still be made shorter.
fn within_cap(old: &str, new: &str) -> Result<(), String> {
    let lines = new.lines().count();
    if lines <= MAX_ACTIVE_LINES || lines < old.lines().count() {
        return Ok(());
    }
    Err(format!(
        "that makes {lines} lines, and the limit is {MAX_ACTIVE_LINES}. Move finished work to PROGRESS.md."
    ))
}

fn only_grows(old: &str, new: &str) -> Result<(), String> {
    let mut new = substance(new);
    for line in substance(old) {
        let added = new.next().and_then(|kept| kept.strip_prefix(line)).map(str::trim_start);
        if !added.is_some_and(|added| added.is_empty() || added.starts_with(ADDRESSED)) {
            let line = one_line(line, 80);
            return Err(format!(
                "this file only grows, at the bottom, and that changes or moves \"{line}\"."
            ));
        }
    }
    Ok(())
}

fn ids_follow(old: &str, new: &str) -> Result<(), String> {
    let added = markdown::bullets(new).skip(markdown::bullets(old).count());
    let mut expected = (next_friction_id(old)..=u64::MAX).zip(added);
    match expected.find(|(id, entry)| friction_id(entry) != Some(*id)) {
        Some((id, _)) => Err(format!("the next entry must begin `- [F-{id:03}]`.")),
        None => Ok(()),
    }
}

fn reversible(old: &str, new: &str) -> Result<(), String> {
    let known = markdown::sections(old);
    let is_new =
        |section: &&Section<'_>| !known.iter().any(|old| section.title.starts_with(old.title));
    match markdown::sections(new)
        .iter()
        .filter(is_new)
        .find(|decision| reversal(decision).is_none())
    {
        Some(Section { title, .. }) => {
            Err(format!("\"{title}\" needs a line `- Reverses when: <condition>`."))
        }
        None => Ok(()),
    }
}

/// A lesson may give way to a new one, but it leaves the file only for the archive.
fn archived_first(brain: &Brain, old: &str, new: &str) -> Result<(), String> {
    let [old, new]: [BTreeSet<&str>; 2] = [old, new].map(|text| markdown::bullets(text).collect());
    let archive = brain.read(ARCHIVE);
    let gone: Vec<&&str> =
        old.difference(&new).filter(|lesson| !archive.contains(**lesson)).collect();
    match gone.get(new.difference(&old).count()) {
        Some(lesson) => Err(format!(
            "that drops \"{}\". Copy it unchanged to {ARCHIVE} first.",
            one_line(lesson, 80)
        )),
        None => Ok(()),
    }
}

/// Outside the familiar sections nothing is dropped, unless it has moved to another file. A line
/// may give way to a new one, except in somebody's own section of a file that is rewritten whole.
fn keeps_sections(brain: &Brain, name: &str, old: &str, new: &str) -> Result<(), String> {
    let familiar =
        FAMILIAR.iter().find(|(file, _)| *file == name).map_or(&[][..], |(_, titles)| titles);
    let [before, after]: [HashSet<&str>; 2] = [old, new].map(|text| substance(text).collect());
    let whole_brain = LazyCell::new(|| {
        let files = disk::files_under(&brain.folder());
        files.iter().filter_map(|file| disk::text(file)).collect::<String>()
    });
    let is_lost = |line: &&&str| {
        // Pointers come and go, and lessons have a rule of their own.
        let is_free = matches!(name, INDEX | LESSONS) && markdown::bullet(line).is_some();
        let line = line.trim();
        !is_free && before.contains(line) && !after.contains(line) && !whole_brain.contains(line)
    };
    let fresh = |lines: &[&str]| lines.iter().filter(|line| !before.contains(line.trim())).count();
    let loss = |line: &str, place: &str| {
        let line = one_line(line, 80);
        Err(format!("that loses \"{line}\" {place}. Keep it, or move it to topics/ first."))
    };

    let [(opening, sections), (new_opening, new_sections)] = [old, new].map(markdown::outline);
    if let Some(line) = opening.lines.iter().filter(is_lost).nth(fresh(&new_opening.lines)) {
        return loss(line, "from the top of the file");
    }
    let replacements: HashMap<&str, usize> =
        new_sections.iter().map(|section| (section.title, fresh(&section.all_lines))).collect();
    for section @ Section { title, all_lines, .. } in &sections {
        if familiar.iter().any(|title| section.is_called(title)) {
            continue;
        }
        let replaced = replacements.get(title);
        if replaced.is_none() && !whole_brain.contains(&format!("# {title}")) {
            return loss(title, "as a heading");
        }
        let replaced = replaced.filter(|_| !matches!(name, ACTIVE | BRIEF)).unwrap_or(&0);
        if let Some(line) = all_lines.iter().filter(is_lost).nth(*replaced) {
            return loss(line, &format!("from the section \"{title}\""));
        }
    }
    Ok(())
}

fn substance(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !markdown::is_placeholder(line))
}
