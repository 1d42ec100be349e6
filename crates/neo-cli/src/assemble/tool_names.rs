//! Checking the names that users give for tools. A rule or a hook for one that does not exist would
//! look like protection and give none.

use anyhow::bail;
use neo_context::AgentDefinition;
use neo_permissions::Rule;
use neo_tools::HookSettings;

const TOOL_NAMES: [&str; 10] = [
    "read_file",
    "write_file",
    "edit_file",
    "grep",
    "glob",
    "bash",
    "web_fetch",
    "mcp",
    "agent",
    "workflow",
];

pub(super) fn check_rules<'a>(rules: impl Iterator<Item = &'a Rule>) -> anyhow::Result<()> {
    let Some(name) = rules.filter_map(Rule::tool).find(|name| !is_tool(name)) else {
        return Ok(());
    };
    let tools = TOOL_NAMES.join(", ");
    bail!(
        "the permission rule `{name}` names no tool; write bash({name}) for a command, or one of: {tools}"
    )
}

pub(super) fn check_hooks(hooks: &HookSettings) -> anyhow::Result<()> {
    let Some(name) = unknown_in_hooks(hooks) else { return Ok(()) };
    bail!("a hook matches `{name}`, which is no tool; the tools are: {}", TOOL_NAMES.join(", "))
}

pub(crate) fn unknown_in_hooks(hooks: &HookSettings) -> Option<String> {
    hooks.tool_names().find(|name| !is_tool(name))
}

/// A definition may also list the provider's own search.
pub(crate) fn unknown_in_definition(agent: &AgentDefinition) -> Option<&String> {
    agent.tools.iter().flatten().find(|name| !is_tool(name) && *name != "web_search")
}

fn is_tool(name: &str) -> bool {
    TOOL_NAMES.iter().any(|tool| tool.eq_ignore_ascii_case(name))
}
