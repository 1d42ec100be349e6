//! Putting the coding agent together. This is the only place that sees every crate.

mod agent_id;
mod automatic;
mod brain;
mod children;
mod github;
mod library;
#[cfg(feature = "mcp")]
mod mcp;
mod teams;
pub(crate) mod tool_names;
mod workshop;

use std::sync::Arc;
use std::time::Duration;

use neo_context::{AgentDefinition, ModelChoice, Phases};
use neo_core::text::count;
use neo_core::{Agent, AnyTool, CostLimit, SlashCommand};
use neo_session::{Resumed, Session, SessionId, Sessions, Summary, Undo};
use neo_team::{Limits, Supervisor};
use neo_tools::{DEFAULT_ROUNDS, Until, Workflow};

use crate::Setup;
use crate::chat::commands;
use crate::config::Backend;
pub(crate) use automatic::watch_ci;
use brain::Mind;
use children::Children;
use workshop::{Equipment, Rank, Workshop};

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
    /// The id that its conversation is saved under, if it is saved.
    pub session_id: Option<SessionId>,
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
    let memory = crate::brain::find(&setup.places, &setup.env, setup.git())?;
    let has_brain = setup.config.features.brain && memory.exists();
    #[cfg(feature = "mcp")]
    setup.respell_mcp_rules();
    let workshop = Arc::new(Workshop::new(setup, audience, has_brain)?);
    let definition = definition(setup, &workshop, saved.as_ref())?;
    let definition = definition.as_ref();
    let setup @ Setup { args, config, models, .. } = &*setup;
    let mind = Mind::new(memory, workshop.clone(), setup, audience, definition);

    let model_is_settled = args.model.is_some() || (saved.is_some() && args.agent.is_none());
    let choice = definition
        .filter(|_| !model_is_settled)
        .map_or(&ModelChoice::Inherit, |agent| &agent.model);
    let provider = models.provider(&backend, choice).await?;
    let effort = args.effort.or(saved.and_then(|saved| saved.effort)).or(config.effort);

    let mut equipment = workshop.equip(provider, Rank::Main, agent_id::of_main(&setup.env))?;
    let mut slash: Vec<Arc<dyn SlashCommand>> = Vec::new();
    let delegate = add_main_tools(&mut equipment, &workshop, &mind, setup, audience, &mut slash)?;
    let delegate = delegate.filter(|tool| lists(definition, tool.name()));
    slash.extend([workshop.permissions.clone() as Arc<dyn SlashCommand>, equipment.jobs.clone()]);
    slash.extend(commands::all(setup));
    let instructions = neo_context::instructions(&workshop.defaults, definition)?;
    let mut agent =
        equipment.finish(definition).instructions(instructions).effort(effort).resume(conversation);
    if audience == Audience::Person {
        agent = automatic::attach(agent, &workshop, setup, delegate.is_some());
    }
    if config.features.brain {
        agent = mind.attach(agent, delegate, &mut slash).map_err(anyhow::Error::from_boxed)?;
    }
    let session_id = session.as_ref().map(Session::reserved_id);
    if let Some(session) = session {
        agent = save(agent, &session, &sessions, setup, &mut slash);
    }
    #[cfg(feature = "mcp")]
    if let Some(servers) = &workshop.mcp {
        slash.push(servers.clone());
        agent = agent.layer(servers.clone());
    }
    agent = add_until(agent, &workshop, setup, &mut slash)?;
    // A script can run only phases and skills as commands.
    if audience == Audience::Script {
        slash.clear();
    }
    agent = add_phases(agent, &workshop, setup, &mut slash)?;
    slash.extend(workshop.library.skills().iter().flat_map(|skills| skills.commands()));
    if let Some(limit) = args.max_cost {
        agent = agent.layer(Arc::new(CostLimit(limit)));
    }
    if let Some(limit) = args.max_turns {
        agent = agent.max_requests(limit);
    }
    let agent = slash.into_iter().fold(agent, Agent::command);
    Ok(Assembled { agent, session_id, loaded: loaded(&workshop, definition, has_brain, setup) })
}

/// The agent prompt that the user or a saved session chose. The orchestrator is not among them:
/// it comes and goes with the brain.
fn definition(
    setup: &mut Setup,
    workshop: &Workshop,
    saved: Option<&Summary>,
) -> anyhow::Result<Option<AgentDefinition>> {
    let saved = saved
        .and_then(|saved| saved.agent.as_ref())
        .filter(|name| *name != neo_brain::ORCHESTRATOR);
    let name = setup.args.agent.as_ref().or(saved);
    let definition = name.map(|name| workshop.library.agent(name)).transpose()?;
    setup.warnings.extend(workshop.library.agents().problems().map(ToString::to_string));
    if let Some(name) = definition.as_ref().and_then(tool_names::unknown_in_definition) {
        setup.warnings.push(format!("the agent lists `{name}`, which is no tool of Neo's"));
    }
    Ok(definition)
}

fn lists(definition: Option<&AgentDefinition>, tool: &str) -> bool {
    definition
        .and_then(|agent| agent.tools.as_ref())
        .is_none_or(|listed| listed.iter().any(|name| name == tool))
}

/// Adds the tools that no child has, and returns the one that makes children.
fn add_main_tools(
    equipment: &mut Equipment,
    workshop: &Arc<Workshop>,
    mind: &Arc<Mind>,
    setup: &Setup,
    audience: Audience,
    slash: &mut Vec<Arc<dyn SlashCommand>>,
) -> anyhow::Result<Option<AnyTool>> {
    let (features, mut delegate) = (&setup.config.features, None);
    if features.subagents {
        let children = Box::new(Children::new(workshop.clone(), mind.clone(), setup));
        let supervisor = Supervisor::new(
            children,
            limits(setup),
            setup.places.root.clone(),
            &workshop.defaults,
        )?;
        let teams = teams::of(&supervisor, workshop, setup, audience);
        delegate = Some(supervisor.tool(teams.clone()));
        equipment.tools.extend(delegate.clone());
        equipment.agent.amend(|agent| agent.layer(supervisor));
        if let Some(teams) = teams {
            slash.push(teams.clone());
            equipment.agent.amend(|agent| agent.layer(teams));
        }
    }
    if features.workflow && audience == Audience::Person {
        let workflow = Workflow::new(&workshop.defaults)?;
        equipment.tools.push(workflow.tool());
        equipment.agent.amend(|agent| agent.layer(workflow));
    }
    Ok(delegate)
}

fn add_until(
    agent: Agent,
    workshop: &Workshop,
    Setup { args, config, .. }: &Setup,
    slash: &mut Vec<Arc<dyn SlashCommand>>,
) -> anyhow::Result<Agent> {
    if !config.features.until {
        anyhow::ensure!(args.until.is_none(), "--until is switched off by features.until");
        return Ok(agent);
    }
    let until =
        Until::new(workshop.checker(), args.rounds.unwrap_or(DEFAULT_ROUNDS), &workshop.defaults)?;
    args.until.iter().for_each(|command| until.set(command));
    slash.push(until.clone());
    Ok(agent.layer(until))
}

/// Comes after the other built-in commands, whose names a phase may not take.
fn add_phases(
    agent: Agent,
    workshop: &Workshop,
    Setup { config, .. }: &Setup,
    slash: &mut Vec<Arc<dyn SlashCommand>>,
) -> anyhow::Result<Agent> {
    if !config.features.phases {
        return Ok(agent);
    }
    let mut reserved: Vec<String> = slash.iter().map(|command| command.spec().name).collect();
    reserved.extend(neo_tui::OWN_COMMANDS.map(String::from));
    let reserved: Vec<&str> = reserved.iter().map(String::as_str).collect();
    let phases = Arc::new(Phases::load(&workshop.defaults, &config.phases, &reserved)?);
    slash.extend(phases.commands());
    Ok(agent.layer(phases))
}

fn loaded(
    workshop: &Workshop,
    definition: Option<&AgentDefinition>,
    has_brain: bool,
    Setup { places, .. }: &Setup,
) -> Vec<String> {
    let mut loaded = Vec::from_iter(definition.map(|agent| format!("agent {}", agent.name)));
    loaded.extend(has_brain.then(|| "brain".into()));
    let files = workshop.project_instructions.iter().flat_map(|instructions| instructions.files());
    loaded.extend(files.map(|file| places.show(file.strip_prefix(&places.root).unwrap_or(&file))));
    let skills = workshop
        .library
        .skills()
        .map(|skills| skills.iter().filter(|skill| skill.path.is_some()).count())
        .filter(|&number| number > 0);
    loaded.extend(skills.map(|number| count(number, "skill", "skills")));
    #[cfg(feature = "mcp")]
    if let Some(number @ 1..) = workshop.mcp.as_ref().map(|servers| servers.count()) {
        loaded.push(count(number, "MCP server", "MCP servers"));
    }
    loaded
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
        concurrent: subagents.max_concurrent,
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
    slash: &mut Vec<Arc<dyn SlashCommand>>,
) -> Agent {
    let undo = Undo::new(session.clone(), setup.snapshots());
    let on_resume = commands::restore_model(setup);
    slash.extend(neo_session::commands(sessions, &undo, &setup.places.cwd, on_resume));
    session.attach(agent).layer(Arc::new(undo))
}
