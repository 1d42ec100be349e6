//! Running the real binary in a throwaway project, against a mock server.

#![allow(dead_code, reason = "each test program uses its own part")]

use std::process::{Command, Output};

use neo_testkit::{MockServer, Project};

pub const NEO: &str = env!("CARGO_BIN_EXE_neo");
pub const KEY: &str = MockServer::KEY;

/// `neo` with no credential.
pub fn offline(project: &Project) -> Command {
    project.command(NEO)
}

/// `neo` with `server` as Anthropic.
pub fn neo(project: &Project, server: &MockServer) -> Command {
    let mut command = offline(project);
    command.envs(server.environment());
    command
}

/// What a finished `neo` left behind.
#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Finished {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Checks that it exited with 0.
    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, 0, "{self:?}");
        self
    }

    /// The exit code and both streams, with the project's path as `<root>`, for a snapshot.
    pub fn transcript(&self, project: &Project) -> String {
        let text = format!("exit {}\n{}{}", self.code, self.stdout, self.stderr);
        text.replace(project.root.to_str().unwrap(), "<root>")
    }
}

pub trait Finish {
    /// Adds `args` and runs to the end.
    fn finish<const N: usize>(&mut self, args: [&str; N]) -> Finished;
}

impl Finish for Command {
    fn finish<const N: usize>(&mut self, args: [&str; N]) -> Finished {
        self.args(args).output().unwrap().into()
    }
}
