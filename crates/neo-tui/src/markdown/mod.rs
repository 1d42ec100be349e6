//! Markdown, rendered as it streams.
//!
//! It is taken a line at a time, so the cost grows with the reply and no faster. A line is given
//! out once more text cannot change it.

mod inline;
mod prose;
mod syntax;
mod table;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use self::prose::Prose;
use self::syntax::Highlighter;
use crate::rows::{self, Line, MAX_PROSE};
use crate::theme::{plain, quiet};

/// A line of prose is broken at the next space, or at twice this, so that an endless one is not
/// parsed again for every frame.
const MAX_OPEN_BYTES: usize = 16 * 1024;

#[derive(Clone, Default)]
pub struct Markdown {
    /// The line that has not ended yet.
    open: String,
    /// How much of its rendered text has been given out already.
    given: usize,
    fence: Option<Fence>,
    /// Rows that wait for the end of their table.
    table: Vec<String>,
    in_list: bool,
    /// Whether a blank line is owed before the next one.
    gap: bool,
    started: bool,
}

#[derive(Clone)]
struct Fence {
    marker: String,
    indent: usize,
    highlighter: Highlighter,
}

impl Markdown {
    pub fn render(text: &str, width: usize) -> Vec<Line> {
        let (mut markdown, mut out) = (Self::default(), Vec::new());
        markdown.push(text, width, &mut out);
        markdown.finish(width, &mut out);
        out
    }

    /// Whether anything has been given out.
    pub fn has_started(&self) -> bool {
        self.started
    }

    /// Takes more text, and adds the lines that it completes to `out`.
    pub fn push(&mut self, text: &str, width: usize, out: &mut Vec<Line>) {
        for character in text.chars() {
            self.open.push(character);
            let limit = if character == ' ' { MAX_OPEN_BYTES } else { 2 * MAX_OPEN_BYTES };
            if character == '\n' || (self.open.len() > limit && self.fence.is_none()) {
                self.end_line(width, out);
            }
        }
    }

    /// Gives out the first rows of a long paragraph that is still being written.
    pub fn settle(&mut self, width: usize, out: &mut Vec<Line>) {
        let is_prose = self.fence.is_none() && self.table.is_empty();
        if !is_prose || self.open.len() < 2 * MAX_PROSE || self.is_special(&self.open) {
            return;
        }
        // A word that is half written can seem to close markup, as `a_` does on its way to `a_b`.
        let is_unfinished = |character: char| character.is_ascii() && character != ' ';
        let (rows, given) =
            Prose::parse(self.open.trim_end_matches(is_unfinished)).settled_rows(self.given, width);
        self.given = given;
        self.give(rows, out);
    }

    /// The last `limit` rows of what has not been given out, as it would look if it ended here.
    pub fn preview(&self, width: usize, limit: usize) -> Vec<Line> {
        let open = if self.fence.is_some() {
            &self.open
                [self.open.ceil_char_boundary(self.open.len().saturating_sub(width * limit))..]
        } else {
            &self.open
        };
        // What may yet become a fence would only flicker.
        let open = if open.trim().chars().all(|mark| mark == '`') { "" } else { open };
        let skipped = self.table.len().saturating_sub(limit + 2);
        let table = self.table.iter().take(2).chain(self.table.iter().skip(2 + skipped));
        let (open, table, fence) = (open.into(), table.cloned().collect(), self.fence.clone());
        let mut out = Vec::new();
        Self { open, table, fence, ..*self }.finish(width, &mut out);
        rows::last(out.into_iter().flat_map(|line| rows::chop(line, width)).collect(), limit)
    }

    pub fn finish(mut self, width: usize, out: &mut Vec<Line>) {
        if !self.open.is_empty() {
            self.end_line(width, out);
        }
        self.end_table(width, out);
    }

    fn end_line(&mut self, width: usize, out: &mut Vec<Line>) {
        let source = std::mem::take(&mut self.open);
        let source = source.trim_end_matches(['\n', '\r']);
        let given = std::mem::take(&mut self.given);
        let text = source.trim_start();
        if let Some(fence) = &mut self.fence {
            let indent = source.len() - source.trim_start_matches(' ').len();
            let mark = fence.marker.chars().next().unwrap_or('`');
            let closes = text.starts_with(&fence.marker) && indent < fence.indent + 4;
            if closes && text.trim_start_matches(mark).trim().is_empty() {
                self.fence = None;
            } else {
                let code = fence.highlighter.line(&source[indent.min(fence.indent)..]);
                self.give([code], out);
            }
            return;
        }
        self.in_list &= text.is_empty() || source.starts_with([' ', '\t']);
        if text.starts_with('|') {
            return self.table.push(text.into());
        }
        self.end_table(width, out);
        if text.is_empty() {
            self.gap = self.started;
        } else if let Some((marker, info)) = fence_opening(text) {
            let language = info.split([' ', ',', ':']).next().unwrap_or_default();
            let (indent, highlighter) = (source.len() - text.len(), Highlighter::new(language));
            self.fence = Some(Fence { marker: marker.into(), indent, highlighter });
            self.give((!info.is_empty()).then(|| quiet(info).into()), out);
        } else if self.is_indented_code(source) {
            self.give([plain(source).into()], out);
        } else {
            let prose = Prose::parse(source);
            self.in_list |= prose.is_item;
            self.give(prose.rows(given, width), out);
        }
    }

    fn is_special(&self, source: &str) -> bool {
        source.trim_start().starts_with(['|', '`', '~']) || self.is_indented_code(source)
    }

    fn is_indented_code(&self, source: &str) -> bool {
        !self.in_list && (source.starts_with("    ") || source.starts_with('\t'))
    }

    fn end_table(&mut self, width: usize, out: &mut Vec<Line>) {
        let source = std::mem::take(&mut self.table);
        let as_prose = || source.iter().flat_map(|row| Prose::parse(row).rows(0, width)).collect();
        self.give(table::render(&source, width).unwrap_or_else(as_prose), out);
    }

    fn give(&mut self, lines: impl IntoIterator<Item = Line>, out: &mut Vec<Line>) {
        for line in lines {
            if std::mem::take(&mut self.gap) {
                out.push(Line::default());
            }
            self.started = true;
            out.push(line);
        }
    }
}

fn fence_opening(text: &str) -> Option<(&str, &str)> {
    let mark = text.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (marker, info) = text.split_at(text.len() - text.trim_start_matches(mark).len());
    (marker.len() >= 3 && !info.contains('`')).then_some((marker, info.trim()))
}

/// The language and the code of each code block in `text`.
pub fn code_blocks(text: &str) -> Vec<(String, String)> {
    let (mut blocks, mut open) = (Vec::new(), None);
    for event in Parser::new(text) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), _) => {
                open = Some((language.to_string(), String::new()));
            }
            (Event::Text(text), Some((_, code))) => code.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}
