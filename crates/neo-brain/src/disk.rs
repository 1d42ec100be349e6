//! Files under `.neo`. They may have come with a clone, so no link among them is followed.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// No file of notes is larger.
pub(crate) const MAX_BYTES: u64 = 16 * 1024 * 1024;

/// The first `limit` bytes of a regular file.
pub(crate) fn bytes(path: &Path, limit: u64) -> Option<Vec<u8>> {
    let metadata = path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    let mut bytes = Vec::with_capacity(metadata.len().min(limit) as usize);
    File::open(path).ok()?.take(limit).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// A stray byte costs one character, not the file.
pub(crate) fn decode(bytes: &[u8]) -> String {
    neo_workspace::decode_text(bytes).0
}

pub(crate) fn text(path: &Path) -> Option<String> {
    bytes(path, MAX_BYTES).map(|bytes| decode(&bytes))
}

/// About the last `limit` bytes of a file, as text. What comes before them is not read.
pub(crate) fn tail(path: &Path, limit: u64) -> Option<String> {
    // The byte order mark says how to read the rest, in UTF-16 only from an even offset.
    let mut bytes = bytes(path, 3)?;
    bytes.truncate(encoding_rs::Encoding::for_bom(&bytes).map_or(0, |(_, length)| length));
    let mut file = File::open(path).ok()?;
    let start = file.metadata().ok()?.len().saturating_sub(limit) & !1;
    file.seek(SeekFrom::Start(start.max(bytes.len() as u64))).ok()?;
    file.read_to_end(&mut bytes).ok()?;
    Some(decode(&bytes))
}

pub(crate) fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}

/// The regular files under `folder`, by name.
pub(crate) fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let is_folder = folder.symlink_metadata().is_ok_and(|found| found.is_dir());
    let mut folders = Vec::from_iter(is_folder.then(|| folder.to_owned()));
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => folders.push(entry.path()),
                Ok(kind) if kind.is_file() => files.push(entry.path()),
                _ => {}
            }
        }
    }
    files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    files
}

/// Makes the folders that lead to the absolute `path`, provided that no part of it is a link.
pub(crate) fn prepare(path: &Path) -> io::Result<&Path> {
    if neo_workspace::resolve(path)? != path {
        return Err(io::Error::other("its path holds a symlink"));
    }
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder).map(|()| folder)
}

/// Creates or replaces a file in one step, keeping its mode.
pub(crate) fn replace(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let usual = fs::Permissions::from_mode(0o666);
    let mut draft = tempfile::Builder::new().permissions(usual).tempfile_in(prepare(path)?)?;
    if let Ok(old) = path.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(contents.as_ref())?;
    draft.persist(path)?;
    Ok(())
}

/// Adds `text` at the end of a file in one write, so that writers never interleave.
pub(crate) fn append(path: &Path, text: &str) -> io::Result<()> {
    prepare(path)?;
    File::options().append(true).create(true).open(path)?.write_all(text.as_bytes())
}
