//! What a finished call leaves in the record.

use std::time::Duration;

use neo_core::text::{self, one_line};
use neo_core::{Answer, Label, ToolResult, ToolStatus, ToolUse};
use unicode_width::UnicodeWidthStr;

use super::excerpt::{evidence, opening};
use super::{Detail, diff};
use crate::rows::{self, Line, ROOMY, Span, line};
use crate::theme::{ATTENTION, BAD, GOOD, LINK, PLAIN, QUIET, plain, quiet, span};

/// The verb of a call that is a subagent, whose output is a line for each thing that it does.
pub const AGENT: &str = "agent";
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

    /// All the words that it can show.
    pub fn source(&self) -> String {
        let (place, notes) = self.notes(ROOMY);
        let hunks = self.result.diff.as_ref().map_or("", |change| &change.hunks);
        let Self { label: Label { verb, subject }, result, activity, .. } = self;
        let notes = notes.join(" ");
        [verb, subject, &place.unwrap_or_default(), &notes, activity, &result.text, hunks].join(" ")
    }

    pub fn render(&self, width: usize, detail: Detail) -> Vec<Line> {
        let (place, notes) = self.notes(width);
        let mut out = vec![heading(self.mark(), &self.label, place, notes, width)];
        let room = width.saturating_sub(6);
        if detail == Detail::Full && !rows::text_of(&out[0]).contains(self.label.subject.trim()) {
            let subject =
                self.label.subject.lines().flat_map(|text| rows::chop(plain(text).into(), room));
            out.extend(rows::indent(4, subject));
        }
        if let Some(change) = self.result.diff.as_ref().filter(|_| !self.result.is_error()) {
            let limit = if detail == Detail::Full { usize::MAX } else { MAX_DIFF_ROWS };
            out.extend(rows::indent(4, diff::render(change, width.saturating_sub(4), limit)));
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

    fn mark(&self) -> Span {
        match self.result.status {
            ToolStatus::Ok => span("✓", GOOD),
            ToolStatus::Failed | ToolStatus::Denied => span("✗", BAD),
            ToolStatus::Cancelled => span("■", ATTENTION),
            ToolStatus::Skipped => span("○", QUIET),
            ToolStatus::Unknown => span("!", ATTENTION),
        }
    }

    /// What follows the subject in the heading: the line that changed, and then the notes.
    fn notes(&self, width: usize) -> (Option<String>, Vec<String>) {
        let change = self.result.diff.as_ref();
        let outcome = match self.result.status {
            ToolStatus::Ok | ToolStatus::Failed => {
                self.result.summary.clone().or_else(|| change.map(diff::counts))
            }
            ToolStatus::Denied => Some("denied".into()),
            ToolStatus::Cancelled => Some("stopped".into()),
            ToolStatus::Skipped => Some("skipped".into()),
            ToolStatus::Unknown => Some("outcome unknown".into()),
        };
        let took = self.took.filter(|took| took.as_secs() > 0 && width >= ROOMY).map(text::timing);
        let notes = [outcome, took, self.answer.and_then(allowance).map(String::from)];
        let place =
            change.filter(|change| change.removed > 0 || !change.hunks.starts_with("@@ -0,"));
        let place = place.and_then(diff::first_change).map(|number| format!(":{number}"));
        (place, notes.into_iter().flatten().collect())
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
    let room = room.saturating_sub(after.width()).max(MIN_SUBJECT.min(room));
    let subject = match label.verb.as_str() {
        // A command or a task is known by its first words, and a path by its last.
        "run" | AGENT => rows::text_of(&rows::clip(plain(&whole).into(), room)),
        _ => rows::shorten(&whole, room),
    };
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
