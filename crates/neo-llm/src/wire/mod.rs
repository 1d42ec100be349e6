//! The wire formats. Each writes a request's body and reads a reply's events, and no more.
//!
//! Bodies are serialised straight from the history. Events are read as loose JSON, so that a
//! field or type that a vendor adds tomorrow is skipped.

mod anthropic;
mod chat;
mod gemini;
mod responses;

use std::fmt;

use neo_core::{Image, Part, Stop, StreamEvent, ToolCall, ToolSpec, Usage};
use reqwest::Url;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::failure::Failure;
use crate::history::Turn;
use crate::model::Thinking;
use crate::{Api, Dialect, ModelInfo, Vendor};

/// JSON parsers stop at 128 levels, and logs and requests wrap arguments in more of their own.
const MAX_ARGUMENT_DEPTH: usize = 100;

/// A request, fitted to its model.
pub(crate) struct Ask<'a> {
    pub(crate) dialect: Dialect,
    pub(crate) model: &'a ModelInfo,
    pub(crate) system: &'a [String],
    pub(crate) tools: &'a [ToolSpec],
    pub(crate) web_search: bool,
    pub(crate) turns: &'a [Turn<'a>],
    pub(crate) thinking: Thinking,
    /// `None` where nothing should be cached.
    pub(crate) cache_key: Option<&'a str>,
}

impl<'a> Ask<'a> {
    /// The tools as `declare` writes them, then the vendor's `search` if that is on offer.
    fn declare<T>(&self, declare: fn(&'a ToolSpec) -> T, search: Hosted) -> Vec<Declared<T>> {
        let own = self.tools.iter().map(declare).map(Declared::Own);
        own.chain(self.web_search.then_some(Declared::Hosted(search))).collect()
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Declared<T> {
    Own(T),
    Hosted(Hosted),
}

/// A tool that the vendor runs.
#[derive(Serialize)]
struct Hosted {
    r#type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'static str>,
}

/// Reads the events of one attempt.
pub(crate) trait Decoder: Send {
    /// Takes in one event, and says why the reply stopped if that was its last.
    fn event(&mut self, event: Value, out: &mut Decoded) -> Result<Option<Stop>, Failure>;

    /// Takes in the end of the stream.
    fn end(&mut self, _out: &mut Decoded) -> Result<Stop, Failure> {
        Err(Failure::unfinished())
    }
}

impl Api {
    pub(crate) fn url(self, vendor: &Vendor, model: &str) -> Url {
        match self {
            Self::Anthropic => vendor.url("v1/messages"),
            Self::Responses => vendor.url("responses"),
            Self::Chat => vendor.url("chat/completions"),
            Self::Gemini => {
                let model = model.trim_start_matches("models/").replace(['/', '\\'], "%2F");
                let mut url = vendor.url(&format!("v1beta/models/{model}:streamGenerateContent"));
                url.query_pairs_mut().append_pair("alt", "sse");
                url
            }
        }
    }

    pub(crate) fn body(self, ask: &Ask<'_>) -> serde_json::Result<Vec<u8>> {
        match self {
            Self::Anthropic => serde_json::to_vec(&anthropic::body(ask)),
            Self::Responses => serde_json::to_vec(&responses::body(ask)),
            Self::Chat => serde_json::to_vec(&chat::body(ask)),
            Self::Gemini => serde_json::to_vec(&gemini::body(ask)),
        }
    }

    pub(crate) fn decoder(self) -> Box<dyn Decoder> {
        match self {
            Self::Anthropic => Box::<anthropic::Reply>::default(),
            Self::Responses => Box::<responses::Reply>::default(),
            Self::Chat => Box::<chat::Reply>::default(),
            Self::Gemini => Box::<gemini::Reply>::default(),
        }
    }
}

/// What a decoder has to pass on.
#[derive(Default)]
pub(crate) struct Decoded {
    pub(crate) events: Vec<StreamEvent>,
}

impl Decoded {
    /// Shows more text, and adds it to `whole`.
    fn text(&mut self, whole: &mut String, more: &str) {
        self.grow(whole, more, StreamEvent::Text);
    }

    /// Shows more reasoning, and adds it to `whole`.
    fn thinking(&mut self, whole: &mut String, more: &str) {
        self.grow(whole, more, StreamEvent::Thinking);
    }

    fn grow(&mut self, whole: &mut String, more: &str, event: fn(String) -> StreamEvent) {
        if !more.is_empty() {
            whole.push_str(more);
            self.events.push(event(more.into()));
        }
    }

    fn drafting(&mut self, name: &str) {
        self.events.push(StreamEvent::Drafting(name.into()));
    }

    /// Delivers a part, unless it is empty and has nothing to replay.
    fn part(&mut self, mut part: Part<ToolCall>) {
        if let Part::Tool(call) = &mut part
            && depth(&call.input) > MAX_ARGUMENT_DEPTH
        {
            call.input = call.input.to_string().into();
        }
        match &part {
            Part::Text { text, replay: None } | Part::Thinking { text, replay: None }
                if text.is_empty() => {}
            _ => self.events.push(StreamEvent::Part(part)),
        }
    }

    fn usage(&mut self, usage: Usage, cost_usd: Option<f64>) {
        self.events.push(StreamEvent::Usage { usage, cost_usd });
    }
}

/// A call's input from its finished arguments: an object, or the raw text if they are not one.
fn arguments(raw: String) -> Value {
    if raw.trim().is_empty() {
        return Value::Object(Map::new());
    }
    whole_object(&raw).unwrap_or(Value::String(raw))
}

/// As [`arguments`], where the reply broke off: nothing at all is then no proof of no arguments.
fn cut_arguments(raw: String) -> Value {
    whole_object(&raw).unwrap_or(Value::String(raw))
}

fn whole_object(raw: &str) -> Option<Value> {
    serde_json::from_str(raw).ok().map(Value::Object)
}

fn depth(value: &Value) -> usize {
    let fields = value.as_object().into_iter().flat_map(Map::values);
    fields.chain(list(value)).map(|inner| 1 + depth(inner)).max().unwrap_or(0)
}

/// Usage from a format that counts cached tokens as part of its input.
fn inclusive_usage(input: &Value, cached: &Value, written: &Value, output: u64) -> Usage {
    let (cache_read_tokens, cache_creation_tokens) = (count(cached), count(written));
    let input_tokens =
        count(input).saturating_sub(cache_read_tokens).saturating_sub(cache_creation_tokens);
    Usage { input_tokens, output_tokens: output, cache_creation_tokens, cache_read_tokens }
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Moves a field out of `object`, which may be anything.
fn take(object: &mut Value, key: &str) -> Value {
    object.as_object_mut().and_then(|fields| fields.shift_remove(key)).unwrap_or_default()
}

/// Asks for everything up to its place to be cached.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
struct CacheMarker {}

/// Serialises as the string that `T` displays, without building it first.
struct Shown<T>(T);

impl<T: fmt::Display> Serialize for Shown<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

struct DataUrl<'a>(&'a Image);

impl fmt::Display for DataUrl<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "data:{};base64,{}", self.0.format.media_type(), self.0.base64)
    }
}
