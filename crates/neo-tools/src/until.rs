//! `--until` and `/until`: a finish that is checked, not claimed.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use neo_core::text::{count, one_line};
use neo_core::{
    BoxError, Call, Effect, Event, Fact, Halt, Label, Launcher, Layer, Link, Note, Outcome, Plan,
    Prompt, Response, SlashCommand, SlashContext, SlashSpec, Terms, ToolResult, ToolStatus, Turn,
    async_trait,
};
use neo_workspace::{Defaults, ReadError};
use parking_lot::Mutex;
use serde_json::json;

use crate::shell::{Line, Ran, run_line};

/// How many times the command runs in one turn, unless the user says otherwise.
pub const DEFAULT_ROUNDS: NonZeroU32 = NonZeroU32::new(10).unwrap();
const TIME_LIMIT: Duration = Duration::from_mins(30);
const NAME: &str = "until";

/// How the command is run.
pub struct Checker {
    /// What starts it.
    pub launcher: Arc<dyn Launcher>,
    /// Where it starts.
    pub cwd: PathBuf,
    /// Whether the model's own commands are confined just now. The check runs the model's code.
    pub is_sandboxed: Box<dyn Fn() -> bool + Send + Sync>,
    /// Layers that prepare for a command and tidy up after it. It is the user's own, so they have
    /// no say in whether it runs.
    pub layers: Vec<Arc<dyn Layer>>,
}

/// Runs a command whenever the model stops, and sends it back until the command passes. Add it as
/// a layer, and as the `/until` command.
pub struct Until {
    checker: Checker,
    rounds: NonZeroU32,
    goal_prompt: String,
    failure_prompt: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    command: Option<String>,
    /// The checks of this turn that failed.
    failures: u32,
    /// All checks so far, which gives each an id.
    checks: u64,
}

impl Until {
    /// No command is set yet. One that is may fail `rounds` times before the turn ends unfinished.
    pub fn new(
        checker: Checker,
        rounds: NonZeroU32,
        defaults: &Defaults,
    ) -> Result<Arc<Self>, ReadError> {
        let defaults = defaults.having("prompts");
        Ok(Arc::new(Self {
            checker,
            rounds,
            goal_prompt: defaults.text("prompts/until.md")?,
            failure_prompt: defaults.text("prompts/until-failed.md")?,
            state: Mutex::default(),
        }))
    }

    /// Sets the command. It holds until a turn ends with it passed or with its rounds used up.
    pub fn set(&self, command: &str) {
        let mut state = self.state.lock();
        (state.command, state.failures) = (Some(command.trim().into()), 0);
    }

    fn command(&self) -> Option<String> {
        self.state.lock().command.clone()
    }

    fn show(&self, link: &Link) {
        let state = self.state.lock();
        let round = || format!("round {}/{}", state.failures + 1, self.rounds);
        let value = state.command.is_some().then(round);
        link.indicate("round", value);
    }

    /// Runs `command`, and shows it to the user as a call.
    async fn check(&self, command: &str, link: &Link) -> Result<ToolResult, Halt> {
        let Checker { launcher, cwd, is_sandboxed, layers } = &self.checker;
        let effect = Effect::Run { command: command.into(), cwd: cwd.clone(), unsandboxed: false };
        let plan = Plan { label: Label::new("check", command), effects: vec![effect] };
        self.state.lock().checks += 1;
        let id = format!("{NAME}-{}", self.state.lock().checks);
        let call = Call { id, name: NAME.into(), input: json!({ "command": command }), plan };

        let mut terms = Terms::default();
        terms.sandboxed = is_sandboxed();
        for layer in layers {
            layer.judge(&call, &mut terms).await;
            layer.before_call(&call, link).await;
        }
        link.emit(Event::CallStarted(call.clone()));
        let line = Line { command, cwd, sandboxed: terms.sandboxed, timeout: TIME_LIMIT };
        let ran = run_line(&**launcher, line, link).await;
        let ran = ran.map_err(|error| Halt(format!("cannot run `{command}`: {error}")));
        let mut result = match &ran {
            Ok(Ran { ending, output }) => {
                let status = if ending.is_success() { ToolStatus::Ok } else { ToolStatus::Failed };
                ToolResult::new(status, format!("{output}[{ending}]"))
                    .with_summary(ending.to_string())
            }
            Err(Halt(reason)) => ToolResult::failed(reason),
        };
        for layer in layers {
            layer.after_call(&call, &terms, &mut result).await;
        }

        link.emit(call.finished(result.clone()));
        ran.map(|_| result)
    }
}

#[async_trait]
impl Layer for Until {
    fn facts(&self) -> Vec<Fact> {
        let fact = |command| Fact::new("the check", format!("{}\n{command}", self.goal_prompt));
        self.command().map(fact).into_iter().collect()
    }

    async fn before_turn(&self, turn: Turn<'_>) {
        if self.command().is_some() {
            self.state.lock().failures = 0;
            self.show(turn.link);
        }
    }

    async fn before_stop(&self, turn: Turn<'_>) -> Result<Option<Note>, Halt> {
        let (command, result) = loop {
            let Some(command) = self.command() else { return Ok(None) };
            let result = self.check(&command, turn.link).await?;
            // The user may have changed the command while it ran.
            if self.command().as_ref() == Some(&command) {
                break (command, result);
            }
        };
        if !result.is_error() {
            return Ok(None);
        }
        self.state.lock().failures += 1;
        let (failures, rounds) = (self.state.lock().failures, self.rounds.get());
        if failures >= rounds {
            self.state.lock().command = None;
            self.show(turn.link);
            let (command, rounds) =
                (one_line(&command, 80), count(rounds as usize, "round", "rounds"));
            return Err(Halt(format!("`{command}` still fails after {rounds}")));
        }
        self.show(turn.link);
        let (prompt, output) = (&self.failure_prompt, result.text);
        let attributes = format!("command={command:?} round=\"{failures} of {rounds}\"");
        Ok(Some(Note::new(format!("{prompt}\n<output {attributes}>\n{output}\n</output>"))))
    }

    /// The command outlasts a turn that was cut short, so that carrying on is checked too.
    async fn after_turn(&self, outcome: &Outcome, turn: Turn<'_>) {
        let has_finished = *outcome == Outcome::Done && turn.spend.requests > 0;
        if has_finished && self.state.lock().command.take().is_some() {
            self.show(turn.link);
        }
    }
}

#[async_trait]
impl SlashCommand for Until {
    fn spec(&self) -> SlashSpec {
        SlashSpec::new(NAME, "<command> | off", "Keep working until a command passes")
    }

    async fn run(&self, args: &str, mut context: SlashContext<'_>) -> Result<Response, BoxError> {
        match (args, self.command()) {
            ("", Some(command)) => {
                return Ok(Response::Text(format!(
                    "Until `{command}` passes; /until off ends that"
                )));
            }
            ("", None) => return Err("give a command, as in /until cargo test".into()),
            ("off", _) => self.state.lock().command = None,
            (command, _) => self.set(command),
        }
        self.show(&context.link);
        Ok(match self.command() {
            None => Response::Text("The finish is no longer checked".into()),
            Some(command) if context.agent().is_err() => {
                Response::Text(format!("This turn goes on until `{command}` passes"))
            }
            Some(command) => {
                let text = format!("Work until this passes: {command}");
                Response::Prompt(Prompt::for_command(NAME, &command, text))
            }
        })
    }
}
