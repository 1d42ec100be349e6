//! What each vendor is sent.

use neo_core::{Effort, HostedTool, Message, Note, Prompt, Request, ToolResult};
use neo_testkit::{MockServer, say, think};
use serde_json::{Value, json};

use crate::support::*;

/// A request with one of everything: its target, headers and body.
async fn everything(adapter: Adapter) -> String {
    let reply = vec![think("Hm."), say("Looking."), echo("a")];
    let server = MockServer::new([reply, vec![]]);
    let provider = adapter.provider(&server);
    let prompt = Prompt { images: vec![picture()], ..Prompt::from("What is this?") };
    let mut messages = vec![Message::User(prompt)];
    let request = Request {
        system: &["Be brief.".into(), "It is Monday.".into()],
        tools: &tools(),
        hosted_tools: &[HostedTool::WebSearch],
        effort: Some(Effort::High),
        cache_key: Some("conversation-1"),
        messages: &[],
    };
    let parts = hear(&*provider, Request { messages: &messages, ..request }).await.parts;
    let result = ToolResult { images: vec![picture()], ..ToolResult::ok("a") };
    messages.extend([adapter.step(parts, &result), Message::Note(Note::new("It is Tuesday."))]);
    hear(&*provider, Request { messages: &messages, ..request }).await.end.unwrap();
    server.assert_prefixes();

    let mut sent = server.requests().remove(1);
    sent.http
        .headers
        .retain(|name, _| !["host", "content-length", "user-agent"].contains(&&**name));
    let mut lines = vec![sent.http.target];
    lines.extend(sent.http.headers.iter().map(|(name, value)| format!("{name}: {value}")));
    for (key, value) in sent.body.as_object().unwrap() {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        lines.extend(items.iter().map(|item| format!("{key} = {item}")));
    }
    lines.join("\n")
}

#[tokio::test]
async fn each_vendor_gets_its_own_form() {
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r#""[0-9a-f]{16}[0-9a-f.]*""#, r#""<signature>""#);
    let _filtered = settings.bind_to_scope();
    for adapter in ALL {
        insta::assert_snapshot!(adapter.vendor, everything(adapter).await);
    }
}

#[tokio::test]
async fn caching_can_be_switched_off_and_is_not_asked_for_a_one_off() {
    for adapter in ALL {
        for (caching, cache_key) in [(false, Some("conversation-1")), (true, None)] {
            let server = MockServer::new([vec![]]);
            let endpoint = adapter.endpoint(&server.url()).prompt_caching(caching);
            let request = Request { cache_key, ..Request::default() };
            let messages = &[user("Go")];
            hear(&*endpoint.provider(adapter.model), Request { messages, ..request }).await;
            let sent = server.requests().remove(0);
            assert!(!sent.contains("cache") && !sent.contains("conversation-1"), "{}", sent.body);
        }
    }
}

#[tokio::test]
async fn the_end_of_the_previous_request_stays_marked_however_many_calls_follow() {
    let many = (0..30).map(|number| echo(&number.to_string())).collect();
    let server = MockServer::new([vec![echo("a")], many, vec![say("Done.")]]);
    ANTHROPIC.agent(&server).start().run("Go").await;
    let body = server.requests().remove(2).body;
    let places = ["/system/0", "/messages/2/content/0", "/messages/4/content/29"];
    for place in places {
        assert_eq!(body.pointer(place).unwrap()["cache_control"], json!({ "type": "ephemeral" }));
    }
    assert_eq!(body.to_string().matches("cache_control").count(), places.len());
}

#[tokio::test]
async fn an_effort_becomes_the_nearest_that_the_model_has() {
    use Effort::{Low, Max, Medium, Xhigh};
    let of = |adapter, model| Adapter { model, ..adapter };
    let level = "/generationConfig/thinkingConfig/thinkingLevel";
    for (adapter, effort, place, expected) in [
        (ANTHROPIC, None, "/output_config", Value::Null),
        (ANTHROPIC, None, "/thinking/type", "adaptive".into()),
        (of(ANTHROPIC, "claude-opus-4-6"), Some(Xhigh), "/output_config/effort", "high".into()),
        (of(ANTHROPIC, "claude-haiku-4-5"), None, "/thinking", Value::Null),
        (
            of(ANTHROPIC, "claude-haiku-4-5-20251001"),
            Some(Low),
            "/thinking/budget_tokens",
            1024.into(),
        ),
        (OPENAI, None, "/reasoning/effort", "medium".into()),
        (of(OPENAI, "gpt-4o"), Some(Max), "/reasoning", Value::Null),
        (DEEPSEEK, Some(Medium), "/reasoning_effort", "high".into()),
        (GOOGLE, Some(Max), level, "XHIGH".into()),
        (of(GOOGLE, "gemini-4-argon"), Some(Max), level, "HIGH".into()),
        (OLLAMA, Some(Low), "/reasoning_effort", Value::Null),
    ] {
        let body = adapter.body(Request { effort, ..asking(&[user("Go")]) }).await;
        assert_eq!(body.pointer(place).unwrap_or(&Value::Null), &expected, "{adapter:?}");
    }
}

#[tokio::test]
async fn a_model_that_reads_no_images_is_told_of_them_instead() {
    let blind = Adapter { model: "deepseek-v4-pro", ..DEEPSEEK };
    let server = MockServer::new([vec![echo("image")], vec![say("I cannot see.")]]);
    let prompt = Prompt { images: vec![picture()], ..Prompt::from("Look") };
    blind.agent(&server).start().run(prompt).await;
    let body = server.requests()[1].body.to_string();
    assert_eq!((body.matches("cannot read images").count(), body.contains("iVBOR")), (2, false));
}

#[tokio::test]
async fn a_base_url_may_be_written_in_any_usual_way() {
    for (adapter, base, target) in [
        (ANTHROPIC, "/", "/v1/messages"),
        (ANTHROPIC, "/v1", "/v1/messages"),
        (ANTHROPIC, "/gateway/v1/", "/gateway/v1/messages"),
        (ANTHROPIC, "/apiv1", "/apiv1/v1/messages"),
        (OPENAI, "/v1/?api-version=2", "/v1/responses?api-version=2"),
        (
            Adapter { model: "../a?b", ..GOOGLE },
            "/v1beta",
            "/v1beta/models/..%2Fa%3Fb:streamGenerateContent?alt=sse",
        ),
    ] {
        let server = MockServer::new([vec![]]);
        greet(&*adapter.endpoint(&(server.url() + base)).provider(adapter.model)).await;
        assert_eq!(server.requests()[0].http.target, target);
    }
}
