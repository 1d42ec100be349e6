//! One line of prose: a paragraph, heading, quote, list item or rule.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::inline;
use crate::rows::{self, Line, MAX_PROSE, Span};
use crate::theme::{ACCENT, PLAIN, STRONG, quiet};

pub struct Prose {
    /// What stands before the first row, and before the later ones.
    margins: (Span, Span),
    body: Line,
    text: String,
    pub is_item: bool,
}

impl Prose {
    pub fn parse(source: &str) -> Self {
        let source = source.trim_end();
        let mut rest = source.trim_start_matches([' ', '\t', '>']);
        let indent = rows::flat(&source[..source.len() - rest.len()]).replace('>', "│");
        let (mut marker, mut style) = (String::new(), PLAIN);
        let (first, after) = rest.split_once(' ').unwrap_or((rest, ""));
        let number = first.strip_suffix(['.', ')']).filter(|digits| digits.parse::<u32>().is_ok());
        if is_rule(rest) {
            (marker, rest) = ("───".into(), "");
        } else if (1..=6).contains(&first.len()) && first.bytes().all(|mark| mark == b'#') {
            (rest, style) = (after, STRONG);
        } else if matches!(first, "-" | "*" | "+") {
            (marker, rest) = ("• ".into(), after);
        } else if number.is_some() {
            (marker, rest) = (format!("{first} "), after);
        }
        let body = rows::flatten(inline::parse(rest.trim_start(), style));
        let hanging = format!("{indent}{}", " ".repeat(marker.width()));
        Self {
            is_item: marker.ends_with(' '),
            margins: (quiet(indent + &marker), quiet(hanging)),
            text: rows::text_of(&body),
            body,
        }
    }

    /// The rows from byte `from` of the rendered text on.
    pub fn rows(&self, from: usize, width: usize) -> Vec<Line> {
        self.breaks(from, width).into_iter().map(|range| self.row(range)).collect()
    }

    /// Those of the [`rows`](Self::rows) that more text cannot change, and where they end.
    pub fn settled_rows(&self, from: usize, width: usize) -> (Vec<Line>, usize) {
        // Once it closes, a code span or a link can undo emphasis that began rows before it.
        if may_open_markup(&rows::slice(&self.body, from..self.text.len())) {
            return (Vec::new(), from);
        }
        let mut settled = self.breaks(from, width);
        // The word being written can still change, and move up a row.
        settled.truncate(settled.len().saturating_sub(2));
        let end = settled.last().map_or(from, |range| range.end);
        (settled.into_iter().map(|range| self.row(range)).collect(), end)
    }

    /// A word wider than a row is left to the terminal, so that a URL can be copied whole.
    fn breaks(&self, from: usize, width: usize) -> Vec<Range<usize>> {
        let from = self.text.floor_char_boundary(from);
        let room = width.min(MAX_PROSE).saturating_sub(self.margins.0.width()).max(width / 2);
        let breaks = rows::word_rows(&self.text[from..], room, str::width);
        breaks.into_iter().map(|range| from + range.start..from + range.end).collect()
    }

    fn row(&self, range: Range<usize>) -> Line {
        let margin = if range.start == 0 { &self.margins.0 } else { &self.margins.1 };
        rows::prefixed(margin, rows::row(&self.body, &self.text, range))
    }
}

fn is_rule(text: &str) -> bool {
    let only = |mark| text.chars().all(|character| character == mark || character == ' ');
    ['-', '*', '_'].into_iter().any(|mark| only(mark) && text.matches(mark).count() >= 3)
}

/// Markup that has not closed yet shows as its bare marks.
fn may_open_markup(row: &Line) -> bool {
    row.spans.iter().filter(|span| span.style.fg != ACCENT.fg).any(|span| {
        let text = &span.content;
        let starts_word = |at: usize| !text[..at].ends_with(char::is_alphanumeric);
        text.contains(['*', '`', '[', '<'])
            || text.contains("~~")
            || text.match_indices('_').any(|(at, _)| starts_word(at))
    })
}
