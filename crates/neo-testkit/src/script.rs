//! What a stand-in model does. A script has one reply for each request; a reply is a list of actions.

use std::time::Duration;

use neo_core::{Stop, Usage};
use serde_json::Value;

/// One thing that a stand-in model does in a reply.
#[derive(Debug, Clone)]
pub enum Action {
    /// Says this text.
    Say(String),
    /// Thinks this text, signed.
    Think(String),
    /// Calls a tool. A string for `input` is sent as raw, possibly malformed, arguments.
    Call {
        /// The call's id; a fresh one if `None`.
        id: Option<String>,
        /// The tool's name.
        name: String,
        /// The arguments.
        input: Value,
    },
    /// Waits before going on.
    Pause(Duration),
    /// Goes silent for good.
    Stall,
    /// Breaks the connection.
    Cut,
    /// Reports this usage in place of the default one.
    Usage(Usage),
    /// Ends the reply for this reason in place of the natural one.
    Stop(Stop),
}

/// Says `text`.
pub fn say(text: impl Into<String>) -> Action {
    Action::Say(text.into())
}

/// Thinks `text`.
pub fn think(text: impl Into<String>) -> Action {
    Action::Think(text.into())
}

/// Calls the tool `name`.
pub fn call(name: &str, input: Value) -> Action {
    Action::Call { id: None, name: name.into(), input }
}
