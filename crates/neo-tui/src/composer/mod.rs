//! The composer: the draft, and the ways to change it.

mod chips;
pub mod history;
pub mod images;
mod keys;
mod layout;

use std::ops::Range;

use neo_core::{Image, Prompt};
use unicode_segmentation::UnicodeSegmentation;

use self::chips::Chips;
use self::history::Saved;

const MAX_UNDO: usize = 100;
const MAX_CUTS: usize = 20;

#[derive(Default)]
pub struct Composer {
    /// The draft, with one character for each chip.
    text: String,
    cursor: usize,
    chips: Chips,
    undo: Vec<(String, usize)>,
    cuts: Vec<String>,
    last: Edit,
    /// Where the first visible row begins.
    top: usize,
}

/// The last change, on which the meaning of the next can depend.
#[derive(Default, Clone, PartialEq)]
enum Edit {
    #[default]
    Other,
    Typed,
    Cut,
    Yanked(Range<usize>),
}

impl Composer {
    /// The draft with its chips unopened, which only [`set`](Self::set) can read back.
    pub fn raw(&self) -> &str {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// The word that ends at the caret, and where it begins.
    pub fn word_at_caret(&self) -> (usize, &str) {
        let word = self.text[..self.cursor].rsplit(char::is_whitespace).next().unwrap_or_default();
        (self.cursor - word.len(), word)
    }

    /// Puts `text` in place of the word that ends at the caret.
    pub fn complete(&mut self, text: &str) {
        self.replace(self.word_at_caret().0..self.cursor, &chips::plain(text));
    }

    pub fn set(&mut self, raw: &str) {
        self.replace(0..self.text.len(), raw);
    }

    pub fn type_char(&mut self, character: char) {
        let joins = self.last == Edit::Typed && !character.is_whitespace();
        if !joins {
            self.checkpoint();
        }
        self.splice(self.cursor..self.cursor, &chips::plain(character.encode_utf8(&mut [0; 4])));
        self.last = Edit::Typed;
    }

    /// Inserts pasted text: as a chip if it is long, or in place of the chip that already holds it.
    pub fn paste(&mut self, text: &str) {
        let text = chips::plain(&text.replace("\r\n", "\n").replace('\r', "\n"));
        let holder =
            self.text.char_indices().find(|(_, chip)| self.chips.paste(*chip) == Some(&text));
        match holder {
            Some((at, chip)) => self.replace(at..at + chip.len_utf8(), &text),
            None => {
                let raw = self.chips.fold(text);
                self.replace(self.cursor..self.cursor, &raw);
            }
        }
    }

    pub fn attach(&mut self, named: images::ImageFile, image: Image) {
        let chip = self.chips.image(Some(named), image);
        self.replace(self.cursor..self.cursor, &format!("{chip} "));
    }

    /// Puts messages that were never sent back, ahead of the draft.
    pub fn take_back(&mut self, prompts: Vec<Prompt>) {
        let mut parts: Vec<String> =
            prompts.into_iter().map(|prompt| self.chips.reopen(prompt)).collect();
        parts.extend((!self.is_empty()).then(|| self.text.clone()));
        self.set(&parts.join("\n"));
    }

    /// The draft as a message: pastes opened, and images attached.
    pub fn prompt(&self) -> Prompt {
        self.chips.prompt(&self.text)
    }

    /// The draft as plain text, with its images as paths.
    pub fn saved(&self) -> Saved {
        self.chips.save(&self.text)
    }

    pub fn restore(&mut self, saved: &Saved) {
        let raw = self.chips.restore(saved);
        self.set(&raw);
    }

    /// Takes the text that an editor made of [`saved`](Self::saved). Images with no path stay.
    pub fn set_edited(&mut self, text: &str) {
        let kept: String = self.text.chars().filter(|chip| self.chips.is_pathless(*chip)).collect();
        self.set(&(kept + &chips::plain(text)));
    }

    /// Takes the backslash before the caret, if there is one, as asking for a new line.
    pub fn continue_line(&mut self) -> bool {
        let continues = self.text[..self.cursor].ends_with('\\');
        if continues {
            self.replace(self.cursor - 1..self.cursor, "\n");
        }
        continues
    }

    fn replace(&mut self, range: Range<usize>, raw: &str) {
        if self.text[range.clone()] != *raw {
            self.checkpoint();
        }
        self.splice(range, raw);
    }

    fn splice(&mut self, range: Range<usize>, raw: &str) {
        self.cursor = range.start + raw.len();
        self.text.replace_range(range, raw);
        self.last = Edit::Other;
    }

    fn checkpoint(&mut self) {
        self.undo.drain(..self.undo.len().saturating_sub(MAX_UNDO - 1));
        self.undo.push((self.text.clone(), self.cursor));
    }

    fn undo(&mut self) {
        if let Some(before) = self.undo.pop() {
            (self.text, self.cursor) = before;
        }
        self.last = Edit::Other;
    }

    fn move_to(&mut self, offset: usize) {
        (self.cursor, self.last) = (offset, Edit::Other);
    }

    /// Cuts from the caret to `offset`. Cuts in a row are put back as one.
    fn cut_to(&mut self, offset: usize) {
        let range = offset.min(self.cursor)..offset.max(self.cursor);
        let piece = &self.text[range.clone()];
        match self.cuts.last_mut().filter(|_| self.last == Edit::Cut) {
            _ if piece.is_empty() => return,
            Some(cut) => cut.insert_str(if offset < self.cursor { 0 } else { cut.len() }, piece),
            None => self.cuts.push(piece.into()),
        }
        self.cuts.drain(..self.cuts.len().saturating_sub(MAX_CUTS));
        self.replace(range, "");
        self.last = Edit::Cut;
    }

    /// Puts the latest cut in place of `range`.
    fn yank(&mut self, range: Range<usize>) {
        if let Some(cut) = self.cuts.last().cloned() {
            self.replace(range.clone(), &cut);
            self.last = Edit::Yanked(range.start..self.cursor);
        }
    }

    fn yank_older(&mut self) {
        if let Edit::Yanked(range) = self.last.clone() {
            self.cuts.rotate_right(1);
            self.yank(range);
        }
    }

    fn transpose(&mut self) {
        let middle = if self.cursor == self.line_end(self.cursor) {
            self.before(self.cursor)
        } else {
            self.cursor
        };
        let (start, end) = (self.before(middle), self.after(middle));
        if start < middle && middle < end {
            self.replace(
                start..end,
                &format!("{}{}", &self.text[middle..end], &self.text[start..middle]),
            );
        }
    }

    fn before(&self, offset: usize) -> usize {
        offset - self.text[..offset].graphemes(true).next_back().map_or(0, str::len)
    }

    fn after(&self, offset: usize) -> usize {
        offset + self.text[offset..].graphemes(true).next().map_or(0, str::len)
    }

    fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |at| at + 1)
    }

    fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |at| offset + at)
    }

    fn word_before(&self, is_word: fn(char) -> bool) -> usize {
        self.cursor - word_length(self.text[..self.cursor].graphemes(true).rev(), is_word)
    }

    fn word_after(&self, is_word: fn(char) -> bool) -> usize {
        self.cursor + word_length(self.text[self.cursor..].graphemes(true), is_word)
    }
}

/// The bytes up to the far end of the next word.
fn word_length<'a>(graphemes: impl Iterator<Item = &'a str>, is_word: fn(char) -> bool) -> usize {
    let mut in_word = false;
    let within = |grapheme: &&str| {
        let was_in_word = std::mem::replace(&mut in_word, grapheme.starts_with(is_word));
        in_word || !was_in_word
    };
    graphemes.take_while(within).map(str::len).sum()
}
