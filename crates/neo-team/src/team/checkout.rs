//! Worktrees, and bringing their work back.
//!
//! The user's index, HEAD and stash are never touched. Their files change only through one
//! `git apply`, which does all of a patch or nothing.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use neo_core::BoxError;
use neo_workspace::git::{Git, Repository};
use tempfile::TempDir;

use crate::{Host, Scope, Settings, lock};

/// The project's own working tree. Every method blocks.
pub(super) struct Checkout {
    git: Git,
    root: PathBuf,
    host: Arc<dyn Host>,
    /// Git trips over a worktree that is half made, and deliveries must not interleave.
    one_at_a_time: Mutex<()>,
}

/// A task's own working tree, and its branch.
#[derive(Clone)]
pub(super) struct Worktree {
    pub(super) path: PathBuf,
    pub(super) branch: String,
    /// The commit that it began at.
    pub(super) base: String,
}

/// The difference between two commits.
#[derive(Clone)]
pub(super) struct Changes {
    pub(super) base: String,
    pub(super) tip: String,
    pub(super) files: Vec<PathBuf>,
}

impl Checkout {
    /// `None` outside git.
    pub(super) fn find(Settings { git, root, host, .. }: &Settings) -> Option<Self> {
        root.join(".git").exists().then(|| Self {
            git: git.clone(),
            root: root.clone(),
            host: host.clone(),
            one_at_a_time: Mutex::default(),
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
        Stage::of(&self.git, &self.root, |path| self.host.hides(path))
    }

    /// A commit on top of HEAD with the files as they stand, so that members see uncommitted work.
    pub(super) fn snapshot(&self) -> Result<String, BoxError> {
        let _alone = lock(&self.one_at_a_time);
        self.stage()?.commit("Work in progress when the task began", &[])
    }

    /// What has changed in the project since the snapshot `base`.
    pub(super) fn changes_since(&self, base: &str) -> Result<Changes, BoxError> {
        let _alone = lock(&self.one_at_a_time);
        let stage = self.stage()?;
        stage.changes(base, stage.commit("Work in progress when the task ended", &[])?)
    }

    pub(super) fn add(&self, Worktree { path, branch, base }: &Worktree) -> Result<(), BoxError> {
        neo_workspace::atomic::create_private_dir(path)?;
        let repository = self.git.at(&self.root)?;
        let args = ["add", "--quiet", "-b", branch].map(OsStr::new);
        let alone = lock(&self.one_at_a_time);
        repository.run("worktree", args.into_iter().chain([path.as_ref(), base.as_ref()]))?;
        drop(alone);
        Ok(neo_workspace::dependencies::link_ignored(&repository, &self.root, path)?)
    }

    /// Commits all that is in `worktree` to its branch, the `written` files even if git ignores them.
    pub(super) fn seal(
        &self,
        worktree: &Worktree,
        written: &[PathBuf],
        subject: &str,
    ) -> Result<Changes, BoxError> {
        let stage = Stage::of(&self.git, &worktree.path, |_| false)?;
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
        let _alone = lock(&self.one_at_a_time);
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
        let _alone = lock(&self.one_at_a_time);
        repository.run("worktree", [OsStr::new("remove"), path.as_ref()])?;
        repository.run("update-ref", ["-d", &format!("refs/heads/{branch}")])?;
        // The run's folder goes with its last worktree.
        path.parent().map(fs::remove_dir);
        Ok(())
    }
}

/// A working tree's files, staged in an index of our own.
struct Stage {
    repository: Repository,
    scratch: TempDir,
}

impl Stage {
    /// Leaves out nested repositories, and changes to the files that are `hidden`.
    fn of(git: &Git, folder: &Path, hidden: impl Fn(&Path) -> bool) -> Result<Self, BoxError> {
        let repository = git.at(folder)?;
        let index = repository.run("rev-parse", ["--git-path", "index"])?;
        let index = folder.join(OsStr::from_bytes(index.trim_ascii_end()));
        let stage = Self { repository, scratch: tempfile::tempdir()? };
        // The copy spares hashing unchanged files. Git tells which those are by its time, too.
        if let Ok(written) = index.metadata().and_then(|found| found.modified()) {
            fs::copy(index, stage.index())?;
            File::open(stage.index())?.set_modified(written)?;
        }
        let changed = stage
            .repository
            .paths("ls-files", &["--modified", "--others", "--exclude-standard"])?;
        let left_out = changed.iter().filter(|path| {
            path.as_os_str().as_bytes().ends_with(b"/") || hidden(&folder.join(path))
        });
        let mut args = Vec::from(["--all", "--", "."].map(OsString::from));
        args.extend(left_out.map(|path| pathspec("exclude,literal", path)));
        if !changed.is_empty() {
            stage.run("add", &args, None)?;
        }
        Ok(stage)
    }

    fn index(&self) -> PathBuf {
        self.scratch.path().join("index")
    }

    /// A commit of what is staged, after HEAD and `others`; or HEAD itself, if it would add nothing.
    fn commit(&self, subject: &str, others: &[&str]) -> Result<String, BoxError> {
        let tree = self.ask("write-tree", &[])?;
        // A repository with no commit yet has no HEAD.
        let known =
            self.ask("rev-parse", &[&["HEAD^{tree}", "HEAD"], others].concat()).unwrap_or_default();
        let mut known: Vec<&str> = known.lines().collect();
        known.dedup();
        if let [heads_tree, head] = known[..]
            && heads_tree == tree
        {
            return Ok(head.into());
        }
        let mut args = vec!["--no-gpg-sign", "-m", subject, &tree];
        args.extend(known.iter().skip(1).flat_map(|parent| ["-p", parent]));
        self.ask("commit-tree", &args)
    }

    fn changes(&self, base: &str, tip: String) -> Result<Changes, BoxError> {
        let differ = || self.repository.paths("diff-tree", &["-r", "--name-only", base, &tip]);
        let files = if base == tip { Vec::new() } else { differ()? };
        Ok(Changes { base: base.into(), tip, files })
    }

    fn patch(&self, from: &str, to: &str, only: &[PathBuf]) -> Result<Vec<u8>, BoxError> {
        let args = ["-r", "-p", "--binary", "--full-index", from, to, "--"].map(OsString::from);
        let args: Vec<_> =
            args.into_iter().chain(only.iter().map(|path| pathspec("literal", path))).collect();
        self.run("diff-tree", &args, None)
    }

    fn ask(&self, subcommand: &str, args: &[&str]) -> Result<String, BoxError> {
        Ok(String::from_utf8_lossy(&self.run(subcommand, args, None)?).trim().into())
    }

    fn feed(&self, subcommand: &str, args: &[&str], input: &[u8]) -> Result<(), BoxError> {
        let mut file = tempfile::tempfile_in(&self.scratch)?;
        file.write_all(input)?;
        file.rewind()?;
        self.run(subcommand, args, Some(file)).map(drop)
    }

    fn run(
        &self,
        subcommand: &str,
        args: &[impl AsRef<OsStr>],
        input: Option<File>,
    ) -> Result<Vec<u8>, BoxError> {
        let mut command = self.repository.command(subcommand);
        command.args(args).env("GIT_INDEX_FILE", self.index());
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Neo");
            command.env(format!("GIT_{role}_EMAIL"), "neo@localhost");
        }
        if let Some(input) = input {
            command.stdin(input);
        }
        let output = command.output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        output
            .status
            .success()
            .then_some(output.stdout)
            .ok_or_else(|| format!("git {subcommand}: {}", said.trim()).into())
    }
}

fn pathspec(magic: &str, path: &Path) -> OsString {
    [format!(":({magic})").as_ref(), path.as_os_str()].into_iter().collect()
}
