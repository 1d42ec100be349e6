//! What subagents are made of.

use std::sync::Arc;

use neo_context::{AgentDefinition, ModelChoice};
use neo_core::{Agent, BoxError, ChildRequest, Role, Spawner, async_trait};

use super::agent_id;
use super::brain::Mind;
use super::workshop::{Rank, Workshop};
use crate::Setup;
use crate::config::Backend;
use crate::models::Models;

/// The tools of a child that only looks.
const READ_TOOLS: [&str; 3] = ["read_file", "grep", "glob"];
/// What such a child also gets where its definition lists it.
const WEB_TOOLS: [&str; 2] = ["web_fetch", "web_search"];

pub(super) struct Children {
    workshop: Arc<Workshop>,
    mind: Arc<Mind>,
    models: Arc<Models>,
    configured: Backend,
}

impl Children {
    pub(super) fn new(
        workshop: Arc<Workshop>,
        mind: Arc<Mind>,
        Setup { config, models, .. }: &Setup,
    ) -> Self {
        let configured =
            models.backend(config.subagents.provider.as_deref(), config.subagents.model.as_deref());
        Self { workshop, mind, models: models.clone(), configured }
    }

    fn role_of(&self, agent: &AgentDefinition) -> Option<Role> {
        let only_read = |tools: &Vec<String>| {
            tools.iter().all(|tool| READ_TOOLS.iter().chain(&WEB_TOOLS).any(|name| name == tool))
        };
        self.mind.may_be_child(agent).then(|| Role {
            name: agent.name.clone(),
            description: agent.description.clone(),
            read_only: agent.tools.as_ref().is_some_and(only_read),
        })
    }
}

#[async_trait]
impl Spawner for Children {
    fn roles(&self) -> Vec<Role> {
        let agents = self.workshop.library.agents();
        agents.iter().filter_map(|agent| self.role_of(agent)).collect()
    }

    fn role(&self, name: &str) -> Option<Role> {
        self.role_of(&self.workshop.library.agent(name).ok()?)
    }

    /// A child never has the `agent` tool, so delegation is one level deep.
    async fn child(&self, request: &ChildRequest) -> Result<Agent, BoxError> {
        let role = request.role.as_deref();
        let definition = role.map(|name| self.workshop.library.agent(name)).transpose()?;
        let definition = definition.as_ref();
        let parents = Backend::from(&request.parent.origin);
        let provider = if self.mind.is_keeper(role) {
            self.models.provider(&parents, &ModelChoice::Inherit).await?
        } else {
            let choice = definition.map_or(&ModelChoice::Inherit, |agent| &agent.model);
            self.models.provider(&self.configured.clone().over(parents), choice).await?
        };

        let rank =
            if request.read_only { Rank::ReadOnlyChild } else { self.mind.rank(role).await? };
        let read_only = matches!(rank, Rank::ReadOnlyChild);
        let mut workshop = match &request.worktree {
            Some(root) => self.workshop.in_worktree(root)?,
            None => Workshop::clone(&self.workshop),
        };
        workshop
            .project_instructions
            .take_if(|_| definition.is_some_and(|it| it.skips_project_instructions));
        let mut equipment = workshop.equip(provider, rank, agent_id::of_child(request))?;
        equipment.agent = self.mind.supervise(equipment.agent, role, read_only)?;
        if read_only {
            let lists_tools = definition.is_some_and(|agent| agent.tools.is_some());
            let stays = |name: &str| {
                READ_TOOLS.contains(&name) || (lists_tools && WEB_TOOLS.contains(&name))
            };
            equipment.tools.retain(|tool| stays(tool.name()));
        }
        // A member is told its place by its team.
        let instructions = match request.member {
            Some(_) => neo_context::instructions(&workshop.defaults, definition)?,
            None => neo_context::child_instructions(&workshop.defaults, definition)?,
        };
        Ok(equipment.finish(definition).instructions(instructions).effort(request.parent.effort))
    }
}
