//! The `hooks` section of the config.

use std::num::NonZeroU32;
use std::time::Duration;

use neo_workspace::null_as_default;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

const DEFAULT_SECONDS: u32 = 60;
const EVERY_TOOL: &str = "*";

/// Commands of the user's own, by the event that runs them.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
// A guard under a misspelt event would guard nothing, so that is an error and no mere warning.
#[serde(default, deny_unknown_fields, expecting = "a section of events such as `before_tool`")]
pub struct HookSettings {
    /// Run before the first message of a session. Their output is given to the model.
    #[serde(deserialize_with = "unmatched")]
    pub(super) session_start: Vec<Hook>,
    /// Run on each message. Exit 2 keeps it from the model.
    #[serde(deserialize_with = "unmatched")]
    pub(super) prompt: Vec<Hook>,
    /// Run before each tool call. Any exit but 0 denies it.
    #[serde(deserialize_with = "null_as_default")]
    pub(super) before_tool: Vec<Hook>,
    /// Run after each tool call. Exit 2 marks it as failed.
    #[serde(deserialize_with = "null_as_default")]
    pub(super) after_tool: Vec<Hook>,
    /// Run when the model finishes. Exit 2 sends it back to work.
    #[serde(deserialize_with = "unmatched")]
    pub(super) stop: Vec<Hook>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a hook such as `command: ./check.sh`")]
pub(super) struct Hook {
    /// For the two tool events: tool names between `|`, such as `write_file|edit_file`. Unset: all.
    #[serde(rename = "match")]
    tools: Option<String>,
    /// The shell line. It gets the event as JSON on standard input.
    #[serde(deserialize_with = "shell_line")]
    pub(super) command: String,
    /// How many seconds it may take. Unset: 60.
    timeout: Option<NonZeroU32>,
}

impl HookSettings {
    /// The hooks that apply to a subagent: those of the two tool events.
    #[must_use]
    pub fn for_child(&self) -> Self {
        let (before_tool, after_tool) = (self.before_tool.clone(), self.after_tool.clone());
        Self { before_tool, after_tool, ..Self::default() }
    }

    /// How many hooks there are.
    pub fn count(&self) -> usize {
        let Self { session_start, prompt, before_tool, after_tool, stop } = self;
        [session_start, prompt, before_tool, after_tool, stop].map(Vec::len).iter().sum()
    }

    /// Every tool that a `match` names, in lower case, to be checked against those that exist.
    pub fn tool_names(&self) -> impl Iterator<Item = String> {
        let names = self.before_tool.iter().chain(&self.after_tool).flat_map(Hook::names);
        names.filter(|name| *name != EVERY_TOOL).map(str::to_lowercase)
    }
}

impl Hook {
    pub(super) fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.map_or(DEFAULT_SECONDS, NonZeroU32::get).into())
    }

    pub(super) fn matches(&self, tool: &str) -> bool {
        self.names().next().is_none()
            || self.names().any(|name| name == EVERY_TOOL || name.eq_ignore_ascii_case(tool))
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let names = self.tools.iter().flat_map(|written| written.split(['|', ',', ' ']));
        names.filter(|name| !name.is_empty())
    }
}

fn unmatched<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Hook>, D::Error> {
    let hooks: Vec<Hook> = null_as_default(deserializer)?;
    if hooks.iter().flat_map(Hook::names).any(|name| name != EVERY_TOOL) {
        return Err(Error::custom(
            "`match` picks tools, so only before_tool and after_tool take it",
        ));
    }
    Ok(hooks)
}

fn shell_line<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let line = String::deserialize(deserializer)?;
    if line.trim().is_empty() {
        Err(Error::custom("a hook's `command` is empty"))
    } else {
        Ok(line)
    }
}
