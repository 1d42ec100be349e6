//! Where the work on a project stands.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use neo_core::text::one_line;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::git::Git;

const MAX_LINE_CHARS: usize = 200;

/// The record behind `state.json` and a brain's `CHECKPOINT.md`. It displays as Markdown bullets
/// of bounded size.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProjectState {
    /// The latest phase or tier.
    pub phase: Option<String>,
    /// The files in hand, the latest first.
    pub active_files: Vec<String>,
    /// HEAD's short id and subject.
    pub last_commit: Option<String>,
    /// What failed.
    pub blockers: Vec<String>,
    /// The steps that were still open.
    pub next_actions: Vec<String>,
    /// When this was so.
    pub updated_at: Timestamp,
}

impl ProjectState {
    /// The most files that are kept, and the most entries of any list that are shown.
    pub const MAX_ENTRIES: usize = 20;

    /// With the last commit of the project at `root`, and its uncommitted files: what commands and
    /// subagents changed is known only to git. Blocks.
    #[must_use]
    pub fn with_git_facts(mut self, git: &Git, root: &Path) -> Self {
        let repository = root.join(".git").exists().then(|| git.at(root).ok());
        let Some(repository) = repository.flatten() else { return self };
        self.last_commit = repository.text("log", &["-1", "--format=%h %s"]).ok();
        for path in repository.changed_paths(&["--", ":!.neo"]).unwrap_or_default() {
            let path = path.display().to_string();
            let files = &mut self.active_files;
            if files.len() < Self::MAX_ENTRIES && !files.contains(&path) {
                files.push(path);
            }
        }
        self
    }

    /// Whether anything is left to do.
    pub fn is_unfinished(&self) -> bool {
        !self.blockers.is_empty() || !self.next_actions.is_empty()
    }
}

impl fmt::Display for ProjectState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, value) in [("phase", &self.phase), ("last commit", &self.last_commit)] {
            if let Some(value) = value {
                writeln!(f, "- {name}: {}", one_line(value, MAX_LINE_CHARS))?;
            }
        }
        let lists = [
            ("next actions", &self.next_actions),
            ("blockers", &self.blockers),
            ("active files", &self.active_files),
        ];
        for (name, entries) in lists.into_iter().filter(|(_, entries)| !entries.is_empty()) {
            writeln!(f, "- {name}:")?;
            for entry in entries.iter().take(Self::MAX_ENTRIES) {
                writeln!(f, "  - {}", one_line(entry, MAX_LINE_CHARS))?;
            }
            if entries.len() > Self::MAX_ENTRIES {
                writeln!(f, "  - and {} more", entries.len() - Self::MAX_ENTRIES)?;
            }
        }
        Ok(())
    }
}

/// A session's one [`ProjectState`]. Clones share it.
#[derive(Debug, Clone, Default)]
pub struct SharedState(Arc<Mutex<ProjectState>>);

impl SharedState {
    /// The record as it is now.
    pub fn get(&self) -> ProjectState {
        self.0.lock().clone()
    }

    /// Replaces it.
    pub fn set(&self, state: ProjectState) {
        *self.0.lock() = state;
    }
}
