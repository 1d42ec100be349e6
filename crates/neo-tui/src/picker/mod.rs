//! Choosing from a list: the one widget, and the menus and completions that use it.

mod completion;
mod files;
mod fuzzy;
mod menu;

pub use self::completion::{Accepted, Completion};
pub use self::menu::{MenuAction, MenuView};
use crate::key::{Key, Named};
use crate::rows::{self, Line, line};
use crate::theme::{ACCENT, PLAIN, STRONG, accent, plain, quiet, span};

pub const MAX_ROWS: usize = 8;

/// What a row of a list says.
pub struct Row<'a> {
    pub label: &'a str,
    pub detail: String,
}

/// The selection in a list, and how far the list is scrolled.
#[derive(Default)]
pub struct List {
    pub selected: usize,
    top: usize,
}

impl List {
    pub fn starting_at(selected: usize) -> Self {
        Self { selected, top: 0 }
    }

    /// Moves among `length` rows, if `key` is one that does.
    pub fn press(&mut self, key: Key, length: usize) -> bool {
        let last = length.saturating_sub(1);
        self.selected = match key {
            Key::Bare(Named::Up) => self.selected.checked_sub(1).unwrap_or(last),
            Key::Bare(Named::Down) if self.selected >= last => 0,
            Key::Bare(Named::Down) => self.selected + 1,
            Key::Bare(Named::PageUp) => self.selected.saturating_sub(MAX_ROWS),
            Key::Bare(Named::PageDown) => last.min(self.selected + MAX_ROWS),
            _ => return false,
        };
        true
    }

    /// The rows on show, with the letters that match `query` in bold. `total` counts the matches,
    /// of which `row` can give the first `length`.
    pub fn rows<'a>(
        &mut self,
        (length, total): (usize, usize),
        row: impl Fn(usize) -> Row<'a>,
        query: &str,
        (width, limit): (usize, usize),
    ) -> Vec<Line> {
        let limit = limit.saturating_sub(1).clamp(1, MAX_ROWS);
        self.selected = self.selected.min(length.saturating_sub(1));
        self.top = self.top.clamp(self.selected.saturating_sub(limit - 1), self.selected);
        let shown: Vec<Row> = (self.top..length.min(self.top + limit)).map(row).collect();
        let room = width.saturating_sub(2);
        let labels: Vec<String> = shown.iter().map(|row| rows::shorten(row.label, room)).collect();
        let widths = labels.iter().map(|label| plain(label).width());
        // Details line up in a column, unless the labels are sentences.
        let column = widths.max().filter(|widest| *widest <= room * 2 / 5);
        let render = |(index, (row, label)): (usize, (&Row, &String))| {
            let is_selected = self.top + index == self.selected;
            let style = if is_selected { ACCENT } else { PLAIN };
            let marks = fuzzy::marks(query, label);
            let letters =
                label.chars().enumerate().map(|(at, letter)| (marks.contains(&at), letter));
            let letters: Vec<(bool, char)> = letters.collect();
            let runs = letters.chunk_by(|a, b| a.0 == b.0).map(|run| {
                let text: String = run.iter().map(|(_, letter)| letter).collect();
                span(text, if run[0].0 { style.patch(STRONG) } else { style })
            });
            let gap = match column {
                _ if row.detail.is_empty() => String::new(),
                Some(column) => " ".repeat(column + 3 - plain(label).width()),
                None => " · ".into(),
            };
            let mark = accent(if is_selected { "› " } else { "  " });
            rows::clip(
                line([mark].into_iter().chain(runs).chain([quiet(gap + &row.detail)])),
                width,
            )
        };
        let hidden = total.saturating_sub(shown.len());
        let hidden = (hidden > 0).then(|| quiet(format!("  … {hidden} more")).into());
        shown.iter().zip(&labels).enumerate().map(render).chain(hidden).collect()
    }
}
