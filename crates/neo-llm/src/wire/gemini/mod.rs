//! Google Gemini.
//!
//! A call replays `{"thoughtSignature": ...}`. Text and reasoning are joined for the reader, and
//! replay `{"signed": [[start, end, signature], ...]}`: the byte ranges that came as signed parts.
//! A step of a hosted search replays `{"part": ...}`.

mod reply;
mod request;

pub(super) use reply::Reply;
pub(super) use request::body;
