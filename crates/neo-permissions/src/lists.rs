//! What is known about files and commands, from `permissions.yaml`.

use neo_workspace::{Defaults, ReadError, parse_yaml, read_yaml};
use serde::Deserialize;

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
    /// What the user adds. A project has no say, as it could only gain.
    pub fn additions(defaults: &Defaults) -> Result<Self, ReadError> {
        defaults.neo_home.as_ref().map_or(Ok(Self::default()), |home| read_yaml(&home.join(FILE)))
    }

    /// The built-in lists, followed by `additions`.
    #[expect(clippy::expect_used, reason = "with empty lists, calls would be judged unguarded")]
    pub fn built_in_with(additions: Self) -> Self {
        let lists = Defaults::built_in(FILE).and_then(|text| parse_yaml(text).ok());
        let mut lists: Self = lists.expect("the compiled-in lists are valid, as any test shows");
        lists.append(additions);
        lists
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
