//! What is known about files and commands, from `permissions.yaml`.

use neo_workspace::{Defaults, parse_yaml, read_text};
use serde::Deserialize;

use crate::SetupError;
use crate::paths::PathPattern;
use crate::shell::CommandPattern;

const FILE: &str = "permissions.yaml";

/// The built-in file explains each list.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Lists {
    pub secret_files: Vec<PathPattern>,
    pub protected_paths: Vec<PathPattern>,
    pub hazards: Vec<CommandPattern>,
    pub discards: Vec<CommandPattern>,
    pub wrappers: Vec<CommandPattern>,
    pub transparent_wrappers: Vec<String>,
    pub runners: Vec<CommandPattern>,
    pub shells: Vec<String>,
    pub command_flags: Vec<CommandPattern>,
    pub inert: Vec<CommandPattern>,
    pub harmless_variables: Vec<String>,
}

impl Lists {
    /// The built-in lists and the user's additions. A project has no say, as it could only gain.
    pub fn load(defaults: &Defaults) -> Result<Self, SetupError> {
        let mut lists = Self::parse(Defaults::built_in(FILE).unwrap_or_default(), FILE)?;
        if let Some(file) = defaults.neo_home.as_ref().map(|home| home.join(FILE))
            && let Some(text) = read_text(&file)?
        {
            lists.append(Self::parse(&text, &file.display().to_string())?);
        }
        Ok(lists)
    }

    fn parse(text: &str, file: &str) -> Result<Self, SetupError> {
        parse_yaml(text).map_err(|error| SetupError::Lists(format!("{file}: {error}")))
    }

    fn append(&mut self, more: Self) {
        self.secret_files.extend(more.secret_files);
        self.protected_paths.extend(more.protected_paths);
        self.hazards.extend(more.hazards);
        self.discards.extend(more.discards);
        self.wrappers.extend(more.wrappers);
        self.transparent_wrappers.extend(more.transparent_wrappers);
        self.runners.extend(more.runners);
        self.shells.extend(more.shells);
        self.command_flags.extend(more.command_flags);
        self.inert.extend(more.inert);
        self.harmless_variables.extend(more.harmless_variables);
    }
}
