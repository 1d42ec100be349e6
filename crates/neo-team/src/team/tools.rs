//! The tools that only members have. They touch nothing, so no layer objects to them.

use std::sync::Arc;

use neo_core::text::one_line;
use neo_core::{BoxError, Label, Plan, Tool, ToolContext, ToolResult, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Team;
use crate::TaskState;

const MAX_SUBJECT_CHARS: usize = 100;

pub(super) struct TaskUpdate {
    pub(super) team: Arc<Team>,
    pub(super) task: usize,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Update {
    /// One line: what is done, and what is next
    progress: String,
}

#[async_trait]
impl Tool for TaskUpdate {
    type Input = Update;

    fn name(&self) -> &str {
        "task_update"
    }

    fn description(&self) -> &str {
        &self.team.texts.task_update
    }

    fn plan(&self, input: &Update) -> Result<Plan, BoxError> {
        Ok(Plan {
            label: Label::new("update", one_line(&input.progress, MAX_SUBJECT_CHARS)),
            effects: Vec::new(),
        })
    }

    async fn run(&self, input: Update, _: &ToolContext) -> Result<ToolResult, BoxError> {
        self.team.recorder.set(self.task, TaskState::InProgress, &input.progress);
        Ok(ToolResult::ok("Recorded."))
    }
}

pub(super) struct SendMessage {
    pub(super) team: Arc<Team>,
    pub(super) from: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Message {
    /// A member's name, or leader
    to: String,
    text: String,
}

#[async_trait]
impl Tool for SendMessage {
    type Input = Message;

    fn name(&self) -> &str {
        "send_message"
    }

    fn description(&self) -> &str {
        &self.team.texts.send_message
    }

    fn plan(&self, input: &Message) -> Result<Plan, BoxError> {
        if input.text.trim().is_empty() {
            return Err("The text is empty.".into());
        }
        Ok(Plan {
            label: Label::new("message", one_line(&input.to, MAX_SUBJECT_CHARS)),
            effects: Vec::new(),
        })
    }

    async fn run(&self, input: Message, _: &ToolContext) -> Result<ToolResult, BoxError> {
        self.team.send(&self.from, &input.to, &input.text).map(|()| ToolResult::ok("Sent."))
    }
}
