//! The command line.

use std::cell::LazyCell;
use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{ArgAction, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use neo_core::Effort;
use neo_permissions::{Mode, Rule};

use crate::brain::BrainCommand;
use crate::export::DefaultsCommand;
use crate::sessions::SessionsArgs;
use crate::team::TeamCommand;
use crate::undo::UndoArgs;

const AFTER_HELP: &str = "\
Config, each over the one before: built-in defaults, ~/.neo/config.yaml, the project's neo.yaml, flags.
Credentials: ANTHROPIC_API_KEY, OPENAI_API_KEY, OPENROUTER_API_KEY or GOOGLE_API_KEY, or `neo login <provider>`.
Exit codes: 0 finished, 1 failed, 2 bad usage, 130 and 143 stopped by a signal.";

/// Neo, a fast coding agent for the terminal. With no command it opens a chat.
#[derive(Parser)]
#[command(name = "neo", args_override_self = true, after_help = AFTER_HELP)]
pub(crate) struct Cli {
    #[arg(skip)]
    pub(crate) command: Option<Command>,
    /// Reopen the latest session of this folder
    #[arg(short = 'c', long = "continue")]
    pub(crate) latest: bool,
    /// Print the version
    #[arg(short = 'v', long, action = ArgAction::SetTrue)]
    pub(crate) version: bool,
    #[command(flatten, next_help_heading = "Agent options")]
    pub(crate) agent: AgentArgs,
    #[arg(long, global = true, hide = true, num_args = 0..=1, default_missing_value = "")]
    pub(crate) permission: Option<String>,
}

// The commands whose start somebody waits for. A doc comment would become the program's own.
#[derive(Subcommand)]
pub(crate) enum Talk {
    /// Open a chat in the terminal
    Chat {
        /// A first message
        message: Vec<String>,
    },
    /// Do one task without asking anything, and print the answer
    Run(RunArgs),
    /// Reopen a saved session in a chat
    Resume {
        /// The session's id, or the start of it; leave it out to pick from a list
        id: Option<String>,
    },
}

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Talk(Talk),
    /// Serve an editor over the Agent Client Protocol, on standard input and output
    #[cfg(feature = "acp")]
    Acp,
    /// List, search, export or delete saved sessions
    Sessions(SessionsArgs),
    /// Take back the file changes of the last saved turn in this folder
    Undo(UndoArgs),
    /// Create, inspect or search this project's memory
    #[command(subcommand)]
    Brain(BrainCommand),
    /// Run a team of agents, watch it, or look back at its runs
    #[command(subcommand)]
    Team(TeamCommand),
    /// Let this project's neo.yaml, .mcp.json and brain widen what Neo may do
    Trust {
        /// Take the trust back
        #[arg(long)]
        revoke: bool,
    },
    /// Add, list or remove MCP servers
    #[cfg(feature = "mcp")]
    #[command(subcommand)]
    Mcp(crate::mcp::McpCommand),
    /// Save a provider's API key, or log in to ChatGPT
    Login {
        /// The provider whose key to save, typed or piped in; leave it out for ChatGPT
        #[arg(value_name = "PROVIDER")]
        name: Option<String>,
    },
    /// Remove a saved key, or the ChatGPT login
    Logout {
        /// The provider whose key to remove; leave it out for ChatGPT
        #[arg(value_name = "PROVIDER")]
        name: Option<String>,
    },
    /// List models with their window and price; with --provider, all that it serves now
    Models {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Check that Neo is ready to work here
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the agent prompts
    Agents,
    /// List the skills
    Skills,
    /// Write out the built-in agents, skills, bundles and templates for editing
    #[command(subcommand)]
    Defaults(DefaultsCommand),
    /// Print a script that completes Neo's commands and flags in a shell
    Completions {
        /// The shell that will load it
        shell: clap_complete::Shell,
    },
    /// Print the version
    Version,
}

/// The choices that override config for one invocation.
#[derive(Debug, Clone, Default, Args)]
#[command(about = None, long_about = None)]
pub struct AgentArgs {
    /// The provider, such as anthropic, openai or ollama
    #[arg(long, global = true, value_name = "NAME")]
    pub provider: Option<String>,
    /// The model's id
    #[arg(long, global = true, value_name = "ID")]
    pub model: Option<String>,
    /// How hard the model thinks: low, medium, high, xhigh or max
    #[arg(long, global = true, value_name = "LEVEL")]
    pub effort: Option<Effort>,
    /// Use this agent prompt; `neo agents` lists them
    #[arg(long, global = true, value_name = "NAME")]
    pub agent: Option<String>,
    /// The permission mode: readonly, ask, auto or trusted
    #[arg(long, global = true)]
    pub mode: Option<Mode>,
    /// Add an allow rule, such as 'bash(cargo test)'; may be repeated
    #[arg(long, global = true, value_name = "RULE")]
    pub allow: Vec<Rule>,
    /// Let tools work in this folder too; may be repeated
    #[arg(long, global = true, value_name = "FOLDER")]
    pub add_dir: Vec<PathBuf>,
    /// Let sandboxed commands reach the network
    #[arg(long, global = true)]
    pub network: bool,
    /// Read only this config file
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Stop a turn after this many requests to the model [default: 500]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub max_turns: Option<u64>,
    /// Stop a turn once it has cost this many US dollars
    #[arg(long, global = true, value_name = "USD", value_parser = dollars)]
    pub max_cost: Option<f64>,
    /// Whenever the model stops, run this command and send the model back until it passes
    #[arg(long, global = true, value_name = "COMMAND", value_parser = command_line)]
    pub until: Option<String>,
    /// How often to run that command before giving up [default: 10]
    #[arg(long, global = true, value_name = "N")]
    pub rounds: Option<NonZeroU32>,
}

impl AgentArgs {
    /// Makes the paths, which were typed in `cwd`, hold in any folder.
    pub(crate) fn anchor_paths(&mut self, cwd: &Path) {
        self.config.iter_mut().chain(&mut self.add_dir).for_each(|path| *path = cwd.join(&path));
    }
}

#[derive(Args)]
pub(crate) struct RunArgs {
    /// The task. Piped input is put before it
    pub(crate) prompt: Vec<String>,
    /// Print the result as one JSON object
    #[arg(long, conflicts_with = "stream_json")]
    pub(crate) json: bool,
    /// Print each event as a line of JSON, and the result last
    #[arg(long)]
    pub(crate) stream_json: bool,
    /// Give up after this long, such as 90s or 1h30m; 0 is never
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    pub(crate) timeout: Duration,
    /// Do not read standard input
    #[arg(long)]
    pub(crate) no_stdin: bool,
    /// Save the conversation as a session
    #[arg(long)]
    pub(crate) save: bool,
    /// Carry on this saved session
    #[arg(long, value_name = "ID")]
    pub(crate) resume: Option<String>,
}

/// The definition of the command line, for help, completions and reference pages.
pub fn command() -> clap::Command {
    with_commands::<Command>()
}

fn with_commands<Commands: Subcommand>() -> clap::Command {
    Commands::augment_subcommands(Cli::command())
}

pub(crate) fn parse(args: Vec<OsString>) -> Result<Cli, clap::Error> {
    // Defining every command, and copying the global flags into each, would be a third of the start.
    let definition = match args.first().map(|first| first.to_str()) {
        None => Cli::command(),
        Some(Some(first)) if Talk::has_subcommand(first) => with_commands::<Talk>(),
        Some(_) => command(),
    };
    let args = with_double_dashes(args);
    let matches =
        definition.try_get_matches_from([OsString::from("neo")].into_iter().chain(args))?;
    let command = matches.subcommand().map(|_| Command::from_arg_matches(&matches)).transpose()?;
    Ok(Cli { command, ..Cli::from_arg_matches(&matches)? })
}

/// Accepts `-json` for `--json`, as scripts written for Neo's Go implementation have it.
fn with_double_dashes(mut args: Vec<OsString>) -> Vec<OsString> {
    let whole = LazyCell::new(command);
    let is_long_flag = |name: &str| {
        let mut flags =
            whole.get_subcommands().chain([&*whole]).flat_map(clap::Command::get_arguments);
        name == "help" || flags.any(|flag| flag.get_long() == Some(name))
    };
    for arg in args.iter_mut().take_while(|arg| *arg != "--") {
        if let Some(rest) = arg.to_str().and_then(|arg| arg.strip_prefix('-'))
            && !rest.starts_with('-')
            && rest.split('=').next().is_some_and(is_long_flag)
        {
            *arg = format!("--{rest}").into();
        }
    }
    args
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let parsed =
        text.parse::<jiff::SignedDuration>().ok().and_then(|signed| signed.try_into().ok());
    parsed.ok_or("write it with units, such as 90s, 10m or 1h30m")
}

fn command_line(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() {
        Err("give a command, such as 'cargo test'")
    } else {
        Ok(text.into())
    }
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse().ok();
    amount
        .filter(|amount: &f64| amount.is_finite() && *amount > 0.0)
        .ok_or("write an amount above zero, such as 2.50")
}
