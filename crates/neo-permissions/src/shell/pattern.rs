//! The first words of a command, as a rule gives them.
//!
//! Allowing is strict: the command must begin with those very words. Denying is loose, so that
//! another folder for the program or another order of flags is not a way past.

use std::fmt;
use std::str::FromStr;

use super::word::{is_bare, quote};
use super::{Clarity, Word, syntax};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct CommandPattern {
    /// Never empty.
    words: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Part {
    text: String,
    /// Whether it ended in `*`, and so matches any word that it begins.
    open: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Match {
    No,
    /// It depends on something that is known only when the line runs.
    Maybe,
    Yes,
}

impl CommandPattern {
    /// The pattern for the first `length` of `words`, if they are all known.
    pub fn first_words(words: &[Word], length: usize) -> Option<Self> {
        let part = |word: &Word| Some(Part { text: word.text()?.into(), open: false });
        let words: Vec<Part> = words.iter().take(length).map(part).collect::<Option<_>>()?;
        (!words.is_empty()).then_some(Self { words })
    }

    /// Whether `words` begin with the pattern, which spells out the first `length` of them.
    pub fn covers(&self, words: &[Word], length: usize) -> bool {
        self.words.iter().take_while(|part| !part.open).count() >= length
            && self.words.len() <= words.len()
            && self
                .words
                .iter()
                .zip(words)
                .all(|(part, word)| word.text().is_some_and(|text| part.is(text)))
    }

    /// A quick test on a line that has not been parsed: whether it holds each word but the flags.
    pub fn is_hinted_in(&self, line: &str) -> bool {
        self.words.iter().all(|part| part.is_flag() || line.contains(&part.text))
    }

    /// For a wrapper: how many of `words` its name takes, and how many operands follow that.
    pub fn as_wrapper_of(&self, words: &[Word]) -> Option<(usize, usize)> {
        let is_operand = |part: &Part| part.text.bytes().all(|byte| byte.is_ascii_uppercase());
        let name = self.words.iter().take_while(|part| !is_operand(part)).count();
        let mut rest = self.words.iter().zip(words).take(name).skip(1);
        let matches = name <= words.len()
            && self.is_program(words.first()?.text()?)
            && rest.all(|(part, word)| word.text().is_some_and(|text| part.is(text)));
        matches.then_some((name, self.words.len() - name))
    }

    /// Where the commands begin that follow this pattern's last word, such as `-exec`.
    pub fn followers_in(&self, words: &[Word]) -> Vec<usize> {
        let applies = words.first().and_then(Word::text).is_some_and(|name| self.is_program(name));
        let flag = self.words.last().filter(|_| applies).map(|part| part.text.as_str());
        let is_flag = |index: &usize| flag.is_some() && words[index - 1].text() == flag;
        (1..words.len()).filter(is_flag).collect()
    }

    /// Whether the command is of this kind, however it is spelt.
    pub fn find_in(&self, words: &[Word]) -> Match {
        let Some(program) = words.first() else { return Match::No };
        if program.text().is_some_and(|name| !self.is_program(name)) {
            return Match::No;
        }
        if self.end_in(words).is_some() {
            return Match::Yes;
        }
        // An unknown word can become any words, so only the operands before it can rule this out.
        let Some(unknown) = words.iter().position(|word| word.text().is_none()) else {
            return Match::No;
        };
        let known = words.iter().take(unknown).skip(1).map_while(Word::text);
        let known = known.take_while(|text| !text.starts_with(['-', '+']));
        let operands = self.words.iter().skip(1).filter(|part| !part.is_flag());
        if operands.zip(known).all(|(part, text)| part.is(text)) { Match::Maybe } else { Match::No }
    }

    /// How many of `words` it takes for the command to be surely of this kind.
    pub fn end_in(&self, words: &[Word]) -> Option<usize> {
        if !self.is_program(words.first()?.text()?) {
            return None;
        }
        let (mut end, mut next_operand) = (1, 1);
        for part in &self.words[1..] {
            if part.is_flag() {
                end = end.max(part.find_flag(words)? + 1);
            } else {
                next_operand = part.find_operand(words, next_operand)? + 1;
            }
        }
        Some(end.max(next_operand))
    }

    fn is_program(&self, path: &str) -> bool {
        let name = |path: &str| {
            let name = path.rsplit('/').next().unwrap_or(path);
            // There, `RM` starts `rm`.
            if cfg!(target_os = "macos") { name.to_lowercase() } else { name.into() }
        };
        let Part { text, open } = &self.words[0];
        if text.ends_with('/') {
            return *open && path.contains(text.trim_start_matches("./"));
        }
        Part { text: name(text), open: *open }.is(&name(path))
    }
}

impl Part {
    fn is(&self, text: &str) -> bool {
        if self.open { text.starts_with(&self.text) } else { text == self.text }
    }

    fn is_flag(&self) -> bool {
        !self.open && self.text.len() > 1 && self.text.starts_with('-')
    }

    /// The index of this operand, skipping only flags and what may be their values.
    fn find_operand(&self, words: &[Word], from: usize) -> Option<usize> {
        for (index, word) in words.iter().enumerate().skip(from) {
            if word.text().is_some_and(|text| self.is(text)) {
                return Some(index);
            }
            // `cargo +nightly publish` names a toolchain first.
            let is_switch = word.text().is_some_and(|text| text.starts_with(['-', '+']));
            if !is_switch && !words[index - 1].is_flag() {
                break;
            }
        }
        None
    }

    /// The index of the word that completes this flag. `--force` is also found as `--forc=x`, and
    /// `-rf` as `-fr` or `-r -f`.
    fn find_flag(&self, words: &[Word]) -> Option<usize> {
        const MAX_CLUSTER: usize = 3;
        let find = |is_it: &dyn Fn(&str) -> bool| {
            words.iter().position(|word| word.text().is_some_and(is_it))
        };
        let letters = &self.text[1..];
        if letters.starts_with('-') || letters.len() > MAX_CLUSTER {
            return find(&|text| {
                let name = text.split('=').next().unwrap_or(text);
                let abbreviates =
                    name.len() > 2 && name.starts_with("--") && self.text.starts_with(name);
                text == self.text || name == self.text || abbreviates
            });
        }
        letters.chars().try_fold(0, |last, letter| {
            let index = find(&|text| {
                let cluster = text.strip_prefix('-').unwrap_or_default().chars();
                cluster.take_while(char::is_ascii_alphanumeric).any(|given| given == letter)
            })?;
            Some(last.max(index))
        })
    }
}

impl FromStr for CommandPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // A pattern covers any further arguments as it is; elsewhere people write that with a star.
        let text = text.trim();
        let text = text.strip_suffix(":*").or_else(|| text.strip_suffix(" *")).unwrap_or(text);
        let needs_no_parser = |word: &str| is_bare(word.strip_suffix('*').unwrap_or(word));
        let words = if text.split(' ').all(needs_no_parser) {
            text.split(' ').filter_map(Word::read).collect()
        } else {
            let mut line = syntax::parse(text);
            let is_simple = line.clarity == Clarity::Plain && line.redirects.is_empty();
            let only = line.commands.pop().filter(|_| is_simple && line.commands.is_empty());
            only.ok_or(
                "give the first words of one command, with no chain, redirection or variable",
            )?
        };
        let part = |word| match word {
            Word::Text(text) => Ok(Part { text, open: false }),
            Word::Glob(glob) => match glob.strip_suffix('*') {
                Some(text) if !text.is_empty() && !text.contains(['*', '?', '[']) => {
                    Ok(Part { text: text.into(), open: true })
                }
                _ => Err("the only wildcard is a `*` that ends a word; quote any other"),
            },
            Word::Unknown => Err("a rule cannot hold variables or braces"),
        };
        Ok(Self { words: words.into_iter().map(part).collect::<Result<_, _>>()? })
    }
}

impl fmt::Display for CommandPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for (index, Part { text, open }) in self.words.iter().enumerate() {
            let space = if index == 0 { "" } else { " " };
            write!(formatter, "{space}{}{}", quote(text), if *open { "*" } else { "" })?;
        }
        Ok(())
    }
}

crate::serde_as_text!(CommandPattern, "the first words of a command");
