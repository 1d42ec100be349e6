//! What users add to Neo: skills, a brain, MCP servers and teams.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::ensure;
use neo_testkit::{Action, MockServer, say};
use serde_json::{Map, json};

use super::chat::Chat;
use super::files::CODE;
use super::process;
use super::stage::{Stage, median_of, model, reply, time};
use super::table::Column;

/// As many as work at once by default.
const MAX_MEMBERS: usize = 16;

pub(super) fn skills(stage: &Stage, scale: usize, column: &mut Column) -> anyhow::Result<()> {
    column.time("Start-up with nothing added", stage.start_up(&[])?);
    for number in 0..20 * scale {
        let skill = format!("---\ndescription: Mends faults of kind {number}.\n---\n{CODE}");
        stage.project.write(&format!(".neo/skills/mend-{number}/SKILL.md"), skill);
    }
    stage.run(&[], Vec::new())?.require("mend-1")?;
    column.time("With 20 skills", stage.start_up(&[])?);
    Ok(())
}

pub(super) fn brain(stage: &Stage, scale: usize, column: &mut Column) -> anyhow::Result<()> {
    time(&mut stage.offline(&["brain", "init"]), "")?;
    let line =
        |number| format!("- [2026-05-04] Refund {number} rounds down. (src/refund.rs:{number})\n");
    for name in ["BRIEF", "ACTIVE", "INDEX", "ARCHITECTURE", "DECISIONS", "LESSONS", "PROGRESS"] {
        stage
            .project
            .write(&format!(".neo/brain/{name}.md"), (0..140).map(line).collect::<String>());
    }
    for number in 0..1_000 * scale {
        let report = format!("## 10:00:00 trinity — Task {number}\n{}", &CODE[..2_000]);
        stage.project.write(&format!(".neo/runs/2026-05-04-{number}-trinity.md"), report);
    }
    stage.run(&[], Vec::new())?.require("Refund 1 rounds down")?;
    column.time("With a full brain and 1,000 run files", stage.start_up(&[])?);
    let recall = || time(&mut stage.offline(&["brain", "recall", "Task 999"]), "Task 999");
    column.time("Recall from those", median_of(5, recall)?);
    Ok(())
}

/// The servers never answer, which is the worst that one can do to start-up.
pub(super) fn mcp(stage: &Stage, scale: usize, column: &mut Column) -> anyhow::Result<()> {
    let silent =
        |number| (format!("server{number}"), json!({ "command": "sleep", "args": ["60"] }));
    let config = json!({ "mcp_servers": (0..scale).map(silent).collect::<Map<_, _>>() });
    let server = model(|_| reply([say("Unused.")]));
    let ready = || median_of(9, || Ok(Chat::open(stage, &server, &[])?.ready));
    column.time("Chat ready, with nothing added", ready()?);
    stage.project.write_home(".neo/config.yaml", config.to_string());
    column.time("Chat ready, with one MCP server", ready()?);
    column.time("Start-up with it", stage.start_up(&[])?);
    Ok(())
}

pub(super) fn teams(stage: &Stage, scale: usize, column: &mut Column) -> anyhow::Result<()> {
    let teams = [
        ("A team of one that waits 2 s on the model", 1, false),
        ("A team of 16", 16, false),
        ("A team of one, in a worktree", 1, true),
        ("A team of 16, in worktrees", 16, true),
    ];
    for (label, members, worktree) in teams {
        if members * scale <= MAX_MEMBERS {
            let (elapsed, peak) = team(stage, members * scale, worktree)?;
            column.time(label, elapsed);
            column.number(&format!("{label}: peak memory, MB"), peak);
        }
    }
    Ok(())
}

fn team(stage: &Stage, members: usize, worktree: bool) -> anyhow::Result<(Duration, f64)> {
    let names = Vec::from_iter((0..members).map(|number| format!("m{number}")));
    let template = json!({
        "name": "crowd",
        "stagger_seconds": 0,
        "members": Vec::from_iter(names.iter().map(|name| json!({ "name": name, "agent": "parallel-worker", "worktree": worktree }))),
        "tasks": Vec::from_iter(names.iter().map(|name| json!({ "subject": "Wait", "owner": name }))),
    });
    stage.project.write_home(".neo/team-templates/crowd.json", template.to_string());

    let (pid, peak) = (Arc::new(OnceLock::new()), Arc::new(Mutex::new(0.0)));
    let (running, scales) = (pid.clone(), peak.clone());
    let server = MockServer::answering(move |_, request| {
        if request.tool_names().iter().any(|name| name == "agent") {
            return vec![say("The team has finished.")];
        }
        *scales.lock().unwrap_or_else(PoisonError::into_inner) =
            process::peak_megabytes(*running.wait());
        vec![Action::Pause(Duration::from_secs(2)), say("STATUS: DONE")]
    });
    let mut command = stage.agent.command(&stage.project, &server);
    command.args(["team", "run", "crowd", "Wait."]).stdout(std::process::Stdio::null());
    let started = Instant::now();
    let child = command.stderr(std::process::Stdio::piped()).spawn()?;
    pid.get_or_init(|| child.id());
    let output = child.wait_with_output()?;
    let elapsed = started.elapsed();
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    ensure!(server.requests().len() >= members, "not every member asked the model");
    Ok((elapsed, *peak.lock().unwrap_or_else(PoisonError::into_inner)))
}
