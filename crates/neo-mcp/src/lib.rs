//! MCP servers as one tool.
//!
//! [`Servers`] connects to programs and streamable HTTP servers in the background. The model gets
//! a single [`McpTool`] that searches, describes and calls their tools, so requests stay small and
//! the tool list never changes. Rules know a call by the effect `mcp:server/tool`.

mod catalogue;
mod connection;
mod content;
mod file;
mod introductions;
mod program;
mod search;
mod secrets;
mod server;
mod servers;
mod settings;
mod slash;
mod tool;
mod transport;
mod variables;

pub use content::Fitter;
pub use file::{FileError, ServerFile};
pub use servers::{Host, HttpBuilder, Servers, Status, plain_name};
pub use settings::ServerSettings;
pub use tool::{McpInput, McpTool};
