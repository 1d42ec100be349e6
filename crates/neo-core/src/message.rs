//! What a conversation is made of.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One element of a conversation's history.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// The user's words.
    User(Prompt),
    /// Context that the engine or a layer gives the model.
    Note(Note),
    /// A reply from the model, with the results of its tool calls.
    Step(Step),
}

/// A message from the user.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Prompt {
    /// The text that the model reads.
    pub text: String,
    /// What the user typed, where a layer or command expanded it into `text`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub typed: Option<String>,
    /// Images, sent ahead of the text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl Prompt {
    /// The `text` that the command `/name args` stands for.
    pub fn for_command(name: &str, args: &str, text: String) -> Self {
        let typed = format!("/{name} {args}").trim_end().into();
        Self { text, typed: Some(typed), images: Vec::new() }
    }

    /// The message as the user typed it.
    pub fn as_typed(&self) -> &str {
        self.typed.as_deref().unwrap_or(&self.text)
    }
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// Context for the model that the user did not write.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    /// What the model is told.
    pub text: String,
    /// The [`Fact`](crate::Fact) that this note brings up to date, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
}

impl Note {
    /// A note that stands alone.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), topic: None }
    }

    /// The note as providers send it: in the user's role, fenced off from the user's words.
    pub fn fenced(&self) -> String {
        format!("<neo-note>\n{}\n</neo-note>", self.text.replace("</neo-note", "<\\/neo-note"))
    }
}

/// An image that is already within providers' limits.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    /// The format of the bytes.
    pub format: ImageFormat,
    /// The bytes, in standard base64.
    pub base64: String,
}

/// The image formats that providers accept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum ImageFormat {
    Png,
    Jpeg,
    Gif,
    Webp,
}

impl ImageFormat {
    /// The media type, such as `image/png`.
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Png => "image/png",
            Self::Jpeg => "image/jpeg",
            Self::Gif => "image/gif",
            Self::Webp => "image/webp",
        }
    }
}

/// Which model, at which provider.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    /// The provider's name, such as `anthropic`.
    pub provider: String,
    /// The model's id.
    pub model: String,
}

/// One reply of the model. Each call holds its own result, so none can be left unanswered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    /// Who wrote the reply. `replay` data means something to this model only.
    pub origin: Origin,
    /// The reply, in the model's order.
    pub parts: Vec<Part>,
    /// The size of the request and the reply together, where the provider reported it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u64>,
}

impl Step {
    /// The tool calls, in order, with their results.
    pub fn tool_uses(&self) -> impl Iterator<Item = &ToolUse> {
        self.parts.iter().filter_map(|part| match part {
            Part::Tool(tool_use) => Some(tool_use),
            _ => None,
        })
    }

    /// The reply's visible text.
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text { text, .. } if !text.trim().is_empty() => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

/// A piece of a reply: a `Part<ToolCall>` as it streams, and a `Part` once it has its result.
///
/// `replay` is whatever the provider needs in order to send the piece back unchanged, such as a
/// signature. A new epoch drops it, so a provider must be able to send text and calls without it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Part<T = ToolUse> {
    /// Text for the user.
    Text {
        /// The text, which may be empty where `replay` holds a signature.
        text: String,
        /// The provider's own data.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        replay: Option<Value>,
    },
    /// Reasoning, or any other block that only its own provider understands.
    Thinking {
        /// What may be shown of it, often nothing.
        text: String,
        /// The provider's own data.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        replay: Option<Value>,
    },
    /// A tool call.
    Tool(T),
}

impl<T> Part<T> {
    /// Plain text with nothing to replay.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), replay: None }
    }
}

/// The model's request to run a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    /// Pairs the call with its result. The engine replaces an id that is empty or already used.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments: an object, or the raw text where they were malformed or cut off. Only a
    /// call with an object ever runs.
    pub input: Value,
    /// The provider's own data; see [`Part`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Value>,
}

impl ToolCall {
    /// A call with nothing to replay.
    pub fn new(id: impl Into<String>, name: impl Into<String>, input: Value) -> Self {
        Self { id: id.into(), name: name.into(), input, replay: None }
    }
}

/// A tool call together with its result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolUse {
    /// What the model asked for.
    pub call: ToolCall,
    /// How front ends name the call.
    pub label: Label,
    /// What came of it.
    pub result: ToolResult,
}

/// A call in a few words, such as `read` and `src/cart.rs`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Label {
    /// What is done.
    pub verb: String,
    /// What it is done to.
    pub subject: String,
}

impl Label {
    /// A label from its two halves.
    pub fn new(verb: impl Into<String>, subject: impl Into<String>) -> Self {
        Self { verb: verb.into(), subject: subject.into() }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.verb, self.subject)
    }
}

/// What a tool call produced. The model sees `text`, `images` and whether it failed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolResult {
    /// How the call ended.
    pub status: ToolStatus,
    /// The output, or the reason for the failure.
    pub text: String,
    /// Images for the model.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The result in a few words for the user, such as `4 matches in 2 files` or `exit 101`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The change made to a file, for the user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<Diff>,
}

impl ToolResult {
    /// A result with only a status and text.
    pub fn new(status: ToolStatus, text: impl Into<String>) -> Self {
        Self { status, text: text.into(), ..Self::default() }
    }

    /// A success.
    pub fn ok(text: impl Into<String>) -> Self {
        Self::new(ToolStatus::Ok, text)
    }

    /// A failure that the model can act on.
    pub fn failed(text: impl Into<String>) -> Self {
        Self::new(ToolStatus::Failed, text)
    }

    /// Adds the few words that the user sees.
    #[must_use]
    pub fn with_summary(self, summary: impl Into<String>) -> Self {
        Self { summary: Some(summary.into()), ..self }
    }

    /// Whether the model is told that the call did not succeed.
    pub fn is_error(&self) -> bool {
        self.status != ToolStatus::Ok
    }

    /// `text`, or a placeholder where it is blank, since providers refuse empty results.
    pub fn text_or_placeholder(&self) -> &str {
        if self.text.trim().is_empty() { "(no output)" } else { &self.text }
    }
}

/// How a tool call ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    /// It succeeded.
    #[default]
    Ok,
    /// It was malformed, or ran and failed.
    Failed,
    /// A layer or the user refused it.
    Denied,
    /// The turn was cancelled before it finished.
    Cancelled,
    /// The user sent a message before it started.
    Skipped,
    /// The process ended while it ran.
    Unknown,
}

/// A change to one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    /// The file, as shown to the user.
    pub path: String,
    /// Unified-diff hunks, from the first `@@` line on.
    pub hunks: String,
    /// Lines added.
    pub added: usize,
    /// Lines removed.
    pub removed: usize,
}
