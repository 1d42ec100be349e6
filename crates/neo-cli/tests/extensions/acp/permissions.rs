//! Permission requests and modes.

use neo_testkit::{MockServer, Project, say};
use serde_json::json;

use super::edit;
use super::editor::Editor;
use crate::common::neo;
use crate::{bash, calling};

#[test]
fn an_edit_waits_for_a_yes_and_shows_its_diff() {
    let (project, server) = (Project::plain(), calling(vec![edit("a.txt", "old", "new")]));
    project.write("a.txt", "old\n");
    let mut editor = Editor::open(&project, &server);
    let turn = editor.send_prompt("Go");
    let question = editor.wait_for_question();
    assert_eq!(project.read("a.txt").unwrap(), "old\n");
    insta::assert_json_snapshot!(editor.anonymous(&question["params"]), { ".sessionId" => "<id>", ".toolCall.toolCallId" => "<id>" });

    editor.choose(&question, "allow_once");
    assert_eq!(editor.outcome(turn), "end_turn");
    assert_eq!(project.read("a.txt").unwrap(), "new\n");
    assert_eq!(
        editor.updates("tool_call")[0]["toolCallId"],
        question["params"]["toolCall"]["toolCallId"]
    );
    assert_eq!(
        editor.calls().iter().map(|call| &call["status"]).collect::<Vec<_>>(),
        ["completed"]
    );
}

#[test]
fn a_no_denies_and_an_always_is_not_asked_again() {
    let project = Project::plain();
    let server = calling(["touch no", "mkdir -p yes", "mkdir -p yes"].map(bash).into());
    let mut editor = Editor::open(&project, &server);
    editor.choices = vec!["reject_once", "allow_always"];
    assert_eq!(editor.prompt("Go"), "end_turn");
    assert_eq!(editor.questions().len(), 2);
    assert!(!project.root.join("no").exists() && project.root.join("yes").exists());
    assert!(server.requests()[1].tool_results()[0].contains("declined"));
}

#[test]
fn an_answer_that_is_no_yes_runs_nothing() {
    let answers = [
        ("error", json!({"code": -32601, "message": "Method not found"}), "end_turn"),
        ("result", json!({"outcome": {"outcome": "selected", "optionId": "maybe"}}), "end_turn"),
        ("result", json!({"outcome": true}), "end_turn"),
        ("result", json!({"outcome": {"outcome": "cancelled"}}), "cancelled"),
    ];
    for (field, answer, stop) in answers {
        let (project, server) = (Project::plain(), calling(vec![bash("touch made")]));
        let mut editor = Editor::open(&project, &server);
        let turn = editor.send_prompt("Go");
        let question = editor.wait_for_question();
        editor.answer(&question, field, answer);
        assert_eq!(editor.outcome(turn), stop);
        assert_eq!((project.read("made"), &editor.calls()[0]["status"]), (None, &json!("failed")));
    }
}

#[test]
fn a_yes_that_comes_after_a_cancel_runs_nothing() {
    let (project, server) = (Project::plain(), calling(vec![bash("touch made")]));
    let mut editor = Editor::open(&project, &server);
    let turn = editor.send_prompt("Go");
    let question = editor.wait_for_question();
    editor.cancel();
    assert_eq!(editor.outcome(turn), "cancelled");
    editor.choose(&question, "allow_once");
    assert_eq!(editor.prompt("Never mind"), "end_turn");
    assert_eq!(project.read("made"), None);
}

#[test]
fn a_subagents_question_has_a_call_of_its_own() {
    let project = Project::plain();
    let server = MockServer::new([
        vec![crate::delegate("Make the file", "work")],
        vec![bash("touch made")],
        vec![say("Made.")],
        vec![say("Done.")],
    ]);
    let mut editor = Editor::open(&project, &server);
    editor.choices = vec!["allow_once"];
    assert_eq!(editor.prompt("Go"), "end_turn");
    assert_eq!(project.read("made").unwrap(), "");
    assert!(editor.questions()[0]["toolCall"]["content"].to_string().contains("Make the file"));
    let calls = editor.calls();
    let calls: Vec<_> =
        calls.iter().map(|call| format!("{} {}", call["title"], call["status"])).collect();
    assert_eq!(calls, [r#""agent Make the file" "completed""#, r#""touch made" "completed""#]);
}

#[test]
fn modes_are_offered_and_change_in_mid_turn() {
    let project = Project::plain();
    let server =
        MockServer::new([vec![bash("touch a")], vec![bash("touch b")], vec![say("Done.")]]);
    let mut editor = Editor::connect(&project, neo(&project, &server).arg("--mode=readonly"));
    let modes = editor.begin(json!({}))["modes"].clone();
    assert_eq!(modes["currentModeId"], "readonly");
    let ids: Vec<_> =
        modes["availableModes"].as_array().unwrap().iter().map(|it| &it["id"]).collect();
    assert_eq!(ids, ["readonly", "ask", "auto", "trusted"]);
    assert!(editor.set_mode("yolo")["message"].as_str().unwrap().contains("`yolo` is not a mode"));
    assert_eq!(editor.set_mode("")["code"], -32602);

    assert_eq!(editor.prompt("/permissions ask"), "end_turn");
    assert_eq!(editor.updates("current_mode_update").last().unwrap()["currentModeId"], "ask");
    let turn = editor.send_prompt("Go");
    let question = editor.wait_for_question();
    assert_eq!(editor.set_mode("trusted"), json!({}));
    editor.choose(&question, "allow_once");
    assert_eq!(editor.outcome(turn), "end_turn");
    assert_eq!((editor.questions().len(), project.read("b").is_some()), (1, true));
}

#[test]
fn an_untrusted_project_widens_nothing_and_the_user_is_told() {
    let (project, server) = (Project::plain(), crate::agreeable());
    project.write("neo.yaml", "permissions:\n  mode: trusted\n");
    let mut editor = Editor::connect(&project, &mut neo(&project, &server));
    assert_eq!(editor.begin(json!({}))["modes"]["currentModeId"], "ask");
    editor.prompt("Hi");
    let said = editor.said();
    assert!(
        said.starts_with("**Warning:**")
            && said.contains("neo trust")
            && said.ends_with("\n\nAnswer 1."),
        "{said}"
    );
}
