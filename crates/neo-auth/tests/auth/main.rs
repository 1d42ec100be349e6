//! Keys and logins, against a scratch home, a keyring in memory and a service on loopback.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod keys;
mod login;
mod refresh;
mod support;
