//! Saved conversations, and taking back what they did.
//!
//! [`Sessions`] is the folder of logs: it lists, searches, creates and opens them. A [`Session`]
//! is the log that one agent writes. [`Undo`] is the layer that notes what each turn does to the
//! workspace, and rewinds files and conversation. [`commands`] offers all this as slash commands.
//! [`Handover`] passes unfinished work to the next chat, and [`ToolLog`] lists every tool call.

mod catalog;
mod commands;
mod error;
mod export;
mod go;
mod handover;
mod history;
mod log;
mod record;
mod search;
mod session;
mod snapshot;
mod summary;
mod tool_log;
mod undo;

pub use catalog::{Listed, Listing, SessionId, Sessions};
pub use commands::{OnResume, commands};
pub use error::Error;
pub use handover::Handover;
pub use record::record_schema;
pub use session::{Resumed, Session};
pub use snapshot::{Limits, Snapshots};
pub use summary::Summary;
pub use tool_log::ToolLog;
pub use undo::{Conflicts, Rewind, Rewound, Scope, Target, Undo};
