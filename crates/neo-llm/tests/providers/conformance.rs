//! What every adapter must do. The server refuses any request that the real one would.

use futures_util::StreamExt;
use neo_core::{
    Agent, Command, Compaction, Conversation, Entry, Event, Message, Outcome, Part, Prompt,
    ProviderErrorKind, Request, Stop, StreamEvent, ToolCall, ToolResult, Usage,
};
use neo_testkit::{Action, MockServer, Reply, call, say, think};
use proptest::prelude::*;
use serde_json::json;

use crate::support::*;

/// Makes a test of each of `cases` for each adapter.
macro_rules! for_every_adapter {
    ($($case:ident)*) => {$(
        mod $case {
            for_every_adapter!(@ $case: anthropic ANTHROPIC openai OPENAI codex CODEX
                openrouter OPENROUTER deepseek DEEPSEEK ollama OLLAMA google GOOGLE);
        }
    )*};
    (@ $case:ident: $($name:ident $adapter:ident)*) => {$(
        #[tokio::test]
        async fn $name() {
            super::$case(super::$adapter).await;
        }
    )*};
}

for_every_adapter! {
    text_and_thinking_stream
    a_conversation_only_ever_grows
    parallel_calls_are_answered_together
    a_call_arrives_before_the_reply_ends
    images_go_in_prompts_and_results
    each_stop_reason_is_told
    usage_is_split_without_overlap
    an_error_before_the_stream_is_retried
    an_error_within_the_stream_is_retried
    a_broken_stream_leaves_nothing_behind
    an_overflow_is_recognised_anywhere
    history_carries_over_from_every_other_model
    a_resumed_conversation_sends_the_same_prefix
    compaction_leaves_a_valid_history
    a_cancelled_turn_leaves_a_valid_history
    a_cut_off_call_never_runs
    malformed_calls_go_back_as_errors
    a_repeated_call_runs_once
    nothing_blank_is_sent
    replies_that_follow_one_another_are_accepted
    one_connection_serves_a_whole_turn
}

async fn text_and_thinking_stream(adapter: Adapter) {
    let heard = adapter.hear([vec![think("Hm, 日本"), say("Héllo \"you\"\n")]]).await;
    assert_eq!((heard.thinking.as_str(), heard.text.as_str()), ("Hm, 日本", "Héllo \"you\"\n"));
    let [Part::Thinking { text: thought, .. }, Part::Text { text, .. }] = &heard.parts[..] else {
        panic!("{:?}", heard.parts);
    };
    assert_eq!((thought, text), (&heard.thinking, &heard.text));
    assert_eq!((heard.end, heard.warnings), (Ok(Stop::Finished), vec![]));
}

async fn a_conversation_only_ever_grows(adapter: Adapter) {
    let server = MockServer::new([
        vec![think("first thought"), say("Looking."), echo("a")],
        vec![think(""), echo("b")],
        vec![think("last thought"), say("Done.")],
        vec![say("Welcome.")],
    ]);
    let mut client = adapter.agent(&server).start();
    assert_eq!(client.run("Go").await.answer, "Done.");
    assert_eq!(client.run("Thanks").await.answer, "Welcome.");
    server.assert_prefixes();
    let last = server.requests().pop().unwrap();
    assert_eq!((last.key(), last.model()), (Some(KEY), adapter.model));
    assert_eq!((last.system(), last.tool_names()), ("Be brief.".into(), vec!["echo".into()]));
    assert!(last.contains(if adapter == GOOGLE { "thoughtSignature" } else { "first thought" }));
}

async fn parallel_calls_are_answered_together(adapter: Adapter) {
    let calls = vec![echo("a"), call("echo", json!({})), echo("fail")];
    let server = MockServer::new([calls, vec![say("Done.")]]);
    assert_eq!(adapter.agent(&server).start().run("Go").await.outcome, Outcome::Done);
    let has_flag = [ANTHROPIC, GOOGLE].contains(&adapter);
    let failure = if has_flag { "it broke" } else { "Error: it broke" };
    assert_eq!(server.requests()[1].tool_results(), ["a", "(no output)", failure]);
}

async fn a_call_arrives_before_the_reply_ends(adapter: Adapter) {
    let server = MockServer::new([vec![echo("a"), echo("b"), Action::Stall]]);
    let mut stream = adapter.provider(&server).stream(asking(&[user("Go")]));
    while !matches!(stream.next().await.unwrap(), Ok(StreamEvent::Part(Part::Tool(_)))) {}
    drop(stream);
    until(|| server.open_connections() == 0).await;
}

async fn images_go_in_prompts_and_results(adapter: Adapter) {
    let server = MockServer::new([vec![echo("image"), echo("b")], vec![say("Nice.")]]);
    let prompt = Prompt { images: vec![picture()], ..Prompt::default() };
    assert_eq!(adapter.agent(&server).start().run(prompt).await.answer, "Nice.");
    server.assert_prefixes();
    assert_eq!(server.requests()[1].body.to_string().matches(&picture().base64).count(), 2);
}

async fn each_stop_reason_is_told(adapter: Adapter) {
    let end = async |stop| adapter.hear([vec![say("So"), Action::Stop(stop)]]).await.end.unwrap();
    assert_eq!(end(Stop::OutputLimit).await, Stop::OutputLimit);
    let refused = end(Stop::Refused("Not that.".into())).await;
    assert!(matches!(&refused, Stop::Refused(why) if why.contains("Not that.")), "{refused:?}");
    let can_pause = [ANTHROPIC, OPENAI, CODEX].contains(&adapter);
    let server =
        MockServer::new([vec![say("Wait."), Action::Stop(Stop::Paused)], vec![say("Go.")]]);
    let answer = adapter.agent(&server).start().run("Go").await.answer;
    assert_eq!(answer, if can_pause { "Go." } else { "Wait." });
}

async fn usage_is_split_without_overlap(adapter: Adapter) {
    let writes = ![GOOGLE, DEEPSEEK].contains(&adapter);
    let usage = Usage {
        input_tokens: 1_000,
        output_tokens: 500,
        cache_creation_tokens: if writes { 2_000 } else { 0 },
        cache_read_tokens: 90_000,
    };
    let (counted, cost) =
        adapter.hear([vec![say("Hi"), Action::Usage(usage)]]).await.usage.unwrap();
    let micro_dollars = match adapter {
        ANTHROPIC => Some(4_000 + 10_000 + 10_000 + 18_000),
        OPENAI => Some(2_000 + 5_000 + 5_000 + 9_000),
        GOOGLE => Some(1_500 + 3_750 + 6_750),
        DEEPSEEK => Some(300 + 600 + 540),
        OPENROUTER => Some(10_000),
        OLLAMA => Some(0),
        _ => None,
    };
    assert_eq!((counted, cost.map(|cost| (cost * 1e6).round() as u64)), (usage, micro_dollars));
}

async fn an_error_before_the_stream_is_retried(adapter: Adapter) {
    let busy = Reply::error(503, "unavailable", "Busy.");
    let heard = adapter.hear([busy, vec![say("Hi")].into()]).await;
    assert_eq!((heard.retries[0].reason.as_str(), heard.text.as_str()), ("Busy (503)", "Hi"));
}

async fn an_error_within_the_stream_is_retried(adapter: Adapter) {
    let failed = Reply::error_after(vec![say("Half")], "overloaded_error", "Overloaded");
    let heard = adapter.hear([failed, vec![say("Whole")].into()]).await;
    assert!(heard.retries[0].reason.starts_with("Overloaded"));
    assert_eq!(heard.text, "Whole");
}

async fn a_broken_stream_leaves_nothing_behind(adapter: Adapter) {
    let server = MockServer::new([
        vec![think("lost thought"), say("lost words"), Action::Cut].into(),
        Reply::raw(200, ""),
        vec![say("Whole")].into(),
        vec![say("Again")].into(),
    ]);
    let mut client = adapter.agent(&server).start();
    assert_eq!(client.run("Go").await.answer, "Whole");
    assert_eq!(client.run("More").await.answer, "Again");
    assert!(!server.requests()[3].contains("lost"));
    server.assert_prefixes();
}

async fn an_overflow_is_recognised_anywhere(adapter: Adapter) {
    let (code, message) = ("context_length_exceeded", "Too long");
    for reply in [Reply::error(400, code, message), Reply::error_after(vec![], code, message)] {
        assert_eq!(adapter.hear([reply]).await.end.unwrap_err().kind, ProviderErrorKind::Overflow);
    }
}

async fn history_carries_over_from_every_other_model(adapter: Adapter) {
    let long_id = Some(format!("call_{}", "x".repeat(55)));
    let call = Action::Call { id: long_id, name: "echo".into(), input: json!({ "text": "a" }) };
    let sibling = Adapter { model: "deepseek/another-model", ..adapter };
    for other in ALL.into_iter().chain([sibling]).filter(|other| *other != adapter) {
        let reply = vec![think("private"), say("Looking."), call.clone(), echo("b")];
        let step = other.step(other.hear([reply]).await.parts, &ToolResult::ok("result"));
        let request = Request { tools: &tools(), ..Request::default() };
        let body = adapter.body(Request { messages: &[user("Go"), step], ..request }).await;
        let body = body.to_string();
        assert!(body.contains("Looking.") && !body.contains("private"), "from {other:?}: {body}");
    }
}

async fn a_resumed_conversation_sends_the_same_prefix(adapter: Adapter) {
    let first = MockServer::new([vec![think("Hm"), echo("a")], vec![think("So"), say("Done.")]]);
    let log = std::sync::Arc::new(Log::default());
    adapter.agent(&first).store(log.clone()).start().run("Go").await;
    let lines = log.0.lock().unwrap().clone();
    let resumed: Conversation = lines.iter().map(|l| serde_json::from_str(l).unwrap()).collect();
    let second = MockServer::new([vec![say("Again.")]]);
    let agent = adapter.agent(&second).instructions("Changed since.").resume(resumed);
    assert_eq!(agent.start().run("More").await.answer, "Again.");
    second.assert_prefixes();
    first.requests()[1].assert_prefix_of(&second.requests()[0]);
}

#[derive(Default)]
struct Log(std::sync::Mutex<Vec<String>>);

impl neo_core::Store for Log {
    fn append(&self, entry: &Entry) -> std::io::Result<()> {
        self.0.lock().unwrap().push(serde_json::to_string(entry)?);
        Ok(())
    }

    fn flush(&self) -> std::io::Result<()> {
        Ok(())
    }

    fn id(&self) -> Option<String> {
        None
    }
}

async fn compaction_leaves_a_valid_history(adapter: Adapter) {
    let server = MockServer::answering(|index, request| match index {
        _ if request.tool_names().is_empty() => vec![say("The summary.")].into(),
        0..4 => vec![think("Hm"), echo(&"long ".repeat(4_000))].into(),
        4 => Reply::error(400, "context_length_exceeded", "Too long"),
        _ => vec![say("Done.")].into(),
    });
    let compaction = Compaction {
        instructions: "Summarise.".into(),
        preface: "So far:".into(),
        context_window: None,
    };
    let agent = adapter.agent(&server).compaction(compaction);
    assert_eq!(agent.start().run("Go").await.answer, "Done.");
    assert_eq!(server.rejections(), [""; 0]);
    assert!(server.requests().pop().unwrap().contains("The summary."));
}

async fn a_cancelled_turn_leaves_a_valid_history(adapter: Adapter) {
    let server = MockServer::new([
        vec![think("Hm"), echo("wait"), echo("b"), think("Unfinished"), Action::Stall],
        vec![think("Never said"), Action::Stall],
        vec![say("Done.")],
    ]);
    let mut client = adapter.agent(&server).start();
    let commands = client.commands();
    let cancel_if = |is_due: bool| {
        if is_due {
            commands.send(Command::Cancel);
        }
    };
    client.run_with("Go", |event| cancel_if(matches!(event, Event::CallStarted(_)))).await;
    client.run_with("Again", |event| cancel_if(matches!(event, Event::Thinking { .. }))).await;
    assert_eq!(client.run("Once more").await.answer, "Done.");
    server.assert_prefixes();
}

async fn a_cut_off_call_never_runs(adapter: Adapter) {
    let cut = vec![call("echo", r#"{"text": "hal"#.into()), Action::Stop(Stop::OutputLimit)];
    let server = MockServer::new([cut, vec![say("Smaller, then.")]]);
    assert_eq!(adapter.agent(&server).start().run("Go").await.outcome, Outcome::Done);
    let request = server.requests().remove(1);
    assert!(request.tool_results()[0].contains("smaller pieces") && !request.contains("\"hal"));
}

async fn malformed_calls_go_back_as_errors(adapter: Adapter) {
    let calls = vec![call("echo", "{oops}".into()), call("3 tools.echo", json!({})), echo("a")];
    let server = MockServer::new([calls, vec![say("Sorry.")]]);
    assert_eq!(adapter.agent(&server).start().run("Go").await.outcome, Outcome::Done);
    let results = server.requests()[1].tool_results();
    assert!(results[0].contains("JSON") && results[1].contains("no tool"), "{results:?}");
    assert_eq!(results[2], "a");
}

async fn a_repeated_call_runs_once(adapter: Adapter) {
    let named = |text| Action::Call {
        id: Some("same".into()),
        name: "echo".into(),
        input: json!({ "text": text }),
    };
    let server = MockServer::new([vec![named("a"), named("a")], vec![named("b")], vec![say(".")]]);
    assert_eq!(adapter.agent(&server).start().run("Go").await.outcome, Outcome::Done);
    assert_eq!(server.requests()[2].tool_results(), ["a", "b"]);
}

async fn nothing_blank_is_sent(adapter: Adapter) {
    let call = Part::Tool(ToolCall::new("", "", json!({})));
    let history: [Message; 4] = [
        user("Go"),
        adapter.step(vec![Part::text(" \n")], &ToolResult::ok("")),
        user(" "),
        adapter.step(vec![Part::text(""), call.clone(), call], &ToolResult::failed("")),
    ];
    assert!(adapter.body(asking(&history)).await.to_string().contains("(no output)"));
}

async fn replies_that_follow_one_another_are_accepted(adapter: Adapter) {
    let step = |part| adapter.step(vec![part], &ToolResult::ok("ok"));
    let call = Part::Tool(ToolCall::new("1", "echo", json!({})));
    let history = [user("Go"), step(Part::text("One.")), step(Part::text("Two.")), step(call)];
    let body = adapter.body(Request { tools: &tools(), ..asking(&history) }).await.to_string();
    assert!(body.contains("One.") && body.contains("Two.") && !body.contains("One.Two."));
}

async fn one_connection_serves_a_whole_turn(adapter: Adapter) {
    let server = MockServer::new([vec![echo("a")], vec![echo("b")], vec![say("Done.")]]);
    let provider = adapter.provider(&server);
    provider.warm_up().await;
    assert_eq!(server.open_connections(), 1);
    Agent::new(provider).tool(Echo).start().run("Go").await;
    let connections: Vec<_> = server.requests().iter().map(|r| r.http.connection).collect();
    assert_eq!(connections, [0, 0, 0]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: prop::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_split_of_a_stream_gives_the_same_reply(
        adapter in prop::sample::select(&ALL[..]),
        sizes in prop_oneof![Just(vec![1]), prop::collection::vec(1..200_usize, 1..8)],
        words in prop::collection::vec(any::<String>(), 3),
        untidy: bool,
    ) {
        let actions = vec![think(&words[0]), say(&words[1]), echo(&words[2]), echo("日本\r\n")];
        let reply = Reply::from(actions);
        let split = if untidy { reply.clone().untidy() } else { reply.clone() }.split_into(sizes);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let clean = runtime.block_on(adapter.hear([reply]));
        prop_assert_eq!((&clean.text, clean.calls().len()), (&words[1], 2));
        prop_assert_eq!(runtime.block_on(adapter.hear([split])), clean);
    }
}
