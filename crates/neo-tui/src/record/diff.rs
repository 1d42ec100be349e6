//! Showing a change to a file.

use neo_core::Diff;
use ratatui_core::style::Style;
use unicode_segmentation::UnicodeSegmentation;

use crate::rows::{self, Line, ROOMY, line};
use crate::theme::{BAD, GOOD, PLAIN, STRONG, plain, quiet, span};

const CONTEXT: usize = 2;
/// Longer lines are not compared word by word.
const MAX_COMPARED_BYTES: usize = 500;

struct Row<'a> {
    /// `+`, `-`, a space, or `@` between hunks.
    sign: char,
    number: usize,
    text: &'a str,
    /// The line that this one replaces, or that replaces it.
    other: Option<&'a str>,
}

pub fn counts(diff: &Diff) -> String {
    format!("+{} -{}", diff.added, diff.removed)
}

/// The number of the first line that changed.
pub fn first_change(diff: &Diff) -> Option<usize> {
    parse(&diff.hunks).iter().find(|row| row.is_change()).map(|row| row.number)
}

/// The diff in at most `limit` rows.
pub fn render(diff: &Diff, width: usize, limit: usize) -> Vec<Line> {
    let all = parse(&diff.hunks);
    let digits = all.iter().map(|row| row.number).max().unwrap_or(0).to_string().len();
    let near_change = |index: usize| {
        let before = all[..=index].iter().rev().take(CONTEXT + 1).take_while(|row| row.sign != '@');
        let after = all[index..].iter().take(CONTEXT + 1).take_while(|row| row.sign != '@');
        before.chain(after).any(Row::is_change)
    };
    let shown: Vec<usize> = (0..all.len()).filter(|index| near_change(*index)).collect();
    let mut out = Vec::new();
    // How many lines were whole at the last point where a fold would still fit, and in what rows.
    let mut fits = (0, 0);
    for (position, &index) in shown.iter().enumerate() {
        if position > 0 && shown[position - 1] + 1 < index {
            out.push(quiet("…").into());
        }
        out.extend(all[index].render((width + 4 >= ROOMY).then_some(digits), width));
        if out.len() < limit {
            fits = (position + 1, out.len());
        } else if out.len() > limit {
            out.truncate(if fits.0 == 0 { limit.saturating_sub(1) } else { fits.1 });
            out.push(rows::fold(shown.len() - fits.0));
            break;
        }
    }
    out
}

fn parse(hunks: &str) -> Vec<Row<'_>> {
    let (mut old, mut new) = (0_usize, 0_usize);
    let mut rows = Vec::new();
    for source in hunks.split_terminator('\n') {
        let sign = source.chars().next().unwrap_or(' ');
        let text = &source[source.ceil_char_boundary(1)..];
        let start = |mark| text.split_once(mark)?.1.split([',', ' ']).next()?.parse().ok();
        let number = if sign == '-' { old } else { new };
        match sign {
            '@' => (old, new) = (start('-').unwrap_or(1), start('+').unwrap_or(1)),
            '-' => old = old.saturating_add(1),
            '+' => new = new.saturating_add(1),
            ' ' => (old, new) = (old.saturating_add(1), new.saturating_add(1)),
            _ => continue,
        }
        rows.push(Row { sign, number, text, other: None });
    }
    for run in rows.chunk_by_mut(|a, b| a.sign == b.sign || (a.sign, b.sign) == ('-', '+')) {
        let (removed, added) = run.split_at_mut(run.partition_point(|row| row.sign == '-'));
        for (before, after) in removed.iter_mut().zip(added) {
            (before.other, after.other) = (Some(after.text), Some(before.text));
        }
    }
    rows
}

impl Row<'_> {
    fn is_change(&self) -> bool {
        matches!(self.sign, '+' | '-')
    }

    fn render(&self, digits: Option<usize>, width: usize) -> Vec<Line> {
        let style = match self.sign {
            '+' => GOOD,
            '-' => BAD,
            _ => PLAIN,
        };
        let number = digits.map(|digits| format!("{:>digits$} ", self.number)).unwrap_or_default();
        let indent = plain(" ".repeat(number.len() + 2));
        let pieces = rows::chop(self.body(style), width.saturating_sub(indent.width()));
        let place = |(index, piece): (usize, Line)| match index {
            0 => line(
                [quiet(&number), span(format!("{} ", self.sign), style)].into_iter().chain(piece),
            ),
            _ => rows::prefixed(&indent, piece),
        };
        pieces.into_iter().enumerate().map(place).collect()
    }

    /// The text, with the words that changed in bold.
    fn body(&self, style: Style) -> Line {
        let whole = || span(self.text.strip_suffix('\r').unwrap_or(self.text), style).into();
        let comparable = |other: &&str| other.len().max(self.text.len()) <= MAX_COMPARED_BYTES;
        let Some(other) = self.other.filter(comparable) else { return whole() };
        let only_spacing = |a: &str, b: &str| {
            let ink = |text: &str| text.split_whitespace().collect::<String>();
            ink(a) == ink(b)
        };
        let shows_spaces = only_spacing(self.text, other);
        let (text, other) = match (self.text.strip_suffix('\r'), other.strip_suffix('\r')) {
            (Some(text), Some(other)) => (text, other),
            _ => (self.text, other),
        };
        let ours: Vec<&str> = text.split_word_bounds().collect();
        let theirs: Vec<&str> = other.split_word_bounds().collect();
        let words: Vec<(bool, &str)> = shared(&ours, &theirs).into_iter().zip(ours).collect();
        let is_common_ground = |(is_shared, word): &(bool, &str)| {
            *is_shared && word.starts_with(char::is_alphanumeric)
        };
        if !shows_spaces && !words.iter().any(is_common_ground) {
            return whole();
        }
        let show = |run: &[(bool, &str)]| match (
            run[0].0,
            run.iter().map(|(_, word)| *word).collect::<String>(),
        ) {
            (true, text) => span(text, style),
            (false, text) if shows_spaces => {
                span(text.replace(' ', "·").replace('\t', "→   "), style.patch(STRONG))
            }
            (false, text) => span(text, style.patch(STRONG)),
        };
        words.chunk_by(|a, b| a.0 == b.0).map(show).collect()
    }
}

/// Which of `ours` are in a longest subsequence that `theirs` has too. A line is short
/// enough for the plain table, which spares the binary another copy of a diff library's generics.
fn shared(ours: &[&str], theirs: &[&str]) -> Vec<bool> {
    let mut longest = vec![vec![0_u16; theirs.len() + 1]; ours.len() + 1];
    for (i, word) in ours.iter().enumerate().rev() {
        for (j, other) in theirs.iter().enumerate().rev() {
            longest[i][j] = if word == other {
                longest[i + 1][j + 1] + 1
            } else {
                longest[i + 1][j].max(longest[i][j + 1])
            };
        }
    }
    let mut j = 0;
    let is_shared = |(i, word): (usize, &&str)| {
        while theirs.get(j).is_some_and(|other| other != word)
            && longest[i][j + 1] > longest[i + 1][j]
        {
            j += 1;
        }
        let is_shared = theirs.get(j) == Some(word);
        j += usize::from(is_shared);
        is_shared
    };
    ours.iter().enumerate().map(is_shared).collect()
}
