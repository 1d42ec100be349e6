//! Slash commands, which any crate can offer and any front end can run.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Agent, AnyTool, BoxError, Diff, Link, Prompt};

/// A command that the user runs as `/name args`.
#[async_trait]
pub trait SlashCommand: Send + Sync {
    /// How it is listed.
    fn spec(&self) -> SlashSpec;

    /// Runs it. `args` is trimmed, and an error is shown to the user.
    async fn run(&self, args: &str, context: SlashContext<'_>) -> Result<Response, BoxError>;
}

/// How a slash command is listed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SlashSpec {
    /// Its name, without the slash.
    pub name: String,
    /// A hint at its arguments, such as `[focus]`; may be empty.
    pub args: String,
    /// What it does, in one line.
    pub description: String,
}

impl SlashSpec {
    /// A spec from its three parts.
    pub fn new(name: impl Into<String>, args: &str, description: impl Into<String>) -> Self {
        Self { name: name.into(), args: args.into(), description: description.into() }
    }
}

/// The name and the arguments of a line that starts with a slash.
pub fn split_slash(line: &str) -> Option<(&str, &str)> {
    let rest = line.trim().strip_prefix('/')?;
    Some(
        rest.split_once(char::is_whitespace)
            .map_or((rest, ""), |(name, args)| (name, args.trim_start())),
    )
}

/// What a slash command works with.
pub struct SlashContext<'a> {
    /// The way to the front end.
    pub link: Link,
    pub(crate) tools: &'a [AnyTool],
    pub(crate) agent: Option<&'a mut Agent>,
}

impl SlashContext<'_> {
    /// The agent's tools.
    pub fn tools(&self) -> &[AnyTool] {
        self.tools
    }

    /// The agent, unless a turn is running. A command that never asks for it also runs mid-turn.
    pub fn agent(&mut self) -> Result<&mut Agent, BoxError> {
        let busy = "this command needs an idle session; stop the turn or wait for it to end";
        self.agent.as_deref_mut().ok_or_else(|| busy.into())
    }
}

/// A slash command's answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    /// Plain text to show; empty if the command's events have said it all.
    Text(String),
    /// Choices for the user.
    Menu(Menu),
    /// Changes to files, to look through.
    Diffs(Vec<Diff>),
    /// A message for the user to edit and send.
    Draft(Prompt),
    /// A prompt, which the engine goes on to run.
    Prompt(Prompt),
    /// The command failed, for this reason.
    Error(String),
}

/// Choices for the user.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Menu {
    /// What is being chosen.
    pub title: String,
    /// The choices.
    pub choices: Vec<Choice>,
    /// What enter does with a choice, such as `resume`; may be empty.
    pub action: String,
    /// What the tabs choose, such as `effort`, where their names do not say.
    pub tabs_label: String,
    /// Variants of the menu, switched with left and right. Each one's command answers with a menu.
    pub tabs: Vec<Choice>,
    /// The command to which typed text that matches no choice is appended, if such text is valid.
    pub custom: Option<String>,
}

/// One row of a [`Menu`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    /// Its name.
    pub label: String,
    /// More about it, on the same row.
    pub detail: String,
    /// Whether it is the one in force.
    pub current: bool,
    /// The slash command that choosing it runs, such as `/effort high`.
    pub command: String,
    /// What to show below the menu while the row is selected.
    pub summary: String,
    /// More words by which typing finds the row.
    pub keywords: String,
    /// Other things to do with the row. A menu that has any is not filtered by typing.
    pub shortcuts: Vec<Shortcut>,
}

/// A key that acts on the selected row of a [`Menu`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shortcut {
    /// The key.
    pub key: char,
    /// What it does, such as `files only`.
    pub label: String,
    /// The slash command that it runs.
    pub command: String,
}
