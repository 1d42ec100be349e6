//! `neo team`.

mod views;

use std::time::Duration;

use anyhow::{Context, bail};
use clap::Subcommand;
use neo_context::Agents;
use neo_core::text::count;
use neo_team::{Archive, Commission, Replay, Template, Templates};

use crate::args::RunArgs;
use crate::dispatch::{BadUsage, Invocation, SUCCESS, on_runtime};
use crate::places::Places;
use crate::{Output, run};
use views::clip;
pub(crate) use views::dashboard as frame;

const REFRESH: Duration = Duration::from_secs(1);
const CLEAR_LINE: &[u8] = b"\x1b[2K";
const CLEAR_BELOW: &[u8] = b"\x1b[J";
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
            let team = find_team(&archive, name.as_deref())?;
            if !once && invocation.stdout.is_terminal {
                return watch(team, &archive, &mut invocation.stdout).map(|()| SUCCESS);
            }
            views::dashboard(&team, invocation.stdout.columns())
        }
        TeamCommand::List => {
            let templates = templates(&places);
            problems(&templates).for_each(|problem| invocation.stderr.warn(problem));
            views::templates(&templates)
        }
        TeamCommand::Replay { run: Some(run) } => {
            views::replay(&find_run(archive.replays(), &run)?, invocation.stdout.columns())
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

pub(crate) fn templates(places: &Places) -> Templates {
    let defaults = places.defaults();
    let agents = Agents::load(&defaults);
    Templates::load(&defaults, |agent| agents.get(agent).is_ok())
}

pub(crate) fn problems(templates: &Templates) -> impl Iterator<Item = String> {
    templates.problems().cloned().chain(templates.iter().flat_map(Template::overlaps))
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

/// Redraws `team` in place until it has ended.
fn watch(mut team: Replay, archive: &Archive, screen: &mut Output) -> anyhow::Result<()> {
    loop {
        let (columns, rows) = (screen.size)().unwrap_or((usize::MAX, usize::MAX));
        let frame = views::dashboard(&team, columns);
        let is_last = team.outcome.is_some();
        // The cursor can go back only over lines that neither wrap nor leave the screen.
        let lines: Vec<_> = match is_last {
            true => frame.lines().map(Into::into).collect(),
            false => frame.lines().take(rows.max(2) - 1).map(|it| clip(it, columns)).collect(),
        };
        // Line by line, as some terminals add a screen that is cleared to their history.
        for line in &lines {
            screen.writer.write_all(CLEAR_LINE)?;
            screen.line(line)?;
        }
        screen.writer.write_all(CLEAR_BELOW)?;
        screen.writer.flush()?;
        if is_last {
            return Ok(());
        }
        std::thread::sleep(REFRESH);
        team = find_team(archive, Some(&team.team))?;
        write!(screen.writer, "\r\x1b[{}A", lines.len())?;
    }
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
