//! What a shell line would run and which files it names.

mod heredoc;
mod pattern;
mod syntax;
mod word;

use std::iter;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};
use neo_workspace::real_path;
pub(crate) use pattern::{CommandPattern, Match};
pub(crate) use syntax::MAX_BYTES;
pub(crate) use word::{Word, quote};

use crate::lists::Lists;
use crate::paths::Places;
use crate::rules::Access;

/// How deep commands may sit inside wrappers.
const MAX_DEPTH: usize = 8;
/// How many words and folder entries one line may take to understand.
const MAX_WORDS: usize = 50_000;
const MAX_FOLDERS: usize = 16;
/// Words that the grammar takes for a program when they follow `time` or `coproc`.
const KEYWORDS: [&str; 11] =
    ["!", "{", "}", "if", "then", "else", "elif", "while", "until", "do", "case"];

/// How much of a line is known before it runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Clarity {
    /// Every word of it. Only such a line can pass on allow rules.
    #[default]
    Plain,
    /// Its commands, but not all their words or how they are joined.
    Dynamic,
    /// It may run commands that were not found.
    Opaque,
}

pub(crate) struct Line {
    /// The commands that the shell itself starts, in the order written.
    pub top: Vec<Command>,
    pub redirects: Vec<(Access, String)>,
    /// Every folder that it may be in at some point.
    pub folders: Vec<PathBuf>,
    pub clarity: Clarity,
}

pub(crate) struct Command {
    /// Its words, with any assignments first and with globs expanded.
    pub words: Vec<Word>,
    /// How many of them an allow rule must spell out; 0 for an ordinary command.
    pub must_spell: usize,
    /// How many of them tell what kind of command it is.
    pub usual_length: usize,
    /// Whether it may open its arguments as files.
    pub opens_arguments: bool,
    /// What it may run in turn.
    inner: Vec<Command>,
    /// Whether it does nothing of note but run that.
    transparent: bool,
}

impl Line {
    pub fn read(text: &str, cwd: &Path, lists: &Lists, places: &Places) -> Self {
        let (top, redirects, folders) = (Vec::new(), Vec::new(), vec![cwd.into()]);
        let line = Self { top, redirects, folders, clarity: Clarity::Plain };
        let mut reader = Reader { line, lists, places, budget: MAX_WORDS };
        let top = reader.script(text, 0);
        Self { top, ..reader.line }
    }

    /// Every command, at any depth.
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        let mut pending: Vec<&Command> = self.top.iter().rev().collect();
        iter::from_fn(move || {
            pending.pop().inspect(|command| pending.extend(command.inner.iter().rev()))
        })
    }

    pub fn runs(&self, pattern: &CommandPattern) -> Match {
        let unseen = if self.clarity == Clarity::Opaque { Match::Maybe } else { Match::No };
        self.commands().map(|command| pattern.find_in(&command.words)).fold(unseen, Match::max)
    }
}

impl Command {
    pub fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    /// The command to judge in its place: `cargo test` for `time cargo test`.
    pub fn stands_for(&self) -> Option<&Command> {
        self.inner.first().filter(|_| self.transparent)
    }
}

struct Reader<'a> {
    line: Line,
    lists: &'a Lists,
    places: &'a Places,
    budget: usize,
}

impl Reader<'_> {
    fn script(&mut self, text: &str, depth: usize) -> Vec<Command> {
        if !self.spend(text.len() / 16) {
            return Vec::new();
        }
        let syntax = syntax::parse(text);
        self.blur(syntax.clarity);
        let mut commands = Vec::new();
        for words in syntax.commands {
            let words: Vec<Word> = words.into_iter().flat_map(|word| self.expand(word)).collect();
            commands.extend(self.command(&words, depth));
        }
        for (access, target) in syntax.redirects {
            let paths =
                self.expand(target).into_iter().filter_map(|word| word.text().map(String::from));
            self.line.redirects.extend(paths.map(|path| (access, path)));
        }
        commands
    }

    fn command(&mut self, words: &[Word], depth: usize) -> Option<Command> {
        if !self.spend(if depth > MAX_DEPTH { usize::MAX } else { words.len() }) {
            return None;
        }
        let lists = self.lists;
        let hazards = lists.hazards.iter().chain(&lists.discards);
        let is_inert = lists.inert.iter().any(|pattern| pattern.covers(words, 0));
        let mut command = Command {
            words: words.into(),
            must_spell: hazards.filter_map(|pattern| pattern.end_in(words)).max().unwrap_or(0),
            usual_length: 2,
            opens_arguments: !is_inert,
            inner: Vec::new(),
            transparent: false,
        };
        if !is_inert {
            self.look_inside(&mut command, words, depth + 1);
        }
        Some(command)
    }

    fn look_inside(&mut self, command: &mut Command, words: &[Word], depth: usize) {
        let lists = self.lists;
        let assigned: Vec<(&str, &str)> = words.iter().map_while(assignment).collect();
        if !assigned.is_empty() {
            command.transparent = assigned.iter().all(|(name, value)| {
                lists.harmless_variables.iter().any(|known| known == name) && !value.contains('/')
            });
            return self.wrap(command, assigned.len(), depth);
        }
        let Some(program) = words.first().and_then(Word::text) else { return };
        let name = program.rsplit('/').next().unwrap_or(program);
        let find =
            |list: &[CommandPattern]| list.iter().find_map(|entry| entry.as_wrapper_of(words));
        if KEYWORDS.contains(&program) {
            self.blur(Clarity::Opaque);
        } else if matches!(program, "cd" | "pushd") {
            self.enter(words[1..].iter().find(|word| !word.is_flag()));
        } else if program == "eval" {
            let script: Option<Vec<&str>> = words[1..].iter().map(Word::text).collect();
            self.wrap_script(command, script.map(|words| words.join(" ")).as_deref(), depth);
        } else if lists.shells.iter().any(|shell| shell == name) {
            self.wrap_script(command, shell_script(&words[1..]), depth);
        } else if let Some((name_length, operands)) = find(&lists.wrappers) {
            let starts = command_starts(words, name_length, operands);
            // As in `env -S'make all'`.
            let holds_line =
                |word: &Word| word.is_flag() && word.text().is_some_and(|flag| flag.contains(' '));
            if words[..starts.first().map_or(words.len(), |&start| start)].iter().any(holds_line) {
                self.blur(Clarity::Opaque);
            }
            starts.iter().for_each(|&start| self.wrap(command, start, depth));
            command.transparent = starts == [name_length + operands]
                && command.inner.len() == 1
                && command.inner[0].words == words[name_length + operands..]
                && lists.transparent_wrappers.iter().any(|known| known == program);
            if starts.is_empty() {
                // Any flag could be the one that holds a command.
                command.must_spell = words.len();
            }
        } else if let Some((name_length, _)) = find(&lists.runners) {
            for start in command_starts(words, name_length, 0) {
                command.inner.extend(self.command(&words[start..], depth));
                command.usual_length = start + 1;
            }
        } else {
            for start in lists.command_flags.iter().flat_map(|flag| flag.followers_in(words)) {
                self.wrap(command, start, depth);
            }
        }
    }

    /// Notes that the words from `start` on are a command, or that the one at `start` is a line.
    fn wrap(&mut self, command: &mut Command, start: usize, depth: usize) {
        let words = &command.words[start..];
        match words.first().map(|word| (word.text(), assignment(word))) {
            None => command.must_spell = command.words.len(),
            Some((Some(text), None)) if !word::is_bare(text) => {
                let script = text.to_owned();
                self.wrap_script(command, Some(&script), depth);
            }
            Some(_) => {
                let Some(inner) = self.command(words, depth) else { return };
                command.must_spell = command.must_spell.max(start + inner.must_spell.max(1));
                command.inner.push(inner);
            }
        }
    }

    /// Notes that the command runs `script`, or if that is `None` a line that cannot be seen.
    fn wrap_script(&mut self, command: &mut Command, script: Option<&str>, depth: usize) {
        command.must_spell = command.words.len();
        command.transparent = false;
        match script {
            Some(script) => command.inner.extend(self.script(script, depth)),
            None => self.blur(Clarity::Opaque),
        }
    }

    fn enter(&mut self, folder: Option<&Word>) {
        let Some(folder) = folder.map_or(Some("~"), Word::text) else { return };
        // To `cd`, `link/..` is where the link lies, and to other programs it is where it leads.
        if folder.split('/').skip_while(|part| *part == "..").any(|part| part == "..") {
            self.blur(Clarity::Dynamic);
        }
        // An earlier `cd` may have failed or been in a subshell, so each folder so far is a start.
        let starts = self.line.folders.clone();
        for (index, start) in starts.iter().enumerate() {
            let next = real_path(&self.places.locate(start, folder));
            if (index + 1 == starts.len() || next.is_dir()) && !self.line.folders.contains(&next) {
                self.line.folders.push(next);
            }
        }
        if self.line.folders.len() > MAX_FOLDERS {
            self.line.folders.truncate(MAX_FOLDERS);
            self.blur(Clarity::Dynamic);
        }
    }

    /// The words that bash would make of `word` with the files as they are now.
    fn expand(&mut self, word: Word) -> Vec<Word> {
        let expanded = match &word {
            Word::Text(_) => return vec![word],
            Word::Glob(glob) => self.glob(glob),
            Word::Unknown => None,
        };
        let Some(paths) = expanded else {
            self.blur(Clarity::Dynamic);
            return vec![Word::Unknown];
        };
        paths.into_iter().map(Word::Text).collect()
    }

    fn glob(&mut self, glob: &str) -> Option<Vec<String>> {
        let mut paths = vec![String::new()];
        for part in glob.split_inclusive('/') {
            let name = part.trim_end_matches('/');
            if !name.contains(['*', '?', '[']) {
                paths.iter_mut().for_each(|path| path.push_str(part));
                continue;
            }
            // Classes such as `[[:alpha:]]` mean something else to this matcher.
            let glob = Glob::new(name).ok().filter(|_| !name.contains("[:"))?;
            let matcher = GlobSet::new([glob]).ok()?;
            let mut matches = Vec::new();
            for path in &paths {
                let folders =
                    self.line.folders.iter().map(|folder| self.places.locate(folder, path));
                for entry in folders.flat_map(|folder| folder.read_dir()).flatten().flatten() {
                    self.budget = self.budget.checked_sub(1)?;
                    let found = entry.file_name();
                    let is_hidden =
                        found.as_encoded_bytes().starts_with(b".") && !name.starts_with('.');
                    if !is_hidden && matcher.is_match(&found) {
                        matches.push(format!("{path}{}{}", found.to_str()?, &part[name.len()..]));
                    }
                }
            }
            self.budget = self.budget.checked_sub(100)?;
            paths = matches;
        }
        paths.sort();
        Some(if paths.is_empty() { vec![glob.into()] } else { paths })
    }

    fn spend(&mut self, amount: usize) -> bool {
        let left = self.budget.checked_sub(amount.max(1));
        self.budget = left.unwrap_or(0);
        if left.is_none() {
            self.blur(Clarity::Opaque);
        }
        left.is_some()
    }

    fn blur(&mut self, clarity: Clarity) {
        self.line.clarity = self.line.clarity.max(clarity);
    }
}

/// The name and value in `NAME=value`.
fn assignment(word: &Word) -> Option<(&str, &str)> {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_+".contains(c));
    word.text()?.split_once('=').filter(|(name, _)| is_name(name))
}

/// Where a wrapper's command may begin. Which flags take a value is not known, so a word after a
/// flag is tried both as that value and as what comes next.
fn command_starts(words: &[Word], from: usize, operands: usize) -> Vec<usize> {
    let mut starts = Vec::new();
    let (mut possible, mut certain) = (0, 0);
    for (index, word) in words.iter().enumerate().skip(from).filter(|(_, word)| !word.is_flag()) {
        possible += 1;
        certain += usize::from(index == from || !words[index - 1].is_flag());
        if possible > operands || word.text().is_none() {
            starts.push(index);
        }
        if certain > operands {
            break;
        }
    }
    starts
}

/// The line or script file that a shell is given; `None` if it is unknown or comes from a pipe.
fn shell_script(arguments: &[Word]) -> Option<&str> {
    let mut arguments = arguments.iter().map(Word::text);
    loop {
        match arguments.next()?? {
            "--version" | "--help" => return Some(""),
            flag if flag.starts_with("--") => {}
            flag if flag.starts_with('-') && flag.contains('s') => return None,
            flag if flag.starts_with(['-', '+']) && flag.ends_with(['o', 'O']) => {
                arguments.next();
            }
            flag if flag.starts_with(['-', '+']) => {}
            script => return Some(script).filter(|script| !script.starts_with("/dev/")),
        }
    }
}
