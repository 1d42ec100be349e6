//! Picking out the lines of a log that tell what went wrong.

use std::collections::HashMap;
use std::sync::LazyLock;

use neo_workspace::excerpt::{around, line_feeds, line_start};
use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};

/// Every line worth a closer look holds one of these.
const SUSPECT: &str = r"(?i:error|fail|panic|fatal|exception|traceback|assert|abort|denied|not found|undefined ref|segmentation|timed out)|ERR!|not ok |\nE  |●|✕|✖|✗|×";
/// A test that passed, or a step that went well, whatever its name.
const HARMLESS: &str = r"\.\.\. (ok|ignored)$|\b(PASS|PASSED|SKIPPED|XFAIL)\b|^\s*(ok |✓|✔|√|=== RUN|# Subtest|Compiling |Checking |Download)|\b0 (errors|failed|failures)\b.*\bok\b";
/// Where a compiler, a runtime or a test runner starts to explain a failure.
const REPORT: &str = r"(?i:(^\s*|: |\] |npm )(fatal )?(error|fatal|panic)( ?\[\w+\]| [a-z]+\d+)?:)|\w(Error|Exception)( \[\w+\])?(:|$)|panicked at|^Traceback|^E   |^\s*(--- FAIL|not ok |●)|undefined ref|Segmentation fault|(?i:assertion.* failed)";
/// A line that names something as failed, and no more.
const VERDICT: &str = r"\b(FAIL|FAILED|FAILURE|ERROR|FATAL)\b|ERR!|^npm error|\*\*\* |✕|✖|✗|^\s*×";

const MAX_PER_KIND: usize = 60;
/// How many lines that differ only in their numbers are kept.
const MAX_ALIKE: usize = 3;
const MAX_LINE_BYTES: usize = 300;
const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 12;
/// A report ends at the first blank line after this many.
const MIN_LINES_AFTER: usize = 3;

static PATTERNS: LazyLock<Option<(Regex, RegexSet)>> = LazyLock::new(|| {
    let suspect = RegexBuilder::new(SUSPECT).unicode(false).build().ok()?;
    Some((suspect, RegexSetBuilder::new([HARMLESS, REPORT, VERDICT]).unicode(false).build().ok()?))
});

/// A line with its number.
pub(super) type Numbered = (usize, String);

pub(super) struct Finding {
    pub(super) line: Numbered,
    /// The lines that follow it, then those before it, nearest first.
    pub(super) context: Vec<Numbered>,
}

/// The first findings of each kind, from the most telling kind to the least.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) reports: Vec<Finding>,
    pub(super) verdicts: Vec<Finding>,
    pub(super) mentions: Vec<Finding>,
    alike: HashMap<Vec<u8>, usize>,
}

impl Findings {
    /// Looks through the whole lines of `text[start..end]`, the first of which has this `number`.
    /// The rest of `text` serves as context.
    pub(super) fn scan(&mut self, text: &[u8], mut start: usize, end: usize, mut number: usize) {
        let Some((suspect, kinds)) = &*PATTERNS else { return };
        // From the line feed before, which a pattern may begin with.
        while let Some(found) = suspect.find_at(&text[..end], start.saturating_sub(1)) {
            let begin = line_start(text, found.end());
            let line = text[begin..].split(|byte| *byte == b'\n').next().unwrap_or_default();
            number += line_feeds(&text[start..begin]);
            start = (begin + line.len() + 1).min(end);
            let (findings, after) = match kinds.matches(line).iter().next() {
                Some(0) => (None, 0),
                Some(1) => (Some(&mut self.reports), LINES_AFTER),
                Some(_) => (Some(&mut self.verdicts), MIN_LINES_AFTER),
                None => (Some(&mut self.mentions), MIN_LINES_AFTER),
            };
            if let Some(findings) = findings.filter(|findings| findings.len() < MAX_PER_KIND) {
                let shown = around(line, found.end() - begin, MAX_LINE_BYTES);
                let shape = shown.bytes().filter(|byte| !byte.is_ascii_digit()).collect();
                let alike = self.alike.entry(shape).or_default();
                *alike += 1;
                if *alike <= MAX_ALIKE {
                    let context = context([&text[..begin], &text[start..]], number, after, kinds);
                    findings.push(Finding { line: (number, shown), context });
                }
            }
            number += 1;
        }
    }
}

/// The lines around a finding, up to the nearest on each side that is harmless.
fn context(
    [before, after]: [&[u8]; 2],
    number: usize,
    max_after: usize,
    kinds: &RegexSet,
) -> Vec<Numbered> {
    let is_feed = |byte: &u8| *byte == b'\n';
    let belongs = |(_, line): &(usize, &[u8])| !kinds.matches(line).matched(0);
    let after = after.split_inclusive(is_feed).map(<[u8]>::trim_ascii_end).take(max_after);
    let after = (number + 1..).zip(after).take_while(belongs);
    let after = after.take_while(|(at, line)| at - number <= MIN_LINES_AFTER || !line.is_empty());
    let before = before.split_inclusive(is_feed).rev().map(<[u8]>::trim_ascii_end);
    let before = (1..number).rev().zip(before).take(LINES_BEFORE).take_while(belongs);
    after.chain(before).map(|(at, line)| (at, around(line, 0, MAX_LINE_BYTES))).collect()
}
