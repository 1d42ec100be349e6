//! A change as the user sees it.

use std::fmt::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use neo_core::Diff;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{ChangeTag, DiffOp, DiffTag, group_diff_ops};

use crate::excerpt::{around, line_feeds, line_start};

const CONTEXT_LINES: usize = 3;
const MAX_BYTES: usize = 1024 * 1024;
const MAX_LINE_BYTES: usize = 64 * 1024;
const TIME_LIMIT: Duration = Duration::from_millis(500);
const SHORT_LINES: usize = 400;

/// A span of the old text, and where its replacement ends in the new one.
#[derive(Debug)]
pub struct Edit {
    /// The bytes that were replaced.
    pub old: Range<usize>,
    /// The offset in the new text just after the replacement.
    pub new_end: usize,
}

/// Some lines of an old text, and those that stand in their place in a new one.
#[derive(Debug)]
pub struct Run {
    /// The old lines, by index.
    pub old: Range<usize>,
    /// The new lines, by index.
    pub new: Range<usize>,
    /// Whether they are the same.
    pub is_same: bool,
}

/// Two lists of lines, laid side by side from start to end.
pub fn align(old: &[&str], new: &[&str]) -> Vec<Run> {
    let run = |op: DiffOp| {
        let (tag, old, new) = op.as_tag_tuple();
        Run { old, new, is_same: tag == DiffTag::Equal }
    };
    operations(old, new, Instant::now() + TIME_LIMIT).into_iter().map(run).collect()
}

/// The diff of two texts. Where the `edits` between them are known, far-apart ones are compared
/// separately.
pub fn between(path: String, old: &[u8], new: &[u8], edits: &[Edit]) -> Diff {
    let mut hunks = Hunks {
        diff: Diff { path, hunks: String::new(), added: 0, removed: 0 },
        deadline: Instant::now() + TIME_LIMIT,
        lines_before: 0,
        left_out: 0,
    };
    let (mut old_start, mut new_start) = (0, 0);
    for pair in edits.windows(2) {
        let mut feeds = memchr::memchr_iter(b'\n', &old[pair[0].old.end..pair[1].old.start]);
        if let (Some(feed), Some(_)) = (feeds.nth(CONTEXT_LINES), feeds.nth(CONTEXT_LINES)) {
            let (old_end, new_end) = (pair[0].old.end + feed + 1, pair[0].new_end + feed + 1);
            hunks.compare(&old[old_start..old_end], &new[new_start..new_end]);
            (old_start, new_start) = (old_end, new_end);
        }
    }
    hunks.compare(&old[old_start..], &new[new_start..]);
    if hunks.left_out > 0 {
        writeln!(hunks.diff.hunks, "\\ {} more lines are not shown", hunks.left_out).ok();
    }
    hunks.diff
}

struct Hunks {
    diff: Diff,
    deadline: Instant,
    /// How many lines of the old text have been compared.
    lines_before: usize,
    left_out: usize,
}

impl Hunks {
    /// Takes the next run of whole lines from each text.
    fn compare(&mut self, old: &[u8], new: &[u8]) {
        let (start, shared_end) = shared_ends(old, new);
        let old_line = self.lines_before + line_feeds(&old[..start]);
        let new_line = old_line + self.diff.added - self.diff.removed;
        self.lines_before += line_feeds(old);
        let texts =
            [old, new].map(|text| String::from_utf8_lossy(&text[start..text.len() - shared_end]));
        let [old, new] =
            texts.each_ref().map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        for hunk in group_diff_ops(operations(&old, &new, self.deadline), CONTEXT_LINES) {
            let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
            let range = |line: usize, start: usize, end: usize| {
                format!("{},{}", line + start + usize::from(end > start), end - start)
            };
            if self.has_room() {
                let old = range(old_line, first.old_range().start, last.old_range().end);
                let new = range(new_line, first.new_range().start, last.new_range().end);
                writeln!(self.diff.hunks, "@@ -{old} +{new} @@").ok();
            }
            for line in hunk.iter().flat_map(|op| op.iter_changes(&old, &new)) {
                self.write(line.tag(), line.value());
            }
        }
    }

    fn write(&mut self, tag: ChangeTag, line: &str) {
        self.diff.added += usize::from(tag == ChangeTag::Insert);
        self.diff.removed += usize::from(tag == ChangeTag::Delete);
        if self.has_room() {
            let text = line.lines().next().unwrap_or_default().as_bytes();
            writeln!(self.diff.hunks, "{tag}{}", around(text, 0, MAX_LINE_BYTES)).ok();
        } else {
            self.left_out += 1;
        }
    }

    fn has_room(&self) -> bool {
        self.diff.hunks.len() < MAX_BYTES
    }
}

/// Calls the one algorithm directly. The library's shortcuts compile all of them, for each type.
fn operations(old: &[&str], new: &[&str], deadline: Instant) -> Vec<DiffOp> {
    // A short comparison cannot take long, so it is exact however late it comes.
    let deadline = (old.len() + new.len() > SHORT_LINES).then_some(deadline);
    let mut found = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff_deadline(&mut found, old, 0..old.len(), new, 0..new.len(), deadline);
    found.into_inner().into_inner().into_ops()
}

/// How many bytes at the start and at the end need no comparing: whole lines, short of the context.
fn shared_ends(old: &[u8], new: &[u8]) -> (usize, usize) {
    let same_start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let first_change = line_start(old, same_start);
    let backwards = old[first_change..].iter().rev().zip(new[first_change..].iter().rev());
    let same_end = &old[old.len() - backwards.take_while(|(old, new)| old == new).count()..];
    let start = memchr::memrchr_iter(b'\n', &old[..first_change]).nth(CONTEXT_LINES);
    let end = memchr::memchr_iter(b'\n', same_end).nth(CONTEXT_LINES);
    (start.map_or(0, |feed| feed + 1), end.map_or(0, |feed| same_end.len() - feed - 1))
}
