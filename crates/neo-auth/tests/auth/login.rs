use std::time::Duration;

use neo_auth::{AuthError, SUBSCRIPTION, Source};
use serde_json::{Value, json};

use crate::support::*;

fn offer() -> (u16, Value) {
    (200, json!({ "device_auth_id": "device-1", "usercode": "KQ7M-2XPD", "interval": "0.001" }))
}

fn approval() -> (u16, Value) {
    (200, json!({ "authorization_code": "a&b", "code_verifier": "verifier" }))
}

fn pending() -> (u16, Value) {
    (403, json!({}))
}

async fn failure(answers: impl Into<Vec<(u16, Value)>>) -> String {
    let scene = Scene::new(answers);
    let error = async { scene.vault.begin_login().await?.finish().await }.await.unwrap_err();
    assert!(!scene.file().exists());
    error.to_string()
}

#[tokio::test]
async fn a_login_waits_out_every_form_of_not_yet() {
    let scene = Scene::new([
        offer(),
        pending(),
        (404, json!({})),
        (400, json!({ "error": { "code": "deviceauth_authorization_pending" } })),
        (400, json!({ "error": "slow_down" })),
        (502, json!(null)),
        approval(),
        (200, json!({ "access_token": jwt("acct-1"), "refresh_token": "refresh-1" })),
    ]);
    let login = scene.vault.begin_login().await.unwrap();
    assert_eq!((&*login.code, &login.url), ("KQ7M-2XPD", &(scene.service.url() + "/codex/device")));
    assert_eq!(login.finish().await.unwrap(), Source::File(scene.file()));

    let entry = json!({
        "access_token": jwt("acct-1"),
        "refresh_token": "refresh-1",
        "expires_at": "2100-01-01T00:00:00Z",
        "account_id": "acct-1",
    });
    assert_eq!(scene.stored(), json!({ "openai-codex": entry }));
    let found = scene.vault.find(SUBSCRIPTION, &[], |_| None).unwrap().unwrap();
    assert_eq!(found.credentials.get().await.unwrap().account.unwrap(), "acct-1");

    let requests = scene.requests();
    let poll =
        r#"/api/accounts/deviceauth/token {"device_auth_id":"device-1","user_code":"KQ7M-2XPD"}"#;
    assert_eq!(requests[1..7], [poll; 6]);
    assert!(requests[7].starts_with("/oauth/token grant_type=authorization_code&client_id=app_"));
    assert!(requests[7].contains("&code=a%26b&code_verifier=verifier&redirect_uri="));
}

#[tokio::test]
async fn a_request_to_slow_down_is_heeded_until_the_code_expires() {
    let scene = Scene::new([offer(), (400, json!({ "error": "slow_down" }))]);
    let mut login = scene.vault.begin_login().await.unwrap();
    login.expires_in = Duration::from_millis(250);
    assert!(matches!(login.finish().await, Err(AuthError::CodeExpired)));
    // Waits of 1, 2, 4 ms and so on leave room for under ten polls, however quick the machine.
    assert!(scene.requests().len() <= 10);
}

#[tokio::test]
async fn a_cancelled_login_leaves_the_old_one() {
    let scene = Scene::new([offer(), pending()]);
    scene.write(json!({ "openai-codex": { "access_token": "old" } }));
    let login = scene.vault.begin_login().await.unwrap();
    tokio::select! {
        ended = login.finish() => panic!("{ended:?}"),
        () = scene.until_requests(3) => {}
    }
    assert_eq!(secret(&scene.vault, SUBSCRIPTION).await.unwrap(), "old");
}

#[tokio::test]
async fn a_login_that_cannot_succeed_says_why() {
    assert!(failure([(404, json!({}))]).await.contains("not enabled"));
    assert!(failure([(200, json!({}))]).await.contains("has no `usercode`"));
    assert!(
        failure([offer(), (400, json!({ "code": "expired_token" }))]).await.contains("expired")
    );
    assert!(
        failure([offer(), (403, json!({ "error": "access_denied" }))]).await.contains("denied")
    );
    assert!(failure([offer(), approval(), (200, json!({}))]).await.contains("`access_token`"));
}
