//! The model's checklist.

use neo_core::{Checklist, ChecklistItem, ItemState};

use crate::rows::{Line, line};
use crate::theme::{ACCENT, BAD, GOOD, PLAIN, QUIET, plain, quiet, span};

#[derive(Default)]
pub struct Steps {
    items: Vec<ChecklistItem>,
    is_shown: bool,
}

impl Steps {
    pub fn set(&mut self, checklist: Checklist) {
        self.items = checklist.items;
    }

    pub fn toggle(&mut self) {
        self.is_shown = !self.is_shown && !self.items.is_empty();
    }

    pub fn drop_if_finished(&mut self) {
        if self.items.iter().all(|item| !is_open(item)) {
            self.items.clear();
        }
    }

    /// Such as `2/3 Fix the rounding`, while a step is under way or to come.
    pub fn current(&self) -> Option<String> {
        let index = self.position()?;
        Some(format!("{}/{} {}", index + 1, self.items.len(), self.items[index].text))
    }

    /// Such as `3/3 steps`.
    pub fn tally(&self) -> Option<String> {
        let done = self.items.iter().filter(|item| item.state == ItemState::Done).count();
        (!self.items.is_empty()).then(|| format!("{done}/{} steps", self.items.len()))
    }

    pub fn hint(&self) -> Option<&'static str> {
        (!self.items.is_empty()).then_some(if self.is_shown {
            "tab hide steps"
        } else {
            "tab show steps"
        })
    }

    /// The list, or as much around the current step as fits in `limit` rows.
    pub fn rows(&self, limit: usize) -> Vec<Line> {
        let limit = if self.is_shown { limit } else { 0 };
        let last_start = self.items.len().saturating_sub(limit);
        let start = self.position().map_or(last_start, |index| index.saturating_sub(limit / 2));
        self.items.iter().skip(start.min(last_start)).take(limit).map(row).collect()
    }

    fn position(&self) -> Option<usize> {
        let running = self.items.iter().position(|item| item.state == ItemState::Running);
        running.or_else(|| self.items.iter().position(is_open))
    }
}

fn is_open(item: &ChecklistItem) -> bool {
    matches!(item.state, ItemState::Pending | ItemState::Running)
}

fn row(item: &ChecklistItem) -> Line {
    let (mark, style) = match item.state {
        ItemState::Pending => (span("○ ", QUIET), PLAIN),
        ItemState::Running => (span("› ", ACCENT), PLAIN),
        ItemState::Done => (span("✓ ", GOOD), QUIET),
        ItemState::Failed => (span("✗ ", BAD), PLAIN),
        ItemState::Skipped => (span("- ", QUIET), QUIET),
    };
    let detail = item.detail.iter().map(|detail| quiet(format!(" · {detail}")));
    line([plain("    "), mark, span(&item.text, style)].into_iter().chain(detail))
}
