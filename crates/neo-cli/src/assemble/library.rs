//! The skills and agent prompts in force, which a session can add to while it runs.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use neo_context::{AgentDefinition, Agents, Skills};
use neo_core::{Fact, Halt, Layer, Link, Note, Prompt, Turn, async_trait};
use neo_permissions::Permissions;
use neo_workspace::{Defaults, ReadError};
use parking_lot::RwLock;

use crate::Setup;

/// As a layer it is whichever [`Skills`] were read last.
pub(super) struct Library {
    defaults: Defaults,
    home: Option<PathBuf>,
    has_skills: bool,
    has_agents: bool,
    permissions: OnceLock<Arc<Permissions>>,
    shelves: RwLock<(Option<Arc<Skills>>, Arc<Agents>)>,
}

impl Library {
    pub(super) fn load(
        Setup { config, places, .. }: &Setup,
        has_brain: bool,
    ) -> Result<Self, ReadError> {
        let library = Self {
            defaults: places.defaults(),
            home: places.home.clone(),
            has_skills: config.features.skills,
            has_agents: config.features.agents,
            permissions: OnceLock::new(),
            shelves: RwLock::default(),
        };
        library.reload(has_brain).map(|()| library)
    }

    /// From now on leaves out the skills that `permissions` hide.
    pub(super) fn submit_to(&self, permissions: Arc<Permissions>) {
        let permissions = self.permissions.get_or_init(|| permissions);
        if let Some(skills) = &mut self.shelves.write().0 {
            Arc::make_mut(skills).hide(|path| permissions.hides(path));
        }
    }

    /// The built-in agents are a brain's specialists, and cost nothing without one.
    pub(super) fn reload(&self, has_brain: bool) -> Result<(), ReadError> {
        let skills = self.has_skills.then(|| Skills::load(&self.defaults, self.home.as_deref()));
        let mut skills = skills.transpose()?;
        if let Some((skills, permissions)) = skills.as_mut().zip(self.permissions.get()) {
            skills.hide(|path| permissions.hides(path));
        }
        let places = if self.has_agents { &self.defaults } else { &Defaults::default() };
        let agents = if has_brain { Agents::load(places) } else { Agents::written(places) };
        *self.shelves.write() = (skills.map(Arc::new), agents.into());
        Ok(())
    }

    pub(super) fn skills(&self) -> Option<Arc<Skills>> {
        self.shelves.read().0.clone()
    }

    pub(super) fn agents(&self) -> Arc<Agents> {
        self.shelves.read().1.clone()
    }

    /// The definition called `name`. A built-in one can be had by name even without a brain.
    pub(super) fn agent(&self, name: &str) -> anyhow::Result<AgentDefinition> {
        let listed = self.agents().get(name).cloned();
        anyhow::ensure!(
            listed.is_ok() || self.has_agents,
            "agent prompts are switched off by features.agents"
        );
        Ok(listed.or_else(|_| Agents::load(&self.defaults).get(name).cloned())?)
    }
}

#[async_trait]
impl Layer for Library {
    fn on_start(&self, link: &Link) {
        self.skills().inspect(|skills| skills.on_start(link));
    }

    fn facts(&self) -> Vec<Fact> {
        self.skills().map(|skills| skills.facts()).unwrap_or_default()
    }

    async fn on_prompt(&self, prompt: &mut Prompt, turn: Turn<'_>) -> Result<Vec<Note>, Halt> {
        let Some(skills) = self.skills() else { return Ok(Vec::new()) };
        skills.on_prompt(prompt, turn).await
    }
}
