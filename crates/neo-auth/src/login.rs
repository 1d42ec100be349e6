//! Logging in to a ChatGPT subscription with a code that the user enters in any browser.

use std::time::Duration;

use neo_core::text;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::tokens::{CLIENT_ID, Tokens};
use crate::{AuthError, SUBSCRIPTION, Source, Vault};

const CODE_LIFE: Duration = Duration::from_secs(15 * 60);
const USUAL_INTERVAL: Duration = Duration::from_secs(5);

/// A login that waits for the user. Show `url` and `code`, then [`finish`](Self::finish) it.
pub struct DeviceLogin {
    /// The page to open.
    pub url: String,
    /// The code to enter there.
    pub code: String,
    /// How long `finish` waits for that.
    pub expires_in: Duration,
    vault: Vault,
    /// What identifies this login when asking after it.
    ticket: Value,
    interval: Duration,
}

impl Vault {
    /// Asks for a code to show the user.
    pub async fn begin_login(&self) -> Result<DeviceLogin, AuthError> {
        let client = json!({ "client_id": CLIENT_ID });
        let answer = self.post("/api/accounts/deviceauth/usercode", |r| r.json(&client)).await?;
        if answer.status == 404 {
            return Err(AuthError::DeviceLoginOff);
        }
        let offer = answer.success()?;
        let code = field(&offer, "user_code").or_else(|_| field(&offer, "usercode"))?;
        let device = field(&offer, "device_auth_id")?;
        let interval = &offer["interval"];
        let seconds = interval.as_f64().or_else(|| interval.as_str()?.trim().parse().ok());
        let interval = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Ok(DeviceLogin {
            url: format!("{}/codex/device", self.issuer),
            code: text::inert(code).into(),
            expires_in: CODE_LIFE,
            vault: self.clone(),
            ticket: json!({ "device_auth_id": device, "user_code": code }),
            interval: interval.filter(|interval| !interval.is_zero()).unwrap_or(USUAL_INTERVAL),
        })
    }
}

impl DeviceLogin {
    /// Waits for the user, stores the tokens and says where. Dropping the future cancels the login.
    pub async fn finish(self) -> Result<Source, AuthError> {
        let approval = timeout(self.expires_in, self.approval()).await;
        let approval = approval.map_err(|_| AuthError::CodeExpired)??;
        let callback = format!("{}/deviceauth/callback", self.vault.issuer);
        let form = [
            ("grant_type", "authorization_code"),
            ("client_id", CLIENT_ID),
            ("code", field(&approval, "authorization_code")?),
            ("code_verifier", field(&approval, "code_verifier")?),
            ("redirect_uri", &callback),
        ];
        let grant = self.vault.post("/oauth/token", |r| r.form(&form)).await?.success()?;
        field(&grant, "access_token")?;
        self.vault.store(SUBSCRIPTION, Tokens::none().with(&grant).0).await?;
        Ok(Source::File(self.vault.path))
    }

    async fn approval(&self) -> Result<Value, AuthError> {
        let mut interval = self.interval;
        loop {
            sleep(interval).await;
            let asked = self.vault.post("/api/accounts/deviceauth/token", |r| r.json(&self.ticket));
            // The user is busy in a browser, so a lost poll is no reason to start over.
            let Ok(answer) = asked.await else { continue };
            match (answer.status, answer.code()) {
                (429, _) | (_, "slow_down") => interval += interval.min(USUAL_INTERVAL),
                (_, code) if code.contains("expired") => return Err(AuthError::CodeExpired),
                (_, code) if code.contains("denied") => return answer.success(),
                (403 | 404 | 500.., _) | (_, "deviceauth_authorization_pending") => {}
                _ => return answer.success(),
            }
        }
    }
}

fn field<'a>(answer: &'a Value, key: &str) -> Result<&'a str, AuthError> {
    let value = answer[key].as_str().filter(|value| !value.is_empty());
    value.ok_or_else(|| AuthError::Service(format!("its answer has no `{key}`")))
}
