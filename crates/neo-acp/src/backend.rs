//! What the server needs from whoever assembles agents.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use neo_core::{BoxError, Client, Image, async_trait};

/// Starts agents, and knows the saved sessions.
#[async_trait(?Send)]
pub trait Backend {
    /// The version that the editor is told.
    fn version(&self) -> &str;

    /// Starts an agent for a person to talk to.
    async fn open(&self, opening: Opening) -> Result<Opened, OpenError>;

    /// The saved sessions of `cwd`, or else of every folder, the latest first.
    fn saved(&self, cwd: Option<&Path>) -> Result<Vec<Saved>, BoxError>;
}

/// The session that an editor asks for.
pub struct Opening {
    /// The saved session to carry on, if it is not to be a new one.
    pub id: Option<String>,
    /// The folder to work in, as an absolute path.
    pub cwd: PathBuf,
    /// The project's other folders.
    pub added_folders: Vec<PathBuf>,
    /// The editor's MCP servers, each with its name.
    pub mcp_servers: Vec<(String, McpServer)>,
}

/// How to reach an MCP server.
#[allow(missing_docs)]
pub enum McpServer {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String> },
    Http { url: String, headers: BTreeMap<String, String> },
}

/// Brings an image, given in base64, within providers' limits. It may block.
pub type LoadImage = fn(&str) -> Result<Image, BoxError>;

/// A running agent.
pub struct Opened {
    /// The id under which its conversation is saved, or will be.
    pub id: String,
    /// The way to it.
    pub client: Client,
    /// The folder that it works in.
    pub cwd: PathBuf,
    /// What the user should be told of its set-up.
    pub warnings: Vec<String>,
    /// What makes the user's images fit for it.
    pub load_image: LoadImage,
}

/// Why no agent was started, in words for the user.
#[derive(Debug)]
pub enum OpenError {
    /// No session has that id. Editors begin a new one instead.
    NotFound(String),
    /// Anything else.
    Failed(String),
}

/// A session that can be loaded.
pub struct Saved {
    /// Its id.
    pub id: String,
    /// The folder that it worked in.
    pub cwd: PathBuf,
    /// What it is about.
    pub title: String,
    /// When it last changed, in ISO 8601.
    pub updated_at: String,
}
