//! Worktrees, and bringing their work back. The user's index, HEAD and stash are never touched.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use neo_core::BoxError;
use neo_workspace::git::{Git, Repository, output};
use neo_workspace::{dependencies, private, sha256_hex};
use parking_lot::Mutex;

use super::delivery::Delivery;
use super::stage::{Changes, GITLINK, Stage};
use crate::scope::Scope;
use crate::{Host, Settings};

/// The project's own working tree. Every method blocks.
pub(super) struct Checkout {
    git: Git,
    root: PathBuf,
    host: Arc<dyn Host>,
    /// Shared by all teams in the project.
    lock: PathBuf,
    latest: Mutex<Option<Arc<Snapshot>>>,
    /// Later tasks must see these even if git ignores them.
    delivered: Mutex<BTreeSet<PathBuf>>,
}

/// The project at one moment.
pub(super) struct Snapshot {
    /// On top of HEAD, with the files as they stood, so that members see uncommitted work.
    pub(super) commit: String,
    begun: Instant,
    repository: Repository,
    submodules: Vec<PathBuf>,
    dependencies: Vec<PathBuf>,
}

/// A task's own working tree, and its branch.
pub(super) struct Worktree {
    branch: String,
    base: Arc<Snapshot>,
    /// A command could fill the real index with files that it may not write.
    stage: Stage,
}

/// A worktree's work, committed to its branch.
pub(super) struct Sealed {
    pub(super) changes: Changes,
    /// Folders of other repositories, whose contents no commit of this one can hold.
    pub(super) foreign: Vec<PathBuf>,
    /// What commands made that git ignores, and that no build would make again.
    pub(super) ignored: Vec<PathBuf>,
    /// Whether the member committed to its branch and then checked out something else.
    has_left_commits: bool,
}

impl Sealed {
    /// Whether the worktree and its branch hold no work besides `changes`.
    pub(super) fn is_all(&self) -> bool {
        self.foreign.is_empty() && self.ignored.is_empty() && !self.has_left_commits
    }
}

impl Worktree {
    pub(super) fn path(&self) -> &Path {
        &self.stage.root
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    /// They all begin empty.
    fn filled_submodules(&self) -> impl Iterator<Item = &PathBuf> {
        let is_filled =
            |folder: &&PathBuf| self.path().join(folder).read_dir().is_ok_and(|it| it.count() > 0);
        self.base.submodules.iter().filter(is_filled)
    }
}

impl Checkout {
    /// `None` outside git.
    pub(super) fn find(settings: &Settings) -> Option<Self> {
        let Settings { git, root, host, archive, .. } = settings;
        root.join(".git").exists().then(|| Self {
            git: git.clone(),
            root: root.clone(),
            host: host.clone(),
            lock: archive.worktrees().join(format!(".{}", sha256_hex(settings.project()))),
            latest: Mutex::default(),
            delivered: Mutex::default(),
        })
    }

    /// The subjects of the latest commits, one on a line.
    pub(super) fn recent_commits(&self) -> String {
        let log =
            |repository: Repository| repository.text("log", &["-5", "--format=%h %<(100,trunc)%s"]);
        let log = self.git.at(&self.root).and_then(log).unwrap_or_default();
        log.lines().map(|line| format!("\n- {}", line.trim_end())).collect()
    }

    /// Git trips over a worktree that is half made, and nobody may see half a delivery.
    fn alone<T>(&self, work: impl FnOnce() -> Result<T, BoxError>) -> Result<T, BoxError> {
        let lock = private::open_to_append(&self.lock)?;
        lock.lock()?;
        let done = work();
        // Closing it is not enough while a child that is being started shares it.
        lock.unlock()?;
        done
    }

    /// In a commit, any command could read a file that the rules keep from the model.
    fn fill(&self, stage: &Stage) -> Result<(), BoxError> {
        let hidden = |path: &Path| self.host.hides(&self.root.join(path));
        stage.fill(&*self.delivered.lock(), hidden).map(drop)
    }

    fn commit(&self, subject: &str) -> Result<(Stage, String), BoxError> {
        let stage = Stage::open(&self.git, &self.root)?;
        self.alone(|| self.fill(&stage))?;
        stage.commit(subject, &[]).map(|commit| (stage, commit))
    }

    /// The project as it has stood at some time since `asked`. Members that start together share one.
    pub(super) fn snapshot(&self, asked: Instant) -> Result<Arc<Snapshot>, BoxError> {
        let mut latest = self.latest.lock();
        if let Some(snapshot) = latest.as_ref().filter(|it| it.begun >= asked) {
            return Ok(snapshot.clone());
        }
        let begun = Instant::now();
        let (Stage { repository, .. }, commit) =
            self.commit("Work in progress when the task began")?;
        let folders = repository.paths("ls-tree", &["-r", "-d", &commit])?;
        let submodule = |entry: &PathBuf| {
            Some(entry.to_str()?.strip_prefix(GITLINK)?.split_once('\t')?.1.into())
        };
        let submodules = folders.iter().filter_map(submodule).collect();
        let dependencies = dependencies::ignored(&repository)?;
        let snapshot = Snapshot { commit, begun, repository, submodules, dependencies };
        Ok(latest.insert(snapshot.into()).clone())
    }

    /// What has changed in the project since `base`.
    pub(super) fn changes_since(&self, base: &Snapshot) -> Result<Changes, BoxError> {
        let (stage, commit) = self.commit("Work in progress when the task ended")?;
        stage.changes(&base.commit, commit)
    }

    /// A worktree with the files of `base`.
    pub(super) fn add(
        &self,
        base: Arc<Snapshot>,
        path: &Path,
        branch: String,
    ) -> Result<Worktree, BoxError> {
        private::create_dir(path)?;
        // The paths that tools report have no links in them.
        let path = path.canonicalize()?;
        let mut add = base.repository.command("worktree");
        add.args(["add", "--quiet", "--no-checkout", "-b", &branch]).arg(&path).arg(&base.commit);
        self.alone(|| Ok(output(&mut add)?))?;
        let worktree = Worktree { stage: Stage::open(&self.git, &path)?, branch, base };
        let Worktree { stage, base, .. } = &worktree;
        let furnish = || {
            stage.git.text("read-tree", &["--reset", "-u", &base.commit])?;
            stage.publish()?;
            let link = |it: &PathBuf| dependencies::link(&self.root.join(it), &path.join(it));
            Ok(base.dependencies.iter().try_for_each(link)?)
        };
        furnish().inspect_err(|_: &BoxError| drop(self.discard(&worktree, stage)))?;
        Ok(worktree)
    }

    /// Commits all that is in `worktree` to its branch, the `written` files even if git ignores them.
    pub(super) fn seal(
        &self,
        worktree: &Worktree,
        written: &BTreeSet<PathBuf>,
        subject: &str,
    ) -> Result<Sealed, BoxError> {
        let (stage, branch) = (worktree.stage.reopen(&self.git)?, worktree.reference());
        let mut foreign: Vec<_> = worktree.filled_submodules().cloned().collect();
        let is_foreign = |path: &Path| foreign.iter().any(|folder| path.starts_with(folder));
        let nested = stage.fill(written.iter().filter(|path| path.is_relative()), is_foreign)?;
        foreign.extend(nested);
        let mut ignored = stage.ignored()?;
        ignored.retain(|path| !dependencies::is_regenerated(path));
        let left =
            stage.git.text("rev-list", &["-1", &branch, "--not", "HEAD", &worktree.base.commit]);
        let has_left_commits = !left.is_ok_and(|commits| commits.is_empty());
        let tip = stage.commit(subject, &[&branch])?;
        if tip != worktree.base.commit {
            stage.git.text("update-ref", &[&branch, &tip])?;
            // This only keeps `git status` there truthful.
            stage.publish().ok();
        }
        let changes = stage.changes(&worktree.base.commit, tip)?;
        Ok(Sealed { changes, foreign, ignored, has_left_commits })
    }

    /// Merges what `scope` covers of `changes` into the project. After a conflict it changes
    /// nothing, and returns the files in the way.
    pub(super) fn deliver(
        &self,
        Changes { base, tip, files: all }: Changes,
        scope: Option<&Scope>,
    ) -> Result<Vec<PathBuf>, BoxError> {
        let covered = all.iter().filter(|file| scope.is_none_or(|scope| scope.covers(file)));
        let files: BTreeSet<_> = covered.cloned().collect();
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let stage = Stage::open(&self.git, &self.root)?;
        let patch = stage.patch(&base, &tip, files.iter().filter(|_| files.len() < all.len()))?;
        let gitlink = format!("new file mode {GITLINK}");
        if patch.split(|byte| *byte == b'\n').any(|line| line == gitlink.as_bytes()) {
            return Err("it holds a nested repository".into());
        }
        let delivery = Delivery { base, patch, files };
        self.alone(|| {
            let conflicts = delivery.merge(&stage, || self.fill(&stage))?;
            if conflicts.is_empty() {
                self.delivered.lock().extend(delivery.files);
            }
            Ok(conflicts)
        })
    }

    /// Removes a worktree and its branch, unless it holds anything that is not sealed.
    pub(super) fn remove(&self, worktree: &Worktree) -> Result<(), BoxError> {
        let stage = worktree.stage.reopen(&self.git)?;
        if worktree.filled_submodules().count() + stage.unstaged()?.len() > 0 {
            return Err("it holds work".into());
        }
        self.discard(worktree, &stage)
    }

    /// As `git worktree remove` does, without its three processes.
    fn discard(&self, worktree: &Worktree, stage: &Stage) -> Result<(), BoxError> {
        self.alone(|| {
            stage.git.text("update-ref", &["-d", &worktree.reference()])?;
            Ok(fs::remove_dir_all(&stage.git_dir)?)
        })?;
        fs::remove_dir_all(&stage.root).ok();
        // The run's folder goes with its last worktree.
        stage.root.parent().map(fs::remove_dir);
        Ok(())
    }
}
