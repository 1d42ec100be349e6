//! Starts and stops Neo's child processes, confined or not.
//!
//! [`Unconfined`] starts plain processes. [`Sandbox`] starts those too, and confines the ones that
//! ask for it to a [`Policy`]. Both need a tokio runtime with its I/O and time drivers on.

#![allow(unsafe_code)]
#![warn(clippy::undocumented_unsafe_blocks)]

mod blocked;
mod command;
mod environment;
mod git;
mod group;
mod layer;
mod layout;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod policy;
mod rules;
mod sandbox;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
mod settings;
mod temp;

#[cfg(target_os = "linux")]
use linux as os;
#[cfg(target_os = "macos")]
use macos as os;

pub use command::Unconfined;
pub use environment::{Environment, conceal_environment};
pub use policy::Policy;
pub use sandbox::{Ceiling, Level, Sandbox};

/// Puts what was being tried in front of an error's text.
fn failed_to<E: std::fmt::Display>(what: &str) -> impl Fn(E) -> std::io::Error {
    move |error| std::io::Error::other(format!("cannot {what}: {error}"))
}
