//! `edit_file`.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use memchr::memmem;
use neo_core::{BoxError, Effect, Plan, Preview, Tool, ToolContext, ToolResult, async_trait};
use neo_workspace::diff::Edit;
use neo_workspace::excerpt::line_feeds;
use neo_workspace::threads::try_blocking;
use schemars::JsonSchema;
use serde::Deserialize;

use super::document::{Document, MAX_BYTES, unmarked};
use super::matching::{self, Overlap};
use super::restyle::{self, LineEnds};
use super::{Change, Files, nearest};
use crate::disk;

const MAX_LISTED_LINES: usize = 10;

pub(crate) struct EditFile {
    pub(crate) files: Arc<Files>,
    pub(crate) description: String,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub(crate) struct Input {
    path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

#[async_trait]
impl Tool for EditFile {
    type Input = Input;

    fn name(&self) -> &str {
        "edit_file"
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn plan(&self, input: &Input) -> Result<Plan, BoxError> {
        let path = self.files.workspace.writable(&input.path)?;
        // It reads too: a miss quotes the file.
        let effects =
            vec![Effect::Write { path: path.clone() }, Effect::Read { path: path.clone() }];
        Ok(self.files.plan("edit", &path, effects))
    }

    async fn preview(&self, input: &Input) -> Result<Option<Preview>, BoxError> {
        let path = self.files.workspace.writable(&input.path)?;
        let (files, input) = (self.files.clone(), input.clone());
        try_blocking(move || Ok(files.preview(&change(&files, path, &input)?))).await
    }

    async fn run(&self, input: Input, context: &ToolContext) -> Result<ToolResult, BoxError> {
        let (files, path) = (self.files.clone(), disk::approved_path(context)?);
        try_blocking(move || files.apply(change(&files, path, &input)?)).await
    }
}

fn change(files: &Files, path: PathBuf, input: &Input) -> Result<Change, BoxError> {
    let (old, new) = (unmarked(&input.old_string), unmarked(&input.new_string));
    if old.is_empty() {
        return Err("old_string is empty. Quote the text to replace, or use write_file.".into());
    }
    if old == new {
        return Err("old_string and new_string are the same, so nothing would change.".into());
    }
    let document =
        Document::load(&path).map_err(|error| files.cannot_open("edit", &path, &error))?;
    document.admit(new).map_err(|reason| files.cannot("edit", &path, reason))?;
    let (name, text) = (files.workspace.show(&path), &document.text[..]);

    let replace_all = input.replace_all.unwrap_or(false);
    let overlap = if replace_all { Overlap::Skip } else { Overlap::Count };
    let exact = matching::exact(text, old, overlap);
    let is_exact = !exact.is_empty();
    let spans = if is_exact { exact } else { matching::loose(text, old, overlap) };
    if spans.is_empty() {
        return Err(miss(&name, text, old, new).into());
    }
    if spans.len() > matching::MAX_MATCHES {
        return Err(files.cannot("edit", &path, "it has too many matches; use a shell command"));
    }
    let place = lines_of(text, &spans);
    if spans.len() > 1 && !replace_all {
        let advice = "Quote more of the text around the one you mean, or set replace_all.";
        let times = spans.len();
        return Err(
            format!("old_string occurs {times} times in {name}, at {place}. {advice}").into()
        );
    }

    let retabbed = is_exact.then(|| restyle::retabbed(text, &spans[0], old, new)).flatten();
    let new = retabbed.as_deref().unwrap_or(new);
    let restyle = if is_exact { restyle::exact } else { restyle::loose };
    let mut line_ends = LineEnds::of(text);
    let (mut edited, mut copied) = (Vec::with_capacity(text.len() + new.len()), 0);
    let mut edits = Vec::new();
    for span in &spans {
        let found = String::from_utf8_lossy(&text[span.clone()]);
        edited.extend(&text[copied..span.start]);
        edited.extend(restyle(&found, old, new, line_ends.at(span.start)).bytes());
        copied = span.end;
        edits.push(Edit { old: span.clone(), new_end: edited.len() });
        if edited.len() as u64 > 2 * MAX_BYTES {
            return Err(files.cannot("edit", &path, "it would grow past 128 MiB"));
        }
    }
    edited.extend(&text[copied..]);
    if edited == text {
        let advice = "To change only whitespace or quotes, copy old_string exactly.";
        return Err(format!("{name} already reads that way at {place}. {advice}").into());
    }

    let mut report = match spans.len() {
        1 => format!("Edited {name} at {place}."),
        times => format!("Edited {name} in {times} places, at {place}."),
    };
    if !is_exact {
        report += " old_string differed in whitespace or quotes; the file's own style was kept.";
    } else if retabbed.is_some() {
        report += " new_string was indented with tabs, as the file is.";
    }
    Ok(Change { path, old: Some(document), text: edited, edits, report })
}

fn miss(name: &str, text: &[u8], old: &str, new: &str) -> String {
    let mut message = format!("old_string is not in {name}.");
    if text.contains(&b'\r') && !text.contains(&b'\n') && old.contains('\n') {
        return message + " Its lines end in a bare carriage return, so write \\r between them.";
    }
    if old.contains('\u{fffd}') && str::from_utf8(text).is_err() {
        return message + " \u{fffd} stands for bytes that are not UTF-8; quote text without it.";
    }
    if new.trim().len() >= 20 && memmem::find(text, new.as_bytes()).is_some() {
        message += " new_string is, so this edit may have been made already.";
    }
    match nearest::passage(text, old) {
        Some((line, passage)) => {
            format!("{message} The nearest text, from line {line}:\n{passage}")
        }
        None => format!("{message} Nothing there is close to it; read the file again."),
    }
}

/// Such as `line 4` or `lines 4, 19`.
fn lines_of(text: &[u8], spans: &[Range<usize>]) -> String {
    let (mut line, mut counted) = (1, 0);
    let mut lines: Vec<String> = (spans.iter().take(MAX_LISTED_LINES))
        .map(|span| {
            line += line_feeds(&text[counted..span.start]);
            counted = span.start;
            line.to_string()
        })
        .collect();
    lines.dedup();
    let more = if spans.len() > MAX_LISTED_LINES { ", …" } else { "" };
    format!("{} {}{more}", if lines.len() == 1 { "line" } else { "lines" }, lines.join(", "))
}
