//! Loading a folder of JSON definitions, of which a broken one hides no other.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::{Defaults, Definition, ReadError};

/// A definition, or what is wrong with it, which names the file and the field.
pub type JsonFile<T> = Result<T, String>;

impl Defaults {
    /// Every `<kind>/*.json` that passes `check`, or fails to, by its `name` in lower case. Of two
    /// with one name the stronger place's counts, even if it is broken.
    pub fn json_files<T: DeserializeOwned>(
        &self,
        kind: &str,
        check: impl Fn(&mut T) -> Result<(), String>,
    ) -> BTreeMap<String, JsonFile<T>> {
        let mut files = BTreeMap::new();
        for (name, read) in self.json_values(kind) {
            let built = read.and_then(|(file, value)| {
                let parsed = serde_path_to_error::deserialize(value).map_err(|it| it.to_string());
                let checked = parsed.and_then(|mut it| check(&mut it).map(|()| it));
                checked.map_err(|fault| format!("{file}: {fault}"))
            });
            files.insert(name, built);
        }
        files
    }

    fn json_values(&self, kind: &str) -> Vec<(String, JsonFile<(String, Value)>)> {
        let parse = |(stem, file, read): (String, String, Result<_, ReadError>)| match read {
            Ok(Definition { text, source }) => {
                let file = source.path().unwrap_or(Path::new(&file)).display().to_string();
                let value = serde_json::from_str::<Value>(&text);
                let name = value.iter().find_map(|value| value["name"].as_str());
                let name = name.map_or(stem, |name| name.trim().to_lowercase());
                let value = value.map_err(|error| format!("{file}: {error}"));
                (name, value.map(|value| (file, value)))
            }
            Err(error) => (stem, Err(error.to_string())),
        };
        self.find_all(kind, "json").into_iter().map(parse).collect()
    }
}

/// For `#[serde(deserialize_with)]`: reads a null as the field's default.
pub fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
