//! Worktrees, and bringing their work back.
//!
//! The user's index, HEAD and stash are never touched. Their files change only through one
//! `git apply`, which does all of a patch or nothing.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use neo_core::BoxError;
use neo_workspace::git::{Git, Repository};
use neo_workspace::{dependencies, private};
use parking_lot::Mutex;

use super::stage::{Changes, Index, Stage};
use crate::{Host, Scope, Settings};

/// The project's own working tree. Every method blocks.
pub(super) struct Checkout {
    git: Git,
    root: PathBuf,
    host: Arc<dyn Host>,
    /// Git trips over a worktree that is half made, and deliveries must not interleave.
    one_at_a_time: Mutex<()>,
    /// The latest snapshot, and when it was begun.
    latest: Mutex<Option<(Instant, String)>>,
}

/// A task's own working tree, and its branch.
#[derive(Clone)]
pub(super) struct Worktree {
    pub(super) path: PathBuf,
    pub(super) branch: String,
    /// The commit that it began at.
    pub(super) base: String,
    /// Its index as it began. A command could fill the real one with files that it may not write.
    index: Arc<Index>,
}

impl Checkout {
    /// `None` outside git.
    pub(super) fn find(Settings { git, root, host, .. }: &Settings) -> Option<Self> {
        root.join(".git").exists().then(|| Self {
            git: git.clone(),
            root: root.clone(),
            host: host.clone(),
            one_at_a_time: Mutex::default(),
            latest: Mutex::default(),
        })
    }

    /// The subjects of the latest commits, one on a line.
    pub(super) fn recent_commits(&self) -> String {
        let log =
            |repository: Repository| repository.text("log", &["-5", "--format=%h %<(100,trunc)%s"]);
        let log = self.git.at(&self.root).and_then(log).unwrap_or_default();
        log.lines().map(|line| format!("\n- {}", line.trim_end())).collect()
    }

    /// In a commit, any command could read a file that the rules keep from the model.
    fn stage(&self) -> Result<Stage, BoxError> {
        let repository = self.git.at(&self.root)?;
        let index = Index::copy(&repository, &self.root)?;
        Stage::of(repository, index, |path| self.host.hides(&self.root.join(path)))
    }

    /// A commit on top of HEAD with the files as they stand, so that members see uncommitted work.
    pub(super) fn snapshot(&self) -> Result<String, BoxError> {
        let (asked, mut latest) = (Instant::now(), self.latest.lock());
        // Members that start together share one.
        if let Some((_, commit)) = latest.as_ref().filter(|(begun, _)| *begun > asked) {
            return Ok(commit.clone());
        }
        let (_alone, begun) = (self.one_at_a_time.lock(), Instant::now());
        let commit = self.stage()?.commit("Work in progress when the task began", &[])?;
        Ok(latest.insert((begun, commit)).1.clone())
    }

    /// What has changed in the project since the snapshot `base`.
    pub(super) fn changes_since(&self, base: &str) -> Result<Changes, BoxError> {
        let _alone = self.one_at_a_time.lock();
        let stage = self.stage()?;
        stage.changes(base, stage.commit("Work in progress when the task ended", &[])?)
    }

    /// A worktree with the project's files as they stand.
    pub(super) fn add(&self, path: PathBuf, branch: String) -> Result<Worktree, BoxError> {
        let base = self.snapshot()?;
        private::create_dir(&path)?;
        let repository = self.git.at(&self.root)?;
        let args = ["add", "--quiet", "-b", &branch].map(OsStr::new);
        let alone = self.one_at_a_time.lock();
        repository.run("worktree", args.into_iter().chain([path.as_ref(), base.as_ref()]))?;
        drop(alone);
        dependencies::link_ignored(&repository, &self.root, &path)?;
        let index = Index::copy(&self.git.at(&path)?, &path)?;
        Ok(Worktree { path, branch, base, index })
    }

    /// Commits all that is in `worktree` to its branch, the `written` files even if git ignores them.
    pub(super) fn seal(
        &self,
        worktree: &Worktree,
        written: &[PathBuf],
        subject: &str,
    ) -> Result<Changes, BoxError> {
        let stage = Stage::of(self.git.at(&worktree.path)?, worktree.index.clone(), |_| false)?;
        let present = written.iter().filter(|path| worktree.path.join(path).exists());
        let list: Vec<u8> =
            present.flat_map(|it| [it.as_os_str().as_bytes(), b"\0"].concat()).collect();
        if !list.is_empty() {
            stage.feed("update-index", &["--add", "-z", "--stdin"], &list)?;
        }
        let branch = format!("refs/heads/{}", worktree.branch);
        let tip = stage.commit(subject, &[&branch])?;
        if tip != worktree.base {
            stage.ask("update-ref", &[&branch, &tip])?;
            // Only a clean worktree can be removed. Its work is safe either way.
            stage.ask("symbolic-ref", &["HEAD", &branch]).ok();
            stage.repository.run("reset", ["--quiet"]).ok();
        }
        stage.changes(&worktree.base, tip)
    }

    /// Merges what `scope` covers of `changes` into the project. If that cannot be done it changes
    /// nothing, and returns the files in the way.
    pub(super) fn deliver(
        &self,
        changes: &Changes,
        scope: Option<&Scope>,
    ) -> Result<Vec<PathBuf>, BoxError> {
        let Changes { base, tip, files } = changes;
        let (wanted, strays): (Vec<_>, Vec<_>) =
            files.iter().cloned().partition(|file| scope.is_none_or(|scope| scope.covers(file)));
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let _alone = self.one_at_a_time.lock();
        let stage = self.stage()?;
        let ours = stage.ask("write-tree", &[])?;
        let patch = stage.patch(base, tip, if strays.is_empty() { &[] } else { &wanted })?;
        if patch.split(|byte| *byte == b'\n').any(|line| line == b"new file mode 160000") {
            return Err("it holds a nested repository".into());
        }
        let merge = || {
            stage.feed("apply", &["--cached", "--3way", "--whitespace=nowarn"], &patch)?;
            let merged = stage.ask("write-tree", &[])?;
            if merged != ours {
                stage.feed(
                    "apply",
                    &["--whitespace=nowarn"],
                    &stage.patch(&ours, &merged, &[])?,
                )?;
            }
            Ok(Vec::new())
        };
        merge().or_else(|error: BoxError| {
            let moved = stage.changes(base, ours)?.files;
            let both: Vec<_> = wanted.into_iter().filter(|file| moved.contains(file)).collect();
            if both.is_empty() { Err(error) } else { Ok(both) }
        })
    }

    /// Removes a worktree and its branch. Git refuses if it holds anything that is not sealed.
    pub(super) fn remove(&self, Worktree { path, branch, .. }: &Worktree) -> Result<(), BoxError> {
        let repository = self.git.at(&self.root)?;
        let _alone = self.one_at_a_time.lock();
        repository.run("worktree", [OsStr::new("remove"), path.as_ref()])?;
        repository.run("update-ref", ["-d", &format!("refs/heads/{branch}")])?;
        // The run's folder goes with its last worktree.
        path.parent().map(fs::remove_dir);
        Ok(())
    }
}
