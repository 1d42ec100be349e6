//! The tools as a model meets them: through a running agent.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod ci;
mod digest;
mod edit;
mod harness;
#[cfg(feature = "images")]
mod images;
mod jobs;
mod read;
mod search;
mod shell;
mod terms;
mod until;
mod write;
