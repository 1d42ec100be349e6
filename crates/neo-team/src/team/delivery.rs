//! Changing the user's files: the one place where a team's work arrives.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use neo_core::BoxError;

use super::stage::Stage;

const EXACTLY: [&str; 2] = ["--whitespace=nowarn", "--no-ignore-whitespace"];

/// A patch, and the files that it changes.
pub(super) struct Delivery {
    pub(super) base: String,
    pub(super) patch: Vec<u8>,
    pub(super) files: BTreeSet<PathBuf>,
}

impl Delivery {
    /// Merges it into the working tree. After a conflict it changes nothing, and returns the
    /// files in the way. `fill` stages the working tree, should others have changed the same files.
    pub(super) fn merge(
        &self,
        stage: &Stage,
        fill: impl FnOnce() -> Result<(), BoxError>,
    ) -> Result<Vec<PathBuf>, BoxError> {
        let blocked = self.files.iter().filter(|file| self.is_blocked(&stage.root, file));
        let blocked: Vec<_> = blocked.cloned().collect();
        if !blocked.is_empty() {
            return Ok(blocked);
        }
        let check =
            |patch: &[u8]| stage.feed("apply", &[&EXACTLY[..], &["--check"]].concat(), patch);
        if check(&self.patch).is_ok() {
            return self.apply(stage, &self.patch).map(|()| Vec::new());
        }
        fill()?;
        let ours = stage.git.text("write-tree", &[])?;
        let merge = || -> Result<_, BoxError> {
            stage.feed("apply", &[EXACTLY, ["--cached", "--3way"]].concat(), &self.patch)?;
            let patch = stage.patch(&ours, &stage.git.text("write-tree", &[])?, [])?;
            if !patch.is_empty() {
                check(&patch)?;
            }
            Ok(patch)
        };
        match merge() {
            Ok(patch) if patch.is_empty() => Ok(Vec::new()),
            Ok(patch) => self.apply(stage, &patch).map(|()| Vec::new()),
            Err(error) => {
                let mut both = stage.changes(&self.base, ours)?.files;
                both.retain(|file| self.files.contains(file));
                if both.is_empty() { Err(error) } else { Ok(both) }
            }
        }
    }

    /// Whether a folder stands where `file` would go, or a file where its folder would. Git finds
    /// that out only once it has begun to write.
    fn is_blocked(&self, root: &Path, file: &Path) -> bool {
        let is_folder = |path| root.join(path).symlink_metadata().map(|found| found.is_dir()).ok();
        let mut folders = file.ancestors().skip(1);
        folders.any(|folder| is_folder(folder) == Some(false) && !self.files.contains(folder))
            || is_folder(file) == Some(true) && !self.empties(root, file)
    }

    fn empties(&self, root: &Path, folder: &Path) -> bool {
        let mut entries = root.join(folder).read_dir().into_iter().flatten().flatten();
        entries.all(|entry| {
            let path = folder.join(entry.file_name());
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                return self.files.contains(&path);
            }
            let first = self.files.range(path.clone()..).next();
            first.is_some_and(|file| file.starts_with(&path)) && self.empties(root, &path)
        })
    }

    /// Git deletes every file of a patch and then writes each anew. So a failed write loses the
    /// files that follow it, and a private file comes back readable by all.
    fn apply(&self, stage: &Stage, patch: &[u8]) -> Result<(), BoxError> {
        let paths = self.files.iter().map(|file| stage.root.join(file));
        let originals: Vec<_> = paths.filter_map(Original::read).collect();
        let applied = stage.feed("apply", &EXACTLY, patch);
        for original in originals {
            match applied {
                Ok(()) => original.restore_permissions().ok(),
                Err(_) => original.restore_if_missing().ok(),
            };
        }
        applied.map_err(|error| {
            format!("a write failed, so only a part may have arrived ({error})").into()
        })
    }
}

/// A file as it was before a patch.
struct Original {
    path: PathBuf,
    contents: Vec<u8>,
    permissions: Permissions,
}

impl Original {
    fn read(path: PathBuf) -> Option<Self> {
        let permissions = path.symlink_metadata().ok().filter(|it| it.is_file())?.permissions();
        Some(Self { contents: fs::read(&path).ok()?, permissions, path })
    }

    /// Unless the patch changed them.
    fn restore_permissions(self) -> io::Result<()> {
        let (now, runs) = (self.path.symlink_metadata()?, |it: &Permissions| it.mode() & 0o100);
        if now.is_file() && runs(&now.permissions()) == runs(&self.permissions) {
            fs::set_permissions(self.path, self.permissions)?;
        }
        Ok(())
    }

    fn restore_if_missing(self) -> io::Result<()> {
        self.path.parent().map(fs::create_dir_all).transpose()?;
        let mut file = File::create_new(self.path)?;
        file.set_permissions(self.permissions)?;
        file.write_all(&self.contents)
    }
}
