//! The seam for making child agents, so that what runs them need not know what they are made of.

use std::path::PathBuf;

use async_trait::async_trait;

use crate::{Agent, BoxError, Status};

/// Puts child agents together. A child never has more rights than its parent.
#[async_trait]
pub trait Spawner: Send + Sync {
    /// The named kinds of child on offer.
    fn roles(&self) -> Vec<Role>;

    /// The role called `name`, which may be one that is not on offer unasked.
    fn role(&self, name: &str) -> Option<Role> {
        self.roles().into_iter().find(|role| role.name == name)
    }

    /// A child that has not started yet.
    async fn child(&self, request: &ChildRequest) -> Result<Agent, BoxError>;
}

/// A named kind of child.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Role {
    /// Its name.
    pub name: String,
    /// What it is for; may be empty.
    pub description: String,
    /// Whether all of its tools only look.
    pub read_only: bool,
}

/// What kind of child is wanted.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ChildRequest {
    /// The name of its [`Role`], or `None` for a general helper.
    pub role: Option<String>,
    /// Whether it may only look.
    pub read_only: bool,
    /// Its parent's state, whose model it follows unless it has its own.
    pub parent: Status,
    /// Its name in a team, if it is a member of one.
    pub member: Option<String>,
    /// The root of a checkout of its own, which takes the place of its parent's.
    pub worktree: Option<PathBuf>,
}
