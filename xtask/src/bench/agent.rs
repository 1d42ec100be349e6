//! Starting Neo, or one of its peers, on a scripted model.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use neo_testkit::{Action, MockServer, Project, call};
use serde::Deserialize;
use serde_json::{Map, Value};

/// Twenty characters, which is as much of a key as Claude Code remembers.
const KEY: &str = "sk-ant-dummy-0123456";

/// An entry of `agents.yaml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Agent {
    pub(super) program: PathBuf,
    args: Vec<String>,
    pub(super) headless: Vec<String>,
    pub(super) chat: Vec<String>,
    env: BTreeMap<String, String>,
    shell: ShellTool,
    files: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ShellTool {
    tool: String,
    parameter: String,
    others: Map<String, Value>,
}

impl Agent {
    /// Neo, then its peers.
    pub(super) fn all() -> anyhow::Result<Vec<Self>> {
        Ok(serde_yaml::from_str(include_str!("agents.yaml"))?)
    }

    pub(super) fn name(&self) -> String {
        self.program.file_name().unwrap_or_default().display().to_string()
    }

    /// Sets the agent up in `project` to use `server`.
    pub(super) fn command(&self, project: &Project, server: &MockServer) -> Command {
        let (url, root) = (server.url(), project.root.display().to_string());
        let fill =
            |text: &str| text.replace("{url}", &url).replace("{key}", KEY).replace("{root}", &root);
        for (path, text) in &self.files {
            project.write_home(path, fill(text));
        }
        let mut command = project.command(&self.program);
        command.args(&self.args).envs(self.env.iter().map(|(name, value)| (name, fill(value))));
        command.env("PWD", &root).env("SHELL", "/bin/bash");
        // Whatever else an agent would send goes to the mock, which refuses it.
        command.env("HTTPS_PROXY", &url).env("NO_PROXY", "127.0.0.1");
        command
    }

    /// A call of this agent's shell tool.
    pub(super) fn shell(&self, line: &str) -> Action {
        let mut input = self.shell.others.clone();
        input.insert(self.shell.parameter.clone(), line.into());
        call(&self.shell.tool, input.into())
    }
}
