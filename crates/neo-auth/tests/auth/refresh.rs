use std::process::{Command, Stdio};
use std::sync::{Mutex, mpsc};

use jiff::{SignedDuration, Timestamp};
use neo_auth::SUBSCRIPTION;
use neo_core::Credential;
use serde_json::{Value, json};

use crate::support::*;

/// A login as the Go implementation wrote it.
fn login(expires_at: impl ToString) -> Value {
    json!({ "openai-codex": {
        "access_token": "old",
        "refresh_token": "refresh-1",
        "expires_at": expires_at.to_string(),
        "account_id": "acct-1",
    } })
}

fn expired() -> Value {
    login("2026-03-01T11:00:00.5+01:00")
}

fn in_minutes(minutes: i64) -> Timestamp {
    Timestamp::now().checked_add(SignedDuration::from_mins(minutes)).unwrap()
}

fn grant() -> (u16, Value) {
    (200, json!({ "access_token": "new", "refresh_token": "refresh-2", "expires_in": 3600 }))
}

/// A service that grants one refresh when told to, and takes any other for a reused token.
fn held_service() -> (Scene, mpsc::Sender<()>) {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let scene = Scene::answering(move |index| match index {
        0 => released.lock().unwrap().recv().map(|()| grant()).unwrap(),
        _ => (400, json!({ "error": { "code": "refresh_token_reused" } })),
    });
    scene.write(expired());
    (scene, release)
}

#[tokio::test]
async fn a_token_is_refreshed_only_when_it_is_about_to_expire() {
    let scene = Scene::new([(200, json!({ "access_token": "new", "expires_in": 3600 }))]);
    scene.write(login(in_minutes(30)));
    assert_eq!(secret(&scene.vault, SUBSCRIPTION).await.unwrap(), "old");
    scene.write(login(in_minutes(4)));
    for _ in 0..2 {
        assert_eq!(secret(&scene.vault, SUBSCRIPTION).await.unwrap(), "new");
    }
    let [request] = &scene.requests()[..] else { panic!("{:?}", scene.requests()) };
    assert!(request.contains("grant_type=refresh_token") && request.ends_with("=refresh-1"));
    let kept = &scene.stored()[SUBSCRIPTION];
    assert_eq!([&kept["refresh_token"], &kept["account_id"]], ["refresh-1", "acct-1"]);
}

#[tokio::test]
async fn a_rejected_token_is_replaced_from_disk_before_a_refresh_is_spent() {
    let scene = Scene::new([grant()]);
    scene.write(login(in_minutes(30)));
    let credentials = scene.vault.find(SUBSCRIPTION, &[], |_| None).unwrap().unwrap().credentials;
    for (rejected, renewed, requests) in [("older", "old", 0), ("old", "new", 1)] {
        let credential = credentials.renew(&Credential::key(rejected)).await.unwrap().unwrap();
        assert_eq!((&*reveal(&credential), scene.requests().len()), (renewed, requests));
    }
}

#[tokio::test]
async fn a_failed_refresh_keeps_the_tokens_and_says_whether_to_log_in() {
    for (status, body, advice) in [
        (401, json!({}), "neo login"),
        (400, json!({ "error": { "code": "refresh_token_expired" } }), "neo login"),
        (400, json!({ "error": "refresh_token_reused" }), "neo login"),
        (400, json!({ "code": "refresh_token_invalidated" }), "neo login"),
        (503, json!({ "error": { "message": "cannot check refresh-1" } }), "try again"),
    ] {
        let scene = Scene::new([(status, body)]);
        scene.write(expired());
        let error = secret(&scene.vault, SUBSCRIPTION).await.unwrap_err();
        assert!(error.contains(advice) && !error.contains("refresh-1"), "{error}");
        assert_eq!(scene.stored(), expired());
        scene.write(login(in_minutes(4)));
        assert_eq!(secret(&scene.vault, SUBSCRIPTION).await.unwrap(), "old");
    }
}

#[tokio::test]
async fn a_refresh_outlives_the_request_that_was_cancelled() {
    let (scene, release) = held_service();
    tokio::select! {
        ended = secret(&scene.vault, SUBSCRIPTION) => panic!("{ended:?}"),
        () = scene.until_requests(1) => {}
    }
    release.send(()).unwrap();
    scene.vault.settle().await;
    assert_eq!(scene.stored()[SUBSCRIPTION]["refresh_token"], "refresh-2");
}

#[tokio::test]
async fn two_processes_spend_one_refresh_token_once() {
    // The test runs itself as the second process.
    if let (Ok(home), Ok(issuer)) = (std::env::var("SECOND_HOME"), std::env::var("SECOND_ISSUER")) {
        let vault = vault_in(home.as_ref(), &issuer);
        let mut asking = Box::pin(secret(&vault, SUBSCRIPTION));
        assert!(futures_util::FutureExt::now_or_never(&mut asking).is_none());
        // It has now read the stale token. Any request tells the first process so.
        neo_llm::Http::default().client("http:").await.unwrap().get(issuer).send().await.unwrap();
        return assert_eq!(asking.await.unwrap(), "new");
    }
    let (scene, release) = held_service();
    let start_second = async {
        scene.until_requests(1).await;
        let second = Command::new(std::env::current_exe().unwrap())
            .arg("two_processes_spend_one_refresh_token_once")
            .env("SECOND_HOME", &scene.neo_home)
            .env("SECOND_ISSUER", scene.service.url())
            .stdout(Stdio::null())
            .spawn();
        scene.until_requests(2).await;
        release.send(()).unwrap();
        second.unwrap()
    };
    let (first, mut second) = tokio::join!(secret(&scene.vault, SUBSCRIPTION), start_second);
    assert_eq!(first.unwrap(), "new");
    assert!(second.wait().unwrap().success());
    assert_eq!(scene.requests().iter().filter(|r| r.starts_with("/oauth/token")).count(), 1);
}
