//! The seam for making child agents, so that what runs them need not know what they are made of.

use async_trait::async_trait;

use crate::{Agent, BoxError, Status};

/// Puts child agents together. A child never has more rights than its parent.
#[async_trait]
pub trait Spawner: Send + Sync {
    /// The named kinds of child on offer.
    fn roles(&self) -> Vec<Role>;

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
#[derive(Debug, Clone, PartialEq)]
pub struct ChildRequest {
    /// The name of its [`Role`], or `None` for a general helper.
    pub role: Option<String>,
    /// Whether it may only look.
    pub read_only: bool,
    /// Its parent's state, whose model it follows unless it has its own.
    pub parent: Status,
}
