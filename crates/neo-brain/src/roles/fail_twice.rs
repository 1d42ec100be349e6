//! Stopping an agent that keeps patching the same failure.

use std::collections::HashMap;

use neo_core::{Call, Effect, Layer, Note, Terms, ToolResult, ToolStatus, async_trait};
use parking_lot::Mutex;

use crate::writes::written;
use crate::{Brain, Error};

/// The layer that counts failed fixes, each an edit after which the same command still fails.
/// After two it calls for a new diagnosis, and after three for the user.
pub struct FailTwice {
    rethink: String,
    give_up: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    edits: u64,
    failing: HashMap<String, Failure>,
}

struct Failure {
    /// How many edits there had been when it was last seen.
    edits: u64,
    failed_fixes: u32,
}

impl FailTwice {
    /// A count that starts at none.
    pub fn new(brain: &Brain) -> Result<Self, Error> {
        let note = |name| brain.prompt(name).map(|text| Note::new(text).fenced());
        Ok(Self {
            rethink: note("notes/failed-twice")?,
            give_up: note("notes/failed-thrice")?,
            state: Mutex::default(),
        })
    }
}

#[async_trait]
impl Layer for FailTwice {
    async fn before_turn(&self, _: neo_core::Turn<'_>) {
        self.state.lock().failing.clear();
    }

    async fn after_call(&self, call: &Call, _: &Terms, result: &mut ToolResult) {
        let State { edits, failing } = &mut *self.state.lock();
        let is_fix = written(call).is_some() || call.plan.effects.contains(&Effect::Delegate);
        *edits += u64::from(is_fix && !result.is_error());
        let [Effect::Run { command, .. }] = call.plan.effects.as_slice() else { return };
        if result.status != ToolStatus::Failed {
            failing.remove(command);
            return;
        }
        let failure =
            failing.entry(command.clone()).or_insert(Failure { edits: *edits, failed_fixes: 0 });
        if std::mem::replace(&mut failure.edits, *edits) != *edits {
            failure.failed_fixes += 1;
            match failure.failed_fixes {
                1 => {}
                2 => result.text.extend(["\n\n", &self.rethink]),
                _ => result.text.extend(["\n\n", &self.give_up]),
            }
        }
    }
}
