//! `auth.json`: an object with one entry for each provider.
//!
//! An entry is `{"api_key": ...}`, `{"keyring": <account>}`, or the tokens of a login. Entries and
//! fields that this version does not know are kept as they are.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use neo_workspace::threads::blocking;
use neo_workspace::{private, read_text};
use serde_json::{Map, Value};
use tokio::time::{sleep, timeout};

use crate::AuthError;

const LOCK_POLL: Duration = Duration::from_millis(20);
/// Longer than any holder's request may take.
const LOCK_LIMIT: Duration = Duration::from_secs(45);

pub(crate) type Entries = Map<String, Value>;

pub(crate) fn read(path: &Path) -> Result<Entries, AuthError> {
    let Some(text) = read_text(path)?.filter(|text| !text.trim().is_empty()) else {
        return Ok(Entries::new());
    };
    // The parser's own message could quote a secret.
    let entries: Option<Entries> = serde_json::from_str(&text)
        .map_err(|error| AuthError::Damaged { path: path.into(), line: error.line() })?;
    Ok(entries.unwrap_or_default())
}

/// The file's entries, which no other process can change while this lives.
pub(crate) struct Locked {
    pub(crate) entries: Entries,
    path: PathBuf,
    _lock: File,
}

impl Locked {
    pub(crate) async fn open(path: &Path) -> Result<Self, AuthError> {
        let busy = |_| Err(io::Error::other("another Neo is using it; stop that one"));
        let lock = timeout(LOCK_LIMIT, lock_beside(path)).await.unwrap_or_else(busy);
        let lock = lock.map_err(|cause| AuthError::Write { path: path.into(), cause })?;
        Ok(Self { entries: read(path)?, path: path.into(), _lock: lock })
    }

    pub(crate) async fn save(&self) -> Result<(), AuthError> {
        let (path, text) =
            (self.path.clone(), format!("{:#}\n", Value::from(self.entries.clone())));
        let write = move || private::replace(&path, text.as_bytes());
        let written = blocking(write).await;
        written.map_err(|cause| AuthError::Write { path: self.path.clone(), cause })
    }
}

/// Saving replaces the file itself, so the lock is on another, beside the real one.
async fn lock_beside(path: &Path) -> io::Result<File> {
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    let lock = private::open_to_append(&real.with_added_extension("lock"))?;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::WouldBlock) => sleep(LOCK_POLL).await,
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}
