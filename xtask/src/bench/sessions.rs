//! Many sessions, and long ones.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use neo_core::{
    Entry, Epoch, EpochCause, Label, Message, Note, Origin, Part, Spend, Step, Store, ToolCall,
    ToolResult, ToolUse,
};
use neo_session::Sessions;
use neo_testkit::{Reply, say};
use serde_json::json;

use super::chat::Chat;
use super::files::CODE;
use super::stage::{Stage, median_of, model, reply, time};
use super::table::Column;

const MB: u64 = 1_000_000;
const FIRST: &str = "sess_0000000000000000";
const STEPS_IN_A_TURN: usize = 5;

/// How long a saved session is.
enum Length {
    /// This many steps, all still in the model's context.
    Steps(usize),
    /// This much on disk, with a compaction every hundred steps.
    Bytes(u64),
}

pub(super) fn store(stage: &Stage, scale: usize, column: &mut Column) -> anyhow::Result<()> {
    save(stage, 500 * scale, Length::Bytes(30_000))?;
    let list = || time(&mut stage.offline(&["sessions"]), "problem 0");
    column.time("List 500 sessions", median_of(9, list)?);

    save(stage, 1, Length::Bytes(2 * MB * scale as u64))?;
    column.time("Resume a 2 MB session", stage.start_up(&["--resume", FIRST])?);

    let folder = save(stage, 50 * scale, Length::Bytes(MB))?;
    for (label, query) in
        [("Search 50 MB of sessions", "no such words"), ("With a hit in each", "problem 40")]
    {
        let search = || time(&mut stage.offline(&["sessions", "search", query]), "");
        column.time(label, median_of(5, search)?);
        let rg = || time(stage.project.command("rg").args(["-ilF", query]).arg(&folder), "");
        column.time(&format!("{label}, by `rg -ilF`"), median_of(5, rg)?);
    }
    Ok(())
}

/// Neo's own part of it: the model takes far longer to write the summary.
pub(super) fn compaction(stage: &Stage, scale: usize, column: &mut Column) -> anyhow::Result<()> {
    let compact = || {
        save(stage, 1, Length::Steps(20 * scale))?;
        let too_long = "prompt is too long: 1000001 tokens > 1000000 maximum";
        let overflow = Reply::error(400, "invalid_request_error", too_long);
        let run = stage.run(&["--resume", FIRST], vec![overflow])?;
        run.require("The work so far.")?;
        Ok(run.requests[1].http.arrived - run.requests[0].http.arrived)
    };
    column.time("Compact 20 steps after an overflow", median_of(5, compact)?);
    Ok(())
}

pub(super) fn pager(stage: &Stage, scale: usize, column: &mut Column) -> anyhow::Result<()> {
    save(stage, 1, Length::Steps(100 * scale * STEPS_IN_A_TURN))?;
    let server = model(|_| reply([say("Unused.")]));
    let mut chat = Chat::open(stage, &server, &["resume".into(), FIRST.into()])?;
    column.time("Reopen a chat of 100 turns", chat.ready);
    column.time("Type in it", chat.time(" typed", "qzj typed")?);
    column.time("Open the pager on it", chat.time("\x0f", "q close")?);
    column.time("Go to its start", chat.time("g", "problem 0")?);
    let last = format!("problem {}", 100 * scale - 1);
    column.time("Search it to the end", chat.time(&format!("/{last}\r"), &format!("into {last}"))?);
    Ok(())
}

/// Replaces the store by copies of one session.
fn save(stage: &Stage, copies: usize, length: Length) -> anyhow::Result<PathBuf> {
    let sessions = Sessions::new(&stage.project.home.join(".neo"));
    fs::remove_dir_all(sessions.folder()).ok();
    let session = sessions.create(&stage.project.root);
    let append = |entry| session.append(&entry);
    let origin = Origin { provider: "anthropic".into(), model: "claude-opus-5".into() };
    let epoch = Epoch { origin: origin.clone(), ..Epoch::default() };
    append(Entry::Epoch { cause: EpochCause::Setup, epoch: epoch.clone() })?;
    let path = sessions.folder().join(session.id().context("the session has no id")? + ".jsonl");

    let goes_on = |&step: &usize| match length {
        Length::Steps(steps) => step < steps,
        Length::Bytes(bytes) => path.metadata().is_ok_and(|log| log.len() < bytes),
    };
    for step in (0..).take_while(goes_on) {
        if step % STEPS_IN_A_TURN == 0 {
            session.flush()?;
            let prompt = format!("Look into problem {}", step / STEPS_IN_A_TURN);
            append(Entry::Message(Message::User(prompt.into())))?;
        }
        if step % 100 == 99 && matches!(length, Length::Bytes(_)) {
            let summary = vec![Message::Note(Note::new(CODE))];
            let cause = EpochCause::Compaction { summary, kept: 10 };
            append(Entry::Epoch { cause, epoch: epoch.clone() })?;
        }
        let used = ToolUse {
            call: ToolCall::new(format!("call_{step}"), "read_file", json!({ "path": "main.rs" })),
            label: Label::new("read", "main.rs"),
            result: ToolResult::ok(&CODE[..CODE.len() / 5 * (1 + step % 5)]),
        };
        let parts = vec![Part::text("Reading the next file."), Part::Tool(used)];
        append(Entry::Spend(Spend { requests: 1, ..Spend::default() }))?;
        append(Entry::Message(Message::Step(Step {
            origin: origin.clone(),
            parts,
            context_tokens: None,
        })))?;
    }
    // As the engine does at the end of each turn.
    session.flush()?;
    for number in 0..copies {
        fs::copy(&path, path.with_file_name(format!("sess_{number:016x}.jsonl")))?;
    }
    fs::remove_file(path)?;
    Ok(sessions.folder().into())
}
