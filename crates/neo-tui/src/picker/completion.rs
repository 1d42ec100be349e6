//! The lists that open under the composer for `/` and `@`.

use neo_core::SlashSpec;
use neo_workspace::git::Git;

use super::files::{FileIndex, Found};
use super::fuzzy::{self, Rank};
use super::{List, Row};
use crate::Options;
use crate::composer::Composer;
use crate::key::Key;
use crate::rows::{self, Line};
use crate::theme::quiet;

#[derive(Default)]
pub struct Completion {
    commands: Vec<SlashSpec>,
    /// The names of the commands that were run, the latest last.
    recent: Vec<String>,
    /// The word at the caret, while it begins with a `/` or `@` that counts.
    word: Option<String>,
    is_dismissed: bool,
    list: List,
    /// Indices into `commands`.
    matches: Vec<usize>,
    index: Option<FileIndex>,
    found: Found,
}

pub enum Accepted {
    /// A command that can run as it stands.
    Command,
    Text,
}

impl Completion {
    pub fn commands(&self) -> &[SlashSpec] {
        &self.commands
    }

    pub fn set_commands(&mut self, commands: Vec<SlashSpec>) {
        (self.commands, self.matches, self.word) = (commands, Vec::new(), None);
    }

    /// Opens, narrows or closes the list to fit the draft.
    pub fn follow(&mut self, composer: &Composer, options: &Options) {
        let (_, word) = composer.word_at_caret();
        let counts = word.starts_with('@') || (word.starts_with('/') && word == composer.raw());
        if self.word.as_deref() == counts.then_some(word) {
            return;
        }
        if self.word.is_none() {
            self.found = Found::default();
        }
        (self.word, self.is_dismissed, self.list) =
            (counts.then(|| word.into()), false, List::default());
        self.matches.clear();
        match word.split_at_checked(1).filter(|_| counts) {
            Some(("@", query)) => {
                let build = || FileIndex::new(&options.cwd, Git::new(options.environment.clone()));
                self.index.get_or_insert_with(build).follow(query);
            }
            Some((_, query)) => self.matches = self.rank_commands(&fuzzy::fold(query)),
            None => {}
        }
    }

    /// Closes the list until the word changes.
    pub fn dismiss(&mut self) {
        self.is_dismissed = true;
    }

    pub fn is_open(&self) -> bool {
        !self.is_dismissed && (self.file_query().is_some() || !self.matches.is_empty())
    }

    pub fn used(&mut self, command: &str) {
        self.recent.retain(|name| name != command);
        self.recent.push(command.into());
    }

    /// Has the files listed anew when next wanted, since they may have changed.
    pub fn forget_files(&mut self) {
        if self.file_query().is_none() {
            self.index = None;
        }
    }

    /// Waits until there are other hits to show. Cancel-safe.
    pub async fn changed(&mut self) {
        if let Some(FileIndex { found, .. }) = &mut self.index
            && found.changed().await.is_ok()
        {
            self.found = found.borrow_and_update().clone();
        } else {
            std::future::pending().await
        }
    }

    pub fn press(&mut self, key: Key) -> bool {
        let length = self.length();
        length > 0 && self.list.press(key, length)
    }

    /// Puts the selected row in the draft, if there is one.
    pub fn accept(&mut self, composer: &mut Composer) -> Option<Accepted> {
        let Some((index, query)) = self.index.as_ref().zip(self.file_query()) else {
            let command = &self.commands[*self.matches.get(self.list.selected)?];
            composer.complete(&format!("/{} ", command.name));
            return Some(if command.args.starts_with('<') {
                Accepted::Text
            } else {
                Accepted::Command
            });
        };
        if self.found.query.as_deref() != Some(query) {
            self.found = index.search(query);
        }
        let Some((path, _)) = self.found.hits.get(self.list.selected) else {
            // The file may be yet to come, so enter must not send the half-typed name.
            return (!self.found.is_complete).then_some(Accepted::Text);
        };
        let quote = if path.contains(char::is_whitespace) { "\"" } else { "" };
        composer.complete(&format!("@{quote}{path}{quote} "));
        Some(Accepted::Text)
    }

    /// The arguments of the command in `draft`, while none are typed.
    pub fn argument_hint(&self, draft: &str) -> Option<&str> {
        let name = draft.strip_prefix('/')?.strip_suffix(' ')?;
        Some(&self.commands.iter().find(|command| command.name == name)?.args)
    }

    pub fn rows(&mut self, width: usize, limit: usize) -> Vec<Line> {
        let room = (width.saturating_sub(2), limit);
        let word = self.word.as_deref().unwrap_or("@");
        let Found { hits, total, is_complete, .. } = &self.found;
        let shown = if !self.matches.is_empty() {
            let commands = || self.matches.iter().map(|index| &self.commands[*index]);
            let names: Vec<String> =
                commands().map(|command| format!("/{}", command.name)).collect();
            let detail = |index: usize| self.commands[self.matches[index]].description.clone();
            let row = |index: usize| Row { label: &names[index], detail: detail(index) };
            self.list.rows((names.len(), names.len()), row, &word[1..], room)
        } else if hits.is_empty() {
            vec![quiet(if *is_complete { "  no file matches" } else { "  looking…" }).into()]
        } else {
            let detail =
                |index: usize| if hits[index].1 { "modified".into() } else { String::new() };
            let row = |index: usize| Row { label: &hits[index].0, detail: detail(index) };
            self.list.rows((hits.len(), *total), row, &word[1..], room)
        };
        rows::indent(2, shown)
    }

    fn length(&self) -> usize {
        if self.file_query().is_some() { self.found.hits.len() } else { self.matches.len() }
    }

    fn file_query(&self) -> Option<&str> {
        self.word.as_deref()?.strip_prefix('@')
    }

    /// Exact, then prefix, then looser matches; within each, the one last used first.
    fn rank_commands(&self, query: &str) -> Vec<usize> {
        let key = |(index, command): (usize, &SlashSpec)| {
            let rank = fuzzy::rank(query, &fuzzy::fold(&command.name))?;
            let age = self.recent.iter().rev().position(|name| *name == command.name);
            Some((rank.min(Rank::Within), age.unwrap_or(usize::MAX), rank, index))
        };
        let mut ranked: Vec<_> = self.commands.iter().enumerate().filter_map(key).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(.., index)| index).collect()
    }
}
