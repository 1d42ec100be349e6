//! Putting the coding agent together. This is the only place that sees every crate.

mod children;
mod workshop;

use std::sync::Arc;
use std::time::Duration;

use neo_context::{Agents, ModelChoice, Phases};
use neo_core::text::count;
use neo_core::{Agent, CostLimit, SlashCommand};
use neo_session::{Resumed, Session, Sessions, Summary, Undo};
use neo_team::{Limits, Supervisor};
use neo_tools::{DEFAULT_ROUNDS, Until, Workflow};

use crate::Setup;
use crate::chat::commands;
use crate::config::Backend;
use children::Children;
use workshop::{Rank, Workshop, unknown_tool};

const CONCURRENT_SUBAGENTS: usize = 8;

/// Who an agent works for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// A person, who can be asked and can run slash commands.
    Person,
    /// A script. Whatever would ask is denied.
    Script,
}

/// Whether, and where, a conversation is kept.
pub enum Saving {
    /// Nothing is saved, and nothing can be undone.
    Unsaved,
    /// In a new session.
    New,
    /// In the session that it comes from.
    Resumed(Box<Resumed>),
}

/// The coding agent, ready to [`start`](Agent::start) or to be given more tools and layers.
pub struct Assembled {
    /// The agent.
    pub agent: Agent,
    /// What it was given beyond the defaults, such as `AGENTS.md` and `3 skills`.
    pub loaded: Vec<String>,
}

/// Assembles the coding agent that `setup` describes.
pub async fn assemble(
    setup: &mut Setup,
    audience: Audience,
    saving: Saving,
) -> anyhow::Result<Assembled> {
    let sessions = Sessions::new(&setup.places.neo_home);
    let (session, conversation, saved) = match saving {
        Saving::Unsaved => (None, Default::default(), None),
        Saving::New => (Some(sessions.create(&setup.places.cwd)), Default::default(), None),
        Saving::Resumed(resumed) => {
            (Some(resumed.session), resumed.conversation, Some(resumed.summary))
        }
    };
    let backend = backend(setup, saved.as_ref());
    let workshop = Arc::new(Workshop::new(setup, audience)?);
    let args = &setup.args;
    let name = args.agent.as_ref().or(saved.as_ref().and_then(|saved| saved.agent.as_ref()));
    let definition = name.map(|name| workshop.agent(name)).transpose()?;
    setup
        .warnings
        .extend(workshop.agents.iter().flat_map(Agents::problems).map(ToString::to_string));
    let listed = definition.into_iter().flat_map(|agent| agent.tools.iter().flatten());
    if let Some(name) = unknown_tool(listed.filter(|name| *name != "web_search")) {
        setup.warnings.push(format!("the agent lists `{name}`, which is no tool of Neo's"));
    }

    let Setup { args, config, models, places, .. } = &*setup;
    let model_is_settled = args.model.is_some() || (saved.is_some() && args.agent.is_none());
    let choice = definition
        .filter(|_| !model_is_settled)
        .map_or(&ModelChoice::Inherit, |agent| &agent.model);
    let provider = models.provider(&backend, choice).await?;
    let effort = args.effort.or(saved.and_then(|saved| saved.effort)).or(config.effort);

    let mut equipment = workshop.equip(provider, Rank::Main)?;
    equipment.agent =
        equipment.agent.instructions(neo_context::instructions(&workshop.defaults, definition)?);
    if config.features.subagents {
        let children = Box::new(Children::new(workshop.clone(), setup));
        let supervisor =
            Supervisor::new(children, limits(setup), places.root.clone(), &workshop.defaults)?;
        equipment.tools.push(supervisor.tool());
        equipment.agent = equipment.agent.layer(supervisor);
    }
    if config.features.workflow && audience == Audience::Person {
        let workflow = Workflow::new(&workshop.defaults)?;
        equipment.tools.push(workflow.tool());
        equipment.agent = equipment.agent.layer(workflow);
    }
    let mut slash: Vec<Arc<dyn SlashCommand>> = Vec::new();
    if audience == Audience::Person {
        slash.extend([
            workshop.permissions.clone() as Arc<dyn SlashCommand>,
            equipment.jobs.clone(),
        ]);
        slash.extend(commands::all(setup));
    }
    let mut agent = equipment.finish(definition).effort(effort).resume(conversation);

    if let Some(session) = session {
        agent = save(agent, &session, &sessions, setup, audience, &mut slash);
    }
    if config.features.until {
        let until = Until::new(
            workshop.checker(),
            args.rounds.unwrap_or(DEFAULT_ROUNDS),
            &workshop.defaults,
        )?;
        args.until.iter().for_each(|command| until.set(command));
        slash.extend((audience == Audience::Person).then(|| until.clone() as _));
        agent = agent.layer(until);
    } else {
        anyhow::ensure!(args.until.is_none(), "--until is switched off by features.until");
    }
    if config.features.phases {
        let mut reserved: Vec<String> = slash.iter().map(|command| command.spec().name).collect();
        reserved.extend(commands::OF_THE_TERMINAL.map(String::from));
        let reserved: Vec<&str> = reserved.iter().map(String::as_str).collect();
        let phases = Arc::new(Phases::load(&workshop.defaults, &config.phases, &reserved)?);
        slash.extend(phases.commands());
        agent = agent.layer(phases);
    }
    slash.extend(workshop.skills.iter().flat_map(|skills| skills.commands()));
    if let Some(limit) = args.max_cost {
        agent = agent.layer(Arc::new(CostLimit(limit)));
    }
    if let Some(limit) = args.max_turns {
        agent = agent.max_requests(limit);
    }
    let agent = slash.into_iter().fold(agent, Agent::command);

    let mut loaded: Vec<String> =
        definition.iter().map(|agent| format!("agent {}", agent.name)).collect();
    let files = workshop.project_instructions.iter().flat_map(|instructions| instructions.files());
    loaded.extend(files.map(|file| places.show(file.strip_prefix(&places.root).unwrap_or(&file))));
    let skills =
        workshop.skills.iter().map(|skills| skills.iter().count()).filter(|&number| number > 0);
    loaded.extend(skills.map(|number| count(number, "skill", "skills")));
    Ok(Assembled { agent, loaded })
}

fn backend(setup: &mut Setup, saved: Option<&Summary>) -> Backend {
    let saved = saved.filter(|_| setup.args.provider.is_none());
    let saved = saved.map(|saved| setup.models.saved_backend(&saved.origin));
    let saved = saved.and_then(|saved| saved.map_err(|warning| setup.warnings.push(warning)).ok());
    setup.backend_over(saved.unwrap_or_default())
}

fn limits(setup: &Setup) -> Limits {
    let subagents = &setup.config.subagents;
    Limits {
        concurrent: CONCURRENT_SUBAGENTS,
        per_turn: subagents.max_per_turn,
        requests: subagents.max_requests,
        time: Duration::from_mins(subagents.max_minutes.into()),
        cost_usd: subagents.max_cost,
        turn_cost_usd: setup.args.max_cost,
    }
}

fn save(
    agent: Agent,
    session: &Session,
    sessions: &Sessions,
    setup: &Setup,
    audience: Audience,
    slash: &mut Vec<Arc<dyn SlashCommand>>,
) -> Agent {
    let undo = Undo::new(session.clone(), setup.snapshots());
    if audience == Audience::Person {
        slash.extend(neo_session::commands(
            sessions,
            &undo,
            &setup.places.cwd,
            commands::restore_model(setup),
        ));
    }
    session.attach(agent).layer(Arc::new(undo))
}
