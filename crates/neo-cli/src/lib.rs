//! The `neo` command, and the one function that assembles Neo's coding agent.
//!
//! [`dispatch`] is the whole program, given its arguments and streams. To embed the agent instead,
//! load a [`Setup`] and [`assemble`] it.

#[cfg(feature = "acp")]
mod acp;
mod args;
mod assemble;
mod brain;
mod chat;
mod completions;
mod config;
mod credentials;
mod dispatch;
mod doctor;
mod export;
mod host;
mod listings;
mod log;
mod login;
#[cfg(feature = "mcp")]
mod mcp;
mod models;
mod places;
mod printer;
mod run;
mod sessions;
mod setup;
mod signals;
mod table;
mod team;
mod trust;
mod undo;

pub use args::{AgentArgs, command};
pub use assemble::{Assembled, Audience, Saving, assemble};
pub use config::{Config, Key};
pub use dispatch::dispatch;
pub use host::{Environment, Host, Input, Output};
pub use setup::Setup;

/// `NEO_BUILD_VERSION` or, in a release build, what `git describe` said; else `dev`.
const VERSION: &str = env!("NEO_VERSION");
