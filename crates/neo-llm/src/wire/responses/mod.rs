//! OpenAI Responses, with nothing stored on the server.
//!
//! Each part replays its output item. A call leaves out the fields that the call itself holds.

mod reply;
mod request;

pub(super) use reply::Reply;
pub(super) use request::body;
