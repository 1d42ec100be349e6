//! What subagents are made of.

use std::sync::Arc;

use neo_context::{Agents, ModelChoice};
use neo_core::{Agent, BoxError, ChildRequest, Role, Spawner, async_trait};

use super::Workshop;
use crate::Setup;
use crate::config::Backend;
use crate::models::Models;

/// The tools of a child that only looks.
const READ_TOOLS: [&str; 3] = ["read_file", "grep", "glob"];

pub(super) struct Children {
    workshop: Arc<Workshop>,
    models: Arc<Models>,
    configured: Backend,
}

impl Children {
    pub(super) fn new(workshop: Arc<Workshop>, Setup { config, models, .. }: &Setup) -> Self {
        let configured =
            models.backend(config.subagents.provider.as_deref(), config.subagents.model.as_deref());
        Self { workshop, models: models.clone(), configured }
    }
}

#[async_trait]
impl Spawner for Children {
    fn roles(&self) -> Vec<Role> {
        let only_read =
            |tools: &Vec<String>| tools.iter().all(|tool| READ_TOOLS.contains(&tool.as_str()));
        let definitions = self.workshop.agents.iter().flat_map(Agents::iter);
        let role = |agent: &neo_context::AgentDefinition| Role {
            name: agent.name.clone(),
            description: agent.description.clone(),
            read_only: agent.tools.as_ref().is_some_and(only_read),
        };
        definitions.map(role).collect()
    }

    /// A child never has the `agent` tool, so delegation is one level deep.
    async fn child(&self, request: &ChildRequest) -> Result<Agent, BoxError> {
        let Workshop { permissions, defaults, .. } = &*self.workshop;
        let definition =
            request.role.as_deref().map(|name| self.workshop.agent(name)).transpose()?;
        let backend = self.configured.clone().over(Backend::from(&request.parent.origin));
        let choice = definition.map_or(&ModelChoice::Inherit, |agent| &agent.model);
        let provider = self.models.provider(&backend, choice).await?;

        let permissions =
            if request.read_only { permissions.read_only_child() } else { permissions.child() };
        let mut equipment = self.workshop.equip(provider, permissions)?;
        if request.read_only {
            equipment.tools.retain(|tool| READ_TOOLS.contains(&tool.name()));
        }
        let instructions = neo_context::child_instructions(defaults, definition)?;
        Ok(equipment.finish(definition).instructions(instructions).effort(request.parent.effort))
    }
}
