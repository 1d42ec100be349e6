//! Saved conversations, and taking back what they did.
//!
//! [`Sessions`] is the folder of logs: it lists, searches, creates and opens them. A [`Session`]
//! is the log that one agent writes. [`Undo`] is the layer that notes what each turn does to the
//! workspace, and rewinds files and conversation. [`commands`] offers all this as slash commands.

mod catalog;
mod commands;
mod error;
mod export;
mod go;
mod history;
mod log;
mod record;
mod search;
mod session;
mod snapshot;
mod summary;
mod threads;
mod undo;

pub use catalog::{Listed, Listing, SessionId, Sessions};
pub use commands::{OnResume, commands};
pub use error::Error;
pub use record::record_schema;
pub use session::{Resumed, Session};
pub use snapshot::{Limits, Snapshots};
pub use summary::Summary;
pub use undo::{Conflicts, Rewind, Rewound, Scope, Target, Undo};
