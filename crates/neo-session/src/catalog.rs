//! The folder of sessions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use neo_core::random_hex;
use neo_workspace::threads;
use serde::Serialize;

use crate::log::open_locked;
use crate::{Error, Summary, go};

const ID_PREFIX: &str = "sess_";

/// Names a session, and its file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SessionId(String);

impl SessionId {
    pub(crate) fn random() -> Self {
        Self(format!("{ID_PREFIX}{}", random_hex(16)))
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Who wrote a session's file. A log comes later, and stands in for the file it continues.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Format {
    Go,
    Log,
}

/// All saved sessions. Every method blocks.
#[derive(Debug, Clone)]
pub struct Sessions {
    folder: PathBuf,
}

/// One session in a [`Listing`].
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Listed {
    /// Its id.
    pub id: SessionId,
    /// What it is.
    #[serde(flatten)]
    pub summary: Summary,
    /// In a search, the first hit and the words around it.
    #[serde(rename = "match", skip_serializing_if = "Option::is_none")]
    pub hit: Option<String>,
}

/// Some sessions.
#[derive(Debug, Default)]
pub struct Listing {
    /// The latest to change comes first.
    pub sessions: Vec<Listed>,
    /// Why others could not be read.
    pub skipped: Vec<Error>,
}

impl FromIterator<Result<Listed, Error>> for Listing {
    fn from_iter<I: IntoIterator<Item = Result<Listed, Error>>>(results: I) -> Self {
        let mut listing = Self::default();
        for result in results {
            match result {
                Ok(listed) => listing.sessions.push(listed),
                Err(error) => listing.skipped.push(error),
            }
        }
        listing.sessions.sort_by_cached_key(|listed| std::cmp::Reverse(listed.summary.updated_at));
        listing
    }
}

impl Sessions {
    /// The sessions under Neo's home folder, usually `~/.neo`.
    pub fn new(neo_home: &Path) -> Self {
        Self { folder: neo_home.join("sessions") }
    }

    /// The folder that holds them, which may not exist yet.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Every session.
    pub fn list(&self) -> Result<Listing, Error> {
        let listed = threads::map(&self.ids()?, |(id, format)| self.listed(id, *format));
        Ok(listed.into_iter().collect())
    }

    /// The sessions whose working directory is `cwd`, the latest first.
    pub fn in_folder(&self, cwd: &Path) -> Result<impl Iterator<Item = Listed>, Error> {
        Ok(self.list()?.sessions.into_iter().filter(move |listed| listed.summary.cwd == cwd))
    }

    /// The one session whose id is or begins with `typed`, which may leave out `sess_`.
    pub fn find(&self, typed: &str) -> Result<SessionId, Error> {
        let prefix = typed.trim();
        if prefix.is_empty() || prefix.contains(['/', '\\']) {
            return Err(Error::NotFound(typed.into()));
        }
        let whole = SessionId(prefix.into());
        if self.log_path(&whole).exists() {
            return Ok(whole);
        }
        let short = format!("{ID_PREFIX}{prefix}");
        let mut ids: Vec<SessionId> = self.ids()?.into_iter().map(|(id, _)| id).collect();
        ids.retain(|id| id.0.starts_with(prefix) || id.0.starts_with(&short));
        match ids.as_slice() {
            [] => Err(Error::NotFound(typed.into())),
            [id] => Ok(id.clone()),
            _ if ids.contains(&whole) => Ok(whole),
            _ => Err(Error::Ambiguous { prefix: prefix.into(), count: ids.len() }),
        }
    }

    /// Deletes a session's log. Returns the Go implementation's file that it continued, if any,
    /// which stays.
    pub fn delete(&self, id: &SessionId) -> Result<Option<PathBuf>, Error> {
        let (path, original) = (self.log_path(id), self.go_path(id));
        if !path.exists() {
            return Err(Error::ReadOnly(original));
        }
        let _lock = open_locked(&path, id)?;
        fs::remove_file(&path).map_err(Error::at(&path))?;
        Ok(original.exists().then_some(original))
    }

    pub(crate) fn log_path(&self, id: &SessionId) -> PathBuf {
        self.folder.join(format!("{id}.jsonl"))
    }

    pub(crate) fn go_path(&self, id: &SessionId) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    pub(crate) fn listed(&self, id: &SessionId, format: Format) -> Result<Listed, Error> {
        let summary = match format {
            Format::Go => go::summary(&self.go_path(id))?,
            Format::Log => Summary::read(&self.log_path(id))?,
        };
        Ok(Listed { id: id.clone(), summary, hit: None })
    }

    pub(crate) fn ids(&self) -> Result<Vec<(SessionId, Format)>, Error> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(Error::at(&self.folder))?,
        };
        let mut ids = BTreeMap::new();
        for entry in entries {
            let name = entry.map_err(Error::at(&self.folder))?.file_name();
            let (id, format) = match name.to_str().and_then(|name| name.rsplit_once('.')) {
                Some((id, _)) if id.starts_with('.') => continue,
                Some((id, "jsonl")) => (id, Format::Log),
                Some((id, "json")) if id != "index" => (id, Format::Go),
                _ => continue,
            };
            let known = ids.entry(SessionId(id.into())).or_insert(format);
            *known = format.max(*known);
        }
        Ok(ids.into_iter().collect())
    }
}
