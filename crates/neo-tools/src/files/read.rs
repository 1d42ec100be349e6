//! `read_file`.

use std::fs::File;
use std::hash::Hasher;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use neo_core::text::count;
use neo_core::{
    BoxError, Effect, Link, Plan, Tool, ToolContext, ToolResult, ToolStatus, async_trait,
};
use neo_workspace::threads::try_blocking;
use schemars::JsonSchema;
use serde::Deserialize;

use super::page::{Page, skip_lines};
use super::{Files, Fingerprint, document};
use crate::disk;

const PAGE_LINES: usize = 2000;
const BUFFER_BYTES: usize = 64 * 1024;

pub(crate) struct ReadFile {
    pub(crate) files: Arc<Files>,
    pub(crate) description: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// Number of lines
    limit: Option<usize>,
}

#[async_trait]
impl Tool for ReadFile {
    type Input = Input;

    fn name(&self) -> &str {
        "read_file"
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn plan(&self, input: &Input) -> Result<Plan, BoxError> {
        let path = self.files.workspace.readable(&input.path)?;
        Ok(self.files.plan("read", &path, vec![Effect::Read { path: path.clone() }]))
    }

    async fn run(&self, input: Input, context: &ToolContext) -> Result<ToolResult, BoxError> {
        let path = disk::approved_path(context)?;
        let (files, link) = (self.files.clone(), context.link.clone());
        try_blocking(move || match read(&files, &path, &input, link.clone()) {
            Err(_) if link.is_cancelled() => {
                Ok(ToolResult::new(ToolStatus::Cancelled, "Cancelled."))
            }
            outcome => outcome.map_err(|error| files.cannot_open("read", &path, &error)),
        })
        .await
    }
}

fn read(files: &Files, path: &Path, input: &Input, link: Link) -> io::Result<ToolResult> {
    let file = disk::open(path)?;
    let size = file.metadata()?.len();
    // A file too large to change needs no fingerprint, and is not read to its end.
    let fingerprint = (size <= document::MAX_BYTES).then(Fingerprint::default);
    let reads_to_end = fingerprint.is_some();
    let mut source = Source { file, fingerprint, link };
    let mut bytes = BufReader::with_capacity(BUFFER_BYTES, &mut source);

    #[cfg(feature = "images")]
    if crate::images::format_of(bytes.fill_buf()?).is_some() {
        let (image, size) = crate::images::load(bytes).map_err(io::Error::other)?;
        let result = ToolResult::ok(format!("An image, {size}.")).with_summary(size);
        return Ok(ToolResult { images: vec![image], ..result });
    }

    let decoded =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(&mut bytes);
    let mut text = BufReader::with_capacity(BUFFER_BYTES, decoded);
    let mut start = Vec::new();
    text.by_ref().take(8192).read_to_end(&mut start)?;
    if start.contains(&0) {
        return Err(io::Error::other(format!("it is a binary file of {size} bytes")));
    }
    let mut text = start.chain(text);
    let skip = input.offset.unwrap_or(1).saturating_sub(1);
    let limit = input.limit.filter(|limit| *limit > 0).unwrap_or(PAGE_LINES);
    let page = Page::read(&mut text, skip, limit)?;
    let after = if reads_to_end || text.fill_buf()?.is_empty() {
        Some(usize::from(page.overran) + skip_lines(&mut text, usize::MAX)?)
    } else {
        None
    };
    if let Some(fingerprint) = source.fingerprint {
        files.seen.lock().insert(path.into(), fingerprint);
    }
    Ok(present(&page, after, size))
}

/// `after` is the number of lines that follow the page, if they were counted.
fn present(page: &Page, after: Option<usize>, size: u64) -> ToolResult {
    let lines = |number| count(number, "line", "lines");
    let (first, last) = (page.skipped + 1, page.skipped + page.lines);
    match (page.lines, page.skipped) {
        (0, 0) => return ToolResult::ok("[The file is empty: 0 lines.]").with_summary("empty"),
        (0, total) => {
            return ToolResult::failed(format!(
                "The offset is past the end: the file has {}.",
                lines(total)
            ));
        }
        _ => {}
    }
    let mut notes = Vec::new();
    if str::from_utf8(&page.text).is_err() {
        notes.push("Bytes that are not UTF-8 are shown as \u{fffd}.".to_owned());
    }
    if let Some(length) = page.cut_line_bytes {
        let shown = page.text.len();
        notes.push(format!(
            "Line {first} is cut after {shown} of its {length} bytes; grep or `cut -b` reaches the rest."
        ));
    }
    let whole = after.map_or(format!("a {size}-byte file"), |after| (last + after).to_string());
    let summary = match after {
        Some(0) if first == 1 => lines(last),
        _ => format!("lines {first}-{last}"),
    };
    if after != Some(0) {
        notes.push(format!("Lines {first}-{last} of {whole}. Continue with offset={}.", last + 1));
    }
    let mut text = String::from_utf8_lossy(&page.text).into_owned();
    if text.trim().is_empty() {
        notes.push(format!("{} of whitespace.", lines(page.lines)));
    }
    if !notes.is_empty() {
        text = format!("{text}\n[{}]", notes.join(" "));
    }
    ToolResult::ok(text).with_summary(summary)
}

/// A file that takes its fingerprint as it is read, and gives up on a cancel.
struct Source {
    file: File,
    fingerprint: Option<Fingerprint>,
    link: Link,
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.link.is_cancelled() {
            return Err(io::Error::other("the call was cancelled"));
        }
        let length = self.file.read(buffer)?;
        if let Some(fingerprint) = &mut self.fingerprint {
            fingerprint.0.write(&buffer[..length]);
        }
        Ok(length)
    }
}
