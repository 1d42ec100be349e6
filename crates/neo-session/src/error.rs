//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};

use crate::SessionId;

/// Why something could not be done with a session.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error("session not found: {0}")]
    NotFound(String),
    #[error("{prefix} begins the ids of {count} sessions; give more of the id")]
    Ambiguous { prefix: String, count: usize },
    #[error("session {0} is open in another Neo; close that one first")]
    InUse(SessionId),
    #[error("{} was saved by a newer Neo (format {version}); upgrade to open it", path.display())]
    Newer { path: PathBuf, version: u64 },
    #[error("{} is not a readable session: {cause}", path.display())]
    Malformed { path: PathBuf, cause: serde_json::Error },
    #[error("{} is from an earlier Neo, whose files are never changed; remove it by hand", .0.display())]
    ReadOnly(PathBuf),
    #[error("the query is too long; search for a part of it")]
    QueryTooLong,
    #[error("there is nothing to undo")]
    NothingToUndo,
    #[error("there is no undo or rewind to take back")]
    NothingToRedo,
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl Error {
    /// Says which file an I/O error is about.
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}
