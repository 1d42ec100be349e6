//! How turns go and how they end.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use insta::assert_snapshot;
use neo_core::{
    BoxError, Command, CostLimit, Event, Outcome, RepeatGuard, Response, SlashCommand,
    SlashContext, SlashSpec, Stop, async_trait,
};
use neo_testkit::{Action, ScriptedProvider, say, think};
use serde_json::json;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_turn_alternates_model_and_tools_and_reports_each_move() {
    let provider =
        ScriptedProvider::new([vec![think("hm"), say("Looking."), read("a")], vec![say("Done.")]]);
    let mut types = Vec::new();
    let end = agent(&provider)
        .0
        .start()
        .run_with("go", |event| {
            let json = serde_json::to_value(event).unwrap();
            assert_eq!(&serde_json::from_value::<Event>(json.clone()).unwrap(), event);
            types.push(json["type"].as_str().unwrap().to_owned());
        })
        .await;

    assert_eq!((end.outcome, end.answer.as_str(), end.spend.requests), (Outcome::Done, "Done.", 2));
    assert_snapshot!(types.join(" "), @"status commands turn_started prompt request thinking text drafting call_started call_finished status request text status status turn_ended");
    assert_snapshot!(last_request(&provider), @r#"
    user: go
    step: thinks "hm" | "Looking." | did a
    "#);
    assert_snapshot!(provider.requests()[0].tools[0].input_schema, @r#"{"type":"object","properties":{"name":{"type":"string","description":"What to work on."},"writes":{"type":"boolean"}},"required":["name"]}"#);
}

#[tokio::test(start_paused = true)]
async fn a_retry_leaves_no_trace_of_the_failed_attempt() {
    let provider =
        ScriptedProvider::new([vec![say("Hal"), write("a"), Action::Cut, say("Hello.")]]);
    let (agent, work) = agent(&provider);
    let store = Arc::new(Memory::default());
    let end = agent.store(store.clone()).start().run("go").await;

    assert_eq!((end.spend.requests, work.starts().as_str()), (1, ""));
    assert_eq!(outline(store.conversation().messages()), "user: go\nstep: \"Hello.\"");
}

#[tokio::test(start_paused = true)]
async fn a_refusal_runs_no_waiting_call_and_is_not_a_finish() {
    let refusal = Action::Stop(Stop::Refused("no".into()));
    let provider = ScriptedProvider::new([vec![say("Well"), write("a"), refusal]]);
    let (agent, work) = agent(&provider);
    assert_eq!(agent.start().run("go").await.outcome, Outcome::Refused("no".into()));
    assert_eq!(work.starts(), "");
}

#[tokio::test(start_paused = true)]
async fn a_cut_off_answer_fails_keeps_its_text_and_can_be_continued() {
    let provider = ScriptedProvider::new([
        vec![say("First half"), Action::Stop(Stop::OutputLimit)],
        vec![say("rest")],
    ]);
    let mut client = agent(&provider).0.start();
    let end = client.run("go").await;
    assert!(matches!(end.outcome, Outcome::Failed(_)));
    assert_eq!(end.answer, "First half");

    client.send(Command::Continue);
    assert_eq!(turn_end(&mut client).await.outcome, Outcome::Done);
    assert_snapshot!(last_request(&provider), @r#"
    user: go
    step: "First half"
    note: Continue from where you stopped.
    "#);
}

#[tokio::test(start_paused = true)]
async fn a_paused_reply_is_sent_back_as_it_is() {
    let provider = ScriptedProvider::new([
        vec![say("Searching"), Action::Stop(Stop::Paused)],
        vec![say("Found")],
    ]);
    assert_eq!(agent(&provider).0.start().run("go").await.answer, "Found");
    assert_eq!(last_request(&provider), "user: go\nstep: \"Searching\"");
}

#[tokio::test(start_paused = true)]
async fn an_empty_reply_never_enters_the_history() {
    let provider = ScriptedProvider::new([vec![think("hm"), say(" \n")], vec![say("ok")]]);
    let mut client = agent(&provider).0.start();
    client.run("one").await;
    client.run("two").await;
    assert_eq!(last_request(&provider), "user: one\nuser: two");
}

#[tokio::test(start_paused = true)]
async fn limits_halt_a_turn_that_would_not_end() {
    let endless = || ScriptedProvider::answering(|_, _| Ok(vec![read("error")]));
    let agents = [
        agent(&endless()).0.max_requests(3),
        agent(&endless()).0.layer(Arc::new(CostLimit(0.035))),
        agent(&endless()).0.layer(Arc::new(RepeatGuard)),
    ];
    let mut report = Vec::new();
    for agent in agents {
        let end = agent.start().run("go").await;
        report.push(format!("{} requests: {:?}", end.spend.requests, end.outcome));
    }
    assert_snapshot!(report.join("\n"), @r#"
    3 requests: Halted("the turn reached its limit of 3 requests")
    4 requests: Halted("the turn has cost $0.0400; its limit is $0.035")
    5 requests: Halted("the same `work` call failed 5 times in a row: it broke")
    "#);
}

#[tokio::test(start_paused = true)]
async fn a_call_by_the_user_stays_out_of_the_conversation() {
    let provider = ScriptedProvider::new([vec![say("ok")]]);
    let (agent, work) = agent(&provider);
    let mut client = agent.start();
    client.send(Command::Call {
        name: "work".into(),
        input: json!({"name": "mine", "writes": true}),
    });
    assert_eq!(turn_end(&mut client).await.outcome, Outcome::Done);
    client.run("go").await;
    assert_eq!((work.starts().as_str(), last_request(&provider).as_str()), ("mine@0", "user: go"));
}

#[tokio::test(start_paused = true)]
async fn a_failing_store_warns_once_and_holds_up_a_quit_until_it_works() {
    let store = Arc::new(Memory::default());
    store.full.store(true, Ordering::Relaxed);
    let provider = ScriptedProvider::new([vec![say("ok")]]);
    let mut client = agent(&provider).0.store(store.clone()).start();
    let mut warnings = 0;
    client
        .run_with("go", |event| warnings += u32::from(matches!(event, Event::Notice { .. })))
        .await;
    assert_eq!(warnings, 1);

    client.send(Command::Quit);
    assert!(matches!(client.next_event().await, Some(Event::Unsaved { .. })));
    store.full.store(false, Ordering::Relaxed);
    client.send(Command::Quit);
    assert_eq!(client.next_event().await, None);
}

/// `/test look` only looks, `/test change` needs the agent, and anything else is a prompt.
struct TestCommand;

#[async_trait]
impl SlashCommand for TestCommand {
    fn spec(&self) -> SlashSpec {
        SlashSpec { name: "test".into(), ..SlashSpec::default() }
    }

    async fn run(&self, args: &str, mut context: SlashContext<'_>) -> Result<Response, BoxError> {
        Ok(match args {
            "look" => Response::Text(context.link.status().origin.model),
            "change" => {
                Response::Text(context.agent()?.conversation().messages().len().to_string())
            }
            prompt => Response::Prompt(prompt.into()),
        })
    }
}

#[tokio::test(start_paused = true)]
async fn slash_commands_that_only_look_also_run_during_a_turn() {
    let provider = ScriptedProvider::new([vec![read("a")], vec![say("ok")]]);
    let mut client = agent(&provider).0.command(Arc::new(TestCommand)).start();
    let mut responses = Vec::new();
    for (name, args) in
        [("test", "change"), ("nope", ""), ("test", " go "), ("test", "look"), ("test", "change")]
    {
        client.send(Command::Slash { name: name.into(), args: args.into() });
        let response =
            |event| if let Event::Response { response } = event { Some(response) } else { None };
        responses.push(serde_json::to_string(&until(&mut client, response).await).unwrap());
    }
    assert_eq!(turn_end(&mut client).await.answer, "ok");
    assert_snapshot!(responses.join("\n"), @r#"
    {"text":"0"}
    {"error":"there is no /nope; /help lists the commands"}
    {"prompt":{"text":"go"}}
    {"text":"script-1"}
    {"error":"this command needs an idle session; stop the turn or wait for it to end"}
    "#);
}

#[tokio::test(start_paused = true)]
async fn slash_commands_do_not_wait_for_a_call_by_the_user() {
    let mut client = agent(&ScriptedProvider::new([])).0.command(Arc::new(TestCommand)).start();
    client.send(Command::Call { name: "work".into(), input: json!({"name": "mine"}) });
    client.send(Command::Slash { name: "test".into(), args: "look".into() });
    let first_to_end = until(&mut client, |event| match event {
        Event::Response { .. } => Some("the command"),
        Event::TurnEnded(_) => Some("the call"),
        _ => None,
    });
    assert_eq!(first_to_end.await, "the command");
}
