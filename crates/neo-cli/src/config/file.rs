//! Reading one config file.

use std::fmt;
use std::sync::LazyLock;

use anyhow::{anyhow, ensure};
use serde_json::Value;

use super::Config;

const MAX_KEY_BYTES: usize = 256;
/// More than this are no misspellings, and would bury every other warning.
const MAX_UNKNOWN_KEYS: usize = 100;

static KNOWN_KEYS: LazyLock<Vec<String>> =
    LazyLock::new(|| Config::keys().into_iter().map(|key| key.path).collect());

/// What one file sets.
pub(super) struct Settings {
    pub(super) values: Value,
    pub(super) unknown_keys: Vec<UnknownKey>,
}

impl Settings {
    pub(super) fn parse(text: &str) -> anyhow::Result<Self> {
        // Unlike JSON's value type, YAML's refuses a key that is given twice.
        let yaml: serde_yaml::Value = neo_workspace::parse_yaml(text)?;
        if yaml.is_null() {
            return Ok(Self { values: Value::Null, unknown_keys: Vec::new() });
        }
        // Only reading the text itself gives errors with a line.
        serde_yaml::from_str::<Config>(text)?;
        let mut values = serde_yaml::from_value(yaml)?;
        tidy("", &mut values)?;

        let (_, unknown_keys) = interpret(&values)
            .map_err(|error| anyhow!("{error}; text that looks like another type needs quotes"))?;
        let count = unknown_keys.len();
        ensure!(count <= MAX_UNKNOWN_KEYS, "it has {count} unknown keys; is it meant for Neo?");
        Ok(Self { values, unknown_keys })
    }
}

/// The config that `values` describe, and those of their keys that it has no place for.
pub(super) fn interpret(values: &Value) -> anyhow::Result<(Config, Vec<UnknownKey>)> {
    let mut unknown_keys = Vec::new();
    let mut note = |path: serde_ignored::Path<'_>| unknown_keys.push(UnknownKey(path.to_string()));
    let config =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(values, &mut note))?;
    Ok((config, unknown_keys))
}

/// Drops keys that are set to nothing, and respells those such as `Tool-Approvals`.
fn tidy(prefix: &str, value: &mut Value) -> anyhow::Result<()> {
    let Value::Object(section) = value else { return Ok(()) };
    for (written, mut value) in
        std::mem::take(section).into_iter().filter(|(_, value)| !value.is_null())
    {
        ensure!(written.len() <= MAX_KEY_BYTES, "the key `{prefix}{written:.40}…` is too long");
        let plain = written.to_lowercase().replace('-', "_");
        let is_known = || KNOWN_KEYS.contains(&format!("{prefix}{plain}"));
        let key = if plain != written && is_known() { plain } else { written };
        tidy(&format!("{prefix}{key}."), &mut value)?;
        ensure!(section.insert(key.clone(), value).is_none(), "`{prefix}{key}` is given twice");
    }
    Ok(())
}

/// The dotted path of a key that Neo does not know.
pub(super) struct UnknownKey(String);

impl fmt::Display for UnknownKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.0.replace(".?", "");
        write!(formatter, "unknown key `{path}` is ignored")?;
        let last = |path: &str| path.rsplit('.').next().unwrap_or_default().to_lowercase();
        // A key is either misspelt or in the wrong section.
        let closeness = |known: &String| {
            let whole = strsim::normalized_damerau_levenshtein(known, &path.to_lowercase());
            whole + strsim::normalized_damerau_levenshtein(&last(known), &last(&path))
        };
        // `mode` is one letter from `model`, but it is a name that Neo knows.
        let rated =
            KNOWN_KEYS.iter().map(|known| (last(known) == last(&path), closeness(known), known));
        match rated.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))) {
            Some((.., nearest)) => write!(formatter, "; the nearest known key is `{nearest}`"),
            None => Ok(()),
        }
    }
}
