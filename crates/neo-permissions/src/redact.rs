//! Keeping keys out of text.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::{PoisonError, RwLock};

use neo_core::{Call, Layer, Terms, ToolResult, async_trait};

/// Anything shorter is a placeholder such as `ollama`, and replacing it would mangle ordinary text.
const MIN_SECRET_BYTES: usize = 12;

/// Replaces known secrets with `[REDACTED]`. As a layer it does so in every tool result.
#[derive(Default)]
pub struct Redactor {
    /// Longest first, so that a secret that holds another goes whole.
    secrets: RwLock<Vec<String>>,
}

impl Redactor {
    /// Redacts `secret` from now on, unless it is too short to be a real key.
    pub fn add(&self, secret: &str) {
        let secret = secret.trim();
        let mut secrets = self.secrets.write().unwrap_or_else(PoisonError::into_inner);
        if secret.len() >= MIN_SECRET_BYTES && !secrets.iter().any(|known| known == secret) {
            secrets.push(secret.into());
            secrets.sort_by_key(|secret| Reverse(secret.len()));
        }
    }

    /// `text` without the secrets.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let secrets = self.secrets.read().unwrap_or_else(PoisonError::into_inner);
        secrets.iter().fold(text.into(), |text, secret| {
            if text.contains(secret) { text.replace(secret, "[REDACTED]").into() } else { text }
        })
    }
}

#[async_trait]
impl Layer for Redactor {
    async fn after_call(&self, _: &Call, _: &Terms, result: &mut ToolResult) {
        let hunks = result.diff.as_mut().map(|diff| &mut diff.hunks);
        for text in [Some(&mut result.text), result.summary.as_mut(), hunks].into_iter().flatten() {
            if let Cow::Owned(redacted) = self.redact(text) {
                *text = redacted;
            }
        }
    }
}
