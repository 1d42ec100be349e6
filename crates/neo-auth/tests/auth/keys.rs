use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use neo_auth::{Keyring, Source};
use neo_core::BoxError;
use serde_json::json;

use crate::support::*;

#[derive(Default)]
struct Memory {
    secrets: Mutex<BTreeMap<String, String>>,
    reads: AtomicUsize,
}

impl Keyring for Memory {
    fn get(&self, account: &str) -> Result<String, BoxError> {
        self.reads.fetch_add(1, SeqCst);
        Ok(self.secrets.lock().unwrap().get(account).ok_or("no such entry")?.clone())
    }

    fn set(&self, account: &str, secret: &str) -> Result<(), BoxError> {
        self.secrets.lock().unwrap().insert(account.into(), secret.into());
        Ok(())
    }

    fn remove(&self, account: &str) -> Result<(), BoxError> {
        self.secrets.lock().unwrap().remove(account);
        Ok(())
    }
}

#[tokio::test]
async fn the_first_variable_with_a_value_wins_over_what_is_stored() {
    let scene = Scene::new([]);
    scene.write("damaged, and not even read");
    let names = ["UNSET", "BLANK", "SET", "LATER"].map(String::from);
    let value = |name: &str| match name {
        "UNSET" => None,
        "BLANK" => Some(" ".into()),
        name => Some(format!("key-of-{name}\r\n")),
    };
    let found = scene.vault.find("google", &names, value).unwrap().unwrap();
    assert_eq!(found.source.to_string(), "SET");
    assert_eq!(reveal(&found.credentials.get().await.unwrap()), "key-of-SET");
}

#[tokio::test]
async fn with_no_keyring_a_key_goes_to_a_private_file() {
    let scene = Scene::new([]);
    let source = scene.vault.store_key("openai", " sk-one\n").await.unwrap();
    assert_eq!(source, Source::File(scene.file()));
    assert_eq!(secret(&scene.vault, "openai").await.unwrap(), "sk-one");
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(scene.file()), mode(scene.neo_home.clone())), (0o600, 0o700));
}

#[tokio::test]
async fn the_keyring_is_asked_once_and_only_for_a_key_that_is_used() {
    let (scene, keyring) = (Scene::new([]), Arc::new(Memory::default()));
    scene.vault.store_key("openai", "sk-old").await.unwrap();
    let vault = scene.vault.clone().keyring(keyring.clone());
    assert_eq!(vault.store_key("openai", "sk-new").await.unwrap(), Source::Keyring);
    assert!(!scene.stored().to_string().contains("sk-"));

    assert!(vault.find("anthropic", &[], |_| None).unwrap().is_none());
    let found = vault.find("openai", &[], |_| None).unwrap().unwrap();
    assert_eq!((found.source, keyring.reads.load(SeqCst)), (Source::Keyring, 0));
    for _ in 0..2 {
        assert_eq!(reveal(&found.credentials.get().await.unwrap()), "sk-new");
    }
    assert_eq!(keyring.reads.load(SeqCst), 1);

    assert!(vault.remove("openai").await.unwrap());
    assert!(keyring.secrets.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_keyring_that_has_gone_is_explained_and_a_new_key_mends_it() {
    let scene = Scene::new([]);
    let with_keyring = scene.vault.clone().keyring(Arc::new(Memory::default()));
    with_keyring.store_key("openai", "sk-one").await.unwrap();
    let error = secret(&scene.vault, "openai").await.unwrap_err();
    assert!(error.contains("neo login openai"), "{error}");
    scene.vault.store_key("openai", "sk-two").await.unwrap();
    assert_eq!(secret(&scene.vault, "openai").await.unwrap(), "sk-two");
}

#[tokio::test]
async fn removing_leaves_every_other_entry_and_needs_nothing_to_be_there() {
    let scene = Scene::new([]);
    assert!(!scene.vault.remove("openai-codex").await.unwrap());
    assert!(!scene.neo_home.exists());
    scene.write(json!({ "openai-codex": { "access_token": "a" }, "future": { "kind": [1] } }));
    assert!(scene.vault.remove("openai-codex").await.unwrap());
    assert_eq!(scene.stored(), json!({ "future": { "kind": [1] } }));
}

#[test]
fn the_secrets_in_the_file_are_listed_and_nothing_else() {
    let scene = Scene::new([]);
    scene.write(json!({
        "openai": { "api_key": "key" },
        "google": { "keyring": "account" },
        "openai-codex": { "access_token": "access", "refresh_token": "refresh", "account_id": "id" },
    }));
    assert_eq!(scene.vault.stored_secrets(), ["key", "access", "refresh"]);
}

#[tokio::test]
async fn keys_stored_at_the_same_time_are_all_kept() {
    let scene = Scene::new([]);
    let store = |name| scene.vault.store_key(name, "sk-same");
    futures_util::future::try_join_all(["a", "b", "c", "d"].map(store)).await.unwrap();
    assert_eq!(scene.stored().as_object().unwrap().len(), 4);
}

#[tokio::test]
async fn the_file_may_be_empty_or_saved_by_any_editor() {
    let scene = Scene::new([]);
    for nothing in ["", " \n", "null", r#"{"openai": null}"#, r#"{"openai": {"api_key": ""}}"#] {
        scene.write(nothing);
        assert_eq!(secret(&scene.vault, "openai").await.unwrap_err(), "none");
    }
    scene.write("\u{feff}{\r\n\"openai\": {\"api_key\": \"sk-one\"}\r\n}\r\n");
    assert_eq!(secret(&scene.vault, "openai").await.unwrap(), "sk-one");
}

#[tokio::test]
async fn a_damaged_file_is_neither_quoted_nor_overwritten() {
    let scene = Scene::new([]);
    scene.write("\n\"sk-secret\"");
    let error = scene.vault.store_key("openai", "sk-one").await.unwrap_err().to_string();
    assert!(error.contains("auth.json is damaged at line 2") && !error.contains("sk-"), "{error}");
    assert_eq!(scene.stored(), "sk-secret");
}

#[tokio::test]
async fn what_cannot_be_a_key_is_refused() {
    let scene = Scene::new([]);
    for text in ["", "two words", "two\nlines", "sk-…"] {
        assert!(scene.vault.store_key("openai", text).await.is_err(), "{text:?}");
    }
    assert!(!scene.file().exists());
}
