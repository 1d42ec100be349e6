//! The seam to a model: a request goes in, and a stream of events comes out.

use std::fmt;
use std::str::FromStr;

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::{Message, Origin, Part, ToolCall, ToolSpec, Usage};

/// One model at one provider.
#[async_trait]
pub trait Provider: Send + Sync {
    /// Which model this is.
    fn model(&self) -> &Model;

    /// Asks the model. The stream should do nothing until it is polled, and stop when dropped.
    fn stream(&self, request: Request<'_>) -> ReplyStream;

    /// Gets ready for a request that is likely to come soon, such as by opening a connection.
    async fn warm_up(&self) {}
}

/// What the engine needs to know of a model.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Model {
    /// Its provider and id.
    pub origin: Origin,
    /// How many tokens a request and its reply may hold, if known.
    pub context_window: Option<u64>,
}

/// Everything that one call to the model depends on.
#[derive(Debug, Clone, Copy, Default)]
pub struct Request<'a> {
    /// The system prompt in sections, none of them blank, the most stable first.
    pub system: &'a [String],
    /// The tools on offer.
    pub tools: &'a [ToolSpec],
    /// The provider's own tools on offer. One that it does not have is left out.
    pub hosted_tools: &'a [HostedTool],
    /// The history. It never starts with a step.
    pub messages: &'a [Message],
    /// How hard to think; `None` leaves it to the model's default.
    pub effort: Option<Effort>,
    /// The same for every request that shares a prefix; `None` for one that is not worth caching.
    pub cache_key: Option<&'a str>,
}

/// A tool that the provider runs on its own side.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HostedTool {
    /// Searching the web.
    WebSearch,
}

/// A reply as it arrives. It ends with [`StreamEvent::Stop`] or an error.
pub type ReplyStream = BoxStream<'static, Result<StreamEvent, ProviderError>>;

/// One thing that happened in a reply.
#[derive(Debug, Clone, PartialEq)]
pub enum StreamEvent {
    /// More text, to show at once. The whole of it follows as a [`Part`].
    Text(String),
    /// More reasoning, to show at once. The whole of it follows as a [`Part`].
    Thinking(String),
    /// The model began to write a call to the named tool.
    Drafting(String),
    /// A finished piece of the reply. A call may start at once, so send it only when it is whole.
    Part(Part<ToolCall>),
    /// What this attempt has used so far. It replaces the attempt's earlier figures.
    Usage {
        /// The tokens.
        usage: Usage,
        /// Their cost, if the price is known.
        cost_usd: Option<f64>,
    },
    /// Something that the user should know about the server.
    Warning(String),
    /// This attempt failed and all that it sent is void. If the stream is polled again it waits
    /// and sends the request anew; the engine drops it instead once a call has started.
    Retry(Retry),
    /// The reply is complete.
    Stop(Stop),
}

/// A failed attempt that will be repeated.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Retry {
    /// What went wrong, in a few words.
    pub reason: String,
    /// Which retry this is, from 1.
    pub attempt: u32,
    /// How many retries there may be.
    pub max_attempts: u32,
    /// The wait before it.
    pub delay_ms: u64,
}

/// Why a reply ended. Whether there are calls to run is told by its parts, never by this.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stop {
    /// The model said all it had to say.
    Finished,
    /// The model has more to do and wants the history sent back as it stands.
    Paused,
    /// The reply hit its token limit.
    OutputLimit,
    /// The model or a filter declined, with this explanation.
    Refused(String),
}

/// A request that failed for good.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ProviderError {
    /// What the engine can do about it.
    pub kind: ProviderErrorKind,
    /// The cause and the next step, free of secrets.
    pub message: String,
    /// What the server sent, if anything.
    pub response: Option<String>,
}

impl ProviderError {
    /// An error of the given kind.
    pub fn new(kind: ProviderErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), response: None }
    }
}

/// The kinds of failure that are handled differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProviderErrorKind {
    /// The history does not fit the model's window.
    Overflow,
    /// Something in the history was refused, and this repair should remove it.
    History(Repair),
    /// The credential is missing or was rejected.
    Credential,
    /// Anything else.
    Other,
}

/// A way to make a refused history acceptable again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Repair {
    /// Drop reasoning and signatures.
    Reasoning,
    /// Replace images with a line that says so.
    Images,
}

/// How hard a model thinks. A provider picks the nearest level that its model has.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    /// Every level, lowest first.
    pub const ALL: [Self; 5] = [Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];

    /// Its name in config files and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Xhigh => "xhigh",
            Self::Max => "max",
        }
    }
}

impl fmt::Display for Effort {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Effort {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(text.to_lowercase().into_deserializer())
    }
}
