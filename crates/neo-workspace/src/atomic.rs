//! Replacing a file in one step.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{self, Path};

use tempfile::NamedTempFile;

use crate::resolve;

/// Gives one of Neo's own files new contents, all at once and durably, readable by the user alone.
///
/// Missing folders are created, as private as the file. If `path` is a symlink, it stays one.
pub fn replace_private(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = resolve(&path::absolute(path)?)?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    create_private_dir(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(contents)?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    File::open(folder)?.sync_all()
}

/// Creates a folder and its missing parents, open to the user alone.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
