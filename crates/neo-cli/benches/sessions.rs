//! Times the `neo` binary on large stores of sessions, and on a large workspace.
//!
//! `cargo bench -p neo-cli --bench sessions`. It needs about 1 GB of temporary space.

#![allow(missing_docs, clippy::unwrap_used, clippy::panic, clippy::print_stdout)]

#[path = "../tests/common/mod.rs"]
mod common;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use common::{KEY, neo, offline};
use neo_core::{
    Entry, Epoch, EpochCause, Label, Message, Note, Origin, Part, Spend, Step, Store, ToolCall,
    ToolResult, ToolUse,
};
use neo_session::Sessions;
use neo_testkit::{HttpResponse, HttpServer, MockServer, Project, call, say};
use serde_json::json;

const RUNS: usize = 11;
const MB: u64 = 1_000_000;
/// Real code, with its quotes and line ends, stands in for what tools return.
const OUTPUT: &str = include_str!("sessions.rs");

fn main() {
    let project = store(5_000, 30_000);
    report("list 5,000 sessions", || time(offline(&project).arg("sessions")));

    let project = store(1, 20 * MB);
    report("resume 20 MB, to the first request", || {
        time_to_request(offline(&project).args(["run", "--resume", "sess_0", "Go on"]))
    });

    let project = store(500, MB);
    // Spelt so that this file, which fills the sessions, does not hold it.
    let absent = ["connection", "refused"].join(" ");
    for (kind, query) in [("no hit", absent.as_str()), ("a hit in each", "time_to_request")] {
        let search = || time(offline(&project).args(["sessions", "search", query]));
        report(&format!("search 500 MB, {kind}"), search);
        if project.command("rg").arg("--version").output().is_ok() {
            let folder = project.home.join(".neo/sessions");
            report("  rg -ilF", || time(project.command("rg").args(["-ilF", query]).arg(&folder)));
        }
    }

    for files in [1, 50_000] {
        let project = workspace(files);
        let server = MockServer::answering(|index, _| match index % 2 {
            0 => vec![call("bash", json!({ "command": format!("echo {index} > changed") }))],
            _ => vec![say("Done.")],
        });
        let turn = || time(neo(&project, &server).args(["run", "--save", "--mode=trusted", "Go"]));
        println!("workspace of {files} files");
        println!("{:<44}{:>9.1?}", "  first saved turn that runs a command", turn());
        // Files only just written are read again, whatever their timestamps say.
        std::thread::sleep(Duration::from_secs(2));
        report("  later ones", turn);
        for args in [&["run", "Go"][..], &["run", "Go", "--save"]] {
            let label = format!("  `{}`, to the first request", args.join(" "));
            report(&label, || time_to_request(offline(&project).args(args)));
        }
    }
}

fn report(label: &str, mut measure: impl FnMut() -> Duration) {
    let mut times: Vec<Duration> = (0..RUNS).map(|_| measure()).collect();
    times.sort();
    println!("{label:<44}{:>9.1?} median{:>9.1?} best", times[RUNS / 2], times[0]);
}

fn time(command: &mut Command) -> Duration {
    let started = Instant::now();
    let output = command.output().unwrap();
    let elapsed = started.elapsed();
    assert!(output.stderr.is_empty() || output.status.success(), "{output:?}");
    elapsed
}

fn time_to_request(command: &mut Command) -> Duration {
    let (sender, arrivals) = mpsc::channel();
    let server = HttpServer::new(move |_| {
        sender.send(Instant::now()).ok();
        HttpResponse::new(401, "")
    });
    command.env("ANTHROPIC_API_KEY", KEY).env("ANTHROPIC_BASE_URL", server.url());
    let started = Instant::now();
    command.arg("--mode=trusted").stderr(Stdio::null()).output().unwrap();
    arrivals.try_recv().unwrap() - started
}

fn store(sessions: usize, bytes_each: u64) -> Project {
    let project = Project::plain();
    let first = session(&project, bytes_each);
    for number in 0..sessions {
        fs::copy(&first, first.with_file_name(format!("sess_{number:016x}.jsonl"))).unwrap();
    }
    fs::remove_file(first).unwrap();
    project
}

/// Turns of five steps, compacted whenever the history nears 100,000 tokens.
fn session(project: &Project, bytes: u64) -> PathBuf {
    let sessions = Sessions::new(&project.home.join(".neo"));
    let session = sessions.create(&project.root);
    let origin = Origin { provider: "anthropic".into(), model: "claude-opus-5".into() };
    let epoch = Epoch { origin: origin.clone(), ..Epoch::default() };
    let append = |entry| session.append(&entry).unwrap();
    append(Entry::Epoch { cause: EpochCause::Setup, epoch: epoch.clone() });
    let path = sessions.folder().join(session.id().unwrap() + ".jsonl");
    for step in (0..).take_while(|_| path.metadata().unwrap().len() < bytes) {
        if step % 5 == 0 {
            session.flush().unwrap();
            append(Entry::Message(Message::User(format!("Look into problem {step}").into())));
        }
        if step % 100 == 99 {
            let summary = vec![Message::Note(Note::new(OUTPUT))];
            let cause = EpochCause::Compaction { summary, kept: 10 };
            append(Entry::Epoch { cause, epoch: epoch.clone() });
        }
        let used = ToolUse {
            call: ToolCall::new(format!("call_{step}"), "read_file", json!({ "path": "main.rs" })),
            label: Label::new("read", "main.rs"),
            result: ToolResult::ok(&OUTPUT[..OUTPUT.len() / 5 * (1 + step % 5)]),
        };
        let parts = vec![Part::text("Reading the next file."), Part::Tool(used)];
        append(Entry::Spend(Spend { requests: 1, ..Spend::default() }));
        let step = Step { origin: origin.clone(), parts, context_tokens: None };
        append(Entry::Message(Message::Step(step)));
    }
    session.flush().unwrap();
    path
}

fn workspace(files: usize) -> Project {
    let project = Project::repository();
    for number in 0..files {
        let path = format!("src/{}/{}/{number}.rs", number / 1000, number / 20);
        project.write(&path, format!("// {number}\n{}", &OUTPUT[..2000]));
    }
    project
}
