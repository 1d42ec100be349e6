//! Anthropic Messages.
//!
//! A thinking part replays `{"signature": ...}`. A block of a type unknown here replays whole.
//! Text that came as several blocks, or with citations, is joined and replays the list of them.

mod reply;
mod request;

pub(super) use reply::Reply;
pub(super) use request::body;
