//! Reading the files that users write for Neo: config, instructions and prompts.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::DeserializeOwned;

use crate::{is_absence, parse_yaml};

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
    #[error(transparent)]
    Yaml(serde_yaml::Error),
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

/// What the YAML file at `path` holds, which is the default if it is missing or empty.
pub fn read_yaml<T: DeserializeOwned + Default>(path: &Path) -> Result<T, ReadError> {
    let parsed = read_text(path)?.map_or(Ok(None), |text| parse_yaml(&text));
    let failed = |error| ReadError { path: path.into(), cause: Cause::Yaml(error) };
    parsed.map(Option::unwrap_or_default).map_err(failed)
}

/// `bytes` as text with `\n` line ends and no byte order mark, and whether any were no text.
pub fn decode_text(bytes: &[u8]) -> (String, bool) {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    let text = if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into()
    };
    (text, is_damaged)
}

fn settle(path: &Path, read: Result<String, Cause>) -> Result<Option<String>, ReadError> {
    match read {
        Ok(text) => Ok(Some(text)),
        Err(Cause::Io(error)) if is_absence(&error) => Ok(None),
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
    let (text, is_damaged) = decode_text(&fs::read(path)?);
    if is_damaged { Err(Cause::Encoding) } else { Ok(text) }
}
