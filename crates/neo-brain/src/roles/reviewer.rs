//! A reviewer changes nothing of the user's.

use neo_core::{Call, Effect, Fact, Layer, Terms, Verdict, async_trait};

use crate::{Brain, Error};

/// The layer for an agent whose commands run in a [`DisposableCopy`](crate::DisposableCopy). It
/// keeps them in the sandbox, and refuses every write.
pub struct Reviewer {
    surroundings: String,
}

impl Reviewer {
    /// The brain need not exist.
    pub fn new(brain: &Brain) -> Result<Self, Error> {
        Ok(Self { surroundings: brain.prompt("notes/disposable-copy")? })
    }
}

#[async_trait]
impl Layer for Reviewer {
    fn facts(&self) -> Vec<Fact> {
        vec![Fact::new("the disposable copy", &self.surroundings)]
    }

    async fn judge(&self, call: &Call, terms: &mut Terms) -> Verdict {
        terms.sandboxed = true;
        let is_harmless = |effect: &Effect| {
            matches!(
                effect,
                Effect::Read { .. }
                    | Effect::Connect { .. }
                    | Effect::Run { unsandboxed: false, .. }
            )
        };
        if call.plan.effects.iter().all(is_harmless) {
            return Verdict::Allow;
        }
        Verdict::Deny(
            "Denied: a reviewer edits nothing and stays in the sandbox. Report it instead.".into(),
        )
    }
}
