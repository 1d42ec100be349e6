//! Every adapter, through its public interface, against servers on loopback.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod catalog;
mod conformance;
mod failures;
mod listing;
mod llamacpp;
mod mangled;
mod network;
mod quirks;
mod requests;
mod strictness;
mod support;
