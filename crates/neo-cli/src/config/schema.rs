//! The keys as data, for the reference page, for editors and for telling what a misspelt one meant.

use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::Config;

/// One key of the configuration.
pub struct Key {
    /// Its dotted path, with `<name>` for a name that the user chooses.
    pub path: String,
    /// What it means.
    pub description: String,
}

impl Config {
    /// The shape of a config file as JSON Schema, with no references in it.
    pub fn schema() -> Value {
        let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
        settings.into_generator().into_root_schema_for::<Self>().to_value()
    }

    /// Every key, in the order of the reference page.
    pub fn keys() -> Vec<Key> {
        let mut keys = Vec::new();
        collect_keys("", &Self::schema(), &mut keys);
        keys
    }
}

fn collect_keys(prefix: &str, schema: &Value, keys: &mut Vec<Key>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{prefix}{name}");
        let description = property["description"].as_str().unwrap_or_default().replace('\n', " ");
        keys.push(Key { path: path.clone(), description });
        collect_keys(&format!("{path}."), property, keys);
        collect_keys(&format!("{path}.<name>."), &property["additionalProperties"], keys);
        collect_keys(&format!("{path}[]."), &property["items"], keys);
    }
}
