//! What is known before there is an agent.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neo_core::{Agent, Client};
use neo_session::{SessionId, Sessions, Snapshots};
use neo_team::Commission;
use neo_workspace::git::Git;

use crate::config::{self, Backend, Config, Widening};
use crate::log::Log;
use crate::models::Models;
use crate::places::Places;
use crate::{AgentArgs, Environment, Saving, VERSION};

/// The folders, environment, flags and merged config that an agent is assembled from.
pub struct Setup {
    pub(crate) places: Places,
    pub(crate) env: Environment,
    pub(crate) args: AgentArgs,
    pub(crate) config: Config,
    /// The config files that were read, the weakest first.
    pub(crate) sources: Vec<PathBuf>,
    pub(crate) widening: Option<Widening>,
    pub(crate) models: Arc<Models>,
    pub(crate) warnings: Vec<String>,
    /// The team that `neo team run` asks for.
    pub(crate) commission: Option<Arc<Commission>>,
}

impl Setup {
    /// Reads the config that applies in `cwd`.
    pub fn load(cwd: &Path, env: Environment, args: AgentArgs) -> anyhow::Result<Self> {
        Self::at(Places::find(cwd, &env)?, env, args)
    }

    fn at(places: Places, env: Environment, args: AgentArgs) -> anyhow::Result<Self> {
        let config::Loaded { config, sources, warnings, widening } =
            config::load(&places, args.config.as_deref())?;
        let models = Arc::new(Models::new(&config, &places, &env)?);
        Ok(Self {
            places,
            commission: None,
            env,
            args,
            config,
            sources,
            widening,
            models,
            warnings,
        })
    }

    /// Sets up for a saved conversation: a new one, or the session `id` in the folder where it began.
    pub(crate) fn open(
        id: Option<&SessionId>,
        here: Places,
        env: Environment,
        mut args: AgentArgs,
    ) -> anyhow::Result<(Self, Saving)> {
        let Some(id) = id else { return Ok((Self::at(here, env, args)?, Saving::New)) };
        let resumed = Sessions::new(&here.neo_home).open(id)?;
        let cwd = &here.cwd;
        args.anchor_paths(cwd);
        let saved = &resumed.summary.cwd;
        let mut setup = Self::load(if saved.is_dir() { saved } else { cwd }, env, args)?;
        if !saved.is_dir() {
            let (saved, cwd) = (setup.places.show(saved), setup.places.show(cwd));
            setup
                .warnings
                .push(format!("the session's folder {saved} is gone, so it goes on in {cwd}"));
        }
        setup.warnings.extend(resumed.warning.clone());
        Ok((setup, Saving::Resumed(Box::new(resumed))))
    }

    /// What the user should be told of loading and assembling, each thing once.
    pub fn take_warnings(&mut self) -> Vec<String> {
        let skipped = self.widening.take().filter(|widening| !widening.is_trusted());
        let skipped = skipped.map(|widening| widening.skipped());
        self.warnings.drain(..).chain(skipped).collect()
    }

    /// The provider and model that flags and config ask for.
    pub(crate) fn backend(&self) -> Backend {
        self.backend_over(Backend::default())
    }

    /// As [`backend`](Self::backend), with a `saved` session's between the two.
    pub(crate) fn backend_over(&self, saved: Backend) -> Backend {
        let Self { args, config, models, .. } = self;
        let configured = models.backend(config.provider.as_deref(), config.model.as_deref());
        models.backend(args.provider.as_deref(), args.model.as_deref()).over(saved.over(configured))
    }

    /// The environment of every child process: the user's, less the providers' keys.
    pub(crate) fn child_environment(&self) -> impl Iterator<Item = (OsString, OsString)> {
        self.env.pairs().filter(|(name, _)| !self.models.key_variables().any(|key| name == key))
    }

    /// The same environment, as launchers take it.
    pub(crate) fn launch_environment(&self) -> neo_sandbox::Environment {
        neo_sandbox::Environment::new(self.env.pairs(), self.models.key_variables())
    }

    pub(crate) fn git(&self) -> Git {
        Git::new(self.child_environment())
    }

    pub(crate) fn snapshots(&self) -> Snapshots {
        let Places { neo_home, root, home, .. } = &self.places;
        Snapshots::new(neo_home, root, home.as_deref(), self.git())
    }

    /// Starts `agent`, under the log that `NEO_LOG` asks for.
    pub(crate) fn start(&mut self, agent: Agent) -> Client {
        let Some(path) = self.env.path("NEO_LOG") else { return agent.start() };
        match Log::open(&path, self.env.text("NEO_LOG_VERBOSE"), self.models.redactor.clone()) {
            Ok(log) => {
                // An embedder's own subscriber keeps its place.
                tracing::subscriber::set_global_default(log.clone()).ok();
                tracing::info!(version = VERSION, cwd = %self.places.cwd.display(), config = ?self.sources, "startup");
                log.tap(agent.start())
            }
            Err(error) => {
                self.warnings.push(format!("cannot open NEO_LOG {}: {error}", path.display()));
                agent.start()
            }
        }
    }
}
