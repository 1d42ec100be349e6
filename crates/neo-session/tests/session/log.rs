//! Saving and resuming.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use neo_core::{
    Agent, BoxError, Command, Conversation, Effort, Entry, Event, Image, ImageFormat, Message,
    Outcome, Prompt, ProviderError, ProviderErrorKind, Repair, Response, SlashCommand,
    SlashContext, SlashSpec, Store, async_trait,
};
use neo_session::{Error, Limits};
use neo_testkit::{Project, call, say, think};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::{Chat, log_path, only_id, outline, sessions, shell, write};

fn saved(project: &Project) -> (Conversation, Option<String>) {
    let resumed = sessions(project).open(&only_id(project)).unwrap();
    (resumed.conversation, resumed.warning)
}

#[tokio::test]
async fn nothing_is_written_until_there_is_something_to_save() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    chat.slash("/clear").await;
    chat.slash("/rewind").await;
    chat.close().await;
    assert!(!project.home.join(".neo").exists());
}

#[tokio::test]
async fn logs_are_private() {
    let project = Project::plain();
    Chat::new(&project).turn("hello", []).await;
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&log_path(&project)), 0o600);
    assert_eq!(mode(sessions(&project).folder()), 0o700);
}

#[tokio::test]
async fn an_old_log_is_never_deleted() {
    let project = Project::plain();
    Chat::new(&project).turn("old", []).await;
    let old = log_path(&project);
    fs::File::open(&old).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let mut chat = Chat::new(&project);
    chat.turn("new", [shell("touch a")]).await;
    chat.close().await;
    assert!(sessions(&project).list().unwrap().sessions.len() == 2 && old.exists());
}

#[tokio::test]
async fn a_resumed_request_extends_the_last_one_exactly() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    let awkward = call("other", json!({ "z": 0.1 + 0.2, "a": 1.2345678901234567e-300, "s": "\0" }));
    chat.script([Ok(vec![think("Hm."), awkward]), Ok(vec![])]);
    chat.send("one\u{2028}two\r\n").await;
    let last = chat.requests().pop().unwrap();
    chat.close().await;

    let mut chat = Chat::resume(&project);
    assert_eq!(
        chat.next_request().await,
        ["user: one\u{2028}two\r\n", "neo: [Failed]", "user: next"]
    );
    let next = chat.requests().pop().unwrap();
    assert_eq!((next.system, next.tools), (last.system, last.tools));
    assert_eq!(next.messages[..2], last.messages);
}

#[tokio::test]
async fn an_interrupted_step_is_saved_with_a_result_for_each_call() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    chat.script([Ok(vec![shell("true"), shell("hang"), shell("touch third")])]);
    chat.client.send(Command::Prompt("go".into()));
    chat.until(|event| matches!(event, Event::CallStarted(call) if call.input["line"] == "hang"))
        .await;
    chat.close().await;

    let request = Chat::resume(&project).next_request().await;
    assert_eq!(request, ["user: go", "neo: [Ok][Cancelled][Cancelled]", "user: next"]);
}

#[tokio::test]
async fn a_call_that_the_process_died_in_is_reported_and_never_rerun() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    chat.script([Ok(vec![shell("hang")])]);
    chat.client.send(Command::Prompt("go".into()));
    chat.until(|event| matches!(event, Event::CallStarted(_))).await;
    let at_death = fs::read(log_path(&project)).unwrap();
    chat.close().await;
    fs::write(log_path(&project), at_death).unwrap();

    let listed = sessions(&project).list().unwrap().sessions.remove(0).summary;
    assert_eq!((listed.title.as_str(), listed.origin.model.as_str()), ("go", "script-1"));
    let mut chat = Chat::resume(&project);
    assert_eq!(chat.next_request().await, ["user: go", "neo: [Unknown]", "user: next"]);
    chat.close().await;
    assert_eq!(outline(saved(&project).0.messages())[1..3], ["neo: [Unknown]", "user: next"]);

    let mut chat = Chat::resume(&project);
    chat.slash("/undo both").await;
    chat.slash("/undo both").await;
    assert!(chat.notices().contains("Neo stopped before it could note the changes"));
}

#[tokio::test]
async fn half_a_record_costs_only_itself_and_is_reported_once() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    chat.turn("one", []).await;
    chat.close().await;
    let mut log = fs::read(log_path(&project)).unwrap();
    log.extend(br#"{"node":{"id":9,"parent":4,"at":"20"#);
    fs::write(log_path(&project), log).unwrap();

    assert!(saved(&project).1.unwrap().starts_with("Skipped 1 damaged record in /"));
    let mut chat = Chat::resume(&project);
    chat.turn("two", []).await;
    chat.close().await;
    let (conversation, warning) = saved(&project);
    assert_eq!(
        outline(conversation.messages()),
        ["user: one", "neo: Done.", "user: two", "neo: Done."]
    );
    assert_eq!(warning, None);
}

#[tokio::test]
async fn damage_to_any_one_line_loses_no_other_message() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    chat.turn("one", [write("a", "1")]).await;
    chat.turn("abandoned", []).await;
    chat.slash("/undo both").await;
    chat.turn("two", [shell("true")]).await;
    chat.close().await;
    let (path, whole) = (log_path(&project), outline(saved(&project).0.messages()));
    let log = fs::read_to_string(&path).unwrap();

    for (number, line) in log.lines().enumerate() {
        let mut lines: Vec<&[u8]> = log.lines().map(str::as_bytes).collect();
        lines[number] = b"\0\0\xff{";
        fs::write(&path, lines.join(&b'\n')).unwrap();
        let (conversation, warning) = saved(&project);
        assert!(warning.unwrap().contains(&format!("from line {}", number + 1)));
        let mut left = outline(conversation.messages());
        assert!(!left.contains(&"user: abandoned".into()), "{line}");
        left.retain(|message| whole.contains(message));
        assert_eq!(left.len(), whole.len() - usize::from(is_on_branch(&log, number)), "{line}");
    }

    fn is_on_branch(log: &str, number: usize) -> bool {
        let position = |text| log.lines().position(|line| line.contains(text)).unwrap();
        log.lines().nth(number).unwrap().contains(r#""entry":{"message""#)
            && !(position("abandoned")..position(r#"{"move""#)).contains(&number)
    }
}

#[test]
fn a_long_log_is_read_whole_wherever_its_lines_end() {
    let project = Project::plain();
    let session = sessions(&project).create(&project.root);
    let texts = [10, 1_048_000, 300, 2_500_000, 7].into_iter().chain((0..3000).map(|n| n % 700));
    let entries: Vec<Entry> =
        texts.map(|size| Entry::Message(Message::User("x".repeat(size).into()))).collect();
    entries.iter().for_each(|entry| session.append(entry).unwrap());
    drop(session);
    let (conversation, warning) = saved(&project);
    assert!(conversation == entries.into_iter().collect() && warning.is_none());
}

#[tokio::test]
async fn a_second_writer_is_refused_until_the_first_has_gone() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    chat.turn("one", []).await;
    let (sessions, id) = (sessions(&project), only_id(&project));
    assert!(matches!(sessions.open(&id), Err(Error::InUse(_))));
    assert!(matches!(sessions.delete(&id), Err(Error::InUse(_))));
    chat.close().await;
    assert!(sessions.open(&id).is_ok());
}

#[tokio::test]
async fn a_log_that_cannot_be_written_warns_and_catches_up() {
    let project = Project::plain();
    project.write_home(".neo/sessions", "a file where the folder belongs");
    let mut chat = Chat::new(&project);
    chat.turn("one", []).await;
    assert!(chat.notices().starts_with("This conversation is not being saved: /"));
    assert!(chat.events.iter().any(|event| matches!(event, Event::Unsaved { .. })));

    fs::remove_file(project.home.join(".neo/sessions")).unwrap();
    chat.turn("two", []).await;
    chat.close().await;
    assert_eq!(saved(&project).0.messages().len(), 4);
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let project = Project::plain();
    let log = "{\"neo_session\":{\"version\":2,\"more\":1}}\n{\"new\":{}}";
    project.write_home(".neo/sessions/sess_1.jsonl", log);
    let sessions = sessions(&project);
    let error = sessions.open(&sessions.find("1").unwrap()).err().unwrap().to_string();
    assert!(error.ends_with("was saved by a newer Neo (format 2); upgrade to open it"), "{error}");
    assert!(matches!(sessions.list().unwrap().skipped[..], [Error::Newer { .. }]));
    assert_eq!(fs::read_to_string(sessions.folder().join("sess_1.jsonl")).unwrap(), log);
}

struct Compact;

#[async_trait]
impl SlashCommand for Compact {
    fn spec(&self) -> SlashSpec {
        SlashSpec { name: "compact".into(), ..SlashSpec::default() }
    }

    async fn run(&self, _: &str, mut context: SlashContext<'_>) -> Result<Response, BoxError> {
        context.agent()?.compact(None).await?;
        Ok(Response::Text(String::new()))
    }
}

/// A session with every kind of record.
async fn eventful(project: &Project) -> Chat {
    let session = sessions(project).create(&project.root);
    let finish = |agent: Agent| agent.command(Arc::new(Compact)).effort(Some(Effort::High));
    let mut chat = Chat::start(project, session, Limits::default(), finish);
    chat.script([Ok(vec![think("Plan."), say("Writing."), write("a.txt", "one\n")])]);
    let images = vec![Image { format: ImageFormat::Png, base64: "iVBORw0KGgo=".into() }];
    chat.send(Prompt { text: "Tidy up, at length".into(), typed: Some("$tidy".into()), images })
        .await;
    chat.turn("A wrong turn", [shell("echo two > a.txt")]).await;
    chat.slash("/undo both").await;
    let refusal = ProviderError::new(ProviderErrorKind::History(Repair::Images), "bad image");
    chat.script([Err(refusal)]);
    assert_eq!(chat.send("Again").await, Outcome::Done);
    chat.script([Ok(vec![say("We tidied.")])]);
    chat.slash("/compact").await;
    chat
}

#[tokio::test]
async fn repair_and_compaction_survive_a_resume() {
    let project = Project::plain();
    let mut chat = eventful(&project).await;
    let live = chat.next_request().await;
    chat.close().await;
    assert!(live.contains(&"note: Summary:\n\nWe tidied.".into()), "{live:?}");
    assert!(live[0].contains("An image was here"));
    assert_eq!(Chat::resume(&project).next_request().await[..live.len()], live);
}

#[tokio::test]
async fn a_rewind_reaches_back_past_a_compaction() {
    let project = Project::plain();
    let mut chat = eventful(&project).await;
    chat.slash("/undo chat").await;
    let expected = ["user: Tidy up, at length", "neo: Writing.[Ok]", "neo: Done.", "user: next"];
    assert_eq!(chat.next_request().await, expected);
}

/// Never regenerate the sample: it stands for the logs that users already have.
#[test]
fn a_log_of_format_1_always_opens() {
    let sample = include_str!("samples/format-1.jsonl");
    for record in sample.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        // A field that was renamed would be dropped without an error.
        if let Some(saved) = record.pointer("/node/entry") {
            assert_eq!(json!(Entry::deserialize(saved).unwrap()), *saved);
        }
    }
    for log in [sample.into(), format!("\u{feff}{}\r\n", sample.replace('\n', "\r\n"))] {
        let project = Project::plain();
        project.write_home(".neo/sessions/sess_1.jsonl", log);
        let (sessions, id) = (sessions(&project), only_id(&project));
        let resumed = sessions.open(&id).unwrap();
        assert_eq!(resumed.warning, None);
        assert_eq!(resumed.summary, sessions.list().unwrap().sessions[0].summary);
        let conversation = &resumed.conversation;
        insta::allow_duplicates! {
            insta::assert_json_snapshot!(
                "format_1",
                (&resumed.summary, outline(conversation.messages()), conversation.spend())
            );
        }
    }
}
