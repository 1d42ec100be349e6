//! Reading the files that users write for Neo: config, instructions and prompts.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

const MAX_BYTES: u64 = 1024 * 1024;

/// Why a file that exists was not read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub struct ReadError {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it is larger than 1 MiB; shorten it")]
    TooLarge,
    #[error("it is not UTF-8 text; save it as UTF-8")]
    Encoding,
    #[error("it links outside the project; put a copy in its place")]
    Outside,
    #[error("it links to another type of file, which may hold secrets; put a copy in its place")]
    OtherType,
}

/// A file's text without its byte order mark and with `\n` line ends, or `None` if there is none.
pub fn read_text(path: &Path) -> Result<Option<String>, ReadError> {
    settle(path, read(path))
}

/// As [`read_text`], for a file that came with a project. It must not link out of its `root`, nor
/// to a file with another extension, such as the `.env` that the user put there.
pub fn read_text_within(path: &Path, root: &Path) -> Result<Option<String>, ReadError> {
    let read_inside = || {
        // Most such files are absent, and resolving a path takes a system call for each folder.
        path.symlink_metadata()?;
        let real = path.canonicalize()?;
        if !real.starts_with(root.canonicalize()?) {
            return Err(Cause::Outside);
        }
        let kind = |path: &Path| path.extension().map(OsStr::to_ascii_lowercase);
        if kind(&real) == kind(path) { read(&real) } else { Err(Cause::OtherType) }
    };
    settle(path, read_inside())
}

fn settle(path: &Path, read: Result<String, Cause>) -> Result<Option<String>, ReadError> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match read {
        Ok(text) => Ok(Some(text)),
        Err(Cause::Io(error)) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        Err(cause) => Err(ReadError { path: path.into(), cause }),
    }
}

fn read(path: &Path) -> Result<String, Cause> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(Cause::NotAFile);
    }
    if metadata.len() > MAX_BYTES {
        return Err(Cause::TooLarge);
    }
    match encoding_rs::UTF_8.decode(&fs::read(path)?) {
        (text, _, false) if text.contains('\r') => {
            Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
        }
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(Cause::Encoding),
    }
}
