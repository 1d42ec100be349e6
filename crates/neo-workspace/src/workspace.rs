//! The folders that an agent's file tools may reach.

use std::io;
use std::iter;
use std::path::{Path, PathBuf};

use crate::{find_root, resolve};

/// A working directory, the project around it, and any other folders that were opened to it.
/// Every path that it holds or returns is absolute, with `..` and symlinks resolved.
#[derive(Debug, Clone)]
pub struct Workspace {
    cwd: PathBuf,
    root: PathBuf,
    added: Vec<PathBuf>,
    read_only: Vec<PathBuf>,
    temp: Option<PathBuf>,
}

/// Why a path cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum PathError {
    /// It leads out of every folder of the workspace.
    #[error(
        "{} is outside the workspace. The user can open its folder to Neo with --add-dir.",
        .0.display()
    )]
    Outside(PathBuf),
    /// It starts with `~` or a variable, which would otherwise name a folder called that.
    #[error("Only a shell expands the start of {}. Give the path in full.", .0.display())]
    Unexpanded(PathBuf),
    /// The system could not follow it.
    #[error("cannot use {}: {cause}", path.display())]
    Unusable {
        /// The path as given.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
}

impl Workspace {
    /// The workspace of a session in `cwd`: everything under [`find_root`].
    pub fn new(cwd: &Path) -> Result<Self, PathError> {
        let cwd = existing_folder(cwd)?;
        let root = find_root(&cwd).to_owned();
        Ok(Self { cwd, root, added: Vec::new(), read_only: Vec::new(), temp: None })
    }

    /// Opens an existing folder for reading and writing, as `--add-dir` does.
    pub fn with_dir(mut self, folder: &Path) -> Result<Self, PathError> {
        self.added.push(existing_folder(&self.cwd.join(folder))?);
        Ok(self)
    }

    /// Opens a folder for reading only. It need not exist yet.
    pub fn with_read_only_dir(mut self, folder: &Path) -> Result<Self, PathError> {
        self.read_only.push(self.locate(folder)?);
        Ok(self)
    }

    /// Opens the resolved `folder` for scratch files, under the name `$TMPDIR` too. It need not
    /// exist yet.
    #[must_use]
    pub fn with_temp_dir(self, folder: &Path) -> Self {
        Self { temp: Some(folder.into()), ..self }
    }

    /// The same workspace with another checkout of the project, at `root`, in the project's place.
    /// Work starts in the same subfolder, which is made if the checkout lacks it.
    pub fn moved_to(&self, root: &Path) -> Result<Self, PathError> {
        let root = existing_folder(root)?;
        let subfolder = self.cwd.strip_prefix(&self.root).unwrap_or(Path::new(""));
        let cwd = resolve(&root.join(subfolder)).ok().filter(|cwd| cwd.starts_with(&root));
        let cwd = cwd.filter(|cwd| std::fs::create_dir_all(cwd).is_ok()).unwrap_or(root.clone());
        let mut moved = Self { cwd, root, ..self.clone() };
        moved.added.retain(|folder| !folder.starts_with(&self.root));
        Ok(moved)
    }

    /// Where commands start, and what relative paths start from.
    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// The project's root.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The root, then each added folder.
    pub fn writable_dirs(&self) -> impl Iterator<Item = &Path> {
        iter::once(&self.root).chain(&self.added).map(PathBuf::as_path)
    }

    /// Where `path` leads, if that may be read.
    pub fn readable(&self, path: impl AsRef<Path>) -> Result<PathBuf, PathError> {
        let read_only = self.read_only.iter().map(PathBuf::as_path);
        within(self.locate(path.as_ref())?, self.open_dirs().chain(read_only))
    }

    /// Where `path` leads, if that may be written.
    pub fn writable(&self, path: impl AsRef<Path>) -> Result<PathBuf, PathError> {
        within(self.locate(path.as_ref())?, self.open_dirs())
    }

    /// A resolved path as people and models should see it: relative to the working directory if it
    /// is in the project, else in full. Either way a tool or a shell can take it as it is.
    pub fn show(&self, path: &Path) -> String {
        let bases = self.cwd.ancestors().take_while(|base| base.starts_with(&self.root));
        let relative = bases.enumerate().find_map(|(ups, base)| {
            let rest = path.strip_prefix(base).ok()?;
            Some(iter::repeat_n("..".as_ref(), ups).chain(rest).collect::<PathBuf>())
        });
        match relative {
            Some(relative) if relative.as_os_str().is_empty() => ".".into(),
            Some(relative) => relative.display().to_string(),
            None => path.display().to_string(),
        }
    }

    fn open_dirs(&self) -> impl Iterator<Item = &Path> {
        self.writable_dirs().chain(self.temp.as_deref())
    }

    fn locate(&self, path: &Path) -> Result<PathBuf, PathError> {
        let in_temp = ["$TMPDIR", "${TMPDIR}"].iter().find_map(|name| path.strip_prefix(name).ok());
        let expanded = self.temp.as_ref().zip(in_temp).map(|(temp, rest)| temp.join(rest));
        let path = expanded.as_deref().unwrap_or(path);
        let first = path.iter().next().and_then(|first| first.to_str()).unwrap_or_default();
        // Lower case is left alone: some web frameworks name routes like `$id`.
        let is_variable = first.starts_with('$') && !first.contains(char::is_lowercase);
        if first == "~" || is_variable && !self.cwd.join(first).exists() {
            return Err(PathError::Unexpanded(path.into()));
        }
        resolve(&self.cwd.join(path))
            .map_err(|cause| PathError::Unusable { path: path.into(), cause })
    }
}

fn within<'a>(
    path: PathBuf,
    mut folders: impl Iterator<Item = &'a Path>,
) -> Result<PathBuf, PathError> {
    if folders.any(|folder| path.starts_with(folder)) {
        Ok(path)
    } else {
        Err(PathError::Outside(path))
    }
}

fn existing_folder(path: &Path) -> Result<PathBuf, PathError> {
    let folder = path.canonicalize().and_then(|real| {
        if real.is_dir() { Ok(real) } else { Err(io::ErrorKind::NotADirectory.into()) }
    });
    folder.map_err(|cause| PathError::Unusable { path: path.into(), cause })
}
