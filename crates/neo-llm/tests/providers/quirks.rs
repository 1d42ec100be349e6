//! Streams that one vendor or server sends and the others do not.

use neo_core::{Part, Request, Stop, ToolResult, Usage};
use neo_testkit::{Action, MockServer, Reply, say};
use serde_json::{Value, json};

use crate::support::*;

/// The body in which `heard` is sent back, taken from a server that checks no signature.
async fn replayed(adapter: Adapter, heard: Heard) -> Value {
    let (sender, bodies) = std::sync::mpsc::channel();
    let server = neo_testkit::HttpServer::new(move |request| {
        sender.send(request.body).unwrap();
        neo_testkit::HttpResponse::new(400, "")
    });
    let history = [user("Go"), adapter.step(heard.parts, &ToolResult::ok("ok"))];
    hear(&*adapter.endpoint(&server.url()).provider(adapter.model), asking(&history)).await;
    serde_json::from_slice(&bodies.recv().unwrap()).unwrap()
}

fn chat(deltas: impl IntoIterator<Item = Value>, finish_reason: &str) -> Reply {
    let chunks = deltas.into_iter().map(|delta| json!({ "choices": [{ "delta": delta }] }));
    Reply::events(chunks.chain([json!({ "choices": [{ "finish_reason": finish_reason }] })]))
}

#[tokio::test]
async fn chat_calls_are_told_apart_however_they_are_labelled() {
    let part = |index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: Value| {
        let function = json!({ "name": name, "arguments": arguments });
        json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] })
    };
    let (a, b, echo) = (json!({ "text": "a" }), json!({ "text": "b" }), Some("echo"));
    let (raw_a, raw_b) = (|| a.to_string().into(), || b.to_string().into());
    let (head, tail_a, tail_b) = (|| "{\"text\":".into(), || "\"a\"}".into(), || "\"b\"}".into());
    let (zero, one) = (Some(0), Some(1));
    for (label, deltas) in [
        (
            "no index",
            vec![part(None, Some("1"), echo, raw_a()), part(None, Some("2"), echo, raw_b())],
        ),
        ("no id", vec![part(zero, None, echo, raw_a()), part(one, None, echo, raw_b())]),
        ("objects", vec![part(None, None, echo, a.clone()), part(None, None, echo, b.clone())]),
        (
            "all index 0",
            vec![
                part(zero, Some("1"), echo, head()),
                part(zero, None, None, tail_a()),
                part(zero, Some("2"), echo, head()),
                part(zero, None, None, tail_b()),
            ],
        ),
        (
            "index 0 and no id",
            vec![
                part(zero, None, echo, raw_a()),
                part(zero, None, echo, "".into()),
                part(zero, None, None, raw_b()),
            ],
        ),
        (
            "interleaved, with labels repeated",
            vec![
                part(zero, Some("1"), echo, head()),
                part(one, Some("2"), echo, head()),
                part(zero, Some("1"), echo, tail_a()),
                part(one, Some("2"), echo, tail_b()),
            ],
        ),
    ] {
        let heard = OLLAMA.hear([chat(deltas, "stop")]).await;
        assert_eq!(heard.calls(), [("echo", a.clone()), ("echo", b.clone())], "{label}");
    }
}

#[tokio::test]
async fn chat_reasoning_is_shown_once_and_returned_under_its_own_name() {
    let both = json!({ "reasoning_content": "Hm", "reasoning": "Hm" });
    assert_eq!(OLLAMA.hear([chat([both], "stop")]).await.thinking, "Hm");
    let deltas =
        [json!({ "reasoning_content": "", "reasoning": "Hm" }), json!({ "content": "Hi" })];
    let body = replayed(OLLAMA, OLLAMA.hear([chat(deltas, "stop")]).await).await;
    assert_eq!(
        body["messages"][1],
        json!({ "role": "assistant", "content": "Hi", "reasoning": "Hm" })
    );
}

#[tokio::test]
async fn encrypted_reasoning_that_follows_its_call_is_still_returned() {
    let sealed = |data| json!({ "type": "reasoning.encrypted", "data": data, "index": 0 });
    let call = json!({ "tool_calls": [{ "id": "1", "function": { "name": "echo" } }] });
    let details = json!({ "reasoning_details": [sealed("a"), sealed("b")] });
    let heard = OPENROUTER.hear([chat([call, details.clone()], "tool_calls")]).await;
    assert!(matches!(heard.parts[..], [Part::Thinking { .. }, Part::Tool(_)]));
    let body = replayed(OPENROUTER, heard).await;
    assert_eq!(body["messages"][1]["reasoning_details"], details["reasoning_details"]);
}

#[tokio::test]
async fn a_call_cut_off_before_its_arguments_is_not_taken_for_one_without_any() {
    for adapter in [ANTHROPIC, OLLAMA] {
        let cut = vec![neo_testkit::call("echo", "".into()), Action::Stop(Stop::OutputLimit)];
        assert_eq!(adapter.hear([cut]).await.calls(), [("echo", "".into())]);
    }
    let item = json!({ "type": "function_call", "call_id": "1", "name": "echo" });
    let heard = OPENAI.hear([Reply::events([
        json!({ "type": "response.output_item.added", "output_index": 0, "item": item }),
        json!({ "type": "response.function_call_arguments.delta", "output_index": 0, "delta": "{}" }),
        json!({ "type": "response.done", "response": { "status": "completed" } }),
    ])]);
    assert_eq!(heard.await.calls(), [("echo", "{}".into())]);
}

#[tokio::test]
async fn responses_items_go_back_with_every_field_as_it_came() {
    let items = json!([
        { "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x", "novel": 1 },
        { "type": "web_search_call", "id": "ws_1", "status": "completed" },
        { "type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary",
          "status": "completed", "content": [{ "type": "output_text", "text": "Unstreamed" }] },
        { "type": "function_call", "id": "fc_1", "call_id": "c", "name": "echo",
          "arguments": "{ \"text\": \"\\u0061\" }", "status": "completed", "namespace": "n" },
    ]);
    let items = items.as_array().unwrap();
    let done =
        items.iter().map(|item| json!({ "type": "response.output_item.done", "item": item }));
    let completed = json!({ "type": "response.completed", "response": { "output": [] } });
    let heard = OPENAI.hear([Reply::events(done.chain([completed]))]).await;
    assert_eq!(
        (heard.text.as_str(), heard.calls()),
        ("Unstreamed", vec![("echo", json!({ "text": "a" }))])
    );
    assert_eq!(replayed(OPENAI, heard).await["input"].as_array().unwrap()[1..5], items[..]);
}

/// A reply of these blocks, each with its one delta.
fn anthropic_blocks(blocks: &[(Value, Option<Value>)], stop_reason: &str) -> Reply {
    let events = blocks.iter().enumerate().flat_map(|(index, (block, delta))| {
        [
            json!({ "type": "content_block_start", "index": index, "content_block": block }),
            json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            json!({ "type": "content_block_stop", "index": index }),
        ]
    });
    let stop = json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason } });
    Reply::events(events.chain([stop, json!({ "type": "message_stop" })]))
}

#[tokio::test]
async fn a_search_that_is_paused_before_any_text_goes_back_and_survives_an_interruption() {
    let search = json!({ "type": "server_tool_use", "id": "srvtoolu_1", "input": {} });
    let paused = anthropic_blocks(&[(search.clone(), None)], "pause_turn");
    let server = MockServer::new([
        paused,
        Reply::error(403, "permission_error", "Not now"),
        Reply::error(400, "error", "tool use `srvtoolu_1` was found without its result"),
        vec![say("Done.")].into(),
    ]);
    let mut client = ANTHROPIC.agent(&server).start();
    client.run("Search").await;
    assert_eq!(server.requests()[1].body["messages"][1]["content"], json!([search]));
    assert_eq!(client.run("Never mind").await.answer, "Done.");
    assert!(!server.requests()[3].contains("srvtoolu_1"));
}

#[tokio::test]
async fn an_anthropic_search_reads_as_one_text_and_goes_back_as_it_came() {
    let citation = json!({ "type": "web_search_result_location", "encrypted_index": "i" });
    let query = json!({ "type": "input_json_delta", "partial_json": "{\"query\":\"neo\"}" });
    let blocks = [
        (json!({ "type": "redacted_thinking", "data": "x" }), None),
        (json!({ "type": "server_tool_use", "id": "s", "input": {} }), Some(query)),
        (json!({ "type": "web_search_tool_result", "tool_use_id": "s", "content": [] }), None),
        (json!({ "type": "text", "text": "It is " }), None),
        (json!({ "type": "text", "text": "fast." }), Some(json!({ "citation": citation }))),
    ];
    let heard = ANTHROPIC.hear([anthropic_blocks(&blocks, "end_turn")]).await;
    assert!(matches!(&heard.parts[3..], [Part::Text { text, .. }] if text == "It is fast."));
    let mut expected = json!(blocks.map(|(block, _)| block));
    expected[1]["input"] = json!({ "query": "neo" });
    expected[4]["citations"] = json!([citation]);
    assert_eq!(replayed(ANTHROPIC, heard).await["messages"][1]["content"], expected);
}

#[tokio::test]
async fn gemini_signatures_go_back_on_the_parts_that_they_came_on() {
    let parts = json!([
        { "text": "Hm", "thought": true, "thoughtSignature": "a" },
        { "toolCall": { "toolType": "GOOGLE_SEARCH_WEB" }, "thoughtSignature": "b" },
        { "text": "Hé", "thoughtSignature": "c" },
        { "text": "llo" },
        { "text": "", "thoughtSignature": "d" },
    ]);
    let candidate = json!({ "content": { "parts": parts }, "finishReason": "STOP" });
    let late_usage = json!({ "usageMetadata": { "promptTokenCount": 7 } });
    let heard =
        GOOGLE.hear([Reply::events([json!({ "candidates": [candidate] }), late_usage])]).await;
    assert!(matches!(&heard.parts[2..], [Part::Text { text, .. }] if text == "Héllo"));
    assert_eq!(heard.usage.unwrap().0.input_tokens, 7);
    assert_eq!(replayed(GOOGLE, heard).await["contents"][1]["parts"], parts);
}

#[tokio::test]
async fn a_blocked_gemini_prompt_is_a_refusal() {
    let blocked = Reply::events([json!({ "promptFeedback": { "blockReason": "SAFETY" } })]);
    let refused = Stop::Refused("the prompt was blocked (SAFETY)".into());
    assert_eq!(GOOGLE.hear([blocked]).await.end, Ok(refused));
}

#[tokio::test]
async fn a_server_that_truncates_the_prompt_is_reported_once() {
    let read = |input_tokens| vec![Action::Usage(Usage { input_tokens, ..Usage::default() })];
    let server = MockServer::new([read(8_000), read(4_096), read(4_096)]);
    let provider = OLLAMA.provider(&server);
    let long = [user(&"word".repeat(10_000))];
    let mut warnings = Vec::new();
    for _ in 0..3 {
        warnings.push(hear(&*provider, asking(&long)).await.warnings.join(""));
    }
    assert_eq!([&warnings[0], &warnings[2]], ["", ""]);
    insta::assert_snapshot!(warnings[1], @"Ollama read only 4096 of about 10000 prompt tokens, so it seems to be truncating the conversation. Raise OLLAMA_CONTEXT_LENGTH on the server; 65536 or more suits coding.");
}

#[tokio::test]
async fn a_call_printed_as_text_is_reported_and_never_run() {
    let call = r#"{"name": "echo", "arguments": {"text": "a"}}"#;
    for (text, warns) in [
        (call.to_owned(), true),
        (format!("```json\n{call}\n```"), true),
        (format!("Sure.\n<tool_call>{call}</tool_call>"), true),
        (format!("A call looks like {call}."), false),
        (r#"{"name": "Ada"}"#.into(), false),
    ] {
        let heard = OLLAMA.hear([vec![say(&text)]]).await;
        assert_eq!((heard.warnings.len(), heard.calls().len()), (warns.into(), 0), "{text}");
    }
    let server = MockServer::new([vec![say(call)]]);
    let without_tools = Request { messages: &[user("Go")], ..Request::default() };
    assert!(hear(&*OLLAMA.provider(&server), without_tools).await.warnings.is_empty());
}
