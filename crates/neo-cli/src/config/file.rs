//! Reading one config file.

use std::fmt;

use serde_json::Value;

use super::Config;

/// What one file sets.
pub(super) struct Settings {
    pub(super) values: Value,
    pub(super) unknown_keys: Vec<UnknownKey>,
}

impl Settings {
    /// Checks `text` against the typed keys first, since only that gives errors with a line.
    pub(super) fn parse(text: &str) -> Result<Self, serde_yaml::Error> {
        // Unlike JSON's value type, YAML's refuses a key that is given twice.
        let yaml: serde_yaml::Value = serde_yaml::from_str(text)?;
        let mut unknown_keys = Vec::new();
        if !yaml.is_null() {
            let note =
                |path: serde_ignored::Path<'_>| unknown_keys.push(UnknownKey(path.to_string()));
            let _: Config =
                serde_ignored::deserialize(serde_yaml::Deserializer::from_str(text), note)?;
        }
        Ok(Self { values: serde_yaml::from_value(yaml)?, unknown_keys })
    }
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
        let known = Config::keys().into_iter().map(|key| key.path);
        match known.max_by(|a, b| closeness(a).total_cmp(&closeness(b))) {
            Some(nearest) => write!(formatter, "; the nearest known key is `{nearest}`"),
            None => Ok(()),
        }
    }
}
