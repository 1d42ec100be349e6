//! The turn in progress, and its status row.

mod calls;
mod closing;

use std::collections::HashMap;
use std::time::Duration;

use neo_core::{Answer, Retry, text};
use ratatui_core::style::Style;
use tokio::time::Instant;
use unicode_width::UnicodeWidthStr;

use self::calls::Running;
use crate::footer::Footer;
use crate::record::Entry;
use crate::rows::{self, Line, line};
use crate::spinner::{self, PATIENCE};
use crate::steps::Steps;
use crate::theme::{ACCENT, ATTENTION, plain, quiet, span};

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
    /// What has been run since the last edit, once there is one.
    check: Option<String>,
}

pub enum Activity {
    Waiting,
    Thinking,
    Writing,
    Drafting(String),
    Compacting,
    Retrying { retry: Retry, at: Instant },
}

impl Turn {
    pub fn of_model() -> Self {
        Self {
            started: Instant::now(),
            is_shell: false,
            activity: Activity::Waiting,
            is_stopping: false,
            early_notes: Some(Vec::new()),
            running: Vec::new(),
            answers: HashMap::new(),
            tools: 0,
            has_kept_steps: false,
            retries: 0,
            check: None,
        }
    }

    pub fn of_shell() -> Self {
        Self { is_shell: true, early_notes: None, ..Self::of_model() }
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
        let text = in_phase(footer, &text);
        let notes = footer.other_indicators().into_iter().chain([time.as_str()]);
        let mut notes: String = notes.map(|note| format!(" · {note}")).collect();
        // What is happening matters more than the keys.
        let room = width.saturating_sub(2 + text.width().min(width / 2));
        for key in ["esc stop"].into_iter().chain(steps.hint().filter(|_| style == ACCENT)) {
            if notes.width() + key.width() + 3 <= room {
                notes.extend([" · ", key]);
            }
        }
        status_row(self.started, style, &text, &notes, width)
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
