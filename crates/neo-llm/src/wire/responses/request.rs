use std::borrow::Cow;

use neo_core::{Effort, Image, ToolSpec};
use serde::Serialize;
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use crate::Dialect;
use crate::history::{Call, Input, Output, Turn, calls};
use crate::model::Thinking;
use crate::wire::{Ask, DataUrl, Declared, Hosted, Shown};

const WEB_SEARCH: Hosted = Hosted { r#type: "web_search", name: None };

#[skip_serializing_none]
#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    store: bool,
    max_output_tokens: Option<u64>,
    reasoning: Option<Reasoning>,
    include: Option<[&'static str; 1]>,
    prompt_cache_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Declared<Tool<'a>>>,
    input: Vec<Item<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Reasoning {
    effort: Option<Effort>,
    summary: &'static str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
    /// Left out, the server makes the schema strict and the model pads its calls with nulls.
    strict: bool,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: Content<'a>,
    },
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: Option<Shown<&'a Value>>,
        #[serde(flatten)]
        replay: Option<&'a Map<String, Value>>,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Content<'a>,
    },
    #[serde(untagged)]
    Raw(&'a Value),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText { text: Cow<'a, str> },
    InputImage { image_url: Shown<DataUrl<'a>>, detail: &'static str },
}

pub(in crate::wire) fn body<'a>(ask: &Ask<'a>) -> impl Serialize + use<'a> {
    let mut items = Vec::new();
    // The `instructions` field is placed after the input, where it is never cached.
    if !ask.system.is_empty() {
        let content = Content::Text(ask.system.join("\n\n").into());
        items.push(Item::Message { role: "developer", content });
    }
    for turn in ask.turns {
        match turn {
            Turn::User(inputs) => {
                let content = Content::Parts(inputs.iter().map(input).collect());
                items.push(Item::Message { role: "user", content });
            }
            Turn::Model(outputs) => {
                items.extend(outputs.iter().map(output).chain(calls(outputs).map(result)));
            }
        }
    }
    let declare = |tool: &'a ToolSpec| Tool {
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.input_schema,
        strict: false,
    };
    let thinks = ask.thinking != Thinking::Unsaid;
    Body {
        model: &ask.model.id,
        stream: true,
        store: false,
        max_output_tokens: ask.model.max_output.filter(|_| ask.dialect != Dialect::Codex),
        reasoning: thinks.then(|| Reasoning { effort: ask.thinking.effort(), summary: "auto" }),
        include: thinks.then_some(["reasoning.encrypted_content"]),
        prompt_cache_key: ask.cache_key,
        tools: ask.declare(declare, WEB_SEARCH),
        input: items,
    }
}

fn input<'a>(input: &'a Input<'a>) -> Part<'a> {
    match input {
        Input::Text(text) => Part::InputText { text: Cow::Borrowed(text) },
        Input::Image(picture) => image(picture),
    }
}

fn image(image: &Image) -> Part<'_> {
    Part::InputImage { image_url: Shown(DataUrl(image)), detail: "auto" }
}

fn output<'a>(output: &'a Output<'a>) -> Item<'a> {
    match *output {
        Output::Text { replay: Some(replay), .. } | Output::Thinking { replay, .. } => {
            Item::Raw(replay)
        }
        Output::Text { text, replay: None } => {
            Item::Message { role: "assistant", content: Content::Text(text.into()) }
        }
        Output::Call(ref call) => {
            let replay = call.replay.and_then(Value::as_object);
            let is_verbatim = replay.is_some_and(|item| item.contains_key("arguments"));
            let arguments = (!is_verbatim).then_some(Shown(call.input));
            Item::FunctionCall { call_id: &call.id, name: &call.name, arguments, replay }
        }
    }
}

fn result<'a>(call: &'a Call<'a>) -> Item<'a> {
    let text = call.flagged_result();
    let output = if call.images.is_empty() {
        Content::Text(text)
    } else {
        let images = call.images.iter().map(image);
        Content::Parts([Part::InputText { text }].into_iter().chain(images).collect())
    };
    Item::FunctionCallOutput { call_id: &call.id, output }
}
