//! Finding out which models there are, and whether a key works.

use neo_core::ProviderErrorKind;
use neo_llm::{Http, ModelInfo, Vendor};
use neo_testkit::{HttpResponse, HttpServer};
use serde_json::{Value, json};

use crate::support::*;

/// Serves each page at its target, to a client that has the key.
fn serving(pages: Value) -> HttpServer {
    HttpServer::new(move |request| {
        let has_key = request.headers.values().any(|value| value.ends_with(KEY));
        match pages.get(&request.target).filter(|_| has_key) {
            Some(page) => HttpResponse::json(200, page),
            None => HttpResponse::json(401, &json!({ "error": { "message": "No" } })),
        }
    })
}

fn summary(models: &[ModelInfo]) -> Vec<(&str, Option<u64>, Option<f64>)> {
    models.iter().map(|m| (&*m.id, m.context_window, m.price.map(|price| price.input))).collect()
}

#[tokio::test]
async fn openrouter_lists_the_models_that_can_call_tools() {
    let entry = |id, prompt, parameters| {
        let pricing = json!({ "prompt": prompt, "completion": "0.000015" });
        json!({ "id": id, "context_length": 9000, "pricing": pricing, "supported_parameters": [parameters] })
    };
    let data = [
        entry("a/b", "0.0000003", "tools"),
        entry("a/mute", "0", "seed"),
        entry("auto", "-1", "tools"),
    ];
    let server = serving(json!({ "/models": { "data": data } }));
    let endpoint = OPENROUTER.endpoint(&server.url());
    let models = endpoint.models().await.unwrap();
    assert_eq!(summary(&models), [("a/b", Some(9000), Some(0.3)), ("auto", Some(9000), None)]);
    assert_eq!(endpoint.discover(Some("a/b")).await.unwrap().model().context_window, Some(9000));
}

#[tokio::test]
async fn every_page_of_a_list_is_read() {
    let server = serving(json!({
        "/v1/models?limit=1000": { "data": [{ "id": "a" }], "has_more": true, "last_id": "a" },
        "/v1/models?limit=1000&after_id=a": { "data": [{ "id": "b", "max_input_tokens": 5 }] },
        "/models": { "data": [{ "id": "a" }], "has_more": true, "last_id": "a" },
        "/models?after=a": { "data": [{ "id": "b", "max_model_len": 5 }], "has_more": false, "last_id": "b" },
        "/v1beta/models?pageSize=1000": { "models": [{ "name": "models/a" }], "nextPageToken": "t" },
        "/v1beta/models?pageSize=1000&pageToken=t": { "models": [
            { "name": "models/b", "inputTokenLimit": 5 },
            { "name": "models/c", "supportedGenerationMethods": ["predict"] },
        ] },
    }));
    for adapter in [ANTHROPIC, OPENAI, GOOGLE] {
        let (models, model_defaults) = Default::default();
        let vendor = Vendor { models, model_defaults, ..adapter.vendor_at(&server.url()) };
        let models = adapter.endpoint_for(vendor, Http::default()).models().await.unwrap();
        assert_eq!(summary(&models), [("a", None, None), ("b", Some(5), None)], "{adapter:?}");
    }
}

#[tokio::test]
async fn a_local_server_supplies_the_default_model() {
    let server =
        serving(json!({ "/models": { "data": [{ "id": "nomic-embed" }, { "id": "qwen" }] } }));
    let provider = OLLAMA.endpoint(&server.url()).discover(None).await.unwrap();
    assert_eq!(provider.model().origin.model, "qwen");
    let empty = serving(json!({ "/models": { "data": null } }));
    let error = OLLAMA.endpoint(&empty.url()).discover(None).await.err().unwrap();
    insta::assert_snapshot!(error, @"Ollama: the server lists no models; load one, or name one with --model.");
}

#[tokio::test]
async fn what_the_table_knows_is_not_asked_and_a_named_model_needs_no_list() {
    let server = serving(json!({}));
    for adapter in ALL.into_iter().filter(|adapter| *adapter != OLLAMA) {
        let provider = adapter.endpoint(&server.url()).discover(None).await.unwrap();
        assert_eq!(provider.model().origin.model, adapter.model);
    }
    assert_eq!(server.open_connections(), 0);
    assert!(OLLAMA.endpoint(&server.url()).discover(Some("qwen")).await.is_ok());
}

#[tokio::test]
async fn a_key_is_checked_without_asking_a_model() {
    for (adapter, target) in [
        (ANTHROPIC, "/v1/models?limit=1000"),
        (OPENAI, "/models"),
        (CODEX, "/models?client_version=0.177.4"),
        (OPENROUTER, "/key"),
        (GOOGLE, "/v1beta/models?pageSize=1000"),
    ] {
        let server = serving(json!({ target: {} }));
        let endpoint = adapter.endpoint(&server.url());
        assert_eq!(endpoint.check().await, Ok(()));
        let wrong = endpoint.credentials(std::sync::Arc::new(neo_core::Credential::key("wrong")));
        assert_eq!(wrong.check().await.unwrap_err().kind, ProviderErrorKind::Credential);
    }
}
