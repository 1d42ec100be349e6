//! Keeping what a server was given out of what is shown of it.

use std::collections::BTreeMap;

use neo_core::{Masks, REDACTED};

/// A shorter value is no secret, and would match ordinary text.
const MIN_BYTES: usize = 8;
/// Nor is a shorter one without a digit, such as the `postgres` of a local database.
const MIN_WORD_BYTES: usize = 12;
/// How the name of a variable, header, flag or parameter ends if it holds a credential.
const ENDINGS: [&str; 10] = [
    "key",
    "token",
    "secret",
    "password",
    "passwd",
    "_pass",
    "_pat",
    "_auth",
    "authorization",
    "cookie",
];

#[derive(Default)]
pub(crate) struct Secrets {
    credentials: Masks,
    variables: Masks,
}

impl Secrets {
    /// `texts` are a server's settings, each with its name, and `variables` were filled into them.
    pub(crate) fn new(texts: &[(&str, String)], variables: &BTreeMap<String, String>) -> Self {
        let given = texts.iter().map(|(name, text)| (*name, text));
        let filled = variables.iter().map(|(name, value)| (name.as_str(), value));
        let found = given.chain(filled).flat_map(|(name, text)| credentials(name, text));
        let mut secrets = Self::default();
        for value in found.filter(|value| value.len() >= MIN_BYTES) {
            secrets.credentials.add(value, REDACTED);
        }
        for (name, value) in variables.iter().filter(|(_, value)| value.len() >= MIN_BYTES) {
            secrets.variables.add(value, &format!("${{{name}}}"));
        }
        secrets
    }

    /// `text` without credentials. Other values, such as folders, are there for the model to use.
    pub(crate) fn redact(&self, text: &str) -> String {
        self.credentials.apply(text).into()
    }

    /// A failure's `text`, without the value of any variable either.
    pub(crate) fn conceal(&self, text: &str) -> String {
        self.redact(&self.variables.apply(text))
    }
}

/// The parts of `text`, which goes by `name`, that are credentials.
fn credentials<'a>(name: &'a str, text: &'a str) -> impl Iterator<Item = &'a str> {
    // Such as `--token=x`, `?key=x` and `Authorization: x`.
    let inner = text.split(['?', '&']).filter_map(|part| part.split_once(['=', ':']));
    let named = inner.chain([(name, text)]).filter(|(name, _)| {
        let name = name.trim().to_lowercase();
        ENDINGS.iter().any(|ending| name.ends_with(ending))
    });
    // The token of `Bearer x` turns up alone too.
    let values = named.flat_map(|(_, value)| [Some(value.trim()), value.split_whitespace().last()]);
    let is_word = |value: &str| value.len() < MIN_WORD_BYTES && !value.contains(char::is_numeric);
    let found = values.chain([password_in_url(text)]).flatten();
    found.filter(move |value| !is_word(value) && !value.contains("${"))
}

fn password_in_url(text: &str) -> Option<&str> {
    let authority = text.split_once("://")?.1.split('/').next()?;
    let (login, _) = authority.rsplit_once('@')?;
    Some(login.split_once(':').map_or(login, |(_, password)| password))
}
