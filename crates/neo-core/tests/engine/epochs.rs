//! What stays frozen, and what starts a new epoch.

use std::sync::{Arc, Mutex};

use insta::assert_snapshot;
use neo_core::{
    Fact, Image, ImageFormat, Layer, Outcome, Prompt, ProviderError, ProviderErrorKind, Repair,
};
use neo_testkit::{ScriptedProvider, say, think};

use crate::support::*;

#[derive(Default)]
struct Weather(Mutex<Option<&'static str>>);

impl Layer for Weather {
    fn facts(&self) -> Vec<Fact> {
        self.0.lock().unwrap().iter().map(|text| Fact::new("the weather", *text)).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn a_fact_that_changes_is_appended_and_the_prefix_stays() {
    let provider = ScriptedProvider::answering(|_, _| Ok(vec![say("ok")]));
    let weather = Arc::new(Weather::default());
    let mut client = agent(&provider).0.layer(weather.clone()).start();
    for now in [Some("Sun."), Some("Sun."), Some("Rain."), Some("Sun."), None, None] {
        *weather.0.lock().unwrap() = now;
        client.run("go").await;
    }
    assert!(provider.requests().iter().all(|request| request.system == ["Be brief.", "Sun."]));
    assert_snapshot!(last_request(&provider).replace("\nstep: \"ok\"", ""), @"
    user: go
    user: go
    user: go
    note: Rain.
    user: go
    note: Sun.
    user: go
    note: What you were told of the weather no longer holds.
    user: go
    ");
}

#[tokio::test(start_paused = true)]
async fn resuming_keeps_the_stored_prompt_unless_the_agent_is_another() {
    let provider = ScriptedProvider::answering(|_, _| Ok(vec![think("hm"), say("ok")]));
    let store = Arc::new(Memory::default());
    agent(&provider).0.store(store.clone()).start().run("one").await;

    let resumed = || agent(&provider).0.instructions("Reworded.").resume(store.conversation());
    resumed().start().run("two").await;
    assert_eq!(provider.requests()[1].system, ["Be brief."]);
    assert_eq!(last_request(&provider), "user: one\nstep: thinks \"hm\" | \"ok\"\nuser: two");

    resumed().named("poet").start().run("two").await;
    assert_eq!(provider.requests()[2].system, ["Reworded."]);
    assert_eq!(last_request(&provider), "user: one\nstep: \"ok\"\nuser: two");
}

#[tokio::test(start_paused = true)]
async fn a_refused_history_is_repaired_for_good_and_tried_once_more() {
    let refusal = |repair| Err(ProviderError::new(ProviderErrorKind::History(repair), "refused"));
    let provider = ScriptedProvider::answering(move |index, _| match index {
        1 => refusal(Repair::Images),
        3.. => refusal(Repair::Reasoning),
        _ => Ok(vec![think("hm"), say("ok")]),
    });
    let mut client = agent(&provider).0.start();
    let image = Image { format: ImageFormat::Png, base64: "AAAA".into() };
    client.run(Prompt { images: vec![image], ..Prompt::from("look") }).await;

    assert_eq!(client.run("again").await.outcome, Outcome::Done);
    assert_snapshot!(last_request(&provider), @r#"
    user: look
    [An image was here and has been removed.]
    step: "ok"
    user: again
    "#);
    let end = client.run("hopeless").await;
    assert_eq!((end.outcome, end.spend.requests), (Outcome::Failed("refused".into()), 2));
    // With nothing left to remove, the same request is not sent twice.
    assert_eq!(client.run("still").await.spend.requests, 1);
}
