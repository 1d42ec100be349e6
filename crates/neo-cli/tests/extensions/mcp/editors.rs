//! The servers that an editor brings to `neo acp`.

use neo_testkit::HttpServer;

use super::*;
use crate::acp::editor::Editor;

#[test]
fn an_editors_servers_are_used_as_given_and_ask_like_any_other() {
    let (project, fake) = (Project::plain(), Fake::named(&["ping"]));
    let mut local = fake.program("echo \"$TOKEN\" > token");
    local["name"] = "local".into();
    local["env"] = json!([{ "name": "TOKEN", "value": "${HOME}" }]);
    let http = HttpServer::new(move |request| {
        assert_eq!(request.header("x-token"), Some("open"));
        fake.answer_http(&request)
    });
    let headers = json!([{ "name": "X-Token", "value": "open" }]);
    let remote =
        |kind| json!({ "type": kind, "name": kind, "url": http.url(), "headers": headers });

    let model = calling(vec![
        invoke("local/ping", json!({ "n": 1 })),
        invoke("http/ping", json!({ "n": 2 })),
    ]);
    let mut editor = Editor::connect(&project, &mut neo(&project, &model));
    editor.begin(json!({ "mcpServers": [local, remote("http"), remote("sse")] }));
    editor.choices = vec!["allow_once"; 2];
    assert_eq!(editor.prompt("Go"), "end_turn");
    assert_eq!(last(&model).tool_results(), [r#"ping got {"n":1}"#, r#"ping got {"n":2}"#]);
    assert_eq!((editor.questions().len(), project.read("token").unwrap()), (2, "${HOME}\n".into()));
    assert_has(&editor.said(), "MCP servers was left out");
}
