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
    let mut spans = find(text, old.as_bytes(), overlap, |_| true);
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
    let mut needle: Vec<u8> = fold(old.as_bytes()).map(|(byte, _)| byte).collect();
    needle.pop();
    let haystack: Vec<u8> = fold(text).map(|(byte, _)| byte).collect();
    // Space that was folded away still marks an edge: `  x = 1` is not in `max = 1`.
    let starts_line = old.starts_with(BLANKS) && !needle.starts_with(b"\n");
    let ends_line = old.ends_with(BLANKS) && !needle.ends_with(b"\n");
    let is_line_start = |at: usize| at == 0 || haystack[at - 1] == b'\n';
    let mut spans = find(&haystack, &needle, overlap, |span| {
        (!starts_line || is_line_start(span.start))
            && (!ends_line || haystack.get(span.end) == Some(&b'\n'))
    });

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

/// The matches that `accept` takes. Only the first may be overlapped, which keeps the search linear.
fn find(
    haystack: &[u8],
    needle: &[u8],
    overlap: Overlap,
    accept: impl Fn(&Range<usize>) -> bool,
) -> Vec<Range<usize>> {
    let finder = Finder::new(needle);
    let (mut spans, mut from) = (Vec::new(), 0);
    while let Some(start) = finder.find(&haystack[from..]).map(|found| from + found)
        && spans.len() <= MAX_MATCHES
    {
        let span = start..start + needle.len();
        from = span.end;
        if accept(&span) {
            if spans.is_empty() && matches!(overlap, Overlap::Count) {
                from = start + 1;
            }
            spans.push(span);
        } else if let Some(feed) = memchr::memchr(b'\n', &haystack[span.clone()]) {
            from = start + feed + 1;
        }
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
