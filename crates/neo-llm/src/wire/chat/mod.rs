//! Chat Completions.
//!
//! Reasoning replays `{"field": ...}`, the name under which its text came, and `{"details": [...]}`
//! where the server sent those. A call replays its `extra_content`.

mod reply;
mod request;

pub(super) use reply::Reply;
pub(super) use request::body;
