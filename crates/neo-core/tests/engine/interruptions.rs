//! Cancelling, steering and dying.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use insta::assert_snapshot;
use neo_core::{
    Answer, BoxError, Command, Conversation, Event, Layer, Message, Outcome, Part, Question,
    Response, SlashCommand, SlashContext, SlashSpec, Spend, Stop, Turn, async_trait,
};
use neo_testkit::{Action, ScriptedProvider, say, think};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_cancel_answers_every_call_of_the_reply() {
    let provider =
        ScriptedProvider::new([vec![write("a"), write("endless"), write("c")], vec![say("ok")]]);
    let mut client = agent(&provider).0.start();
    client.send(Command::Prompt("go".into()));
    call_started(&mut client, "endless").await;
    client.send(Command::Cancel);
    assert_eq!(turn_end(&mut client).await.outcome, Outcome::Cancelled);

    client.run("next").await;
    assert_snapshot!(last_request(&provider), @"
    user: go
    step: did a | Cancelled: Cancelled; its work may be half done. | Cancelled: Cancelled before it started.
    user: next
    ");
}

#[tokio::test(start_paused = true)]
async fn a_cancel_in_the_stream_keeps_only_text_and_hands_steering_back() {
    let provider = ScriptedProvider::new([
        vec![think("hm"), say("So far"), write("a"), Action::Stall],
        vec![say("ok")],
    ]);
    let mut client = agent(&provider).0.start();
    client.send(Command::Prompt("go".into()));
    until(&mut client, |event| matches!(event, Event::Text { .. }).then_some(())).await;
    client.send(Command::Prompt("unsent".into()));
    client.send(Command::Cancel);
    let returned = until(&mut client, |event| {
        if let Event::Returned { prompts } = event { Some(prompts) } else { None }
    });
    assert_eq!(returned.await, ["unsent".into()]);
    assert_eq!(turn_end(&mut client).await.answer, "So far");

    client.run("next").await;
    assert_eq!(last_request(&provider), "user: go\nstep: \"So far\"\nuser: next");
}

#[tokio::test(start_paused = true)]
async fn steering_lets_the_running_call_finish_and_skips_the_rest() {
    let provider = ScriptedProvider::new([vec![write("a"), write("b")], vec![say("ok")]]);
    let mut client = agent(&provider).0.start();
    client.send(Command::Prompt("go".into()));
    call_started(&mut client, "a").await;
    client.send(Command::Prompt("first".into()));
    client.send(Command::Prompt("second".into()));
    assert_eq!(turn_end(&mut client).await.outcome, Outcome::Done);
    assert_snapshot!(last_request(&provider), @"
    user: go
    step: did a | Skipped: Skipped, because the user sent a new message before it started.
    user: first
    user: second
    ");
}

#[tokio::test(start_paused = true)]
async fn steering_that_arrives_as_the_model_finishes_extends_the_turn() {
    let provider = ScriptedProvider::new([vec![say("Done."), pause(1)], vec![say("That too.")]]);
    let mut client = agent(&provider).0.start();
    client.send(Command::Prompt("go".into()));
    until(&mut client, |event| matches!(event, Event::Text { .. }).then_some(())).await;
    client.send(Command::Prompt("also".into()));
    assert_eq!(turn_end(&mut client).await.answer, "That too.");
}

#[tokio::test(start_paused = true)]
async fn a_call_left_by_a_dead_process_is_answered_and_not_run_again() {
    let store = Arc::new(Memory::default());
    let provider = ScriptedProvider::new([vec![write("endless")], vec![say("ok")]]);
    let mut dying = agent(&provider).0.store(store.clone()).start();
    dying.send(Command::Prompt("go".into()));
    call_started(&mut dying, "endless").await;

    let (agent, work) = agent(&provider);
    agent.resume(store.conversation()).store(store.clone()).start().run("next").await;
    assert_eq!(work.starts(), "");
    assert_snapshot!(last_request(&provider), @"
    user: go
    step: Unknown: Neo stopped while this call was running, so its outcome is unknown. Check what it did before you repeat it.
    user: next
    ");
    let resumed_again = outline(store.conversation().messages());
    assert!(resumed_again.starts_with(&last_request(&provider)), "{resumed_again}");
}

/// Takes a second to end a turn, and spends a dollar on it.
struct SlowToEnd;

#[async_trait]
impl Layer for SlowToEnd {
    async fn after_turn(&self, _: &Outcome, turn: Turn<'_>) {
        turn.link.inform("ending");
        tokio::time::sleep(Duration::from_secs(1)).await;
        turn.link.charge(Spend { requests: 1, cost_usd: Some(1.0), ..Spend::default() });
    }
}

#[tokio::test(start_paused = true)]
async fn steering_that_came_as_the_turn_ended_does_not_outlive_a_cancel_or_a_quit() {
    for stop in [Command::Cancel, Command::Quit] {
        let provider = ScriptedProvider::new([vec![say("Done.")]]);
        let mut client = agent(&provider).0.layer(Arc::new(SlowToEnd)).start();
        client.send(Command::Prompt("go".into()));
        until(&mut client, |event| matches!(event, Event::Notice { .. }).then_some(())).await;
        client.send(Command::Prompt("late".into()));
        client.send(stop);
        until(&mut client, |event| matches!(event, Event::Returned { .. }).then_some(())).await;
        client.close().await;
        assert_eq!(provider.requests().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_layer_spends_after_the_last_request_is_counted() {
    let (provider, store) =
        (ScriptedProvider::new([vec![say("Done.")]]), Arc::new(Memory::default()));
    let mut client = agent(&provider).0.layer(Arc::new(SlowToEnd)).store(store.clone()).start();
    let spend = client.run("go").await.spend;
    assert_eq!((spend.cost_usd, store.conversation().spend()), (Some(1.01), spend));
}

/// Asks a question, and then has a prompt run whatever the answer.
struct Asks;

#[async_trait]
impl SlashCommand for Asks {
    fn spec(&self) -> SlashSpec {
        SlashSpec::new("asks", "", "")
    }

    async fn run(&self, _: &str, context: SlashContext<'_>) -> Result<Response, BoxError> {
        Ok(Response::Prompt(format!("{:?}", context.link.ask(Question::default()).await).into()))
    }
}

#[tokio::test(start_paused = true)]
async fn a_slash_command_that_outlasts_its_turn_can_still_be_answered_or_cancelled() {
    for (reply, expected) in [
        (Command::Answer { id: 1, answer: Answer::Yes }, Response::Prompt("Yes".into())),
        (Command::Cancel, Response::Draft("No".into())),
    ] {
        let provider = ScriptedProvider::answering(|_, _| Ok(vec![pause(1), say("Done.")]));
        let mut client = agent(&provider).0.command(Arc::new(Asks)).start();
        client.send(Command::Prompt("go".into()));
        client.send(Command::Slash { name: "asks".into(), args: String::new() });
        turn_end(&mut client).await;
        client.send(reply);
        let response =
            |event| if let Event::Response { response } = event { Some(response) } else { None };
        assert_eq!(until(&mut client, response).await, expected);
    }
}

fn assert_valid(messages: &[Message]) {
    assert!(!matches!(messages.first(), Some(Message::Step(_))));
    let mut ids = HashSet::new();
    for message in messages {
        if let Message::Step(step) = message {
            let is_sent = |part: &&Part| !matches!(part, Part::Text { text, .. } if text == " ");
            let last = step.parts.iter().rfind(is_sent);
            assert!(!matches!(last, None | Some(Part::Thinking { .. })));
            assert!(step.tool_uses().all(|used| ids.insert(used.call.id.clone())));
        }
    }
}

fn any_action() -> impl Strategy<Value = Action> {
    prop::sample::select(vec![
        say("text"),
        say(" "),
        think("hm"),
        read("a"),
        write("b"),
        pause(1),
        Action::Cut,
        Action::Stop(Stop::OutputLimit),
        Action::Stop(Stop::Refused("no".into())),
    ])
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_happens_each_request_is_valid_and_extends_the_last(
        replies in prop::collection::vec(prop::collection::vec(any_action(), 0..6), 1..6),
        commands in prop::collection::vec((0..2_500u64, 0..3u8), 0..8),
        lost in any::<prop::sample::Index>(),
    ) {
        let provider = ScriptedProvider::answering(move |n, _| Ok(replies.get(n).cloned().unwrap_or_default()));
        let store = Arc::new(Memory::default());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        runtime.unwrap().block_on(async {
            let client = agent(&provider).0.layer(Arc::new(Undoable)).store(store.clone()).start();
            client.send(Command::Prompt("go".into()));
            for (wait, command) in commands {
                tokio::time::sleep(Duration::from_millis(wait)).await;
                client.send([Command::Cancel, Command::Continue, Command::Prompt("more".into())][command as usize].clone());
            }
            tokio::time::sleep(Duration::from_secs(3)).await;
            client.close().await;
        });

        let mut histories: Vec<_> = provider.requests().into_iter().map(|request| request.messages).collect();
        histories.push(store.conversation().messages().to_vec());
        histories.iter().for_each(|history| assert_valid(history));
        prop_assert!(histories.windows(2).all(|pair| pair[1].starts_with(&pair[0])));

        let mut damaged = store.entries();
        if !damaged.is_empty() {
            damaged.remove(lost.index(damaged.len()));
        }
        assert_valid(Conversation::from_iter(damaged).messages());
    }
}
