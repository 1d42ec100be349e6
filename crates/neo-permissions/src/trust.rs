//! Which projects may widen what Neo does.
//!
//! Each project has a record of its own that is replaced in one step, so processes need no lock.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use neo_workspace::{private, sha256_hex};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

/// The user's standing answer for one project.
#[derive(Debug, Clone)]
pub struct Trust {
    project: PathBuf,
    file: PathBuf,
}

/// Whether a project's widening settings may apply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TrustStatus {
    /// The user accepted exactly these settings.
    Trusted,
    /// The user accepted other settings.
    Changed,
    /// The user has accepted nothing here.
    Unknown,
}

/// Why a project's trust could not be looked up or changed.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub struct TrustError {
    action: &'static str,
    path: PathBuf,
    cause: io::Error,
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    /// For people who look through the folder. The file's name is what identifies the project.
    project: String,
    settings_sha256: String,
}

impl Trust {
    /// The record for the folder `project`, by whichever path it is reached.
    pub fn new(neo_home: &Path, project: &Path) -> Result<Self, TrustError> {
        let project = project.canonicalize().map_err(failure("find the project", project))?;
        let name = sha256_hex(project.as_os_str().as_bytes());
        Ok(Self { project, file: neo_home.join(format!("trust/{name}.json")) })
    }

    /// The same project's record for another `matter` than its config, kept apart from that one.
    #[must_use]
    pub fn concerning(self, matter: &str) -> Self {
        Self { file: self.file.with_extension(format!("{matter}.json")), ..self }
    }

    /// Whether the user accepted `settings`. A damaged record counts as none.
    pub fn status(&self, settings: &str) -> Result<TrustStatus, TrustError> {
        let bytes = self.unless_missing("read the trust record", fs::read(&self.file))?;
        let record = bytes.and_then(|bytes| serde_json::from_slice::<Record>(&bytes).ok());
        Ok(match record.filter(|record| record.version == VERSION) {
            Some(record) if record.settings_sha256 == sha256_hex(settings) => TrustStatus::Trusted,
            Some(_) => TrustStatus::Changed,
            None => TrustStatus::Unknown,
        })
    }

    /// Records that the user accepts `settings`, in place of any accepted before.
    pub fn record(&self, settings: &str) -> Result<(), TrustError> {
        let project = self.project.display().to_string();
        let record = Record { version: VERSION, project, settings_sha256: sha256_hex(settings) };
        let json = serde_json::to_string_pretty(&record).map_err(io::Error::from);
        json.and_then(|json| private::replace(&self.file, (json + "\n").as_bytes()))
            .map_err(failure("write the trust record", &self.file))
    }

    /// Takes trust back, and says whether there was any.
    pub fn revoke(&self) -> Result<bool, TrustError> {
        Ok(self.unless_missing("remove the trust record", fs::remove_file(&self.file))?.is_some())
    }

    fn unless_missing<T>(
        &self,
        action: &'static str,
        outcome: io::Result<T>,
    ) -> Result<Option<T>, TrustError> {
        match outcome {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            outcome => outcome.map(Some).map_err(failure(action, &self.file)),
        }
    }
}

fn failure(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> TrustError {
    move |cause| TrustError { action, path: path.into(), cause }
}
