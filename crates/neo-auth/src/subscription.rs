//! Keeping a login's access token fresh.
//!
//! A refresh token works once. So a refresh holds a lock across processes, starts from what is on
//! disk by then, and runs to its end even if whoever asked for it gives up.

use jiff::SignedDuration;
use neo_core::{BoxError, Credential, Credentials, async_trait};
use secrecy::ExposeSecret;

use crate::file::{self, Locked};
use crate::tokens::{CLIENT_ID, Tokens};
use crate::{AuthError, SUBSCRIPTION, Vault};

const REFRESH_AHEAD: SignedDuration = SignedDuration::from_mins(5);
const SPENT: [&str; 4] =
    ["refresh_token_expired", "refresh_token_reused", "refresh_token_invalidated", "invalid_grant"];

pub(crate) struct Subscription(pub(crate) Vault);

#[async_trait]
impl Credentials for Subscription {
    async fn get(&self) -> Result<Credential, BoxError> {
        let tokens = Tokens::of(file::read(&self.0.path)?.get(SUBSCRIPTION))?;
        if !tokens.expire_within(REFRESH_AHEAD) {
            return Ok(tokens.credential());
        }
        match self.replace(tokens.access()).await {
            Err(_) if !tokens.expire_within(SignedDuration::ZERO) => Ok(tokens.credential()),
            replaced => replaced,
        }
    }

    async fn renew(&self, rejected: &Credential) -> Result<Option<Credential>, BoxError> {
        self.replace(rejected.secret.expose_secret()).await.map(Some)
    }
}

impl Subscription {
    async fn replace(&self, stale: &str) -> Result<Credential, BoxError> {
        let (vault, stale) = (self.0.clone(), stale.to_owned());
        let in_flight = vault.refreshing.clone().lock_owned().await;
        let refresh = tokio::spawn(async move {
            let _in_flight = in_flight;
            refresh(&vault, &stale).await
        });
        Ok(refresh.await??.credential())
    }
}

async fn refresh(vault: &Vault, stale: &str) -> Result<Tokens, AuthError> {
    let mut file = Locked::open(&vault.path).await?;
    let tokens = Tokens::of(file.entries.get(SUBSCRIPTION))?;
    if tokens.access() != stale {
        return Ok(tokens);
    }
    let token = tokens.refresh().ok_or(AuthError::LoggedOut)?;
    // Better to learn of a full disk before the token is spent.
    file.save().await?;
    let form =
        [("grant_type", "refresh_token"), ("client_id", CLIENT_ID), ("refresh_token", token)];
    let answer = vault.post("/oauth/token", |request| request.form(&form)).await?;
    if answer.status == 401 || SPENT.contains(&answer.code()) {
        return Err(AuthError::LoggedOut);
    }
    let tokens = tokens.with(&answer.success()?);
    file.entries.insert(SUBSCRIPTION.into(), tokens.0.clone());
    file.save().await.map(|()| tokens)
}
