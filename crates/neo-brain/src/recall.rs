//! Searching the brain, the plans and the run ledger.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::{array, fmt};

use neo_core::text::{composed, count};
use neo_workspace::{excerpt, threads};
use regex::{Regex, RegexBuilder};

use crate::{Brain, Error, disk};

const MAX_TERMS: usize = 3;
const MAX_HITS_PER_TERM: usize = 40;
const MIN_FILES_PER_THREAD: usize = 100;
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
        let terms = terms(&composed(question), &self.defaults.text("memory/common-words.txt")?);
        let pattern =
            |term: &String| RegexBuilder::new(&regex::escape(term)).case_insensitive(true).build();
        let patterns: Vec<Regex> = terms.iter().flat_map(pattern).collect();
        // These names begin with their dates.
        let newest_first = ["plans", "runs"]
            .into_iter()
            .flat_map(|name| disk::files_under(&self.own(name)).into_iter().rev());
        let files = disk::files_under(&self.folder()).into_iter().chain(newest_first);
        let files: Vec<(usize, PathBuf)> = files.enumerate().collect();

        let share = files.len().div_ceil(threads::cores()).max(MIN_FILES_PER_THREAD);
        let shares: Vec<_> = files.chunks(share).collect();
        let found = threads::map(&shares, |share| search(share, &patterns));
        let mut hits: Vec<Hit> = found.into_iter().flatten().collect();
        let mut budget = Budget::default();
        hits.retain(|hit| budget.spend(hit.terms));
        hits.sort_unstable_by_key(|hit| (hit.file, hit.line));
        let show = |Hit { file, line, text, .. }: Hit| {
            format!("{}:{line}: {}", self.show(&files[file].1), text.trim())
        };
        Ok(Recollection { terms, hits: hits.into_iter().map(show).collect() })
    }
}

struct Hit {
    /// Its file's place in the order of preference.
    file: usize,
    line: usize,
    text: String,
    /// Which of the terms it holds.
    terms: [bool; MAX_TERMS],
}

/// The hits so far for each term.
#[derive(Default)]
struct Budget([usize; MAX_TERMS]);

impl Budget {
    fn has_room(&self, term: usize) -> bool {
        self.0[term] < MAX_HITS_PER_TERM
    }

    /// Counts a hit for these terms, and says whether any of them had room for it.
    fn spend(&mut self, terms: [bool; MAX_TERMS]) -> bool {
        let fits = (0..MAX_TERMS).any(|term| terms[term] && self.has_room(term));
        self.0.iter_mut().zip(terms).for_each(|(hits, holds)| *hits += usize::from(holds));
        fits
    }
}

/// The hits in order of preference. Ledgers grow at the bottom, so a file's last lines come first.
fn search(files: &[(usize, PathBuf)], patterns: &[Regex]) -> Vec<Hit> {
    let (mut hits, mut budget) = (Vec::new(), Budget::default());
    for (file, path) in files {
        let wanted: Vec<usize> =
            (0..patterns.len()).filter(|&term| budget.has_room(term)).collect();
        if wanted.is_empty() {
            break;
        }
        let text = disk::text(path).unwrap_or_default();
        let text = composed(&text);
        if !wanted.into_iter().any(|term| patterns[term].is_match(&text)) {
            continue;
        }
        let lines: Vec<&str> = text.lines().collect();
        for (index, line) in lines.into_iter().enumerate().rev() {
            let places = array::from_fn(|term| Some(patterns.get(term)?.find(line)?.start()));
            let terms = places.map(|place| place.is_some());
            if let Some(at) = places.into_iter().flatten().next().filter(|_| budget.spend(terms)) {
                let text = excerpt::around(line.as_bytes(), at, MAX_LINE_BYTES);
                hits.push(Hit { file: *file, line: index + 1, text, terms });
            }
        }
    }
    hits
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
