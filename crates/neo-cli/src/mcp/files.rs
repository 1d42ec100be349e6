//! The user's `mcp.json` and the project's `.mcp.json`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use neo_mcp::ServerFile;
use neo_workspace::{private, read_text, read_text_within, resolve};
use serde_json::{Map, Value, json};

use crate::places::Places;

/// The servers in the user's file, and those in the project's.
pub(crate) fn listed(places: &Places, warnings: &mut Vec<String>) -> [Option<Value>; 2] {
    [Scope::User, Scope::Project].map(|scope| scope.servers(places, warnings))
}

/// Whose file it is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    User,
    Project,
}

impl Scope {
    pub(super) fn path(self, places: &Places) -> PathBuf {
        match self {
            Self::User => places.neo_home.join("mcp.json"),
            Self::Project => places.project_servers(),
        }
    }

    /// The file's servers as a value for `mcp_servers`, if it has any. Other programs write such
    /// files too, so what Neo cannot use is a warning and never stops it.
    fn servers(self, places: &Places, warnings: &mut Vec<String>) -> Option<Value> {
        let file = self.read(places).map_err(|error| warnings.push(format!("{error:#}"))).ok()?;
        let mut servers = Map::new();
        for server in file.servers() {
            match server {
                Ok((name, settings)) => drop(servers.insert(name.into(), json!(settings))),
                Err(error) => {
                    warnings.push(format!("{}: {error}", places.show(&self.path(places))))
                }
            }
        }
        // Trust must not depend on their order.
        servers.sort_keys();
        (!servers.is_empty()).then(|| servers.into())
    }

    pub(super) fn read(self, places: &Places) -> anyhow::Result<ServerFile> {
        let path = self.path(places);
        let text = match self {
            Self::User => read_text(&path)?,
            Self::Project => read_text_within(&path, &places.root)?,
        };
        ServerFile::parse(&text.unwrap_or_default())
            .with_context(|| format!("cannot use the MCP servers in {}", places.show(&path)))
    }

    pub(super) fn write(self, file: ServerFile, places: &Places) -> anyhow::Result<()> {
        let path = self.path(places);
        ensure!(
            self == Self::User || resolve(&path)?.starts_with(&places.root),
            "{} links outside the project; remove the link",
            places.show(&path)
        );
        private::replace(&path, file.into_text().as_bytes())
            .with_context(|| format!("cannot write {}", places.show(&path)))
    }
}
