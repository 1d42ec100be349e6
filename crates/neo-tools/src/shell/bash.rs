//! `bash`.

use std::convert::Infallible;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use neo_core::{
    BoxError, Effect, Label, Launcher, Plan, Preview, Tool, ToolContext, ToolResult, ToolStatus,
    async_trait,
};
use neo_workspace::excerpt::line_start;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::watch;

use super::running::deadline_or_cancel;
use super::{Ending, Jobs, Line, Output, PlainText, Running};

const DEFAULT_SECONDS: u64 = 120;
const MAX_SECONDS: u64 = 3600;
const LIVE_INTERVAL: Duration = Duration::from_millis(100);
const LIVE_BYTES: usize = 8 * 1024;

pub(crate) struct Bash {
    pub(crate) cwd: PathBuf,
    pub(crate) launcher: Arc<dyn Launcher>,
    pub(crate) jobs: Arc<Jobs>,
    pub(crate) description: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    command: String,
    /// Seconds, default 120
    timeout: Option<u64>,
    /// For servers and watchers: returns a pid and log file at once
    background: Option<bool>,
    /// Ask to run outside the sandbox, only after it blocked this command
    unsandboxed: Option<bool>,
}

#[async_trait]
impl Tool for Bash {
    type Input = Input;

    fn name(&self) -> &str {
        "bash"
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn plan(&self, input: &Input) -> Result<Plan, BoxError> {
        if input.command.trim().is_empty() {
            return Err("The command is empty.".into());
        }
        let effect = Effect::Run {
            command: input.command.clone(),
            cwd: self.cwd.clone(),
            unsandboxed: input.unsandboxed.unwrap_or(false),
        };
        Ok(Plan { label: Label::new("run", input.command.trim()), effects: vec![effect] })
    }

    async fn preview(&self, input: &Input) -> Result<Option<Preview>, BoxError> {
        Ok(Some(Preview::Command(input.command.clone())))
    }

    async fn run(&self, input: Input, context: &ToolContext) -> Result<ToolResult, BoxError> {
        // A real `kill` would miss the job's children, and a sandboxed one may not reach it at all.
        if let Some(pid) = kill_target(&input.command)
            && self.jobs.stop(pid).await
        {
            return Ok(ToolResult::ok(format!("Stopped job {pid}.")));
        }
        let seconds = input.timeout.filter(|seconds| *seconds > 0).unwrap_or(DEFAULT_SECONDS);
        let line = Line {
            command: &input.command,
            cwd: &self.cwd,
            sandboxed: context.terms.sandboxed,
            timeout: Duration::from_secs(seconds.min(MAX_SECONDS)),
        };
        if input.background.unwrap_or(false) {
            let log = self.jobs.admit()?;
            let handle = self.jobs.adopt(self.start(line)?, line.command, log);
            return Ok(
                ToolResult::ok(format!("Started {handle}")).with_summary("in the background")
            );
        }
        self.run_to_end(line, context).await
    }
}

impl Bash {
    fn start(&self, line: Line<'_>) -> Result<Running, String> {
        Running::start(&*self.launcher, line).map_err(|error| match error.kind() {
            io::ErrorKind::ArgumentListTooLong => {
                "The command is too long. Put it in a file with write_file, and run that.".into()
            }
            _ => format!("Cannot start the command: {error}."),
        })
    }

    async fn run_to_end(
        &self,
        line: Line<'_>,
        context: &ToolContext,
    ) -> Result<ToolResult, BoxError> {
        let mut running = self.start(line)?;
        let mut output = Output::new(Some(&self.jobs.logs));
        let unshown = watch::Sender::new(String::new());
        let mut on_lines = |lines: &str, _: &PlainText| {
            output.push(lines);
            unshown.send_modify(|unshown| keep_latest(unshown, lines));
        };
        let followed =
            running.follow(deadline_or_cancel(line.timeout, &context.link), &mut on_lines);
        let ending = tokio::select! {
            biased;
            never = show_live(&unshown, context) => match never {},
            ending = followed => ending?,
        };

        let mut text = output.finish();
        if matches!(ending, Ending::Exited(_)) && running.has_orphans().await {
            text += &match self.jobs.admit() {
                Ok(log) => {
                    format!("[Still running as {}]\n", self.jobs.adopt(running, line.command, log))
                }
                Err(error) => format!("[What it left running was stopped. {error}]\n"),
            };
        }
        let (status, verdict) = match ending {
            _ if ending.is_success() => {
                return Ok(ToolResult::ok(if text.trim().is_empty() {
                    "[exit 0, no output]".into()
                } else {
                    text
                }));
            }
            Ending::Exited(_) => (ToolStatus::Failed, ending.to_string()),
            Ending::TimedOut(_) => {
                (ToolStatus::Failed, format!("{ending}; raise timeout, or set background"))
            }
            Ending::Stopped => (ToolStatus::Cancelled, "cancelled by the user".into()),
        };
        Ok(ToolResult::new(status, format!("{text}[{verdict}]")).with_summary(ending.to_string()))
    }
}

/// The pid in a line that does nothing but end one process or group.
fn kill_target(command: &str) -> Option<u32> {
    let words: Vec<&str> = command.split_whitespace().take(5).collect();
    let ["kill", options @ .., target] = &words[..] else { return None };
    let ends_it = |option: &&str| matches!(*option, "--" | "-9" | "-15" | "-KILL" | "-TERM");
    let is_plain = words.len() < 5 && options.iter().all(ends_it);
    target.trim_start_matches('-').parse().ok().filter(|_| is_plain)
}

fn keep_latest(unshown: &mut String, lines: &str) {
    *unshown += lines;
    if let Some(excess) = unshown.len().checked_sub(LIVE_BYTES) {
        let whole_lines = line_start(unshown.as_bytes(), excess);
        let start = if excess - whole_lines < LIVE_BYTES { whole_lines } else { excess };
        unshown.drain(..unshown.ceil_char_boundary(start));
    }
}

/// Shows new lines a moment after they come, so a quick command costs no event at all.
async fn show_live(unshown: &watch::Sender<String>, context: &ToolContext) -> Infallible {
    let mut changes = unshown.subscribe();
    loop {
        changes.wait_for(|unshown| !unshown.is_empty()).await.ok();
        tokio::time::sleep(LIVE_INTERVAL).await;
        context.show(unshown.send_replace(String::new()));
    }
}
