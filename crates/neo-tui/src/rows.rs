//! Fitting styled text into rows of a given width.
//!
//! Whatever is wrapped or clipped here also comes out inert, so that its width can be trusted.

use std::borrow::Cow;
use std::ops::Range;

use neo_core::text::{count, inert};
use ratatui_core::style::Style;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::theme::{plain, quiet, strong};

pub type Line = ratatui_core::text::Line<'static>;
pub type Span = ratatui_core::text::Span<'static>;

/// Prose is never set wider than this.
pub const MAX_PROSE: usize = 100;
/// Below this width, timings and line numbers are left out.
pub const ROOMY: usize = 60;
const DOT: &str = " · ";
const TAB: &str = "    ";
const FOLD_HINT: &str = " hidden · ctrl+o";

pub fn line(spans: impl IntoIterator<Item = Span>) -> Line {
    spans.into_iter().collect()
}

pub fn text_of(line: &Line) -> String {
    line.spans.iter().map(|span| &*span.content).collect()
}

/// `text` as it is shown on one row: inert, with spaces for tabs and line ends.
pub fn flat(text: &str) -> Cow<'_, str> {
    let text = inert(text);
    if text.contains(['\t', '\n']) {
        text.replace('\t', TAB).replace('\n', " ").into()
    } else {
        text
    }
}

pub fn flatten(mut line: Line) -> Line {
    for span in &mut line.spans {
        if let Cow::Owned(text) = flat(&span.content) {
            span.content = text.into();
        }
    }
    line
}

/// Splits `text` between words. A word wider than `width` gets a row to itself, and the space at
/// a break stays on the row before it.
pub fn word_rows(text: &str, width: usize, measure: impl Fn(&str) -> usize) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let (mut start, mut column) = (0, 0);
    // Where the current word begins, as an offset and as a column.
    let mut word = (0, 0);
    for (at, grapheme) in text.grapheme_indices(true) {
        let cells = measure(grapheme);
        // Scripts with wide characters break anywhere.
        if cells > 1 {
            word = (at, column);
        }
        if column + cells > width && (grapheme != " " || column > width) && word.0 > start {
            rows.push(start..word.0);
            (start, column) = (word.0, column - word.1);
            word.1 = 0;
        }
        column += cells;
        if grapheme == " " || cells > 1 {
            word = (at + grapheme.len(), column);
        }
    }
    rows.push(start..text.len());
    rows
}

/// As [`word_rows`], but a word that is too wide is cut.
pub fn tight_rows(text: &str, width: usize, measure: impl Fn(&str) -> usize) -> Vec<Range<usize>> {
    let cut = |row: Range<usize>| {
        let words = text[row.clone()].strip_suffix(' ').map_or(row.len(), str::len);
        let pieces = cell_rows(&text[row.start..row.start + words], width, &measure);
        pieces.into_iter().map(move |piece| {
            row.start + piece.start..if piece.end == words {
                row.end
            } else {
                row.start + piece.end
            }
        })
    };
    word_rows(text, width, &measure).into_iter().flat_map(cut).collect()
}

fn cell_rows(text: &str, width: usize, measure: impl Fn(&str) -> usize) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let (mut start, mut column) = (0, 0);
    for (at, grapheme) in text.grapheme_indices(true) {
        let cells = measure(grapheme);
        if column + cells > width && at > start {
            rows.push(start..at);
            (start, column) = (at, 0);
        }
        column += cells;
    }
    rows.push(start..text.len());
    rows
}

/// The part of `line` that holds these bytes of its text.
pub fn slice(line: &Line, range: Range<usize>) -> Line {
    let mut offset = 0;
    let pieces = line.spans.iter().filter_map(|span| {
        let within = |at: usize| span.content.floor_char_boundary(at.saturating_sub(offset));
        let piece = span.content.get(within(range.start)..within(range.end))?;
        offset += span.content.len();
        (!piece.is_empty()).then(|| Span::styled(piece.to_owned(), span.style))
    });
    pieces.collect()
}

/// As [`slice`], without the spaces at its end.
pub fn row(line: &Line, text: &str, range: Range<usize>) -> Line {
    slice(line, range.start..range.start + text[range].trim_end_matches(' ').len())
}

/// Wraps at words, and within a word that is too wide.
pub fn wrap(line: Line, width: usize) -> Vec<Line> {
    let line = flatten(line);
    if line.width() <= width {
        return vec![line];
    }
    let text = text_of(&line);
    tight_rows(&text, width, str::width).into_iter().map(|range| row(&line, &text, range)).collect()
}

/// Wraps at the edge, as a terminal does.
pub fn chop(line: Line, width: usize) -> Vec<Line> {
    let line = flatten(line);
    if line.width() <= width {
        return vec![line];
    }
    let rows = cell_rows(&text_of(&line), width, str::width);
    rows.into_iter().map(|range| slice(&line, range)).collect()
}

/// Cuts the end off what does not fit.
pub fn clip(line: Line, width: usize) -> Line {
    let line = flatten(line);
    if line.width() <= width {
        return line;
    }
    let kept = fitting(text_of(&line).graphemes(true), width.saturating_sub(1));
    let mut clipped = slice(&line, 0..kept);
    clipped.push_span(quiet("…"));
    clipped
}

/// Cuts the middle out of what does not fit. More of the end stays, where a file has its name.
pub fn shorten(text: &str, width: usize) -> String {
    let text = flat(text);
    if text.width() <= width {
        return text.into();
    }
    let room = width.saturating_sub(1);
    let head = fitting(text.graphemes(true), room / 3);
    let tail = fitting(text.graphemes(true).rev(), room - room / 3);
    format!("{}…{}", &text[..head], &text[text.len() - tail..])
}

/// How many bytes of `graphemes` fit in `width`.
fn fitting<'a>(graphemes: impl Iterator<Item = &'a str>, width: usize) -> usize {
    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += grapheme.width();
        used <= width
    };
    graphemes.take_while(fits).map(str::len).sum()
}

pub fn prefixed(prefix: &Span, mut line: Line) -> Line {
    line.spans.insert(0, prefix.clone());
    line
}

pub fn indent(columns: usize, rows: impl IntoIterator<Item = Line>) -> Vec<Line> {
    let margin = plain(" ".repeat(columns));
    rows.into_iter().map(|row| prefixed(&margin, row)).collect()
}

/// Wraps `lines` behind `mark`, with the later rows indented to match.
pub fn hang(mark: &Span, lines: impl IntoIterator<Item = Line>, width: usize) -> Vec<Line> {
    let indent = plain(" ".repeat(mark.width()));
    let rows = lines.into_iter().flat_map(|line| wrap(line, width.saturating_sub(mark.width())));
    let place = |(index, row): (usize, Line)| match index {
        0 => prefixed(mark, row),
        _ if row.width() == 0 => row,
        _ => prefixed(&indent, row),
    };
    rows.enumerate().map(place).collect()
}

/// Puts a panel's bar before each row.
pub fn panel(bar: Style, rows: impl IntoIterator<Item = Line>) -> Vec<Line> {
    let bar = Span::styled("▌ ", bar);
    rows.into_iter().map(|row| prefixed(&bar, row)).collect()
}

/// As [`wrap`], but between the items of a line such as `a · b · c` where it can. Later rows keep
/// to the line's own indent, or to its second column if it is a row of a table.
pub fn wrap_items(line: Line, width: usize) -> Vec<Line> {
    let line = flatten(line);
    if line.width() <= width {
        return vec![line];
    }
    let text = text_of(&line);
    let past_spaces = |at: usize| text.len() - text[at..].trim_start_matches(' ').len();
    let column = text.find("  ").map(past_spaces).filter(|at| text[..*at].width() <= width / 2);
    let mut start = column.unwrap_or(past_spaces(0));
    let indent = plain(" ".repeat(text[..start].width().min(width / 2)));
    let mut lead = column.map(|column| slice(&line, 0..column));
    let room = width - indent.width();
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for item in text[start..].split(DOT) {
        let end = start + item.len();
        match ranges.last_mut() {
            Some(row) if text[row.start..end].width() <= room => row.end = end,
            _ => ranges.push(start..end),
        }
        start = end + DOT.len();
    }
    let rows = ranges.into_iter().flat_map(|range| wrap(slice(&line, range), room));
    let place = |row: Line| match lead.take() {
        Some(lead) => lead.into_iter().chain(row).collect(),
        None => prefixed(&indent, row),
    };
    rows.map(place).collect()
}

/// Keys and what they do.
pub fn hints<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>, width: usize) -> Vec<Line> {
    let hint = |(key, action): (&str, &str)| {
        let space = if key.is_empty() { "" } else { " " };
        [quiet(DOT), strong(key), quiet(format!("{space}{action}"))]
    };
    wrap_items(pairs.into_iter().flat_map(hint).skip(1).collect(), width)
}

/// Says that `lines` lines are only in the pager.
pub fn fold(lines: usize) -> Line {
    line([quiet(format!("… {}", count(lines, "line", "lines"))), quiet(FOLD_HINT)])
}

pub fn is_fold(row: &Line) -> bool {
    row.spans.last().is_some_and(|span| span.content == FOLD_HINT)
}

/// At most `limit` of `rows`, the last of which then says how many are hidden.
pub fn folded(mut rows: Vec<Line>, limit: usize) -> Vec<Line> {
    if rows.len() > limit {
        let hidden = rows.split_off(limit.saturating_sub(1));
        rows.push(fold(hidden.len()));
    }
    rows
}

/// The last `limit` of `rows`.
pub fn last(mut rows: Vec<Line>, limit: usize) -> Vec<Line> {
    rows.split_off(rows.len().saturating_sub(limit))
}
