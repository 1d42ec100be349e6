//! What a project's brain adds to the main agent and to its children.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use neo_brain::{
    Brain, BurdenOfProof, Custodian, DisposableCopy, FailTwice, FileScope, Formatter, Guardrails,
    Host, Invitation, Jail, KEEPER, Ledger, Memory, ORCHESTRATOR, Planner, REVIEWER, Reviewer,
};
use neo_context::AgentDefinition;
use neo_core::{Agent, AnyTool, BoxError, HostedTool, Layer, SlashCommand, async_trait};
use neo_permissions::Mode;
use neo_sandbox::Sandbox;
use neo_workspace::threads::try_blocking;

use super::github::GitHub;
use super::workshop::{Rank, Workshop};
use super::{Audience, lists};
use crate::Setup;
use crate::brain::Consent;

/// The reviewer of teams, who needs no brain.
const CODE_REVIEWER: &str = "code-reviewer";

/// A session's side of the brain. It does nothing until the project has one.
pub(super) struct Mind {
    brain: Arc<Brain>,
    workshop: Arc<Workshop>,
    audience: Audience,
    consent: Consent,
    keeps_the_brain: bool,
    orchestrates: bool,
    may_search_the_web: bool,
    temp: PathBuf,
    github: GitHub,
    is_awake: AtomicBool,
}

impl Mind {
    pub(super) fn new(
        brain: Brain,
        workshop: Arc<Workshop>,
        setup: &Setup,
        audience: Audience,
        chosen: Option<&AgentDefinition>,
    ) -> Arc<Self> {
        let Setup { config, places, env, models, .. } = setup;
        Arc::new(Self {
            brain: Arc::new(brain),
            workshop,
            audience,
            consent: Consent::of(places),
            keeps_the_brain: chosen.is_some_and(|agent| agent.name == KEEPER),
            orchestrates: chosen.is_none()
                && config.features.orchestrator
                && config.features.subagents,
            may_search_the_web: config.features.web_fetch,
            temp: env.path("TMPDIR").filter(|folder| folder.is_absolute()).unwrap_or("/tmp".into()),
            github: GitHub::new(models.http.clone(), env),
            is_awake: AtomicBool::new(false),
        })
    }

    /// Joins the main agent, whose `agent` tool is `delegate`.
    pub(super) fn attach(
        self: Arc<Self>,
        mut agent: Agent,
        delegate: Option<AnyTool>,
        slash: &mut Vec<Arc<dyn SlashCommand>>,
    ) -> Result<Agent, BoxError> {
        if self.audience == Audience::Person {
            slash.extend(neo_brain::commands(&self.brain, &(self.clone() as _)));
            agent = agent.layer(Arc::new(Invitation::new(self.brain.clone())));
        }
        if self.brain.exists() {
            self.join(&mut agent, delegate)?;
        }
        Ok(agent)
    }

    fn join(self: Arc<Self>, agent: &mut Agent, delegate: Option<AnyTool>) -> Result<(), BoxError> {
        let (brain, workshop) = (&self.brain, &self.workshop);
        let mut layers = self.for_editors()?;
        layers.push(Arc::new(Memory::new(brain.clone(), workshop.state.clone())?));
        layers.extend(self.keeps_the_brain.then(|| self.jail()));
        let mut tools = Vec::new();
        if self.audience == Audience::Person {
            layers.push(Arc::new(Custodian::new(brain.clone(), self.clone())?));
            if let Some(delegate) = delegate {
                let planner = Planner::new(brain.clone())?;
                tools = planner.tools(delegate)?;
                layers.push(planner);
            }
        }
        let mut compaction = workshop.compaction.clone();
        compaction.instructions.extend(["\n\n", &brain.compaction_advice()?]);
        if self.orchestrates {
            let definition = workshop.library.agent(ORCHESTRATOR)?;
            let instructions = neo_context::instructions(&workshop.defaults, Some(&definition))?;
            agent.amend(|agent| agent.named(ORCHESTRATOR).instructions(instructions));
            if self.may_search_the_web && lists(Some(&definition), "web_search") {
                agent.amend(|agent| agent.hosted_tool(HostedTool::WebSearch));
            }
        }
        workshop.permissions.leave_asking_to(&neo_brain::TOOLS_THAT_ASK);
        agent.amend(|agent| {
            layers.into_iter().fold(agent, Agent::layer).tools(tools).compaction(compaction)
        });
        self.is_awake.store(true, Ordering::Relaxed);
        Ok(())
    }

    fn is_awake(&self) -> bool {
        self.is_awake.load(Ordering::Relaxed)
    }

    pub(super) fn may_be_child(&self, agent: &AgentDefinition) -> bool {
        !self.is_awake() || agent.name != ORCHESTRATOR
    }

    pub(super) fn is_keeper(&self, role: Option<&str>) -> bool {
        self.is_awake() && role == Some(KEEPER)
    }

    fn is_reviewer(&self, role: Option<&str>) -> bool {
        role == Some(CODE_REVIEWER) || self.is_awake() && role == Some(REVIEWER)
    }

    /// The rank of a child that may do more than read.
    pub(super) async fn rank(&self, role: Option<&str>) -> Result<Rank, BoxError> {
        if !self.is_reviewer(role) {
            return Ok(if self.is_keeper(role) { Rank::ConfinedChild } else { Rank::Child });
        }
        // Nothing else could keep its commands from the user's files.
        if !Sandbox::is_available() {
            return Ok(Rank::ReadOnlyChild);
        }
        let (brain, temp) = (self.brain.clone(), self.temp.clone());
        let copy = try_blocking(move || Ok(DisposableCopy::new(&brain, &temp)?)).await;
        let copy =
            copy.map_err(|error| format!("cannot copy the project for the review: {error}"))?;
        let sandbox = self.workshop.sandbox_in(copy.root());
        Ok(Rank::Guest(Arc::new(copy.launcher(sandbox.clone())), sandbox))
    }

    /// Adds the layers that a child of this role works under.
    pub(super) fn supervise(
        self: &Arc<Self>,
        mut child: Agent,
        role: Option<&str>,
        read_only: bool,
    ) -> Result<Agent, BoxError> {
        let brain = &self.brain;
        if self.is_reviewer(role) && !read_only {
            child = child.layer(Arc::new(Reviewer::new(brain)?));
        }
        if !self.is_awake() {
            return Ok(child);
        }
        let child = child.layer(Arc::new(Ledger::new(brain.clone(), role)));
        Ok(match role {
            _ if read_only => child,
            Some(REVIEWER) => child.layer(Arc::new(BurdenOfProof::new(brain)?)),
            Some(KEEPER) => {
                child.layer(self.jail()).layer(Arc::new(Guardrails::new(brain.clone())))
            }
            _ => self
                .for_editors()?
                .into_iter()
                .fold(child, Agent::layer)
                .layer(Arc::new(FileScope::new(&brain.root))),
        })
    }

    fn jail(&self) -> Arc<dyn Layer> {
        Arc::new(Jail::new(self.brain.clone(), self.workshop.workspace.cwd()))
    }

    fn for_editors(self: &Arc<Self>) -> Result<Vec<Arc<dyn Layer>>, BoxError> {
        let sandbox = Arc::new(self.workshop.sandbox.clone());
        Ok(vec![
            Arc::new(Guardrails::new(self.brain.clone())),
            Arc::new(Formatter::new(self.brain.clone(), self.clone(), sandbox)),
            Arc::new(FailTwice::new(&self.brain)?),
        ])
    }
}

#[async_trait]
impl Host for Mind {
    fn is_read_only(&self) -> bool {
        self.workshop.permissions.mode() == Mode::Readonly
    }

    fn is_trusted(&self) -> bool {
        self.consent.is_given()
    }

    fn trust(&self) -> Result<(), BoxError> {
        Ok(self.consent.give()?)
    }

    fn awaken(
        self: Arc<Self>,
        agent: &mut Agent,
        delegate: Option<AnyTool>,
    ) -> Result<(), BoxError> {
        if self.is_awake() {
            return Ok(());
        }
        self.reload()?;
        self.join(agent, delegate)
    }

    fn reload(&self) -> Result<(), BoxError> {
        Ok(self.workshop.library.reload(true)?)
    }

    async fn github(&self, path: &str, accept: &str) -> Result<String, BoxError> {
        self.github.get(path, accept).await
    }
}
