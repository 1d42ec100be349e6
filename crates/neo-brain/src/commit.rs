//! Committing the brain, and only the brain.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use neo_core::BoxError;

use crate::Brain;
use crate::brain::BRAIN_PATH;

/// In the git directory, each says that the user is in the middle of something.
const BUSY: [&str; 8] = [
    "rebase-merge",
    "rebase-apply",
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "sequencer",
    "BISECT_LOG",
    "index.lock",
];

impl Brain {
    pub(crate) fn wants_commits(&self) -> bool {
        self.own("no-auto-commit").symlink_metadata().is_err()
    }

    /// Commits what has changed in the brain, and says whether it did.
    pub(crate) fn commit(&self) -> Result<bool, BoxError> {
        let repo = (self.exists() && self.wants_commits()).then(|| self.repository());
        let Some(repo) = repo.flatten() else { return Ok(false) };
        let changes = ["--porcelain", "--untracked-files=all", "--", BRAIN_PATH];
        if repo.ask("status", &changes).is_empty() {
            return Ok(false);
        }
        let git_dir = self.root.join(repo.ask("rev-parse", &["--git-dir"]));
        if repo.branch().is_empty() || BUSY.iter().any(|name| git_dir.join(name).exists()) {
            return Ok(false);
        }
        let index = git_dir.join("index");
        let before = index.exists().then(|| fs::read(&index)).transpose()?;
        let message = format!("neo: brain sync {}", self.now().date());
        let committed = repo.0.run("add", ["--all", "--", BRAIN_PATH]).and_then(|_| {
            repo.0.run("commit", ["--no-verify", "--only", "-m", &message, "--", BRAIN_PATH])
        });
        if committed.is_err() {
            restore(&index, before)?;
        }
        Ok(committed.map(|_| true)?)
    }
}

/// Goes through git's own lock, so that no other git's work is lost.
fn restore(index: &Path, contents: Option<Vec<u8>>) -> io::Result<()> {
    let Some(contents) = contents else { return fs::remove_file(index) };
    let lock = index.with_extension("lock");
    let written = File::create_new(&lock)?.write_all(&contents);
    written.and_then(|()| fs::rename(&lock, index)).inspect_err(|_| drop(fs::remove_file(&lock)))
}
