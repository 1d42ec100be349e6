//! `neo team`.

mod views;

use std::time::Duration;

use anyhow::{Context, bail};
use clap::Subcommand;
use neo_context::Agents;
use neo_core::text::count;
use neo_team::{Archive, Commission, Replay, Templates};

use crate::args::RunArgs;
use crate::dispatch::{BadUsage, Invocation, SUCCESS, on_runtime};
use crate::places::Places;
use crate::{Output, run};
pub(crate) use views::dashboard as frame;

const REFRESH: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";
const NO_RUNS: &str = "no team has run yet; start one with `neo team run <template> <goal>`";

#[derive(Subcommand)]
pub(crate) enum TeamCommand {
    /// List the templates
    List,
    /// Run a team on a goal without asking anything
    #[command(mut_arg("timeout", |arg| arg.default_value("1h")))]
    #[command(mut_arg("prompt", |arg| arg.value_name("GOAL").help("The goal. Piped input is put before it")))]
    Run {
        /// The template's name
        template: String,
        #[command(flatten)]
        run: RunArgs,
    },
    /// Watch a team at work
    Dashboard {
        /// The team's name; leave it out for the latest
        name: Option<String>,
        /// Print it once, and exit
        #[arg(long)]
        once: bool,
    },
    /// List the recorded runs, or show all that happened in one
    Replay {
        /// A part of the run's id, a template's name for its latest run, or `last`
        run: Option<String>,
    },
    /// Compare the templates by how their runs went
    Compare,
    /// List what earlier runs have taught
    Lessons {
        /// Only this template's
        template: Option<String>,
        /// Forget them
        #[arg(long)]
        clear: bool,
    },
}

pub(crate) fn run(command: TeamCommand, invocation: &mut Invocation) -> anyhow::Result<u8> {
    let places = invocation.places()?;
    let archive = Archive(places.neo_home.clone());
    let text = match command {
        TeamCommand::Run { template, run } => {
            if run.resume.is_some() {
                Err(BadUsage("a team starts in a new session; leave --resume out"))?;
            }
            templates(&places).get(&template).map_err(anyhow::Error::msg)?;
            return on_runtime(run::run(run, Some(Commission::new(&template)), invocation));
        }
        TeamCommand::Dashboard { name, once } => {
            let mut team = find_team(&archive, name.as_deref())?;
            if !once && invocation.stdout.is_terminal {
                team = watch(team, &archive, &mut invocation.stdout)?;
            }
            views::dashboard(&team)
        }
        TeamCommand::List => {
            let templates = templates(&places);
            let overlaps = templates.iter().flat_map(|template| template.overlaps());
            templates.problems().cloned().chain(overlaps).for_each(|it| invocation.stderr.warn(it));
            views::templates(&templates)
        }
        TeamCommand::Replay { run: Some(run) } => {
            views::replay(&find_run(archive.replays(), &run)?)
        }
        TeamCommand::Replay { run: None } => view_all(&archive, views::runs),
        TeamCommand::Compare => view_all(&archive, views::comparison),
        TeamCommand::Lessons { template, clear } => {
            lessons(&archive, template.as_deref(), clear, &places)?
        }
    };
    invocation.stdout.line(text)?;
    Ok(SUCCESS)
}

fn templates(places: &Places) -> Templates {
    let defaults = places.defaults();
    let agents = Agents::load(&defaults);
    Templates::load(&defaults, |agent| agents.get(agent).is_ok())
}

fn view_all(archive: &Archive, view: fn(&[Replay]) -> String) -> String {
    let replays = archive.replays();
    if replays.is_empty() { NO_RUNS.into() } else { view(&replays) }
}

fn find_team(archive: &Archive, name: Option<&str>) -> anyhow::Result<Replay> {
    let teams = archive.teams();
    let names = teams.iter().map(|team| team.team.as_str()).collect::<Vec<_>>().join(", ");
    match teams
        .into_iter()
        .rfind(|team| name.is_none_or(|name| team.team.eq_ignore_ascii_case(name)))
    {
        Some(team) => Ok(team),
        None if names.is_empty() => bail!(NO_RUNS),
        None => bail!("there is no team `{}`; the teams are: {names}", name.unwrap_or_default()),
    }
}

/// Redraws `team` while it runs, and returns its last state.
fn watch(mut team: Replay, archive: &Archive, screen: &mut Output) -> anyhow::Result<Replay> {
    let mut clear = "";
    while team.outcome.is_none() {
        clear = CLEAR_SCREEN;
        screen.writer.write_all(clear.as_bytes())?;
        screen.line(views::dashboard(&team))?;
        std::thread::sleep(REFRESH);
        team = find_team(archive, Some(&team.team))?;
    }
    screen.writer.write_all(clear.as_bytes())?;
    Ok(team)
}

fn find_run(replays: Vec<Replay>, typed: &str) -> anyhow::Result<Replay> {
    let wanted = typed.trim().to_lowercase();
    let is_named = |replay: &Replay| wanted == "last" || replay.template == wanted;
    let matches = replays.iter().filter(|replay| replay.id.contains(&wanted)).count();
    if matches > 1 && !replays.iter().any(is_named) {
        bail!("`{typed}` is part of {matches} runs' ids; give more of it");
    }
    let found = replays
        .into_iter()
        .rfind(|replay| is_named(replay) || matches == 1 && replay.id.contains(&wanted));
    found.with_context(|| format!("there is no run `{typed}`; `neo team replay` lists them"))
}

fn lessons(
    archive: &Archive,
    template: Option<&str>,
    clear: bool,
    places: &Places,
) -> anyhow::Result<String> {
    let mut lessons = archive.lessons();
    lessons.retain(|name, _| template.is_none_or(|template| name.eq_ignore_ascii_case(template)));
    let number = lessons.values().map(Vec::len).sum();
    if !clear {
        return Ok(if number == 0 {
            "no lessons yet".into()
        } else {
            views::lessons(&lessons, places)
        });
    }
    for name in lessons.keys() {
        archive.forget(name).with_context(|| format!("cannot forget the lessons of {name}"))?;
    }
    Ok(format!("forgot {}", count(number, "lesson", "lessons")))
}
