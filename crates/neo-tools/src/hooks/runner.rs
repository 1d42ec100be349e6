//! Running the hooks of one event, and reading what they answer.

use std::path::PathBuf;
use std::sync::Arc;

use neo_core::text::one_line;
use neo_core::{Effect, Exit, Launcher, Link, ToolStatus};
use serde::Serialize;
use serde_json::{Value, json};

use super::settings::Hook;
use crate::shell::{Ending, Line, run_with_input};

const BLOCK: Ending = Ending::Exited(Exit::Code(2));
const MAX_QUOTED_CHARS: usize = 60;

/// What a hook is told. Users' scripts depend on these names.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(super) enum Occasion<'a> {
    SessionStart {
        resumed: bool,
    },
    Prompt {
        prompt: &'a str,
    },
    BeforeTool {
        tool: &'a str,
        input: &'a Value,
        effects: &'a [Effect],
    },
    AfterTool {
        tool: &'a str,
        input: &'a Value,
        effects: &'a [Effect],
        status: ToolStatus,
        output: &'a str,
    },
    Stop {
        answer: &'a str,
        blocked: u32,
    },
}

/// What the hooks of one event said between them.
#[derive(Default)]
pub(super) struct Answers {
    /// The output of those that succeeded, worded for the model.
    pub(super) context: Vec<String>,
    /// Why one of them blocked the action. Those after it did not run.
    pub(super) objection: Option<String>,
}

pub(super) struct Runner {
    pub(super) launcher: Arc<dyn Launcher>,
    pub(super) root: PathBuf,
    pub(super) cwd: PathBuf,
}

impl Runner {
    /// Runs, in order, those of `hooks` that the `occasion` calls for.
    pub(super) async fn run(&self, hooks: &[Hook], occasion: Occasion<'_>, link: &Link) -> Answers {
        let mut answers = Answers::default();
        let hooks: Vec<&Hook> = hooks.iter().filter(|hook| occasion.calls_for(hook)).collect();
        if hooks.is_empty() {
            return answers;
        }
        let mut event = json!(occasion);
        event["cwd"] = self.cwd.to_string_lossy().into();
        event["session_id"] = link.status().session_id.into();
        let (input, name) = (format!("{event}\n"), event["event"].as_str().unwrap_or_default());
        // The model is never told the command, which may hold a token.
        let who = format!("The {name} hook");

        for hook in hooks {
            let (command, timeout) = (hook.command.as_str(), hook.timeout());
            let line = Line { command, cwd: &self.root, sandboxed: false, timeout };
            let fault = match run_with_input(&*self.launcher, line, &input, link).await {
                Ok((ran, _)) if ran.ending.is_success() => {
                    let has_spoken = !ran.output.trim().is_empty();
                    answers.context.extend(has_spoken.then(|| quote(&who, "says", &ran.output)));
                    continue;
                }
                Ok((ran, errors)) if ran.ending == BLOCK => {
                    let reason = if errors.trim().is_empty() { ran.output } else { errors };
                    answers.objection = Some(quote(&who, "objects", &reason));
                    break;
                }
                Ok((ran, errors)) => quote(&who, &format!("failed ({})", ran.ending), &errors),
                Err(error) => quote(&who, "could not run", &error.to_string()),
            };
            // A guard that breaks has approved nothing.
            if matches!(occasion, Occasion::BeforeTool { .. }) || link.is_cancelled() {
                answers.objection = Some(fault);
                break;
            }
            link.warn(format!("`{}`: {fault}", one_line(command, MAX_QUOTED_CHARS)));
        }
        answers
    }
}

impl Occasion<'_> {
    fn calls_for(&self, hook: &Hook) -> bool {
        match self {
            Self::BeforeTool { tool, .. } | Self::AfterTool { tool, .. } => hook.matches(tool),
            Self::SessionStart { .. } | Self::Prompt { .. } | Self::Stop { .. } => true,
        }
    }
}

fn quote(who: &str, verb: &str, words: &str) -> String {
    match words.trim() {
        "" => format!("{who} {verb}."),
        words => format!("{who} {verb}: {words}"),
    }
}
