use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use neo_auth::Vault;
use neo_core::Credential;
use neo_llm::Http;
use neo_testkit::{HttpResponse, HttpServer, Project};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

pub fn vault_in(neo_home: &Path, issuer: &str) -> Vault {
    Vault::new(neo_home, async || Ok(Http::default().client("http:").await?)).issuer(issuer)
}

/// A home, and a login service that answers each request, numbered from 0, by a function.
pub struct Scene {
    pub vault: Vault,
    pub neo_home: PathBuf,
    pub service: HttpServer,
    seen: Arc<Mutex<Vec<String>>>,
    _project: Project,
}

impl Scene {
    pub fn answering(answer: impl Fn(usize) -> (u16, Value) + Send + Sync + 'static) -> Self {
        let seen = Arc::<Mutex<Vec<String>>>::default();
        let log = seen.clone();
        let service = HttpServer::new(move |request| {
            let mut log = log.lock().unwrap();
            log.push(format!("{} {}", request.target, String::from_utf8_lossy(&request.body)));
            let index = log.len() - 1;
            drop(log);
            let (status, body) = answer(index);
            HttpResponse::json(status, &body)
        });
        let project = Project::plain();
        let neo_home = project.home.join(".neo");
        Self {
            vault: vault_in(&neo_home, &service.url()),
            neo_home,
            service,
            seen,
            _project: project,
        }
    }

    /// The service gives these answers in order, and then the last one for ever.
    pub fn new(answers: impl Into<Vec<(u16, Value)>>) -> Self {
        let answers = answers.into();
        Self::answering(move |index| answers[index.min(answers.len() - 1)].clone())
    }

    /// The path and body of each request so far.
    pub fn requests(&self) -> Vec<String> {
        self.seen.lock().unwrap().clone()
    }

    pub async fn until_requests(&self, count: usize) {
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(60);
        while self.requests().len() < count {
            assert!(std::time::Instant::now() < deadline, "request {count} never came");
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        }
    }

    pub fn file(&self) -> PathBuf {
        self.neo_home.join("auth.json")
    }

    pub fn write(&self, text: impl ToString) {
        fs::create_dir_all(&self.neo_home).unwrap();
        fs::write(self.file(), text.to_string()).unwrap();
    }

    pub fn stored(&self) -> Value {
        serde_json::from_slice(&fs::read(self.file()).unwrap()).unwrap()
    }
}

/// The secret that is stored for `provider`, or why it cannot be had.
pub async fn secret(vault: &Vault, provider: &str) -> Result<String, String> {
    let found = vault.find(provider, &[], |_| None).map_err(|error| error.to_string())?;
    let credential = found.ok_or("none")?.credentials.get().await;
    credential.map(|credential| reveal(&credential)).map_err(|error| error.to_string())
}

pub fn reveal(credential: &Credential) -> String {
    credential.secret.expose_secret().into()
}

pub fn jwt(account: &str) -> String {
    let claims = json!({
        "exp": 4_102_444_800_u64,
        "https://api.openai.com/auth": { "chatgpt_account_id": account },
    });
    format!("head.{}.signature", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()))
}
