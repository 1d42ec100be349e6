//! Token counts for what no provider has measured yet.

use serde_json::Value;

use crate::{Message, Part, ToolResult};

pub(crate) const BYTES_PER_TOKEN: u64 = 4;
const TOKENS_PER_IMAGE: u64 = 1_600;

pub(crate) fn text_tokens(text: &str) -> u64 {
    (text.len() as u64).div_ceil(BYTES_PER_TOKEN)
}

/// The string values are nearly all of a call's arguments, and are measured without copying.
pub(crate) fn json_tokens(value: &Value) -> u64 {
    match value {
        Value::String(text) => text_tokens(text) + 1,
        Value::Array(items) => items.iter().map(json_tokens).sum(),
        Value::Object(fields) => fields.values().map(|v| json_tokens(v) + 3).sum(),
        _ => 1,
    }
}

impl ToolResult {
    /// About how many tokens the result takes.
    pub fn tokens(&self) -> u64 {
        text_tokens(&self.text) + self.images.len() as u64 * TOKENS_PER_IMAGE
    }
}

impl Message {
    /// About how many tokens the message takes.
    pub fn tokens(&self) -> u64 {
        let part_tokens = |part: &Part| match part {
            Part::Text { text, .. } | Part::Thinking { text, .. } => text_tokens(text),
            Part::Tool(used) => json_tokens(&used.call.input) + used.result.tokens(),
        };
        match self {
            Self::User(prompt) => {
                text_tokens(&prompt.text) + prompt.images.len() as u64 * TOKENS_PER_IMAGE
            }
            Self::Note(note) => text_tokens(&note.text),
            Self::Step(step) => step.parts.iter().map(part_tokens).sum(),
        }
    }
}
