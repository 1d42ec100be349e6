//! Policy and features, wrapped around the loop.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Conversation, Event, Fact, Link, Note, Outcome, Plan, Prompt, Spend, ToolCall, ToolResult,
    ToolUse,
};

/// A feature around the loop. Every method is optional, and layers run in the order added.
#[async_trait]
#[allow(unused_variables)]
pub trait Layer: Send + Sync {
    /// The agent has started. The link stays good for its whole life. Must not block.
    fn on_start(&self, link: &Link) {}

    /// The agent has started with this conversation, or has switched to it. Must not block.
    fn on_conversation(&self, conversation: &Conversation, link: &Link) {}

    /// What the model should know to be true now. Called before every request, so keep it cheap.
    ///
    /// Facts are written into the system prompt when an epoch begins. One that changes after
    /// that is appended as a note, so that the cached prefix survives.
    fn facts(&self) -> Vec<Fact> {
        Vec::new()
    }

    /// A turn begins, before its prompt is recorded.
    async fn before_turn(&self, turn: Turn<'_>) {}

    /// The user sent a message, to open the turn or to steer it. A layer may rewrite it, have
    /// notes follow it, or keep it from the model by halting.
    async fn on_prompt(&self, prompt: &mut Prompt, turn: Turn<'_>) -> Result<Vec<Note>, Halt> {
        Ok(Vec::new())
    }

    /// The model is about to be asked.
    async fn before_request(&self, turn: Turn<'_>) -> Result<(), Halt> {
        Ok(())
    }

    /// The request is over, however it ended, and so are the calls of its reply. Must not block.
    fn after_reply(&self, turn: Turn<'_>) {}

    /// The history is about to be summarised, after which the facts are read afresh.
    async fn before_compaction(&self, turn: Turn<'_>) {}

    /// Decides on a call, and may tighten its terms. One denial outweighs all else.
    async fn judge(&self, call: &Call, terms: &mut Terms) -> Verdict {
        Verdict::Allow
    }

    /// The user answered this layer's question with "always".
    async fn grant(&self, call: &Call) {}

    /// An approved call is about to run, and waits for this.
    async fn before_call(&self, call: &Call, link: &Link) {}

    /// A call ran. A layer may change the result before anyone sees it.
    async fn after_call(&self, call: &Call, terms: &Terms, result: &mut ToolResult) {}

    /// A call has its final result, whether or not it ran. Must not block.
    fn on_result(&self, used: &ToolUse, link: &Link) {}

    /// The model has finished. A note sends it back to work.
    async fn before_stop(&self, turn: Turn<'_>) -> Result<Option<Note>, Halt> {
        Ok(None)
    }

    /// The turn is over, however it ended.
    async fn after_turn(&self, outcome: &Outcome, turn: Turn<'_>) {}

    /// The agent is shutting down.
    async fn on_close(&self) {}
}

/// A layer's view of the turn in progress.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    /// The conversation so far.
    pub conversation: &'a Conversation,
    /// What this turn has spent.
    pub spend: Spend,
    /// The way to the front end.
    pub link: &'a Link,
}

/// A layer's reason for ending the turn unfinished, as the user will read it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Halt(pub String);

/// A well-formed call, and what it would do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    /// The call's id.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments.
    pub input: Value,
    /// The tool's account of what they would do.
    #[serde(flatten)]
    pub plan: Plan,
}

impl Call {
    /// The event that ends a call which something other than the loop has run.
    pub fn finished(self, result: ToolResult) -> Event {
        let call = ToolCall::new(self.id, self.name, self.input);
        Event::CallFinished(Box::new(ToolUse { call, label: self.plan.label, result }))
    }
}

/// A layer's decision on a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// No objection.
    Allow,
    /// The user must approve it.
    Ask {
        /// The question, such as `Run this command?`.
        title: String,
        /// Why it is asked, where that is not obvious.
        reason: Option<String>,
        /// What "always" would allow, such as `cargo test`; `None` if it is not on offer.
        grant: Option<String>,
    },
    /// It must not run, for this reason, which the model and the user both read.
    Deny(String),
}

type PathTest = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

/// The conditions under which a call runs.
#[derive(Clone, Default)]
pub struct Terms {
    /// Its processes must run in the sandbox.
    pub sandboxed: bool,
    /// Everything that it changes can be undone.
    pub undoable: bool,
    hidden: Vec<PathTest>,
}

impl Terms {
    /// Keeps the contents of matching files out of a call that reads a whole directory.
    pub fn hide(&mut self, matches: impl Fn(&Path) -> bool + Send + Sync + 'static) {
        self.hidden.push(Arc::new(matches));
    }

    /// Whether the contents of the file at this absolute path must be left out.
    pub fn hides(&self, path: &Path) -> bool {
        self.hidden.iter().any(|matches| matches(path))
    }
}
