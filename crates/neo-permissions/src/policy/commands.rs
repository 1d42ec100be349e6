//! Judging shell lines.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use neo_core::Terms;

use super::files::MAX_PATH_BYTES;
use super::{Case, listed};
use crate::decision::{Objection, Remedy};
use crate::paths::{File, PathPattern};
use crate::rule::Target;
use crate::rules::{Access, Rules};
use crate::shell::{Clarity, Command, CommandPattern, Line, MAX_BYTES, Match, Word};
use crate::{Mode, Rule};

pub(super) const TITLE: &str = "Run this command?";
/// The files that a shell line may name although they are outside the workspace.
const HARMLESS_DEVICES: [&str; 4] = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

impl Case<'_> {
    /// Parses `text` only if a rule or a question depends on what is in it.
    pub(super) fn run(
        &self,
        text: &str,
        cwd: &Path,
        unsandboxed: bool,
        terms: &mut Terms,
    ) -> Option<Objection> {
        let policy = self.policy;
        let line = LazyCell::new(|| Line::read(text, cwd, &policy.known.lists, &policy.places));
        let caught = |rules: &Rules| rules.bind_shell().then(|| self.catch(rules, &line))?;
        let doubt = match caught(&policy.deny) {
            Some((rule, Match::Yes)) => return Some(Objection::forbidden(&rule)),
            doubt => doubt.map(|(rule, _)| {
                let reason = format!("Neo cannot tell whether it breaks the deny rule {rule}.");
                let advice = "Write each command out plainly, with no variable in its place.";
                Objection::ask(TITLE, Some(reason), Remedy::Advice(advice))
            }),
        };
        let sandboxed = self.mode == Mode::Auto && policy.sandbox_available;
        let by_mode = match self.mode {
            _ if let Some(denial) = self.refuse_changes() => return Some(denial),
            Mode::Trusted => None,
            _ if sandboxed && unsandboxed => Some(Objection::ask(
                "Run this outside the sandbox?",
                None,
                Remedy::Advice(
                    "The user can widen the sandbox with --network or --add-dir, \
                    or lift it with --mode trusted.",
                ),
            )),
            _ if sandboxed => {
                terms.sandboxed = true;
                let mut discards = policy.known.lists.discards.iter();
                let may_discard = discards.any(|pattern| pattern.is_hinted_in(text));
                may_discard.then(|| self.discard(&line)).flatten()
            }
            _ if self.is_waved_through() => None,
            _ if text.len() > MAX_BYTES => Some(Objection::ask(
                TITLE,
                Some("No rule covers a line of over 256 kB.".into()),
                Remedy::Advice("Put it in a file, and run that."),
            )),
            _ => self.unconfined(&line, cwd),
        };
        let approval = caught(&policy.approvals).map(|_| listed(TITLE));
        [by_mode, doubt, approval].into_iter().flatten().reduce(Objection::and)
    }

    /// The rule that most surely matches some part of the line.
    fn catch(&self, rules: &Rules, line: &Line) -> Option<(Rule, Match)> {
        let by_command = rules.commands().map(|pattern| (pattern, line.runs(pattern)));
        let by_command = by_command
            .filter(|(_, found)| *found != Match::No)
            .max_by_key(|(_, found)| *found)
            .map(|(pattern, found)| (Rule(Target::Run(pattern.clone())), found));
        let opened = line.commands().filter(|command| command.opens_arguments);
        let arguments = opened.flat_map(|command| command.arguments()).flat_map(paths_in);
        let redirects = line.redirects.iter().map(|(access, word)| (*access, word.as_str()));
        let by_file = redirects
            .chain(arguments.map(|word| (Access::Read, word)))
            .filter(|(access, _)| rules.files(*access).next().is_some())
            .find_map(|(access, word)| {
                self.files(line, word).find_map(|file| rules.for_file(access, &file))
            });
        by_file.map(|rule| (rule, Match::Yes)).or(by_command)
    }

    /// The question for a sandboxed line that would throw uncommitted work away.
    fn discard(&self, line: &Line) -> Option<Objection> {
        let discards = &self.policy.known.lists.discards;
        let questions = line.commands().filter_map(|command| {
            let length = discards.iter().find_map(|pattern| pattern.end_in(&command.words))?;
            let allowed = self.is_covered(command, length);
            let reason = Some("It can throw away work that is saved nowhere else.".into());
            (!allowed)
                .then(|| Objection::ask(TITLE, reason, rule_for(command, length, Remedy::Rules)))
        });
        questions.reduce(Objection::and)
    }

    /// The question for a line that would run with the user's full rights, unless rules cover it.
    fn unconfined(&self, line: &Line, cwd: &Path) -> Option<Objection> {
        if line.clarity != Clarity::Plain || line.top.is_empty() && line.redirects.is_empty() {
            let has_rules = self.policy.allow().commands().next().is_some();
            let reason = "No rule covers a line with variables, substitutions or control flow.";
            let mode = if self.policy.sandbox_available { Mode::Auto } else { Mode::Trusted };
            return Some(Objection::ask(
                TITLE,
                has_rules.then(|| reason.into()),
                Remedy::Mode(mode),
            ));
        }
        let stays = |command: &&Command| {
            let words: Vec<&str> = command.words.iter().filter_map(Word::text).collect();
            matches!(words.as_slice(), ["cd", folder] if Path::new(folder) == cwd)
        };
        let commands = line.top.iter().filter(|command| !stays(command));
        let redirects = line.redirects.iter().flat_map(|(access, word)| {
            self.files(line, word).filter_map(|file| self.redirect(*access, &file))
        });
        commands
            .filter_map(|command| self.command(line, command))
            .chain(redirects)
            .reduce(Objection::and)
    }

    fn command(&self, line: &Line, command: &Command) -> Option<Objection> {
        let is_sensitive = |word: &Word| self.is_sensitive(line, command, word);
        let last_sensitive = command.arguments().iter().rposition(is_sensitive);
        let length = command.must_spell.max(last_sensitive.map_or(0, |index| index + 2));
        if self.is_covered(command, length) {
            return None;
        }
        if let Some(inner) = command.stands_for() {
            return self.command(line, inner);
        }
        let remedy = match length {
            0 => rule_for(command, command.usual_length, Remedy::Grant),
            _ => rule_for(command, length.max(command.usual_length), Remedy::Rules),
        };
        let reason = (length > 0 && self.is_covered(command, 0))
            .then(|| "Its flags, paths or inner command go beyond what the rule names.".into());
        Some(Objection::ask(TITLE, reason, remedy))
    }

    /// Whether an allow rule matches the command and spells out its first `length` words.
    fn is_covered(&self, command: &Command, length: usize) -> bool {
        self.policy.allow().commands().any(|pattern| pattern.covers(&command.words, length))
    }

    /// Whether an argument names a file that a rule for the program alone should not reach.
    fn is_sensitive(&self, line: &Line, command: &Command, word: &Word) -> bool {
        let is_off_limits = |file: File| {
            self.guard(Access::Write, &file, TITLE).is_some()
                && !self.policy.known.secret.holds(&file)
                || self.policy.deny.for_file(Access::Write, &file).is_some()
        };
        let is_private = |file: File| {
            // A pattern such as `/api/` is no path: nothing that it begins with exists.
            let is_path = || file.path.iter().take(2).collect::<PathBuf>().exists();
            self.policy.places.workspace.readable(&file.path).is_err() && is_path()
                || command.opens_arguments && self.guard(Access::Read, &file, TITLE).is_some()
        };
        paths_in(word).any(|path| self.files(line, path).any(is_private))
            || command.opens_arguments
                && paths_in(word).take(1).any(|path| self.files(line, path).any(is_off_limits))
    }

    fn redirect(&self, access: Access, file: &File) -> Option<Objection> {
        let places = &self.policy.places;
        let (verb, inside) = match access {
            Access::Read => ("reads", places.workspace.readable(&file.path)),
            Access::Write => ("writes", places.workspace.writable(&file.path)),
        };
        let reason = format!("It {verb} {}", places.workspace.show(&file.path));
        if inside.is_err() {
            let advice = Remedy::Advice("The user can open that folder with --add-dir.");
            return Some(Objection::ask(TITLE, Some(reason + ", outside the workspace."), advice));
        }
        self.guard(access, file, TITLE).or_else(|| {
            let rule = access.rule(PathPattern::only(&file.path, places));
            (access == Access::Write && !self.may_edit(file))
                .then(|| Objection::ask(TITLE, Some(reason + "."), Remedy::Rules(vec![rule])))
        })
    }

    /// The files that `word` could name, from any folder that the line visits.
    fn files(&self, line: &Line, word: &str) -> impl Iterator<Item = File> {
        let is_file = word.len() < MAX_PATH_BYTES && !HARMLESS_DEVICES.contains(&word);
        let folders = line.folders.iter().filter(move |_| is_file);
        folders.map(move |folder| self.links.follow(&self.policy.places.locate(folder, word)))
    }
}

/// The paths that an argument may hold: itself, then as in `--file=a`, `HEAD:a`, `@a` and `-fa`.
fn paths_in(word: &Word) -> impl Iterator<Item = &str> {
    word.text().into_iter().flat_map(|text| {
        let parts = text.splitn(4, ['=', ':', '@']).skip(1);
        let attached = text.strip_prefix('-').filter(|flag| !flag.starts_with('-'));
        let all = [text].into_iter().chain(parts).chain(attached.and_then(|flag| flag.get(1..)));
        all.filter(|path| !path.is_empty())
    })
}

fn rule_for(command: &Command, length: usize, remedy: fn(Vec<Rule>) -> Remedy) -> Remedy {
    match CommandPattern::first_words(&command.words, length) {
        Some(pattern) => remedy(vec![Rule(Target::Run(pattern))]),
        None => Remedy::Mode(Mode::Trusted),
    }
}
