use neo_core::{Effort, Image, ToolSpec};
use serde::Serialize;
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::history::{Call, Input, Output, Turn, calls};
use crate::model::Thinking;
use crate::wire::{Ask, CacheMarker, Declared, Hosted, list};

/// The format demands a limit. Nearly any model accepts this one.
const DEFAULT_MAX_TOKENS: u64 = 32_000;
const WEB_SEARCH: Hosted = Hosted { r#type: "web_search_20250305", name: Some("web_search") };

#[skip_serializing_none]
#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    max_tokens: u64,
    stream: bool,
    thinking: Option<ThinkingConfig>,
    output_config: Option<OutputConfig>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Declared<Tool<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Marked<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ThinkingConfig {
    Adaptive { display: &'static str },
    Enabled { budget_tokens: u64 },
}

#[derive(Serialize)]
struct OutputConfig {
    effort: Effort,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Marked<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Marked<'a> {
    #[serde(flatten)]
    block: Block<'a>,
    cache_control: Option<CacheMarker>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    Thinking {
        thinking: &'a str,
        signature: &'a Value,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a Value,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: ResultContent<'a>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    #[serde(untagged)]
    Raw(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'static str,
    data: &'a str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ResultContent<'a> {
    Text(&'a str),
    Blocks(Vec<Block<'a>>),
}

pub(in crate::wire) fn body<'a>(ask: &Ask<'a>) -> impl Serialize + use<'a> {
    let mut messages = Vec::new();
    for turn in ask.turns {
        match turn {
            Turn::User(inputs) => add(&mut messages, "user", inputs.iter().map(input)),
            Turn::Model(outputs) => {
                add(&mut messages, "assistant", outputs.iter().flat_map(output));
                add(&mut messages, "user", calls(outputs).map(result));
            }
        }
    }
    let mut system: Vec<_> = ask.system.iter().map(|text| unmarked(Block::Text { text })).collect();
    if ask.cache_key.is_some() {
        mark_for_caching(&mut system, &mut messages);
    }
    let declare = |tool: &'a ToolSpec| Tool {
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.input_schema,
    };
    let max_tokens = ask.model.max_output.unwrap_or(DEFAULT_MAX_TOKENS);
    Body {
        model: &ask.model.id,
        max_tokens,
        stream: true,
        thinking: match ask.thinking {
            Thinking::Unsaid => None,
            Thinking::Effort(_) => Some(ThinkingConfig::Adaptive { display: "summarized" }),
            Thinking::Budget(tokens) => {
                Some(ThinkingConfig::Enabled { budget_tokens: tokens.min(max_tokens / 2) })
            }
        },
        output_config: ask.thinking.effort().map(|effort| OutputConfig { effort }),
        tools: ask.declare(declare, WEB_SEARCH),
        system,
        messages,
    }
}

/// Spends the four markers that a request may have. The first section of the system prompt, with
/// the tools before it, is shared by all conversations, and the last by all of a project's. The
/// end of the previous request is marked again because a marker looks back only twenty blocks.
fn mark_for_caching<'a>(system: &mut [Marked<'a>], messages: &mut [Message<'a>]) {
    let mut sections = system.iter_mut();
    let from_user = messages.iter_mut().rev().filter(|message| message.role == "user");
    let ends = from_user.take(2).filter_map(|message| message.content.last_mut());
    for block in [sections.next(), sections.next_back()].into_iter().flatten().chain(ends) {
        block.cache_control = Some(CacheMarker {});
    }
}

fn add<'a>(
    messages: &mut Vec<Message<'a>>,
    role: &'static str,
    blocks: impl Iterator<Item = Block<'a>>,
) {
    for block in blocks.map(unmarked) {
        match messages.last_mut() {
            Some(last) if last.role == role => last.content.push(block),
            _ => messages.push(Message { role, content: vec![block] }),
        }
    }
}

fn unmarked(block: Block<'_>) -> Marked<'_> {
    Marked { block, cache_control: None }
}

fn input<'a>(input: &'a Input<'a>) -> Block<'a> {
    match input {
        Input::Text(text) => Block::Text { text },
        Input::Image(picture) => image(picture),
    }
}

fn image(image: &Image) -> Block<'_> {
    Block::Image { source: Source { media_type: image.format.media_type(), data: &image.base64 } }
}

fn output<'a>(output: &'a Output<'a>) -> impl Iterator<Item = Block<'a>> {
    let (block, raw): (_, &[Value]) = match output {
        Output::Text { text, replay: None } => (Some(Block::Text { text }), &[]),
        Output::Text { replay: Some(blocks), .. } => (None, list(blocks)),
        Output::Thinking { replay, .. } if replay["type"].is_string() => {
            (Some(Block::Raw(replay)), &[])
        }
        Output::Thinking { text: thinking, replay } => {
            (replay.get("signature").map(|signature| Block::Thinking { thinking, signature }), &[])
        }
        Output::Call(Call { id, name, input, .. }) => {
            (Some(Block::ToolUse { id, name, input }), &[])
        }
    };
    block.into_iter().chain(raw.iter().map(Block::Raw))
}

fn result<'a>(call: &'a Call<'a>) -> Block<'a> {
    // A failed result may hold only text.
    let content = if call.failed || call.images.is_empty() {
        ResultContent::Text(&call.result)
    } else {
        let text = Block::Text { text: &call.result };
        ResultContent::Blocks([text].into_iter().chain(call.images.iter().map(image)).collect())
    };
    Block::ToolResult { tool_use_id: &call.id, content, is_error: call.failed }
}
