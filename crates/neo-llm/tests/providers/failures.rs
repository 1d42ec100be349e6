//! Retries, limits, and what the user is told.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use neo_core::{
    BoxError, Command, Credential, Credentials, Event, Outcome, Prompt, ProviderErrorKind, Repair,
    Stop, StreamEvent, async_trait,
};
use neo_llm::{Http, Vendor};
use neo_testkit::{Action, MockServer, Reply, say, think};
use serde_json::{Value, json};

use crate::support::*;

/// What the first attempt leads to: a retry and its delay, or an error.
async fn verdict(adapter: Adapter, reply: Reply) -> String {
    let server = MockServer::new([reply]);
    let endpoint = adapter.endpoint(&server.url()).retry_delay(Duration::ZERO);
    let mut stream = endpoint.provider(adapter.model).stream(asking(&[user("Go")]));
    loop {
        match stream.next().await.unwrap() {
            Ok(StreamEvent::Retry(retry)) => {
                return format!("retry in {} ms: {}", retry.delay_ms, retry.reason);
            }
            Err(error) => {
                return format!("{:?}: {error}", error.kind).replace(&server.url(), "<url>");
            }
            Ok(_) => {}
        }
    }
}

async fn verdicts(cases: impl IntoIterator<Item = (Adapter, Reply)>) -> String {
    let mut lines = Vec::new();
    for (adapter, reply) in cases {
        lines.push(verdict(adapter, reply).await);
    }
    lines.join("\n")
}

fn error(status: u16, error: Value) -> Reply {
    Reply::raw(status, json!({ "error": error }).to_string())
}

#[tokio::test]
async fn what_may_pass_is_retried_when_the_server_says() {
    let limited = || Reply::error(429, "rate_limit_error", "Slow down");
    let retry_info =
        json!({ "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s" });
    let finish = |reason| json!({ "candidates": [{ "finishReason": reason }] });
    let malformed =
        json!({ "finish_reason": "stop", "native_finish_reason": "MALFORMED_RESPONSE" });
    let upstream = json!({ "error_type": "provider_unavailable", "raw": "No capacity" });
    insta::assert_snapshot!(
        verdicts([
            (ANTHROPIC, limited().header("retry-after", "2")),
            (ANTHROPIC, limited().header("retry-after", "2").header("retry-after-ms", "1500")),
            (ANTHROPIC, limited().header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")),
            (ANTHROPIC, limited().header("retry-after", "-1e999")),
            (ANTHROPIC, Reply::error(400, "odd", "Odd").header("x-should-retry", "true")),
            (ANTHROPIC, Reply::raw(502, "<html>Bad</html>")),
            (ANTHROPIC, Reply::raw(200, "data: {\"type\": \"message_st")),
            (
                OPENAI,
                Reply::error_after(vec![], "rate_limit_exceeded", "Please try again in 1.5s.")
            ),
            (
                OPENAI,
                Reply::events([
                    json!({ "type": "error", "code": "server_error", "message": "Oh" })
                ])
            ),
            (OPENAI, Reply::error_after(vec![], "policy_capacity_unavailable", "Later")),
            (
                OPENROUTER,
                Reply::events([
                    json!({ "error": { "code": 502, "message": "Upstream", "metadata": upstream } })
                ])
            ),
            (OPENROUTER, Reply::events([json!({ "choices": [malformed] })])),
            (OLLAMA, Reply::events(["[DONE]".into()])),
            (GOOGLE, error(429, json!({ "message": "Exhausted", "details": [retry_info] }))),
            (GOOGLE, Reply::events([finish("MALFORMED_FUNCTION_CALL")])),
            (
                GOOGLE,
                Reply::raw(
                    200,
                    "data: {}\r\n\r\n{\n \"error\": {\"code\": 503, \"message\": \"Bare\"}\n}\n"
                )
                .split(3)
            ),
        ])
        .await
    );
}

#[tokio::test]
async fn what_will_not_pass_stops_at_once_with_a_next_step() {
    let spent = json!({ "error_code": "enforced_spend_limit_reached" });
    let daily = json!([{ "violations": [{ "quotaId": "GenerateRequestsPerDay" }] }]);
    let stopped = json!({ "type": "message_delta", "delta": { "stop_reason": "novel_reason" } });
    insta::assert_snapshot!(
        verdicts([
            (ANTHROPIC, Reply::error(401, "authentication_error", &format!("Bad key {KEY}"))),
            (
                ANTHROPIC,
                Reply::error_after(vec![], "permission_error", &format!("{KEY}\x1b[2J\nno"))
            ),
            (
                ANTHROPIC,
                error(
                    429,
                    json!({ "type": "rate_limit_error", "message": "Limit", "details": spent })
                )
            ),
            (
                ANTHROPIC,
                Reply::error(429, "rate_limit_error", "Later").header("retry-after", "259200")
            ),
            (ANTHROPIC, Reply::error(500, "api_error", "No").header("x-should-retry", "false")),
            (ANTHROPIC, Reply::error(404, "not_found_error", "model: nope")),
            (ANTHROPIC, Reply::raw(307, "").header("location", "/elsewhere/v1/messages")),
            (ANTHROPIC, Reply::raw(200, "<!doctype html>")),
            (ANTHROPIC, Reply::events([stopped, json!({ "type": "message_stop" })])),
            (OPENAI, Reply::error(429, "insufficient_quota", "You exceeded your quota.")),
            (OPENAI, Reply::error_after(vec![], "cyber_policy", "Flagged")),
            (OPENAI, Reply::error(400, "unsupported_parameter", "'reasoning' is not supported")),
            (CODEX, Reply::raw(400, r#"{"detail": "Not in your plan"}"#)),
            (CODEX, Reply::raw(403, "<html>Just a moment</html>")),
            (CODEX, Reply::error(429, "usage_limit_reached", "Limit reached")),
            (CODEX, Reply::error(401, "token_expired", "Expired")),
            (OPENROUTER, error(402, json!({ "code": 402, "message": "No credit" }))),
            (GOOGLE, Reply::error(400, "INVALID_ARGUMENT", "API key not valid.")),
            (GOOGLE, error(429, json!({ "message": "Exhausted", "details": daily }))),
            (OLLAMA, error(400, "prompt too long".into())),
        ])
        .await
    );
}

#[tokio::test]
async fn a_spent_subscription_says_when_it_resets() {
    let resets_at = jiff::Timestamp::now().as_second() + 3 * 3600 + 1800;
    let spent =
        json!({ "type": "usage_limit_reached", "message": "Spent", "resets_at": resets_at });
    let told = verdict(CODEX, error(429, spent)).await;
    assert_eq!(told, "Other: ChatGPT: Spent (429). Try again in 3 hours, or use another provider.");
}

#[tokio::test]
async fn each_vendors_words_for_a_history_that_needs_repair_are_known() {
    use ProviderErrorKind::{History, Overflow};
    for (status, message, kind) in [
        (400, "prompt is too long: 210000 tokens > 200000 maximum", Overflow),
        (413, "Request exceeds the maximum size", Overflow),
        (400, "Your input exceeds the context window of this model", Overflow),
        (400, "This endpoint's maximum context length is 8192 tokens", Overflow),
        (400, "The input token count (9) exceeds the maximum number of tokens allowed", Overflow),
        (500, "the model is loaded with context length of only 4096", Overflow),
        (400, "This block is bound to a different conversation", History(Repair::Reasoning)),
        (400, "Function call is missing a thought_signature", History(Repair::Reasoning)),
        (400, "The final block in an assistant message cannot be", History(Repair::Reasoning)),
        (400, "image dimensions exceed max allowed size", History(Repair::Images)),
        (500, "image input is not supported", History(Repair::Images)),
    ] {
        let heard = ANTHROPIC.hear([Reply::error(status, "error", message)]).await;
        assert_eq!(heard.end.unwrap_err().kind, kind, "{message}");
    }
}

#[tokio::test]
async fn a_refused_image_or_signature_is_dropped_and_the_turn_goes_on() {
    let server = MockServer::answering(|index, request| match index {
        0 => vec![think("Hm"), echo("a")].into(),
        _ if request.contains("Hm") => Reply::error(400, "error", "Invalid `signature` in block"),
        _ if request.contains("iVBOR") => Reply::error(400, "error", "Could not process image"),
        _ => vec![say("Done.")].into(),
    });
    let prompt = Prompt { images: vec![picture()], ..Prompt::from("Look") };
    assert_eq!(ANTHROPIC.agent(&server).start().run(prompt).await.outcome, Outcome::Done);
    assert_eq!(server.requests().len(), 4);
}

#[tokio::test]
async fn endless_failure_ends_after_four_retries_that_back_off() {
    let server = MockServer::answering(|_, _| Reply::error(503, "api_error", "Down"));
    let heard = greet(&*ANTHROPIC.provider(&server)).await;
    for (retry, least) in heard.retries.iter().zip([1, 2, 4, 8]) {
        assert!((least..=least * 2).contains(&retry.delay_ms), "{retry:?}");
    }
    assert_eq!((heard.retries.len(), server.requests().len()), (4, 5));
    insta::assert_snapshot!(heard.end.unwrap_err(), @"Anthropic: Down (503). Try again later, or use another model.");
}

#[tokio::test]
async fn nothing_is_sent_until_the_stream_is_polled() {
    let server = MockServer::answering(|index, _| match index {
        0 => Reply::error(429, "rate_limit_error", "Wait").header("retry-after", "100"),
        _ => vec![say("Hi")].into(),
    });
    let provider = ANTHROPIC.provider(&server);
    drop(provider.stream(asking(&[user("Dropped")])));
    let mut waiting = provider.stream(asking(&[user("Waiting")]));
    assert!(matches!(waiting.next().await, Some(Ok(StreamEvent::Retry(_)))));
    assert!(waiting.next().now_or_never().is_none());
    greet(&*provider).await;
    let texts: Vec<_> = server.requests().iter().flat_map(|r| r.user_texts()).collect();
    assert_eq!(texts, ["Waiting", "Hello"]);
}

#[tokio::test]
async fn silence_is_given_up_on_and_retried() {
    let stalled = vec![say("Half"), Action::Stall];
    let server = MockServer::answering(move |index, _| match index {
        0 => stalled.clone(),
        _ => vec![say("Whole")],
    });
    let idle_timeout = Some(Duration::from_millis(200));
    let vendor = Vendor { idle_timeout, retries: 50, ..ANTHROPIC.vendor_at(&server.url()) };
    let heard = greet(&*ANTHROPIC.endpoint_for(vendor, Http::default()).provider("m")).await;
    assert_eq!(heard.retries[0].reason, "nothing came for 200ms");
    assert_eq!(heard.text, "Whole");
}

#[tokio::test]
async fn a_local_server_may_take_a_quarter_of_an_hour_to_begin() {
    let (release, released) = std::sync::mpsc::channel();
    let released = std::sync::Mutex::new(released);
    let server = MockServer::answering(move |_, _| released.lock().unwrap().recv().unwrap());
    let provider = OLLAMA.provider(&server);
    let heard = tokio::spawn(async move { greet(&*provider).await });
    until(|| server.requests().len() == 1).await;
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(15 * 60)).await;
    tokio::time::resume();
    release.send(vec![say("At last")]).unwrap();
    let heard = heard.await.unwrap();
    assert_eq!((heard.text.as_str(), heard.retries), ("At last", vec![]));
}

#[tokio::test]
async fn a_server_that_is_not_running_is_named_at_once() {
    // The port is ours for as long as this connection lives, and nothing listens on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let address = held.local_addr().unwrap();
    let endpoint = OLLAMA.endpoint(&format!("http://ada:hunter2@{address}/v1?key=hunter2"));
    let heard = greet(&*endpoint.provider("qwen")).await;
    let message = heard.end.unwrap_err().message;
    assert!(message.contains(&format!("Start the server at http://{address}")), "{message}");
    assert!(heard.retries.is_empty() && !message.contains("hunter2"));
}

#[tokio::test]
async fn an_endless_event_is_refused() {
    let reply = Reply::raw(200, [&b"data: "[..], &vec![b'x'; 33 << 20]].concat());
    assert!(verdict(OLLAMA, reply).await.contains("over 32 MiB"));
}

struct Renewable;

#[async_trait]
impl Credentials for Renewable {
    async fn get(&self) -> Result<Credential, BoxError> {
        Ok(Credential::key("stale"))
    }

    async fn renew(&self, _: &Credential) -> Result<Option<Credential>, BoxError> {
        Ok(Some(Credential::key("fresh")))
    }
}

#[tokio::test]
async fn a_rejected_token_is_renewed_once() {
    let expired = || Reply::error(401, "token_expired", "Expired");
    let server = MockServer::new([expired(), vec![say("Hi")].into(), expired(), expired()]);
    let provider = CODEX.endpoint(&server.url()).credentials(Arc::new(Renewable)).provider("m");
    assert_eq!(greet(&*provider).await.end, Ok(Stop::Finished));
    assert_eq!(greet(&*provider).await.end.unwrap_err().kind, ProviderErrorKind::Credential);
    let requests = server.requests();
    let keys: Vec<_> = requests.iter().map(|request| request.key().unwrap()).collect();
    assert_eq!(keys, ["stale", "fresh", "stale", "fresh"]);
}

#[tokio::test]
async fn the_wait_that_a_server_asks_for_is_kept_and_can_be_interrupted() {
    let server = MockServer::answering(|index, _| {
        let wait = if index == 0 { "300" } else { "30000" };
        Reply::error(429, "rate_limit_error", "Wait").header("retry-after-ms", wait)
    });
    let mut client = ANTHROPIC.agent(&server).start();
    let commands = client.commands();
    let cancel_the_second = |event: &Event| {
        if matches!(event, Event::Retry(retry) if retry.attempt == 2) {
            commands.send(Command::Cancel);
        }
    };
    assert_eq!(client.run_with("Go", cancel_the_second).await.outcome, Outcome::Cancelled);
    let [first, second] = &server.requests()[..] else { panic!("expected two requests") };
    assert!(second.http.arrived - first.http.arrived >= Duration::from_millis(300));
}

#[tokio::test]
async fn an_interrupt_before_the_first_byte_closes_the_connection() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = OLLAMA.endpoint(&format!("http://{}", listener.local_addr().unwrap()));
    let mut client = neo_core::Agent::new(endpoint.provider("qwen")).start();
    let commands = client.commands();
    let server = std::thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        socket.peek(&mut [0]).unwrap();
        commands.send(Command::Cancel);
        std::io::copy(&mut socket, &mut std::io::sink()).ok();
    });
    assert_eq!(client.run("Go").await.outcome, Outcome::Cancelled);
    until(|| server.is_finished()).await;
}
