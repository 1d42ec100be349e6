//! A copy of the project to build and test in.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use neo_core::{Launch, Launcher, Process};
use neo_workspace::{dependencies, is_absence};
use tempfile::TempDir;

use crate::Brain;
use crate::repo::Repo;

const MAX_BYTES: u64 = 4 << 30;

/// The project as it stands, uncommitted work included, with a repository of its own that shares
/// the history. It is removed on drop.
pub struct DisposableCopy {
    original: PathBuf,
    root: PathBuf,
    copied_bytes: u64,
    scratch: TempDir,
}

impl DisposableCopy {
    /// Copies the project to a new folder under `temp`. Blocks.
    pub fn new(brain: &Brain, temp: &Path) -> io::Result<Self> {
        let private = PermissionsExt::from_mode(0o700);
        let scratch =
            tempfile::Builder::new().prefix("neo-review-").permissions(private).tempdir_in(temp)?;
        let root = scratch
            .path()
            .canonicalize()?
            .join(brain.root.file_name().unwrap_or("project".as_ref()));
        fs::create_dir(&root)?;
        let mut copy = Self { original: brain.root.clone(), root, copied_bytes: 0, scratch };
        let Some(repo) = brain.repository() else { return copy.add(Path::new("")).map(|()| copy) };
        copy.share_history(&repo)?;
        repo.files().iter().try_for_each(|path| copy.add(path))?;
        dependencies::link_ignored(&repo.0, &copy.original, &copy.root)?;
        Ok(copy)
    }

    /// The copy's root.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A launcher that starts in the copy whatever would have started in the project, always
    /// through `sandbox` and confined. The copy lasts as long as it does.
    pub fn launcher(self, sandbox: impl Launcher + 'static) -> impl Launcher {
        InCopy { sandbox, copy: self }
    }

    fn add(&mut self, path: &Path) -> io::Result<()> {
        let (from, to) = (self.original.join(path), self.root.join(path));
        let found = match from.symlink_metadata() {
            Err(error) if is_absence(&error) => return Ok(()),
            found => found?,
        };
        // Git may list a file below a folder that has since become a link, which leads out of here.
        if from.starts_with(self.scratch.path()) || neo_workspace::resolve(&to)? != to {
            return Ok(());
        }
        fs::create_dir_all(to.parent().filter(|_| !found.is_dir()).unwrap_or(&to))?;
        if found.is_symlink() {
            symlink(from.read_link()?, &to)?;
        } else if found.is_file() {
            self.copied_bytes += found.len();
            if self.copied_bytes > MAX_BYTES {
                return Err(io::Error::other(
                    "it holds over 4 GiB; have git ignore what is generated",
                ));
            }
            copy_with_time(&from, &found, &to)?;
        } else if dependencies::is_folder_of(path) {
            dependencies::link(&from, &to)?;
        } else if found.is_dir() {
            for entry in from.read_dir()? {
                let name = entry?.file_name();
                if name != ".git" {
                    self.add(&path.join(name))?;
                }
            }
        }
        Ok(())
    }

    /// Makes a repository with the same refs and index, which borrows the project's objects.
    fn share_history(&self, repo: &Repo) -> io::Result<()> {
        let git_dir = self.root.join(".git");
        let original =
            |name: &str| self.original.join(repo.ask("rev-parse", &["--git-path", name]));
        for folder in ["objects/info", "refs", "info"] {
            fs::create_dir_all(git_dir.join(folder))?;
        }
        let head = match repo.ask("symbolic-ref", &["--quiet", "HEAD"]) {
            branch if branch.is_empty() => repo.ask("rev-parse", &["HEAD"]),
            branch => format!("ref: {branch}"),
        };
        let format = repo.ask("rev-parse", &["--show-object-format"]);
        let files = [
            ("HEAD", head),
            (
                "config",
                format!(
                    "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {format}"
                ),
            ),
            ("packed-refs", repo.ask("for-each-ref", &["--format=%(objectname) %(refname)"])),
            ("objects/info/alternates", original("objects").display().to_string()),
        ];
        for (name, text) in files.into_iter().filter(|(_, text)| !text.is_empty()) {
            fs::write(git_dir.join(name), text + "\n")?;
        }
        let split_index = repo.ask("rev-parse", &["--shared-index-path"]);
        let split_index = Path::new(&split_index).file_name().and_then(|name| name.to_str());
        for name in ["index", "shallow", "info/exclude"].into_iter().chain(split_index) {
            let from = original(name);
            if let Some(found) = from.symlink_metadata().ok().filter(Metadata::is_file) {
                copy_with_time(&from, &found, &git_dir.join(name))?;
            }
        }
        Ok(())
    }
}

/// Builds go by a file's time. So does git, which trusts its index only if that is younger.
fn copy_with_time(from: &Path, found: &Metadata, to: &Path) -> io::Result<()> {
    fs::copy(from, to)?;
    File::open(to)?.set_modified(found.modified()?)
}

struct InCopy<L> {
    sandbox: L,
    copy: DisposableCopy,
}

impl<L: Launcher> Launcher for InCopy<L> {
    fn launch(&self, launch: Launch) -> io::Result<Process> {
        let DisposableCopy { original, root, .. } = &self.copy;
        let cwd = launch
            .cwd
            .strip_prefix(original)
            .map(|rest| root.join(rest))
            .ok()
            .filter(|cwd| cwd.is_dir());
        self.sandbox.launch(Launch {
            cwd: cwd.unwrap_or_else(|| root.clone()),
            sandboxed: true,
            ..launch
        })
    }
}
