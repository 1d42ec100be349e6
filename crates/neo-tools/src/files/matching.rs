//! Finding the text that an edit quotes.

use std::iter;
use std::ops::Range;

use memchr::memmem::Finder;

/// A search stops once it has found more than this many.
pub(super) const MAX_MATCHES: usize = 1_000_000;

/// What to do about a match that begins inside the one before.
#[derive(Clone, Copy)]
pub(super) enum Overlap {
    /// Count it, since it makes a lone match ambiguous.
    Count,
    /// Skip it, since both cannot be replaced.
    Skip,
}

/// Where `old` occurs byte for byte. A span never begins between a CR and its LF.
pub(super) fn exact(text: &[u8], old: &str, overlap: Overlap) -> Vec<Range<usize>> {
    let mut spans = find(text, old.as_bytes(), overlap, 0);
    if old.starts_with('\n') && !old.ends_with('\r') {
        for span in &mut spans {
            span.start -= usize::from(text[..span.start].ends_with(b"\r"));
        }
    }
    spans
}

/// Where `old` occurs if line ends, indentation, trailing space and the shape of quotes are
/// ignored. A span has as many lines as `old`, unless it ends a file that lacks a last line feed.
pub(super) fn loose(text: &[u8], old: &str, overlap: Overlap) -> Vec<Range<usize>> {
    if old.trim().is_empty() {
        return Vec::new();
    }
    // Both begin and end with a line feed, so that the edges of lines are bytes to look for.
    let framed =
        |text| iter::once(b'\n').chain(fold(text).map(|(byte, _)| byte)).collect::<Vec<_>>();
    let (framed_needle, haystack) = (framed(old.as_bytes()), framed(text));
    let needle = &framed_needle[1..framed_needle.len() - 1];
    // Space that was folded away still marks an edge: `  x = 1` is not in `max = 1`.
    let before = usize::from(old.starts_with(BLANKS) && !needle.starts_with(b"\n"));
    let after = usize::from(old.ends_with(BLANKS) && !needle.ends_with(b"\n"));
    let sought = &framed_needle[1 - before..=needle.len() + after];
    let mut spans = find(&haystack[1 - before..], sought, overlap, before + after);
    spans.iter_mut().for_each(|span| span.end = span.start + needle.len());
    let is_line_start = |at: usize| haystack[at] == b'\n';

    let (mut firsts, mut lasts) = (fold(text).enumerate(), fold(text).enumerate());
    let blanks = |bytes: &mut dyn Iterator<Item = &u8>| {
        bytes.take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    };
    let mut previous_end = 0;
    for span in &mut spans {
        let origin = |(_, (_, origin)): (usize, (u8, Range<usize>))| origin;
        let first = firsts.find(|(index, _)| *index == span.start).map(origin);
        let last = lasts.find(|(index, _)| *index + 1 == span.end).map(origin);
        let takes_indent = is_line_start(span.start) && !needle.starts_with(b"\n");
        *span = first.unwrap_or_default().start..last.unwrap_or_default().end;
        if takes_indent {
            span.start -= blanks(&mut text[..span.start].iter().rev());
        }
        if old.ends_with(BLANKS) {
            span.end += blanks(&mut text[span.end..].iter());
        }
        if let Overlap::Skip = overlap {
            span.start = span.start.max(previous_end);
            previous_end = span.end;
        }
    }
    spans
}

pub(super) const BLANKS: [char; 2] = [' ', '\t'];

/// The matches, which may share `edges` bytes. Only the first may be overlapped by more, which
/// keeps the search linear.
fn find(haystack: &[u8], needle: &[u8], overlap: Overlap, edges: usize) -> Vec<Range<usize>> {
    let finder = Finder::new(needle);
    let (mut spans, mut from) = (Vec::new(), 0);
    while let Some(start) = finder.find(&haystack[from..]).map(|found| from + found)
        && spans.len() <= MAX_MATCHES
    {
        let may_overlap = spans.is_empty() && matches!(overlap, Overlap::Count);
        from = start + if may_overlap { 1 } else { (needle.len() - edges).max(1) };
        spans.push(start..start + needle.len());
    }
    spans
}

/// Each line trimmed, with straight quotes and one line feed, as bytes with where each came from.
fn fold(text: &[u8]) -> impl Iterator<Item = (u8, Range<usize>)> {
    let mut next_line = 0;
    text.split(|byte| *byte == b'\n').flat_map(move |line| {
        let indent = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let trailing =
            line[indent..].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r'));
        let (mut at, end) = (next_line + indent, next_line + line.len() - trailing.count());
        next_line += line.len() + 1;
        let content = iter::from_fn(move || {
            let (byte, length) = match text[at..end] {
                [] => return None,
                [0xe2, 0x80, 0x98..=0x9b, ..] => (b'\'', 3),
                [0xe2, 0x80, 0x9c..=0x9f, ..] => (b'"', 3),
                [byte, ..] => (byte, 1),
            };
            at += length;
            Some((byte, at - length..at))
        });
        content.chain([(b'\n', end..next_line.min(text.len()))])
    })
}
