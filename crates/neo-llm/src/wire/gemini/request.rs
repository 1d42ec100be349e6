use neo_core::{Effort, Image};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::history::{Call, Input, Output, Turn, calls};
use crate::model::Thinking;
use crate::wire::Ask;

/// What Google documents as the signature of a call that its model did not make.
const UNSIGNED: &str = "skip_thought_signature_validator";

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    generation_config: GenerationConfig,
    system_instruction: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    tool_config: Option<ToolConfig>,
    contents: Vec<Content<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct GenerationConfig {
    max_output_tokens: Option<u64>,
    thinking_config: Option<ThinkingConfig>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ThinkingConfig {
    include_thoughts: bool,
    thinking_level: Option<&'static str>,
    thinking_budget: Option<u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Tool<'a> {
    FunctionDeclarations(Vec<Declaration<'a>>),
    GoogleSearch {},
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolConfig {
    include_server_side_tool_invocations: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Declaration<'a> {
    name: &'a str,
    description: &'a str,
    parameters_json_schema: &'a Value,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Content<'a> {
    role: Option<&'static str>,
    parts: Vec<Part<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(flatten)]
    data: Payload<'a>,
    thought: Option<bool>,
    thought_signature: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Payload<'a> {
    Text(&'a str),
    InlineData {
        mime_type: &'static str,
        data: &'a str,
    },
    FunctionCall {
        id: &'a str,
        name: &'a str,
        args: &'a Value,
    },
    FunctionResponse {
        id: &'a str,
        name: &'a str,
        response: Outcome<'a>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        parts: Vec<Payload<'a>>,
    },
    #[serde(untagged)]
    Raw(&'a Value),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Outcome<'a> {
    Output(&'a str),
    Error(&'a str),
}

impl<'a> From<Payload<'a>> for Part<'a> {
    fn from(data: Payload<'a>) -> Self {
        Self { data, thought: None, thought_signature: None }
    }
}

pub(in crate::wire) fn body<'a>(ask: &Ask<'a>) -> impl Serialize + use<'a> {
    let mut contents = Vec::new();
    let mut add = |role, parts: Vec<_>| {
        contents.extend((!parts.is_empty()).then_some(Content { role: Some(role), parts }));
    };
    for turn in ask.turns {
        match turn {
            Turn::User(inputs) => add("user", inputs.iter().map(input).collect()),
            Turn::Model(outputs) => {
                add("model", model_parts(outputs));
                add("user", calls(outputs).map(result).collect());
            }
        }
    }
    let declarations = ask.tools.iter().map(|tool| Declaration {
        name: &tool.name,
        description: &tool.description,
        parameters_json_schema: &tool.input_schema,
    });
    let functions =
        (!ask.tools.is_empty()).then(|| Tool::FunctionDeclarations(declarations.collect()));
    let sections = ask.system.iter().map(|section| Payload::Text(section).into());
    Body {
        generation_config: GenerationConfig {
            max_output_tokens: ask.model.max_output,
            thinking_config: thinking_config(ask.thinking),
        },
        system_instruction: (!ask.system.is_empty())
            .then(|| Content { role: None, parts: sections.collect() }),
        tools: functions
            .into_iter()
            .chain(ask.web_search.then_some(Tool::GoogleSearch {}))
            .collect(),
        // Functions can be mixed with a search only if its steps are part of the history.
        tool_config: ask
            .web_search
            .then_some(ToolConfig { include_server_side_tool_invocations: true }),
        contents,
    }
}

fn thinking_config(thinking: Thinking) -> Option<ThinkingConfig> {
    let level = |effort| match effort {
        Effort::Low => "LOW",
        Effort::Medium => "MEDIUM",
        Effort::High => "HIGH",
        Effort::Xhigh | Effort::Max => "XHIGH",
    };
    let (thinking_level, thinking_budget) = match thinking {
        Thinking::Unsaid => return None,
        Thinking::Effort(effort) => (effort.map(level), None),
        Thinking::Budget(tokens) => (None, Some(tokens)),
    };
    Some(ThinkingConfig { include_thoughts: true, thinking_level, thinking_budget })
}

fn input<'a>(input: &'a Input<'a>) -> Part<'a> {
    match input {
        Input::Text(text) => Payload::Text(text).into(),
        Input::Image(picture) => image(picture).into(),
    }
}

fn image(image: &Image) -> Payload<'_> {
    Payload::InlineData { mime_type: image.format.media_type(), data: &image.base64 }
}

fn model_parts<'a>(outputs: &'a [Output<'a>]) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    // Only a step's first call has to be signed.
    let mut stand_in = Some(UNSIGNED);
    for output in outputs {
        match *output {
            Output::Text { text, replay } => add_text(&mut parts, text, replay, None),
            Output::Thinking { replay, .. } if replay["part"].is_object() => {
                parts.push(Payload::Raw(&replay["part"]).into());
            }
            Output::Thinking { text, replay } => {
                add_text(&mut parts, text, Some(replay), Some(true));
            }
            Output::Call(Call { ref id, ref name, input, replay, .. }) => {
                let own = replay.and_then(|replay| replay["thoughtSignature"].as_str());
                let data = Payload::FunctionCall { id, name, args: input };
                parts.push(Part { thought_signature: own.or(stand_in.take()), ..data.into() });
            }
        }
    }
    parts
}

/// Cuts `text` so that each signature is back on the very piece that it came with.
fn add_text<'a>(
    parts: &mut Vec<Part<'a>>,
    text: &'a str,
    replay: Option<&'a Value>,
    thought: Option<bool>,
) {
    let mut add = |piece: Option<&'a str>, thought_signature: Option<&'a str>| {
        let piece = piece.filter(|piece| !piece.is_empty() || thought_signature.is_some());
        parts.extend(piece.map(|text| Part {
            data: Payload::Text(text),
            thought,
            thought_signature,
        }));
    };
    let signed = replay.and_then(|replay| Vec::deserialize(&replay["signed"]).ok());
    let mut done = 0;
    for (start, end, signature) in signed.unwrap_or_default() {
        add(text.get(done..start), None);
        add(text.get(start..end), Some(signature));
        done = end;
    }
    add(text.get(done..), None);
}

fn result<'a>(call: &'a Call<'a>) -> Part<'a> {
    let response = if call.failed { Outcome::Error } else { Outcome::Output }(&call.result);
    let parts = call.images.iter().map(image).collect();
    Payload::FunctionResponse { id: &call.id, name: &call.name, response, parts }.into()
}
