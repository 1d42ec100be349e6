//! `neo acp`: agents for an editor's sessions.

use std::path::Path;
use std::pin::pin;
use std::sync::Arc;

use neo_acp::{Backend, OpenError, Opened, Opening, Saved};
use neo_core::{BoxError, async_trait};
use neo_session::{Listed, Sessions};
use parking_lot::Mutex;

use crate::dispatch::{BadUsage, Invocation, SUCCESS};
use crate::models::Models;
use crate::places::Places;
use crate::printer::Printer;
use crate::signals::Signals;
use crate::{AgentArgs, Assembled, Audience, Environment, Input, Setup, VERSION, assemble};

pub(crate) async fn serve(invocation: &mut Invocation) -> anyhow::Result<u8> {
    let Input::Piped(stdin) = std::mem::take(&mut invocation.stdin) else {
        Err(BadUsage("`neo acp` is for an editor to start; add it there as a custom agent"))?
    };
    let mut args = invocation.agent.clone();
    args.anchor_paths(&invocation.cwd);
    let agents = Agents {
        sessions: Sessions::new(&invocation.places()?.neo_home),
        env: invocation.env.clone(),
        args,
        models: Arc::default(),
    };
    let stdout = Arc::new(Printer::new(std::mem::take(&mut invocation.stdout)));
    let (printer, models) = (stdout.clone(), agents.models.clone());
    let print = move |line: String| {
        let models = models.lock();
        printer.print(models.iter().fold(line, |line, it| it.redactor.redact(&line).into()));
    };

    let (mut signals, mut code) = (Signals::catch()?, SUCCESS);
    let served = {
        let stop = pin!(async { code = signals.next().await });
        neo_acp::serve(&agents, stdin, Box::new(print), stop).await
    };
    for models in agents.all_models() {
        models.vault.settle().await;
    }
    if let Some(stdout) = Arc::into_inner(stdout).filter(|_| code == SUCCESS) {
        tokio::select! {
            written = stdout.finish() => written?,
            signal = signals.next() => code = signal,
        }
    }
    served.map_err(anyhow::Error::from_boxed)?;
    Ok(code)
}

struct Agents {
    sessions: Sessions,
    env: Environment,
    args: AgentArgs,
    /// Those of every session so far, which know the keys to keep from the editor.
    models: Arc<Mutex<Vec<Arc<Models>>>>,
}

impl Agents {
    fn all_models(&self) -> Vec<Arc<Models>> {
        self.models.lock().clone()
    }

    async fn start(&self, opening: Opening) -> anyhow::Result<Opened> {
        let Opening { id, cwd, added_folders, mcp_servers } = opening;
        let id = id.map(|id| self.sessions.find(&id)).transpose()?;
        let mut args = self.args.clone();
        args.add_dir.extend(added_folders);
        let places = Places::find(&cwd, &self.env)?;
        let (mut setup, saving) = Setup::open(id.as_ref(), places, self.env.clone(), args)?;
        if cwd.canonicalize().is_ok_and(|cwd| cwd != setup.places.cwd) {
            let folder = setup.places.show(&setup.places.cwd);
            setup.warnings.push(format!("this session goes on in {folder}, where it began"));
        }
        self.models.lock().push(setup.models.clone());
        mcp_servers.into_iter().for_each(|(name, server)| add_server(&mut setup, name, server));
        let Assembled { agent, session_id, .. } =
            assemble(&mut setup, Audience::Person, saving).await?;
        Ok(Opened {
            id: session_id.map(|id| id.to_string()).unwrap_or_default(),
            client: setup.start(agent),
            cwd: setup.places.cwd.clone(),
            warnings: setup.take_warnings(),
            load_image: |base64| Ok(neo_tools::decode_image(base64)?),
        })
    }
}

#[async_trait(?Send)]
impl Backend for Agents {
    fn version(&self) -> &str {
        VERSION
    }

    async fn open(&self, opening: Opening) -> Result<Opened, OpenError> {
        self.start(opening).await.map_err(|error| match error.downcast_ref() {
            Some(neo_session::Error::NotFound(_)) => OpenError::NotFound(error.to_string()),
            _ => OpenError::Failed(format!("{error:#}")),
        })
    }

    fn saved(&self, cwd: Option<&Path>) -> Result<Vec<Saved>, BoxError> {
        let real = cwd.map(|cwd| cwd.canonicalize().unwrap_or(cwd.into()));
        let listed = self.sessions.list()?.sessions.into_iter();
        let wanted =
            listed.filter(|listed| real.as_ref().is_none_or(|real| listed.summary.cwd == *real));
        let describe = |Listed { id, summary, .. }| Saved {
            id: id.to_string(),
            title: summary.name().into(),
            updated_at: summary.updated_at.to_string(),
            // An editor knows its folder by its own spelling.
            cwd: cwd.map_or(summary.cwd, Into::into),
        };
        Ok(wanted.map(describe).collect())
    }
}

#[cfg(feature = "mcp")]
fn add_server(setup: &mut Setup, name: String, server: neo_acp::McpServer) {
    use neo_acp::McpServer::{Http, Stdio};
    use neo_mcp::ServerSettings;

    let settings = match server {
        Stdio { command, args, env } => ServerSettings::stdio(command, args, env),
        Http { url, headers } => ServerSettings::http(url, headers),
    };
    setup.add_mcp_server(name, settings);
}

#[cfg(not(feature = "mcp"))]
fn add_server(setup: &mut Setup, name: String, _: neo_acp::McpServer) {
    setup
        .warnings
        .push(format!("the MCP server {name} was left out: this Neo was built without MCP"));
}
