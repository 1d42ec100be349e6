//! Anthropic Messages.
//!
//! A thinking part replays `{"signature": ...}`. A block of a type unknown here replays whole.

mod reply;
mod request;

pub(super) use reply::Reply;
pub(super) use request::body;
