//! Turning what a program wrote for a terminal into plain lines.

use std::borrow::Cow;

use neo_workspace::excerpt::char_start;

/// A longer line is broken, so that memory stays flat and `read_file` can page through a log.
const MAX_LINE_BYTES: usize = 40_000;

/// Drops colours and control codes, and keeps only the last state of a line that redraws itself.
#[derive(Default)]
pub(super) struct PlainText {
    unfinished: Vec<u8>,
}

impl PlainText {
    /// Takes more output, and returns the lines that it completes.
    pub(super) fn push(&mut self, bytes: &[u8]) -> String {
        let mut lines = String::new();
        for piece in bytes.chunks(MAX_LINE_BYTES) {
            let (whole, rest) =
                piece.split_at(memchr::memrchr(b'\n', piece).map_or(0, |at| at + 1));
            if !whole.is_empty() {
                self.unfinished.extend(whole);
                lines += &clean(&self.unfinished);
                self.unfinished.clear();
            }
            self.unfinished.extend(rest);
            if self.unfinished.len() > MAX_LINE_BYTES {
                self.shorten(&mut lines);
            }
        }
        lines
    }

    /// The line that has not ended yet.
    pub(super) fn unfinished(&self) -> Cow<'_, str> {
        clean(&self.unfinished)
    }

    /// Ends the last line.
    pub(super) fn finish(&mut self) -> String {
        if self.unfinished.is_empty() { String::new() } else { self.push(b"\n") }
    }

    fn shorten(&mut self, lines: &mut String) {
        let drawn = self.unfinished.trim_ascii_end();
        self.unfinished.drain(..memchr::memrchr(b'\r', drawn).unwrap_or(0));
        while self.unfinished.len() > MAX_LINE_BYTES {
            let cut = char_start(&self.unfinished, MAX_LINE_BYTES);
            *lines += &clean(&self.unfinished[..cut]);
            lines.push('\n');
            self.unfinished.drain(..cut);
        }
    }
}

fn clean(bytes: &[u8]) -> Cow<'_, str> {
    let text = encoding_rs::UTF_8.decode_without_bom_handling(bytes).0;
    // Folded, not searched, so that it compiles to vector instructions.
    let is_control = |byte: u8| byte < b' ' && byte != b'\n' && byte != b'\t';
    if !bytes.iter().fold(false, |any, byte| any | is_control(*byte)) {
        return text;
    }
    let mut plain = String::with_capacity(text.len());
    for line in text.replace('\0', "␀").split_inclusive('\n') {
        let start = plain.len();
        for state in line.trim_end_matches('\n').rsplit('\r') {
            plain.extend(anstream::adapter::strip_str(state));
            if plain.len() > start {
                break;
            }
        }
        plain.extend(line.ends_with('\n').then_some('\n'));
    }
    plain.into()
}
