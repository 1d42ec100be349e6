//! The prompts that are fixed for an epoch.

use neo_core::Compaction;
use neo_workspace::{Defaults, ReadError};

use crate::AgentDefinition;

/// The stable part of the system prompt. An agent prompt replaces only the base instructions.
pub fn instructions(
    defaults: &Defaults,
    agent: Option<&AgentDefinition>,
) -> Result<String, ReadError> {
    let base = match agent {
        Some(agent) => agent.prompt.clone(),
        None => defaults.text("prompts/system.md")?,
    };
    Ok(format!("{base}\n\n{}", defaults.text("prompts/ground-rules.md")?))
}

/// As [`instructions`], for an agent that reports to another.
pub fn child_instructions(
    defaults: &Defaults,
    agent: Option<&AgentDefinition>,
) -> Result<String, ReadError> {
    Ok(format!("{}\n\n{}", instructions(defaults, agent)?, defaults.text("prompts/subagent.md")?))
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
