//! Sending the draft: as a message, as steering, into the queue, or as a command.

use neo_core::{Answer, Command, Prompt, split_slash};
use serde_json::json;

use super::App;
use super::commands::Asked;
use crate::composer::{Composer, images};
use crate::record::Entry;
use crate::turn::Turn;

enum Kind<'a> {
    Empty,
    Slash,
    Shell(&'a str),
    Message,
}

/// `text` is what `draft` opens into. A command's first character must be there to see, and not
/// inside a paste.
fn kind<'a>(draft: &Composer, text: &'a str) -> Kind<'a> {
    // Neither /etc/hosts nor /* begins a command.
    let is_name = |(name, _): (&str, &str)| {
        name.chars().all(|letter| letter.is_alphanumeric() || "-_:.".contains(letter))
    };
    match draft.raw().chars().next() {
        _ if text.trim().is_empty() => Kind::Empty,
        Some('!') => Kind::Shell(text[1..].trim()),
        Some('/') if split_slash(text).is_some_and(is_name) => Kind::Slash,
        _ => Kind::Message,
    }
}

impl App {
    /// Sends the message that the chat was started with, if any.
    pub async fn send_first_message(&mut self) {
        if let Some(message) = self.options.first_message.take() {
            self.composer.set_edited(&message);
            self.submit().await;
        }
    }

    pub(super) async fn submit(&mut self) {
        let text = self.composer.prompt().text;
        let is_busy = self.busy_since().is_some();
        match kind(&self.composer, &text) {
            Kind::Empty if self.outbox.can_retry && !is_busy => {
                self.turn = Some(Turn::of_model());
                self.engine.send(Command::Continue);
            }
            Kind::Empty => {}
            Kind::Slash => {
                self.history.put_away(&mut self.composer);
                self.run(&text, Asked::Typed(text.clone()));
            }
            Kind::Shell("") => self.footer.flash("Type a command after the !, as in !git status"),
            Kind::Shell(_) if is_busy => {
                self.footer.flash("A ! command has to wait until Neo is idle")
            }
            Kind::Shell(command) => {
                self.history.put_away(&mut self.composer);
                self.record.add(Entry::Prompt(text.clone()));
                self.turn = Some(Turn::of_shell());
                self.engine.send(Command::Call {
                    name: "bash".into(),
                    input: json!({ "command": command }),
                });
            }
            Kind::Message if self.turn.as_ref().is_some_and(|turn| turn.is_shell) => {
                self.footer.flash("A ! command cannot be steered · esc stops it");
            }
            Kind::Message => {
                let prompt = self.take_message().await;
                self.send(prompt);
                // The steering is there first, so the calls that asked are skipped, not denied.
                while self.approvals.current().is_some() {
                    self.answer(Answer::No);
                }
            }
        }
    }

    pub(super) async fn queue(&mut self) {
        match kind(&self.composer, &self.composer.prompt().text) {
            _ if self.turn.is_none() => self.submit().await,
            Kind::Empty => {}
            Kind::Slash | Kind::Shell(_) => self.footer.flash("Only a message can be queued"),
            Kind::Message if self.outbox.queued.is_some() => {
                self.footer.flash("One message is queued already · up to edit it");
            }
            Kind::Message => self.outbox.queued = Some(self.take_message().await),
        }
    }

    pub(super) fn send(&mut self, prompt: Prompt) {
        if self.busy_since().is_some() {
            self.outbox.steering.push(prompt.as_typed().into());
        } else {
            self.turn = Some(Turn::of_model());
        }
        self.engine.send(Command::Prompt(prompt));
    }

    async fn take_message(&mut self) -> Prompt {
        let (prompt, draft) = (self.composer.prompt(), self.composer.saved());
        self.history.put_away(&mut self.composer);
        images::attach(prompt, &draft, &self.options).await
    }
}
