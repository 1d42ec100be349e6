//! When calls start, and what bad ones are told.

use std::sync::Arc;

use insta::assert_snapshot;
use neo_core::{Message, Outcome, Stop};
use neo_testkit::{Action, ScriptedProvider, call, say, think};
use serde_json::json;

use crate::support::*;

/// Plays one reply, and returns when each call started and the history that followed.
async fn play(reply: Vec<Action>, undoable: bool) -> (String, String) {
    let provider = ScriptedProvider::new([reply, vec![say("ok")]]);
    let (agent, work) = agent(&provider);
    let agent = if undoable { agent.layer(Arc::new(Undoable)) } else { agent };
    assert_eq!(agent.start().run("go").await.outcome, Outcome::Done);
    (work.starts(), last_request(&provider))
}

#[tokio::test(start_paused = true)]
async fn reads_share_time_and_anything_else_runs_alone_in_order() {
    let (starts, history) =
        play(vec![read("a"), read("b"), write("c"), write("d"), read("e")], false).await;
    assert_eq!(starts, "a@0 b@0 c@1 d@2 e@3");
    assert_eq!(history, "user: go\nstep: did a | did b | did c | did d | did e");
}

#[tokio::test(start_paused = true)]
async fn at_most_eight_reads_run_at_once() {
    let (starts, _) = play((0..10).map(|n| read(&n.to_string())).collect(), false).await;
    assert_eq!(starts, "0@0 1@0 2@0 3@0 4@0 5@0 6@0 7@0 8@1 9@1");
}

#[tokio::test(start_paused = true)]
async fn only_calls_that_can_do_no_lasting_harm_start_while_the_reply_streams() {
    let reply = || vec![read("a"), pause(5), write("b"), pause(5), read("c"), pause(5)];
    assert_eq!(play(reply(), false).await.0, "a@0 b@15 c@16");
    assert_eq!(play(reply(), true).await.0, "a@0 b@5 c@10");
}

#[tokio::test(start_paused = true)]
async fn a_request_is_never_sent_again_once_a_call_has_started() {
    let broken = vec![
        think("a"),
        write("a"),
        think("b"),
        write("b"),
        Action::Pause(std::time::Duration::from_millis(500)),
        Action::Cut,
        write("again"),
    ];
    let (starts, history) = play(broken, true).await;
    assert_eq!(starts, "a@0");
    assert_eq!(history, "user: go\nstep: thinks \"a\" | did a");
}

#[tokio::test(start_paused = true)]
async fn the_user_hears_of_a_broken_reply_that_is_not_retried() {
    let provider = ScriptedProvider::new([vec![read("a"), pause(2), Action::Cut], vec![]]);
    let mut client = agent(&provider).0.start();
    client.send(neo_core::Command::Prompt("go".into()));
    let notice = until(&mut client, |event| match event {
        neo_core::Event::Notice { text, .. } => Some(text),
        neo_core::Event::TurnEnded(_) => Some(String::new()),
        _ => None,
    });
    assert_eq!(notice.await, "Carrying on from the calls that had started: the connection broke");
}

#[tokio::test(start_paused = true)]
async fn bad_calls_get_results_that_the_model_can_act_on() {
    let reply = vec![
        call("wrok", json!({})),
        call("work", json!({})),
        call("work", json!({"name": 7})),
        call("work", json!("{\"name\": ")),
        read("error"),
        read("panic"),
    ];
    assert_snapshot!(play(reply, false).await.1.replace(" | ", "\n"), @"
    user: go
    step: Failed: There is no tool `wrok`. The tools are: work.
    Failed: Invalid arguments: missing field `name`.
    Failed: Invalid arguments: name: invalid type: integer `7`, expected a string.
    Failed: The arguments are not a valid JSON object. Send the call again.
    Failed: it broke
    Failed: The tool crashed; its work may be half done.
    ");
}

#[tokio::test(start_paused = true)]
async fn a_call_cut_off_by_the_output_limit_does_not_run() {
    let reply =
        vec![write("a"), call("work", json!("{\"name\": \"b")), Action::Stop(Stop::OutputLimit)];
    let (starts, history) = play(reply, true).await;
    assert_eq!(starts, "a@0");
    assert!(history.contains("smaller pieces"), "{history}");
}

#[tokio::test(start_paused = true)]
async fn a_huge_result_is_cut_and_says_so() {
    let (_, history) = play(vec![read("huge")], false).await;
    assert!(history.len() < 257 * 1024 && history.contains("of 600000 bytes cut"));
}

#[tokio::test(start_paused = true)]
async fn a_repeated_call_runs_once_and_clashing_ids_are_replaced() {
    let with_id = |id: &str, name: &str| Action::Call {
        id: Some(id.into()),
        name: "work".into(),
        input: json!({"name": name}),
    };
    let provider = ScriptedProvider::new([
        vec![
            with_id("x", "a"),
            with_id("x", "a"),
            with_id("x", "b"),
            with_id("", "c"),
            with_id("", "c"),
        ],
        vec![with_id("x", "d")],
        vec![say("ok")],
    ]);
    let (agent, work) = agent(&provider);
    agent.start().run("go").await;

    assert_eq!(work.starts(), "a@0 b@0 c@0 c@0 d@1");
    let history = provider.requests().pop().unwrap().messages;
    let steps = history
        .iter()
        .filter_map(|message| if let Message::Step(step) = message { Some(step) } else { None });
    let ids: Vec<_> = steps.flat_map(|step| step.tool_uses()).map(|used| &used.call.id).collect();
    assert_eq!(ids, ["x", "call_0_1", "call_0_2", "call_0_3", "call_1_0"]);
}
