//! Sessions of the Go implementation.

use std::fs;

use neo_core::{Entry, Message, Store};
use neo_session::Error;
use neo_testkit::Project;

use crate::harness::{Chat, only_id, sessions};

const SAMPLE: &str = include_str!("samples/go.json");
const FILE: &str = ".neo/sessions/sess_00aa00aa00aa00aa.json";

fn project() -> Project {
    let project = Project::plain();
    project.write_home(FILE, SAMPLE).write_home(".neo/sessions/index.json", r#"{"sessions":[]}"#);
    project
}

#[test]
fn they_are_listed_and_searched_in_place() {
    let project = project();
    let sessions = sessions(&project);
    let listing = sessions.search("<pear> & \"FIGS").unwrap();
    assert!(listing.skipped.is_empty());
    insta::assert_json_snapshot!(listing.sessions, @r#"
    [
      {
        "id": "sess_00aa00aa00aa00aa",
        "title": "$sort list.txt",
        "cwd": "/home/ada/shop",
        "provider": "openai-codex",
        "model": "gpt-5-codex",
        "created_at": "2026-03-01T09:00:00.123456789Z",
        "updated_at": "2026-03-01T09:01:10Z",
        "turns": 0,
        "files": 0,
        "rewinds": 0,
        "last_reply": "",
        "match": "Vec<Pear> & \"figs\""
      }
    ]
    "#);
    assert!(sessions.search("in order").unwrap().sessions.is_empty());
    assert!(sessions.search("opaque").unwrap().sessions.is_empty());
}

#[tokio::test]
async fn resuming_continues_in_a_log_that_is_listed_once() {
    let project = project();
    Chat::resume(&project).close().await;
    assert_eq!(fs::read_dir(sessions(&project).folder()).unwrap().count(), 2);

    let mut chat = Chat::resume(&project);
    let request = chat.next_request().await;
    insta::assert_snapshot!(request.join("\n"), @"
    user: Put the lines in order.

    $sort list.txt
    neo: [Failed][Ok]
    user: Use the other file.
    neo: Trying that.[Unknown]
    user: next
    ");
    let sent = serde_json::to_string(&chat.requests()[0].messages).unwrap();
    assert!(sent.contains("iVBORw0KGgo=") && !sent.contains("opaque"));
    assert_eq!(sent.matches("\"call_1\"").count(), 1);
    chat.close().await;

    let (sessions, id) = (sessions(&project), only_id(&project));
    let resumed = sessions.open(&id).unwrap();
    assert_eq!(resumed.conversation.messages().len(), request.len() + 1);
    assert_eq!(resumed.conversation.spend().usage.output_tokens, 50);
    assert_eq!(resumed.conversation.spend().cost_usd, None);
    drop(resumed);

    assert_eq!(sessions.delete(&id).unwrap(), Some(project.home.join(FILE)));
    assert!(matches!(sessions.delete(&id), Err(Error::ReadOnly(_))));
    assert_eq!(fs::read_to_string(project.home.join(FILE)).unwrap(), SAMPLE);
}

#[test]
fn of_two_that_resume_one_the_second_forks() {
    let project = project();
    let (sessions, id) = (sessions(&project), only_id(&project));
    let both = [sessions.open(&id).unwrap().session, sessions.open(&id).unwrap().session];
    for session in &both {
        session.append(&Entry::Message(Message::User("mine".into()))).unwrap();
    }
    assert_ne!(both[0].id(), both[1].id());
    assert_eq!(sessions.search("mine").unwrap().sessions.len(), 2);
}

#[test]
fn sparse_files_open_and_broken_ones_are_named() {
    let project = Project::plain();
    project.write_home(".neo/sessions/bare.json", r#"{"messages":null,"metadata":{}}"#);
    project.write_home(".neo/sessions/broken.json", "{\"metad");
    let sessions = sessions(&project);
    for listing in [sessions.list().unwrap(), sessions.search("x").unwrap()] {
        assert!(listing.skipped[0].to_string().contains("broken.json is not a readable session"));
    }
    let resumed = sessions.open(&sessions.find("bare").unwrap()).unwrap();
    assert_eq!((resumed.summary.name(), resumed.conversation.messages()), ("(untitled)", &[][..]));
}
