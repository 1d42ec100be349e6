//! Admitting children and holding them to their limits.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use neo_core::{
    AnyTool, ChildRequest, Fact, Halt, Layer, Role, Spawner, ToolContext, Turn, async_trait,
};
use neo_workspace::{Defaults, ReadError};
use tokio::sync::Semaphore;

use crate::budget::Budget;
use crate::child::{self, Failure, Task};
use crate::tool::AgentTool;

/// How much children may do.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// How many run at once.
    pub concurrent: usize,
    /// How many start in one turn of their parent.
    pub per_turn: usize,
    /// How many requests each one makes.
    pub requests: u64,
    /// How long each one works, not counting waits for the user.
    pub time: Duration,
    /// What they cost together in one turn, in US dollars.
    pub cost_usd: f64,
    /// What that turn may cost in all, the parent's own requests included.
    pub turn_cost_usd: Option<f64>,
}

/// Runs an agent's children. Add it to that agent as a layer, along with its [`tool`](Self::tool).
pub struct Supervisor {
    spawner: Box<dyn Spawner>,
    limits: Limits,
    slots: Semaphore,
    budget: Arc<Budget>,
    roles_preface: String,
    pub(crate) tool_description: String,
    /// What a read-only child is taken to read.
    pub(crate) root: PathBuf,
}

impl Supervisor {
    /// A supervisor of children that work in `root`.
    pub fn new(
        spawner: Box<dyn Spawner>,
        limits: Limits,
        root: PathBuf,
        defaults: &Defaults,
    ) -> Result<Arc<Self>, ReadError> {
        Ok(Arc::new(Self {
            spawner,
            limits,
            slots: Semaphore::new(limits.concurrent.clamp(1, Semaphore::MAX_PERMITS)),
            budget: Arc::new(Budget::new(limits)),
            roles_preface: defaults.text("prompts/roles.md")?,
            tool_description: defaults.text("tools/agent.md")?,
            root,
        }))
    }

    /// The `agent` tool.
    pub fn tool(self: &Arc<Self>) -> AnyTool {
        AgentTool(Arc::clone(self)).into()
    }

    pub(crate) fn role(&self, name: &str) -> Result<Role, String> {
        let roles = self.spawner.roles();
        let named = roles.iter().find(|role| role.name == name.to_lowercase());
        named.cloned().ok_or_else(|| {
            let names: Vec<&str> = roles.iter().map(|role| role.name.as_str()).collect();
            let known = if names.is_empty() { "none is defined".into() } else { names.join(", ") };
            format!("There is no agent `{name}` ({known}). Leave `agent` out for a general one.")
        })
    }

    /// Runs one child to its end, and gives its report.
    pub(crate) async fn run(
        &self,
        request: &ChildRequest,
        task: Task,
        parent: &ToolContext,
    ) -> Result<String, Failure> {
        self.budget.admit().map_err(|Halt(reason)| Failure::not_started(reason))?;
        let slot = parent.link.unless_cancelled(self.slots.acquire()).await;
        let _slot = slot.ok_or_else(Failure::cancelled)?;
        let agent = self
            .spawner
            .child(request)
            .await
            .map_err(|error| Failure::not_started(format!("{error:#}")))?;
        let agent =
            agent.max_requests(self.limits.requests).layer(self.budget.meter(parent.link.clone()));
        child::attend(agent.start(), task, self.limits.time, parent).await
    }
}

#[async_trait]
impl Layer for Supervisor {
    fn facts(&self) -> Vec<Fact> {
        let list: String = self
            .spawner
            .roles()
            .iter()
            .map(|role| format!("\n- {}: {}", role.name, role.description))
            .collect();
        let fact = (!list.is_empty())
            .then(|| Fact::new("named agents", format!("{}{list}", self.roles_preface)));
        fact.into_iter().collect()
    }

    async fn before_turn(&self, _: Turn<'_>) {
        self.budget.reset();
    }

    async fn before_request(&self, turn: Turn<'_>) -> Result<(), Halt> {
        self.budget.observe_turn(turn.spend);
        Ok(())
    }
}
