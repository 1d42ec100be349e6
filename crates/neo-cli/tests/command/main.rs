//! The `neo` command, as scripts use it.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod action;
mod budgets;
#[path = "../common/mod.rs"]
mod common;
mod completions;
mod config;
mod credentials;
mod doctor;
mod export;
mod layering;
mod log;
mod manual;
mod run;
mod streams;
mod usage;

use std::path::{Path, PathBuf};

use neo_testkit::{MockServer, say};

/// A model that answers every request with `ok`.
fn agreeable() -> MockServer {
    MockServer::answering(|_, _| vec![say("ok")])
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}
