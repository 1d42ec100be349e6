//! Finding lines in bytes that may not be UTF-8, and showing the part of a long one that matters.

/// At most about `max_bytes` of `line` around the offset `focus`, with `…` at each cut.
pub fn around(line: &[u8], focus: usize, max_bytes: usize) -> String {
    let start = focus.saturating_sub(max_bytes / 4).min(line.len().saturating_sub(max_bytes));
    let (start, end) = (char_start(line, start), char_start(line, start + max_bytes));
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    let text = String::from_utf8_lossy(&line[start..end]);
    format!("{}{text}{}", mark(start > 0), mark(end < line.len()))
}

/// The last place at or before `offset` where cutting `bytes` splits no UTF-8 character.
pub fn char_start(bytes: &[u8], offset: usize) -> usize {
    let offset = offset.min(bytes.len());
    let is_start = |at: &usize| bytes.get(*at).is_none_or(|byte| !(0x80..0xc0).contains(byte));
    (offset.saturating_sub(3)..=offset).rev().find(is_start).unwrap_or(offset)
}

/// How many line feeds `bytes` holds.
pub fn line_feeds(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// The offset at which the line that holds `offset` begins.
pub fn line_start(bytes: &[u8], offset: usize) -> usize {
    memchr::memrchr(b'\n', &bytes[..offset]).map_or(0, |feed| feed + 1)
}
