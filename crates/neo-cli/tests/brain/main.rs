//! The brain, its specialists and its commands, against a scripted model.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod commands;
mod commits;
#[path = "../common/mod.rs"]
mod common;
mod edits;
mod gate;
mod harness;
mod loading;
mod planning;
mod shell;
mod specialists;
mod terminal;
