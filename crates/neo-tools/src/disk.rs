//! Opening and replacing the very file that was approved.
//!
//! A plan's paths are already resolved, so nothing here follows a symlink: one that turns up on the
//! way was put there after the check.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileExt, MetadataExt, fchown};
use std::path::{Path, PathBuf};

use neo_core::{BoxError, Effect, ToolContext, random_hex};
use rustix::fs::{
    AtFlags, CWD, FileType, Mode, OFlags, RawMode, mkdirat, openat, renameat, statat, unlinkat,
};
use rustix::io::Errno;
use xattr::FileExt as _;

/// On Linux a folder can be held with no right to list it.
const TO_PASS_THROUGH: OFlags = cfg_select! {
    target_os = "linux" => OFlags::PATH,
    _ => OFlags::RDONLY,
};

type Dir = OwnedFd;

/// The path in the plan that the layers approved.
pub(crate) fn approved_path(context: &ToolContext) -> Result<PathBuf, BoxError> {
    match context.call.plan.effects.first() {
        Some(Effect::Read { path } | Effect::Write { path }) => Ok(path.clone()),
        _ => Err("The call's plan names no path.".into()),
    }
}

/// Opens the regular file at a resolved path.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    let (folder, name) = split(path)?;
    let folder = open_dir(folder)?;
    // Looked at first, because merely opening a pipe or a device can set something off.
    match kind_of(&folder, name)? {
        FileType::RegularFile => open_in(&folder, name, OFlags::RDONLY),
        FileType::Directory => {
            Err(io::Error::other("it is a directory; glob lists the files in one"))
        }
        FileType::Symlink => Err(swapped()),
        _ => Err(io::Error::other("it is a pipe, socket or device, not a regular file")),
    }
}

/// Opens the folder at a resolved path.
pub(crate) fn open_dir(path: &Path) -> io::Result<Dir> {
    descend(path, step)
}

/// Opens files all over a tree. It holds the way to the last one open, since the next is near.
#[derive(Default)]
pub(crate) struct Trail {
    path: PathBuf,
    /// One for each component of `path`.
    folders: Vec<Dir>,
}

impl Trail {
    pub(crate) fn open(&mut self, path: &Path) -> io::Result<File> {
        let (folder, name) = split(path)?;
        if folder.as_os_str() != self.path.as_os_str() {
            while !folder.starts_with(&self.path) && self.folders.pop().is_some() {
                self.path.pop();
            }
            for name in folder.iter().skip(self.folders.len()) {
                self.folders
                    .push(self.folders.last().map_or_else(top, |parent| step(parent, name))?);
                self.path.push(name);
            }
        }
        open_in(self.folders.last().ok_or(ErrorKind::NotFound)?, name, OFlags::RDONLY)
    }
}

/// Opens an entry of `folder`. Should it have become a pipe, nothing waits on it.
fn open_in(folder: impl AsFd, name: &OsStr, access: OFlags) -> io::Result<File> {
    let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(openat(folder, name, flags, Mode::empty())?.into())
}

fn kind_of(folder: &Dir, name: &OsStr) -> io::Result<FileType> {
    Ok(FileType::from_raw_mode(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode))
}

/// Creates a file and any missing folders. Nothing is left of a file that could not be written.
pub(crate) fn create(path: &Path, contents: &[u8]) -> io::Result<()> {
    let (folder, name) = split(path)?;
    let folder = descend(folder, |parent, name| match step(parent, name) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            match mkdirat(parent, name, Mode::from(0o777)) {
                // Another agent may be writing into the same new folder.
                Ok(()) | Err(Errno::EXIST) => step(parent, name),
                Err(error) => Err(error.into()),
            }
        }
        opened => opened,
    })?;
    Draft::new(&folder, 0o666)?.publish(name, contents)
}

/// Gives a file new contents and keeps its mode, owner and links. A failure leaves it as it was.
pub(crate) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let (folder, name) = split(path)?;
    let folder = open_dir(folder)?;
    let file = open_in(&folder, name, OFlags::WRONLY)?;
    let old = file.metadata()?;
    // A new file in its place would part it from its other names.
    if old.nlink() > 1 {
        return overwrite(&file, old.len(), contents);
    }
    match Draft::like(&file, &folder) {
        Ok(draft) => draft.publish(name, contents),
        // The folder is closed to us, or the file is someone else's.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            overwrite(&file, old.len(), contents)
        }
        Err(error) => Err(error),
    }
}

/// A file under a temporary name, removed unless it is published.
struct Draft<'a> {
    folder: &'a Dir,
    name: String,
    file: File,
}

impl<'a> Draft<'a> {
    fn new(folder: &'a Dir, mode: RawMode) -> io::Result<Self> {
        let name = format!(".neo-{}.tmp", random_hex(16));
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = openat(folder, &name, flags, Mode::from(mode))?.into();
        Ok(Self { folder, name, file })
    }

    /// A draft with the owner and mode of `model`, and those extended attributes that we may set.
    fn like(model: &File, folder: &'a Dir) -> io::Result<Self> {
        let (draft, metadata) = (Self::new(folder, 0o600)?, model.metadata()?);
        let own = draft.file.metadata()?;
        if (own.uid(), own.gid()) != (metadata.uid(), metadata.gid()) {
            fchown(&draft.file, Some(metadata.uid()), Some(metadata.gid()))?;
        }
        draft.file.set_permissions(metadata.permissions())?;
        for name in model.list_xattr().into_iter().flatten() {
            if let Ok(Some(value)) = model.get_xattr(&name) {
                draft.file.set_xattr(&name, &value).ok();
            }
        }
        Ok(draft)
    }

    fn publish(mut self, name: &OsStr, contents: &[u8]) -> io::Result<()> {
        self.file.write_all(contents)?;
        self.file.sync_data()?;
        Ok(renameat(self.folder, &self.name, self.folder, name)?)
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        unlinkat(self.folder, &self.name, AtFlags::empty()).ok();
    }
}

/// Writes in place, claiming any extra room first, so that a full disk costs no old byte.
fn overwrite(file: &File, old_length: u64, contents: &[u8]) -> io::Result<()> {
    let (within, beyond) = contents.split_at(contents.len().min(old_length as usize));
    if let Err(error) = file.write_all_at(beyond, old_length) {
        return file.set_len(old_length).and(Err(error));
    }
    file.write_all_at(within, 0)?;
    file.set_len(contents.len() as u64)?;
    file.sync_data()
}

fn descend(path: &Path, step: impl Fn(&Dir, &OsStr) -> io::Result<Dir>) -> io::Result<Dir> {
    path.iter().skip(1).try_fold(top()?, |parent, name| step(&parent, name))
}

fn top() -> io::Result<Dir> {
    open_in(CWD, "/".as_ref(), TO_PASS_THROUGH | OFlags::DIRECTORY).map(Into::into)
}

fn step(parent: &Dir, name: &OsStr) -> io::Result<Dir> {
    match open_in(parent, name, TO_PASS_THROUGH | OFlags::DIRECTORY) {
        Err(_) if matches!(kind_of(parent, name), Ok(FileType::Symlink)) => Err(swapped()),
        opened => opened.map(Into::into),
    }
}

fn split(path: &Path) -> io::Result<(&Path, &OsStr)> {
    path.parent().zip(path.file_name()).ok_or_else(|| ErrorKind::IsADirectory.into())
}

fn swapped() -> io::Error {
    io::Error::other("part of its path became a symlink after the call was checked")
}
