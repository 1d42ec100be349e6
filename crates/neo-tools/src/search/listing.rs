//! The first results in path order, from threads that find them in any order.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use neo_workspace::Workspace;
use parking_lot::Mutex;

use crate::PAGE_BYTES;

/// A file, and a line number in it or 0.
type Place = (Arc<Path>, u64);

pub(super) struct Row {
    pub(super) text: String,
    /// Whether it is a match, and not context.
    pub(super) is_match: bool,
}

/// Holds the longest run of first rows that fits the limits, and so stays small.
pub(super) struct Listing {
    max_matches: usize,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    rows: BTreeMap<Place, Row>,
    matches: usize,
    bytes: usize,
    /// The first place that was dropped.
    cutoff: Option<Place>,
}

impl Listing {
    pub(super) fn new(max_matches: usize) -> Self {
        Self { max_matches, held: Mutex::default() }
    }

    /// Whether rows of this file could still be among the first.
    pub(super) fn wants(&self, path: &Path) -> bool {
        self.held.lock().cutoff.as_ref().is_none_or(|(cutoff, _)| path < &**cutoff)
    }

    /// Offers a row that stands for a whole file.
    pub(super) fn offer_file(&self, path: &Path, workspace: &Workspace) {
        if self.wants(path) {
            self.offer(path, [(0, Row { text: workspace.show(path), is_match: true })]);
        }
    }

    /// Offers one file's rows, in rising order.
    pub(super) fn offer(&self, path: &Path, rows: impl IntoIterator<Item = (u64, Row)>) {
        let path: Arc<Path> = path.into();
        let held = &mut *self.held.lock();
        for (line, row) in rows {
            let place = (path.clone(), line);
            if held.cutoff.as_ref().is_some_and(|cutoff| place >= *cutoff) {
                return;
            }
            held.matches += usize::from(row.is_match);
            held.bytes += row.text.len() + 1;
            held.rows.insert(place, row);
            while (held.matches > self.max_matches || held.bytes > PAGE_BYTES)
                && let Some((place, row)) = held.rows.pop_last()
            {
                held.matches -= usize::from(row.is_match);
                held.bytes -= row.text.len() + 1;
                held.cutoff = Some(place);
            }
        }
    }

    /// The rows as text, and how many matches that shows. `context` is how far a row may lie past
    /// the last match.
    pub(super) fn finish(self, context: u64) -> (String, usize) {
        let Held { mut rows, matches, .. } = self.held.into_inner();
        let last = rows.iter().rfind(|(_, row)| row.is_match).map(|(place, _)| place.clone());
        if let Some((path, line)) = last {
            rows.split_off(&(path, line + context + 1));
        }
        (rows.values().flat_map(|row| [row.text.as_str(), "\n"]).collect(), matches)
    }
}
