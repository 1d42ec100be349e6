//! Where MCP servers come from, and `neo mcp`.

mod command;
mod files;

use std::sync::Arc;

use neo_mcp::{Host, ServerSettings, Servers};
use neo_sandbox::{Environment, Unconfined};

use crate::Setup;
pub(crate) use command::{McpCommand, run};
use files::Scope;
pub(crate) use files::listed;

impl Setup {
    /// Adds an MCP server for this session, in place of a configured one of that name.
    pub fn add_mcp_server(&mut self, name: String, settings: ServerSettings) {
        self.config.mcp_servers.insert(name, settings);
    }

    /// The configured servers, none of them started; `None` if MCP is switched off.
    pub(crate) fn mcp_servers(&self) -> Option<Arc<Servers>> {
        let Self { config, env, models, places, .. } = self;
        config.features.mcp.then(|| {
            let http = models.http.clone();
            let host = Host {
                launcher: Arc::new(Unconfined::new(Environment::new(
                    env.pairs(),
                    models.key_variables(),
                ))),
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
