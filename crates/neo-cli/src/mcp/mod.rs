//! Where MCP servers come from, and `neo mcp`.

mod command;
mod files;

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use neo_mcp::{Host, ServerSettings, Servers};
use neo_sandbox::Unconfined;
use serde_json::Value;

use crate::Setup;
use crate::places::Places;
pub(crate) use command::{McpCommand, run};
use files::Scope;
pub(crate) use files::listed;

/// Keeps the user's own `servers` out of the project, unless they ask for it. Nobody may have
/// trusted it, and `npx`, `python -m` and the like run what they find where they start.
pub(crate) fn start_apart(servers: Option<&mut Value>, places: &Places) {
    let servers = servers.and_then(Value::as_object_mut).into_iter().flatten();
    for server in servers.filter_map(|(_, server)| server.as_object_mut()) {
        let folder = || folder_apart(places).to_string_lossy().replace("${", "$${").into();
        server.entry("cwd").or_insert_with(folder);
    }
}

fn folder_apart(places: &Places) -> PathBuf {
    places.neo_home.join("mcp")
}

/// Adds each of `rules` again with its server's name as calls spell it, where that differs.
fn respell<R: ToString + FromStr>(rules: &mut Vec<R>, servers: &Servers) {
    for rule in rules.iter().map(R::to_string).collect::<Vec<_>>() {
        let pattern = rule.split_once('(').filter(|(tool, _)| tool.eq_ignore_ascii_case("mcp"));
        let pattern = pattern.and_then(|(_, rest)| rest.strip_suffix(')')).unwrap_or_default();
        let spellings = servers.respell(pattern).into_iter();
        rules.extend(spellings.filter_map(|pattern| format!("mcp({pattern})").parse().ok()));
    }
}

impl Setup {
    /// Has the rules that restrict a server hold for any spelling of its name.
    pub(crate) fn respell_mcp_rules(&mut self) {
        if !self.config.mcp_servers.is_empty()
            && let Some(servers) = self.mcp_servers()
        {
            respell(&mut self.config.permissions.deny, &servers);
            respell(&mut self.config.tool_approvals, &servers);
        }
    }

    /// Adds an MCP server for this session, in place of a configured one of that name.
    pub fn add_mcp_server(&mut self, name: String, settings: ServerSettings) {
        self.config.mcp_servers.insert(name, settings);
    }

    /// The configured servers, none of them started; `None` if MCP is switched off.
    pub(crate) fn mcp_servers(&self) -> Option<Arc<Servers>> {
        let Self { config, env, models, places, .. } = self;
        config.features.mcp.then(|| {
            if !config.mcp_servers.is_empty() {
                // If this fails, so does each server that needs the folder, and names it.
                std::fs::create_dir(folder_apart(places)).ok();
            }
            let http = models.http.clone();
            let host = Host {
                launcher: Arc::new(Unconfined::new(self.launch_environment())),
                root: places.root.clone(),
                http: Box::new(move |url| {
                    let http = http.clone();
                    Box::pin(async move { Ok(http.builder(&url).await?) })
                }),
            };
            Servers::new(&config.mcp_servers, host, &env.lookup())
        })
    }
}
