//! What an editor can put in a prompt.

use neo_testkit::{MockServer, Project, say};
use serde_json::json;

use super::edit;
use super::editor::Editor;
use crate::agreeable;

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

#[test]
fn mentions_stay_in_place_and_their_text_follows() {
    let (project, server) = (Project::plain(), agreeable());
    let mut editor = Editor::open(&project, &server);
    let uri = |path: &str| format!("file://{}/{path}", project.root.display());
    let turn = editor.send_blocks(json!([
        {"type": "text", "text": "Compare "},
        {"type": "resource", "resource": {"uri": uri("a.md#L2:3"), "text": "```\nunsaved\n"}},
        {"type": "text", "text": ", then"},
        {"type": "resource_link", "name": "b", "uri": uri("my%20notes/b.md")},
        {"type": "resource_link", "name": "c", "uri": "https://example.com/c"},
    ]));
    assert_eq!(editor.outcome(turn), "end_turn");
    let typed = "Compare @a.md#L2:3, then @my notes/b.md @https://example.com/c";
    assert_eq!(
        server.requests()[0].user_texts()[0],
        format!("{typed}\n\n@a.md#L2:3:\n````\n```\nunsaved\n````")
    );
    assert_eq!(editor.request("session/list", json!({}))["sessions"][0]["title"], typed);
}

#[test]
fn an_image_is_judged_by_its_bytes() {
    let (project, server) = (Project::plain(), agreeable());
    let mut editor = Editor::open(&project, &server);
    let mut send = |kind: &str, data: &str| {
        let turn =
            editor.send_blocks(json!([{"type": kind, "mimeType": "image/jpeg", "data": data}]));
        editor.outcome(turn)
    };
    assert_eq!(
        send("image", "aGVsbG8="),
        "cannot use image 1: it is not a PNG, JPEG, GIF or WebP image"
    );
    assert!(send("image", "not base64!").starts_with("cannot use image 1"));
    assert!(send("audio", PIXEL).starts_with("Neo takes text, files and images"));
    assert_eq!(send("image", PIXEL), "end_turn");
    let [request] = &server.requests()[..] else { panic!("one request was due") };
    assert!(request.contains(PIXEL) && request.contains("image/png"));
}

#[test]
fn slash_commands_are_offered_and_run() {
    let (project, server) = (Project::plain(), agreeable());
    project.write(
        ".neo/skills/haiku/SKILL.md",
        "---\ndescription: Write a haiku\n---\nCount syllables.",
    );
    let mut editor = Editor::open(&project, &server);
    assert_eq!(editor.prompt("/effort"), "end_turn");
    insta::assert_snapshot!(editor.said(), @r"
    Effort:

    - `/effort default` · in use
    - `/effort low`
    - `/effort medium`
    - `/effort high`
    - `/effort xhigh`
    - `/effort max`
    ");
    let offered =
        editor.updates("available_commands_update")[0]["availableCommands"].as_array().unwrap();
    let offers = |name: &str| offered.iter().any(|command| command["name"] == name);
    assert!(offers("haiku") && offers("compact") && !offers("sessions"));

    assert!(editor.prompt("/effort silly").starts_with("unknown effort `silly`"));
    assert!(editor.prompt("/sessions abc").contains("the editor's own history"));
    assert!(server.requests().is_empty());
    assert_eq!(editor.prompt("/haiku on hats"), "end_turn");
    assert!(
        server.requests()[0].contains("Count syllables.") && editor.said().ends_with("Answer 1.")
    );
    assert_eq!(editor.prompt("/etc/hosts is what?"), "end_turn");
    assert!(server.requests()[1].contains("/etc/hosts is what?"));
}

#[test]
fn undo_works_and_asks_before_it_overwrites() {
    let project = Project::repository();
    project.write("a.txt", "old\n");
    let server = MockServer::new([vec![edit("a.txt", "old", "new")], vec![say("Done.")]]);
    let mut editor = Editor::open(&project, &server);
    editor.choices = vec!["allow_once", "allow_once"];
    editor.prompt("Change it");
    editor.prompt("/diff");
    assert!(
        editor.said().ends_with("`a.txt`\n```diff\n@@ -1,1 +1,1 @@\n-old\n+new\n```"),
        "{}",
        editor.said()
    );

    project.write("a.txt", "mine\n");
    assert_eq!(editor.prompt("/undo both"), "end_turn");
    assert_eq!(editor.questions()[1]["toolCall"]["title"], "Overwrite 1 file changed since?");
    assert_eq!(project.read("a.txt").unwrap(), "old\n");
    assert!(editor.said().ends_with("```\nChange it\n```"), "{}", editor.said());
}
