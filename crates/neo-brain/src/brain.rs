//! The folder `.neo/brain`, and how it comes to be.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use neo_core::BoxError;
use neo_workspace::git::Git;
use neo_workspace::threads::try_blocking;
use neo_workspace::{Defaults, ReadError, find_program};

use crate::disk;

pub(crate) const BRIEF: &str = "BRIEF.md";
pub(crate) const ACTIVE: &str = "ACTIVE.md";
pub(crate) const PROGRESS: &str = "PROGRESS.md";
pub(crate) const DECISIONS: &str = "DECISIONS.md";
pub(crate) const LESSONS: &str = "LESSONS.md";
pub(crate) const ARCHITECTURE: &str = "ARCHITECTURE.md";
pub(crate) const INDEX: &str = "INDEX.md";
pub(crate) const WORKFLOWS: &str = "WORKFLOWS.md";
pub(crate) const FRICTION: &str = "FRICTION.md";
pub(crate) const FILES: [&str; 9] =
    [BRIEF, ACTIVE, PROGRESS, DECISIONS, LESSONS, ARCHITECTURE, INDEX, WORKFLOWS, FRICTION];
pub(crate) const ARCHIVE: &str = "archive/LESSONS.md";

pub(crate) const MAX_ACTIVE_LINES: usize = 150;
pub(crate) const BRAIN_PATH: &str = ".neo/brain";
const NEVER_COMMITTED: [&str; 2] = [".session", "CHECKPOINT.md"];

/// A project's memory, whether or not it exists yet. Its methods block.
pub struct Brain {
    /// The project's root, with symlinks resolved.
    pub root: PathBuf,
    /// Where prompts and templates come from.
    pub defaults: Defaults,
    /// How to run git.
    pub git: Git,
    /// The value of `PATH`.
    pub search_path: OsString,
    /// The user's time zone.
    pub time_zone: TimeZone,
    /// A lesson that has not been confirmed for longer is flagged.
    pub max_lesson_days: u32,
}

/// Why something could not be done with a brain.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is none.
    #[error("this project has no brain; /neo:init in a chat, or `neo brain init`, creates one")]
    Missing,
    /// There is one already.
    #[error("this project already has a brain; /neo:status or `neo brain status` shows it")]
    Exists,
    /// Its folder is a link.
    #[error(
        ".neo or .neo/brain is a symlink, which Neo does not follow; put a folder in its place"
    )]
    Linked,
    /// Its folder would be the user's own.
    #[error("{} is Neo's own folder; start Neo in a project's folder", .0.display())]
    NotAProject(PathBuf),
    /// A search was given nothing to look for.
    #[error("ask something, such as: why did we drop Redis?")]
    NoQuestion,
    /// A file could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// A prompt or a template could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
}

impl Brain {
    /// Whether the project has opted in.
    pub fn exists(&self) -> bool {
        self.require().is_ok()
    }

    pub(crate) fn require(&self) -> Result<(), Error> {
        for folder in [self.root.join(".neo"), self.folder()] {
            match folder.symlink_metadata() {
                Ok(found) if found.is_dir() => {}
                Ok(found) if found.is_symlink() => return Err(Error::Linked),
                _ => return Err(Error::Missing),
            }
        }
        Ok(())
    }

    /// Creates the brain from the templates, and lists what it made.
    pub fn create(&self) -> Result<Vec<String>, Error> {
        match self.require() {
            Ok(()) => return Err(Error::Exists),
            Err(Error::Missing) => {}
            Err(error) => return Err(error),
        }
        if let Some(home) =
            self.defaults.neo_home.clone().filter(|home| *home == self.root.join(".neo"))
        {
            return Err(Error::NotAProject(home));
        }
        let templates = FILES.map(|name| self.template(name).map(|text| (name, text)));
        let templates: Vec<_> = templates.into_iter().collect::<Result<_, _>>()?;

        let mut ignored = disk::text(&self.own(".gitignore")).unwrap_or_default();
        for name in NEVER_COMMITTED {
            if !ignored.lines().any(|line| line.trim() == name) {
                ignored = format!("{}\n{name}\n", ignored.trim_end()).trim_start().into();
            }
        }
        write(&self.own(".gitignore"), &ignored)?;
        let plans = self.own("plans");
        std::fs::create_dir_all(&plans).map_err(|cause| Error::Write { path: plans, cause })?;
        let mut made = Vec::new();
        for (name, text) in templates {
            write(&self.folder().join(name), &(text + "\n"))?;
            made.push(format!("{BRAIN_PATH}/{name}"));
        }
        made.extend([".neo/plans/".into(), ".neo/.gitignore".into()]);
        Ok(made)
    }

    /// What to add to the instructions by which a conversation is summarised.
    pub fn compaction_advice(&self) -> Result<String, ReadError> {
        self.prompt("notes/compaction")
    }

    /// Whether nobody has said yet what the project is.
    pub(crate) fn is_blank(&self) -> bool {
        self.exists()
            && self.template(BRIEF).is_ok_and(|template| self.read(BRIEF).trim() == template)
    }

    pub(crate) fn now(&self) -> ZonedDateTime {
        ZonedDateTime::new(Timestamp::now(), self.time_zone.clone())
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.root.join(BRAIN_PATH)
    }

    /// A path in the project's `.neo` folder.
    pub(crate) fn own(&self, path: &str) -> PathBuf {
        self.root.join(".neo").join(path)
    }

    pub(crate) fn show(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }

    /// One of the brain's files. A missing or linked one is empty.
    pub(crate) fn read(&self, name: &str) -> String {
        disk::text(&self.folder().join(name)).unwrap_or_default()
    }

    /// The prompt `memory/<name>.md`.
    pub(crate) fn prompt(&self, name: &str) -> Result<String, ReadError> {
        self.defaults.text(&format!("memory/{name}.md"))
    }

    fn template(&self, name: &str) -> Result<String, ReadError> {
        self.defaults.text(&format!("memory/templates/{name}"))
    }

    pub(crate) fn has_graph(&self) -> bool {
        self.root.join("graph.json").is_file() && self.program("graphify").is_some()
    }

    pub(crate) fn program(&self, name: &str) -> Option<PathBuf> {
        find_program(name, &self.search_path)
    }

    /// Does blocking `work` off the runtime's thread.
    pub(crate) async fn aside<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, BoxError> {
        let brain = Arc::clone(self);
        try_blocking(move || Ok(work(&brain))).await
    }
}

pub(crate) fn write(path: &Path, text: &str) -> Result<(), Error> {
    disk::replace(path, text).map_err(|cause| Error::Write { path: path.into(), cause })
}
