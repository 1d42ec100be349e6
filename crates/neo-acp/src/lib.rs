//! Neo's front end for editors, over the [Agent Client Protocol](https://agentclientprotocol.com).
//!
//! [`serve`] answers one editor. For each of its sessions a [`Backend`] starts an agent, which is
//! then driven as the chat drives its own: commands in, events out.

mod backend;
mod calls;
mod diff;
mod editor;
mod prompt;
mod questions;
mod server;
mod session;
mod slash;
mod thread;
mod transport;

pub use backend::{Backend, LoadImage, McpServer, OpenError, Opened, Opening, Saved};
pub use server::serve;
