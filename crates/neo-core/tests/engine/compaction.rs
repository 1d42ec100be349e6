//! Summarising a history that has grown too long.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use insta::assert_snapshot;
use neo_core::{
    Agent, Compaction, CompactionError, Event, Fact, Layer, Message, Outcome, ProviderError,
    ProviderErrorKind, Stop, Usage,
};
use neo_testkit::{Action, ScriptedProvider, SeenRequest, say, think};

use crate::support::*;

fn compacting(provider: &Arc<ScriptedProvider>, window: u64) -> Agent {
    let compaction = Compaction {
        instructions: "Summarise.".into(),
        preface: "Summary:".into(),
        context_window: Some(window),
    };
    agent(provider).0.compaction(compaction)
}

fn is_summary(request: &SeenRequest) -> bool {
    request.tools.is_empty()
}

fn tokens(request: &SeenRequest) -> u64 {
    request.messages.iter().map(Message::tokens).sum()
}

fn cached(tokens: u64) -> Action {
    Action::Usage(Usage { input_tokens: 1_000, cache_read_tokens: tokens, ..Usage::default() })
}

/// A step of about 500 tokens.
fn wordy_step() -> Vec<Action> {
    vec![think("hm"), say("word ".repeat(400)), read("a")]
}

/// A model that works for `steps` steps, in a window that really holds `limit` tokens.
fn worker(steps: usize, limit: u64) -> Arc<ScriptedProvider> {
    let taken = AtomicUsize::new(0);
    ScriptedProvider::answering(move |_, request| {
        if tokens(request) > limit {
            Err(ProviderError::new(ProviderErrorKind::Overflow, "too long"))
        } else if is_summary(request) {
            Ok(vec![say("all so far")])
        } else if taken.fetch_add(1, Ordering::Relaxed) % (steps + 1) < steps {
            Ok(wordy_step())
        } else {
            Ok(vec![say("finished")])
        }
    })
}

#[tokio::test(start_paused = true)]
async fn cached_tokens_count_towards_the_window_and_past_requests_do_not() {
    let provider = ScriptedProvider::answering(|index, _| match index {
        0..=2 => Ok(vec![cached(60_000), read("a")]),
        3 => Ok(vec![cached(90_000), think("hm"), read("b")]),
        _ => Ok(vec![say("said")]),
    });
    let end = compacting(&provider, 100_000).start().run("go").await;

    let summaries: Vec<bool> = provider.requests().iter().map(is_summary).collect();
    assert_eq!(summaries, [false, false, false, false, true, false]);
    assert_eq!((end.outcome, end.spend.requests), (Outcome::Done, 6));
    assert_snapshot!(last_request(&provider), @"
    user: go
    note: Summary: said
    step: did b
    ");
}

struct Jobs;

impl Layer for Jobs {
    fn facts(&self) -> Vec<Fact> {
        vec![Fact::new("jobs", "Job 7 is running.")]
    }
}

#[tokio::test(start_paused = true)]
async fn the_users_words_and_the_facts_outlive_many_compactions_and_a_resume() {
    let (provider, store) = (worker(12, 8_000), Arc::new(Memory::default()));
    let mut client =
        compacting(&provider, 8_000).layer(Arc::new(Jobs)).store(store.clone()).start();
    let mut compactions = 0;
    for prompt in ["do not touch `api.rs`", &"pasted log ".repeat(500), "carry on", "now the tests"]
    {
        let count =
            |event: &Event| compactions += u32::from(matches!(event, Event::Compacted { .. }));
        assert_eq!(client.run_with(prompt, count).await.outcome, Outcome::Done);
    }

    assert!(compactions >= 4);
    let last = provider.requests().pop().unwrap();
    assert_eq!(last.system, ["Be brief.", "Job 7 is running."]);
    let history = outline(&last.messages);
    assert!(history.starts_with("user: do not touch `api.rs`\nuser: carry on\n"), "{history}");
    assert!(history.contains("user: now the tests") && history.matches("Summary:").count() == 1);
    assert!(store.conversation().messages().starts_with(&last.messages));
}

#[tokio::test(start_paused = true)]
async fn an_overflow_is_compacted_in_pieces_and_the_task_goes_on() {
    let provider = worker(30, 4_000);
    let end = compacting(&provider, 1_000_000).start().run("go").await;
    assert_eq!((end.outcome, end.answer.as_str()), (Outcome::Done, "finished"));

    let store = Arc::new(Memory::default());
    agent(&worker(30, u64::MAX)).0.store(store.clone()).start().run("go").await;
    let provider = worker(0, 2_000);
    let mut resumed = compacting(&provider, 1_000_000).resume(store.conversation()).start();
    assert_eq!(resumed.run("more").await.outcome, Outcome::Done);
    let fitted = provider
        .requests()
        .into_iter()
        .filter(|request| is_summary(request) && tokens(request) <= 2_000);
    assert!(
        fitted.filter(|request| outline(&request.messages).contains("<summary-so-far>")).count()
            > 3
    );
}

#[tokio::test(start_paused = true)]
async fn a_summary_that_cannot_serve_leaves_the_history_as_it_was() {
    let failure = ProviderError::new(ProviderErrorKind::Other, "down");
    let summaries =
        [Ok(vec![say(" ")]), Ok(vec![say("half"), Action::Stop(Stop::OutputLimit)]), Err(failure)];
    let mut outcomes = Vec::new();
    for summary in summaries {
        let provider = ScriptedProvider::answering(move |_, request| {
            if is_summary(request) { summary.clone() } else { Ok(vec![cached(90_000), read("a")]) }
        });
        let store = Arc::new(Memory::default());
        let end = compacting(&provider, 100_000).store(store.clone()).start().run("go").await;
        assert_eq!(outline(store.conversation().messages()), "user: go\nstep: did a");
        outcomes.push(format!("{:?}", end.outcome));
    }
    assert_snapshot!(outcomes.join("\n"), @r#"
    Failed("compaction failed, and the history is unchanged: the summary was empty")
    Failed("compaction failed, and the history is unchanged: the summary was cut off")
    Failed("compaction failed, and the history is unchanged: down")
    "#);
}

#[tokio::test(start_paused = true)]
async fn compaction_that_frees_too_little_stops_with_the_reason() {
    let large_prompt = "word ".repeat(1_000);
    let fits = compacting(&worker(1, 2_000), 1_800).start().run(&large_prompt).await;
    assert_eq!(fits.outcome, Outcome::Done);
    let huge_prompt = compacting(&worker(1, 1_500), 1_000).start().run(&large_prompt).await;
    assert_snapshot!(format!("{:?}", huge_prompt.outcome), @r#"Failed("compaction cannot free enough: the instructions, tools and latest message take about 1290 of 1000 tokens; send a shorter one, or use a model with a larger window")"#);

    let always_full =
        ScriptedProvider::answering(|_, _| Ok(vec![cached(90_000), say("on"), read("a")]));
    let end = compacting(&always_full, 100_000).start().run("go").await;
    assert!(end.spend.requests < 10, "{end:?}");
    assert_snapshot!(format!("{:?}", end.outcome), @r#"Failed("compaction cannot free enough: the instructions, tools and latest message take about 91000 of 100000 tokens; send a shorter one, or use a model with a larger window")"#);
}

#[tokio::test(start_paused = true)]
async fn compaction_on_request_passes_the_focus_and_caps_the_summary() {
    let provider = ScriptedProvider::answering(|_, _| Ok(vec![say("long ".repeat(50_000))]));
    assert!(matches!(
        compacting(&provider, 100_000).compact(None).await,
        Err(CompactionError::NothingToCompact)
    ));

    let store = Arc::new(Memory::default());
    agent(&worker(2, u64::MAX)).0.store(store.clone()).start().run("go").await;
    let mut agent = compacting(&provider, 100_000).resume(store.conversation());
    agent.compact(Some("the parser")).await.unwrap();
    assert!(last_request(&provider).ends_with("<focus>\nthe parser\n</focus>"));
    assert!(agent.conversation().context_tokens() < 9_000);
}

#[tokio::test(start_paused = true)]
async fn a_prompt_too_large_for_the_window_costs_only_its_own_turn() {
    // The window that Neo believes in, the size of the prompt, and whether a turn came before it.
    for (window, words) in [(8_000, 8_000), (8_000, 1_000_000), (1_000_000, 8_000)] {
        for is_first in [true, false] {
            let provider = worker(1, 8_000);
            let mut client = compacting(&provider, window).start();
            if !is_first {
                client.run("do not touch `api.rs`").await;
            }
            let refused = client.run("word ".repeat(words)).await;
            assert!(matches!(refused.outcome, Outcome::Failed(_)));

            let next = client.run("read the file instead").await;
            assert_eq!(next.outcome, Outcome::Done, "{window} {words} {is_first}");
            assert!(next.spend.requests < 15, "{next:?}");
            assert_eq!(last_request(&provider).contains("`api.rs`"), !is_first);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_prompt_past_the_threshold_may_use_the_rest_of_the_window() {
    let provider = ScriptedProvider::answering(|index, _| {
        Ok(if index < 10 { vec![read("a")] } else { vec![say("finished")] })
    });
    let end = compacting(&provider, 10_000).start().run("word ".repeat(6_000)).await;
    assert_eq!((end.outcome, end.spend.requests), (Outcome::Done, 11));
}

#[tokio::test(start_paused = true)]
async fn results_too_large_for_the_window_reach_the_model_cut_to_fit() {
    for window in [8_000, 1_000_000] {
        let provider = ScriptedProvider::answering(|_, request| {
            if tokens(request) > 8_000 {
                Err(ProviderError::new(ProviderErrorKind::Overflow, "too long"))
            } else if is_summary(request) || outline(&request.messages).contains("step: 日日") {
                Ok(vec![say("seen")])
            } else {
                Ok(vec![read("huge"), read("a"), read("huge")])
            }
        });
        let end = compacting(&provider, window).max_requests(5).start().run("go").await;
        assert_eq!(end.outcome, Outcome::Done, "{window}");
        let request = last_request(&provider);
        assert!(request.contains("日 | did a | 日") && request.contains("bytes cut here"));
    }
}
