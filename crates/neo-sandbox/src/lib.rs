//! Starts and stops Neo's child processes, confined or not.
//!
//! [`Unconfined`] starts plain processes. [`Sandbox`] starts those too, and confines the ones that
//! ask for it to a [`Policy`]. Both need a tokio runtime with its I/O and time drivers on.

#![allow(unsafe_code)]
#![warn(clippy::undocumented_unsafe_blocks)]

mod command;
mod environment;
mod group;
#[cfg(target_os = "linux")]
mod linux;
mod policy;
mod sandbox;

#[cfg(target_os = "linux")]
use linux as os;

pub use command::Unconfined;
pub use environment::{Environment, conceal_environment};
pub use policy::Policy;
pub use sandbox::Sandbox;
