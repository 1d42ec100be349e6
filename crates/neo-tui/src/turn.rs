//! The turn in progress: its rows in the live area, and the receipt that closes it.

use std::collections::HashMap;
use std::time::Duration;

use neo_core::text::{self, count, one_line};
use neo_core::{
    Answer, Call, Checklist, Effect, Label, Outcome, Retry, ToolStatus, ToolUse, TurnEnd,
};
use ratatui_core::style::Style;
use tokio::time::Instant;
use unicode_width::UnicodeWidthStr;

use crate::footer::Footer;
use crate::record::{self, Entry, Receipt, receipt};
use crate::rows::{self, Line, ROOMY, Span, line};
use crate::spinner::{self, PATIENCE};
use crate::steps::Steps;
use crate::theme::{ACCENT, ATTENTION, BAD, GOOD, PLAIN, accent, plain, quiet, span};

const TAIL_ROWS: usize = 4;
const TAIL_BYTES: usize = 4096;
const ACTIVITY_BYTES: usize = 256 * 1024;
/// The verb of a call that is a subagent, whose output is a line for each thing that it does.
const AGENT: &str = "agent";
const QUIET_AFTER: Duration = Duration::from_secs(30);

pub struct Turn {
    pub started: Instant,
    /// Whether it is a `!` command, with no model in it.
    pub is_shell: bool,
    pub activity: Activity,
    pub is_stopping: bool,
    /// Notes about the message that opens the turn, which wait until that has been shown.
    pub early_notes: Option<Vec<Entry>>,
    running: Vec<Running>,
    /// What the user said of the calls that asked.
    answers: HashMap<String, Answer>,
    tools: usize,
    has_kept_steps: bool,
    retries: usize,
    check: Check,
}

pub enum Activity {
    Waiting,
    Thinking,
    Writing,
    Drafting(String),
    Compacting,
    Retrying { retry: Retry, at: Instant },
}

/// What has been run since the last edit.
enum Check {
    NoEdit,
    Nothing,
    Ran { command: String, passed: bool },
}

struct Running {
    id: String,
    label: Label,
    effects: Vec<Effect>,
    started: Instant,
    last_output: Instant,
    lines: usize,
    tail: String,
}

impl Turn {
    pub fn new(is_shell: bool) -> Self {
        Self {
            started: Instant::now(),
            is_shell,
            activity: Activity::Waiting,
            is_stopping: false,
            early_notes: (!is_shell).then(Vec::new),
            running: Vec::new(),
            answers: HashMap::new(),
            tools: 0,
            has_kept_steps: false,
            retries: 0,
            check: Check::NoEdit,
        }
    }

    pub fn is_only_streaming(&self) -> bool {
        let is_writing = matches!(self.activity, Activity::Writing | Activity::Thinking);
        is_writing && self.running.is_empty() && !self.is_stopping
    }

    pub fn retry(&mut self, retry: Retry) {
        self.retries += 1;
        let at = Instant::now() + Duration::from_millis(retry.delay_ms.min(u32::MAX.into()));
        self.activity = Activity::Retrying { retry, at };
    }

    pub fn answered(&mut self, call: String, answer: Answer) {
        self.answers.insert(call, answer);
    }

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

    fn observe(&mut self, effects: &[Effect], used: &ToolUse) {
        let passed = used.result.status == ToolStatus::Ok;
        let ended = passed || used.result.status == ToolStatus::Failed;
        let in_background = used.call.input.get("background").is_some_and(|flag| flag == true);
        for effect in effects {
            match (effect, &self.check) {
                (Effect::Write { .. }, _) if passed => self.check = Check::Nothing,
                (Effect::Run { command, .. }, Check::Nothing | Check::Ran { .. })
                    if ended && !in_background =>
                {
                    self.check = Check::Ran { command: one_line(command, 40), passed };
                }
                _ => {}
            }
        }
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

    /// What is happening, and for how long.
    pub fn status(&self, footer: &Footer, steps: &Steps, width: usize) -> Line {
        let elapsed = text::clock(self.started.elapsed());
        let (text, style, time) = match &self.activity {
            _ if self.is_stopping => {
                return status_row(self.started, ACCENT, "Stopping", "", width);
            }
            Activity::Retrying { retry, at } => {
                let wait = at.saturating_duration_since(Instant::now()).as_secs_f32().ceil();
                let wait = if wait > 0.0 { format!(" in {wait}s") } else { String::new() };
                let time = format!("retry {} of {}{wait}", retry.attempt, retry.max_attempts);
                (self.activity.describe(), ATTENTION, time)
            }
            Activity::Compacting => (self.activity.describe(), ACCENT, elapsed),
            _ if self.is_shell => ("Working".into(), ACCENT, elapsed),
            _ if !self.running.is_empty() => {
                (steps.current().unwrap_or("Working".into()), ACCENT, elapsed)
            }
            activity => (steps.current().unwrap_or_else(|| activity.describe()), ACCENT, elapsed),
        };
        let is_roomy = width >= ROOMY;
        let stop = (is_roomy || style == ACCENT).then_some("esc stop");
        let keys = stop.into_iter().chain(steps.hint().filter(|_| is_roomy && style == ACCENT));
        let notes = footer.other_indicators().into_iter().chain([time.as_str()]).chain(keys);
        let notes: String = notes.map(|note| format!(" · {note}")).collect();
        status_row(self.started, style, &in_phase(footer, &text), &notes, width)
    }

    /// What Neo saw of the turn, whatever the model said of it.
    pub fn closing(&self, end: &TurnEnd, footer: &Footer, steps: &Steps) -> Option<Entry> {
        let changes = footer.indicator("changes");
        let took = text::timing(self.started.elapsed());
        let check = match &self.check {
            Check::NoEdit => None,
            Check::Nothing => Some("nothing run since the last edit".into()),
            Check::Ran { command, passed: true } => {
                Some(format!("{command} passed after the last edit"))
            }
            Check::Ran { command, passed: false } => {
                Some(format!("{command} failed after the last edit"))
            }
        };
        let commands = changes.map(|_| "/diff /undo".into());
        let evidence: Vec<String> =
            [changes.map(String::from), check, commands].into_iter().flatten().collect();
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

impl Activity {
    pub fn describe(&self) -> String {
        match self {
            Self::Waiting => "Waiting for the model".into(),
            Self::Thinking => "Thinking".into(),
            Self::Writing => "Writing".into(),
            Self::Drafting(tool) => format!("Preparing {tool}"),
            Self::Compacting => "Compacting".into(),
            Self::Retrying { retry, .. } => retry.reason.clone(),
        }
    }
}

fn in_phase(footer: &Footer, text: &str) -> String {
    footer.indicator("phase").map_or_else(|| text.into(), |phase| format!("{phase} · {text}"))
}

/// A spinner, `text` and `notes`. Where they do not fit, `text` gives way first.
pub fn status_row(since: Instant, style: Style, text: &str, notes: &str, width: usize) -> Line {
    let elapsed = since.elapsed();
    let mark = if elapsed < PATIENCE { ' ' } else { spinner::mark(elapsed) };
    let room = width.saturating_sub(2 + notes.width()).max(10);
    let text = rows::clip(plain(text).into(), room);
    line([span(format!("{mark} "), style)].into_iter().chain(text).chain([quiet(notes)]))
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
        // A progress bar rewrites its line; only the latest state is worth a row.
        let states = self
            .tail
            .lines()
            .filter_map(|text| text.rsplit('\r').find(|state| !state.trim().is_empty()));
        let mut out: Vec<Line> = states
            .rev()
            .take(tail_rows)
            .map(|text| receipt::output_row(quiet(text).into()))
            .collect();
        out.push(self.heading(mark, note, width));
        out.reverse();
        out
    }
}
