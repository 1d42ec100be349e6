//! Asking git about the project.

use std::path::PathBuf;

use neo_workspace::git::Repository;

use crate::Brain;

/// The pathspec for everything but Neo's folder.
pub(crate) const OUTSIDE_NEO: &str = ":!.neo";

/// The project's repository, for questions whose failure is as good as an empty answer.
pub(crate) struct Repo(pub(crate) Repository);

impl Brain {
    pub(crate) fn repository(&self) -> Option<Repo> {
        self.root.join(".git").symlink_metadata().ok()?;
        self.git.at(&self.root).ok().map(Repo)
    }
}

impl Repo {
    pub(crate) fn ask(&self, subcommand: &str, args: &[&str]) -> String {
        self.0.text(subcommand, args).unwrap_or_default()
    }

    pub(crate) fn paths(&self, subcommand: &str, args: &[&str]) -> Vec<PathBuf> {
        self.0.paths(subcommand, args).unwrap_or_default()
    }

    /// The tracked files, and the untracked ones that are not ignored.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let mut files = self.paths("ls-files", &["--cached", "--others", "--exclude-standard"]);
        // A file in conflict is listed once for each side.
        files.dedup();
        files
    }

    /// Empty on a detached HEAD.
    pub(crate) fn branch(&self) -> String {
        self.ask("branch", &["--show-current"])
    }

    /// `git status --short`, outside `.neo`.
    pub(crate) fn uncommitted(&self) -> String {
        self.ask("status", &["--porcelain", "--untracked-files=normal", "--", OUTSIDE_NEO])
    }

    pub(crate) fn diff_stat(&self) -> String {
        self.ask("diff", &["--stat", "--no-color", "HEAD", "--", OUTSIDE_NEO])
    }
}
