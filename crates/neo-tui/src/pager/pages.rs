//! Entries as rows. They are rendered only as they come into view, so a long session opens as fast
//! as a short one.

use std::collections::HashMap;

use crate::record::{Detail, Entry};
use crate::rows::{self, Line};
use crate::terminal::Size;

/// An entry, and a row of it.
pub type Place = (usize, usize);

pub struct Pages<'a> {
    entries: &'a [Entry],
    /// These count as rows of the last entry.
    running: &'a [Line],
    rendered: &'a mut HashMap<usize, Vec<Line>>,
    width: usize,
    pub height: usize,
}

impl<'a> Pages<'a> {
    pub fn new(
        entries: &'a [Entry],
        running: &'a [Line],
        rendered: &'a mut HashMap<usize, Vec<Line>>,
        size: Size,
    ) -> Self {
        Self {
            entries,
            running,
            rendered,
            width: size.width,
            height: size.height.saturating_sub(1),
        }
    }

    /// An entry's rows, with the gap that follows it. There is always at least one.
    fn rows(&mut self, index: usize) -> &[Line] {
        self.rendered.entry(index).or_insert_with(|| {
            let lines = self.entries.get(index).map(|entry| entry.render(self.width, Detail::Full));
            let mut rows: Vec<Line> =
                lines.into_iter().flatten().flat_map(|line| rows::chop(line, self.width)).collect();
            let pair = self.entries.get(index).zip(self.entries.get(index + 1));
            let is_apart = pair.is_some_and(|(entry, next)| entry.is_apart_from(next));
            if pair.is_none() && !self.running.is_empty() {
                rows.push(Line::default());
                rows.extend_from_slice(self.running);
            }
            rows.extend((is_apart || rows.is_empty()).then(Line::default));
            rows
        })
    }

    pub fn row(&mut self, (entry, row): Place) -> Line {
        self.rows(entry).get(row).cloned().unwrap_or_default()
    }

    pub fn after(&mut self, (entry, row): Place) -> Option<Place> {
        if row + 1 < self.rows(entry).len() {
            return Some((entry, row + 1));
        }
        (entry + 1 < self.entries.len()).then_some((entry + 1, 0))
    }

    pub fn before(&mut self, (entry, row): Place) -> Option<Place> {
        match row.checked_sub(1) {
            Some(row) => Some((entry, row)),
            None => entry.checked_sub(1).map(|entry| (entry, self.rows(entry).len() - 1)),
        }
    }

    pub fn walk(
        &mut self,
        from: Place,
        rows: usize,
        step: fn(&mut Self, Place) -> Option<Place>,
    ) -> Place {
        (0..rows).fold(from, |place, _| step(self, place).unwrap_or(place))
    }

    /// `top`, unless the page would then run past the end.
    pub fn clamp(&mut self, top: Option<Place>) -> Place {
        let last = self.entries.len().saturating_sub(1);
        let end = (last, self.rows(last).len() - 1);
        let lowest = self.walk(end, self.height.saturating_sub(1), Self::before);
        top.map_or(lowest, |(entry, row)| lowest.min((entry, row.min(self.rows(entry).len() - 1))))
    }

    /// The rows where `query` begins, among these entries. Only those that may hold it are rendered.
    fn matches(
        &mut self,
        query: &str,
        among: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = Vec<Place>> {
        let (query, entries) = (query.to_ascii_lowercase(), self.entries);
        among.map(move |index| {
            if query.is_empty() || (index + 1 < entries.len() && !entries[index].may_show(&query)) {
                return Vec::new();
            }
            let text = |row| rows::text_of(row).to_ascii_lowercase();
            let rows: Vec<String> = self.rows(index).iter().map(text).collect();
            let hits = (0..rows.len()).filter(|row| begins_in(&rows[*row..], &query));
            hits.map(|row| (index, row)).collect()
        })
    }

    pub fn find_from(&mut self, query: &str, from: Place) -> Option<Place> {
        self.matches(query, from.0..self.entries.len()).flatten().find(|place| *place >= from)
    }

    pub fn find_before(&mut self, query: &str, from: Place) -> Option<Place> {
        let mut matches = self.matches(query, (0..=from.0).rev());
        matches.find_map(|places| places.into_iter().rfind(|place| *place < from))
    }

    pub fn next_entry(
        &self,
        mut among: impl Iterator<Item = usize>,
        wanted: impl Fn(&Entry) -> bool,
    ) -> Option<Place> {
        among.find(|index| self.entries.get(*index).is_some_and(&wanted)).map(|index| (index, 0))
    }
}

/// Whether `query` is in the first of `rows`, or runs from there into the second.
fn begins_in(rows: &[String], query: &str) -> bool {
    let [row, next, ..] = rows else { return rows.iter().any(|row| row.contains(query)) };
    let (head, tail) = (row.trim_end(), next.trim_start_matches([' ', '│']));
    let words = query.trim();
    let is_cut_at = |(at, _)| {
        let (start, end) = words.split_at(at);
        head.ends_with(start.trim_end()) && tail.starts_with(end.trim_start())
    };
    row.contains(query) || words.char_indices().skip(1).any(is_cut_at)
}
