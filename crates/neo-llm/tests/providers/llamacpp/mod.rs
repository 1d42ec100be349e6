//! Answers recorded from llama.cpp's server, which departs from the vendors in small ways.
//!
//! In Responses its events have no `output_index` and its calls no `id`. In Messages a call is
//! announced without `input`. It lists its models twice, and refuses an image with a 500.

use neo_core::{ProviderErrorKind, Repair, Stop};
use neo_testkit::{HttpResponse, HttpServer, Reply};
use serde_json::json;

use crate::support::*;

const LLAMACPP: Adapter = Adapter { vendor: "llamacpp", model: "smollm2" };

#[tokio::test]
async fn a_call_is_read_in_each_of_its_three_formats() {
    for (adapter, stream) in [
        (LLAMACPP, include_str!("chat.sse")),
        (ANTHROPIC, include_str!("messages.sse")),
        (OPENAI, include_str!("responses.sse")),
    ] {
        let heard = adapter.hear([Reply::raw(200, stream)]).await;
        assert_eq!(heard.calls(), [("bash", json!({ "command": "echo hello" }))], "{adapter:?}");
        assert_eq!((heard.parts.len(), heard.end), (1, Ok(Stop::Finished)));
        let (usage, _) = heard.usage.unwrap();
        assert!((1530..1540).contains(&usage.prompt_tokens()) && usage.cache_read_tokens > 0);
    }
}

#[tokio::test]
async fn its_refusals_are_understood() {
    for (status, body, kind) in [
        (400, include_str!("overflow.json"), ProviderErrorKind::Overflow),
        (500, include_str!("no-images.json"), ProviderErrorKind::History(Repair::Images)),
    ] {
        assert_eq!(LLAMACPP.hear([Reply::raw(status, body)]).await.end.unwrap_err().kind, kind);
    }
}

#[tokio::test]
async fn its_list_gives_the_model_and_its_window() {
    let server = HttpServer::new(|_| HttpResponse::new(200, include_str!("models.json")));
    let provider = LLAMACPP.endpoint(&server.url()).discover(None).await.unwrap();
    let model = provider.model();
    assert_eq!((model.origin.model.as_str(), model.context_window), ("smollm2", Some(8192)));
}
