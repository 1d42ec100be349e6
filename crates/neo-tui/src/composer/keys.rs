//! The readline keys.

use super::{Composer, chips};
use crate::key::Key::{self, *};
use crate::key::Named::*;

impl Composer {
    /// Does what `key` does to a draft, if anything.
    pub fn press(&mut self, key: Key) {
        let in_word = |character: char| character.is_alphanumeric() || chips::is_chip(character);
        let (cursor, start, end) =
            (self.cursor, self.line_start(self.cursor), self.line_end(self.cursor));
        match key {
            Char(character) => self.type_char(character),
            Ctrl('j') | Shifted(Enter) | AltAnd(Enter) => self.type_char('\n'),
            Ctrl('a') | Bare(Home) => self.move_to(start),
            Ctrl('e') | Bare(End) => self.move_to(end),
            Ctrl('b') | Bare(Left) => self.move_to(self.before(cursor)),
            Ctrl('f') | Bare(Right) => self.move_to(self.after(cursor)),
            Alt('b') | CtrlAnd(Left) | AltAnd(Left) => self.move_to(self.word_before(in_word)),
            Alt('f') | CtrlAnd(Right) | AltAnd(Right) => self.move_to(self.word_after(in_word)),
            Bare(Backspace) => self.replace(self.before(cursor)..cursor, ""),
            Ctrl('d') | Bare(Delete) => self.replace(cursor..self.after(cursor), ""),
            Ctrl('t') => self.transpose(),
            Ctrl('w') => self.cut_to(self.word_before(|character| !character.is_whitespace())),
            AltAnd(Backspace) | CtrlAnd(Backspace) => self.cut_to(self.word_before(in_word)),
            Alt('d') | CtrlAnd(Delete) => self.cut_to(self.word_after(in_word)),
            // At the edge of a line, these two join it to the next.
            Ctrl('u') => self.cut_to(start.min(self.before(cursor))),
            Ctrl('k') => self.cut_to(end.max(self.after(cursor))),
            Ctrl('y') => self.yank(cursor..cursor),
            Alt('y') => self.yank_older(),
            Ctrl('_') => self.undo(),
            _ => {}
        }
    }
}
