//! `workflow`: the model's checklist.
//!
//! An unfinished list is a fact, so the conversation itself holds it: it survives compaction and
//! resume, and goes back with a rewind, with no store of its own.

mod change;
mod telling;

use std::sync::Arc;

use neo_core::{
    AnyTool, BoxError, Checklist, Conversation, Event, Fact, Label, Layer, Link, Plan, Tool,
    ToolContext, ToolResult, Turn, async_trait,
};
use neo_workspace::{Defaults, ReadError};
use parking_lot::Mutex;

use change::Change;

const NAME: &str = "workflow";

/// Keeps an agent's checklist. Add it to that agent as a layer, along with its [`tool`](Self::tool).
pub struct Workflow {
    checklist: Mutex<Checklist>,
    description: String,
}

impl Workflow {
    /// An empty checklist.
    pub fn new(defaults: &Defaults) -> Result<Arc<Self>, ReadError> {
        let description = defaults.text("tools/workflow.md")?;
        Ok(Arc::new(Self { checklist: Mutex::default(), description }))
    }

    /// The `workflow` tool.
    pub fn tool(self: &Arc<Self>) -> AnyTool {
        WorkflowTool(Arc::clone(self)).into()
    }
}

#[async_trait]
impl Layer for Workflow {
    fn on_conversation(&self, conversation: &Conversation, link: &Link) {
        let recalled = telling::recall(conversation);
        if !recalled.items.is_empty() {
            link.emit(Event::Checklist(recalled.clone()));
        }
        *self.checklist.lock() = recalled;
    }

    async fn before_turn(&self, _: Turn<'_>) {
        let mut checklist = self.checklist.lock();
        if !telling::is_unfinished(&checklist) {
            *checklist = Checklist::default();
        }
    }

    fn facts(&self) -> Vec<Fact> {
        telling::fact(&self.checklist.lock()).into_iter().collect()
    }
}

struct WorkflowTool(Arc<Workflow>);

#[async_trait]
impl Tool for WorkflowTool {
    type Input = Change;

    fn name(&self) -> &str {
        NAME
    }

    fn description(&self) -> &str {
        &self.0.description
    }

    fn plan(&self, change: &Change) -> Result<Plan, BoxError> {
        Ok(Plan { label: Label::new(Checklist::VERB, change.subject()), effects: Vec::new() })
    }

    async fn run(&self, change: Change, context: &ToolContext) -> Result<ToolResult, BoxError> {
        let mut checklist = self.0.checklist.lock();
        change.apply(&mut checklist)?;
        context.link.emit(Event::Checklist(checklist.clone()));
        let is_finished = !checklist.items.is_empty() && !telling::is_unfinished(&checklist);
        Ok(ToolResult::ok(if is_finished { "ok; no step is left" } else { "ok" }))
    }
}
