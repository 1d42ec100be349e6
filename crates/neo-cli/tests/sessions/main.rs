//! Saved sessions and undo, through the binary.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../common/mod.rs"]
mod common;
mod listing;
mod mangled;
mod released;
mod resume;
#[cfg(target_os = "linux")]
mod soak;
mod terminal;
mod undo;

use common::{Finish, Finished, neo};
use neo_testkit::{Action, MockServer, Project, call, say};
use serde_json::json;

fn bash(command: &str) -> Action {
    call("bash", json!({ "command": command }))
}

/// Runs a turn as a new session, and returns its id.
fn start(project: &Project, server: &MockServer, prompt: &str) -> String {
    let run = neo(project, server).finish(["run", "--mode=trusted", "--save", "--json", prompt]);
    run.success().json()["session_id"].as_str().unwrap().into()
}

fn resume(project: &Project, server: &MockServer, id: &str, prompt: &str) -> Finished {
    neo(project, server).finish(["run", "--mode=trusted", "--resume", id, prompt]).success()
}

/// A new session in which the model does `action` and then stops.
fn saved_turn(project: &Project, prompt: &str, action: Action) -> String {
    start(project, &MockServer::new([vec![action], vec![say("Done.")]]), prompt)
}
