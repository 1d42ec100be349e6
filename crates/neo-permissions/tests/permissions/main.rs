#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod files;
mod modes;
mod properties;
mod redaction;
mod rules;
mod session;
mod shell;
mod trust;
