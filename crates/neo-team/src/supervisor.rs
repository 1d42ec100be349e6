//! Admitting children and holding them to their limits.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use neo_core::{
    Agent, AnyTool, ChildRequest, Client, Fact, Halt, Layer, Link, Role, Spawner, ToolContext,
    Turn, async_trait,
};
use neo_workspace::{Defaults, ReadError};
use tokio::sync::Semaphore;

use crate::Teams;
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
    pub(crate) budget: Arc<Budget>,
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

    /// The `agent` tool, which can also run `teams`.
    pub fn tool(self: &Arc<Self>, teams: Option<Arc<Teams>>) -> AnyTool {
        AgentTool { supervisor: Arc::clone(self), teams }.into()
    }

    pub(crate) fn role(&self, name: &str) -> Result<Role, String> {
        self.spawner.role(&name.to_lowercase()).ok_or_else(|| {
            let names: Vec<String> = self.spawner.roles().into_iter().map(|it| it.name).collect();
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
        let mut child = self.admit(request, &parent.link).await?.start();
        let report = self.attend(&mut child, task, parent).await;
        child.close().await;
        report
    }

    /// A child under the limits, which has not started yet.
    pub(crate) async fn admit(
        &self,
        request: &ChildRequest,
        parent: &Link,
    ) -> Result<Agent, Failure> {
        self.budget.admit().map_err(|Halt(reason)| Failure::not_started(reason))?;
        let agent = self.spawner.child(request).await;
        let agent = agent.map_err(|error| Failure::not_started(format!("{error:#}")))?;
        Ok(agent.max_requests(self.limits.requests).layer(self.budget.meter(parent.clone())))
    }

    /// Has `child` work on `task` once few enough others are at work, and gives its report.
    pub(crate) async fn attend(
        &self,
        child: &mut Client,
        task: Task,
        parent: &ToolContext,
    ) -> Result<String, Failure> {
        let slot = parent.link.unless_cancelled(self.slots.acquire()).await;
        let _slot = slot.ok_or_else(Failure::cancelled)?;
        child::attend(child, task, self.limits.time, parent).await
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
