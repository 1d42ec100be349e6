//! Whatever a session's file holds, it is refused or resumes with a valid request.

use std::fs;
use std::sync::Arc;

use neo_core::{Agent, Credential, Outcome};
use neo_llm::{Catalog, Endpoint, Http};
use neo_session::Sessions;
use neo_testkit::{Dice, MockServer, Project, say};
use serde_json::Value;

const LOG: &str = include_str!("../../../neo-session/tests/session/samples/format-1.jsonl");
const GO: &str = include_str!("../../../neo-session/tests/session/samples/go.json");

async fn check(name: &str, sample: Value, write: fn(&Value) -> String) {
    let server = MockServer::answering(|_, _| vec![say("Ok.")]);
    let providers = ["anthropic", "openai", "deepseek", "google"].map(|name| {
        let mut vendor = Catalog::built_in().vendor(name).unwrap().clone();
        vendor.base_url = server.url().parse().unwrap();
        let endpoint = Endpoint::new(vendor, Http::default());
        endpoint.credentials(Arc::new(Credential::key("dummy"))).provider("m")
    });
    let (mut dice, project) = (Dice(7), Project::plain());
    let sessions = Sessions::new(&project.home);
    for _ in 0..300 {
        let mut mangled = sample.clone();
        (0..=dice.below(6)).for_each(|_| dice.mangle(&mut mangled));
        let text = write(&mangled);
        fs::remove_dir_all(sessions.folder()).ok();
        project.write_home(&format!("sessions/{name}"), &text);
        let listing = sessions.list().unwrap();
        assert_eq!(listing.sessions.len() + listing.skipped.len(), 1);

        let id = sessions.find("one").unwrap();
        let Ok(resumed) = sessions.open(&id) else { continue };
        let agent = Agent::new(dice.pick(&providers).clone()).resume(resumed.conversation);
        let mut client = agent.store(Arc::new(resumed.session)).start();
        assert_eq!(client.run("Go on.").await.outcome, Outcome::Done, "{text}");
        client.close().await;
        let saved = sessions.open(&id).unwrap().conversation;
        assert!(format!("{:?}", saved.messages()).contains("Go on."), "{text}");
    }
    assert!(server.requests().len() > 30, "too few opened to tell anything");
}

#[tokio::test]
async fn a_log() {
    let records = LOG.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    let lines = |log: &Value| log.as_array().unwrap().iter().map(|it| format!("{it}\n")).collect();
    check("one.jsonl", records, lines).await;
}

#[tokio::test]
async fn a_go_session() {
    check("one.json", serde_json::from_str(GO).unwrap(), Value::to_string).await;
}
