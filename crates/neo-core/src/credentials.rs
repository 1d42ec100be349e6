//! The seam between providers and wherever secrets are kept.

use async_trait::async_trait;
use secrecy::SecretString;

use crate::BoxError;

/// An API key or access token. As a source of [`Credentials`] it always gives itself.
#[derive(Debug, Clone)]
pub struct Credential {
    /// The key or token.
    pub secret: SecretString,
    /// The account that it belongs to, for providers that ask.
    pub account: Option<String>,
}

impl Credential {
    /// A plain API key.
    pub fn key(key: impl Into<String>) -> Self {
        Self { secret: key.into().into(), account: None }
    }
}

/// Supplies a provider's credential when a request needs it.
#[async_trait]
pub trait Credentials: Send + Sync {
    /// The credential to use now.
    async fn get(&self) -> Result<Credential, BoxError>;

    /// A replacement for a credential that the provider rejected, where one can be had.
    async fn renew(&self, _rejected: &Credential) -> Result<Option<Credential>, BoxError> {
        Ok(None)
    }
}

#[async_trait]
impl Credentials for Credential {
    async fn get(&self) -> Result<Credential, BoxError> {
        Ok(self.clone())
    }
}
