//! Finding, storing and removing credentials.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use neo_core::{BoxError, Credential, Credentials, async_trait};
use reqwest::Client;
use serde_json::{Value, json};
use tokio::sync::{Mutex, OnceCell, oneshot};

use crate::file::{self, Locked};
use crate::keyring::NoKeyring;
use crate::subscription::Subscription;
use crate::{AuthError, Keyring};

const ISSUER: &str = "https://auth.openai.com";

type Connect = dyn Fn() -> BoxFuture<'static, Result<Client, BoxError>> + Send + Sync;

/// The credentials of one user. Cheap to clone.
#[derive(Clone)]
pub struct Vault {
    pub(crate) path: PathBuf,
    pub(crate) connect: Arc<Connect>,
    pub(crate) issuer: String,
    /// Held for as long as a refresh is in flight.
    pub(crate) refreshing: Arc<Mutex<()>>,
    keyring: Arc<dyn Keyring>,
}

/// A provider's credential, which may not have been fetched yet.
#[derive(Clone)]
pub struct Found {
    /// Where it is.
    pub source: Source,
    /// Gives it when a request needs it.
    pub credentials: Arc<dyn Credentials>,
}

/// Where a credential is kept. It displays as words that can follow "from" or "in".
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    /// In the environment variable of this name.
    Variable(String),
    /// In the system keyring.
    Keyring,
    /// In this file.
    File(PathBuf),
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => formatter.write_str(name),
            Self::Keyring => formatter.write_str("the system keyring"),
            Self::File(path) => path.display().fmt(formatter),
        }
    }
}

impl Vault {
    /// The vault in `neo_home`, with no keyring. `connect` gives an HTTP client when a login needs
    /// one. Nothing is read or opened yet.
    pub fn new<F>(neo_home: &Path, connect: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Client, BoxError>> + Send + 'static,
    {
        Self {
            path: neo_home.join("auth.json"),
            connect: Arc::new(move || connect().boxed()),
            issuer: ISSUER.into(),
            refreshing: Arc::default(),
            keyring: Arc::new(NoKeyring),
        }
    }

    /// Keeps API keys in `keyring` whenever it will take them.
    #[must_use]
    pub fn keyring(self, keyring: Arc<dyn Keyring>) -> Self {
        Self { keyring, ..self }
    }

    /// Logs in at this address in place of OpenAI's.
    #[must_use]
    pub fn issuer(self, url: &str) -> Self {
        Self { issuer: url.trim_end_matches('/').into(), ..self }
    }

    /// The credential for `provider`: the first of `variables` to which `variable` gives a value,
    /// else what was stored. This never waits for the keyring or the network.
    pub fn find(
        &self,
        provider: &str,
        variables: &[String],
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Found>, AuthError> {
        let key = |source, key: &str| {
            let credentials = Arc::new(Credential::key(key.trim()));
            (!key.trim().is_empty()).then_some(Found { source, credentials })
        };
        let in_variable = |name: &String| key(Source::Variable(name.clone()), &variable(name)?);
        if let Some(found) = variables.iter().find_map(in_variable) {
            return Ok(Some(found));
        }
        let entry = file::read(&self.path)?.remove(provider).unwrap_or_default();
        let in_file = Source::File(self.path.clone());
        Ok(if let Some(account) = entry["keyring"].as_str() {
            let (provider, account) = (provider.into(), account.into());
            let kept = KeptKey { vault: self.clone(), provider, account, key: OnceCell::new() };
            Some(Found { source: Source::Keyring, credentials: Arc::new(kept) })
        } else if provider == crate::SUBSCRIPTION && entry["access_token"].is_string() {
            Some(Found { source: in_file, credentials: Arc::new(Subscription(self.clone())) })
        } else {
            key(in_file, entry["api_key"].as_str().unwrap_or_default())
        })
    }

    /// Every key and token in the file, to keep out of output. A damaged file gives none.
    pub fn stored_secrets(&self) -> Vec<String> {
        let entries = file::read(&self.path).unwrap_or_default();
        let fields = entries.values().flat_map(|entry| {
            ["api_key", "access_token", "refresh_token"].map(|name| &entry[name])
        });
        fields.filter_map(|secret| secret.as_str().map(String::from)).collect()
    }

    /// Keeps an API key in the keyring or, failing that, in the file, and says which.
    pub async fn store_key(&self, provider: &str, key: &str) -> Result<Source, AuthError> {
        let key = key.trim().trim_start_matches('\u{feff}').to_owned();
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(AuthError::MalformedKey);
        }
        // The path keeps two homes from sharing, and overwriting, one keyring entry.
        let account = format!("{provider} ({})", self.path.display());
        let (name, secret) = (account.clone(), key.clone());
        let (source, entry) = match self.ask_keyring(move |ring| ring.set(&name, &secret)).await {
            Ok(()) => (Source::Keyring, json!({ "keyring": account })),
            Err(_) => (Source::File(self.path.clone()), json!({ "api_key": key })),
        };
        self.store(provider, entry).await.map(|()| source)
    }

    /// Forgets what is stored for `provider`, and says whether there was anything.
    pub async fn remove(&self, provider: &str) -> Result<bool, AuthError> {
        let Some(entry) = file::read(&self.path)?.remove(provider) else { return Ok(false) };
        if let Some(account) = entry["keyring"].as_str().map(String::from) {
            let removed = self.ask_keyring(move |keyring| keyring.remove(&account)).await;
            removed.map_err(|cause| AuthError::Keyring { provider: provider.into(), cause })?;
        }
        let mut file = Locked::open(&self.path).await?;
        file.entries.shift_remove(provider);
        file.save().await.map(|()| true)
    }

    /// Waits for a refresh in flight. To exit during one would lose the login.
    pub async fn settle(&self) {
        drop(self.refreshing.lock().await);
    }

    pub(crate) async fn store(&self, provider: &str, entry: Value) -> Result<(), AuthError> {
        let mut file = Locked::open(&self.path).await?;
        file.entries.insert(provider.into(), entry);
        file.save().await
    }

    /// A thread of its own, unlike one of the runtime's, does not keep the process from ending
    /// while the keyring waits for the user.
    async fn ask_keyring<T: Send + 'static>(
        &self,
        ask: impl FnOnce(&dyn Keyring) -> Result<T, BoxError> + Send + 'static,
    ) -> Result<T, BoxError> {
        let (sender, answer) = oneshot::channel();
        let keyring = self.keyring.clone();
        std::thread::Builder::new().spawn(move || sender.send(ask(&*keyring)).ok())?;
        answer.await?
    }
}

/// A key in the keyring, which is asked for it once.
struct KeptKey {
    vault: Vault,
    provider: String,
    account: String,
    key: OnceCell<Credential>,
}

#[async_trait]
impl Credentials for KeptKey {
    async fn get(&self) -> Result<Credential, BoxError> {
        let account = self.account.clone();
        let ask = || self.vault.ask_keyring(move |ring| ring.get(&account).map(Credential::key));
        let key = self.key.get_or_try_init(ask).await.cloned();
        Ok(key.map_err(|cause| AuthError::Keyring { provider: self.provider.clone(), cause })?)
    }
}
