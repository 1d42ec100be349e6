//! The inline renderer.
//!
//! Finished lines are printed once and scroll away with plain newlines. The live rows below them
//! are reached by relative moves only, so the terminal is never asked where its cursor is.

use std::fmt::Write;
use std::path::PathBuf;

use super::paint::Painter;
use crate::Look;
use crate::rows::{self, Line};

const BEGIN_FRAME: &str = "\x1b[?2026h\x1b[?25l";
const END_FRAME: &str = "\x1b[?2026l";
const SHOW_CURSOR: &str = "\x1b[?25h";
const ERASE_ROW: &str = "\x1b[2K";
/// A live row must take one row, even where the terminal measures it wider than Neo does.
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";
/// Steps off the first column, because tmux takes an erase from the top left corner for a clear
/// and copies the screen into its scrollback.
const ERASE_BELOW: &str = "\r\x1b[2K\x1b[C\x1b[J\r";
const ENTER_PAGE: &str = "\x1b[?1049h";
const LEAVE_PAGE: &str = "\x1b[?1049l";
const CLEAR: &str = "\x1b[H\x1b[2J";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

/// What to show next.
#[derive(Default)]
pub struct Frame {
    /// Lines for the scrollback. The terminal wraps those that are too long.
    pub record: Vec<Line>,
    /// The rows to show below them, in place of the last frame's.
    pub live: Vec<Line>,
    /// The row and column of `live` where the cursor shows.
    pub caret: Option<(usize, usize)>,
    /// Whether `live` goes on the alternate screen.
    pub is_page: bool,
}

#[derive(PartialEq)]
struct Row {
    bytes: String,
    width: usize,
}

/// What is on the terminal, and the bytes that have yet to be sent to it.
pub struct Screen {
    painter: Painter,
    out: String,
    size: Size,
    shown: Vec<Row>,
    cursor: (usize, usize),
    caret: Option<(usize, usize)>,
    on_page: bool,
}

impl Screen {
    pub fn new(look: Look, cwd: PathBuf) -> Self {
        Self {
            painter: Painter { look, cwd },
            out: String::new(),
            size: Size::default(),
            shown: Vec::new(),
            cursor: (0, 0),
            caret: None,
            on_page: false,
        }
    }

    pub fn take_output(&mut self) -> String {
        std::mem::take(&mut self.out)
    }

    /// Brings the terminal to `frame`. One that changes nothing sends nothing.
    pub fn draw(&mut self, frame: Frame, size: Size) {
        let cut = frame.live.len().saturating_sub(size.height);
        let live: Vec<Row> =
            frame.live.into_iter().skip(cut).map(|line| self.row(line, size.width)).collect();
        let caret = frame.caret.and_then(|(row, column)| {
            Some((row.checked_sub(cut)?, column.min(size.width.saturating_sub(1))))
        });
        let same_place = size == self.size && frame.is_page == self.on_page;
        if same_place && frame.record.is_empty() && live == self.shown && caret == self.caret {
            return;
        }

        self.out.push_str(BEGIN_FRAME);
        if !same_place || !frame.record.is_empty() {
            self.erase(size);
        }
        if frame.is_page != self.on_page {
            self.on_page = frame.is_page;
            self.out.extend(if frame.is_page { [ENTER_PAGE, CLEAR] } else { [LEAVE_PAGE, "\r"] });
        }
        for line in &frame.record {
            self.painter.line(line, &mut self.out);
            self.out.push_str("\r\n");
        }
        self.update(live);
        self.caret = caret;
        self.go_to(caret.unwrap_or_default());
        self.out.extend(caret.map(|_| SHOW_CURSOR));
        self.out.push_str(END_FRAME);
    }

    /// Takes the live rows away and leaves the cursor where a shell expects it.
    pub fn release(&mut self, size: Size) {
        self.draw(Frame { caret: Some((0, 0)), ..Frame::default() }, size);
        self.caret = None;
    }

    /// Clears the screen, but not the scrollback.
    pub fn clear(&mut self) {
        self.erase(self.size);
        self.out.push_str(CLEAR);
    }

    pub fn set_title(&mut self, title: &str) {
        self.out.push_str("\x1b]2;");
        self.painter.text(&rows::flat(title), &mut self.out);
        self.out.push('\x07');
    }

    pub fn ring(&mut self) {
        self.out.push('\x07');
    }

    pub fn copy(&mut self, text: &str) {
        use crossterm::Command;
        let copy = crossterm::clipboard::CopyToClipboard::to_clipboard_from(text);
        copy.write_ansi(&mut self.out).ok();
    }

    fn row(&self, line: Line, width: usize) -> Row {
        let line = rows::clip(line, width);
        let mut bytes = String::new();
        self.painter.line(&line, &mut bytes);
        Row { bytes, width: line.width() }
    }

    fn erase(&mut self, size: Size) {
        if self.on_page {
            self.out.push_str(CLEAR);
        } else {
            if size.width < self.size.width && self.painter.look.rewraps {
                self.follow_rewrap(size.width.max(1));
            }
            self.go_to((0, 0));
            self.out.push_str(ERASE_BELOW);
        }
        self.shown.clear();
        (self.cursor, self.size) = ((0, 0), size);
    }

    /// The terminal has wrapped the live rows to `width`, and moved the cursor along with them.
    fn follow_rewrap(&mut self, width: usize) {
        let (row, column) = self.cursor;
        let height = |row: &Row| row.width.div_ceil(width).max(1);
        let above: usize = self.shown.iter().take(row).map(height).sum();
        let own = self.shown.get(row).map_or(1, height);
        self.cursor = (above + (column / width).min(own - 1), 0);
    }

    fn update(&mut self, live: Vec<Row>) {
        for (index, row) in live.iter().enumerate() {
            if self.shown.get(index) != Some(row) {
                self.go_to((index, 0));
                self.out.extend([ERASE_ROW, NO_WRAP, &row.bytes, WRAP]);
            }
        }
        if self.shown.len() > live.len() {
            self.go_to((live.len(), 0));
            self.out.push_str(ERASE_BELOW);
        }
        self.shown = live;
    }

    fn go_to(&mut self, (row, column): (usize, usize)) {
        self.out.push('\r');
        if row < self.cursor.0 {
            write!(self.out, "\x1b[{}A", self.cursor.0 - row).ok();
        }
        // Unlike a cursor move, a newline scrolls where there is no room.
        self.out.extend((self.cursor.0..row).map(|_| '\n'));
        if column > 0 {
            write!(self.out, "\x1b[{column}C").ok();
        }
        self.cursor = (row, column);
    }
}
