//! This project's past messages: one JSON object a line, only ever appended to.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use neo_workspace::private;
use serde::{Deserialize, Serialize};

use super::Composer;
use crate::key::{Input, Key, Named};
use crate::rows::{Line, line};
use crate::theme::{plain, quiet};

/// Only the end of a longer file is read.
const MAX_READ_BYTES: u64 = 8 * 1024 * 1024;

/// A draft as it is kept.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    pub text: String,
    /// The byte ranges of `text` that were chips.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pastes: Vec<(usize, usize)>,
}

pub struct History {
    file: Option<PathBuf>,
    /// Oldest first. Read when first wanted.
    entries: Option<Vec<Saved>>,
    /// The entry on show, and the draft that it displaced.
    visit: Option<(usize, String)>,
    /// The entries that were visited, as the user left them, until one is sent.
    revised: HashMap<usize, String>,
    /// What is being searched for, and whether it was found.
    search: Option<(String, bool)>,
}

impl History {
    pub fn new(file: Option<PathBuf>) -> Self {
        Self { file, entries: None, visit: None, revised: HashMap::new(), search: None }
    }

    /// Keeps the composer's draft, and empties it. A draft that had been displaced comes back.
    pub fn put_away(&mut self, composer: &mut Composer) {
        self.search = None;
        self.revised.clear();
        self.add(composer.saved());
        composer.set(&self.visit.take().map(|(_, draft)| draft).unwrap_or_default());
    }

    fn add(&mut self, saved: Saved) {
        if saved.text.trim().is_empty() {
            return;
        }
        let is_written = self.file.as_ref().is_some_and(|file| append(file, &saved).is_ok());
        if !is_written || self.entries.is_some() {
            let entries = self.entries();
            entries.extend((entries.last() != Some(&saved)).then_some(saved));
        }
    }

    pub fn older(&mut self, composer: &mut Composer) {
        if let Some(index) = self.position().checked_sub(1) {
            self.show(index, composer);
        }
    }

    pub fn newer(&mut self, composer: &mut Composer) {
        match self.position() + 1 {
            index if index < self.entries().len() => self.show(index, composer),
            _ => self.leave(composer),
        }
    }

    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    pub fn begin_search(&mut self) {
        self.search = Some((String::new(), true));
    }

    /// Takes input during a search. Any other key ends the search, and is handed back.
    pub fn search(&mut self, input: Input, composer: &mut Composer) -> Option<Input> {
        let (mut query, _) = self.search.take()?;
        let before = match input {
            Input::Key(Key::Bare(Named::Enter | Named::Tab)) => return None,
            Input::Key(Key::Bare(Named::Esc) | Key::Ctrl('g')) => {
                self.leave(composer);
                return None;
            }
            Input::Key(Key::Ctrl('r')) => self.position(),
            _ if input.edit(&mut query) => self.entries().len(),
            _ => return Some(input),
        };
        let wanted = query.to_lowercase();
        let entries = self.entries();
        let is_hit = |saved: &Saved| {
            Some(saved) != entries.get(before) && saved.text.to_lowercase().contains(&wanted)
        };
        let found = entries[..before].iter().rposition(is_hit);
        if let Some(index) = found {
            self.show(index, composer);
        }
        self.search = Some((query, found.is_some()));
        None
    }

    /// The search's own row, and the caret's column in it.
    pub fn search_row(&self) -> Option<(Line, usize)> {
        let (query, found) = self.search.as_ref()?;
        let mut row = crate::rows::flatten(line([quiet("  search history: "), plain(query)]));
        let caret = row.width();
        row.push_span(quiet(if *found {
            " · ctrl+r older · enter take · esc back"
        } else {
            " · no match"
        }));
        Some((row, caret))
    }

    fn position(&mut self) -> usize {
        let end = self.entries().len();
        self.visit.as_ref().map_or(end, |(index, _)| *index)
    }

    fn show(&mut self, index: usize, composer: &mut Composer) {
        let draft = self.end_visit(composer).unwrap_or_else(|| composer.raw().into());
        self.visit = Some((index, draft));
        match self.revised.get(&index) {
            Some(revised) => composer.set(revised),
            None => composer.restore(&self.entries()[index]),
        }
    }

    fn leave(&mut self, composer: &mut Composer) {
        if let Some(draft) = self.end_visit(composer) {
            composer.set(&draft);
        }
    }

    /// Keeps any change to the entry on show, and gives the draft that it displaced.
    fn end_visit(&mut self, composer: &Composer) -> Option<String> {
        let (index, draft) = self.visit.take()?;
        if composer.is_empty() {
            self.revised.remove(&index);
        } else {
            self.revised.insert(index, composer.raw().into());
        }
        Some(draft)
    }

    fn entries(&mut self) -> &mut Vec<Saved> {
        let file = self.file.as_deref();
        self.entries
            .get_or_insert_with(|| file.and_then(|file| read(file).ok()).unwrap_or_default())
    }
}

fn append(path: &Path, saved: &Saved) -> io::Result<()> {
    let mut file = private::open_to_append(path)?;
    // The line end comes first, so that a line torn by a crash cannot take this one with it.
    file.write_all(format!("\n{}", serde_json::to_string(saved)?).as_bytes())
}

fn read(path: &Path) -> io::Result<Vec<Saved>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_READ_BYTES)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let lines = bytes.split(|byte| *byte == b'\n');
    let mut entries: Vec<Saved> =
        lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
    entries.dedup();
    Ok(entries)
}
