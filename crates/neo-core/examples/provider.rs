//! A provider of your own, which needs no key: `cargo run --example provider`.

#![allow(clippy::print_stdout)]

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use neo_core::{
    Agent, Message, Model, Origin, Part, Provider, ReplyStream, Request, Stop, StreamEvent,
};

/// Stands in for a model by shouting the user's last message back.
struct Shouter(Model);

impl Provider for Shouter {
    fn model(&self) -> &Model {
        &self.0
    }

    fn stream(&self, request: Request<'_>) -> ReplyStream {
        let heard = request.messages.iter().rev().find_map(|message| match message {
            Message::User(prompt) => Some(prompt.text.as_str()),
            _ => None,
        });
        let reply = heard.unwrap_or_default().to_uppercase();
        let mut events: Vec<_> =
            reply.split_inclusive(' ').map(|word| StreamEvent::Text(word.into())).collect();
        events.extend([StreamEvent::Part(Part::text(reply)), StreamEvent::Stop(Stop::Finished)]);
        stream::iter(events).map(Ok).boxed()
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let origin = Origin { provider: "local".into(), model: "shouter".into() };
    let mut agent = Agent::new(Arc::new(Shouter(Model { origin, context_window: None }))).start();
    println!("{}", agent.run("is anybody there?").await.answer);
}

#[test]
fn shouts_back() {
    assert_eq!(neo_testkit::Example::of(main).run(), "IS ANYBODY THERE?\n");
}
