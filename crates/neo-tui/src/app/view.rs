//! Stacking the parts of the live area.

use neo_core::text::one_line;

use super::commands::Pending;
use super::{App, Effect};
use crate::rows::{self, Line, line};
use crate::spinner::PATIENCE;
use crate::terminal::Frame;
use crate::theme::{ACCENT, plain, quiet};
use crate::turn::Activity;
use crate::{approval, help, turn};

/// Below this width, only the status, the composer and any approval show.
const CRAMPED: usize = 20;
const MAX_WAITING_ROWS: usize = 3;

impl App {
    pub fn frame(&mut self) -> Frame {
        self.update_title();
        if let Some(pager) = &mut self.pager {
            pager.set_running(self.turn.iter().flat_map(|turn| turn.unfolded(self.size.width)));
            return pager.frame(
                self.record.entries(),
                self.size,
                self.approvals.current().is_some(),
            );
        }
        let record = self.record.take_fresh();
        let (input, caret) = self.input_rows();
        let mut status = self.status_rows();
        status.extend(self.waiting_rows());
        let room = (self.size.height / 2).saturating_sub(input.len() + status.len() + 1).max(2);
        let mut live = if self.size.width < CRAMPED { Vec::new() } else { self.work_rows(room) };
        live.extend(status);
        let panel =
            self.approval_rows(self.size.height.saturating_sub(live.len() + input.len() + 2));
        for part in [panel, input.clone()].into_iter().filter(|part| !part.is_empty()) {
            live.extend((!live.is_empty() || !self.record.ends_in_gap()).then(Line::default));
            live.extend(part);
        }
        let caret = caret.map(|(row, column)| (live.len() - input.len() + row, column));
        Frame { record, live, caret, is_page: false }
    }

    /// Text in flight, calls and the checklist. Tails go first for lack of room, then the list.
    fn work_rows(&self, room: usize) -> Vec<Line> {
        let askers = self.approvals.askers();
        let bare = self.turn.as_ref().map_or(0, turn::Turn::slow_calls).min(room);
        let mut rows = self.record.unfinished(room - bare);
        let steps = self.steps.rows(room - bare - rows.len());
        let left = room - rows.len() - steps.len();
        rows.extend(self.turn.iter().flat_map(|turn| turn.work(&askers, self.size.width, left)));
        rows.extend(steps);
        rows
    }

    fn status_rows(&self) -> Vec<Line> {
        let width = self.size.width;
        let row = match (&self.turn, self.asked.front()) {
            _ if self.approvals.current().is_some() => None,
            (Some(turn), _) => Some(turn.status(&self.footer, &self.steps, width)),
            (None, Some(Pending { since, activity, .. })) if since.elapsed() >= PATIENCE => {
                let text = activity.as_ref().map_or("Working".into(), Activity::describe);
                Some(turn::status_row(*since, ACCENT, &text, " · esc stop", width))
            }
            (None, _) => None,
        };
        row.into_iter().collect()
    }

    /// The messages that the model has not seen yet.
    fn waiting_rows(&self) -> Vec<Line> {
        let steering = self.outbox.steering.iter().map(|text| ("after this step", text.as_str()));
        let queued = self.outbox.queued.iter().map(|prompt| ("after this turn", prompt.as_typed()));
        let row = |(when, text): (&str, &str)| {
            let lead = quiet(format!("  ↳ {when}: "));
            let hint = quiet(if self.size.width >= rows::ROOMY { " · up to edit" } else { "" });
            let room = self.size.width.saturating_sub(lead.width() + hint.width());
            let text = rows::clip(plain(one_line(text, self.size.width)).into(), room);
            line([lead].into_iter().chain(text).chain([hint]))
        };
        let limit = if self.size.width < CRAMPED { 0 } else { MAX_WAITING_ROWS };
        rows::last(steering.chain(queued).map(row).collect(), limit)
    }

    fn approval_rows(&self, limit: usize) -> Vec<Line> {
        if self.menu.is_some() && self.approvals.current().is_some() {
            return vec![approval::reminder("esc")];
        }
        self.approvals.rows(!self.composer.is_empty(), self.size.width, limit)
    }

    /// The composer or a menu, what goes under it, and the caret.
    fn input_rows(&mut self) -> (Vec<Line>, Option<(usize, usize)>) {
        let (width, height) = (self.size.width, self.size.height);
        let footer = (width >= CRAMPED).then(|| self.footer.row(width));
        if let Some(menu) = &mut self.menu {
            let (mut rows, caret) = menu.rows(width, height.saturating_sub(4));
            rows.extend(footer);
            return (rows, caret.map(|column| (0, column)));
        }
        let (mut rows, mut caret) = self.composer.rows(width, (height / 2).saturating_sub(3));
        if let Some(row) = rows.last_mut() {
            row.extend(self.placeholder().map(quiet));
        }
        if let Some((row, column)) = self.history.search_row() {
            caret = (rows.len(), column);
            rows.push(row);
        } else if self.completion.is_open() {
            rows.extend(self.completion.rows(width, height.saturating_sub(rows.len() + 3)));
        } else if self.shows_keys {
            let keys =
                help::keys(width.saturating_sub(2)).into_iter().take(height.saturating_sub(3));
            rows.extend(rows::indent(2, keys));
        } else {
            rows.extend(footer);
        }
        (rows, (!self.approvals.has_focus).then_some(caret))
    }

    fn placeholder(&self) -> Option<&str> {
        const IDLE: [&str; 3] = [
            "Describe a task   / commands   @ files   ! shell   ? keys",
            "Describe a task   ? keys",
            "Describe a task",
        ];
        match &self.turn {
            _ if !self.composer.is_empty() => self.completion.argument_hint(self.composer.raw()),
            _ if self.approvals.current().is_some() => None,
            Some(turn) => (!turn.is_shell).then_some("Type to steer"),
            None => IDLE.into_iter().find(|text| text.len() + 2 < self.size.width),
        }
    }

    fn update_title(&mut self) {
        let state = match &self.turn {
            _ if self.approvals.current().is_some() => "needs you",
            Some(_) => "working",
            None if self.window.has_worked => "done",
            None => "neo",
        };
        let title = format!("{state} · {}", self.footer.folder);
        if title != self.window.title {
            self.window.title.clone_from(&title);
            self.effects.push(Effect::Title(title));
        }
    }
}
