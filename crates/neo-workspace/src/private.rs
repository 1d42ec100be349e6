//! Neo's own files and folders, which are open to the user alone.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{self, Path};

use tempfile::NamedTempFile;

use crate::resolve;

/// Gives a file new contents, all at once and durably.
///
/// Missing folders are created, as private as the file. If `path` is a symlink, it stays one.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = resolve(&path::absolute(path)?)?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    create_dir(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(contents)?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    File::open(folder)?.sync_all()
}

/// Creates a folder and its missing parents.
pub fn create_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Opens a file to add to its end. It is created if it is missing, and so are its folders.
pub fn open_to_append(path: &Path) -> io::Result<File> {
    let open = || File::options().append(true).create(true).mode(0o600).open(path);
    open().or_else(|_| path.parent().map_or(Ok(()), create_dir).and_then(|()| open()))
}
