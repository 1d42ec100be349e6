//! Each promise of the sandbox, tried on scratch files and on the tests' own listeners.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![allow(clippy::print_stderr)]

mod explanations;
mod files;
mod git;
mod isolation;
mod launching;
mod network;
mod real_work;
mod rig;
