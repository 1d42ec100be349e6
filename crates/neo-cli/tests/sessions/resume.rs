//! Whatever happened, a session resumes with a request that the provider accepts.

use std::collections::HashSet;
use std::fs;
use std::process::Stdio;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use neo_core::{Agent, Credential, Outcome};
use neo_llm::{Catalog, Endpoint, Http};
use neo_session::Sessions;
use neo_testkit::{Action, Dice, MockServer, Project, Reply, call, say, think};
use serde_json::json;

use crate::common::{Finish, neo};
use crate::{bash, resume, start};

#[test]
fn killed_at_any_moment_it_loses_no_step_and_repeats_no_call() {
    let project = Project::plain();
    let (sender, asked) = mpsc::channel();
    let server = MockServer::answering(move |index, request| {
        sender.send(()).ok();
        if request.user_texts().iter().rev().find(|text| text.starts_with("please")).unwrap()
            == "please stop"
        {
            return vec![say("Stopped.")];
        }
        let mark = |name| bash(&format!("echo {name}-{index}. >> ran"));
        vec![
            think("Next."),
            say("Marking."),
            mark("first"),
            Action::Pause(Duration::from_millis(2)),
            mark("second"),
        ]
    });
    let id = start(&project, &server, "please stop");
    asked.recv().unwrap();

    let mut dice = Dice(7);
    for _ in 0..30 {
        let mut command = neo(&project, &server);
        command.args(["run", "--mode=trusted", "--resume", &id, "please work"]);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        for _ in 0..dice.below(3) {
            asked.recv_timeout(Duration::from_secs(60)).unwrap();
        }
        std::thread::sleep(Duration::from_micros(dice.below(40_000) as u64));
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().code(), None, "it ended by itself");
        asked.try_iter().for_each(drop);
    }
    resume(&project, &server, &id, "please stop");

    assert_eq!(server.rejections(), [""; 0]);
    let requests = server.requests();
    let last = requests.iter().max_by_key(|request| request.http.body.len()).unwrap();
    requests.iter().for_each(|request| request.assert_prefix_of(last));
    let ran = project.read("ran").unwrap();
    assert_eq!(ran.lines().collect::<HashSet<_>>().len(), ran.lines().count());
    assert!(ran.lines().all(|mark| last.contains(mark)), "the model was not told of a call");
}

#[tokio::test]
async fn cut_at_any_byte_it_keeps_every_whole_record() {
    let project = Project::plain();
    let server = MockServer::answering(|index, _| match index {
        0 => vec![think("Hm."), say("Said-é-1."), call("missing", json!({}))],
        1 => vec![say("Said-é-2.")],
        _ => vec![say("Ok.")],
    });
    let mut vendor = Catalog::built_in().vendor("anthropic").unwrap().clone();
    vendor.base_url = server.url().parse().unwrap();
    let endpoint = Endpoint::new(vendor, Http::default());
    let provider =
        endpoint.credentials(Arc::new(Credential::key("dummy"))).provider("claude-opus-5");
    let sessions = Sessions::new(&project.home);
    let session = sessions.create(&project.root);
    let mut client = session.attach(Agent::new(provider.clone())).start();
    client.run("Said-é-0.").await;
    client.close().await;
    drop(session);

    let id = sessions.list().unwrap().sessions.remove(0).id;
    let path = sessions.folder().join(format!("{id}.jsonl"));
    let log = fs::read_to_string(&path).unwrap();
    let ends = ["Said-é-0.", "Said-é-1.", "Said-é-2."].map(|text| {
        let start = log.find(text).unwrap();
        (text, start + log[start..].find('\n').unwrap())
    });
    for cut in 0..=log.len() {
        fs::write(&path, &log.as_bytes()[..cut]).unwrap();
        assert_eq!(sessions.list().unwrap().sessions.len(), 1);
        let resumed = sessions.open(&id).unwrap();
        let is_whole = cut == 0 || log.as_bytes()[cut - 1..].iter().take(2).any(|&it| it == b'\n');
        assert_eq!(resumed.warning.is_none(), is_whole, "cut at {cut}");
        let mut client = Agent::new(provider.clone()).resume(resumed.conversation).start();
        assert_eq!(client.run("Go on.").await.outcome, Outcome::Done, "cut at {cut}");
    }
    assert_eq!(server.rejections(), [""; 0]);
    for (cut, request) in server.requests()[2..].iter().enumerate() {
        assert!(ends.iter().all(|(text, end)| request.contains(text) == (cut >= *end)), "{cut}");
    }
}

#[test]
fn each_request_is_a_prefix_of_the_next_through_200_steps_and_a_resume() {
    let project = Project::repository();
    project.write("AGENTS.md", "Be brief.");
    let server = MockServer::answering(|index, _| match index {
        200 | 202 => vec![say("Done.")],
        _ if index % 50 == 1 => vec![think("Hm."), bash(&format!("touch {index}"))],
        _ => vec![call("glob", json!({ "pattern": index.to_string() }))],
    });
    let id = start(&project, &server, "Work");
    project.write("AGENTS.md", "Be thorough.");
    resume(&project, &server, &id, "More");
    server.assert_prefixes();
    assert_eq!(server.requests().len(), 203);
    assert!(server.requests()[202].contains("Be thorough."));
}

#[test]
fn a_compaction_survives_a_resume() {
    let project = Project::plain();
    let server = MockServer::new([
        Reply::from(vec![bash("seq 1000 3000")]),
        Reply::error(
            400,
            "invalid_request_error",
            "prompt is too long: 300000 tokens > 200000 maximum",
        ),
        vec![say("We counted.")].into(),
        vec![think("Hm."), say("Done.")].into(),
        vec![say("Still done.")].into(),
    ]);
    let id = start(&project, &server, "Do not touch api.rs");
    resume(&project, &server, &id, "And now?");
    let [.., compacted, resumed] = &server.requests()[..] else { panic!() };
    compacted.assert_prefix_of(resumed);
    assert!(resumed.contains("We counted.") && resumed.contains("Do not touch api.rs"));
    assert!(resumed.contains("2999") && !resumed.contains("2001"), "only its ends should stay");
}

#[test]
fn a_refused_image_or_signature_stays_repaired_after_a_resume() {
    let gif =
        b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
    let refusals = [
        ("\"type\":\"image\"", "messages.2.content.0.image.source.base64: Could not process image"),
        ("\"signature\"", "messages.1.content.0: Invalid `signature` in `thinking` block"),
    ];
    for (culprit, refusal) in refusals {
        let project = Project::plain();
        project.write("dot.gif", gif);
        let server = MockServer::answering(move |index, request| match index {
            0 => vec![think("Look."), call("read_file", json!({ "path": "dot.gif" }))].into(),
            2.. if request.body.to_string().contains(culprit) => {
                Reply::error(400, "invalid_request_error", refusal)
            }
            _ => vec![say("A dot.")].into(),
        });
        let id = start(&project, &server, "Look");
        assert!(resume(&project, &server, &id, "Again").stderr.contains("Trying again without"));
        assert_eq!(resume(&project, &server, &id, "Once more").stdout, "A dot.\n");
        let [_, _, _, repaired, resumed] = &server.requests()[..] else { panic!("{culprit}") };
        repaired.assert_prefix_of(resumed);
    }
}

#[test]
fn a_second_process_is_refused() {
    let project = Project::plain();
    let server = MockServer::new([vec![say("Hi.")]]);
    let id = start(&project, &server, "Hello");
    let sessions = Sessions::new(&project.home.join(".neo"));
    let _open = sessions.open(&sessions.find(&id).unwrap()).unwrap();
    let second = neo(&project, &server).finish(["run", "--resume", &id, "Me too"]);
    assert!(second.code == 1 && second.stderr.contains("is open in another Neo"), "{second:?}");
}

#[test]
fn a_new_day_and_a_new_file_leave_the_prefix_alone() {
    let (project, server) = (Project::repository(), MockServer::answering(|_, _| vec![say("Ok.")]));
    // These two zones are more than a day apart.
    let mut first = neo(&project, &server);
    let first = first.env("TZ", "WEST12").finish(["run", "--save", "--json", "One"]).json();
    project.write("new.txt", "");
    let id = first["session_id"].as_str().unwrap();
    neo(&project, &server).env("TZ", "EAST-14").finish(["run", "--resume", id, "Two"]).success();
    server.assert_prefixes();
    assert!(server.requests()[1].user_texts().concat().contains("Date: 20"));
}

#[test]
fn what_the_user_changed_while_the_session_lay_saved_is_not_overwritten_unseen() {
    let project = Project::plain();
    project.write("read", "old").write("edited", "old").write("same", "old");
    let read = |path| call("read_file", json!({ "path": path }));
    let write = |path| call("write_file", json!({ "path": path, "content": "new" }));
    let edit = call("edit_file", json!({"path": "edited", "old_string": "old", "new_string": "a"}));
    let server = MockServer::new([
        vec![read("./read"), write("written"), edit, read("same"), write("own")],
        vec![say("Done.")],
        ["read", "written", "edited", "same", "own"].map(write).into(),
        vec![read("read"), write("read")],
        vec![say("Done.")],
    ]);
    let id = start(&project, &server, "Look");
    project.write("read", "mine").write("written", "mine").write("edited", "mine");
    resume(&project, &server, &id, "Rewrite");

    let results = server.requests()[3].tool_results();
    let refused: Vec<_> = results[5..].iter().map(|it| it.contains("Read it again")).collect();
    assert_eq!(refused, [true, true, true, false, false]);
    let texts = ["read", "written", "edited"].map(|path| project.read(path).unwrap());
    assert_eq!(texts, ["new", "mine", "mine"]);
}

#[test]
fn a_file_that_was_read_before_a_compaction_is_guarded_too() {
    let project = Project::plain();
    project.write("notes", "old");
    let server = MockServer::new([
        Reply::from(vec![call("read_file", json!({ "path": "notes" }))]),
        vec![bash("true")].into(),
        Reply::error(400, "invalid_request_error", "prompt is too long"),
        vec![say("A summary.")].into(),
        vec![say("Done.")].into(),
        vec![call("write_file", json!({ "path": "notes", "content": "new" }))].into(),
        vec![say("Done.")].into(),
    ]);
    let id = start(&project, &server, "Look");
    project.write("notes", "mine");
    resume(&project, &server, &id, "Rewrite");

    let results = server.requests()[6].tool_results();
    assert!(!results.contains(&"old".into()), "the read was not compacted away");
    assert!(results.last().unwrap().contains("Read it again"));
    assert_eq!(project.read("notes").unwrap(), "mine");
}
