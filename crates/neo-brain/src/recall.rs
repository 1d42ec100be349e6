//! Searching the brain, the plans and the run ledger.

use std::cmp::Reverse;
use std::fmt;
use std::path::PathBuf;

use neo_core::text::count;
use neo_workspace::excerpt;
use regex::{Regex, RegexBuilder};

use crate::{Brain, Error, disk};

const MAX_TERMS: usize = 3;
const MAX_HITS_PER_TERM: usize = 40;
const MAX_TERM_CHARS: usize = 100;
const MAX_LINE_BYTES: usize = 240;

/// What a search found. It displays as `file:line: text`, the brain first and then the newest.
pub struct Recollection {
    terms: Vec<String>,
    hits: Vec<String>,
}

impl Brain {
    /// Looks for the most telling words of `question`, in any letter case.
    pub fn recall(&self, question: &str) -> Result<Recollection, Error> {
        self.require()?;
        if question.trim().is_empty() {
            return Err(Error::NoQuestion);
        }
        let terms = terms(question, &self.defaults.text("memory/common-words.txt")?);
        let pattern =
            |term: &String| RegexBuilder::new(&regex::escape(term)).case_insensitive(true).build();
        let mut searches: Vec<(Regex, usize)> =
            terms.iter().flat_map(pattern).map(|pattern| (pattern, MAX_HITS_PER_TERM)).collect();
        // These names begin with their dates.
        let newest_first = ["plans", "runs"]
            .into_iter()
            .flat_map(|name| disk::files_under(&self.own(name)).into_iter().rev());
        let files = disk::files_under(&self.folder()).into_iter().chain(newest_first);
        let mut hits = Vec::new();
        for file in files {
            searches.retain(|(_, room)| *room > 0);
            if searches.is_empty() {
                break;
            }
            self.search(file, &mut searches, &mut hits);
        }
        Ok(Recollection { terms, hits })
    }

    fn search(&self, file: PathBuf, searches: &mut [(Regex, usize)], hits: &mut Vec<String>) {
        let text = disk::text(&file).unwrap_or_default();
        if !searches.iter().any(|(pattern, _)| pattern.is_match(&text)) {
            return;
        }
        // Ledgers grow at the bottom, so the last lines have the first claim.
        let lines: Vec<&str> = text.lines().collect();
        let (name, first) = (self.show(&file), hits.len());
        for (index, line) in lines.iter().enumerate().rev() {
            let mut found = None;
            for (pattern, room) in searches.iter_mut().filter(|(_, room)| *room > 0) {
                if let Some(place) = pattern.find(line) {
                    *room -= 1;
                    found = found.or(Some(place.start()));
                }
            }
            if let Some(at) = found {
                let shown = excerpt::around(line.as_bytes(), at, MAX_LINE_BYTES);
                hits.push(format!("{name}:{}: {}", index + 1, shown.trim()));
            }
        }
        hits[first..].reverse();
    }
}

impl Recollection {
    /// The first hits, and how many there are.
    pub(crate) fn glimpse(&self, shown: usize) -> String {
        let terms: Vec<String> = self.terms.iter().map(|term| format!("\"{term}\"")).collect();
        let summary = match self.hits.len() {
            0 => format!("Memory is silent on {}.", terms.join(", ")),
            hits => format!("{} on {}.", count(hits, "line", "lines"), terms.join(", ")),
        };
        self.hits.iter().take(shown).chain([&summary]).cloned().collect::<Vec<_>>().join("\n")
    }
}

impl fmt::Display for Recollection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.glimpse(usize::MAX))
    }
}

/// Quoted phrases, then identifiers, then the longest of the words that are not `common`.
fn terms(question: &str, common: &str) -> Vec<String> {
    let mut ranked = Vec::new();
    for (index, part) in question.split(['"', '`', '“', '”']).enumerate() {
        if index % 2 == 1 && !part.trim().is_empty() {
            ranked.push((0, part.trim()));
            continue;
        }
        for word in part.split_whitespace() {
            let word = word.trim_matches(|c: char| !c.is_alphanumeric() && c != '_');
            let word = word.split(['\'', '’']).next().unwrap_or(word);
            let is_identifier = word.chars().skip(1).any(|c| !c.is_lowercase() && c != '-');
            if word.chars().count() > 1
                && !common.split_whitespace().any(|common| common.eq_ignore_ascii_case(word))
            {
                ranked.push((if is_identifier { 1 } else { 2 }, word));
            }
        }
    }
    if ranked.is_empty() {
        ranked.push((0, question.trim()));
    }
    ranked.sort_by_key(|(rank, term)| (*rank, Reverse(term.len())));
    let mut terms: Vec<String> = Vec::new();
    for (_, term) in ranked {
        let term: String = term.chars().take(MAX_TERM_CHARS).collect();
        if terms.len() < MAX_TERMS && !terms.iter().any(|other| other.eq_ignore_ascii_case(&term)) {
            terms.push(term);
        }
    }
    terms
}
