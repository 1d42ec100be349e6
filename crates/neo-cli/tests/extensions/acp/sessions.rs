//! Connecting, and opening and closing sessions.

use std::io::Write;

use neo_testkit::{Action, MockServer, Project, call, say, think};
use serde_json::json;

use super::edit;
use super::editor::Editor;
use crate::agreeable;
use crate::common::{Finish, neo, offline};
use crate::{bash, calling};

#[test]
fn the_handshake_needs_no_credential_and_a_session_names_it() {
    let project = Project::plain();
    let mut editor = Editor::connect(&project, &mut offline(&project));
    let introduction = editor.request("initialize", json!({"protocolVersion": 99}));
    insta::assert_json_snapshot!(introduction, { ".agentInfo.version" => "<version>" });
    let refusal = editor.request("session/new", json!({"cwd": editor.root, "mcpServers": []}));
    assert!(refusal["message"].as_str().unwrap().contains("neo login"), "{refusal}");
    editor.quit().success();
    assert_eq!(offline(&project).finish(["acp"]).code, 2);
}

#[test]
fn bad_requests_get_errors_and_the_connection_lives() {
    let (project, server) = (Project::plain(), agreeable());
    let mut editor = Editor::open(&project, &server);
    editor.write("\r\n{oops");
    assert_eq!(editor.wait_for(|it| it["error"].is_object())["error"]["code"], -32700);
    let (root, session) = (editor.root.clone(), editor.session.clone());
    let requests = [
        ("session/dance", json!({})),
        ("session/new", json!({"mcpServers": []})),
        ("session/new", json!({"cwd": "shop", "mcpServers": []})),
        ("session/new", json!({"cwd": format!("{root}/gone"), "mcpServers": []})),
        ("session/load", json!({"sessionId": "../x", "cwd": root, "mcpServers": []})),
        ("session/prompt", json!({"sessionId": "nope", "prompt": []})),
        ("session/prompt", json!({"sessionId": session, "prompt": "hi"})),
        ("session/close", json!([])),
    ];
    let errors = requests.map(|(method, params)| {
        let error = editor.request(method, params);
        format!("{} {}", error["code"], editor.anonymous(&error["message"]))
    });
    insta::assert_snapshot!(errors.join("\n"));
    assert_eq!(editor.prompt("Still there?"), "end_turn");
}

#[test]
fn a_message_past_the_limit_ends_the_connection_with_the_reason() {
    let project = Project::plain();
    let editor = Editor::connect(&project, &mut offline(&project));
    editor.process.stdin.as_ref().unwrap().write_all(&vec![b'x'; 65 << 20]).ok();
    let ended = editor.quit();
    assert_eq!((ended.code, ended.stderr.contains("over 64 MiB")), (1, true), "{ended:?}");
}

#[test]
fn a_loaded_session_is_shown_as_it_was_and_goes_on() {
    let project = Project::plain();
    project.write("a.txt", "old\n");
    let first = vec![think("Easy."), say("Editing."), edit("a.txt", "old", "new")];
    let server =
        MockServer::new([first, vec![say("Done.")], vec![say("More.")], vec![say("Last.")]]);
    let mut editor = Editor::open(&project, &server);
    editor.choices = vec!["allow_once"];
    editor.prompt("Change it");
    let (id, said, calls) = (editor.session.clone(), editor.said(), editor.calls());
    editor.quit().success();

    let mut editor = Editor::connect(&project, &mut neo(&project, &server));
    let listed = editor.request("session/list", json!({"cwd": editor.root}))["sessions"].clone();
    assert_eq!((&listed[0]["sessionId"], &listed[0]["title"]), (&json!(id), &json!("Change it")));
    assert_eq!(editor.request("session/list", json!({"cwd": project.home}))["sessions"], json!([]));
    assert_eq!(editor.reopen("session/load", &id)["modes"]["currentModeId"], "ask");
    assert_eq!((editor.said(), editor.calls()), (said, calls));
    assert_eq!(
        editor.chunks("user_message_chunk") + &editor.chunks("agent_thought_chunk"),
        "Change itEasy."
    );
    assert_eq!(editor.prompt("Go on"), "end_turn");

    assert!(editor.reopen("session/load", &id)["modes"].is_object());
    editor.heard.clear();
    editor.send("session/close", json!({"sessionId": id}));
    editor.reopen("session/resume", &id);
    assert_eq!((editor.prompt("And on"), editor.said()), ("end_turn".into(), "Last.".into()));
    server.assert_prefixes();
}

#[test]
fn a_session_of_another_folder_says_where_it_works() {
    let (project, other, server) = (Project::plain(), Project::plain(), agreeable());
    let mut editor = Editor::open(&project, &server);
    editor.prompt("Hi");
    let id = editor.session.clone();
    editor.root = other.root.display().to_string();
    editor.reopen("session/resume", &id);
    editor.prompt("Go on");
    crate::assert_has(&editor.said(), &format!("goes on in {}", project.root.display()));
}

#[test]
fn sessions_run_side_by_side_and_closing_one_frees_it() {
    let project = Project::plain();
    let server = MockServer::answering(|index, _| {
        if index == 0 { vec![say("Stuck"), Action::Stall] } else { vec![say("ok")] }
    });
    let mut editor = Editor::open(&project, &server);
    let (stuck, turn) = (editor.session.clone(), editor.send_prompt("First"));
    editor
        .wait_for(|message| message["params"]["update"]["sessionUpdate"] == "agent_message_chunk");
    editor.begin(json!({}));
    assert_eq!(editor.prompt("Second"), "end_turn");
    assert!(
        !server.requests()[1].contains("Stuck") && server.requests()[1].user_texts() == ["Second"]
    );

    let resume =
        || neo(&project, &server).finish(["run", "--mode=readonly", "--resume", &stuck, "Go on"]);
    assert!(resume().stderr.contains("open in another Neo"));
    assert_eq!(editor.request("session/close", json!({"sessionId": stuck})), json!({}));
    assert_eq!(editor.outcome(turn), "cancelled");
    resume().success();
}

#[test]
fn an_editor_that_leaves_in_mid_turn_leaves_no_process_and_loses_nothing() {
    for signal in [None, Some("-TERM")] {
        let (project, server) = (
            Project::plain(),
            calling(vec![bash("echo $$ > pid; echo $((6 * 7))x; exec sleep 600")]),
        );
        let mut editor = Editor::open(&project, &server);
        editor.set_mode("trusted");
        editor.send_prompt("Go");
        editor.wait_for(|message| message.to_string().contains("42x"));
        let kill = |args: [&str; 2]| {
            project.command("sh").finish(["-c", &format!("kill {}", args.join(" "))]).code
        };
        if let Some(signal) = signal {
            kill([signal, &editor.process.id().to_string()]);
            let _still_open = editor.process.stdin.take();
            editor.process.wait().unwrap();
        }
        let id = editor.session.clone();
        assert_eq!(editor.quit().code, if signal.is_some() { 143 } else { 0 });
        assert_ne!(kill(["-0", project.read("pid").unwrap().trim()]), 0);
        assert!(offline(&project).finish(["sessions", "export", &id]).stdout.contains("42x"));
    }
}

#[test]
fn the_projects_other_folders_can_be_read() {
    let (project, other) = (Project::plain(), Project::plain());
    other.write("far.txt", "from afar");
    let server = calling(vec![call("read_file", json!({"path": other.root.join("far.txt")}))]);
    let mut editor = Editor::connect(&project, &mut neo(&project, &server));
    editor.begin(json!({"additionalDirectories": [other.root]}));
    editor.prompt("Go");
    assert!(server.requests()[1].tool_results()[0].contains("from afar"));
}
