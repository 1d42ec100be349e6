//! `neo run`: one turn, with nobody to ask.

mod progress;
mod prompt;
mod report;
mod stop;
mod watcher;

use std::io;
use std::sync::Arc;
use std::time::Instant;

use neo_core::Client;
use neo_session::Sessions;
use neo_team::Commission;
use serde::Serialize;

use crate::args::RunArgs;
use crate::dispatch::{BadUsage, Invocation, SUCCESS};
use crate::printer::Printer;
use crate::{Audience, Input, Saving, Setup, assemble};
use report::Report;
use stop::Stop;
use watcher::Watcher;

/// With a `team`, the prompt is that team's goal.
pub(crate) async fn run(
    args: RunArgs,
    team: Option<Arc<Commission>>,
    invocation: &mut Invocation,
) -> anyhow::Result<u8> {
    let started = Instant::now();
    let mut stop = Stop::new(args.timeout)?;
    let columns = invocation.stdout.columns();
    let stream = args.stream_json.then(|| Printer::new(std::mem::take(&mut invocation.stdout)));
    let mut report = Report::default();

    let prepared = tokio::select! {
        prepared = prepare(&args, team.clone(), invocation) => prepared,
        reason = stop.wait() => Err(anyhow::anyhow!(reason)),
    };
    let mut redactor = Arc::default();
    match prepared {
        Ok((mut client, prompt, setup)) => {
            redactor = setup.models.redactor.clone();
            let mut watcher = Watcher {
                report: &mut report,
                stream: stream.as_ref(),
                stderr: &mut invocation.stderr,
                redactor: &redactor,
            };
            watcher.follow(&mut client, prompt, &mut stop).await;
            tokio::time::timeout(stop::GRACE, client.close()).await.ok();
            setup.models.vault.settle().await;
        }
        Err(error) if error.is::<BadUsage>() => return Err(error),
        Err(error) => report.fail(format!("{error:#}")),
    }

    if let Some(team) = team {
        report.take_in_team(team.replay());
    }
    report.elapsed_ms = started.elapsed().as_millis();
    let result = if args.json {
        serde_json::to_string_pretty(&report)?
    } else if args.stream_json {
        serde_json::to_string(&LastLine::Result(&report))?
    } else {
        report.text(columns)
    };
    let result = redactor.redact(&result).into_owned();
    let write = async {
        match stream {
            Some(stream) => {
                stream.print(result);
                stream.finish().await
            }
            None if result.is_empty() => Ok(()),
            None => Printer::print_only(std::mem::take(&mut invocation.stdout), result).await,
        }
    };
    let written = tokio::select! {
        biased;
        written = write => written,
        code = stop.signals.next() => return Ok(code),
    };
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            anyhow::bail!("cannot write the result: {error}")
        }
        Err(_) if args.stream_json => {}
        _ => {
            if let Some(error) = &report.error {
                invocation.stderr.tell(format!("error: {}", redactor.redact(error)));
            }
            if let Some(id) = report.session_id.as_ref().filter(|_| !args.json && !args.stream_json)
            {
                invocation.stderr.tell(format!("saved as {id}"));
            }
        }
    }
    Ok(if report.ok { SUCCESS } else { stop.exit_code })
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum LastLine<'a> {
    Result(&'a Report),
}

async fn prepare(
    args: &RunArgs,
    team: Option<Arc<Commission>>,
    invocation: &mut Invocation,
) -> anyhow::Result<(Client, String, Setup)> {
    let stdin = if args.no_stdin { Input::Nothing } else { std::mem::take(&mut invocation.stdin) };
    let prompt = prompt::gather(&args.prompt, stdin, &mut invocation.stderr).await?;
    if prompt.is_empty() {
        Err(BadUsage(
            "there is no prompt; give one, as in `neo run \"fix the failing test\"`, or pipe it in",
        ))?;
    }
    let (Invocation { env, agent, .. }, places) = (&*invocation, invocation.places()?);
    let sessions = Sessions::new(&places.neo_home);
    let id = args.resume.as_ref().map(|typed| sessions.find(typed)).transpose()?;
    let (mut setup, saving) = Setup::open(id.as_ref(), places, env.clone(), agent.clone())?;
    let features = &setup.config.features;
    let has_teams = features.teams && features.subagents;
    anyhow::ensure!(
        team.is_none() || has_teams,
        "teams are switched off by features.teams or features.subagents"
    );
    setup.commission = team;
    let saving = if args.save || id.is_some() { saving } else { Saving::Unsaved };
    let client = assemble(&mut setup, Audience::Script, saving)
        .await
        .map(|assembled| setup.start(assembled.agent));
    setup.take_warnings().iter().for_each(|warning| invocation.stderr.warn(warning));
    Ok((client?, prompt, setup))
}
