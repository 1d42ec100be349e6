//! Long output boiled down to its head, its tail and the errors between them.

use std::collections::BTreeMap;
use std::fmt::Write;

use neo_core::text::{clip_middle, count};
use neo_workspace::excerpt::{line_feeds, line_start};

use super::findings::{Finding, Findings, Numbered};

/// Sizes are those of the text once it is escaped for a request.
const TOTAL_BYTES: usize = 5600;
const HEAD_BYTES: usize = 600;
const TAIL_BYTES: usize = 1300;
const GAP_NOTE_BYTES: usize = 32;
const MAX_EDGE_LINES: usize = 100;
const MAX_EDGE_LINE_BYTES: usize = 1000;
/// How much is kept on each side of the point that the search has reached.
const MARGIN_BYTES: usize = 8 * 1024;

/// Takes any amount of text in flat memory.
#[derive(Default)]
pub(super) struct Digest {
    head: Vec<Numbered>,
    /// The latest lines.
    window: String,
    /// How much of the window has been searched, and how many lines that makes in all.
    scanned: (usize, usize),
    findings: Findings,
    bytes: usize,
}

impl Digest {
    /// Takes whole lines. The first call brings enough of them for the head.
    pub(super) fn push(&mut self, lines: &str) {
        if self.bytes == 0 {
            let head = lines.lines().take(MAX_EDGE_LINES);
            self.head = (1..).zip(head.map(edge_line)).collect();
        }
        self.bytes += lines.len();
        self.window += lines;
        if self.window.len() - self.scanned.0 > 4 * MARGIN_BYTES {
            let margin_before = |window: &str, end: usize| {
                line_start(window.as_bytes(), end.saturating_sub(MARGIN_BYTES))
            };
            self.scan_to(margin_before(&self.window, self.window.len()));
            let spent = margin_before(&self.window, self.scanned.0);
            self.window.drain(..spent);
            self.scanned.0 -= spent;
        }
    }

    /// Such as `20000 lines, 612345 bytes`.
    pub(super) fn size(&self) -> String {
        let lines = self.scanned.1 + line_feeds(&self.window.as_bytes()[self.scanned.0..]);
        format!("{}, {} bytes", count(lines, "line", "lines"), self.bytes)
    }

    pub(super) fn finish(mut self) -> String {
        self.scan_to(self.window.len());
        let tail = (1..=self.scanned.1).rev().zip(self.window.lines().rev().map(edge_line));
        let tail: Vec<Numbered> = tail.take(MAX_EDGE_LINES).collect();
        let Findings { reports, verdicts, mentions, .. } = &self.findings;

        let mut chosen = Selection::default();
        chosen.take(&tail, TAIL_BYTES);
        chosen.take(&self.head, HEAD_BYTES);
        // The first report in full, since later ones often follow from it. Then the names of as
        // many failures as is fair, before their details.
        chosen.take(in_full(&reports[..reports.len().min(1)]), 1000);
        chosen.take(headlines(reports), 900);
        chosen.take(headlines(verdicts), 600);
        chosen.take(headlines(mentions).take(2), 300);
        chosen.take(in_full(reports), TOTAL_BYTES);
        chosen.take(headlines(verdicts), TOTAL_BYTES);
        chosen.take(in_full(verdicts), 1000);
        chosen.take(in_full(mentions), 1500);
        chosen.take(&tail, TAIL_BYTES);
        chosen.take(&self.head, HEAD_BYTES);
        chosen.render()
    }

    fn scan_to(&mut self, end: usize) {
        let ((start, lines), window) = (self.scanned, self.window.as_bytes());
        self.findings.scan(window, start, end, lines + 1);
        self.scanned = (end, lines + line_feeds(&window[start..end]));
    }
}

fn edge_line(line: &str) -> String {
    clip_middle(line, MAX_EDGE_LINE_BYTES).into_owned()
}

fn headlines(findings: &[Finding]) -> impl Iterator<Item = &Numbered> {
    findings.iter().map(|finding| &finding.line)
}

fn in_full(findings: &[Finding]) -> impl Iterator<Item = &Numbered> {
    findings.iter().flat_map(|finding| [&finding.line].into_iter().chain(&finding.context))
}

/// The lines that will be shown, by number.
#[derive(Default)]
struct Selection<'a> {
    lines: BTreeMap<usize, &'a str>,
    bytes: usize,
}

impl<'a> Selection<'a> {
    /// Adds lines in order until they have used up `allowance`, or the digest is full.
    fn take(&mut self, lines: impl IntoIterator<Item = &'a Numbered>, allowance: usize) {
        let limit = self.bytes + allowance;
        for (number, text) in lines {
            if self.lines.contains_key(number) {
                continue;
            }
            let escapes = text.bytes().filter(|byte| matches!(byte, b'"' | b'\\' | ..b' ')).count();
            let neighbours = [number - 1, number + 1].into_iter();
            let joins = neighbours.filter(|next| self.lines.contains_key(next)).count();
            let bytes =
                self.bytes + text.len() + escapes + 2 + GAP_NOTE_BYTES - joins * GAP_NOTE_BYTES;
            if self.bytes >= limit || bytes > TOTAL_BYTES {
                return;
            }
            self.bytes = bytes;
            self.lines.insert(*number, text);
        }
    }

    fn render(&self) -> String {
        let (mut text, mut next) = (String::new(), 1);
        for (&number, line) in &self.lines {
            match number - next {
                0 => Ok(()),
                1 => writeln!(text, "[line {next} cut]"),
                _ => writeln!(text, "[lines {next}-{} cut]", number - 1),
            }
            .and_then(|()| writeln!(text, "{line}"))
            .ok();
            next = number + 1;
        }
        text
    }
}
