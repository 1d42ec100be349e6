//! The other tests prove something only if the mock server refuses what the real ones do. So each
//! of these takes a request that passed, makes one known mistake in it, and expects the 400.

use neo_llm::Http;
use neo_testkit::{MockServer, Received, say, think};
use serde_json::{Value, json};

use crate::support::*;

/// The last request of a turn with two steps that think and call.
async fn valid_request(adapter: Adapter) -> Received {
    let step = vec![think("Hm"), echo("a"), echo("b")];
    let server = MockServer::new([step.clone(), vec![think("So"), echo("c")], vec![say(".")]]);
    adapter.agent(&server).start().run("Go").await;
    server.requests().remove(2)
}

/// Each mistake sets the value at a pointer, or removes it if that is null, and names a piece of
/// the refusal. With no piece, the change must be accepted.
async fn assert_refused(adapter: Adapter, mistakes: Value) {
    let valid = valid_request(adapter).await;
    let client = Http::default().client("http:").await.unwrap();
    for mistake in mistakes.as_array().unwrap() {
        let mut body = valid.body.clone();
        let (parent, key) = mistake[0].as_str().unwrap().rsplit_once('/').unwrap();
        match (body.pointer_mut(parent).unwrap(), key.parse::<usize>(), mistake[1].clone()) {
            (Value::Array(items), Ok(index), Value::Null) => drop(items.remove(index)),
            (Value::Array(items), Ok(index), value) => items.insert(index, value),
            (object, _, Value::Null) => drop(object.as_object_mut().unwrap().remove(key)),
            (object, _, value) => object[key] = value,
        }
        let server = MockServer::new([vec![]]);
        let mut request = client.post(server.url() + &valid.http.target).body(body.to_string());
        for (name, value) in valid.http.headers.iter().filter(|(n, _)| *n != "content-length") {
            request = request.header(name, value);
        }
        request.send().await.unwrap();
        let refusal = server.rejections().concat();
        let is_expected =
            mistake[2].as_str().map_or(refusal.is_empty(), |piece| refusal.contains(piece));
        assert!(is_expected, "{mistake} gave {refusal:?}");
    }
}

#[tokio::test]
async fn anthropic() {
    let text = |text| json!({ "type": "text", "text": text });
    let image =
        json!({ "type": "image", "source": { "media_type": "image/gif", "data": "iVBOR" } });
    let mistakes = json!([
        ["/messages/4", null, "ids were found without"],
        ["/messages/2/content/1", null, "ids were found without"],
        ["/messages/2/content/0", text("First"), "ids were found without"],
        ["/messages/1/content/2", null, "unexpected `tool_use_id`"],
        ["/messages/3/content/1/id", "call_4x0_1", "ids must be unique"],
        ["/messages/3/content/1/id", "a.b", "pattern"],
        ["/messages/4/content/1", text(""), "must be non-empty"],
        ["/system/0/text", " ", "non-whitespace text"],
        ["/messages/0/content", [], "non-empty content"],
        ["/messages/4/content/1", { "type": "tool_result", "is_error": true }, "if `is_error` is true"],
        ["/messages/5", { "role": "assistant", "content": "So" }, "assistant message prefill"],
        ["/messages/3/content/1", null, "final block"],
        ["/messages/1/content/0/signature", "", "Invalid `signature`"],
        ["/messages/1/content/0/thinking", "Edited", "cannot be modified"],
        ["/system/0/text", "It is Tuesday.", "bound to a different conversation"],
        ["/tools/0/description", "Echoes!", "bound to a different conversation"],
        ["/messages/2/content/0/content", "Trimmed", "bound to a different conversation"],
        ["/messages/1/content/0", null, null],
        ["/temperature", 0, "Extra inputs"],
        ["/thinking", { "type": "enabled", "budget_tokens": 2048 }, "not supported"],
        ["/tool_choice", { "type": "any" }, "forced"],
        ["/messages/4/content/1", image, "media type"],
    ]);
    assert_refused(ANTHROPIC, mistakes).await;
}

#[tokio::test]
async fn responses() {
    let mistakes = json!([
        ["/input/9", null, "No tool output found"],
        ["/input/4", null, "No tool call found"],
        ["/input/2", null, "without its required 'reasoning' item"],
        ["/input/3/id", null, "without its required following item"],
        ["/input/2/encrypted_content", "pa", "invalid_encrypted_content"],
        ["/input/4/id", "toolu_1", "begins with 'fc'"],
        ["/max_output_tokens", 100, "Unsupported parameter"],
        ["/store", null, "Store must be set to false"],
    ]);
    assert_refused(CODEX, mistakes).await;
}

#[tokio::test]
async fn chat() {
    let mistakes = json!([
        ["/messages/4", { "role": "user", "content": "Hi" }, "must be followed by tool messages"],
        ["/messages/6", null, "must be followed by tool messages"],
        ["/messages/5/tool_calls", null, "needs 'content' or 'tool_calls'"],
        ["/messages/5/tool_calls/0/id", "x".repeat(41), "40 characters"],
        ["/messages/2/reasoning_content", null, "must be passed back"],
        ["/messages/0/role", "developer", "no role"],
        ["/tools", [], "empty array"],
    ]);
    assert_refused(DEEPSEEK, mistakes).await;
    let unsigned =
        json!([["/messages/2/reasoning_details/0/signature", null, "Invalid `signature`"]]);
    assert_refused(OPENROUTER, unsigned).await;
}

#[tokio::test]
async fn gemini() {
    let mistakes = json!([
        ["/contents/2/parts/1", null, "number of function response parts"],
        ["/contents/2/parts/2", { "text": "Hi" }, "number of function response parts"],
        ["/contents/1", { "role": "model", "parts": [{ "text": "Hi" }] }, "must follow a user"],
        ["/contents/5", { "role": "model", "parts": [{ "text": "Hi" }] }, "ending with a model turn"],
        ["/contents/5", { "role": "user", "parts": [] }, "must not be empty"],
        ["/contents/1/parts/0/thoughtSignature", null, "missing a thought_signature"],
        ["/contents/1/parts/0/thoughtSignature", "other", "Corrupted thought signature"],
    ]);
    assert_refused(GOOGLE, mistakes).await;
}

#[tokio::test]
#[should_panic(expected = "changed")]
async fn an_edited_history_is_no_prefix() {
    let before = valid_request(OPENAI).await;
    let mut after = before.clone();
    after.body["input"][5]["output"] = "Trimmed".into();
    before.assert_prefix_of(&after);
}
