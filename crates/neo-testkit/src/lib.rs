//! Test doubles for Neo.

// A test double reports a broken expectation by panicking.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod dice;
mod example;
mod http;
mod mock;
mod project;
mod prompts;
mod script;
mod scripted;
#[cfg(feature = "terminal")]
pub mod terminal;

pub use dice::Dice;
pub use example::Example;
pub use http::{HttpRequest, HttpResponse, HttpServer};
pub use mock::{MockServer, Protocol, Received, Reply};
pub use project::Project;
pub use prompts::ordinary_prompts;
pub use script::{Action, call, say, think};
pub use scripted::{ScriptedProvider, SeenRequest};
