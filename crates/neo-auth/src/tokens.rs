//! The tokens of a ChatGPT login, and the service that issues them.

use std::error::Error;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use neo_core::{Credential, root_cause, text};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::{AuthError, Vault};

/// The public id under which command-line clients log in.
pub(crate) const CLIENT_ID: &str = "app_EMoamEEZ73f0CkXaXp7hrann";
const REQUEST_LIMIT: Duration = Duration::from_secs(30);

/// A login's entry in `auth.json`.
#[derive(Clone)]
pub(crate) struct Tokens(pub(crate) Value);

impl Tokens {
    /// The tokens in `entry`, unless it has none.
    pub(crate) fn of(entry: Option<&Value>) -> Result<Self, AuthError> {
        let entry = entry.filter(|entry| entry["access_token"].is_string());
        entry.cloned().map(Self).ok_or(AuthError::LoggedOut)
    }

    pub(crate) fn none() -> Self {
        Self(json!({}))
    }

    pub(crate) fn access(&self) -> &str {
        self.0["access_token"].as_str().unwrap_or_default()
    }

    pub(crate) fn refresh(&self) -> Option<&str> {
        self.0["refresh_token"].as_str().filter(|token| !token.is_empty())
    }

    pub(crate) fn credential(&self) -> Credential {
        let account = self.0["account_id"].as_str().filter(|id| !id.is_empty()).map(Into::into);
        Credential { secret: self.access().into(), account }
    }

    /// A token of unknown expiry is used until it is refused.
    pub(crate) fn expire_within(&self, margin: SignedDuration) -> bool {
        let expiry = self.0["expires_at"].as_str().and_then(|text| text.parse().ok());
        expiry.is_some_and(|expiry: Timestamp| Timestamp::now().duration_until(expiry) <= margin)
    }

    /// Takes in what the service granted. Whatever it left out stays.
    pub(crate) fn with(mut self, grant: &Value) -> Self {
        let granted = |key: &str| grant[key].as_str().filter(|token| !token.is_empty());
        if let Some(token) = granted("access_token") {
            let claims = claims(token).unwrap_or_default();
            let lifetime = grant["expires_in"].as_i64().map(SignedDuration::from_secs);
            let expiry = match lifetime {
                Some(lifetime) => Timestamp::now().checked_add(lifetime).ok(),
                None => claims["exp"].as_i64().and_then(|exp| Timestamp::from_second(exp).ok()),
            };
            self.0["access_token"] = token.into();
            self.0["expires_at"] = expiry.map(|expiry| expiry.to_string()).into();
            if let Some(id) = claims["https://api.openai.com/auth"]["chatgpt_account_id"].as_str() {
                self.0["account_id"] = id.into();
            }
        }
        if let Some(token) = granted("refresh_token") {
            self.0["refresh_token"] = token.into();
        }
        self
    }
}

fn claims(jwt: &str) -> Option<Value> {
    let payload = jwt.split('.').nth(1)?.trim_end_matches('=');
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?).ok()
}

/// What the login service said.
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) body: Value,
}

impl Answer {
    /// The error's code, wherever the service put it.
    pub(crate) fn code(&self) -> &str {
        let places = [&self.body["error"]["code"], &self.body["error"], &self.body["code"]];
        places.into_iter().find_map(Value::as_str).unwrap_or_default()
    }

    /// The body of a success. Of a failure only the code is told, as the rest may quote a token.
    pub(crate) fn success(self) -> Result<Value, AuthError> {
        if (200..300).contains(&self.status) {
            return Ok(self.body);
        }
        let told = text::one_line(&format!("{} {}", self.status, self.code()), 60);
        Err(AuthError::Service(text::inert(&told).into()))
    }
}

impl Vault {
    pub(crate) async fn post(
        &self,
        path: &str,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Answer, AuthError> {
        let failed = |error: &dyn Error| AuthError::Service(root_cause(error));
        let client = (self.connect)().await.map_err(|error| failed(&*error))?;
        let request = fill(client.post(format!("{}{path}", self.issuer)).timeout(REQUEST_LIMIT));
        let response = request.send().await.map_err(|error| failed(&error))?;
        let status = response.status().as_u16();
        let body = response.bytes().await.map_err(|error| failed(&error))?;
        Ok(Answer { status, body: serde_json::from_slice(&body).unwrap_or_default() })
    }
}
