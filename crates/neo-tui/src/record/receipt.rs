//! What a finished call leaves in the record.

use std::time::Duration;

use neo_core::text::{self, one_line};
use neo_core::{Answer, Label, ToolResult, ToolStatus, ToolUse};
use unicode_width::UnicodeWidthStr;

use super::{Detail, diff};
use crate::rows::{self, Line, ROOMY, Span, line};
use crate::theme::{ATTENTION, BAD, GOOD, LINK, PLAIN, QUIET, plain, quiet, span};

const MAX_OUTPUT_ROWS: usize = 12;
const MAX_ERROR_ROWS: usize = 6;
const MAX_DIFF_ROWS: usize = 18;
/// A subject keeps at least this many columns, however much follows it.
const MIN_SUBJECT: usize = 12;

pub struct Receipt {
    label: Label,
    result: ToolResult,
    /// How long it ran, if that was seen.
    pub took: Option<Duration>,
    /// What the user said, if asked.
    pub answer: Option<Answer>,
    /// Whether the user ran it, and so wants to see its output.
    pub by_user: bool,
    /// What a subagent did on the way, a line for each action.
    pub activity: String,
}

impl Receipt {
    pub fn new(ToolUse { label, mut result, .. }: ToolUse) -> Self {
        result.images = Vec::new();
        Self { label, result, took: None, answer: None, by_user: false, activity: String::new() }
    }

    pub fn failed(&self) -> bool {
        self.result.status == ToolStatus::Failed
    }

    /// The file, if this is a read with nothing more to say.
    pub fn plain_read(&self) -> Option<&str> {
        let is_plain =
            self.label.verb == "read" && !self.result.is_error() && self.answer.is_none();
        is_plain.then_some(&self.label.subject)
    }

    pub fn render(&self, width: usize, detail: Detail) -> Vec<Line> {
        let mut out = vec![self.heading(width)];
        let room = width.saturating_sub(6);
        if detail == Detail::Full && self.label.subject.width() + 24 > width {
            let subject =
                self.label.subject.lines().flat_map(|text| rows::chop(plain(text).into(), room));
            out.extend(subject.map(|row| rows::prefixed(&plain("    "), row)));
        }
        if let Some(change) = self.result.diff.as_ref().filter(|_| !self.result.is_error()) {
            let limit = if detail == Detail::Full { usize::MAX } else { MAX_DIFF_ROWS };
            let rows = diff::render(change, width.saturating_sub(4), limit);
            out.extend(rows.into_iter().map(|row| rows::prefixed(&plain("    "), row)));
            return out;
        }
        // An output may end by telling the model what the heading tells the user.
        let echo =
            self.result.summary.as_ref().map(|summary| format!("[{summary}]")).unwrap_or_default();
        let text = self.result.text.trim_end();
        let text = text.strip_suffix(&echo).unwrap_or(text).trim_matches('\n');
        let output = match (detail, self.result.status) {
            (Detail::Full, _) => self
                .activity
                .lines()
                .chain(text.lines())
                .flat_map(|text| rows::chop(plain(text).into(), room))
                .collect(),
            (_, ToolStatus::Failed) => evidence(text, room),
            (_, ToolStatus::Denied) if self.answer.is_none() => evidence(text, room),
            (_, ToolStatus::Ok | ToolStatus::Cancelled) if self.by_user => opening(text, room),
            (Detail::Verbose, ToolStatus::Ok) => opening(text, room),
            _ => Vec::new(),
        };
        out.extend(output.into_iter().map(output_row));
        out
    }

    fn heading(&self, width: usize) -> Line {
        let (mark, state) = match self.result.status {
            ToolStatus::Ok => (span("✓", GOOD), None),
            ToolStatus::Failed => (span("✗", BAD), None),
            ToolStatus::Denied => (span("✗", BAD), Some("denied")),
            ToolStatus::Cancelled => (span("■", ATTENTION), Some("stopped")),
            ToolStatus::Skipped => (span("○", QUIET), Some("skipped")),
            ToolStatus::Unknown => (span("!", ATTENTION), Some("outcome unknown")),
        };
        let change = self.result.diff.as_ref();
        let summary = self.result.summary.clone().or_else(|| change.map(diff::counts));
        let took = self.took.filter(|took| took.as_secs() > 0 && width >= ROOMY).map(text::timing);
        let answer = self.answer.and_then(allowance);
        let notes = [state.map(String::from).or(summary), took, answer.map(String::from)];
        let place =
            change.filter(|change| change.removed > 0 || !change.hunks.starts_with("@@ -0,"));
        let place = place.and_then(diff::first_change).map(|number| format!(":{number}"));
        heading(mark, &self.label, place, notes.into_iter().flatten(), width)
    }
}

/// What the user allowed, if anything.
pub fn allowance(answer: Answer) -> Option<&'static str> {
    match answer {
        Answer::Yes => Some("allowed once"),
        Answer::Always => Some("allowed this session"),
        Answer::No => None,
    }
}

/// Mark, verb, subject and notes on one row. `place` follows the subject, as in `:41`.
pub fn heading(
    mark: Span,
    label: &Label,
    place: Option<String>,
    notes: impl IntoIterator<Item = String>,
    width: usize,
) -> Line {
    let verb = format!(" {:<6} ", label.verb);
    let room = width.saturating_sub(3 + verb.width());
    let whole = one_line(&label.subject, 2000);
    let mut after = place.unwrap_or_default();
    for (index, note) in notes.into_iter().enumerate() {
        // The first note is the result. A later one is shown whole or not at all.
        if index == 0 || whole.width().min(MIN_SUBJECT) + after.width() + note.width() + 3 <= room {
            after.extend([" · ", &note]);
        }
    }
    let subject =
        rows::shorten(&whole, room.saturating_sub(after.width()).max(MIN_SUBJECT.min(room)));
    let after = if subject.is_empty() { after.trim_start_matches([' ', '·']) } else { &after };
    let style = if subject == whole { PLAIN.add_modifier(LINK) } else { PLAIN };
    rows::clip(line([plain("  "), mark, quiet(verb), span(subject, style), quiet(after)]), width)
}

/// Adjacent reads, as one receipt that names every file.
pub fn reads(files: &[String], width: usize) -> Vec<Line> {
    let lead = [plain("  "), span("✓", GOOD), quiet(" read   ")];
    let indent = lead.iter().map(Span::width).sum();
    let mut out: Vec<Line> = Vec::new();
    for file in files {
        let name = rows::shorten(file, width.saturating_sub(indent + 1));
        let name = span(name, PLAIN.add_modifier(LINK));
        match out.last_mut() {
            None => out.push(line(lead.clone().into_iter().chain([name]))),
            Some(row) if row.width() + name.width() + 3 <= width => row.extend([plain(", "), name]),
            Some(row) => {
                row.push_span(plain(","));
                out.push(line([plain(" ".repeat(indent)), name]));
            }
        }
    }
    out
}

pub fn output_row(row: Line) -> Line {
    rows::prefixed(&quiet("    │ "), row)
}

/// The start of an output.
fn opening(text: &str, width: usize) -> Vec<Line> {
    let lines: Vec<&str> = text.lines().collect();
    whole(&lines, width).unwrap_or_else(|| {
        let shown = &lines[..lines.len().min(MAX_OUTPUT_ROWS - 1)];
        let hidden = (lines.len() > shown.len()).then(|| rows::fold(lines.len() - shown.len()));
        shown.iter().map(|text| rows::clip(output(text), width)).chain(hidden).collect()
    })
}

/// The first lines of an output that look like errors, and then its last lines.
fn evidence(text: &str, width: usize) -> Vec<Line> {
    let lines: Vec<&str> =
        text.lines().filter(|text| text.contains(char::is_alphanumeric)).collect();
    whole(&lines, width).unwrap_or_else(|| {
        let room = MAX_OUTPUT_ROWS - 1;
        let early = &lines[..lines.len().saturating_sub(room - MAX_ERROR_ROWS)];
        // The line after an error tends to say where it is, or what was expected.
        let mut picked: Vec<usize> = (0..early.len())
            .filter(|index| {
                early[index.saturating_sub(1)..=*index].iter().any(|text| is_error(text))
            })
            .filter(|index| !is_pass(early[*index]))
            .take(MAX_ERROR_ROWS)
            .collect();
        let tail_rows = if picked.is_empty() { room } else { room - MAX_ERROR_ROWS };
        let tail = if lines.len() <= room { 0 } else { lines.len() - tail_rows };
        picked.retain(|index| *index < tail);
        let hidden = (tail > picked.len()).then(|| rows::fold(tail - picked.len()));
        let show = |index: usize| rows::clip(output(lines[index]), width);
        picked.into_iter().map(show).chain(hidden).chain((tail..lines.len()).map(show)).collect()
    })
}

/// All of `lines`, if they fit.
fn whole(lines: &[&str], width: usize) -> Option<Vec<Line>> {
    let is_small = lines.len() <= MAX_OUTPUT_ROWS && lines.iter().all(|text| text.len() < 4000);
    let wrapped = || lines.iter().flat_map(|text| rows::wrap(output(text), width)).collect();
    is_small.then(wrapped).filter(|rows: &Vec<Line>| rows.len() <= MAX_OUTPUT_ROWS)
}

/// Output is dim, but for the lines that look like errors.
fn output(text: &str) -> Line {
    span(text, if is_error(text) { PLAIN } else { QUIET }).into()
}

fn is_pass(text: &str) -> bool {
    text.trim_end().ends_with(" ok") || text.contains(" 0 failed")
}

fn is_error(text: &str) -> bool {
    const SIGNS: [&str; 10] = [
        "error",
        "errors",
        "fail",
        "failed",
        "failure",
        "fatal",
        "panic",
        "panicked",
        "traceback",
        "exception",
    ];
    let mut words = text.split(|letter: char| !letter.is_alphanumeric() && !"_-/".contains(letter));
    !is_pass(text)
        && words.any(|word| {
            word.ends_with("Error")
                || word.ends_with("Exception")
                || SIGNS.iter().any(|sign| word.eq_ignore_ascii_case(sign))
        })
}
