//! The calls in flight, and their rows in the live area.

use std::time::Duration;

use neo_core::text::{self, count, one_line};
use neo_core::{Call, Checklist, Effect, Label, ToolUse};
use tokio::time::Instant;

use super::Turn;
use crate::record::receipt::{self, AGENT, Receipt};
use crate::rows::{self, Line, ROOMY, Span};
use crate::spinner::{self, PATIENCE};
use crate::theme::{ATTENTION, accent, plain, quiet, span};

const TAIL_ROWS: usize = 4;
const TAIL_BYTES: usize = 32 * 1024;
const ACTIVITY_BYTES: usize = 256 * 1024;
const QUIET_AFTER: Duration = Duration::from_secs(30);

pub struct Running {
    id: String,
    label: Label,
    effects: Vec<Effect>,
    started: Instant,
    last_output: Instant,
    lines: usize,
    tail: String,
}

impl Turn {
    pub fn start(&mut self, Call { id, plan, .. }: Call) {
        let now = Instant::now();
        self.running.push(Running {
            id,
            label: plan.label,
            effects: plan.effects,
            started: now,
            last_output: now,
            lines: 0,
            tail: String::new(),
        });
    }

    pub fn output(&mut self, id: &str, text: &str) {
        let Some(call) = self.running.iter_mut().find(|call| call.id == id) else { return };
        call.last_output = Instant::now();
        call.lines += text.matches('\n').count();
        call.tail.push_str(text);
        let is_agent = call.label.verb == AGENT;
        call.tail.extend((is_agent && !text.ends_with('\n')).then_some('\n'));
        let excess =
            call.tail.len().saturating_sub(if is_agent { ACTIVITY_BYTES } else { TAIL_BYTES });
        call.tail.drain(..call.tail.ceil_char_boundary(excess));
    }

    pub fn finish(&mut self, used: ToolUse) -> Receipt {
        let position = self.running.iter().position(|call| call.id == used.call.id);
        let ran = position.map(|position| self.running.remove(position));
        if let Some(ran) = &ran {
            self.tools += usize::from(ran.label.verb != Checklist::VERB);
            self.has_kept_steps |= ran.label.verb == Checklist::VERB;
            self.observe(&ran.effects, &used);
        }
        let answer = self.answers.remove(&used.call.id);
        let mut receipt = Receipt::new(used);
        receipt.took = ran.as_ref().map(|ran| ran.started.elapsed());
        receipt.activity =
            ran.filter(|ran| ran.label.verb == AGENT).map(|ran| ran.tail).unwrap_or_default();
        (receipt.answer, receipt.by_user) = (answer, self.is_shell);
        receipt
    }

    /// Whether a call's row has yet to show, or goes on while these subagents wait for answers.
    pub fn moves_without(&self, askers: &[&str]) -> bool {
        let waits = |call: &&Running| askers.contains(&call.label.subject.as_str());
        self.slow().filter(waits).count() < self.running.len()
    }

    /// How many calls have run long enough to be shown.
    pub fn slow_calls(&self) -> usize {
        self.slow().count()
    }

    fn slow(&self) -> impl Iterator<Item = &Running> {
        self.running.iter().filter(|call| call.started.elapsed() >= PATIENCE)
    }

    /// The calls in flight, in at most `limit` rows. Tails are shed first, then whole rows.
    pub fn work(&self, askers: &[&str], width: usize, limit: usize) -> Vec<Line> {
        let all = self.slow_calls();
        let shown = if all > limit { limit.saturating_sub(1) } else { all };
        let tails = self.slow().filter(|call| call.label.verb != AGENT).count();
        let tail_rows = (limit.saturating_sub(all) / tails.max(1)).min(TAIL_ROWS);
        let mark = accent(spinner::mark(self.started.elapsed()));
        let rows = self.slow().take(shown).flat_map(|call| match call.label.verb.as_str() {
            AGENT if askers.contains(&call.label.subject.as_str()) => {
                vec![call.heading(span("!", ATTENTION), Some("needs approval".into()), width)]
            }
            AGENT => {
                let action =
                    call.tail.lines().next_back().map(|action| one_line(action, width / 3));
                vec![call.heading(mark.clone(), action, width)]
            }
            _ => call.rows(mark.clone(), width, tail_rows),
        });
        rows.chain((shown < all).then(|| quiet(format!("  +{} more", all - shown)).into()))
            .collect()
    }

    /// The calls in flight with all that is kept of their output, for the pager.
    pub fn unfolded(&self, width: usize) -> Vec<Line> {
        let rows = self.running.iter().flat_map(|call| {
            let heading =
                receipt::heading(accent("›"), &call.label, None, ["running".into()], width);
            let output = call
                .output()
                .flat_map(|text| rows::chop(plain(text).into(), width.saturating_sub(6)));
            [heading].into_iter().chain(output.map(receipt::output_row))
        });
        rows.collect()
    }
}

impl Running {
    fn heading(&self, mark: Span, note: Option<String>, width: usize) -> Line {
        let elapsed = Some(self.started.elapsed())
            .filter(|time| time.as_secs() > 0 && width >= ROOMY)
            .map(text::clock);
        receipt::heading(mark, &self.label, None, elapsed.into_iter().chain(note), width)
    }

    fn rows(&self, mark: Span, width: usize, tail_rows: usize) -> Vec<Line> {
        let silence = self.last_output.elapsed();
        let note = match self.lines {
            _ if silence >= QUIET_AFTER => Some(format!("quiet for {}", text::clock(silence))),
            lines => (lines > TAIL_ROWS).then(|| count(lines, "line", "lines")),
        };
        let tail = self.output().rev().take(tail_rows);
        let mut out: Vec<Line> = tail.map(|text| receipt::output_row(quiet(text).into())).collect();
        out.push(self.heading(mark, note, width));
        out.reverse();
        out
    }

    /// A progress bar rewrites its line; only the latest state is worth a row.
    fn output(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.tail
            .lines()
            .filter_map(|text| text.rsplit('\r').find(|state| !state.trim().is_empty()))
    }
}
