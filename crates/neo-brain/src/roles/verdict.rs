//! Reading a review's verdict, and holding it to its evidence.

use std::sync::atomic::{AtomicBool, Ordering};

use neo_core::{Call, Halt, Layer, Link, Note, Turn, async_trait};

use crate::memory::last_words;
use crate::{Brain, Error};

/// The layer that sends a report back once if it has no verdict, approves with no check run, or
/// blocks with no line cited.
pub struct BurdenOfProof {
    reminder: String,
    has_checked: AtomicBool,
    is_reminded: AtomicBool,
}

impl BurdenOfProof {
    /// For one review.
    pub fn new(brain: &Brain) -> Result<Self, Error> {
        Ok(Self {
            reminder: brain.prompt("notes/unfounded-verdict")?,
            has_checked: AtomicBool::new(false),
            is_reminded: AtomicBool::new(false),
        })
    }
}

#[async_trait]
impl Layer for BurdenOfProof {
    async fn before_call(&self, call: &Call, _: &Link) {
        self.has_checked.fetch_or(!call.plan.only_reads(), Ordering::Relaxed);
    }

    async fn before_stop(&self, turn: Turn<'_>) -> Result<Option<Note>, Halt> {
        let report = last_words(turn.conversation);
        let cites_a_line =
            report.as_bytes().windows(2).any(|pair| pair[0] == b':' && pair[1].is_ascii_digit());
        let is_founded = match verdict_line(&report) {
            Some(_) if approves(&report) => self.has_checked.load(Ordering::Relaxed),
            Some(verdict) => verdict.contains("BLOCK") && cites_a_line,
            None => false,
        };
        let reminds = !is_founded && !self.is_reminded.swap(true, Ordering::Relaxed);
        Ok(reminds.then(|| Note::new(&self.reminder)))
    }
}

/// Whether a report's verdict is an approval and nothing but one.
pub(crate) fn approves(report: &str) -> bool {
    let letters = |line: &str| line.chars().filter(|c| c.is_alphabetic()).collect::<String>();
    verdict_line(report).is_some_and(|line| letters(line) == "VERDICTAPPROVE")
        && !report.lines().any(|line| letters(line).starts_with("VERDICTBLOCK"))
}

/// The first line that starts with `VERDICT`, emphasis and quoting aside.
pub(crate) fn verdict_line(report: &str) -> Option<&str> {
    report
        .lines()
        .find(|line| line.trim_start_matches([' ', '#', '*', '`', '>']).starts_with("VERDICT"))
}
