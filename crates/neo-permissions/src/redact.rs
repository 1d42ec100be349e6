//! Keeping keys out of text.

use std::borrow::Cow;

use neo_core::{Call, Layer, Masks, REDACTED, Terms, ToolResult, async_trait};
use parking_lot::RwLock;
use serde_json::Value;

/// Anything shorter is a placeholder such as `ollama`, and replacing it would mangle ordinary text.
const MIN_SECRET_BYTES: usize = 12;
const SECRET_FIELDS: [&str; 6] =
    ["api_key", "apikey", "token", "secret", "password", "authorization"];

/// Replaces known secrets with `[REDACTED]`. As a layer it does so in every tool result.
#[derive(Default)]
pub struct Redactor {
    secrets: RwLock<Masks>,
}

impl Redactor {
    /// Redacts `secret` from now on, unless it is too short to be a real key.
    pub fn add(&self, secret: &str) {
        let secret = secret.trim();
        if secret.len() >= MIN_SECRET_BYTES {
            self.secrets.write().add(secret, REDACTED);
        }
    }

    /// `text` without the secrets.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.secrets.read().apply(text)
    }

    /// Makes `value` fit for a log: without the secrets, or anything that only looks like one.
    pub fn scrub(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = without_tokens(&self.redact(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    let name = name.to_lowercase();
                    // Counters such as `input_tokens` are numbers, and no secret is.
                    if !field.is_number() && SECRET_FIELDS.iter().any(|word| name.contains(word)) {
                        *field = REDACTED.into();
                    } else {
                        self.scrub(field);
                    }
                }
            }
            _ => {}
        }
    }
}

/// Replaces bearer tokens and `sk-` keys. Compiling a regex would cost every run that logs a call.
fn without_tokens(text: &str) -> String {
    let (mut clean, mut done) = (String::with_capacity(text.len()), 0);
    for (at, _) in text.match_indices(['s', 'b', 'B']) {
        let opens_word = !text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
        if let Some(rest) = (at >= done && opens_word).then(|| after_token(&text[at..])).flatten() {
            clean.extend([&text[done..at], REDACTED]);
            done = text.len() - rest.len();
        }
    }
    clean + &text[done..]
}

/// What follows the token that `text` starts with, if it starts with one.
fn after_token(text: &str) -> Option<&str> {
    let (token, signs, shortest) = match text.strip_prefix("sk-") {
        Some(key) => (key, "_-", 4),
        None => {
            let (word, rest) = text.split_at_checked("bearer".len())?;
            let is_bearer =
                word.eq_ignore_ascii_case("bearer") && rest.starts_with(char::is_whitespace);
            (is_bearer.then(|| rest.trim_start())?, "_-.~+/=", 1)
        }
    };
    let rest = token.trim_start_matches(|c: char| c.is_alphanumeric() || signs.contains(c));
    (token.len() - rest.len() >= shortest).then_some(rest)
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
