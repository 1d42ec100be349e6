//! What the program around teams tells them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use neo_core::Link;
use neo_workspace::git::Git;
use neo_workspace::state::ProjectState;
use neo_workspace::{Defaults, ReadError};

use crate::team::Team;
use crate::{Archive, Replay};

/// What teams need to know of the session around them.
pub trait Host: Send + Sync {
    /// Whether the contents of this file must be kept from the model.
    fn hides(&self, path: &Path) -> bool;

    /// `text` without the secrets in it.
    fn redact(&self, text: &str) -> String;

    /// The leader's phase and active files, as far as the session knows them.
    fn project_state(&self, leader: &Link) -> ProjectState;
}

/// Which of the automatic behaviours are on.
#[derive(Debug, Clone, Copy)]
pub struct Switches {
    /// Members are told the project's state and its latest commits.
    pub context_bridge: bool,
    /// A member must end with a status, and is reminded once.
    pub completion_guard: bool,
    /// A prompt that describes a large task draws a recommendation.
    pub recommender: bool,
    /// Every run is kept.
    pub replay: bool,
    /// Runs leave lessons, and are given them.
    pub memory: bool,
}

/// Where teams work, and how.
pub struct Settings {
    /// The project's root.
    pub root: PathBuf,
    /// Where the user started, at or below the root.
    pub cwd: PathBuf,
    /// Where templates and prompts are found.
    pub defaults: Defaults,
    /// Where records, lessons and worktrees go.
    pub archive: Archive,
    /// The git for worktrees.
    pub git: Git,
    /// The session.
    pub host: Arc<dyn Host>,
    /// What is on.
    pub switches: Switches,
    /// A team to start at once, with the first prompt as its goal.
    pub commission: Option<Arc<Commission>>,
}

impl Settings {
    pub(crate) fn project(&self) -> String {
        self.root.display().to_string()
    }

    /// The prompt `team/<name>.md`.
    pub(crate) fn prompt(&self, name: &str) -> Result<String, ReadError> {
        self.defaults.text(&format!("team/{name}.md"))
    }
}

/// A team that the user asked for by name.
pub struct Commission {
    pub(crate) template: String,
    pub(crate) team: OnceLock<Arc<Team>>,
}

impl Commission {
    /// For a team from `template`.
    pub fn new(template: &str) -> Arc<Self> {
        Arc::new(Self { template: template.into(), team: OnceLock::new() })
    }

    /// The team's record, if it started.
    pub fn replay(&self) -> Option<Replay> {
        self.team.get().map(|team| team.replay())
    }
}
