//! The receipt that closes a turn.

use neo_core::text::{self, count, one_line};
use neo_core::{Effect, Outcome, ToolStatus, ToolUse, TurnEnd};

use super::{Turn, in_phase};
use crate::footer::Footer;
use crate::record::{self, Entry};
use crate::steps::Steps;
use crate::theme::{ATTENTION, BAD, GOOD, PLAIN, quiet, span};

impl Turn {
    pub(super) fn observe(&mut self, effects: &[Effect], used: &ToolUse) {
        let passed = used.result.status == ToolStatus::Ok;
        let ended = passed || used.result.status == ToolStatus::Failed;
        let in_background = used.call.input.get("background").is_some_and(|flag| flag == true);
        for effect in effects {
            let check = match effect {
                Effect::Write { .. } if passed => "nothing run since the last edit".into(),
                Effect::Run { command, .. } if self.check.is_some() && ended && !in_background => {
                    let verdict = if passed { "passed" } else { "failed" };
                    format!("{} {verdict} after the last edit", one_line(command, 40))
                }
                _ => continue,
            };
            self.check = Some(check);
        }
    }

    /// What Neo saw of the turn, whatever the model said of it.
    pub fn closing(&self, end: &TurnEnd, footer: &Footer, steps: &Steps) -> Option<Entry> {
        let changes = footer.indicator("changes");
        let took = text::timing(self.started.elapsed());
        let commands = changes.map(|_| "/diff /undo".into());
        let evidence: Vec<String> = [changes.map(String::from), self.check.clone(), commands]
            .into_iter()
            .flatten()
            .collect();
        let (mark, text, notes) = match &end.outcome {
            _ if self.is_shell => return None,
            Outcome::Done if self.tools == 0 && !self.has_kept_steps => return None,
            Outcome::Done => {
                let retries = (self.retries > 0).then(|| count(self.retries, "retry", "retries"));
                let notes = [
                    steps.tally(),
                    (self.tools > 0).then(|| count(self.tools, "tool", "tools")),
                    retries,
                    text::cost(end.spend.cost_usd),
                ];
                (span("✓ ", GOOD), format!("Done in {took}"), notes.into_iter().flatten().collect())
            }
            Outcome::Cancelled => {
                (span("■ ", ATTENTION), format!("Stopped after {took}"), Vec::new())
            }
            Outcome::Halted(reason) => {
                (span("■ ", ATTENTION), format!("Stopped: {reason}"), Vec::new())
            }
            Outcome::Refused(reason) => {
                (span("✗ ", BAD), format!("The model declined: {reason}"), Vec::new())
            }
            Outcome::Failed(reason) => {
                let reason = reason.trim_end_matches('.');
                (span("✗ ", BAD), format!("Failed: {reason}"), vec!["enter tries again".to_owned()])
            }
        };
        let mut lines = record::lines(&in_phase(footer, &text), PLAIN);
        lines.last_mut()?.extend(notes.iter().map(|note| quiet(format!(" · {note}"))));
        lines.extend((!evidence.is_empty()).then(|| quiet(evidence.join(" · ")).into()));
        Some(Entry::apart(mark, lines))
    }
}
