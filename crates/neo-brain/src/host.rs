//! What the brain needs from the program around it.

use std::sync::Arc;

use neo_core::{Agent, AnyTool, BoxError, async_trait};

/// What the user agrees to by trusting a project's brain.
pub const TRUST_TERMS: &str = "Run the project's own formatter, in the sandbox, on files that Neo edits.\n\
    Commit .neo/brain, and nothing else, when a chat ends.";

/// The program that assembles agents.
#[async_trait]
pub trait Host: Send + Sync {
    /// Whether the session may change nothing at the moment.
    fn is_read_only(&self) -> bool;

    /// Whether the user has agreed to [`TRUST_TERMS`] for this project.
    fn is_trusted(&self) -> bool;

    /// Records that they do.
    fn trust(&self) -> Result<(), BoxError>;

    /// If there is a brain by now, gives an agent that started without one all that it would have
    /// had. `delegate` is its `agent` tool.
    fn awaken(
        self: Arc<Self>,
        agent: &mut Agent,
        delegate: Option<AnyTool>,
    ) -> Result<(), BoxError>;

    /// Reads the skills and agent definitions again, since one has changed.
    fn reload(&self) -> Result<(), BoxError>;

    /// The body of a successful GET of `path` at GitHub's API, in the media type `accept`.
    async fn github(&self, path: &str, accept: &str) -> Result<String, BoxError>;
}
