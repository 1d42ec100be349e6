//! What the engine says.

use std::borrow::Cow;
use std::time::Duration;

use neo_core::{
    Checklist, Event, Level, Outcome, Preview, Prompt, Question, Response, ToolUse, TurnEnd, text,
};

use super::{App, warning};
use crate::help;
use crate::record::{Entry, Receipt};
use crate::steps::Steps;
use crate::theme::{QUIET, plain, quiet};
use crate::turn::{Activity, Turn};

/// A turn that took this long rings when it ends, if the user is elsewhere.
const LONG_TURN: Duration = Duration::from_secs(30);

impl App {
    pub fn on_event(&mut self, mut event: Event) {
        for text in raw_texts(&mut event) {
            if let Cow::Owned(redacted) = (self.options.redact)(text) {
                *text = redacted;
            }
        }
        match event {
            Event::Status(status) => {
                // It comes between replies, so a note that follows belongs below the last one.
                self.record.end_stream();
                self.footer.status = status;
            }
            Event::Indicator { name, value: Some(value) } => {
                drop(self.footer.indicators.insert(name, value))
            }
            Event::Indicator { name, value: None } => drop(self.footer.indicators.remove(&name)),
            Event::Commands { commands } => {
                // A family such as /neo:… would push the everyday commands far down the list.
                let (families, single): (Vec<_>, _) =
                    commands.into_iter().partition(|command| command.name.contains(':'));
                let [help, copy, quit] = help::own_commands();
                self.completion
                    .set_commands([vec![help], single, vec![copy, quit], families].concat());
            }
            Event::History { messages } => {
                (self.pager, self.steps) = (None, Steps::default());
                (self.outbox.queued, self.outbox.can_retry) = (None, false);
                self.record.replace(messages);
            }
            Event::TurnStarted => self.begin_turn(),
            Event::Prompt { text } => {
                self.forget_steering(&text);
                self.record.add(Entry::Prompt(text));
                self.show_early_notes();
            }
            Event::Request => {
                self.show_early_notes();
                self.record.begin_attempt();
                self.set_activity(Activity::Waiting);
            }
            Event::Text { text } => {
                self.record.add_text(&text);
                self.set_activity(Activity::Writing);
            }
            Event::Thinking { text } => {
                self.record.add_thinking(&text);
                self.set_activity(Activity::Thinking);
            }
            Event::Drafting { name } => {
                self.record.end_stream();
                self.set_activity(Activity::Drafting(name));
            }
            Event::Retry(retry) => {
                self.record.void_attempt();
                self.turn.iter_mut().for_each(|turn| turn.retry(retry.clone()));
            }
            Event::Question(question) => {
                self.approvals.add(question);
                self.record.set_question(self.approvals.current());
                self.ring_if_away();
            }
            Event::CallStarted(call) => {
                self.turn.iter_mut().for_each(|turn| turn.start(call.clone()))
            }
            Event::CallOutput { id, text } => {
                self.turn.iter_mut().for_each(|turn| turn.output(&id, &text))
            }
            Event::CallFinished(used) => self.finish_call(*used),
            Event::Checklist(checklist) => self.steps.set(checklist),
            Event::Compacting => self.set_activity(Activity::Compacting),
            Event::Compacted { before, after } => {
                let sizes = format!(
                    "Compacted from {} to {} tokens",
                    text::tokens(before),
                    text::tokens(after)
                );
                if self.turn.is_some() {
                    self.record.add(Entry::aside(quiet("∴ "), &sizes, QUIET));
                } else {
                    self.say(&sizes);
                }
            }
            Event::Notice { level: Level::Warning, text } => self.note(warning(&text)),
            Event::Notice { level: Level::Info, text } if self.turn.is_some() => {
                self.note(Entry::aside(plain(""), &text, QUIET));
            }
            Event::Notice { level: Level::Info, text } => self.say(&text),
            Event::ErrorResponse { text } => {
                let text = format!("The server's response:\n{}", (self.options.redact)(&text));
                self.record.add_to_pager(Entry::aside(plain(""), &text, QUIET));
            }
            Event::Returned { prompts } => self.take_back(prompts),
            Event::Unsaved { error } => self.on_unsaved(&error),
            Event::Response { response } => self.on_response(response),
            Event::TurnEnded(end) => self.end_turn(&end),
        }
    }

    fn note(&mut self, note: Entry) {
        match self.turn.as_mut().and_then(|turn| turn.early_notes.as_mut()) {
            Some(early) => early.push(note),
            None => self.record.add(note),
        }
    }

    fn show_early_notes(&mut self) {
        let notes = self.turn.as_mut().and_then(|turn| turn.early_notes.take());
        notes.into_iter().flatten().for_each(|note| self.record.add(note));
    }

    fn set_activity(&mut self, activity: Activity) {
        match (&mut self.turn, self.asked.front_mut()) {
            (Some(turn), _) => turn.activity = activity,
            (None, Some(pending)) => pending.activity = Some(activity),
            (None, None) => {}
        }
    }

    fn begin_turn(&mut self) {
        self.turn.get_or_insert_with(Turn::of_model);
        self.steps.drop_if_finished();
        self.footer.indicators.remove("changes");
        self.outbox.can_retry = false;
        self.quit.forget_failures();
    }

    fn finish_call(&mut self, used: ToolUse) {
        // A child's calls have ids of their own, which may be the same.
        self.close_questions(|question| match &question.asker {
            Some(asker) => *asker == used.label.subject,
            None => question.call.as_ref().is_some_and(|call| call.id == used.call.id),
        });
        let is_silent = used.label.verb == Checklist::VERB && !used.result.is_error();
        let receipt = match &mut self.turn {
            Some(turn) => turn.finish(used),
            None => Receipt::new(used),
        };
        if !is_silent {
            self.record.add(Entry::Call(Box::new(receipt)));
        }
    }

    fn end_turn(&mut self, end: &TurnEnd) {
        self.close_questions(|_| true);
        self.show_early_notes();
        self.record.end_all();
        // An esc that came too late to stop the turn still keeps the next from starting.
        let was_stopped = self.turn.as_ref().is_some_and(|turn| turn.is_stopping);
        if let Some(turn) = self.turn.take() {
            turn.closing(end, &self.footer, &self.steps)
                .into_iter()
                .for_each(|entry| self.record.add(entry));
            self.outbox.can_retry = matches!(end.outcome, Outcome::Failed(_)) && !turn.is_shell;
            if turn.started.elapsed() > LONG_TURN {
                self.ring_if_away();
            }
        }
        self.outbox.steering.clear();
        (self.outbox.is_warm, self.window.has_worked) = (false, true);
        self.footer.refresh_branch(&self.options.cwd);
        self.completion.forget_files();
        let goes_on = end.outcome == Outcome::Done && !was_stopped && !self.is_quitting();
        match self.outbox.queued.take() {
            Some(prompt) if goes_on => self.send(prompt),
            queued => self.take_back(queued.into_iter().collect()),
        }
    }

    /// Hands messages back to the composer, and the queued one with them.
    pub(super) fn take_back(&mut self, mut prompts: Vec<Prompt>) {
        prompts.iter().for_each(|prompt| self.forget_steering(prompt.as_typed()));
        prompts.extend(self.outbox.queued.take());
        if !prompts.is_empty() {
            self.composer.take_back(prompts);
            self.settle_draft();
        }
    }

    fn forget_steering(&mut self, text: &str) {
        if let Some(position) = self.outbox.steering.iter().position(|sent| sent == text) {
            self.outbox.steering.remove(position);
        }
    }
}

/// The texts of `event` that come straight from a process or a file. A call's result is not among
/// them, as the engine's layers have seen it.
fn raw_texts(event: &mut Event) -> Vec<&mut String> {
    match event {
        Event::CallOutput { text, .. }
        | Event::Notice { text, .. }
        | Event::Response { response: Response::Text(text) | Response::Error(text) } => vec![text],
        Event::Response { response: Response::Diffs(diffs) } => {
            diffs.iter_mut().map(|diff| &mut diff.hunks).collect()
        }
        Event::Question(Question { preview: Some(preview), .. }) => match preview {
            Preview::Command(text) | Preview::Text(text) => vec![text],
            Preview::Diff(diff) => vec![&mut diff.hunks],
        },
        _ => Vec::new(),
    }
}
