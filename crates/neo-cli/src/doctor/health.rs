//! The rows on definitions and on what Neo does by itself. A broken definition is only skipped, so
//! it is only a warning.

use neo_context::{Agents, Bundles, Skills};
use neo_core::text::count;
use neo_session::ToolLog;

use super::{Finding, Status};
use crate::assemble::tool_names;
use crate::places::Places;
use crate::{Setup, team};

pub(super) fn agents(places: &Places) -> Finding {
    let agents = Agents::load(&places.defaults());
    let unknown_tools = agents.iter().filter_map(|agent| {
        let tool = tool_names::unknown_in_definition(agent)?;
        Some(format!("the agent {} lists `{tool}`, which is no tool of Neo's", agent.name))
    });
    available(
        agents.iter().count(),
        agents.problems().map(ToString::to_string).chain(unknown_tools),
    )
}

pub(super) fn skills(places: &Places) -> Finding {
    match Skills::load(&places.defaults(), places.home.as_deref()) {
        Ok(skills) => {
            available(skills.iter().count(), skills.problems().iter().map(ToString::to_string))
        }
        Err(error) => (Status::Fail, error.to_string()),
    }
}

pub(super) fn bundles(places: &Places) -> Finding {
    let defaults = places.defaults();
    let skills = Skills::load(&defaults, places.home.as_deref()).unwrap_or_default();
    let (bundles, agents) = (Bundles::load(&defaults), Agents::load(&defaults));
    let loose_ends = bundles.iter().flat_map(|bundle| bundle.loose_ends(&skills, &agents));
    available(bundles.iter().count(), bundles.problems().cloned().chain(loose_ends))
}

pub(super) fn templates(places: &Places) -> Finding {
    let templates = team::templates(places);
    available(templates.iter().count(), team::problems(&templates))
}

fn available(number: usize, problems: impl Iterator<Item = String>) -> Finding {
    let parts: Vec<String> = [format!("{number} available")].into_iter().chain(problems).collect();
    (if parts.len() == 1 { Status::Pass } else { Status::Warn }, parts.join("; "))
}

pub(super) fn hooks(Setup { config, .. }: &Setup) -> Finding {
    let features = &config.features;
    if let Some(name) = tool_names::unknown_in_hooks(&config.hooks).filter(|_| features.hooks) {
        return (Status::Fail, format!("a hook matches `{name}`, which is no tool"));
    }
    let switches = [
        ("hooks", features.hooks),
        ("project_state", features.project_state),
        ("tool_log", features.tool_log),
        ("ci_watcher", features.ci_watcher),
        ("bundles", features.bundles),
        ("context_bridge", features.context_bridge),
        ("completion_guard", features.completion_guard),
        ("team_recommender", features.team_recommender),
        ("replay", features.replay),
        ("team_memory", features.team_memory),
    ];
    let off: Vec<&str> =
        switches.iter().filter(|(_, is_on)| !is_on).map(|(name, _)| *name).collect();
    let own = count(config.hooks.count(), "hook", "hooks");
    let rest = if off.is_empty() {
        "every automatic behaviour is on".into()
    } else {
        format!("switched off: {}", off.join(", "))
    };
    (Status::Pass, format!("{own} of your own; {rest}"))
}

pub(super) fn logs(Setup { config, places, .. }: &Setup) -> Finding {
    if !config.features.tool_log {
        return (Status::Pass, "switched off".into());
    }
    let folder = ToolLog::folder(&places.neo_home);
    // The folder is made with the first line, and a check must not make it.
    let nearest = folder.ancestors().find(|path| path.symlink_metadata().is_ok());
    match tempfile::tempfile_in(nearest.unwrap_or(&folder)) {
        Ok(_) => (Status::Pass, places.show(&folder)),
        Err(error) => (Status::Warn, format!("cannot write in {}: {error}", places.show(&folder))),
    }
}
