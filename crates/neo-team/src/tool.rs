//! The `agent` tool.

use std::sync::Arc;

use neo_core::text::{count, one_line};
use neo_core::{
    BoxError, ChildRequest, Effect, Label, Plan, Preview, Tool, ToolContext, ToolResult,
    async_trait,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::child::{Failure, Task, quote};
use crate::{Supervisor, Teams};

const MAX_RETRIES: u8 = 5;
const MAX_LISTED_CHANGES: usize = 20;
const MAX_SUBJECT_CHARS: usize = 48;

pub(crate) struct AgentTool {
    pub(crate) supervisor: Arc<Supervisor>,
    pub(crate) teams: Option<Arc<Teams>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    prompt: String,
    /// inspect only reads, and runs in parallel. Default: work
    mode: Option<Mode>,
    /// A named agent
    agent: Option<String>,
    /// A named team
    team: Option<String>,
    max_retries: Option<u8>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Work,
    Inspect,
}

impl AgentTool {
    /// The role's name, and whether the child only reads.
    fn kind(&self, input: &Input) -> Result<(Option<String>, bool), BoxError> {
        let role = given(&input.agent).map(|name| self.supervisor.role(name)).transpose()?;
        let read_only =
            input.mode == Some(Mode::Inspect) || role.as_ref().is_some_and(|role| role.read_only);
        Ok((role.map(|role| role.name), read_only))
    }

    fn teams(&self) -> Result<&Arc<Teams>, BoxError> {
        Ok(self
            .teams
            .as_ref()
            .ok_or("Teams are switched off (features.teams). Leave `team` out.")?)
    }
}

/// Some models fill in every parameter, with nothing.
fn given(name: &Option<String>) -> Option<&str> {
    name.as_deref().map(str::trim).filter(|name| !name.is_empty())
}

#[async_trait]
impl Tool for AgentTool {
    type Input = Input;

    fn name(&self) -> &str {
        "agent"
    }

    fn description(&self) -> &str {
        &self.supervisor.tool_description
    }

    fn plan(&self, input: &Input) -> Result<Plan, BoxError> {
        let task = input
            .prompt
            .lines()
            .find(|line| !line.trim().is_empty())
            .ok_or("The prompt is empty.")?;
        if input.max_retries > Some(MAX_RETRIES) {
            return Err(format!("max_retries may be at most {MAX_RETRIES}.").into());
        }
        let (verb, (name, read_only)) = match given(&input.team) {
            Some(_) if input.mode == Some(Mode::Inspect) => {
                return Err(
                    "A team's template says what its members may do. Leave `mode` out.".into()
                );
            }
            Some(team) => ("team", (Some(given(&input.agent).unwrap_or(team).to_owned()), false)),
            None => ("agent", self.kind(input)?),
        };
        let subject = name.map_or_else(|| task.to_owned(), |name| format!("{name}: {task}"));
        let root = self.supervisor.root.clone();
        Ok(Plan {
            label: Label::new(verb, one_line(&subject, MAX_SUBJECT_CHARS)),
            effects: vec![if read_only { Effect::Read { path: root } } else { Effect::Delegate }],
        })
    }

    async fn preview(&self, input: &Input) -> Result<Option<Preview>, BoxError> {
        Ok(Some(Preview::Text(input.prompt.clone())))
    }

    async fn run(&self, input: Input, context: &ToolContext) -> Result<ToolResult, BoxError> {
        if let Some(team) = given(&input.team) {
            return self
                .teams()?
                .lead(team, given(&input.agent), &input.prompt, &context.link)
                .await;
        }
        let (role, read_only) = self.kind(&input)?;
        let parent = context.link.status();
        let request = ChildRequest { role, read_only, parent, ..ChildRequest::default() };
        let task = Task { prompt: input.prompt, retries: input.max_retries.unwrap_or(0) };
        Ok(match self.supervisor.run(&request, task, context).await {
            Ok(report) => ToolResult::ok(format!("The subagent finished.{}", quote(&report))),
            Err(Failure { status, reason, changes, last_words }) => {
                let reason = reason.trim_end_matches('.');
                let text =
                    format!("The subagent {reason}.{}{}", list(&changes), quote(&last_words));
                ToolResult::new(status, text).with_summary(one_line(reason, MAX_SUBJECT_CHARS))
            }
        })
    }
}

/// What an unfinished child may have left behind, the latest last.
fn list(changes: &[String]) -> String {
    if changes.is_empty() {
        return String::new();
    }
    let latest = &changes[changes.len().saturating_sub(MAX_LISTED_CHANGES)..];
    let calls = count(changes.len(), "call", "calls");
    format!(" It had begun {calls} that may have changed things, ending with {latest:?}.")
}
