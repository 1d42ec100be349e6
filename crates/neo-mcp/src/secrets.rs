//! Keeping what a server was given out of what is shown of it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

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
const REDACTED: &str = "[REDACTED]";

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
        let references = variables.iter().map(|(name, value)| (&**value, format!("${{{name}}}")));
        Self {
            credentials: Masks::new(found.map(|value| (value, REDACTED.into()))),
            variables: Masks::new(references),
        }
    }

    /// `text` without credentials. Other values, such as folders, are there for the model to use.
    pub(crate) fn redact(&self, text: String) -> String {
        self.credentials.apply(text)
    }

    /// A failure's `text`, without the value of any variable either.
    pub(crate) fn conceal(&self, text: String) -> String {
        self.redact(self.variables.apply(text))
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

/// Values and what stands in for each. The longest is first, so one that holds another goes whole.
struct Masks(Vec<(String, String)>);

impl Masks {
    fn new<'a>(masks: impl Iterator<Item = (&'a str, String)>) -> Self {
        let long = masks.filter(|(value, _)| value.len() >= MIN_BYTES);
        let mut masks: Vec<_> = long.map(|(value, mask)| (value.to_owned(), mask)).collect();
        masks.sort_by_key(|(value, _)| Reverse(value.len()));
        Self(masks)
    }

    fn apply(&self, text: String) -> String {
        self.0.iter().fold(text, |text, (value, mask)| text.replace(value, mask))
    }
}
