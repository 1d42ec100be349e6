//! `neo acp`, as an editor uses it.

pub mod editor;
mod interop;
mod permissions;
mod prompts;
mod sessions;
mod turns;

use neo_testkit::{Action, call};
use serde_json::json;

fn edit(path: &str, old: &str, new: &str) -> Action {
    call("edit_file", json!({ "path": path, "old_string": old, "new_string": new }))
}
