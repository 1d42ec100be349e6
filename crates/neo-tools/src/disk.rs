//! Opening and replacing the very file that was approved.
//!
//! A plan's paths are already resolved, so nothing here follows a symlink: one that turns up on the
//! way was put there after the check.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, fchown};
use std::path::{Path, PathBuf};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};
use cap_tempfile::TempFile;
use neo_core::{BoxError, Effect, ToolContext};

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
    let kind = folder.symlink_metadata(name)?.file_type();
    if kind.is_dir() {
        return Err(io::Error::other("it is a directory; glob lists the files in one"));
    }
    if kind.is_symlink() {
        return Err(swapped());
    }
    if !kind.is_file() {
        return Err(not_regular());
    }
    open_in(&folder, name, OpenOptions::new().read(true))
}

/// Opens the folder at a resolved path.
pub(crate) fn open_dir(path: &Path) -> io::Result<Dir> {
    descend(path, step)
}

/// Opens a regular file of `folder`, without ever waiting.
pub(crate) fn open_in(folder: &Dir, name: &OsStr, options: &mut OpenOptions) -> io::Result<File> {
    let file = folder.open_with(name, options.follow(FollowSymlinks::No).nonblock(true))?;
    let file = file.into_std();
    if file.metadata()?.is_file() { Ok(file) } else { Err(not_regular()) }
}

/// Creates a file and any missing folders. Nothing is left of a file that could not be written.
pub(crate) fn create(path: &Path, contents: &[u8]) -> io::Result<()> {
    let (folder, name) = split(path)?;
    let folder = descend(folder, |parent, name| match step(parent, name) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            parent.create_dir(name).and_then(|()| step(parent, name))
        }
        opened => opened,
    })?;
    publish(TempFile::new(&folder)?, name, contents)
}

/// Gives a file new contents and keeps its mode, owner and links. A failure leaves it as it was.
pub(crate) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let (folder, name) = split(path)?;
    let folder = open_dir(folder)?;
    let file = open_in(&folder, name, OpenOptions::new().write(true))?;
    let old = file.metadata()?;
    // A new file in its place would part it from its other names.
    if old.nlink() > 1 {
        return overwrite(&file, old.len(), contents);
    }
    let twin = TempFile::new(&folder).and_then(|twin| {
        let handle = twin.as_file().try_clone()?.into_std();
        fchown(&handle, Some(old.uid()), Some(old.gid()))?;
        handle.set_permissions(old.permissions())?;
        Ok(twin)
    });
    match twin {
        Ok(twin) => publish(twin, name, contents),
        // The folder is closed to us, or the file is someone else's.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            overwrite(&file, old.len(), contents)
        }
        Err(error) => Err(error),
    }
}

fn publish(mut draft: TempFile<'_>, name: &OsStr, contents: &[u8]) -> io::Result<()> {
    draft.write_all(contents)?;
    draft.as_file().sync_data()?;
    draft.replace(name)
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
    let top = Dir::open_ambient_dir("/", cap_std::ambient_authority())?;
    path.iter().skip(1).try_fold(top, |parent, name| step(&parent, name))
}

fn step(parent: &Dir, name: &OsStr) -> io::Result<Dir> {
    parent.open_dir_nofollow(name).map_err(|error| {
        let is_link = parent.symlink_metadata(name).is_ok_and(|found| found.is_symlink());
        if is_link { swapped() } else { error }
    })
}

/// A path's folder and its name there.
pub(crate) fn split(path: &Path) -> io::Result<(&Path, &OsStr)> {
    path.parent().zip(path.file_name()).ok_or_else(|| ErrorKind::IsADirectory.into())
}

fn swapped() -> io::Error {
    io::Error::other("part of its path became a symlink after the call was checked")
}

fn not_regular() -> io::Error {
    io::Error::other("it is a pipe, socket or device, not a regular file")
}
