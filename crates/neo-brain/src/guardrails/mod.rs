//! What no edit may do to the brain's files.
//!
//! An edit is judged by its outcome, since only the tool knows where a loose match lands. One that
//! breaks a rule is taken back before anybody hears of it.

mod rules;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use neo_core::{Call, Layer, Link, Terms, ToolResult, async_trait};

use crate::brain::{ARCHIVE, FILES};
use crate::memory::{LOADED_WHOLE, MAX_FILE_BYTES};
use crate::writes::{Originals, written};
use crate::{Brain, disk};

/// The layer that holds file tools to the brain's formats: the cap on ACTIVE.md, ledgers that only
/// grow, and no loss of what people added by hand.
pub struct Guardrails {
    brain: Arc<Brain>,
    before: Originals,
}

impl Guardrails {
    /// Guards `brain`.
    pub fn new(brain: Arc<Brain>) -> Self {
        Self { brain, before: Originals::default() }
    }

    fn guarded<'a>(&self, call: &'a Call) -> Option<(&'a Path, &'static str)> {
        let path = written(call)?;
        let inside = path.strip_prefix(self.brain.folder()).ok()?.as_os_str();
        let name =
            FILES.into_iter().chain([ARCHIVE]).find(|name| inside.eq_ignore_ascii_case(name))?;
        Some((path, name))
    }
}

#[async_trait]
impl Layer for Guardrails {
    async fn before_call(&self, call: &Call, _: &Link) {
        self.guarded(call).inspect(|(path, _)| self.before.keep(path));
    }

    async fn after_call(&self, call: &Call, _: &Terms, result: &mut ToolResult) {
        let Some((path, name)) = self.guarded(call) else { return };
        let Some(before) = self.before.take(path).filter(|_| !result.is_error()) else { return };
        let old = disk::decode(before.as_deref().unwrap_or_default());
        let new = disk::text(path).unwrap_or_default();
        if let Err(fault) = rules::check(&self.brain, name, &old, &new) {
            let undone =
                before.map_or_else(|| fs::remove_file(path), |bytes| disk::replace(path, bytes));
            *result = ToolResult::failed(match undone {
                Ok(()) => {
                    format!("Refused: {fault} {name} is as it was; read it before you try again.")
                }
                Err(error) => {
                    format!("{fault} The change could not be taken back ({error}); repair {name}.")
                }
            });
        } else if LOADED_WHOLE.contains(&name) && new.len() > MAX_FILE_BYTES {
            result.text += &format!(
                " Only the first {MAX_FILE_BYTES} bytes of {name} are loaded into a session, so its end will go unseen."
            );
        }
    }
}
