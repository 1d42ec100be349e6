//! The `.mcp.json` format, which other programs read and write too.

use serde_json::{Map, Value};

use crate::ServerSettings;

const SECTION: &str = "mcpServers";

/// A file of servers. What Neo does not use of it survives a change.
#[derive(Default)]
pub struct ServerFile {
    servers: Map<String, Value>,
    document: Map<String, Value>,
}

/// Why a file of servers, or one entry of it, cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// The text does not parse.
    #[error("it is not a JSON object: {0}")]
    Syntax(serde_json::Error),
    /// The servers are not where they belong.
    #[error(r#"write it as {{"mcpServers": {{"name": {{...}}}}}}"#)]
    Shape,
    /// One server's entry is wrong.
    #[error("the server `{name}` is left out: {problem}")]
    Server {
        /// The server.
        name: String,
        /// What is wrong with it.
        problem: String,
    },
}

impl ServerFile {
    /// Reads a file's text. A blank one has no servers.
    pub fn parse(text: &str) -> Result<Self, FileError> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut document: Map<String, Value> =
            serde_json::from_str(text).map_err(FileError::Syntax)?;
        let servers = match document.get_mut(SECTION).map(Value::take) {
            Some(Value::Object(servers)) => servers,
            None if document.is_empty() => Map::new(),
            _ => return Err(FileError::Shape),
        };
        Ok(Self { servers, document })
    }

    /// Each server with its name.
    pub fn servers(&self) -> impl Iterator<Item = Result<(&str, ServerSettings), FileError>> {
        self.servers.iter().map(|(name, entry)| match settings(entry) {
            Ok(settings) => Ok((name.as_str(), settings)),
            Err(problem) => Err(FileError::Server { name: name.clone(), problem }),
        })
    }

    /// Adds a server, and says whether it did: a name that is taken keeps its entry.
    pub fn add(&mut self, name: &str, settings: &ServerSettings) -> bool {
        if self.servers.contains_key(name) {
            return false;
        }
        let mut entry = serde_json::json!(settings);
        // Other programs take an entry without a type for a command.
        if entry.get("url").is_some() {
            entry["type"] = "http".into();
        }
        self.servers.insert(name.into(), entry);
        true
    }

    /// Removes a server, and says whether there was one.
    pub fn remove(&mut self, name: &str) -> bool {
        self.servers.shift_remove(name).is_some()
    }

    /// The text to save.
    pub fn into_text(mut self) -> String {
        self.document.insert(SECTION.into(), self.servers.into());
        format!("{:#}\n", Value::Object(self.document))
    }
}

fn settings(entry: &Value) -> Result<ServerSettings, String> {
    let keys = entry.as_object().ok_or("write it as an object with `command` or `url`")?;
    let given = keys.iter().filter(|(_, value)| !value.is_null());
    let entry: Value = given.map(|(key, value)| (key.to_lowercase(), value.clone())).collect();
    if entry["type"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("sse")) {
        return Err("Neo does not speak the old SSE transport; use the server's streamable HTTP \
            address, which often ends in /mcp"
            .into());
    }
    serde_path_to_error::deserialize(&entry).map_err(|error| error.to_string())
}
