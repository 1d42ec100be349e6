//! Running an example's own `main` from a test in the same file.

use std::io::Write;
use std::process::{Command, ExitCode, Termination};

use crate::{MockServer, Project};

/// Set in the process that plays the example.
const PLAYING: &str = "NEO_TEST_PLAYS_EXAMPLE";
/// Parts what the test harness prints from what the example does.
const START: &str = "<example>";

/// An example, ready to run as a process of its own in a throwaway project.
pub struct Example {
    /// Where it runs.
    pub project: Project,
}

impl Example {
    /// Call this first in the test. That process is the test program again, in which this call
    /// runs `main` and never returns.
    #[allow(clippy::exit)]
    pub fn of<T: Termination>(main: fn() -> T) -> Self {
        if std::env::var_os(PLAYING).is_some() {
            std::io::stdout().write_all(START.as_bytes()).unwrap();
            std::process::exit((main().report() != ExitCode::SUCCESS).into());
        }
        Self { project: Project::plain() }
    }

    /// Runs it with no credential, and returns what it printed. It must succeed.
    pub fn run(&self) -> String {
        printed(&mut self.command())
    }

    /// As [`run`](Self::run), with `server` as Anthropic.
    pub fn run_against(&self, server: &MockServer) -> String {
        printed(self.command().envs(server.environment()))
    }

    fn command(&self) -> Command {
        let mut command = self.project.command(std::env::current_exe().unwrap());
        let test = std::thread::current();
        command.args(["--exact", test.name().unwrap(), "--nocapture"]).env(PLAYING, "1");
        command
    }
}

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).split_once(START).unwrap().1.into()
}
