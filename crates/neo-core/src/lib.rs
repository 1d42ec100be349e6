//! The agent engine behind Neo.
//!
//! An [`Agent`] alternates between a [`Provider`], which streams a model's replies, and the
//! [`Tool`]s that the model calls. Every policy, from permissions to project memory, is a
//! [`Layer`] around that loop. A front end sends [`Command`]s and receives [`Event`]s through a
//! [`Client`].
//!
//! This crate never touches the network, the disk, the terminal or the environment. Where one
//! crate needs another's service, the seam is a small trait here: [`Launcher`], [`Store`],
//! [`Credentials`], [`Spawner`] and [`SlashCommand`].

mod agent;
mod calls;
mod checklist;
mod children;
mod client;
mod compaction;
mod conversation;
mod credentials;
mod engine;
mod error;
mod estimate;
mod gate;
mod guards;
mod layer;
mod link;
mod masks;
mod message;
mod process;
mod protocol;
mod provider;
mod random;
mod reply;
mod schema;
mod slash;
mod spend;
pub mod text;
mod tool;
mod turn;
mod words;

pub use agent::Agent;
pub use async_trait::async_trait;
pub use checklist::{Checklist, ChecklistItem, ItemState};
pub use children::{ChildRequest, Role, Spawner};
pub use client::{Client, Commands};
pub use compaction::{Compaction, CompactionError};
pub use conversation::{Conversation, Entry, Epoch, EpochCause, Fact, Store};
pub use credentials::{Credential, Credentials};
pub use error::{BoxError, root_cause};
pub use guards::{CostLimit, RepeatGuard};
pub use layer::{Call, Halt, Layer, Terms, Turn, Verdict};
pub use link::Link;
pub use masks::{Masks, REDACTED};
pub use message::{
    Diff, Image, ImageFormat, Label, Message, Note, Origin, Part, Prompt, Step, ToolCall,
    ToolResult, ToolStatus, ToolUse,
};
pub use process::{Exit, Launch, Launcher, Process, ProcessGroup, Streams};
pub use protocol::{Answer, Command, Event, Level, Outcome, Preview, Question, Status, TurnEnd};
pub use provider::{
    Effort, HostedTool, Model, Provider, ProviderError, ProviderErrorKind, Repair, ReplyStream,
    Request, Retry, Stop, StreamEvent,
};
pub use random::random_hex;
pub use slash::{
    Choice, Menu, Response, Shortcut, SlashCommand, SlashContext, SlashSpec, split_slash,
};
pub use spend::{Spend, Usage};
pub use tool::{AnyTool, Effect, Plan, Tool, ToolContext, ToolSpec};
pub use words::Words;
