//! The parts that a main agent and its children are both made of.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use neo_context::{AgentDefinition, ProjectInstructions, Surroundings};
use neo_core::{Agent, AnyTool, Compaction, HostedTool, Launcher, Provider, RepeatGuard};
use neo_permissions::{Mode, Permissions, Redactor, Settings};
use neo_sandbox::{Policy, Sandbox};
use neo_session::ToolLog;
use neo_tools::{Checker, HookSettings, Hooks, Jobs, Toolkit, WebFetch};
use neo_workspace::state::SharedState;
use neo_workspace::{Defaults, Workspace};

use super::library::Library;
use super::{Audience, agent_id, tool_names};
use crate::Setup;

#[derive(Clone)]
pub(super) struct Workshop {
    pub(super) defaults: Defaults,
    pub(super) library: Arc<Library>,
    pub(super) project_instructions: Option<Arc<ProjectInstructions>>,
    pub(super) permissions: Arc<Permissions>,
    pub(super) workspace: Workspace,
    pub(super) sandbox: Sandbox,
    pub(super) compaction: Compaction,
    #[cfg(feature = "mcp")]
    pub(super) mcp: Option<Arc<neo_mcp::Servers>>,
    pub(super) state: SharedState,
    tool_log: Option<Arc<ToolLog>>,
    environment: neo_sandbox::Environment,
    policy: Policy,
    redactor: Arc<Redactor>,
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
    /// A child that a layer of its own confines to one folder.
    ConfinedChild,
    /// A child whose commands run elsewhere, through this launcher and in this sandbox.
    Guest(Arc<dyn Launcher>, Sandbox),
}

/// An agent with the layers that every agent has, and the tools that it could be given.
pub(super) struct Equipment {
    pub(super) agent: Agent,
    pub(super) tools: Vec<AnyTool>,
    pub(super) jobs: Arc<Jobs>,
}

impl Workshop {
    pub(super) fn new(setup: &Setup, audience: Audience, has_brain: bool) -> anyhow::Result<Self> {
        let Setup { args, config, places, models, env, .. } = setup;
        let defaults = places.defaults();
        let features = &config.features;
        let library = Arc::new(Library::load(setup, has_brain)?);

        let mut workspace = Workspace::new(&places.cwd)?;
        for folder in &args.add_dir {
            workspace = workspace.with_dir(folder).context("cannot use --add-dir")?;
        }
        let logs = places.neo_home.join("output");
        let mut readable = vec![logs.clone()];
        for folder in library.skills().iter().flat_map(|skills| skills.user_folders()) {
            workspace = workspace.with_read_only_dir(folder)?;
            readable.push(folder.into());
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

        tool_names::check_rules(settings.allow.iter().chain(&settings.deny))?;
        tool_names::check_hooks(&hooks)?;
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
        let environment = setup.launch_environment();
        let sandbox = Sandbox::new(environment.clone(), policy.clone());
        let workspace = workspace.with_temp_dir(sandbox.temp_dir());
        let settings = Settings { workspace: workspace.clone(), ..settings };
        let permissions = Permissions::new(settings, &defaults)?;
        if !policy.unreadable.is_empty() {
            library.submit_to(permissions.clone());
        }
        let project_instructions = features.agents_file.then(|| {
            let permissions = permissions.clone();
            let instructions = ProjectInstructions::load(&defaults, &places.cwd)?;
            anyhow::Ok(Arc::new(instructions.hiding(move |path| permissions.hides(path))))
        });
        let window = config.compaction.context_window_tokens.map(Into::into);
        let (time_zone, redactor) = (env.time_zone(), models.redactor.clone());
        let scrub = move |input: &mut _| redactor.scrub(input);
        Ok(Self {
            state: SharedState::default(),
            tool_log: features
                .tool_log
                .then(|| ToolLog::new(&places.neo_home, time_zone.clone(), scrub)),
            library,
            project_instructions: project_instructions.transpose()?,
            permissions,
            workspace,
            sandbox,
            environment,
            policy,
            redactor: models.redactor.clone(),
            compaction: neo_context::compaction(&defaults, window)?,
            #[cfg(feature = "mcp")]
            mcp: setup.mcp_servers(),
            logs,
            time_zone,
            hooks,
            web_fetch: features
                .web_fetch
                .then(|| WebFetch::new(&defaults, connect))
                .transpose()?
                .map(Into::into),
            defaults,
        })
    }

    /// The same parts, for a child that works in a checkout of its own at `root`.
    pub(super) fn in_worktree(&self, root: &Path) -> anyhow::Result<Self> {
        let workspace = self.workspace.moved_to(root)?;
        let added = self.policy.added.iter().filter(|it| !it.starts_with(&self.policy.root));
        let policy = Policy {
            added: added.cloned().collect(),
            cwd: workspace.cwd().into(),
            ..self.policy_in(workspace.root())
        };
        let sandbox = Sandbox::new(self.environment.clone(), policy);
        let workspace = workspace.with_temp_dir(sandbox.temp_dir());
        let permissions = self.permissions.child_in(workspace.clone())?;
        Ok(Self { permissions, sandbox, workspace, ..self.clone() })
    }

    /// A sandbox in which only `root`, a copy of the project, can be written.
    pub(super) fn sandbox_in(&self, root: &Path) -> Sandbox {
        let network = self.policy.network || self.permissions.mode() == Mode::Trusted;
        Sandbox::new(self.environment.clone(), Policy { network, ..self.policy_in(root) })
    }

    fn policy_in(&self, root: &Path) -> Policy {
        let Policy { root: project, added, unreadable, home, .. } = &self.policy;
        let copied = unreadable.iter().filter_map(|pattern| {
            let in_home = || Some(home.as_ref()?.join(pattern.strip_prefix("~/")?));
            let full = in_home().unwrap_or(pattern.into());
            Some(format!("./{}", full.strip_prefix(project).ok()?.display()))
        });
        // The rules now speak of the copy, and must go on hiding the originals too.
        let originals = [project].into_iter().chain(added).flat_map(|folder| {
            let relative = unreadable.iter().filter(|pattern| !pattern.starts_with('~'));
            relative.map(move |pattern| {
                format!("{}/**/{}", folder.display(), pattern.trim_start_matches("./"))
            })
        });
        Policy {
            root: root.into(),
            cwd: root.into(),
            added: Vec::new(),
            unreadable: originals.chain(copied).chain(unreadable.iter().cloned()).collect(),
            ..self.policy.clone()
        }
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
        agent_id: &str,
    ) -> anyhow::Result<Equipment> {
        let permissions = match rank {
            Rank::Main => self.permissions.clone(),
            Rank::Child | Rank::Guest(..) => self.permissions.child(),
            Rank::ReadOnlyChild => self.permissions.read_only_child(),
            Rank::ConfinedChild => self.permissions.confined_child(),
        };
        let is_main = matches!(rank, Rank::Main);
        let hooks = if is_main { self.hooks.clone() } else { self.hooks.for_child() };
        let (root, cwd, launcher) =
            (self.workspace.root(), self.workspace.cwd(), Arc::new(self.sandbox.clone()));
        let (shell, sandbox) = match rank {
            Rank::Guest(shell, sandbox) => (shell, Arc::new(sandbox)),
            _ => (launcher.clone() as _, launcher.clone()),
        };
        let shell = if is_main { shell } else { agent_id::passed_to(shell, agent_id) };
        let Toolkit { mut tools, jobs, files } =
            Toolkit::new(self.workspace.clone(), shell, &self.defaults, &self.logs)?;
        tools.extend(self.web_fetch.clone());
        let time_zone = self.time_zone.clone();
        let today = move || time_zone.to_datetime(Timestamp::now()).date().to_string();
        let mut agent = Agent::new(provider)
            .compaction(self.compaction.clone())
            .layer(Arc::new(Surroundings::new(cwd, root, today)))
            .layer(permissions)
            .layer(sandbox)
            .layer(Hooks::new(hooks, launcher, root, cwd))
            .layer(jobs.clone())
            .layer(files)
            .layer(self.redactor.clone())
            .layer(Arc::new(RepeatGuard))
            .layer(self.library.clone());
        if let Some(instructions) = &self.project_instructions {
            agent = agent.layer(instructions.clone());
        }
        if let Some(log) = &self.tool_log {
            agent = agent.layer(log.layer(agent_id));
        }
        #[cfg(feature = "mcp")]
        if let Some(tool) = self.mcp_tool(&jobs)? {
            agent = agent.layer(tool.layer());
            tools.push(tool.into());
        }
        Ok(Equipment { agent, tools, jobs })
    }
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
