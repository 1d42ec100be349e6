//! Anthropic Messages.

use neo_core::{Stop, Usage};
use serde_json::{Value, json};

use super::received::Item;
use super::reply::{Format, Speaker};
use super::{
    Received, Verdict, halves, is_plain, list, only_fields, raw_arguments, require, seal, string,
    text_of,
};

pub(super) struct Anthropic;

impl Format for Anthropic {
    fn items(&self, body: &Value) -> Vec<Item> {
        let mut items = vec![Item::System(text_of(&body["system"]))];
        items.extend(list(&body["tools"]).iter().map(|t| Item::Tool(string(&t["name"]).into())));
        for (role, blocks) in turns(body) {
            items.extend(blocks.iter().filter_map(|block| match string(&block["type"]) {
                "text" if role == "user" => Some(Item::User(string(&block["text"]).into())),
                "tool_use" => Some(Item::Call {
                    id: string(&block["id"]).into(),
                    name: string(&block["name"]).into(),
                }),
                "tool_result" => Some(Item::Result(text_of(&block["content"]))),
                _ => None,
            }));
        }
        items
    }

    fn check(&self, request: &Received, may_end_with_reply: bool) -> Verdict {
        check_settings(request)?;
        let body = &request.body;
        let has_content =
            |message: &Value| message["content"] != "" && message["content"] != json!([]);
        let messages = list(&body["messages"]);
        let is_filled = !messages.is_empty() && messages.iter().all(has_content);
        require(is_filled, "all messages must have non-empty content")?;
        require(messages[0]["role"] == "user", "the first message must use the user role")?;
        list(&body["system"]).iter().try_for_each(check_block)?;
        let turns = turns(body);
        let mut open_calls = Vec::new();
        for (_, blocks) in &turns {
            blocks.iter().try_for_each(check_block)?;
            let leading = blocks.iter().take_while(|block| block["type"] == "tool_result");
            let answered: Vec<_> = leading.map(|block| &block["tool_use_id"]).collect();
            require(open_calls.iter().all(|id| answered.contains(id)), UNANSWERED)?;
            let results = blocks.iter().filter(|block| block["type"] == "tool_result").count();
            require(
                results == open_calls.len(),
                "unexpected `tool_use_id` in `tool_result` blocks",
            )?;
            let calls = blocks.iter().filter(|block| block["type"] == "tool_use");
            open_calls = calls.map(|block| &block["id"]).collect();
            let ends_in_thought = blocks.last().is_some_and(is_thinking);
            require(
                !ends_in_thought,
                "The final block in an assistant message cannot be `thinking`",
            )?;
        }
        require(open_calls.is_empty(), UNANSWERED)?;
        let ends_well = may_end_with_reply || turns.last().is_some_and(|(role, _)| *role == "user");
        require(ends_well, "This model does not support assistant message prefill")?;
        Chain::of(request).1
    }

    fn error(&self, _: &Received, _status: u16, code: &str, message: &str) -> Value {
        error(code, message)
    }

    fn speaker(&self, request: &Received, serial: String) -> Box<dyn Speaker> {
        let (chain, model) = (Chain::of(request).0, request.model().into());
        Box::new(Message { id: format!("msg_{serial}"), model, chain, blocks: 0, called: false })
    }
}

const UNANSWERED: &str = "`tool_use` ids were found without `tool_result` blocks immediately after";

fn error(code: &str, message: &str) -> Value {
    json!({ "type": "error", "error": { "type": code, "message": message } })
}

/// The messages as the server sees them: those of one role in a row are one.
fn turns(body: &Value) -> Vec<(&str, Vec<Value>)> {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in list(&body["messages"]) {
        let (role, content) = (string(&message["role"]), &message["content"]);
        let as_block = || vec![json!({ "type": "text", "text": content })];
        let blocks = content.as_array().cloned().unwrap_or_else(as_block);
        match turns.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }
    turns
}

fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}

fn check_settings(Received { body, http, .. }: &Received) -> Verdict {
    require(http.header("anthropic-version").is_some(), "anthropic-version: header is required")?;
    let fields = "model max_tokens messages stream system tools tool_choice thinking \
        output_config cache_control stop_sequences metadata";
    only_fields(body, fields, "Extra inputs are not permitted")?;
    let max_tokens = body["max_tokens"].as_u64().ok_or("max_tokens: Field required")?;
    let is_forced = matches!(string(&body["tool_choice"]["type"]), "any" | "tool");
    require(!is_forced, "tool_choice: this model cannot be forced to call a tool")?;
    let takes_budget = string(&body["model"]).contains("-4-5");
    let thinking = &body["thinking"];
    let fits = match string(&thinking["type"]) {
        "" => true,
        "adaptive" => !takes_budget,
        "enabled" => {
            let budget = thinking["budget_tokens"].as_u64().unwrap_or_default();
            takes_budget && (1024..max_tokens).contains(&budget)
        }
        _ => false,
    };
    require(fits, "thinking: this setting is not supported for this model")?;
    for tool in list(&body["tools"]).iter().filter(|tool| tool["type"].is_null()) {
        let schema = &tool["input_schema"];
        let is_union = ["anyOf", "oneOf", "allOf"].iter().any(|key| schema.get(key).is_some());
        require(schema["type"] == "object" && !is_union, "input_schema: must be a plain object")?;
    }
    let markers = body.to_string().matches("\"cache_control\":{").count();
    require(markers <= 4, "A maximum of 4 blocks with cache_control may be provided")
}

fn check_block(block: &Value) -> Verdict {
    match string(&block["type"]) {
        "text" => {
            let text = string(&block["text"]);
            require(!text.is_empty(), "text content blocks must be non-empty")?;
            require(!text.trim().is_empty(), "text content blocks must contain non-whitespace text")
        }
        "tool_use" => {
            require(is_plain(string(&block["id"]), 64), "tool_use.id: does not match the pattern")?;
            require(block["input"].is_object(), "tool_use.input: Input should be a dictionary")
        }
        "tool_result" => {
            let (content, parts) = (&block["content"], list(&block["content"]));
            let is_text = !text_of(content).is_empty() && parts.iter().all(|p| p["type"] == "text");
            let fault = "content must be non-empty text if `is_error` is true";
            require(block["is_error"] != true || is_text, fault)?;
            parts.iter().try_for_each(check_block)
        }
        "image" => {
            let magic = [("png", "iVBOR"), ("jpeg", "/9j/"), ("gif", "R0lGO"), ("webp", "UklGR")];
            let source = &block["source"];
            let matches = |(kind, start)| {
                source["media_type"] == format!("image/{kind}")
                    && string(&source["data"]).starts_with(start)
            };
            require(magic.into_iter().any(matches), "Image does not match the provided media type")
        }
        _ => Ok(()),
    }
}

/// What a thinking block's signature binds it to: its model and text, all other content before it,
/// and the thinking block before it unless all earlier ones are gone.
struct Chain {
    model: String,
    content: String,
    last_thought: Option<String>,
}

impl Chain {
    /// The chain at the end of a request, and whether its signatures hold.
    fn of(request: &Received) -> (Self, Verdict) {
        let mut chain =
            Self { model: seal(request.model()), content: seal(""), last_thought: None };
        let verdict = request.blocks().into_iter().try_for_each(|entry| {
            let block = entry.get("block").unwrap_or(&entry);
            if block["type"] == "thinking" {
                return chain.verify(string(&block["thinking"]), string(&block["signature"]));
            }
            chain.add(block.clone());
            Ok(())
        });
        (chain, verdict)
    }

    fn add(&mut self, mut block: Value) {
        block.sort_all_objects();
        self.content = seal((&self.content, block.to_string()));
    }

    fn sign(&mut self, thought: &str) -> String {
        let before = self.last_thought.replace(seal(thought)).unwrap_or_default();
        format!("{}.{}.{}.{before}", self.model, seal(thought), self.content)
    }

    fn verify(&mut self, thought: &str, signature: &str) -> Verdict {
        let [model, text, content, before] = signature.split('.').collect::<Vec<_>>()[..] else {
            return Err("Invalid `signature` in `thinking` block".into());
        };
        if model != self.model {
            return Ok(());
        }
        require(text == seal(thought), "`thinking` blocks cannot be modified")?;
        let follows = self.last_thought.replace(text.into()).is_none_or(|last| last == before);
        let fault = "This `thinking` block is bound to a different conversation";
        require(follows && content == self.content, fault)
    }
}

struct Message {
    id: String,
    model: String,
    chain: Chain,
    blocks: usize,
    called: bool,
}

impl Message {
    fn block(&mut self, start: Value, deltas: impl Iterator<Item = Value>) -> Vec<Value> {
        let index = self.blocks;
        self.blocks += 1;
        let start =
            json!({ "type": "content_block_start", "index": index, "content_block": start });
        let delta =
            |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
        let stop = json!({ "type": "content_block_stop", "index": index });
        [start].into_iter().chain(deltas.map(delta)).chain([stop]).collect()
    }
}

impl Speaker for Message {
    fn start(&mut self, usage: Usage) -> Vec<Value> {
        let message = json!({
            "id": self.id, "type": "message", "role": "assistant", "model": self.model,
            "content": [], "stop_reason": null, "stop_sequence": null,
            "usage": {
                "input_tokens": usage.input_tokens,
                "cache_creation_input_tokens": usage.cache_creation_tokens,
                "cache_read_input_tokens": usage.cache_read_tokens,
                "output_tokens": 1,
            },
        });
        vec![json!({ "type": "message_start", "message": message }), json!({ "type": "ping" })]
    }

    fn say(&mut self, deltas: &[&str]) -> Vec<Value> {
        let text = deltas.concat();
        if !text.trim().is_empty() {
            self.chain.add(json!({ "type": "text", "text": text }));
        }
        let deltas = deltas.iter().map(|text| json!({ "type": "text_delta", "text": text }));
        self.block(json!({ "type": "text", "text": "" }), deltas)
    }

    fn think(&mut self, text: &str) -> Vec<Value> {
        let deltas = halves(text).map(|text| json!({ "type": "thinking_delta", "thinking": text }));
        let signature = json!({ "type": "signature_delta", "signature": self.chain.sign(text) });
        let start = json!({ "type": "thinking", "thinking": "", "signature": "" });
        self.block(start, deltas.chain([signature]))
    }

    fn call(&mut self, id: &str, name: &str, input: &Value) -> Vec<Value> {
        self.called = true;
        let raw = raw_arguments(input);
        let parsed = Value::Object(serde_json::from_str(&raw).unwrap_or_default());
        self.chain.add(json!({ "type": "tool_use", "id": id, "name": name, "input": parsed }));
        let pieces = [""].into_iter().chain(halves(&raw).filter(|_| raw != "{}"));
        let deltas = pieces.map(|json| json!({ "type": "input_json_delta", "partial_json": json }));
        self.block(json!({ "type": "tool_use", "id": id, "name": name, "input": {} }), deltas)
    }

    fn fail(&mut self, code: &str, message: &str) -> Value {
        error(code, message)
    }

    fn end(&mut self, stop: &Stop, usage: Usage) -> Vec<Value> {
        let (reason, details) = match stop {
            Stop::Finished if self.called => ("tool_use", Value::Null),
            Stop::Finished => ("end_turn", Value::Null),
            Stop::Paused => ("pause_turn", Value::Null),
            Stop::OutputLimit => ("max_tokens", Value::Null),
            Stop::Refused(why) => {
                ("refusal", json!({ "type": "refusal", "category": null, "explanation": why }))
            }
        };
        let delta =
            json!({ "stop_reason": reason, "stop_sequence": null, "stop_details": details });
        let usage = json!({ "input_tokens": null, "output_tokens": usage.output_tokens });
        vec![
            json!({ "type": "message_delta", "delta": delta, "usage": usage }),
            json!({ "type": "message_stop" }),
        ]
    }
}
