//! Keeping the contents of secret files out of what a confined command prints.
//!
//! Tests and servers must be able to read `.env`, so the sandbox leaves it open. This guards
//! against showing it by accident, and not against a command that encodes it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use neo_core::{Masks, REDACTED};
use neo_workspace::read_text;

use super::Policy;

/// A shorter value, such as `development`, is hidden only where it stands behind its name.
const MIN_LONE_BYTES: usize = 16;
const MAX_NAMES: usize = 1000;
const MAX_FOLDERS: usize = 8;
const MAX_SECRETS: usize = 1000;

impl Policy {
    /// Masks the values of each hidden file that `command` names, or that begins a line of its
    /// `output` as in grep's.
    pub fn mask_secrets(&self, command: &str, cwd: &Path, output: &mut String) {
        if !output.lines().any(|line| line.len() >= MIN_LONE_BYTES || line.contains('=')) {
            return;
        }
        for file in self.hidden_among(named_files(command, cwd, output)) {
            let Ok(Some(text)) = read_text(&file) else { continue };
            let mut secrets = Masks::default();
            for (secret, mask) in text.lines().flat_map(masks).take(MAX_SECRETS) {
                secrets.add(secret, &mask);
            }
            if let Cow::Owned(masked) = secrets.apply(output) {
                *output = masked;
                *output += &format!(
                    "\n[{} may hold secrets, so its values are hidden here. The file is unchanged, \
                     and programs read it as it is. To see it, use read_file, which asks the user.]",
                    self.places.workspace.show(&file)
                );
            }
        }
    }
}

/// Each text that gives away this line of a secret file, with what to show in its place.
fn masks(line: &str) -> Vec<(&str, String)> {
    let is_comment = line.starts_with('#');
    let line = line.trim().trim_start_matches('#').trim_start().trim_start_matches("export ");
    let is_name =
        |name: &str| name.trim().chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    // The padding of base64 is no assignment.
    let assignment =
        line.split_once('=').filter(|(name, value)| is_name(name) && !value.starts_with('='));
    let (named, lone) = match assignment {
        // A last line of base64, unless it reads as a variable that is not set.
        Some((name, "")) => (None, name.chars().any(char::is_lowercase).then_some(line)),
        Some((name, value)) => {
            let value = value.split(" #").next().unwrap_or(value).trim().trim_matches(['"', '\'']);
            (Some((line, format!("{name}={REDACTED}"))), Some(value))
        }
        None => (None, (!is_comment).then_some(line)),
    };
    let lone = lone.filter(|text| text.len() >= MIN_LONE_BYTES);
    named.into_iter().chain(lone.map(|text| (text, REDACTED.into()))).collect()
}

/// The files that these words could mean. To take a few too many does no harm, so nothing is parsed.
fn named_files(command: &str, cwd: &Path, output: &str) -> BTreeSet<PathBuf> {
    let words = command.split(|c: char| c.is_whitespace() || "'\"`;&|<>()=:".contains(c));
    let words: BTreeSet<&str> = words.filter(|word| !word.is_empty()).take(MAX_NAMES).collect();
    let entered = words.iter().map(|word| cwd.join(word)).filter(|path| path.is_dir());
    let entered = entered.take(if words.contains("cd") { MAX_FOLDERS } else { 0 });
    let sources = output.lines().filter_map(|line| Some(line.split_once(':')?.0));
    let sources: BTreeSet<&str> = sources.filter(|name| !name.contains(' ')).collect();

    let mut files = BTreeSet::new();
    for folder in entered.chain([cwd.into()]) {
        files.extend(words.iter().flat_map(|word| expansions(&folder, word)).take(MAX_NAMES));
        files.extend(sources.iter().take(MAX_NAMES).map(|name| folder.join(name)));
    }
    files.retain(|path| path.is_file());
    files
}

/// `word` in `folder`, or for a glob each name that begins and ends as it does.
fn expansions(folder: &Path, word: &str) -> Vec<PathBuf> {
    let (parent, name) = word.split_at(word.rfind('/').map_or(0, |slash| slash + 1));
    let (Some((start, _)), Some((_, end))) = (name.split_once('*'), name.rsplit_once('*')) else {
        return vec![folder.join(word)];
    };
    let entries = folder.join(parent).read_dir().into_iter().flatten().flatten();
    let fits = |name: &str| {
        name.starts_with(start)
            && name.ends_with(end)
            && (name.starts_with('.') == start.starts_with('.'))
    };
    entries
        .filter(|entry| entry.file_name().to_str().is_some_and(fits))
        .map(|entry| entry.path())
        .collect()
}
