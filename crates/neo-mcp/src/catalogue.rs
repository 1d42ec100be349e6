//! Servers' tools as the model reads of them. Schemas reach it only as text, so none can make a
//! provider refuse a request.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use neo_core::text::one_line;
use serde_json::{Map, Value};

const MAX_MATCHES: usize = 15;
const MAX_QUERY_WORDS: usize = 32;
const DESCRIPTION_CHARS: usize = 200;
const PARAMETER_CHARS: usize = 200;
/// A word in a tool's name counts this many times one in its description.
const NAME_WEIGHT: usize = 3;

pub(crate) struct RemoteTool {
    pub(crate) name: String,
    description: String,
    schema: Value,
}

impl RemoteTool {
    /// Reads an entry of `tools/list`. One without a name could not be called.
    pub(crate) fn from_entry(entry: &Value) -> Option<Self> {
        let mut schema = entry["inputSchema"].as_object().cloned().unwrap_or_default();
        schema.shift_remove("$schema");
        let description = entry["description"].as_str().or(entry["title"].as_str());
        Some(Self {
            name: entry["name"].as_str()?.into(),
            description: description.unwrap_or_default().trim().into(),
            schema: schema.into(),
        })
    }

    /// Its whole description and schema.
    pub(crate) fn in_full(&self, server: &str) -> String {
        format!("{server}/{}: {}\n{}", self.name, self.description, self.arguments())
    }

    pub(crate) fn arguments(&self) -> String {
        format!("Arguments: {}", self.schema)
    }

    pub(crate) fn lacks_required(&self, arguments: &Map<String, Value>) -> bool {
        self.required().any(|name| !arguments.contains_key(name))
    }

    /// Enough for a simple tool to be called without asking for more.
    fn in_brief(&self, server: &str) -> String {
        let required: BTreeSet<&str> = self.required().collect();
        let parameter = |(name, schema): (&String, &Value)| {
            let mark = if required.contains(name.as_str()) { "" } else { "?" };
            let choices = schema["enum"]
                .as_array()
                .map(|choices| choices.iter().map(Value::to_string).collect::<Vec<_>>().join("|"));
            let kind = choices.as_deref().or(schema["type"].as_str()).unwrap_or("…");
            format!("{name}{mark}: {kind}")
        };
        let properties = self.schema["properties"].as_object().into_iter().flatten();
        let mut parameters: Vec<String> = properties.map(parameter).collect();
        if ["oneOf", "anyOf", "allOf", "$ref"].iter().any(|key| self.schema.get(key).is_some()) {
            parameters.push("…".into());
        }
        let parameters = one_line(&parameters.join(", "), PARAMETER_CHARS);
        let description = one_line(&self.description, DESCRIPTION_CHARS);
        format!("{server}/{}({parameters}) {description}", self.name).trim_end().into()
    }

    fn required(&self) -> impl Iterator<Item = &str> {
        self.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}

/// The words of a search, in lower case and without a plural's `s`.
pub(crate) struct Query(Vec<String>);

impl Query {
    pub(crate) fn new(text: &str) -> Self {
        let text = text.to_lowercase();
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let stem = |word: &str| {
            word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word).to_owned()
        };
        Self(words.take(MAX_QUERY_WORDS).map(stem).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has every word of a server's name.
    pub(crate) fn names(&self, server: &str) -> bool {
        Self::new(server).0.iter().all(|word| self.0.contains(word))
    }

    /// A line for each of the best matches among `tools`, each given with its server's name, and
    /// how many match in all.
    pub(crate) fn best(&self, tools: &[(&str, &RemoteTool)]) -> (Vec<String>, usize) {
        let texts: Vec<[String; 2]> = tools
            .iter()
            .map(|(server, tool)| {
                [format!("{server}/{}", tool.name).to_lowercase(), tool.description.to_lowercase()]
            })
            .collect();
        let mut scores = vec![0; tools.len()];
        for word in &self.0 {
            let weight = |[name, description]: &[String; 2]| {
                NAME_WEIGHT * usize::from(name.contains(word))
                    + usize::from(description.contains(word))
            };
            let weights: Vec<usize> = texts.iter().map(weight).collect();
            // A word that few tools have says more than one that most have.
            let holders = weights.iter().filter(|&&weight| weight > 0).count();
            let rarity = (tools.len() / holders.max(1)).max(1).ilog2() as usize + 1;
            scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += weight * rarity);
        }
        let mut ranked: Vec<_> =
            scores.into_iter().zip(tools).filter(|found| found.0 > 0).collect();
        ranked.sort_by_key(|(score, (_, tool))| (Reverse(*score), tool.name.len()));
        let lines =
            ranked.iter().take(MAX_MATCHES).map(|(_, (server, tool))| tool.in_brief(server));
        (lines.collect(), ranked.len())
    }
}
