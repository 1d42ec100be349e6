//! Listing, searching, exporting and switching.

use std::fs;

use neo_core::{Agent, Effort, Event, Response, Status};
use neo_session::{Error, Limits};
use neo_testkit::{Project, say};

use crate::harness::{Chat, only_id, sessions, shell};

async fn converse(project: &Project, prompt: &str, reply: &str) {
    let mut chat = Chat::new(project);
    chat.turn(prompt, [say(reply)]).await;
    chat.close().await;
}

fn last_status(chat: &Chat) -> &Status {
    let mut statuses = chat.events.iter().filter_map(|event| match event {
        Event::Status(status) => Some(status),
        _ => None,
    });
    statuses.next_back().unwrap()
}

#[tokio::test]
async fn the_latest_comes_first_under_a_short_title() {
    let project = Project::plain();
    converse(&project, "first\n\n  one", "Yes.").await;
    converse(&project, &"é".repeat(100), "Yes.").await;
    let sessions = sessions(&project);
    let titles: Vec<_> =
        sessions.in_folder(&project.root).unwrap().map(|it| it.summary.title).collect();
    assert_eq!(titles, [format!("{}…", "é".repeat(79)), "first one".into()]);
    assert_eq!(sessions.in_folder(&project.home).unwrap().count(), 0);
}

#[test]
fn an_id_is_found_by_any_unique_prefix() {
    let project = Project::plain();
    for name in ["sess_ab12.jsonl", "sess_ab34.json", "sess_ab34.jsonl", "../outside.jsonl"] {
        project.write_home(&format!(".neo/sessions/{name}"), "");
    }
    let find = |typed| sessions(&project).find(typed).map(|id| id.to_string());
    assert_eq!(find("sess_ab1").unwrap(), "sess_ab12");
    assert_eq!(find(" ab3 ").unwrap(), "sess_ab34");
    assert!(matches!(find("ab"), Err(Error::Ambiguous { count: 2, .. })));
    for typed in ["", "  ", "zz", "../outside", "a\\b", "a\0"] {
        assert_eq!(find(typed).unwrap_err().to_string(), format!("session not found: {typed}"));
    }
}

#[tokio::test]
async fn search_finds_what_was_said_and_nothing_else() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    let output = format!("printf '{}\\n  a.b\\\\c \"ÉTÉ\"\\t{}'", "x".repeat(60), "y".repeat(60));
    chat.turn("Why (really)?", [shell(&output), say("Because.")]).await;
    let hit =
        |query| sessions(&project).search(query).unwrap().sessions.pop().and_then(|it| it.hit);

    assert_eq!(hit("(REALLY)?").unwrap(), "Why (really)?");
    assert_eq!(hit("because").unwrap(), "Because.");
    let expected = format!("...{} a.b\\c \"ÉTÉ\" {}...", "x".repeat(45), "y".repeat(47));
    assert_eq!(hit("a.b\\c \"été\"").unwrap(), expected);
    for elsewhere in ["You are a test", "parent", "printf", "a.b.c", "xn"] {
        assert_eq!(hit(elsewhere), None, "{elsewhere}");
    }
}

#[tokio::test]
async fn an_export_is_markdown_that_output_cannot_break() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    assert_eq!(
        chat.slash("/export").await,
        Response::Error("there is nothing to export yet".into())
    );
    chat.turn("Show the fence", [shell("echo '```'")]).await;
    let Response::Text(text) = chat.slash("/export").await else { panic!() };
    let markdown = fs::read_to_string(text.strip_prefix("Exported to ").unwrap()).unwrap();
    assert_eq!(markdown, sessions(&project).export(&only_id(&project)).unwrap());
    insta::with_settings!({ filters => [("sess_.*", "[about]")] }, {
        insta::assert_snapshot!(markdown, @"
        # Show the fence

        [about]

        ## You

        Show the fence

        ## Neo

        ✓ **run** ```` echo '```' ````

        ````text
        ```
        ````

        Done.
        ");
    });

    project.write("mine.md", "mine");
    assert!(matches!(chat.slash("/export mine.md").await, Response::Error(_)));
    chat.slash("/export new.md").await;
    assert_eq!(
        (project.read("mine.md"), project.read("new.md")),
        (Some("mine".into()), Some(markdown))
    );
}

#[tokio::test]
async fn the_browser_switches_session_in_place() {
    let project = Project::plain();
    let session = sessions(&project).create(&project.root);
    let think_hard = |agent: Agent| agent.effort(Some(Effort::Max));
    let mut chat = Chat::start(&project, session, Limits::default(), think_hard);
    chat.turn("earlier", [shell("touch a"), say("Touched.")]).await;
    chat.close().await;
    project.write_home(".neo/sessions/sess_go.json", include_str!("samples/go.json"));

    let mut chat = Chat::new(&project);
    chat.turn("later", []).await;
    let Response::Menu(menu) = chat.slash("/sessions").await else { panic!() };
    let [later, earlier] = &menu.choices[..] else { panic!("{menu:?}") };
    assert!(later.current && !earlier.current && earlier.label.ends_with(" earlier"));
    assert_eq!([&earlier.detail, &earlier.summary], ["1 turn · 1 file", "last reply: Touched."]);

    let Response::Menu(all) = chat.slash(&menu.tabs[1].command).await else { panic!() };
    let refusal = "it belongs to /home/ada/shop; open it with: neo resume sess_go";
    assert_eq!(chat.slash(&all.choices[2].command).await, Response::Error(refusal.into()));

    chat.slash(&earlier.command).await;
    assert_eq!(last_status(&chat).effort, Some(Effort::Max));
    let expected = ["user: earlier", "neo: [Ok]", "neo: Touched.", "user: next"];
    assert_eq!(chat.next_request().await, expected);
    chat.slash(&later.command).await;
    assert_eq!(chat.next_request().await, ["user: later", "neo: Done.", "user: next"]);
}

#[tokio::test]
async fn clearing_keeps_the_id_and_can_be_taken_back() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    chat.turn("old", []).await;
    let id = last_status(&chat).session_id.clone();
    chat.slash("/clear").await;
    assert_eq!((last_status(&chat).spend.requests, &last_status(&chat).session_id), (0, &id));
    chat.close().await;

    let mut chat = Chat::resume(&project);
    assert_eq!(chat.next_request().await, ["user: next"]);
    assert_eq!(last_status(&chat).spend.requests, 1);
    assert_eq!(sessions(&project).list().unwrap().sessions[0].summary.title, "next");
    chat.slash("/redo").await;
    assert_eq!(chat.next_request().await, ["user: old", "neo: Done.", "user: next"]);
    assert_eq!(last_status(&chat).spend.requests, 3);
}
