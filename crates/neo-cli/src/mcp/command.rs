//! `neo mcp add`, `list` and `remove`.

use anyhow::{Context, bail, ensure};
use clap::{Args, Subcommand};
use neo_mcp::{ServerFile, ServerSettings, Status};

use super::Scope;
use crate::config::{self, Widening};
use crate::dispatch::{FAILURE, Invocation, SUCCESS};
use crate::places::Places;
use crate::table::table;

#[derive(Subcommand)]
pub(crate) enum McpCommand {
    /// Add a server: `add NAME URL`, or `add NAME -- COMMAND...`
    Add(AddArgs),
    /// Connect to each server and say how that went
    List,
    /// Remove a server
    Remove {
        /// Its name
        name: String,
        /// Change the project's .mcp.json, not ~/.neo/mcp.json
        #[arg(long)]
        project: bool,
    },
}

#[derive(Args)]
pub(crate) struct AddArgs {
    /// What to call it, in letters, digits, `-`, `_` and `.`
    #[arg(value_parser = server_name)]
    name: String,
    /// The address of a streamable HTTP server
    #[arg(value_parser = address, required_unless_present = "program", conflicts_with = "program")]
    url: Option<String>,
    /// The program to start, and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    program: Vec<String>,
    /// Set a variable for the program; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable, conflicts_with = "url")]
    env: Vec<(String, String)>,
    /// The folder to start the program in, from the project's root: `.` for the root itself
    #[arg(long, value_name = "FOLDER", conflicts_with = "url")]
    cwd: Option<String>,
    /// Send a header to the address; may be repeated
    #[arg(long, value_name = "NAME: VALUE", value_parser = header, conflicts_with = "program")]
    header: Vec<(String, String)>,
    /// Change the project's .mcp.json, not ~/.neo/mcp.json
    #[arg(long)]
    project: bool,
}

pub(crate) async fn run(command: McpCommand, invocation: &mut Invocation) -> anyhow::Result<u8> {
    let places = invocation.places()?;
    let done = match command {
        McpCommand::List => return list(invocation).await,
        McpCommand::Add(args) => add(args, &places)?,
        McpCommand::Remove { name, project } => remove(&name, scope(project), &places)?,
    };
    invocation.stdout.line(done)?;
    Ok(SUCCESS)
}

fn scope(project: bool) -> Scope {
    if project { Scope::Project } else { Scope::User }
}

fn add(args: AddArgs, places: &Places) -> anyhow::Result<String> {
    let AddArgs { name, url, program, env, cwd, header, project } = args;
    let mut words = program.into_iter();
    let settings = match url {
        Some(url) => ServerSettings::http(url, header.into_iter().collect()),
        None => {
            let command = words.next().unwrap_or_default();
            ServerSettings::stdio(command, words.collect(), env.into_iter().collect()).with_cwd(cwd)
        }
    };
    let scope = scope(project);
    let (mut file, shown) = (scope.read(places)?, places.show(&scope.path(places)));
    ensure!(file.add(&name, &settings), "{shown} already has a server `{name}`; remove it first");
    let next = if save(file, scope, places)? {
        "`neo mcp list` tries it"
    } else {
        "It starts once you run `neo trust`"
    };
    Ok(format!("Added {name} to {shown}. {next}."))
}

fn remove(name: &str, scope: Scope, places: &Places) -> anyhow::Result<String> {
    let (mut file, shown) = (scope.read(places)?, places.show(&scope.path(places)));
    if !file.remove(name) {
        let has_it = |scope: Scope| scope.read(places).is_ok_and(|mut file| file.remove(name));
        let advice = if has_it(Scope::Project) {
            "it is the project's, so add --project"
        } else if has_it(Scope::User) {
            "it is your own, so leave out --project"
        } else {
            "one under `mcp_servers` in a YAML file is removed by editing that file"
        };
        bail!("{shown} has no server `{name}`; {advice}");
    }
    save(file, scope, places)?;
    Ok(format!("Removed {name} from {shown}."))
}

/// Says whether the file is in force. The user's own change to a project keeps the trust that the
/// project had, and never gives it any for what others wrote.
fn save(file: ServerFile, scope: Scope, places: &Places) -> anyhow::Result<bool> {
    if scope == Scope::User {
        return scope.write(file, places).map(|()| true);
    }
    let widening = || config::load(places, None).map(|loaded| loaded.widening);
    let was_trusted = widening()?.as_ref().is_none_or(Widening::is_trusted);
    scope.write(file, places)?;
    if was_trusted && let Some(widening) = widening()? {
        widening.record_trust()?;
    }
    Ok(was_trusted)
}

async fn list(invocation: &mut Invocation) -> anyhow::Result<u8> {
    let setup = invocation.setup()?;
    let servers = setup.mcp_servers().context("MCP is switched off by features.mcp")?;
    let statuses = servers.check().await;
    if statuses.is_empty() {
        invocation.stdout.line("no MCP servers in use; `neo mcp add` adds one")?;
        return Ok(SUCCESS);
    }
    let row = |Status { name, target, state, is_ready }: &Status| {
        [name.as_str(), if *is_ready { state } else { "failed" }, target].map(String::from)
    };
    let redactor = &setup.models.redactor;
    invocation.stdout.line(redactor.redact(&table(statuses.iter().map(row))))?;
    let mut code = SUCCESS;
    for Status { name, state, .. } in statuses.iter().filter(|status| !status.is_ready) {
        invocation.stderr.tell(format!("{name} {}", redactor.redact(state)));
        code = FAILURE;
    }
    Ok(code)
}

fn server_name(text: &str) -> Result<String, String> {
    let plain = neo_mcp::plain_name(text);
    if plain == text { Ok(plain) } else { Err(format!("use a name such as {plain}")) }
}

fn address(text: &str) -> Result<String, &'static str> {
    let lower = text.to_lowercase();
    let is_address = ["https://", "http://", "${"].iter().any(|start| lower.starts_with(start));
    is_address.then(|| text.into()).ok_or("give an https:// address, or put `--` before a command")
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    pair(text, '=').ok_or("write it as NAME=value, or as 'NAME=${NAME}' to pass your own on")
}

fn header(text: &str) -> Result<(String, String), &'static str> {
    pair(text, ':').ok_or("write it as 'Authorization: Bearer ${TOKEN}'")
}

fn pair(text: &str, separator: char) -> Option<(String, String)> {
    let (name, value) = text.split_once(separator).filter(|(name, _)| !name.trim().is_empty())?;
    Some((name.trim().into(), value.trim_start().into()))
}
