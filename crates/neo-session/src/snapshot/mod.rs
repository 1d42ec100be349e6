//! Copies of a workspace's files, kept under Neo's home folder.
//!
//! Each workspace has a folder with `objects`, which holds each distinct content once under its
//! hash, and an `index` of the files last seen, so that only those that changed are read again.
//! Nothing here writes to a repository, or depends on there being one.

mod objects;
mod prune;
mod walk;

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};
use neo_workspace::git::Git;
use neo_workspace::{private, real_path, threads};
use serde::{Deserialize, Serialize};

pub(crate) use objects::{Digest, Version};

const MIB: u64 = 1024 * 1024;

/// How much is kept.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// A larger file is noticed when it changes, but cannot be restored.
    pub file_bytes: u64,
    /// A workspace with more files and folders gets no snapshot.
    pub tree_files: usize,
    /// Nor does one whose files take more room than this.
    pub tree_bytes: u64,
    /// The room for all workspaces together. The oldest copies go first.
    pub total_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 32 * MIB,
            tree_files: 200_000,
            tree_bytes: 1024 * MIB,
            total_bytes: 2048 * MIB,
        }
    }
}

/// Why there is no snapshot.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum SnapshotError {
    #[error("the home folder is not a project")]
    NotAProject,
    #[error("the workspace has over {0} files; add the generated ones to .gitignore")]
    TooManyFiles(usize),
    #[error("the workspace holds over {} MiB; add what is generated to .gitignore", .0 / MIB)]
    TooLarge(u64),
    #[error("the snapshot failed: {0}")]
    Io(Arc<io::Error>),
}

impl From<io::Error> for SnapshotError {
    fn from(error: io::Error) -> Self {
        Self::Io(Arc::new(error))
    }
}

/// The copies of one workspace.
#[derive(Clone)]
pub struct Snapshots {
    pub(crate) root: PathBuf,
    neo_home: PathBuf,
    folder: PathBuf,
    is_project: bool,
    git: Git,
    limits: Limits,
    /// The room taken by copies that the `size` file does not count yet.
    uncounted_bytes: Arc<AtomicU64>,
}

/// A workspace at one moment. Paths are relative to its root.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// In the order of their paths.
    files: Vec<(String, Seen)>,
    /// Files and whole folders that were not looked at.
    pub(crate) skipped: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Seen {
    /// `None` if the file was so fresh that it could change again and keep its stamp.
    stamp: Option<Stamp>,
    version: Version,
}

/// Changes whenever a file does.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Stamp {
    size: u64,
    inode: u64,
    modified: (i64, i64),
    changed: (i64, i64),
    mode: u32,
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        Self {
            size: metadata.len(),
            inode: metadata.ino(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
            mode: metadata.mode(),
        }
    }
}

impl Snapshot {
    /// The paths at which the two do not have the same thing. Some come twice.
    pub(crate) fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        let (ours, theirs) = (&self.files, &other.files);
        replaced(ours, theirs).chain(replaced(theirs, ours)).map(|(path, _)| path)
    }

    /// What was at `path`: `Some(None)` for nothing, and `None` if that is not known.
    pub(crate) fn get(&self, path: &str) -> Option<Option<Version>> {
        if let Ok(index) = self.files.binary_search_by_key(&path, |(path, _)| path) {
            return Some(Some(self.files[index].1.version));
        }
        (!lineage(path).any(|outer| self.skipped.contains(outer))).then_some(None)
    }
}

/// Finds paths among sorted `files`, in one pass, provided that they are asked for in order.
fn in_order<'a>(files: &'a [(impl AsRef<str>, Seen)]) -> impl FnMut(&str) -> Option<&'a Seen> {
    let mut rest = files.iter().peekable();
    move |wanted| {
        while rest.next_if(|(path, _)| path.as_ref() < wanted).is_some() {}
        rest.next_if(|(path, _)| path.as_ref() == wanted).map(|(_, seen)| seen)
    }
}

/// The `old` files of which `new` has another version, or none.
fn replaced<'a, P: AsRef<str>>(
    old: &'a [(P, Seen)],
    new: &'a [(String, Seen)],
) -> impl Iterator<Item = &'a (P, Seen)> {
    let mut find = in_order(new);
    old.iter()
        .filter(move |(path, old)| find(path.as_ref()).is_none_or(|new| new.version != old.version))
}

/// The folders that lead to `path`, outermost first, and then `path`.
pub(crate) fn lineage(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(index, _)| &path[..index]).chain([path])
}

impl Snapshots {
    /// The copies of the workspace at `root`. None are made if that is the user's `home` or above
    /// it. `git` is asked only which ignored files a repository tracks all the same.
    pub fn new(neo_home: &Path, root: &Path, home: Option<&Path>, git: Git) -> Self {
        let (root, neo_home) = (real_path(root), real_path(neo_home));
        let holds_home = home.is_some_and(|home| real_path(home).starts_with(&root));
        let name = Digest::of(root.as_os_str().as_encoded_bytes()).to_string();
        Self {
            is_project: root.parent().is_some() && root.to_str().is_some() && !holds_home,
            folder: neo_home.join("snapshots").join(name),
            root,
            neo_home,
            git,
            limits: Limits::default(),
            uncounted_bytes: Arc::default(),
        }
    }

    /// Keeps this much instead.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    pub(crate) fn check_project(&self) -> Result<(), SnapshotError> {
        if self.is_project { Ok(()) } else { Err(SnapshotError::NotAProject) }
    }

    /// `path` from the root, if it is one whose changes can be taken back.
    pub(crate) fn relative(&self, path: &Path) -> Option<String> {
        let relative = path.strip_prefix(&self.root).ok().filter(|_| self.is_project)?;
        let is_plain = |part| matches!(part, std::path::Component::Normal(name) if name != ".git");
        let is_covered = relative.components().all(is_plain) && !path.starts_with(&self.neo_home);
        relative.to_str().filter(|name| is_covered && !name.is_empty()).map(str::to_owned)
    }

    /// Copies whatever has changed since the last snapshot, and makes room for it.
    pub(crate) fn take(&self) -> Result<Snapshot, SnapshotError> {
        self.check_project()?;
        let lock = self.lock()?;
        // The file system's own clock, which is the one that stamps the files.
        lock.set_modified(SystemTime::now())?;
        let began = lock.metadata()?.ctime();

        let walk::Tree { found, skipped } = self.walk()?;
        let index_path = self.folder.join("index");
        let index = fs::read(&index_path).unwrap_or_default();
        let known = parse_index(&index);
        // Should the process end midway, the missing file has the copies counted afresh.
        let size = self.counted_size();
        fs::remove_file(self.folder.join("size")).ok();
        let files = self.copy_unknown(found, &known, began)?;

        let entries = files.iter().map(|(path, seen)| (path.as_str(), *seen));
        if !entries.eq(known.iter().copied()) {
            // What was just replaced is what an undo will ask for, however old the copy.
            replaced(&known, &files).for_each(|(_, seen)| self.renew(seen.version));
            let draft = index_path.with_extension("new");
            fs::write(&draft, postcard::to_stdvec(&files).map_err(io::Error::other)?)?;
            fs::rename(draft, index_path)?;
        }
        self.settle_size(size)?;
        Ok(Snapshot { files, skipped })
    }

    /// The version of each of the `found` files. Those that are not `known` by their stamp are
    /// copied, in a snapshot that `began` in this second.
    fn copy_unknown(
        &self,
        found: Vec<(String, Stamp)>,
        known: &[(&str, Seen)],
        began: i64,
    ) -> io::Result<Vec<(String, Seen)>> {
        let mut find = in_order(known);
        let recall =
            |(path, stamp): &(String, Stamp)| find(path).filter(|seen| seen.stamp == Some(*stamp));
        let recalled = Vec::from_iter(found.iter().map(recall));
        let unknown =
            Vec::from_iter(found.iter().zip(&recalled).filter(|(_, seen)| seen.is_none()));
        let mut copies =
            threads::map(&unknown, |((path, stamp), _)| self.copy(path, *stamp)).into_iter();

        let mut files = Vec::with_capacity(found.len());
        for ((path, stamp), seen) in found.into_iter().zip(recalled) {
            if let Some(seen) = seen {
                files.push((path, *seen));
            } else if let Some(version) = copies.next().transpose()?.flatten() {
                // Some file systems stamp in whole seconds.
                let stamp = (stamp.changed.0 < began - 1).then_some(stamp);
                files.push((path, Seen { stamp, version }));
            }
        }
        Ok(files)
    }

    /// Whether something is at `path` whose last change surely fell in one of `spans`.
    pub(crate) fn changed_within(&self, path: &str, spans: &[Range<Timestamp>]) -> bool {
        self.root.join(path).symlink_metadata().is_ok_and(|metadata| {
            let (seconds, nanos) = Stamp::from(&metadata).changed;
            let stamped = Timestamp::new(seconds, nanos as i32).unwrap_or_default();
            // A stamp lags behind the clock: by a tick, or by seconds on some file systems.
            let lag = SignedDuration::from_millis(if nanos == 0 { 2_000 } else { 20 });
            spans.iter().any(|span| span.start <= stamped && stamped.duration_until(span.end) > lag)
        })
    }

    /// Waits until no other process is taking a snapshot of this workspace, or pruning it.
    fn lock(&self) -> io::Result<File> {
        private::create_dir(&self.folder.join("objects"))?;
        let file = open_lock(&self.folder)?;
        file.lock()?;
        Ok(file)
    }
}

fn open_lock(folder: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(folder.join("lock"))
}

/// The index is only a cache, so one that cannot be read counts as empty.
fn parse_index(index: &[u8]) -> Vec<(&str, Seen)> {
    postcard::from_bytes(index).unwrap_or_default()
}

/// The room that a file of this size takes on a usual disk.
fn room(size: u64) -> u64 {
    size.max(1).next_multiple_of(4096)
}
