//! The parts that a main agent and its children are both made of.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use neo_context::{AgentDefinition, Agents, ProjectInstructions, Skills, Surroundings};
use neo_core::{Agent, AnyTool, Compaction, HostedTool, Provider, RepeatGuard};
use neo_permissions::{Mode, Permissions, Redactor, Rule, Settings};
use neo_sandbox::{Policy, Sandbox};
use neo_tools::{Checker, HookSettings, Hooks, Jobs, Toolkit, WebFetch};
use neo_workspace::{Defaults, Workspace};

use super::Audience;
use crate::Setup;

const TOOL_NAMES: [&str; 9] = [
    "read_file",
    "write_file",
    "edit_file",
    "grep",
    "glob",
    "bash",
    "web_fetch",
    "agent",
    "workflow",
];

pub(super) struct Workshop {
    pub(super) defaults: Defaults,
    pub(super) agents: Option<Agents>,
    pub(super) skills: Option<Arc<Skills>>,
    pub(super) project_instructions: Option<Arc<ProjectInstructions>>,
    pub(super) permissions: Arc<Permissions>,
    workspace: Workspace,
    sandbox: Sandbox,
    redactor: Arc<Redactor>,
    compaction: Compaction,
    logs: PathBuf,
    time_zone: TimeZone,
    hooks: HookSettings,
    web_fetch: Option<AnyTool>,
}

/// Whose agent it is, and so which rights and hooks it has.
pub(super) enum Rank {
    Main,
    Child,
    ReadOnlyChild,
}

/// An agent with the layers that every agent has, and the tools that it could be given.
pub(super) struct Equipment {
    pub(super) agent: Agent,
    pub(super) tools: Vec<AnyTool>,
    pub(super) jobs: Arc<Jobs>,
}

impl Workshop {
    pub(super) fn new(setup: &Setup, audience: Audience) -> anyhow::Result<Self> {
        let Setup { args, config, places, models, env, .. } = setup;
        let defaults = places.defaults();
        let features = &config.features;
        let skills =
            features.skills.then(|| Skills::load(&defaults, places.home.as_deref())).transpose()?;
        let project_instructions = features
            .agents_file
            .then(|| ProjectInstructions::load(&defaults, &places.cwd))
            .transpose()?;

        let mut workspace = Workspace::new(&places.cwd)?;
        for folder in &args.add_dir {
            workspace = workspace.with_dir(folder).context("cannot use --add-dir")?;
        }
        let logs = places.neo_home.join("output");
        let mut readable = vec![logs.clone()];
        for skill in skills
            .iter()
            .flat_map(Skills::iter)
            .filter(|skill| !skill.path.starts_with(&places.root))
        {
            workspace = workspace.with_read_only_dir(skill.folder())?;
            readable.push(skill.folder().into());
        }

        let unset_mode = if audience == Audience::Person { Mode::Ask } else { Mode::Auto };
        let settings = Settings {
            mode: args.mode.or(config.permissions.mode).unwrap_or(unset_mode),
            allow: config.permissions.allow.iter().chain(&args.allow).cloned().collect(),
            deny: config.permissions.deny.clone(),
            tool_approvals: config.tool_approvals.clone(),
            attended: audience == Audience::Person,
            sandbox_available: Sandbox::is_available(),
            workspace: workspace.clone(),
            home: places.home.clone(),
        };
        let hooks = if features.hooks { config.hooks.clone() } else { HookSettings::default() };
        if let Some(name) =
            unknown_tool(settings.allow.iter().chain(&settings.deny).filter_map(Rule::tool))
        {
            bail!(
                "the permission rule `{name}` names no tool; write bash({name}) for a command, or one of: {}",
                TOOL_NAMES.join(", ")
            );
        }
        if let Some(name) = unknown_tool(hooks.tool_names()) {
            bail!(
                "a hook matches `{name}`, which is no tool; the tools are: {}",
                TOOL_NAMES.join(", ")
            );
        }
        let http = models.http.clone();
        let connect = move |url: String| {
            let http = http.clone();
            async move { Ok(http.builder(&url).await?) }
        };
        let policy = Policy {
            root: places.root.clone(),
            cwd: places.cwd.clone(),
            added: workspace
                .writable_dirs()
                .filter(|folder| *folder != places.root)
                .map(Into::into)
                .collect(),
            home: places.home.clone(),
            neo_home: Some(places.neo_home.clone()),
            readable,
            unreadable: neo_permissions::unreadable_patterns(&config.permissions.deny),
            network: args.network || config.sandbox.network,
            env: config.sandbox.env.clone(),
        };
        let window = config.compaction.context_window_tokens.map(Into::into);
        Ok(Self {
            agents: features.agents.then(|| Agents::load(&defaults)),
            skills: skills.map(Arc::new),
            project_instructions: project_instructions.map(Arc::new),
            permissions: Permissions::new(settings, &defaults)?,
            workspace,
            sandbox: Sandbox::new(
                neo_sandbox::Environment::new(env.pairs(), models.key_variables()),
                policy,
            ),
            redactor: models.redactor.clone(),
            compaction: neo_context::compaction(&defaults, window)?,
            logs,
            time_zone: env.time_zone(),
            hooks,
            web_fetch: features
                .web_fetch
                .then(|| WebFetch::new(&defaults, connect))
                .transpose()?
                .map(Into::into),
            defaults,
        })
    }

    pub(super) fn agent(&self, name: &str) -> anyhow::Result<&AgentDefinition> {
        let agents =
            self.agents.as_ref().context("agent prompts are switched off by features.agents")?;
        Ok(agents.get(name)?)
    }

    /// What `--until` runs its command with: it is confined whenever the model's own would be.
    pub(super) fn checker(&self) -> Checker {
        let (sandbox, permissions) = (Arc::new(self.sandbox.clone()), self.permissions.clone());
        Checker {
            launcher: sandbox.clone(),
            cwd: self.workspace.cwd().into(),
            is_sandboxed: Box::new(move || permissions.sandboxes_commands()),
            layers: vec![sandbox, self.redactor.clone()],
        }
    }

    /// Each agent has tools of its own, so that one's reads never excuse another's overwrite.
    pub(super) fn equip(
        &self,
        provider: Arc<dyn Provider>,
        rank: Rank,
    ) -> anyhow::Result<Equipment> {
        let (permissions, hooks) = match rank {
            Rank::Main => (self.permissions.clone(), self.hooks.clone()),
            Rank::Child => (self.permissions.child(), self.hooks.for_child()),
            Rank::ReadOnlyChild => (self.permissions.read_only_child(), self.hooks.for_child()),
        };
        let (root, cwd, launcher) =
            (self.workspace.root(), self.workspace.cwd(), Arc::new(self.sandbox.clone()));
        let Toolkit { mut tools, jobs } =
            Toolkit::new(self.workspace.clone(), launcher.clone(), &self.defaults, &self.logs)?;
        tools.extend(self.web_fetch.clone());
        let time_zone = self.time_zone.clone();
        let today = move || time_zone.to_datetime(Timestamp::now()).date().to_string();
        let mut agent = Agent::new(provider)
            .compaction(self.compaction.clone())
            .layer(Arc::new(Surroundings::new(cwd, root, today)))
            .layer(permissions)
            .layer(launcher.clone())
            .layer(Hooks::new(hooks, launcher, root, cwd))
            .layer(jobs.clone())
            .layer(self.redactor.clone())
            .layer(Arc::new(RepeatGuard));
        if let Some(skills) = &self.skills {
            agent = agent.layer(skills.clone());
        }
        if let Some(instructions) = &self.project_instructions {
            agent = agent.layer(instructions.clone());
        }
        Ok(Equipment { agent, tools, jobs })
    }
}

/// A rule or hook for a tool that does not exist would look like protection and give none.
pub(super) fn unknown_tool<T: AsRef<str>>(mut names: impl Iterator<Item = T>) -> Option<T> {
    names.find(|name| !TOOL_NAMES.iter().any(|tool| tool.eq_ignore_ascii_case(name.as_ref())))
}

impl Equipment {
    /// The agent, with the tools that its `definition` lists, or else all of them.
    pub(super) fn finish(mut self, definition: Option<&AgentDefinition>) -> Agent {
        let Some(definition) = definition else { return self.agent.tools(self.tools) };
        if let Some(listed) = &definition.tools {
            self.tools.retain(|tool| listed.iter().any(|name| name == tool.name()));
            if listed.iter().any(|name| name == "web_search") {
                self.agent = self.agent.hosted_tool(HostedTool::WebSearch);
            }
        }
        self.agent.named(&definition.name).tools(self.tools)
    }
}
