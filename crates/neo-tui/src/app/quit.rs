//! ctrl+c, and leaving without losing anything.

use std::time::Duration;

use neo_core::{Command, text};
use tokio::time::Instant;

use super::{App, Effect};
use crate::footer::FLASH;
use crate::key::{Input, Key, Named};
use crate::rows::Line;
use crate::theme::quiet;

/// How long ctrl+c must rest, after it did something else, before it offers to quit.
const REST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Quit {
    /// The letter whose ctrl key quits if pressed again, and since when.
    offer: Option<(char, Instant)>,
    last_interrupt: Option<Instant>,
    /// Whether the engine has been told to quit, and has not refused.
    is_pending: bool,
    /// How many times in a row it refused, because it could not save.
    failures: usize,
}

impl Quit {
    pub fn withdraw_offer(&mut self) -> bool {
        self.offer.take().is_some()
    }

    pub fn forget_failures(&mut self) {
        self.failures = 0;
    }
}

impl App {
    /// ctrl+c: the first of closing, stopping, clearing and offering to quit that applies.
    pub(super) fn interrupt(&mut self) {
        let is_hammering = self.quit.last_interrupt.is_some_and(|at| at.elapsed() < REST);
        if self.quit.is_pending {
            self.begin_quit();
        } else if self.close_something() || self.stop() || is_hammering || self.clear_draft() {
            self.quit.last_interrupt = Some(Instant::now());
        } else {
            self.offer_to_quit('c');
        }
    }

    pub(super) fn offer_to_quit(&mut self, letter: char) {
        let offer = self.quit.offer.take();
        if self.quit.is_pending
            || offer.is_some_and(|(offered, at)| offered == letter && at.elapsed() < FLASH)
        {
            return self.begin_quit();
        }
        self.quit.offer = Some((letter, Instant::now()));
        let jobs = self.footer.indicator("jobs").map(|jobs| format!(" · {jobs} will be stopped"));
        self.footer.flash(format!("ctrl+{letter} again to quit{}", jobs.unwrap_or_default()));
    }

    pub fn begin_quit(&mut self) {
        if self.quit.is_pending || self.quit.failures > 1 {
            return self.effects.push(Effect::Abandon);
        }
        self.quit.is_pending = true;
        self.footer.end_flash();
        self.stop();
        self.engine.send(Command::Quit);
    }

    pub(super) fn on_unsaved(&mut self, error: &str) {
        self.take_back(Vec::new());
        let next = match (self.quit.is_pending, &self.turn) {
            // The turn's own save failed. The one for quitting is still to come.
            (true, Some(_)) => return,
            (true, None) if self.quit.failures > 0 => "Quit once more to leave without saving.",
            (true, None) => "Quit again to retry.",
            (false, _) => "Neo tries again after each turn.",
        };
        self.quit.failures += usize::from(std::mem::take(&mut self.quit.is_pending));
        self.fail(&format!(
            "The conversation is not saved: {}. {next}",
            error.trim_end_matches('.')
        ));
    }

    /// Whether the engine's end is one that the user asked for.
    pub fn is_quitting(&self) -> bool {
        self.quit.is_pending
    }

    /// Puts whatever was not sent into the history.
    pub fn keep_drafts(&mut self) {
        self.take_back(Vec::new());
        // The second is a draft that a walk through the history had displaced.
        (0..2).for_each(|_| self.history.put_away(&mut self.composer));
    }

    /// The last lines for the scrollback.
    pub fn farewell(&mut self, is_saved: bool) -> Vec<Line> {
        self.record.end_all();
        let status = &self.footer.status;
        if let Some(id) = &status.session_id {
            let state = if is_saved { "Saved" } else { "The last steps may not be saved" };
            let parts = [
                Some(state.into()),
                text::cost(status.spend.cost_usd),
                Some(format!("neo resume {id}")),
            ];
            let parts: Vec<String> = parts.into_iter().flatten().collect();
            let gap = (!self.record.ends_in_gap()).then(Line::default);
            self.record.print(gap.into_iter().chain([quiet(parts.join(" · ")).into()]).collect());
        }
        self.record.take_fresh()
    }

    fn close_something(&mut self) -> bool {
        if self.pager.take().is_some()
            || self.menu.take().is_some()
            || std::mem::take(&mut self.shows_keys)
        {
            return true;
        }
        let was_open = self.history.is_searching() || self.completion.is_open();
        self.history.search(Input::Key(Key::Bare(Named::Esc)), &mut self.composer);
        self.settle_draft();
        was_open
    }

    fn clear_draft(&mut self) -> bool {
        let had_draft = !self.composer.is_empty();
        if had_draft {
            self.history.put_away(&mut self.composer);
            self.footer.flash("Cleared · up brings it back");
        }
        had_draft
    }
}
