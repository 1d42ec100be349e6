//! The pager: the whole record unfolded, or a set of diffs, on the alternate screen.

mod pages;

use std::collections::HashMap;

use ratatui_core::style::Modifier;

use self::pages::{Pages, Place};
use crate::approval;
use crate::key::Key::{Bare, Char, Ctrl};
use crate::key::{Input, Named};
use crate::record::Entry;
use crate::rows::{self, Line, line};
use crate::terminal::{Frame, Size};
use crate::theme::{accent, plain};

#[derive(Default)]
pub struct Pager {
    /// What it shows in place of the record.
    own: Option<Vec<Entry>>,
    /// The first row on show; `None` keeps to the end as the record grows.
    top: Option<Place>,
    size: Size,
    rendered: HashMap<usize, Vec<Line>>,
    running: Vec<Line>,
    /// How many entries there were at the last look.
    known: usize,
    search: Search,
}

#[derive(Default)]
struct Search {
    query: String,
    is_typing: bool,
    /// Where the last jump landed, which near the end is below the first row.
    landed: Option<Place>,
    miss: Option<&'static str>,
}

impl Pager {
    /// Shows the record, from this entry on or else its end.
    pub fn on_record(entry: Option<usize>, size: Size) -> Self {
        Self { top: entry.map(|entry| (entry, 0)), size, ..Self::default() }
    }

    pub fn on(entries: Vec<Entry>, size: Size) -> Self {
        Self { own: Some(entries), top: Some((0, 0)), size, ..Self::default() }
    }

    /// Has these rows, of the calls in flight, follow the record.
    pub fn set_running(&mut self, rows: impl Iterator<Item = Line>) {
        if self.own.is_none() {
            self.running = rows.collect();
        }
    }

    /// Takes input, and says whether the pager stays open.
    pub fn input(&mut self, input: &Input, record: &[Entry]) -> bool {
        let entries = self.own.as_deref().unwrap_or(record);
        let mut pages = Pages::new(entries, &self.running, &mut self.rendered, self.size);
        let top = pages.clamp(self.top);
        let search = &mut self.search;
        search.miss = None;
        let key = match *input {
            _ if search.is_typing && input.edit(&mut search.query) => return true,
            Input::Key(key) => key,
            _ => return true,
        };
        let was_typing = std::mem::take(&mut search.is_typing);
        let from = search.landed.take().unwrap_or(top);
        let is_turn = |entry: &Entry| matches!(entry, Entry::Prompt(_) | Entry::Diff(_));
        let page = pages.height.saturating_sub(1).max(1);
        let jump = match key {
            Bare(Named::Esc) if was_typing => {
                search.query.clear();
                return true;
            }
            // The pager opens near the end, so what is sought is as likely to be above.
            Bare(Named::Enter) if was_typing => pages
                .find_from(&search.query, top)
                .or_else(|| pages.find_before(&search.query, top))
                .ok_or("no match"),
            Char('n') => {
                pages.find_from(&search.query, (from.0, from.1 + 1)).ok_or("no later match")
            }
            Char('N') => pages.find_before(&search.query, from).ok_or("no earlier match"),
            Char(']') => {
                pages.next_entry(from.0 + 1..entries.len(), is_turn).ok_or("this is the last")
            }
            Char('[') => pages
                .next_entry((0..from.0 + usize::from(from.1 > 0)).rev(), is_turn)
                .ok_or("this is the first"),
            Char('e') => {
                let around = (from.0 + 1..entries.len()).chain(0..entries.len());
                pages.next_entry(around, Entry::is_failure).ok_or("nothing failed")
            }
            _ => {
                let moved = match key {
                    Char('q') | Bare(Named::Esc) | Ctrl('o') => return false,
                    Char('j') | Bare(Named::Down | Named::Enter) => {
                        pages.walk(top, 1, Pages::after)
                    }
                    Char('k') | Bare(Named::Up) => pages.walk(top, 1, Pages::before),
                    Char(' ') | Ctrl('f') | Bare(Named::PageDown) => {
                        pages.walk(top, page, Pages::after)
                    }
                    Char('b') | Ctrl('b') | Bare(Named::PageUp) => {
                        pages.walk(top, page, Pages::before)
                    }
                    Ctrl('d') => pages.walk(top, page / 2, Pages::after),
                    Ctrl('u') => pages.walk(top, page / 2, Pages::before),
                    Char('g') | Bare(Named::Home) => (0, 0),
                    Char('G') | Bare(Named::End) => pages.clamp(None),
                    _ => top,
                };
                if key == Char('/') {
                    (search.query, search.is_typing) = (String::new(), true);
                }
                self.top = (moved < pages.clamp(None)).then_some(moved);
                return true;
            }
        };
        (search.landed, search.miss) = (Some(jump.unwrap_or(from)), jump.err());
        self.top = jump.ok().or(self.top);
        true
    }

    pub fn frame(&mut self, record: &[Entry], size: Size, is_asked: bool) -> Frame {
        let entries = self.own.as_deref().unwrap_or(record);
        // The last entry may have grown, and a question may have left from among the last.
        let stable = if entries.len() < self.known { 0 } else { self.known.saturating_sub(2) };
        let is_same_width = size.width == self.size.width;
        self.rendered.retain(|index, _| is_same_width && (self.own.is_some() || *index < stable));
        (self.size, self.known) = (size, entries.len());

        let mut pages = Pages::new(entries, &self.running, &mut self.rendered, size);
        let (mut live, mut next) = (Vec::new(), Some(pages.clamp(self.top)));
        while let Some(place) = next.filter(|_| live.len() < pages.height) {
            live.push(highlight(pages.row(place), &self.search.query));
            next = pages.after(place);
        }
        live.resize(pages.height, Line::default());
        let Search { query, is_typing, miss, .. } = &self.search;
        let by = if self.own.is_some() { "file" } else { "turn" };
        let keys = [
            ("q", "close"),
            ("/", "search"),
            ("[ ]", by),
            ("e", "next failure"),
            ("g G", "top, end"),
        ];
        let keys = keys.into_iter().filter(|(key, _)| *key != "e" || self.own.is_none());
        let bar = match miss {
            _ if *is_typing => rows::flatten(line([accent("/"), plain(query)])),
            _ if is_asked => approval::reminder("q"),
            Some(miss) => plain(*miss).into(),
            None => rows::hints(keys, size.width.saturating_sub(2)).swap_remove(0),
        };
        let caret = is_typing.then(|| (live.len(), bar.width() + 2));
        live.push(rows::prefixed(&accent("▌ "), bar));
        Frame { record: Vec::new(), live, caret, is_page: true }
    }
}

fn highlight(row: Line, query: &str) -> Line {
    if query.is_empty() {
        return row;
    }
    let text = rows::text_of(&row).to_ascii_lowercase();
    let (mut marked, mut done) = (Line::default(), 0);
    for (at, hit) in text.match_indices(&query.to_ascii_lowercase()) {
        marked.extend(rows::slice(&row, done..at));
        done = at + hit.len();
        marked.extend(
            rows::slice(&row, at..done)
                .into_iter()
                .map(|span| span.patch_style(Modifier::REVERSED)),
        );
    }
    marked.extend(rows::slice(&row, done..text.len()));
    marked
}
