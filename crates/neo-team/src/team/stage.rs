//! Turning a working tree's files into commits and patches, without touching its own index.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neo_core::BoxError;
use neo_workspace::git::{Git, Repository, output};
use tempfile::TempDir;

/// How git marks a submodule.
pub(super) const GITLINK: &str = "160000";
/// With a whole file as its context, a patch cannot land in the wrong place.
const WHOLE_FILES: &str = "--unified=10000000";
const AUTHOR: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "Neo"),
    ("GIT_AUTHOR_EMAIL", "neo@localhost"),
    ("GIT_COMMITTER_NAME", "Neo"),
    ("GIT_COMMITTER_EMAIL", "neo@localhost"),
];

/// The difference between two commits.
pub(super) struct Changes {
    pub(super) base: String,
    pub(super) tip: String,
    pub(super) files: Vec<PathBuf>,
}

/// A working tree, with an index of our own. It begins as a copy of the real one, which spares
/// hashing the files that have not changed.
pub(super) struct Stage {
    /// Git with the real index.
    pub(super) repository: Repository,
    /// Git with ours.
    pub(super) git: Repository,
    pub(super) root: PathBuf,
    pub(super) git_dir: PathBuf,
    scratch: Arc<TempDir>,
}

impl Stage {
    pub(super) fn open(git: &Git, root: &Path) -> Result<Self, BoxError> {
        let entry = root.join(".git");
        let pointer = fs::read(&entry).unwrap_or_default();
        let named = pointer.trim_ascii_end().strip_prefix(b"gitdir: ");
        let git_dir = named.map_or(entry, |dir| root.join(OsStr::from_bytes(dir)));
        let scratch = tempfile::tempdir()?;
        copy_index(&git_dir, scratch.path())?;
        Self::new(git, root.into(), git_dir, scratch.into())
    }

    /// The same index, with the repository's config read again.
    pub(super) fn reopen(&self, git: &Git) -> Result<Self, BoxError> {
        Self::new(git, self.root.clone(), self.git_dir.clone(), self.scratch.clone())
    }

    fn new(
        git: &Git,
        root: PathBuf,
        git_dir: PathBuf,
        scratch: Arc<TempDir>,
    ) -> Result<Self, BoxError> {
        let repository = git.at(&root)?;
        let git = repository.clone().with_variable("GIT_INDEX_FILE", scratch.path().join("index"));
        let git = AUTHOR.into_iter().fold(git, |git, (name, value)| git.with_variable(name, value));
        Ok(Self { repository, git, root, git_dir, scratch })
    }

    /// Makes the real index a copy of ours. Only for a worktree that Neo made.
    pub(super) fn publish(&self) -> io::Result<()> {
        copy_index(self.scratch.path(), &self.git_dir)
    }

    /// The files that differ from the index, and nested repositories with a closing `/`.
    pub(super) fn unstaged(&self) -> Result<Vec<PathBuf>, BoxError> {
        Ok(self.git.paths("ls-files", &["--modified", "--others", "--exclude-standard"])?)
    }

    /// The files that git ignores and that are not staged.
    pub(super) fn ignored(&self) -> Result<Vec<PathBuf>, BoxError> {
        Ok(self.git.paths("ls-files", &["--ignored", "--others", "--exclude-standard"])?)
    }

    /// Stages all that is not `hidden`, and the `forced` files even if git ignores them. Returns
    /// the nested repositories, which it leaves out.
    pub(super) fn fill<'a>(
        &self,
        forced: impl IntoIterator<Item = &'a PathBuf>,
        hidden: impl Fn(&Path) -> bool,
    ) -> Result<BTreeSet<PathBuf>, BoxError> {
        let (nested, changed): (BTreeSet<_>, BTreeSet<_>) = (self.unstaged()?.into_iter())
            .partition(|path| path.as_os_str().as_bytes().ends_with(b"/"));
        if !changed.is_empty() {
            let left_out = changed.iter().filter(|path| hidden(path)).chain(&nested);
            let left_out = left_out.map(|path| pathspec("exclude,literal", path));
            output(self.git.command("add").args(["--all", "--sparse", "--", "."]).args(left_out))?;
        }
        let is_missed = |path: &&PathBuf| {
            let file = self.root.join(path);
            let is_nested = nested.iter().any(|folder| path.starts_with(folder));
            !(changed.contains(*path) || hidden(path) || is_nested)
                && file.canonicalize().is_ok_and(|real| real == file && real.is_file())
        };
        let missed = forced.into_iter().filter(is_missed);
        let list: Vec<u8> =
            missed.flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect();
        if !list.is_empty() {
            self.feed("update-index", &["--add", "-z", "--stdin"], &list)?;
        }
        Ok(nested)
    }

    /// A commit of what is staged, after HEAD and `others`; or HEAD itself, if it would add nothing.
    pub(super) fn commit(&self, subject: &str, others: &[&str]) -> Result<String, BoxError> {
        let tree = self.git.text("write-tree", &[])?;
        // A repository with no commit yet has no HEAD.
        let known = self
            .git
            .text("rev-parse", &[&["HEAD^{tree}", "HEAD"], others].concat())
            .unwrap_or_default();
        let mut known: Vec<&str> = known.lines().collect();
        known.dedup();
        if let [heads_tree, head] = known[..]
            && heads_tree == tree
        {
            return Ok(head.into());
        }
        let mut args = vec!["--no-gpg-sign", "-m", subject, &tree];
        args.extend(known.iter().skip(1).flat_map(|parent| ["-p", parent]));
        Ok(self.git.text("commit-tree", &args)?)
    }

    pub(super) fn changes(&self, base: &str, tip: String) -> Result<Changes, BoxError> {
        let differ = || self.repository.paths("diff-tree", &["-r", "--name-only", base, &tip]);
        let files = if base == tip { Vec::new() } else { differ()? };
        Ok(Changes { base: base.into(), tip, files })
    }

    /// For all files, unless `only` names some.
    pub(super) fn patch<'a>(
        &self,
        from: &str,
        to: &str,
        only: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Vec<u8>, BoxError> {
        let args = ["-r", WHOLE_FILES, "--binary", "--full-index", from, to, "--"];
        let only = only.into_iter().map(|path| pathspec("literal", path));
        Ok(output(self.git.command("diff-tree").args(args).args(only))?)
    }

    pub(super) fn feed(
        &self,
        subcommand: &str,
        args: &[&str],
        input: &[u8],
    ) -> Result<(), BoxError> {
        let mut file = tempfile::tempfile_in(self.scratch.path())?;
        file.write_all(input)?;
        file.rewind()?;
        // In a group of its own, Ctrl+C cannot stop it half way through the user's files.
        Ok(output(self.git.command(subcommand).args(args).stdin(file).process_group(0))
            .map(drop)?)
    }
}

fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let (from, copy) = (from.join("index"), tempfile::NamedTempFile::new_in(to)?);
    let Ok(mut original) = File::open(from) else { return Ok(()) };
    io::copy(&mut original, &mut copy.as_file())?;
    // Git trusts a file's recorded size and time only if the index is younger.
    copy.as_file().set_modified(original.metadata()?.modified()?)?;
    Ok(copy.persist(to.join("index")).map(drop)?)
}

fn pathspec(magic: &str, path: &Path) -> OsString {
    [format!(":({magic})").as_ref(), path.as_os_str()].into_iter().collect()
}
