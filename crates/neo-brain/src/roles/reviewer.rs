//! A reviewer changes nothing of the user's, and backs its verdict.

use std::sync::atomic::{AtomicBool, Ordering};

use neo_core::{Call, Effect, Fact, Halt, Layer, Link, Note, Terms, Turn, Verdict, async_trait};

use crate::ledger::verdict_line;
use crate::memory::last_words;
use crate::{Brain, Error};

/// The layer for an agent whose commands run in a [`DisposableCopy`](crate::DisposableCopy). It
/// keeps them in the sandbox, refuses every write, and sends an unfounded report back once.
pub struct Reviewer {
    surroundings: String,
    reminder: String,
    has_checked: AtomicBool,
    is_reminded: AtomicBool,
}

impl Reviewer {
    /// For one review.
    pub fn new(brain: &Brain) -> Result<Self, Error> {
        Ok(Self {
            surroundings: brain.prompt("notes/disposable-copy")?,
            reminder: brain.prompt("notes/unfounded-verdict")?,
            has_checked: AtomicBool::new(false),
            is_reminded: AtomicBool::new(false),
        })
    }
}

#[async_trait]
impl Layer for Reviewer {
    fn facts(&self) -> Vec<Fact> {
        vec![Fact::new("the disposable copy", &self.surroundings)]
    }

    async fn judge(&self, call: &Call, terms: &mut Terms) -> Verdict {
        terms.sandboxed = true;
        let is_harmless = |effect: &Effect| {
            matches!(
                effect,
                Effect::Read { .. }
                    | Effect::Connect { .. }
                    | Effect::Run { unsandboxed: false, .. }
            )
        };
        if call.plan.effects.iter().all(is_harmless) {
            return Verdict::Allow;
        }
        Verdict::Deny(
            "Denied: a reviewer edits nothing and stays in the sandbox. Report it instead.".into(),
        )
    }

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
