//! Subagents: the `agent` tool, and the supervisor that runs them within fixed limits.

mod budget;
mod child;
mod supervisor;
mod tool;

pub use supervisor::{Limits, Supervisor};
