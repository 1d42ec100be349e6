//! Turning a working tree's files into commits and patches, without touching its own index.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neo_core::BoxError;
use neo_workspace::git::Repository;
use tempfile::TempDir;

/// The difference between two commits.
pub(super) struct Changes {
    pub(super) base: String,
    pub(super) tip: String,
    pub(super) files: Vec<PathBuf>,
}

/// A private copy of a working tree's index, which spares hashing the files that have not changed.
pub(super) struct Index(TempDir);

impl Index {
    /// Of `repository`, whose root is `folder`.
    pub(super) fn copy(repository: &Repository, folder: &Path) -> Result<Arc<Self>, BoxError> {
        let original = repository.run("rev-parse", ["--git-path", "index"])?;
        let original = folder.join(OsStr::from_bytes(original.trim_ascii_end()));
        let index = Self(tempfile::tempdir()?);
        // Git trusts a file's recorded size and time only if the index is younger.
        if let Ok(written) = original.metadata().and_then(|found| found.modified()) {
            fs::copy(original, index.path())?;
            File::open(index.path())?.set_modified(written)?;
        }
        Ok(index.into())
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("index")
    }
}

/// A working tree's files, staged in an index of our own.
pub(super) struct Stage {
    pub(super) repository: Repository,
    index: Arc<Index>,
}

impl Stage {
    /// Leaves out nested repositories, and changes to the files that are `hidden`.
    pub(super) fn of(
        repository: Repository,
        index: Arc<Index>,
        hidden: impl Fn(&Path) -> bool,
    ) -> Result<Self, BoxError> {
        let stage = Self { repository, index };
        let changed =
            stage.run("ls-files", &["-z", "--modified", "--others", "--exclude-standard"], None)?;
        let names = changed.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        let left_out = names.filter_map(|name| {
            let path = Path::new(OsStr::from_bytes(name));
            (name.ends_with(b"/") || hidden(path)).then_some(path)
        });
        let mut args = Vec::from(["--all", "--", "."].map(OsString::from));
        args.extend(left_out.map(|path| pathspec("exclude,literal", path)));
        if !changed.is_empty() {
            stage.run("add", &args, None)?;
        }
        Ok(stage)
    }

    /// A commit of what is staged, after HEAD and `others`; or HEAD itself, if it would add nothing.
    pub(super) fn commit(&self, subject: &str, others: &[&str]) -> Result<String, BoxError> {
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

    pub(super) fn changes(&self, base: &str, tip: String) -> Result<Changes, BoxError> {
        let differ = || self.repository.paths("diff-tree", &["-r", "--name-only", base, &tip]);
        let files = if base == tip { Vec::new() } else { differ()? };
        Ok(Changes { base: base.into(), tip, files })
    }

    pub(super) fn patch(
        &self,
        from: &str,
        to: &str,
        only: &[PathBuf],
    ) -> Result<Vec<u8>, BoxError> {
        let args = ["-r", "-p", "--binary", "--full-index", from, to, "--"].map(OsString::from);
        let args: Vec<_> =
            args.into_iter().chain(only.iter().map(|path| pathspec("literal", path))).collect();
        self.run("diff-tree", &args, None)
    }

    pub(super) fn ask(&self, subcommand: &str, args: &[&str]) -> Result<String, BoxError> {
        Ok(String::from_utf8_lossy(&self.run(subcommand, args, None)?).trim().into())
    }

    pub(super) fn feed(
        &self,
        subcommand: &str,
        args: &[&str],
        input: &[u8],
    ) -> Result<(), BoxError> {
        let mut file = tempfile::tempfile_in(&self.index.0)?;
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
        command.args(args).env("GIT_INDEX_FILE", self.index.path());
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
