use std::borrow::Cow;

use neo_core::{Effort, Image, ToolSpec};
use serde::Serialize;
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::Dialect;
use crate::history::{Input, Output, Turn, calls};
use crate::wire::{Ask, CacheMarker, DataUrl, Declared, Hosted, Shown, list};

const WEB_SEARCH: Hosted = Hosted { r#type: "openrouter:web_search", name: None };

#[skip_serializing_none]
#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    stream_options: StreamOptions,
    max_tokens: Option<u64>,
    reasoning_effort: Option<Effort>,
    reasoning: Option<Reasoning>,
    session_id: Option<&'a str>,
    cache_control: Option<CacheMarker>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Declared<Tool<'a>>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
struct Reasoning {
    effort: Effort,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Declaration<'a>,
}

#[derive(Serialize)]
struct Declaration<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System { content: String },
    User { content: Content<'a> },
    Assistant(Assistant<'a>),
    Tool { tool_call_id: &'a str, content: Cow<'a, str> },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(String),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: Cow<'a, str> },
    ImageUrl { image_url: ImageUrl<'a> },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    url: Shown<DataUrl<'a>>,
}

#[skip_serializing_none]
#[derive(Default, Serialize)]
struct Assistant<'a> {
    #[serialize_always]
    content: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasoning_details: Vec<&'a Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ToolCall<'a> {
    id: &'a str,
    function: Function<'a>,
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: Shown<&'a Value>,
}

pub(in crate::wire) fn body<'a>(ask: &Ask<'a>) -> impl Serialize + use<'a> {
    let mut messages = Vec::new();
    if !ask.system.is_empty() {
        messages.push(Message::System { content: ask.system.join("\n\n") });
    }
    for turn in ask.turns {
        match turn {
            Turn::User(inputs) => messages.push(Message::User { content: user(inputs) }),
            Turn::Model(outputs) => {
                messages.push(Message::Assistant(assistant(outputs, ask.dialect)));
                add_results(&mut messages, outputs);
            }
        }
    }
    let declare = |tool: &'a ToolSpec| Tool {
        function: Declaration {
            name: &tool.name,
            description: &tool.description,
            parameters: &tool.input_schema,
        },
    };
    let routed = ask.dialect == Dialect::OpenRouter;
    let effort = ask.thinking.effort();
    let session_id = ask.cache_key.filter(|_| routed);
    // Other makers' models are cached unasked.
    let wants_marker = session_id.is_some() && ask.model.id.contains("anthropic/");
    Body {
        model: &ask.model.id,
        stream: true,
        stream_options: StreamOptions { include_usage: true },
        max_tokens: ask.model.max_output,
        reasoning_effort: effort.filter(|_| !routed),
        reasoning: effort.filter(|_| routed).map(|effort| Reasoning { effort }),
        session_id,
        cache_control: wants_marker.then_some(CacheMarker {}),
        tools: ask.declare(declare, WEB_SEARCH),
        messages,
    }
}

/// One string where that is enough, since many chat templates take nothing else.
fn user<'a>(inputs: &'a [Input<'a>]) -> Content<'a> {
    let text = |input: &'a Input<'a>| match input {
        Input::Text(text) => Some(text.as_ref()),
        Input::Image(_) => None,
    };
    let part = |input: &'a Input<'a>| match input {
        Input::Text(text) => Part::Text { text: Cow::Borrowed(text) },
        Input::Image(picture) => image(picture),
    };
    match inputs.iter().map(text).collect::<Option<Vec<_>>>() {
        Some(texts) => Content::Text(texts.join("\n\n")),
        None => Content::Parts(inputs.iter().map(part).collect()),
    }
}

fn image(image: &Image) -> Part<'_> {
    Part::ImageUrl { image_url: ImageUrl { url: Shown(DataUrl(image)) } }
}

fn assistant<'a>(outputs: &'a [Output<'a>], dialect: Dialect) -> Assistant<'a> {
    let mut message = Assistant::default();
    let append = |field: &mut Option<String>, text| field.get_or_insert_default().push_str(text);
    for output in outputs {
        match output {
            Output::Text { text, .. } => {
                message.content.iter_mut().for_each(|before| before.push_str("\n\n"));
                append(&mut message.content, text);
            }
            Output::Thinking { text, replay } => match (list(&replay["details"]), &replay["field"])
            {
                ([], field) if field == "reasoning" => append(&mut message.reasoning, text),
                ([], _) => append(&mut message.reasoning_content, text),
                (details, _) => message.reasoning_details.extend(details),
            },
            Output::Call(call) => message.tool_calls.push(ToolCall {
                id: &call.id,
                function: Function { name: &call.name, arguments: Shown(call.input) },
                extra_content: call.replay,
            }),
        }
    }
    if dialect == Dialect::DeepSeek {
        message.reasoning_content.get_or_insert_default();
    }
    message
}

/// A tool message holds only text, so images follow all of them in a message of the user's.
fn add_results<'a>(messages: &mut Vec<Message<'a>>, outputs: &'a [Output<'a>]) {
    let mut images = Vec::new();
    for call in calls(outputs) {
        messages.push(Message::Tool { tool_call_id: &call.id, content: call.flagged_result() });
        if !call.images.is_empty() {
            images.push(Part::Text { text: format!("From the call {}:", call.id).into() });
            images.extend(call.images.iter().map(image));
        }
    }
    if !images.is_empty() {
        messages.push(Message::User { content: Content::Parts(images) });
    }
}
