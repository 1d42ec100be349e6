//! The engine, driven the way a front end drives it.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod calls;
mod compaction;
mod epochs;
mod interruptions;
mod layers;
mod support;
mod text;
mod turns;
