//! What an editor is shown of a turn, and how turns end.

use neo_core::Stop;
use neo_testkit::{Action, MockServer, Project, Reply, call, say, think};
use serde_json::{Value, json};

use super::edit;
use super::editor::Editor;
use crate::common::KEY;
use crate::{bash, calling};

fn trusting(project: &Project, server: &MockServer) -> Editor {
    let mut editor = Editor::open(project, server);
    editor.set_mode("trusted");
    editor
}

fn shows(message: &Value, text: &str) -> bool {
    message["params"]["update"]["content"].to_string().contains(text)
}

#[test]
fn text_and_thinking_stream_in_pieces() {
    let (project, server) =
        (Project::plain(), MockServer::new([vec![think("Hmm, hats."), say("Hello there.")]]));
    let mut editor = Editor::open(&project, &server);
    assert_eq!(editor.prompt("Hi"), "end_turn");
    assert_eq!(
        (editor.chunks("agent_thought_chunk"), editor.said()),
        ("Hmm, hats.".into(), "Hello there.".into())
    );
    assert!(editor.updates("agent_message_chunk").len() > 1);
    let usage = *editor.updates("usage_update").last().unwrap();
    assert!(usage["used"].as_u64() > Some(0) && usage["size"].as_u64() > usage["used"].as_u64());
    assert_eq!(editor.quit().success().stderr, "");
}

#[test]
fn calls_have_kinds_places_and_diffs() {
    let project = Project::plain();
    let filler = "-\n".repeat(10);
    project.write("src/a.txt", format!("top\nold\n{filler}old\n"));
    let twice =
        json!({"path": "src/a.txt", "old_string": "old", "new_string": "new", "replace_all": true});
    let server = calling(vec![
        call("grep", json!({"pattern": "top"})),
        call("edit_file", twice),
        call("write_file", json!({"path": "b.md", "content": "```\n"})),
        call("read_file", json!({"path": "b.md"})),
        bash("echo oops; exit 3"),
        edit("missing.txt", "a", "b"),
    ]);
    let mut editor = trusting(&project, &server);
    assert_eq!(editor.prompt("Go"), "end_turn");
    insta::assert_json_snapshot!(editor.calls());
}

#[test]
fn the_checklist_is_the_plan() {
    let step = |action: &str, id: &str| call("workflow", json!({"action": action, "id": id}));
    let items = ["Read", "Fix", "Test", "Ship"].map(|text| json!({"id": text, "text": text}));
    let create = call("workflow", json!({"action": "create", "items": items}));
    let steps = vec![create, step("complete", "Read"), step("skip", "Fix"), step("start", "Test")];
    let project = Project::plain();
    let server = MockServer::answering(
        move |index, _| if index == 0 { steps.clone() } else { vec![say("Done.")] },
    );
    let mut editor = Editor::open(&project, &server);
    editor.prompt("Go");
    let entries = editor.updates("plan").last().unwrap()["entries"].as_array().unwrap();
    let entries: Vec<_> =
        entries.iter().map(|it| format!("{} {}", it["content"], it["status"])).collect();
    insta::assert_snapshot!(entries.join("\n"), @r#"
    "Read" "completed"
    "Fix (skipped)" "completed"
    "Test" "in_progress"
    "Ship" "pending"
    "#);
    assert!(editor.calls().is_empty());
}

#[test]
fn a_running_command_shows_its_output_without_keys_and_can_be_cancelled() {
    let project = Project::plain();
    project.write("leak.txt", format!("{}\nkey {KEY}\n", "noise\n".repeat(50_000)));
    let server = MockServer::new([vec![bash("cat leak.txt; sleep 600")], vec![say("Again.")]]);
    let mut editor = trusting(&project, &server);
    let turn = editor.send_prompt("Go");
    let live = editor.wait_for(|message| shows(message, "key [REDACTED]"));
    assert!(live.to_string().len() < 12_000);
    editor.cancel();
    assert_eq!(editor.outcome(turn), "cancelled");
    assert_eq!(editor.calls()[0]["status"], "failed");
    assert!(!json!(editor.heard).to_string().contains(KEY));

    editor.cancel();
    assert_eq!(editor.prompt("Once more"), "end_turn");
    server.assert_prefixes();
}

#[test]
fn a_prompt_waits_for_the_one_before_and_a_cancel_ends_both() {
    let project = Project::plain();
    let server =
        MockServer::new([vec![say("One.")], vec![say("Two.")], vec![say("Stuck"), Action::Stall]]);
    let mut editor = Editor::open(&project, &server);
    let turns = ["1", "2", "3", "4"].map(|text| editor.send_prompt(text));
    editor.wait_for(|message| shows(message, "uck"));
    editor.cancel();
    assert_eq!(
        turns.map(|id| editor.outcome(id)),
        ["end_turn", "end_turn", "cancelled", "cancelled"]
    );
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn only_a_finished_turn_ends_as_one() {
    let project = Project::plain();
    let server = MockServer::new([
        Reply::error(400, "invalid_request_error", "no such model"),
        vec![Action::Stop(Stop::Refused("not that".into()))].into(),
        vec![call("glob", json!({"pattern": "*"}))].into(),
    ]);
    let mut editor =
        Editor::connect(&project, crate::common::neo(&project, &server).arg("--max-turns=1"));
    editor.begin(json!({}));
    assert!(editor.prompt("a").contains("no such model"));
    assert_eq!(editor.prompt("b"), "the model declined: not that");
    assert_eq!(editor.prompt("c"), "max_turn_requests");
    assert!(editor.said().ends_with("Stopped: the turn reached its limit of 1 requests"));
    assert_eq!(editor.prompt(" "), "the message is empty");
}

#[test]
fn a_reply_that_starts_again_says_so() {
    let project = Project::plain();
    let server = MockServer::new([vec![say("Half"), Action::Cut], vec![say("Whole.")]]);
    let mut editor = Editor::open(&project, &server);
    assert_eq!(editor.prompt("Go"), "end_turn");
    let said = editor.said();
    let paragraphs: Vec<_> = said.split("\n\n").collect();
    assert!(
        matches!(paragraphs[..], ["Half", note, "Whole."] if note.contains("retry 1 of")),
        "{said}"
    );
}

#[test]
fn a_message_that_a_hook_keeps_back_is_a_refusal() {
    let (project, server) = (Project::plain(), crate::agreeable());
    let hook = "hooks:\n  prompt:\n    - command: echo not on Fridays >&2; exit 2\n";
    project.write_home(".neo/config.yaml", hook);
    let mut editor = Editor::open(&project, &server);
    assert_eq!((editor.prompt("Deploy").as_str(), server.requests().len()), ("refusal", 0));
    crate::assert_has(&editor.said(), "not on Fridays");
}
