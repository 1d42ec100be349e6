//! `read_file`, `write_file` and `edit_file`.

mod document;
mod edit;
mod matching;
mod nearest;
mod page;
mod read;
mod restyle;
mod write;

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neo_core::{
    BoxError, Conversation, Diff, Effect, Label, Layer, Link, Plan, Preview, Step, ToolResult,
};
use neo_workspace::{Workspace, diff};
use parking_lot::Mutex;

use crate::disk;
use document::Document;
pub(crate) use edit::EditFile;
pub(crate) use read::ReadFile;
pub(crate) use write::WriteFile;

/// What the three tools share: the workspace, and what the model last saw of each file.
pub(crate) struct Files {
    workspace: Arc<Workspace>,
    seen: Mutex<HashMap<PathBuf, Fingerprint>>,
}

/// Stands for a file's bytes. It comes out the same however they are split.
#[derive(Clone, Default)]
struct Fingerprint(DefaultHasher);

impl Fingerprint {
    fn of(bytes: &[u8]) -> Self {
        let mut fingerprint = Self::default();
        fingerprint.0.write(bytes);
        fingerprint
    }

    fn matches(&self, other: &Self) -> bool {
        self.0.finish() == other.0.finish()
    }
}

/// A change that has been worked out but not made.
struct Change {
    path: PathBuf,
    /// The file as it is, if there is one.
    old: Option<Document>,
    text: Vec<u8>,
    edits: Vec<diff::Edit>,
    /// What the model is told once it is made.
    report: String,
}

impl Files {
    pub(crate) fn new(workspace: Arc<Workspace>) -> Self {
        Self { workspace, seen: Mutex::default() }
    }

    fn plan(&self, verb: &str, path: &Path, effects: Vec<Effect>) -> Plan {
        Plan { label: Label::new(verb, self.workspace.show(path)), effects }
    }

    /// Whether the file has changed since the model last read or wrote it.
    fn is_stale(&self, path: &Path, now: &Document) -> bool {
        self.seen.lock().get(path).is_some_and(|seen| !seen.matches(&now.fingerprint))
    }

    fn diff(&self, change: &Change) -> Diff {
        let old = change.old.as_ref().map_or(&[][..], |old| &old.text);
        diff::between(self.workspace.show(&change.path), old, &change.text, &change.edits)
    }

    fn preview(&self, change: &Change) -> Option<Preview> {
        Some(Preview::Diff(self.diff(change)))
    }

    fn apply(&self, change: Change) -> Result<ToolResult, BoxError> {
        let diff = self.diff(&change);
        let Change { path, old, text, report, .. } = change;
        // An edit does not show the model what someone else changed, so such a file stays stale.
        let is_stale = old.as_ref().is_some_and(|old| self.is_stale(&path, old));
        let (written, bytes) = match old {
            Some(old) => {
                let bytes = old.encode(text);
                (disk::replace(&path, &bytes), bytes)
            }
            None => (disk::create(&path, &text), text),
        };
        written.map_err(|error| self.cannot("write", &path, error))?;
        if !is_stale {
            self.seen.lock().insert(path, Fingerprint::of(&bytes));
        }
        let result = ToolResult::ok(report);
        let result = result.with_summary(format!("+{} -{}", diff.added, diff.removed));
        Ok(ToolResult { diff: Some(diff), ..result })
    }

    fn cannot(&self, verb: &str, path: &Path, reason: impl Display) -> BoxError {
        format!("Cannot {verb} {}: {reason}.", self.workspace.show(path)).into()
    }

    /// As [`cannot`](Self::cannot), suggesting what may have been meant by a missing file.
    fn cannot_open(&self, verb: &str, path: &Path, error: &io::Error) -> BoxError {
        if error.kind() != ErrorKind::NotFound {
            return self.cannot(verb, path, error);
        }
        let from_root = path.strip_prefix(self.workspace.cwd()).ok();
        let from_root = from_root.map(|relative| self.workspace.root().join(relative));
        let meant = from_root.filter(|path| path.is_file()).or_else(|| nearest::sibling(path));
        let hint = meant.map(|path| format!(" Did you mean {}?", self.workspace.show(&path)));
        format!("{} does not exist.{}", self.workspace.show(path), hint.unwrap_or_default()).into()
    }
}

impl Layer for Files {
    /// Takes what the model has seen from its history, since the user may have changed a file
    /// while the session lay saved. A file that its last call did not show whole counts as changed.
    fn on_conversation(&self, conversation: &Conversation, _: &Link) {
        let uses: Vec<_> = conversation.unabridged_steps().flat_map(Step::tool_uses).collect();
        let (mut seen, mut spellings) = (HashMap::new(), HashSet::new());
        for used in uses.into_iter().rev().filter(|used| !used.result.is_error()) {
            let input = &used.call.input;
            let text = match used.call.name.as_str() {
                "read_file" => &used.result.text,
                "write_file" | "edit_file" => input["content"].as_str().unwrap_or_default(),
                _ => continue,
            };
            let path = input["path"].as_str().filter(|path| spellings.insert(*path));
            if let Some(path) = path.and_then(|path| self.workspace.writable(path).ok()) {
                seen.entry(path).or_insert_with(|| Fingerprint::of(text.as_bytes()));
            }
        }
        *self.seen.lock() = seen;
    }
}
