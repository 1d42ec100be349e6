//! Taking known secrets out of text.

use std::borrow::Cow;

/// What usually stands in for a secret.
pub const REDACTED: &str = "[REDACTED]";

/// Secrets, each with what to show in its place.
#[derive(Default)]
pub struct Masks {
    /// The longest first, so that a secret that holds another goes whole.
    pairs: Vec<(String, String)>,
}

impl Masks {
    /// Has `secret` shown as `mask`, unless it has a mask already.
    pub fn add(&mut self, secret: &str, mask: &str) {
        if !self.pairs.iter().any(|(known, _)| known == secret) {
            let place = self.pairs.partition_point(|(known, _)| known.len() >= secret.len());
            self.pairs.insert(place, (secret.into(), mask.into()));
        }
    }

    /// `text` without the secrets. It is borrowed only if it held none.
    pub fn apply<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.pairs.iter().fold(text.into(), |text, (secret, mask)| {
            if text.contains(secret) { text.replace(secret, mask).into() } else { text }
        })
    }
}
