//! Streams that no server should send.

use neo_core::{Entry, Part, ToolResult};
use neo_testkit::{Dice, MockServer, Reply, call, say, think};
use serde_json::{Value, json};

use crate::support::*;

/// Checks that a reply would come back from a session's log as it went in.
fn assert_can_be_saved(adapter: Adapter, heard: Heard) {
    let entry = Entry::Message(adapter.step(heard.parts, &ToolResult::ok("ok")));
    let line = json!({"node": {"entry": entry}}).to_string();
    let mut record: Value = serde_json::from_str(&line).unwrap();
    assert_eq!(serde_json::from_value::<Entry>(record["node"]["entry"].take()).unwrap(), entry);
}

/// The events of an ordinary reply.
async fn events(adapter: Adapter) -> Value {
    let reply = vec![think("Hm."), say("Hello."), echo("a"), call("echo", json!({}))];
    let server = MockServer::answering(move |_, _| reply.clone());
    greet(&*adapter.provider(&server)).await;
    let sent = server.requests().remove(0).http;
    let client = neo_llm::Http::default().client(&server.url()).await.unwrap();
    let mut again = client.post(server.url() + &sent.target).body(sent.body);
    for (name, value) in sent.headers {
        again = again.header(name, value);
    }
    let stream = again.send().await.unwrap().text().await.unwrap();
    let data = stream.lines().filter_map(|line| line.strip_prefix("data: "));
    data.filter_map(|event| serde_json::from_str::<Value>(event).ok()).collect()
}

#[tokio::test]
async fn any_events_end_in_an_inert_error_or_a_reply_that_can_be_saved() {
    for adapter in [ANTHROPIC, OPENAI, OPENROUTER, GOOGLE] {
        let events = events(adapter).await;
        let server = MockServer::answering(move |index, _| {
            let (mut dice, mut events) = (Dice(index as u64), events.clone());
            (0..=dice.below(8)).for_each(|_| dice.mangle(&mut events));
            Reply::events(events.as_array().unwrap().clone())
        });
        let (provider, mut replies) = (adapter.provider(&server), 0);
        for _ in 0..300 {
            let heard = greet(&*provider).await;
            match &heard.end {
                Ok(_) => {
                    replies += 1;
                    assert_can_be_saved(adapter, heard);
                }
                Err(error) => assert!(!error.to_string().contains(char::is_control), "{error:?}"),
            }
        }
        assert!(replies > 100, "{adapter:?} gave only {replies} replies");
    }
}

#[tokio::test]
async fn arguments_too_deep_to_save_are_not_taken_for_an_object() {
    let nested = format!("{{\"a\":{}{}}}", "[".repeat(124), "]".repeat(124));
    for adapter in [ANTHROPIC, OPENAI, OPENROUTER] {
        let heard = adapter.hear([vec![call("echo", nested.as_str().into())]]).await;
        assert!(matches!(&heard.parts[..], [Part::Tool(call)] if call.input.is_string()));
        assert_can_be_saved(adapter, heard);
    }
}
