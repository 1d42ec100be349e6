//! A request to a model, read the same way whatever its wire format.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::reply::Format;
use super::{Verdict, anthropic, chat, gemini, is_plain, list, require, responses, string};
use crate::HttpRequest;

/// A wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Protocol {
    Anthropic,
    Responses,
    Chat,
    Gemini,
}

impl Protocol {
    pub(super) fn of(request: &HttpRequest) -> Option<Self> {
        let endings = [
            ("/v1/messages", Self::Anthropic),
            ("/responses", Self::Responses),
            ("/chat/completions", Self::Chat),
            (":streamGenerateContent", Self::Gemini),
        ];
        let found = endings.into_iter().find(|(ending, _)| request.path().ends_with(ending));
        found.map(|(_, protocol)| protocol).filter(|_| request.method == "POST")
    }

    pub(super) fn format(self) -> &'static dyn Format {
        match self {
            Self::Anthropic => &anthropic::Anthropic,
            Self::Responses => &responses::Responses,
            Self::Chat => &chat::Chat,
            Self::Gemini => &gemini::Gemini,
        }
    }
}

/// Something that a request holds.
pub(super) enum Item {
    System(String),
    Tool(String),
    User(String),
    Call { id: String, name: String },
    Result(String),
}

/// A request that a [`MockServer`](super::MockServer) received.
#[derive(Debug, Clone)]
pub struct Received {
    /// Its wire format.
    pub protocol: Protocol,
    /// Its body.
    pub body: Value,
    /// The request as it arrived.
    pub http: HttpRequest,
}

impl Received {
    pub(super) fn new(protocol: Protocol, http: HttpRequest) -> Self {
        Self { protocol, body: serde_json::from_slice(&http.body).unwrap_or_default(), http }
    }

    /// The model that it asks.
    pub fn model(&self) -> &str {
        let in_path = || self.http.path().rsplit_once("/models/")?.1.split(':').next();
        self.body["model"].as_str().or_else(in_path).unwrap_or_default()
    }

    /// The key or token that it carries.
    pub fn key(&self) -> Option<&str> {
        let bearer = self.http.header("authorization").and_then(|v| v.strip_prefix("Bearer "));
        bearer.or(self.http.header("x-api-key")).or(self.http.header("x-goog-api-key"))
    }

    /// The system prompt.
    pub fn system(&self) -> String {
        self.pick(|item| if let Item::System(text) = item { Some(text) } else { None }).join("\n\n")
    }

    /// The names of the tools on offer.
    pub fn tool_names(&self) -> Vec<String> {
        self.pick(|item| if let Item::Tool(name) = item { Some(name) } else { None })
    }

    /// Each text in the user's role, notes included.
    pub fn user_texts(&self) -> Vec<String> {
        self.pick(|item| if let Item::User(text) = item { Some(text) } else { None })
    }

    /// The text of each tool result.
    pub fn tool_results(&self) -> Vec<String> {
        self.pick(|item| if let Item::Result(text) = item { Some(text) } else { None })
    }

    /// Whether `text` occurs anywhere in the body's strings.
    pub fn contains(&self, text: &str) -> bool {
        let quoted = Value::from(text).to_string();
        self.body.to_string().contains(&quoted[1..quoted.len() - 1])
    }

    /// Asserts that `next` has the same tools and system prompt, and begins with this request's
    /// whole history, cache markers aside.
    #[track_caller]
    pub fn assert_prefix_of(&self, next: &Self) {
        let (earlier, later) = (self.blocks(), next.blocks());
        assert!(earlier.len() <= later.len(), "the history got shorter");
        for (position, (before, after)) in earlier.iter().zip(&later).enumerate() {
            // Chat Completions joins a prompt that got no reply with the one after it.
            let is_joined = position + 1 == earlier.len()
                && before["role"] == "user"
                && before["content"].is_string()
                && string(&after["content"]).starts_with(string(&before["content"]));
            let (before, after) = (before.to_string(), after.to_string());
            assert!(is_joined || before == after, "block {position} changed:\n{before}\n{after}");
        }
    }

    /// All that a cache is keyed on, in order, with each message cut into its blocks.
    pub(super) fn blocks(&self) -> Vec<Value> {
        let mut body = self.body.clone();
        remove_cache_markers(&mut body);
        let mut blocks: Vec<_> =
            ["tools", "system", "systemInstruction"].map(|k| body[k].clone()).into();
        for message in ["messages", "input", "contents"].iter().flat_map(|key| list(&body[key])) {
            let parts = message.get("parts").unwrap_or(&message["content"]);
            let is_cut = message["role"] == "user" || self.protocol == Protocol::Anthropic;
            match parts.as_array().filter(|_| is_cut) {
                Some(parts) => blocks.extend(
                    parts.iter().map(|part| json!({ "role": message["role"], "block": part })),
                ),
                None => blocks.push(message.clone()),
            }
        }
        blocks
    }

    /// Applies the rules that all the APIs share, then those of this one.
    pub(super) fn check(&self, may_end_with_reply: bool) -> Verdict {
        require(self.body.is_object(), "the body is not a JSON object")?;
        let (mut tools, mut ids) = (HashSet::new(), HashSet::new());
        for item in self.protocol.format().items(&self.body) {
            let name = match item {
                Item::Tool(name) => {
                    require(tools.insert(name.clone()), "Tool names must be unique")?;
                    name
                }
                Item::Call { id, name } => {
                    require(ids.insert(id), "`tool_use` ids must be unique")?;
                    name
                }
                _ => continue,
            };
            require(is_plain(&name, 64), format!("{name:?} does not match the pattern for names"))?;
        }
        self.protocol.format().check(self, may_end_with_reply)
    }

    fn pick(&self, pick: fn(Item) -> Option<String>) -> Vec<String> {
        self.protocol.format().items(&self.body).into_iter().filter_map(pick).collect()
    }
}

fn remove_cache_markers(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.shift_remove("cache_control");
            fields.values_mut().for_each(remove_cache_markers);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_cache_markers),
        _ => {}
    }
}
