//! Questions for the user, which typing cannot answer by accident.

use std::collections::VecDeque;
use std::time::Duration;

use neo_core::{Answer, Preview, Question};
use tokio::time::Instant;

use crate::record::{diff, lines};
use crate::rows::{self, Line, line};
use crate::theme::{ATTENTION, PLAIN, plain, quiet, span, strong};

/// The keyboard must have rested this long before a letter can be an answer.
const REST_BEFORE: Duration = Duration::from_millis(500);
/// And this long after it, or the letter was the start of a word.
const REST_AFTER: Duration = Duration::from_millis(250);

/// Tells a lone letter, which is an answer, from one that is part of typing.
pub struct Guard {
    armed_at: Instant,
    held: Option<(char, Instant)>,
}

impl Default for Guard {
    fn default() -> Self {
        Self { armed_at: Instant::now() + REST_BEFORE, held: None }
    }
}

impl Guard {
    /// Notes a key or a paste, and returns the letter that it shows to have been typing.
    /// `letter` is the key if it could be an answer; it is held if the keyboard has rested.
    pub fn press(&mut self, letter: Option<char>) -> Option<char> {
        let now = Instant::now();
        let held = letter.filter(|_| now >= self.armed_at).map(|letter| (letter, now + REST_AFTER));
        self.armed_at = now + REST_BEFORE;
        std::mem::replace(&mut self.held, held).map(|(letter, _)| letter)
    }

    pub fn is_holding(&self) -> bool {
        self.held.is_some()
    }

    /// When the held letter will count.
    pub fn deadline(&self) -> Option<Instant> {
        self.held.map(|(_, counts_at)| counts_at)
    }

    /// The held letter, once no key has followed it in time.
    pub fn take_answer(&mut self) -> Option<char> {
        self.held.take_if(|(_, counts_at)| *counts_at <= Instant::now()).map(|(letter, _)| letter)
    }
}

/// What to tell someone who pressed enter after an answer.
pub fn alone(letter: char) -> String {
    format!("Press {letter} alone, without enter")
}

/// Stands in for the panel while something covers it, which `key` closes.
pub fn reminder(key: &str) -> Line {
    let text = plain("Neo needs your approval");
    line([span("! ", ATTENTION), text, quiet(" · "), strong(key), quiet(" to answer")])
}

/// The questions that wait, of which the first is shown.
#[derive(Default)]
pub struct Approvals {
    queue: VecDeque<Question>,
    /// How many have been closed since the queue was last empty.
    closed: usize,
    /// Whether the panel has the keys even though there is a draft.
    pub has_focus: bool,
    pub guard: Guard,
}

impl Approvals {
    pub fn current(&self) -> Option<&Question> {
        self.queue.front()
    }

    /// The tasks of the subagents that wait for an answer.
    pub fn askers(&self) -> Vec<&str> {
        self.queue.iter().filter_map(|question| question.asker.as_deref()).collect()
    }

    pub fn add(&mut self, question: Question) {
        if self.queue.is_empty() {
            *self = Self::default();
        }
        self.queue.push_back(question);
    }

    /// Drops the questions that `is_over`. Whichever shows next has to be armed afresh.
    pub fn close(&mut self, is_over: impl Fn(&Question) -> bool) {
        if self.current().is_some_and(&is_over) {
            (self.guard, self.has_focus) = (Guard::default(), false);
        }
        let before = self.queue.len();
        self.queue.retain(|question| !is_over(question));
        self.closed += before - self.queue.len();
    }

    /// Moves the keys to or from the panel. Doing so on purpose arms it at once.
    pub fn toggle_focus(&mut self) {
        self.has_focus = !self.has_focus;
        self.guard.armed_at = Instant::now();
    }

    /// What `letter` would say to the current question.
    pub fn meaning(&self, letter: char) -> Option<Answer> {
        let question = self.current()?;
        match letter.to_ascii_lowercase() {
            'y' => Some(Answer::Yes),
            'a' if question.grant.is_some() => Some(Answer::Always),
            'n' => Some(Answer::No),
            _ => None,
        }
    }

    /// The panel, in about `limit` rows at most.
    pub fn rows(&self, has_draft: bool, width: usize, limit: usize) -> Vec<Line> {
        let Some(question) = self.current() else { return Vec::new() };
        let width = width.saturating_sub(2);
        let total = self.closed + self.queue.len();
        let position = (total > 1).then(|| format!("{} of {total}", self.closed + 1));
        let asker = question.asker.as_ref().map(|task| format!("asked by \"{task}\""));
        let notes: Vec<String> =
            [question.reason.clone(), asker, position].into_iter().flatten().collect();
        let notes = (!notes.is_empty()).then(|| quiet(format!("  {}", notes.join(" · "))));
        let title = rows::wrap(line([strong(&question.title)].into_iter().chain(notes)), width);

        let grant = question.grant.as_ref().map(|grant| format!("allow \"{grant}\" this session"));
        let hints = if has_draft && !self.has_focus {
            rows::hints(
                [("tab", "to answer"), ("enter", "send your message instead"), ("esc", "deny")],
                width,
            )
        } else {
            let last = if has_draft {
                ("tab", "back to your message")
            } else {
                ("", "or type what to do")
            };
            let keys = [
                Some(("y", "once")),
                grant.as_deref().map(|grant| ("a", grant)),
                Some(("n", "deny")),
            ];
            rows::hints(keys.into_iter().flatten().chain([last]), width)
        };

        let room = limit.saturating_sub(title.len() + hints.len()).max(2);
        let preview = preview(question, width, room);
        rows::panel(ATTENTION, title.into_iter().chain(preview).chain(hints))
    }
}

/// What a yes would do, in at most `limit` rows.
pub fn preview(question: &Question, width: usize, limit: usize) -> Vec<Line> {
    let width = width.saturating_sub(2);
    let set = |text: &str, fit: fn(Line, usize) -> Vec<Line>| {
        rows::folded(
            lines(text, PLAIN).into_iter().flat_map(|line| fit(line, width)).collect(),
            limit,
        )
    };
    let rows = match (&question.preview, &question.call) {
        (Some(Preview::Diff(change)), _) => diff::render(change, width, limit),
        (Some(Preview::Command(command)), _) => set(command, rows::chop),
        (Some(Preview::Text(text)), _) => set(text, rows::wrap),
        (None, Some(call)) => set(&call.plan.label.to_string(), rows::chop),
        (None, None) => Vec::new(),
    };
    rows::indent(2, rows)
}
