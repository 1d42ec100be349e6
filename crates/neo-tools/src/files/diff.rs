//! A change as the user sees it.

use std::fmt::Write;
use std::time::Duration;

use neo_core::Diff;
use similar::{ChangeTag, TextDiff};

use crate::excerpt::{around, line_feeds, line_start};

const CONTEXT_LINES: usize = 3;
const MAX_BYTES: usize = 1024 * 1024;
const MAX_LINE_BYTES: usize = 64 * 1024;

pub(super) fn between(path: String, old: &[u8], new: &[u8]) -> Diff {
    let (start, shared_end) = shared_ends(old, new);
    let skipped = line_feeds(&old[..start]);
    let changed = |text: &'_ [u8]| start..text.len() - shared_end;
    let old = String::from_utf8_lossy(&old[changed(old)]);
    let new = String::from_utf8_lossy(&new[changed(new)]);
    let lines = [&old, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let compared =
        TextDiff::configure().timeout(Duration::from_millis(200)).diff_slices(&lines[0], &lines[1]);

    let mut diff = Diff { path, hunks: String::new(), added: 0, removed: 0 };
    let mut left_out = 0;
    for hunk in compared.grouped_ops(CONTEXT_LINES) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let range = |start: usize, end: usize| {
            format!("{},{}", skipped + start + usize::from(end > start), end - start)
        };
        if diff.hunks.len() < MAX_BYTES {
            let old = range(first.old_range().start, last.old_range().end);
            let new = range(first.new_range().start, last.new_range().end);
            writeln!(diff.hunks, "@@ -{old} +{new} @@").ok();
        }
        for line in hunk.iter().flat_map(|op| compared.iter_changes(op)) {
            diff.added += usize::from(line.tag() == ChangeTag::Insert);
            diff.removed += usize::from(line.tag() == ChangeTag::Delete);
            if diff.hunks.len() < MAX_BYTES {
                let text = line.value().lines().next().unwrap_or_default();
                let text = around(text.as_bytes(), 0, MAX_LINE_BYTES);
                writeln!(diff.hunks, "{}{text}", line.tag()).ok();
            } else {
                left_out += 1;
            }
        }
    }
    if left_out > 0 {
        writeln!(diff.hunks, "\\ {left_out} more lines are not shown").ok();
    }
    diff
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
