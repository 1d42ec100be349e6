//! What layers can do to a turn.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use insta::assert_snapshot;
use neo_core::{
    Answer, Call, Command, Event, Halt, Layer, Note, Outcome, Prompt, Terms, ToolResult, Turn,
    Verdict, async_trait,
};
use neo_testkit::{ScriptedProvider, say};

use crate::support::*;

/// Denies `secret`, and asks about other writes until told "always".
#[derive(Default)]
struct Gate {
    granted: AtomicBool,
}

#[async_trait]
impl Layer for Gate {
    async fn judge(&self, call: &Call, _: &mut Terms) -> Verdict {
        if call.plan.label.subject == "secret" {
            Verdict::Deny("Not that one.".into())
        } else if call.plan.only_reads() || self.granted.load(Ordering::Relaxed) {
            Verdict::Allow
        } else {
            Verdict::Ask { title: "Write?".into(), reason: None, grant: Some("writes".into()) }
        }
    }

    async fn grant(&self, _: &Call) {
        self.granted.store(true, Ordering::Relaxed);
    }
}

#[tokio::test(start_paused = true)]
async fn questions_wait_for_the_whole_reply_and_their_answers_hold() {
    let reply = vec![write("a"), write("b"), write("c"), write("d"), write("secret"), pause(5)];
    let provider = ScriptedProvider::new([reply, vec![say("ok")]]);
    let (agent, work) = agent(&provider);
    let mut client = agent.layer(Arc::new(Undoable)).layer(Arc::new(Gate::default())).start();
    client.send(Command::Prompt("go".into()));
    for answer in [Answer::No, Answer::Yes, Answer::Always] {
        let id = until(&mut client, |event| {
            if let Event::Question(asked) = event { Some(asked.id) } else { None }
        })
        .await;
        client.send(Command::Answer { id, answer });
    }
    turn_end(&mut client).await;
    assert_eq!(work.starts(), "b@5 c@6 d@7");
    assert_snapshot!(last_request(&provider), @"
    user: go
    step: Denied: The user declined this call. Do not try to get around that. | did b | did c | did d | Denied: Not that one.
    ");
}

#[tokio::test(start_paused = true)]
async fn a_cancel_closes_an_open_question() {
    let provider = ScriptedProvider::new([vec![write("a")]]);
    let (agent, work) = agent(&provider);
    let mut client = agent.layer(Arc::new(Gate::default())).start();
    client.send(Command::Prompt("go".into()));
    until(&mut client, |event| matches!(event, Event::Question(_)).then_some(())).await;
    client.send(Command::Cancel);
    assert_eq!(turn_end(&mut client).await.outcome, Outcome::Cancelled);
    assert_eq!(work.starts(), "");
}

struct Meddler;

#[async_trait]
impl Layer for Meddler {
    async fn on_prompt(&self, prompt: &mut Prompt, _: Turn<'_>) -> Result<Vec<Note>, Halt> {
        if prompt.text == "forbidden" {
            return Err(Halt("not sent".into()));
        }
        prompt.text = prompt.text.to_uppercase();
        Ok(vec![Note::new("context")])
    }

    async fn after_call(&self, _: &Call, _: &Terms, result: &mut ToolResult) {
        result.text += " (seen)";
    }

    async fn before_stop(&self, turn: Turn<'_>) -> Result<Option<Note>, Halt> {
        Ok((turn.spend.requests < 3).then(|| Note::new("not yet")))
    }
}

#[tokio::test(start_paused = true)]
async fn a_layer_can_block_and_rewrite_prompts_change_results_and_send_the_model_back() {
    let provider = ScriptedProvider::new([vec![read("a")], vec![say("Done?")], vec![say("Done.")]]);
    let mut client = agent(&provider).0.layer(Arc::new(Meddler)).start();
    assert_eq!(client.run("forbidden").await.outcome, Outcome::Halted("not sent".into()));
    assert_eq!(client.run("go").await.answer, "Done.");
    assert_snapshot!(last_request(&provider), @r#"
    user: GO
    note: context
    step: did a (seen)
    step: "Done?"
    note: not yet
    "#);
}

/// Wakes the agent whenever a call has its result.
struct Alarm;

impl Layer for Alarm {
    fn on_result(&self, _: &neo_core::ToolUse, link: &neo_core::Link) {
        link.wake(Note::new("News."));
    }
}

#[tokio::test(start_paused = true)]
async fn a_wake_during_a_turn_opens_the_next_one() {
    let provider = ScriptedProvider::new([vec![write("a")], vec![say("ok")], vec![say("noted")]]);
    let mut client = agent(&provider).0.layer(Arc::new(Alarm)).start();
    assert_eq!(client.run("go").await.answer, "ok");
    assert_eq!(turn_end(&mut client).await.answer, "noted");
    assert_snapshot!(last_request(&provider), @r#"
    user: go
    step: did a
    step: "ok"
    note: News.
    "#);
}
