//! Sessions and undo, as an agent and its front end use them.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod catalog;
mod git;
mod go;
mod harness;
mod log;
mod undo;
