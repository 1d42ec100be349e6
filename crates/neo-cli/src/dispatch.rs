//! From arguments to an exit code.

use std::io::{self, BufRead};
use std::path::PathBuf;

use anyhow::Context;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use crate::args::{self, AgentArgs, Cli, Command, Talk};
use crate::chat::{self, Opening};
use crate::places::Places;
use crate::{
    Environment, Host, Input, Output, Setup, VERSION, doctor, listings, login, run, sessions,
    trust, undo,
};

pub(crate) const SUCCESS: u8 = 0;
pub(crate) const FAILURE: u8 = 1;
const BAD_USAGE: u8 = 2;
const INTERRUPTED: u8 = 130;

/// A mistake in how the command was called.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct BadUsage(pub(crate) &'static str);

/// What every command is given.
pub(crate) struct Invocation {
    pub(crate) env: Environment,
    pub(crate) cwd: PathBuf,
    pub(crate) agent: AgentArgs,
    pub(crate) stdin: Input,
    pub(crate) stdout: Output,
    pub(crate) stderr: Output,
}

impl Invocation {
    pub(crate) fn places(&self) -> anyhow::Result<Places> {
        Places::find(&self.cwd, &self.env)
    }

    /// Whether a person can be asked.
    pub(crate) fn is_attended(&self) -> bool {
        matches!(self.stdin, Input::Terminal(_))
    }

    /// Asks a yes-or-no question. Anything but a typed yes is a no.
    pub(crate) fn confirm(&mut self, question: &str) -> io::Result<bool> {
        let Input::Terminal(keyboard) = &mut self.stdin else { return Ok(false) };
        write!(self.stderr.writer, "{question} [y/N] ")?;
        let mut answer = String::new();
        io::BufReader::new(keyboard).read_line(&mut answer)?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// Loads the config, and shows its warnings.
    pub(crate) fn setup(&mut self) -> anyhow::Result<Setup> {
        let mut setup = Setup::load(&self.cwd, self.env.clone(), self.agent.clone())?;
        setup.take_warnings().iter().for_each(|warning| self.stderr.warn(warning));
        Ok(setup)
    }
}

/// Runs the `neo` command and returns its exit code. It never ends the process.
pub fn dispatch(host: Host) -> u8 {
    let Host { args, env, cwd, stdin, mut stdout, mut stderr } = host;
    let cli = match args::parse(args) {
        Ok(cli) => cli,
        Err(error) => return explain_usage(&error, &mut stdout, &mut stderr),
    };
    let cwd = match cwd {
        Ok(cwd) => cwd,
        Err(error) => {
            stderr
                .tell(format!("error: the working directory is gone ({error}); change to another"));
            return FAILURE;
        }
    };
    let mut invocation = Invocation { env, cwd, agent: cli.agent.clone(), stdin, stdout, stderr };
    match execute(cli, &mut invocation) {
        Ok(code) => code,
        // Whoever read the output has all that they wanted.
        Err(error) if io_kind(&error) == Some(io::ErrorKind::BrokenPipe) => SUCCESS,
        // Ctrl+C in a dialog arrives as a key, not as a signal.
        Err(error) if io_kind(&error) == Some(io::ErrorKind::Interrupted) => INTERRUPTED,
        Err(error) => {
            invocation.stderr.tell(format!("error: {error:#}"));
            if error.is::<BadUsage>() { BAD_USAGE } else { FAILURE }
        }
    }
}

fn execute(cli: Cli, invocation: &mut Invocation) -> anyhow::Result<u8> {
    if cli.permission.is_some() {
        Err(BadUsage("--permission is now --mode, which takes readonly, ask, auto or trusted"))?;
    }
    let command = if cli.version { Some(Command::Version) } else { cli.command };
    match (command, cli.latest) {
        (None, true) => return on_runtime(chat::open(Opening::Latest, invocation)),
        (Some(_), true) => Err(BadUsage("--continue opens a chat, and takes no command"))?,
        (None, _) => return on_runtime(chat::open(Opening::New(Vec::new()), invocation)),
        (Some(command), _) => match command {
            Command::Talk(Talk::Chat { message }) => {
                return on_runtime(chat::open(Opening::New(message), invocation));
            }
            Command::Talk(Talk::Resume { id }) => {
                return on_runtime(chat::open(Opening::Saved(id), invocation));
            }
            Command::Talk(Talk::Run(args)) => return on_runtime(run::run(args, None, invocation)),
            Command::Team(command) => return crate::team::run(command, invocation),
            #[cfg(feature = "acp")]
            Command::Acp => return on_runtime(crate::acp::serve(invocation)),
            Command::Sessions(args) => sessions::run(args, invocation)?,
            Command::Undo(args) => undo::run(args, invocation)?,
            Command::Brain(command) => crate::brain::run(command, invocation)?,
            #[cfg(feature = "mcp")]
            Command::Mcp(command) => return on_runtime(crate::mcp::run(command, invocation)),
            Command::Trust { revoke: false } => trust::grant(invocation)?,
            Command::Trust { revoke: true } => trust::revoke(invocation)?,
            Command::Login { name } => {
                on_runtime(login::login(name.or(cli.agent.provider), invocation))?
            }
            Command::Logout { name } => {
                on_runtime(login::logout(name.or(cli.agent.provider), invocation))?
            }
            Command::Models { json } => on_runtime(listings::models(json, invocation))?,
            Command::Doctor { json } => return doctor::run(json, invocation),
            Command::Agents => listings::agents(invocation)?,
            Command::Defaults(command) => crate::export::run(command, invocation)?,
            Command::Skills => listings::skills(invocation)?,
            Command::Completions { shell } => {
                crate::completions::print(shell, &mut invocation.stdout)?
            }
            Command::Version => invocation.stdout.line(format!("neo version {VERSION}"))?,
        },
    }
    Ok(SUCCESS)
}

/// One thread serves: the work is nearly all waiting, and more would only slow the start.
pub(crate) fn on_runtime<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context("cannot start the runtime")?;
    let outcome = runtime.block_on(work);
    // A read of standard input may never return.
    runtime.shutdown_background();
    outcome
}

fn io_kind(error: &anyhow::Error) -> Option<io::ErrorKind> {
    error.downcast_ref().map(io::Error::kind)
}

fn explain_usage(error: &clap::Error, stdout: &mut Output, stderr: &mut Output) -> u8 {
    let text = match (error.kind(), error.get(ContextKind::InvalidSubcommand)) {
        (ErrorKind::InvalidSubcommand, Some(name)) => unknown_command(name, error),
        _ => error.to_string(),
    };
    let (output, code) = if error.use_stderr() { (stderr, BAD_USAGE) } else { (stdout, SUCCESS) };
    output.tell(text.trim_end());
    code
}

/// It is either misspelt, or a task with no command before it.
fn unknown_command(name: &ContextValue, error: &clap::Error) -> String {
    let usage = error.get(ContextKind::Usage).map(ToString::to_string).unwrap_or_default();
    let mut text = format!("unknown command: {name}\n\n{usage}\n\n");
    if let Some(similar) = error.get(ContextKind::SuggestedSubcommand) {
        text += &format!("Similar commands: {similar}\n");
    }
    if usage == args::command().render_usage().to_string() {
        text += "To give Neo a task, use `neo chat \"<task>\"` or `neo run \"<task>\"`.\n";
    }
    text + "--help lists the commands."
}
