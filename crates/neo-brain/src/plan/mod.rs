//! Large work: a plan, the user's approval of it, and its tasks in parallel waves.

mod document;
mod tools;

use std::sync::Arc;

use neo_core::{
    AnyTool, Call, Conversation, Fact, Halt, Layer, Link, Note, Prompt, Terms, Turn, Verdict,
    async_trait,
};
use parking_lot::Mutex;

use crate::{Brain, Error, KEEPER};
pub(crate) use tools::PROPOSE;
use tools::Proposal;

const TOPIC: &str = "the hold on changes";

/// The layer that keeps the project unchanged from the moment planning begins until the user
/// approves a plan or calls planning off. Nothing that the model says lifts the hold.
pub struct Planner {
    brain: Arc<Brain>,
    notice: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_holding: bool,
    /// The latest plan. Its approval lives only here, so that no file can claim one.
    proposal: Option<Proposal>,
}

impl Planner {
    /// A planner that holds nothing yet.
    pub fn new(brain: Arc<Brain>) -> Result<Arc<Self>, Error> {
        let notice = brain.prompt("notes/holding")?;
        Ok(Arc::new(Self { brain, notice, state: Mutex::default() }))
    }

    /// The tools that begin, propose and run a plan. Tasks go to subagents through `agent`.
    pub fn tools(self: &Arc<Self>, agent: AnyTool) -> Result<Vec<AnyTool>, Error> {
        tools::all(self, agent)
    }
}

#[async_trait]
impl Layer for Planner {
    fn facts(&self) -> Vec<Fact> {
        Vec::from_iter(self.state.lock().is_holding.then(|| Fact::new(TOPIC, &self.notice)))
    }

    /// The hold is on record as a fact, so it follows a conversation through resume and rewind.
    fn on_conversation(&self, conversation: &Conversation, _: &Link) {
        let is_holding = conversation.told().get(TOPIC) == Some(&self.notice.as_str());
        *self.state.lock() = State { is_holding, proposal: None };
    }

    async fn on_prompt(&self, prompt: &mut Prompt, _: Turn<'_>) -> Result<Vec<Note>, Halt> {
        if neo_core::split_slash(prompt.as_typed()).is_some_and(|(name, _)| name == "neo:plan") {
            self.state.lock().is_holding = true;
        }
        Ok(Vec::new())
    }

    async fn judge(&self, call: &Call, _: &mut Terms) -> Verdict {
        let named = |field: &str| call.input[field].as_str().unwrap_or_default().trim();
        let saves = call.name == "agent" && named("agent") == KEEPER && named("team").is_empty();
        let is_exempt = call.id == "user" || call.name == PROPOSE || saves;
        if self.state.lock().is_holding && !is_exempt && !call.plan.changes_nothing() {
            let reason = "Denied: nothing changes or runs until the user approves a plan. \
                Read, search and inspect, then call propose_plan.";
            return Verdict::Deny(reason.into());
        }
        Verdict::Allow
    }
}
