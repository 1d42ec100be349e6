//! The `neo` command, as scripts use it.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../common/mod.rs"]
mod common;
mod config;
mod credentials;
mod doctor;
mod log;
mod run;
mod streams;
mod usage;

use neo_testkit::{MockServer, say};

/// A model that answers every request with `ok`.
fn agreeable() -> MockServer {
    MockServer::answering(|_, _| vec![say("ok")])
}
