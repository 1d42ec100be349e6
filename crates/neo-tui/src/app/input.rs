//! Which part of the screen gets a key.

use std::time::Duration;

use neo_core::text::one_line;
use neo_core::{Answer, Command, Label, Question};
use tokio::time::Instant;

use super::commands::Asked;
use super::{App, Effect};
use crate::approval;
use crate::composer::history::History;
use crate::composer::images;
use crate::key::Key::{self, *};
use crate::key::{Input, Named::*};
use crate::pager::Pager;
use crate::picker::Accepted;
use crate::record::{Entry, receipt};
use crate::theme::{QUIET, quiet};

const DOUBLE_PRESS: Duration = Duration::from_secs(1);

/// A key that changes what the next one means.
#[derive(Clone, Copy, PartialEq)]
pub enum Chord {
    CtrlX,
    Esc(Instant),
    /// An esc that was meant to stop something. More of them in a row must not open `/rewind`.
    Stop(Instant),
}

impl App {
    pub async fn on_input(&mut self, input: Input) {
        if let Input::Focus(has_focus) = input {
            self.window.is_unfocused = !has_focus;
            return;
        }
        if !matches!(input, Input::Key(Ctrl('c' | 'd'))) && self.quit.withdraw_offer() {
            self.footer.end_flash();
        }
        if !std::mem::replace(&mut self.outbox.is_warm, true) {
            self.engine.send(Command::WarmUp);
        }
        let chord = self.chord.take();
        if !self.guard_approval(&input) {
            match input {
                Input::Key(Ctrl('z')) => self.effects.push(Effect::Suspend),
                Input::Key(Ctrl('c')) => self.interrupt(),
                input => self.route(input, chord).await,
            }
        }
        self.completion.follow(&self.composer, &self.options);
    }

    /// Acts on an answer that no other key has followed in time.
    pub fn on_time(&mut self) {
        let letter = self.approvals.guard.take_answer();
        if let Some(answer) = letter.and_then(|letter| self.approvals.meaning(letter)) {
            self.answer(answer);
        }
    }

    /// Takes what an editor made of the draft.
    pub fn edited(&mut self, text: Result<String, String>) {
        match text {
            Ok(text) => self.composer.set_edited(&text),
            Err(reason) => self.warn(&format!("The draft is unchanged: {reason}")),
        }
        self.settle_draft();
    }

    /// Says whether `input` was used up as a possible answer.
    fn guard_approval(&mut self, input: &Input) -> bool {
        let is_covered = self.pager.is_some() || self.menu.is_some() || self.history.is_searching();
        let has_keys = !is_covered && (self.composer.is_empty() || self.approvals.has_focus);
        let letter = match *input {
            Input::Key(Char(letter)) if has_keys => self.approvals.meaning(letter).map(|_| letter),
            _ => None,
        };
        let typed = self.approvals.guard.press(letter);
        // `y` and enter is the habit of other prompts. It approves nothing, and sends nothing.
        if *input == Input::Key(Bare(Enter))
            && !is_covered
            && let Some(letter) = typed.or_else(|| self.take_early_answer())
        {
            self.footer.flash(approval::alone(letter));
            return true;
        }
        typed.into_iter().for_each(|letter| self.composer.type_char(letter));
        let is_held = self.approvals.guard.is_holding();
        self.approvals.has_focus &=
            is_held || is_covered || matches!(input, Input::Key(Bare(Tab) | Ctrl('o')));
        is_held
    }

    /// Empties a draft that is only an answer's letter, typed before the panel was armed.
    fn take_early_answer(&mut self) -> Option<char> {
        let letter = self.composer.raw().parse().ok()?;
        self.approvals.meaning(letter)?;
        self.composer.set("");
        Some(letter)
    }

    async fn route(&mut self, input: Input, chord: Option<Chord>) {
        if let Some(pager) = &mut self.pager {
            if !pager.input(&input, self.record.entries()) {
                self.pager = None;
            }
            return;
        }
        if let Some(menu) = &mut self.menu {
            return menu.input(&input).into_iter().for_each(|action| self.on_menu(action));
        }
        let closes_keys = std::mem::take(&mut self.shows_keys);
        let input = match input {
            input if self.history.is_searching() => {
                let unused = self.history.search(input, &mut self.composer);
                self.settle_draft();
                unused
            }
            Input::Key(Bare(Esc)) if closes_keys => None,
            Input::Key(Char('?')) if self.composer.is_empty() && !closes_keys => {
                self.shows_keys = true;
                None
            }
            input => Some(input),
        };
        match input {
            Some(Input::Paste(text)) => self.paste(&text).await,
            Some(Input::Key(key)) if chord.is_none() && self.complete(key).await => {}
            Some(Input::Key(key)) => self.press(key, chord).await,
            Some(Input::Focus(_)) | None => {}
        }
    }

    /// Says whether an open list of completions took `key`.
    async fn complete(&mut self, key: Key) -> bool {
        match key {
            _ if !self.completion.is_open() => return false,
            Bare(Esc) => self.completion.dismiss(),
            Bare(Tab | Enter) => {
                let accepted = self.completion.accept(&mut self.composer);
                return key == Bare(Tab) || matches!(accepted, Some(Accepted::Text));
            }
            key => return self.completion.press(key),
        }
        true
    }

    async fn press(&mut self, key: Key, chord: Option<Chord>) {
        let after_ctrl_x = chord == Some(Chord::CtrlX);
        let is_asked = self.approvals.current().is_some();
        match key {
            Bare(Enter) if after_ctrl_x => self.queue().await,
            CtrlAnd(Enter) => self.queue().await,
            Bare(Enter) if self.composer.continue_line() => {}
            Bare(Enter) => self.submit().await,
            Ctrl('e') if !after_ctrl_x => self.composer.press(key),
            Ctrl('g' | 'e') => self.effects.push(Effect::Edit(self.composer.saved().text)),
            Ctrl('x') => self.chord = Some(Chord::CtrlX),
            Bare(Esc) => self.chord = self.escape(chord),
            Bare(Tab) if is_asked && !self.composer.is_empty() => self.approvals.toggle_focus(),
            Bare(Tab) => self.steps.toggle(),
            Shifted(Tab) => self.cycle_mode(),
            Bare(Up) if self.composer.move_by_row(-1, self.size.width) => {}
            Bare(Up) if !self.outbox.steering.is_empty() => self.engine.send(Command::Unsteer),
            Bare(Up) if self.outbox.queued.is_some() => self.take_back(Vec::new()),
            Bare(Down) if self.composer.move_by_row(1, self.size.width) => {}
            Bare(direction @ (Up | Down)) => {
                let walk = if direction == Up { History::older } else { History::newer };
                walk(&mut self.history, &mut self.composer);
                self.settle_draft();
            }
            Ctrl('r') => self.history.begin_search(),
            Ctrl('o') => self.pager = Some(Pager::on_record(self.record.latest_fold(), self.size)),
            Ctrl('l') => self.effects.push(Effect::Clear),
            Ctrl('d') if self.composer.is_empty() => self.offer_to_quit('d'),
            key => self.composer.press(key),
        }
    }

    /// Denies, stops or, the second time in a row, rewinds. Gives what that makes of the next key.
    fn escape(&mut self, chord: Option<Chord>) -> Option<Chord> {
        match chord {
            _ if self.approvals.current().is_some() => self.answer(Answer::No),
            _ if self.busy_since().is_some() => drop(self.stop()),
            _ if !self.composer.is_empty() => return None,
            Some(Chord::Stop(at)) if at.elapsed() < DOUBLE_PRESS => {}
            Some(Chord::Esc(at)) if at.elapsed() < DOUBLE_PRESS => {
                self.ask("/rewind", Asked::Chosen(None));
                return None;
            }
            _ => return Some(Chord::Esc(Instant::now())),
        }
        Some(Chord::Stop(Instant::now()))
    }

    async fn paste(&mut self, text: &str) {
        let is_command = self.composer.raw().starts_with(['!', '/']);
        let dropped = if is_command { Vec::new() } else { images::dropped(text, &self.options) };
        if dropped.is_empty() {
            self.composer.paste(text);
        }
        for named in dropped {
            match named.load(&self.options).await {
                Ok(image) => self.composer.attach(named, image),
                Err(error) => {
                    self.warn(&format!("{} cannot be attached: {error}", named.name));
                    self.composer.paste(&format!("{} ", named.quoted()));
                }
            }
        }
    }

    /// Keeps a draft that the user did not type from opening a list of completions.
    pub(super) fn settle_draft(&mut self) {
        self.completion.follow(&self.composer, &self.options);
        self.completion.dismiss();
    }

    /// Stops the work in hand, unless there is none or it is stopping already.
    pub(super) fn stop(&mut self) -> bool {
        let stops = match &mut self.turn {
            Some(turn) => !std::mem::replace(&mut turn.is_stopping, true),
            None => !self.asked.is_empty(),
        };
        if stops {
            self.engine.send(Command::Cancel);
            self.close_questions(|_| true);
        }
        stops
    }

    pub(super) fn answer(&mut self, answer: Answer) {
        let Some(Question { id, call, asker, .. }) = self.approvals.current().cloned() else {
            return;
        };
        self.engine.send(Command::Answer { id, answer });
        self.close_questions(|question| question.id == id);
        match (&mut self.turn, call, asker, receipt::allowance(answer)) {
            (Some(turn), Some(call), None, _) => turn.answered(call.id, answer),
            // A subagent's calls leave no receipts of their own to note it on.
            (_, Some(call), Some(asker), Some(allowed)) => {
                let Label { verb, subject } = call.plan.label;
                let text =
                    format!("{verb} {} · {allowed} for \"{asker}\"", one_line(&subject, 200));
                self.record.add(Entry::aside(quiet("↳ "), &text, QUIET));
            }
            _ => {}
        }
    }

    pub(super) fn close_questions(&mut self, is_over: impl Fn(&Question) -> bool) {
        if self.approvals.current().is_some() {
            self.approvals.close(is_over);
            self.record.set_question(self.approvals.current());
        }
    }
}
