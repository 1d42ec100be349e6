//! What a chat does without being asked: handing work over, watching CI and loading bundles.

use std::sync::{Arc, OnceLock};

use neo_context::Bundles;
use neo_core::{Agent, Halt, Layer, Note, Prompt, Turn, async_trait};
use neo_sandbox::Unconfined;
use neo_session::Handover;
use neo_tools::{CI_POLL_INTERVAL, CiSettings, CiWatcher};

use super::workshop::Workshop;
use crate::Setup;

/// Comes before the brain's layers, whose checkpoint renders the state that is saved here.
pub(super) fn attach(
    mut agent: Agent,
    workshop: &Arc<Workshop>,
    setup: &Setup,
    can_delegate: bool,
) -> Agent {
    let Setup { config, places, .. } = setup;
    if config.features.project_state {
        let (git, state) = (setup.git(), workshop.state.clone());
        let handover = Handover::new(&places.neo_home, &places.root, git, places.defaults(), state);
        agent = agent.layer(Arc::new(handover));
    }
    if config.features.bundles {
        let loader =
            BundleLoader { workshop: workshop.clone(), can_delegate, bundles: OnceLock::new() };
        agent = agent.layer(Arc::new(loader));
    }
    agent
}

/// For a front end that can show a turn which it did not ask for, as an editor cannot.
pub(crate) fn watch_ci(agent: Agent, setup: &Setup) -> Agent {
    let Setup { config, places, models, .. } = setup;
    if !config.features.ci_watcher {
        return agent;
    }
    let redactor = models.redactor.clone();
    agent.layer(Arc::new(CiWatcher::new(CiSettings {
        launcher: Arc::new(Unconfined::new(setup.launch_environment())),
        git: setup.git(),
        root: places.root.clone(),
        defaults: places.defaults(),
        redact: Box::new(move |text| redactor.redact(text).into()),
        interval: CI_POLL_INTERVAL,
    })))
}

/// Joins the bundles to the skills and agents of the moment, which a session can add to.
struct BundleLoader {
    workshop: Arc<Workshop>,
    can_delegate: bool,
    bundles: OnceLock<Bundles>,
}

#[async_trait]
impl Layer for BundleLoader {
    async fn on_prompt(&self, prompt: &mut Prompt, turn: Turn<'_>) -> Result<Vec<Note>, Halt> {
        let Workshop { library, defaults, .. } = &*self.workshop;
        let Some(skills) = library.skills() else { return Ok(Vec::new()) };
        let bundles = self.bundles.get_or_init(|| {
            let bundles = Bundles::load(defaults);
            bundles.problems().for_each(|problem| turn.link.warn(format!("skipped {problem}")));
            bundles
        });
        let on_offer = |name: &str| self.can_delegate && library.agent(name).is_ok();
        Ok(bundles.apply(prompt, &skills, on_offer, turn).into_iter().collect())
    }
}
