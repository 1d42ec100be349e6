//! One page of a file of any size.

use std::io::{self, BufRead, Read};

use neo_workspace::excerpt::{char_start, line_feeds};

use crate::PAGE_BYTES;

#[derive(Default)]
pub(super) struct Page {
    pub(super) text: Vec<u8>,
    /// How many lines come before it.
    pub(super) skipped: usize,
    pub(super) lines: usize,
    /// The full length of its one line, if that alone is more than a page.
    pub(super) cut_line_bytes: Option<usize>,
    /// Whether a line after it was taken from the source, and found not to fit.
    pub(super) overran: bool,
}

impl Page {
    /// Reads up to `max_lines` that follow the first `skip`.
    pub(super) fn read(
        source: &mut impl BufRead,
        skip: usize,
        max_lines: usize,
    ) -> io::Result<Self> {
        let mut page = Self { skipped: skip_lines(source, skip)?, ..Self::default() };
        while page.lines < max_lines {
            let start = page.text.len();
            let room = PAGE_BYTES - start;
            let length = source.take(room as u64 + 1).read_until(b'\n', &mut page.text)?;
            if length == 0 {
                break;
            }
            if length <= room {
                page.lines += 1;
                continue;
            }
            let rest = if page.text.ends_with(b"\n") { 0 } else { source.skip_until(b'\n')? };
            if page.lines == 0 {
                page.text.truncate(char_start(&page.text, PAGE_BYTES));
                (page.lines, page.cut_line_bytes) = (1, Some(length + rest));
            } else {
                page.text.truncate(start);
                page.overran = true;
            }
            break;
        }
        Ok(page)
    }
}

/// Passes over up to `count` lines, and says how many there were.
pub(super) fn skip_lines(source: &mut impl BufRead, count: usize) -> io::Result<usize> {
    let (mut skipped, mut is_mid_line) = (0, false);
    while skipped < count {
        let buffer = source.fill_buf()?;
        if buffer.is_empty() {
            return Ok(skipped + usize::from(is_mid_line));
        }
        let feeds = line_feeds(buffer).min(count - skipped);
        skipped += feeds;
        is_mid_line = !buffer.ends_with(b"\n");
        let last = (skipped == count).then(|| memchr::memchr_iter(b'\n', buffer).nth(feeds - 1));
        let used = last.flatten().map_or(buffer.len(), |feed| feed + 1);
        source.consume(used);
    }
    Ok(skipped)
}
