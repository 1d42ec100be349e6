//! Where the draft's rows break, and where the caret is among them.

use std::borrow::Cow;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{Composer, chips};
use crate::rows::{self, Line};
use crate::theme::{accent, plain};

const MAX_ROWS: usize = 8;
const MARK: &str = "› ";

impl Composer {
    /// The rows that show, and the caret's row and column in them.
    pub fn rows(&mut self, width: usize, limit: usize) -> (Vec<Line>, (usize, usize)) {
        let limit = limit.clamp(1, MAX_ROWS);
        let (all, caret) = self.breaks(width);
        let scrolled = all.iter().position(|row| row.end >= self.top && row.start >= self.top);
        let top = scrolled.unwrap_or(0).clamp(caret.saturating_sub(limit - 1), caret);
        let top = top.min(all.len().saturating_sub(limit));
        self.top = all[top].start;
        let shown = all.iter().skip(top).take(limit).map(|row| {
            let mark = if row.start == 0 { accent(MARK) } else { plain("  ") };
            rows::prefixed(&mark, self.row(row.clone(), width))
        });
        let column = self.width_of(&self.text[all[caret].start..self.cursor], width);
        (shown.collect(), (caret - top, MARK.width() + column))
    }

    /// Moves the caret a row up or down, unless that is past the draft's edge.
    pub fn move_by_row(&mut self, step: isize, width: usize) -> bool {
        let (all, caret) = self.breaks(width);
        let Some(index) = caret.checked_add_signed(step).filter(|index| *index < all.len()) else {
            return false;
        };
        let mut room = self.width_of(&self.text[all[caret].start..self.cursor], width);
        let row = all[index].clone();
        let fits = |grapheme: &&str| {
            let left = room.checked_sub(self.width_of(grapheme, width));
            left.inspect(|left| room = *left).is_some()
        };
        let offset = row.start
            + self.text[row.clone()].graphemes(true).take_while(fits).map(str::len).sum::<usize>();
        // The end of a wrapped row is the start of the next.
        let wraps = all.get(index + 1).is_some_and(|next| next.start == offset);
        self.move_to(if wraps { self.before(offset) } else { offset });
        true
    }

    /// The rows of the lines near the caret, so that a long draft is as quick as a short one, and
    /// the index of the caret's row.
    fn breaks(&self, width: usize) -> (Vec<Range<usize>>, usize) {
        let before = self.text[..self.cursor].rmatch_indices('\n').nth(MAX_ROWS);
        let mut start = before.map_or(0, |(at, _)| at + 1);
        let mut all = Vec::new();
        for text in self.text[start..].split('\n').take(2 * MAX_ROWS + 1) {
            let rows =
                rows::tight_rows(text, room(width), |grapheme| self.width_of(grapheme, width));
            all.extend(rows.into_iter().map(|row| start + row.start..start + row.end));
            start += text.len() + 1;
        }
        let caret = all.iter().rposition(|row| row.start <= self.cursor).unwrap_or(0);
        (all, caret)
    }

    fn row(&self, range: Range<usize>, width: usize) -> Line {
        let pieces = self.text[range].split_inclusive(chips::is_chip).flat_map(|piece| {
            let text = piece.trim_end_matches(chips::is_chip);
            let chip = piece[text.len()..].chars().map(|chip| accent(self.label(chip, width)));
            [plain(rows::flat(text))].into_iter().chain(chip)
        });
        pieces.collect()
    }

    fn width_of(&self, raw: &str, width: usize) -> usize {
        let labels = raw.chars().filter(|chip| chips::is_chip(*chip));
        let labels: usize = labels.map(|chip| self.label(chip, width).width()).sum();
        labels + raw.split(chips::is_chip).map(|text| rows::flat(text).width()).sum::<usize>()
    }

    fn label(&self, chip: char, width: usize) -> Cow<'_, str> {
        self.chips
            .label(chip)
            .map_or("\u{fffd}".into(), |label| rows::shorten(label, room(width)).into())
    }
}

/// The last column is kept for the caret.
fn room(width: usize) -> usize {
    width.saturating_sub(MARK.width() + 1).max(1)
}
