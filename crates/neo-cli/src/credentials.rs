//! Finding credentials, and keeping each one that is used out of all output.

use std::fmt;
use std::sync::Arc;

use neo_auth::Vault;
use neo_core::{BoxError, Credential, Credentials, async_trait};
use neo_llm::{Auth, Http, Vendor};
use neo_permissions::Redactor;
use secrecy::ExposeSecret;

use crate::Environment;
use crate::places::Places;

pub(crate) fn vault(places: &Places, env: &Environment, http: Http) -> Vault {
    let issuer = env.text("OPENAI_AUTH_BASE_URL");
    let address = issuer.unwrap_or("https:").to_owned();
    let mut vault = Vault::new(&places.neo_home, move || {
        let (http, address) = (http.clone(), address.clone());
        async move { Ok(http.client(&address).await?) }
    });
    if let Some(issuer) = issuer {
        vault = vault.issuer(issuer);
    }
    #[cfg(feature = "keyring")]
    if env.text("NEO_KEYRING") != Some("off") {
        vault = vault.keyring(Arc::new(neo_auth::SystemKeyring));
    }
    vault
}

/// Tells the redactor of each secret as it is fetched or renewed.
pub(crate) struct Redacted {
    pub(crate) credentials: Arc<dyn Credentials>,
    pub(crate) redactor: Arc<Redactor>,
}

#[async_trait]
impl Credentials for Redacted {
    async fn get(&self) -> Result<Credential, BoxError> {
        let credential = self.credentials.get().await?;
        self.redactor.add(credential.secret.expose_secret());
        Ok(credential)
    }

    async fn renew(&self, rejected: &Credential) -> Result<Option<Credential>, BoxError> {
        let renewed = self.credentials.renew(rejected).await?;
        Ok(renewed.inspect(|credential| self.redactor.add(credential.secret.expose_secret())))
    }
}

/// There is no credential for this vendor, or for any.
#[derive(Debug)]
pub(crate) struct NoCredential(pub(crate) Option<Box<Vendor>>);

impl std::error::Error for NoCredential {}

impl fmt::Display for NoCredential {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(vendor) = &self.0 else {
            return formatter.write_str(
                "Neo has no credential for any model provider.\n\
                 Set ANTHROPIC_API_KEY or OPENAI_API_KEY, run `neo login [provider]`, \
                 or use a local server with --provider ollama.",
            );
        };
        let Vendor { name, title, .. } = &**vendor;
        writeln!(formatter, "Neo has no credential for {title}.")?;
        match vendor.api_key_env.first() {
            _ if vendor.auth == Auth::Subscription => formatter.write_str("Run `neo login`."),
            Some(variable) => write!(formatter, "Set {variable}, or run `neo login {name}`."),
            None => write!(formatter, "Run `neo login {name}`."),
        }
    }
}
