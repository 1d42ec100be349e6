//! The prompts that are fixed for an epoch.

use neo_core::Compaction;
use neo_workspace::{Defaults, ReadError};

/// The stable part of the system prompt.
pub fn instructions(defaults: &Defaults) -> Result<String, ReadError> {
    let sections = [defaults.text("prompts/system.md")?, defaults.text("prompts/ground-rules.md")?];
    Ok(sections.join("\n\n"))
}

/// How a history is summarised. `context_window` overrides the model's own.
pub fn compaction(
    defaults: &Defaults,
    context_window: Option<u64>,
) -> Result<Compaction, ReadError> {
    Ok(Compaction {
        instructions: defaults.text("prompts/compaction.md")?,
        preface: defaults.text("prompts/compaction-preface.md")?,
        context_window,
    })
}
