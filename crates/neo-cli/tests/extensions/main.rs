//! Skills, agent prompts, phases, checklists, subagents, the web, hooks and `--until`.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[cfg(feature = "acp")]
mod acp;
mod agents;
mod bundles;
mod checklist;
mod ci;
#[path = "../common/mod.rs"]
mod common;
mod handover;
mod hooks;
#[cfg(feature = "mcp")]
mod mcp;
mod phases;
mod skills;
mod subagents;
mod teams;
mod tool_log;
mod until;
mod web;

use std::process::Stdio;
use std::time::Duration;

use neo_testkit::terminal::{Terminal, poll};
use neo_testkit::{Action, MockServer, Project, Received, Reply, call, say};
use serde_json::{Value, json};

use crate::common::{Finish, Finished, neo, offline};

fn bash(command: &str) -> Action {
    call("bash", json!({ "command": command }))
}

fn write(path: &str, content: &str) -> Action {
    call("write_file", json!({ "path": path, "content": content }))
}

fn look() -> Action {
    call("glob", json!({ "pattern": "*" }))
}

fn delegate(prompt: &str, mode: &str) -> Action {
    call("agent", json!({ "prompt": prompt, "mode": mode }))
}

fn steps(action: &str, id: &str) -> Action {
    call("workflow", json!({ "action": action, "id": id }))
}

fn checklist(texts: &[&str]) -> Action {
    let item = |(text, id): (&&str, u32)| json!({ "id": id.to_string(), "text": text });
    let items: Vec<Value> = texts.iter().zip(1..).map(item).collect();
    call("workflow", json!({ "action": "create", "items": items }))
}

/// A model that has nothing to do.
fn agreeable() -> MockServer {
    MockServer::answering(|index, _| vec![say(format!("Answer {}.", index + 1))])
}

/// A model that makes `calls` and then finishes.
fn calling(calls: Vec<Action>) -> MockServer {
    MockServer::new([calls, vec![say("Done.")]])
}

/// A model that plays a script for each agent, which it knows by the end of its first message.
fn cast<const N: usize>(scripts: [(&'static str, Vec<Vec<Action>>); N]) -> MockServer {
    MockServer::answering(move |_, request| {
        let (_, script) = scripts.iter().find(|(task, _)| has_task(request, task)).unwrap();
        script[replies(request)].clone()
    })
}

fn has_task(request: &Received, task: &str) -> bool {
    request.user_texts()[0].ends_with(task)
}

fn replies(request: &Received) -> usize {
    let messages = request.body["messages"].as_array().unwrap();
    messages.iter().filter(|message| message["role"] == "assistant").count()
}

fn last(server: &MockServer) -> Received {
    server.requests().pop().unwrap()
}

/// The last request of the agent that was given `task`.
fn last_of(server: &MockServer, task: &str) -> Received {
    server.requests().into_iter().rfind(|request| has_task(request, task)).unwrap()
}

fn chat(project: &Project, server: &MockServer, args: &[&str]) -> Terminal {
    let mut terminal = Terminal::spawn(neo(project, server).args(args), 100, 30);
    terminal.wait_for("% context");
    terminal
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[test]
fn the_first_request_of_a_bare_run_is_small() {
    const MAX_BYTES: usize = 6_285;
    const ROOM_FOR_LONGER_PATHS: usize = 150;
    let (project, server) = (Project::repository(), agreeable());
    neo(&project, &server).finish(["run", "Say hello"]).success();
    let request = last(&server);
    assert_eq!(
        request.tool_names(),
        ["read_file", "write_file", "edit_file", "grep", "glob", "bash", "web_fetch", "agent"]
    );
    let size = request.http.body.len();
    assert!(size + ROOM_FOR_LONGER_PATHS <= MAX_BYTES, "it has {size} bytes");
}

#[test]
fn each_extension_can_be_switched_off() {
    let (project, server) = (Project::plain(), agreeable());
    let off = "skills agents phases subagents workflow web_fetch hooks until";
    let off: String = off.split(' ').map(|name| format!("  {name}: false\n")).collect();
    let config = format!("features:\n{off}hooks:\n  prompt:\n    - command: touch hooked\n");
    project.write_home(".neo/config.yaml", config).write(".neo/skills/tidy/SKILL.md", "Sweep up.");
    project.write(".neo/agents/poet.md", "Rhyme.");

    let mut terminal = chat(&project, &server, &[]);
    terminal.press("$tidy now\r").wait_for("Answer 1.");
    let request = last(&server);
    assert_eq!(
        request.tool_names(),
        ["read_file", "write_file", "edit_file", "grep", "glob", "bash"]
    );
    assert!(!["Sweep", "/design", "poet"].iter().any(|word| request.contains(word)));
    assert_eq!(project.read("hooked"), None);
    for (flag, value) in [("--agent", "poet"), ("--until", "true")] {
        let run = neo(&project, &server).finish(["run", flag, value, "hi"]);
        assert_ne!(run.code, 0);
        assert_has(&run.stderr, "features.");
    }
}

#[test]
fn the_coordinator_reviews_a_change_and_leaves_every_file_as_it_was() {
    let project = Project::repository();
    let skill = include_str!("../../../../.neo/skills/coordinator-worker/SKILL.md");
    project.write(".neo/skills/coordinator-worker/SKILL.md", skill).write("tax.txt", "rate 19\n");
    project.commit("Start").write("tax.txt", "rate 91\n");
    let state = || project.git(["status", "--porcelain", "--ignored"]) + &project.git(["diff"]);
    let before = state();

    let list = checklist(&["Inspect the diff", "Delegate a review", "Run tests", "Summarise"]);
    let read = call("read_file", json!({ "path": "tax.txt" }));
    let coordinator = vec![
        vec![list, steps("start", "1"), bash("git diff")],
        vec![steps("complete", "1"), steps("start", "2"), delegate("Review tax.txt", "inspect")],
        vec![steps("complete", "2"), steps("start", "3"), bash("grep -c rate tax.txt")],
        vec![steps("complete", "3"), steps("complete", "4")],
        vec![say("The digits are swapped.")],
    ];
    let reviewer = vec![vec![read, write("tax.txt", "rate 19\n")], vec![say("91 should be 19.")]];
    let server = cast([("change nothing", coordinator), ("Review tax.txt", reviewer)]);
    let mut terminal = chat(&project, &server, &["--mode", "trusted"]);
    terminal.press("$coordinator-worker review the diff, change nothing\r");
    terminal.wait_for("The digits are swapped.").wait_for("4/4 steps");

    let request = last(&server);
    for seen in ["You coordinate;", "+rate 91", "> 91 should be 19."] {
        assert!(request.contains(seen), "{seen}");
    }
    assert_eq!(last_of(&server, "Review tax.txt").tool_results()[0].trim(), "rate 91");
    assert_eq!(state(), before);
}
