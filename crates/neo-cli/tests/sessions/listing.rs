//! `neo sessions`.

use neo_testkit::{MockServer, Project, say};
use serde_json::json;

use crate::common::{Finish, neo, offline};
use crate::{bash, resume, saved_turn};

const GO_FILE: &str = ".neo/sessions/sess_00aa00aa00aa00aa.json";

fn write_go_session(project: &Project) -> String {
    let session = json!({
        "metadata": {
            "cwd": project.home.join("old"), "provider": "anthropic", "model": "claude-opus-4-8",
            "created_at": "2026-03-01T09:00:00Z", "updated_at": "2026-03-01T23:30:00Z",
        },
        "messages": [
            { "role": "user", "content": [{ "type": "text", "text": "Where are the\npears?" }] },
            { "role": "assistant", "content": [
                { "type": "raw", "raw": { "type": "thinking", "signature": "stale" } },
                { "type": "tool_use", "id": "functions.glob:0", "name": "glob" },
            ] },
        ],
    });
    project.write_home(GO_FILE, session.to_string()).write_home("old/pears.txt", "");
    session.to_string()
}

#[test]
fn nothing_is_saved_unless_asked_for() {
    let project = Project::plain();
    neo(&project, &MockServer::new([vec![say("Hi.")]])).finish(["run", "hello"]).success();
    assert_eq!(offline(&project).finish(["sessions"]).success().stdout, "no saved sessions\n");
    assert_eq!(offline(&project).finish(["sessions", "--json"]).success().stdout, "[]\n");
    assert!(!project.home.join(".neo/snapshots").exists());
}

#[test]
fn sessions_are_shown_in_columns_and_local_time() {
    let project = Project::plain();
    write_go_session(&project);
    project.write_home(".neo/sessions/broken.json", "{");
    let listed = offline(&project).env("TZ", "JST-9").finish(["sessions"]).success();
    insta::assert_snapshot!(listed.stdout, @"
    ID                     UPDATED           MODEL            CWD    TITLE
    sess_00aa00aa00aa00aa  2026-03-02 08:30  claude-opus-4-8  ~/old  (untitled)
    ");
    assert!(listed.stderr.contains("broken.json is not a readable session"));
    let found = offline(&project).finish(["sessions", "search", "WHERE", "are"]).success();
    insta::assert_snapshot!(found.stdout, @"
    ID                     UPDATED           MODEL            CWD    TITLE       MATCH
    sess_00aa00aa00aa00aa  2026-03-01 23:30  claude-opus-4-8  ~/old  (untitled)  Where are the pears?
    ");
    let missed = offline(&project).finish(["sessions", "search", "plums"]).success();
    assert_eq!(missed.stdout, "no matching sessions\n");
}

#[test]
fn a_session_is_searched_exported_and_deleted() {
    let project = Project::plain();
    let id = saved_turn(&project, "Count them", bash("echo $((6 * 7)) apples"));
    let other = saved_turn(&project, "Something else", bash("true"));
    let found = offline(&project).finish(["sessions", "search", "42 APP", "--json"]).json();
    assert_eq!((&found[0]["id"], &found[0]["match"]), (&json!(id), &json!("42 apples")));
    assert_eq!(found.as_array().unwrap().len(), 1);

    let exported = offline(&project).finish(["sessions", "export", &id[5..15]]).success();
    assert!(exported.stdout.starts_with("# Count them\n") && exported.stdout.ends_with("Done.\n"));
    offline(&project).finish(["sessions", "delete", &id]).success();
    assert_eq!(offline(&project).finish(["sessions", "--json"]).json()[0]["id"], other);
    let again = offline(&project).finish(["sessions", "delete", &id]);
    assert_eq!((again.code, again.stderr), (1, format!("error: session not found: {id}\n")));
}

#[test]
fn bad_usage_exits_2() {
    let project = Project::plain();
    let lines: [&[&str]; 5] =
        [&["search"], &["search", " "], &["export"], &["frob"], &["delete", "x", "--json"]];
    for line in lines {
        assert_eq!(offline(&project).arg("sessions").args(line).finish([]).code, 2, "{line:?}");
    }
}

#[test]
fn a_go_session_resumes_in_its_folder_with_its_model() {
    let project = Project::plain();
    let original = write_go_session(&project);
    let server = MockServer::new([vec![bash("ls")], vec![say("Here.")]]);
    resume(&project, &server, "00aa", "Look again");
    server.assert_prefixes();
    let last = server.requests().pop().unwrap();
    assert_eq!(last.model(), "claude-opus-4-8");
    assert!(last.contains("Where are the\npears?") && last.tool_results()[1].contains("pears.txt"));
    assert_eq!(std::fs::read_to_string(project.home.join(GO_FILE)).unwrap(), original);
    assert_eq!(offline(&project).finish(["sessions"]).stdout.lines().count(), 2);
}
