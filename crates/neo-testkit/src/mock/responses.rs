//! OpenAI Responses. A request with a `chatgpt-account-id` is treated as the Codex backend would.

use neo_core::{Stop, Usage};
use serde_json::{Value, json};

use super::received::Item;
use super::reply::{Format, Speaker};
use super::{
    Received, Verdict, halves, is_plain, list, only_fields, raw_arguments, require, seal, string,
    text_of,
};

pub(super) struct Responses;

impl Format for Responses {
    fn items(&self, body: &Value) -> Vec<Item> {
        let tools =
            list(&body["tools"]).iter().map(|tool| tool.get("name").unwrap_or(&tool["type"]));
        let mut items: Vec<_> = tools.map(|name| Item::Tool(string(name).into())).collect();
        for item in list(&body["input"]) {
            match (string(&item["type"]), string(&item["role"])) {
                (_, "developer") => items.push(Item::System(text_of(&item["content"]))),
                (_, "user") => {
                    let texts = list(&item["content"]).iter().map(|part| &part["text"]);
                    let texts = texts.chain([&item["content"]]).filter_map(Value::as_str);
                    items.extend(texts.map(|text| Item::User(text.into())));
                }
                ("function_call", _) => items.push(Item::Call {
                    id: string(&item["call_id"]).into(),
                    name: string(&item["name"]).into(),
                }),
                ("function_call_output", _) => items.push(Item::Result(text_of(&item["output"]))),
                _ => {}
            }
        }
        items
    }

    fn check(&self, request: &Received, _may_end_with_reply: bool) -> Verdict {
        let body = &request.body;
        let fields = "model input stream store tools tool_choice parallel_tool_calls reasoning \
            include instructions prompt_cache_key prompt_cache_options max_output_tokens text";
        only_fields(body, fields, "Unsupported parameter")?;
        if is_codex(request) {
            require(body["store"] == false, "Store must be set to false")?;
            require(
                body["max_output_tokens"].is_null(),
                "max_output_tokens: Unsupported parameter",
            )?;
        }
        require(
            string(&body["prompt_cache_key"]).len() <= 64,
            "prompt_cache_key: string too long",
        )?;
        let input = list(&body["input"]);
        require(!input.is_empty(), "input: Missing required parameter")?;
        for (position, item) in input.iter().enumerate() {
            check_item(item, &input[..position], &input[position + 1..])?;
        }
        Ok(())
    }

    fn error(&self, _: &Received, _status: u16, code: &str, message: &str) -> Value {
        json!({ "error": { "type": code, "code": code, "message": message, "param": null } })
    }

    fn speaker(&self, request: &Received, serial: String) -> Box<dyn Speaker> {
        let (model, is_codex) = (request.model().into(), is_codex(request));
        Box::new(Response { serial, model, is_codex, output: Vec::new(), events: 0 })
    }
}

fn is_codex(request: &Received) -> bool {
    request.http.header("chatgpt-account-id").is_some()
}

/// An item that came straight after reasoning says so in its id, as the server would remember.
const AFTER_REASONING: &str = "_reasoned";

fn check_item(item: &Value, before: &[Value], after: &[Value]) -> Verdict {
    let id = string(&item["id"]);
    let has = |items: &[Value], kind: &str| {
        items.iter().any(|other| other["type"] == kind && other["call_id"] == item["call_id"])
    };
    let follows_reasoning = before.last().is_some_and(|last| last["type"] == "reasoning");
    let fault = format!("Item '{id}' was provided without its required 'reasoning' item");
    require(follows_reasoning || !id.ends_with(AFTER_REASONING), fault)?;
    match string(&item["type"]) {
        "function_call" => {
            require(
                id.is_empty() || id.starts_with("fc_"),
                "Expected an ID that begins with 'fc'",
            )?;
            require(is_plain(string(&item["call_id"]), 64), "Invalid 'call_id'")?;
            require(item["arguments"].is_string(), "'arguments' must be a string")?;
            require(has(after, "function_call_output"), "No tool output found for function call")
        }
        "function_call_output" => {
            require(has(before, "function_call"), "No tool call found for function call output")
        }
        "reasoning" => {
            let fault = "invalid_encrypted_content: the content could not be verified";
            require(item["encrypted_content"] == seal(id), fault)?;
            let is_own = |next: &Value| next["role"] != "user" && next["id"].is_string();
            let fault = format!("Item '{id}' was provided without its required following item");
            require(after.first().is_some_and(is_own), fault)
        }
        _ => Ok(()),
    }
}

struct Response {
    serial: String,
    model: String,
    is_codex: bool,
    output: Vec<Value>,
    events: usize,
}

impl Response {
    fn event(&mut self, kind: &str, fields: Value) -> Value {
        self.events += 1;
        merged(
            json!({ "type": format!("response.{kind}"), "sequence_number": self.events }),
            fields,
        )
    }

    fn next_id(&self, prefix: &str) -> String {
        let reasoned = self.output.last().is_some_and(|last| last["type"] == "reasoning");
        let suffix = if reasoned { AFTER_REASONING } else { "" };
        format!("{prefix}_{}_{}{suffix}", self.serial, self.output.len())
    }

    /// The events of one item, which `ending` completes.
    fn item(&mut self, start: Value, between: Vec<(&str, Value)>, ending: Value) -> Vec<Value> {
        let place = json!({ "output_index": self.output.len(), "item_id": start["id"] });
        let done = merged(start.clone(), ending);
        self.output.push(done.clone());
        let at = |item| json!({ "output_index": place["output_index"], "item": item });
        let between = between.into_iter().map(|(kind, own)| (kind, merged(place.clone(), own)));
        let all = [("output_item.added", at(start))].into_iter().chain(between);
        let all = all.chain([("output_item.done", at(done))]);
        all.map(|(kind, fields)| self.event(kind, fields)).collect()
    }

    fn envelope(&mut self, kind: &str, fields: Value) -> Value {
        let response = json!({
            "id": format!("resp_{}", self.serial), "object": "response", "created_at": 1,
            "model": self.model, "output": if self.is_codex { &[][..] } else { &self.output },
            "error": null, "incomplete_details": null,
        });
        self.event(kind, json!({ "response": merged(response, fields) }))
    }

    /// A message of one part, whose text is its field `key`.
    fn message(&mut self, part: Value, key: &str, deltas: &[&str]) -> Vec<Value> {
        let text = &deltas.concat();
        let start = json!({
            "type": "message", "id": self.next_id("msg"), "role": "assistant",
            "status": "in_progress", "phase": "commentary", "content": [],
        });
        let with = |text: &str| merged(part.clone(), json!({ key: text }));
        let kind = format!("{}.delta", string(&part["type"]));
        let mut between =
            vec![("content_part.added", json!({ "content_index": 0, "part": with("") }))];
        let delta = |text| (kind.as_str(), json!({ "content_index": 0, "delta": text }));
        between.extend(deltas.iter().map(delta));
        between.push(("content_part.done", json!({ "content_index": 0, "part": with(text) })));
        self.item(start, between, json!({ "status": "completed", "content": [with(text)] }))
    }
}

fn merged(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
    object
}

impl Speaker for Response {
    fn start(&mut self, _usage: Usage) -> Vec<Value> {
        let running = |kind| self.envelope(kind, json!({ "status": "in_progress" }));
        ["created", "in_progress"].map(running).into()
    }

    fn say(&mut self, deltas: &[&str]) -> Vec<Value> {
        self.message(json!({ "type": "output_text", "annotations": [] }), "text", deltas)
    }

    fn think(&mut self, text: &str) -> Vec<Value> {
        let id = self.next_id("rs");
        let start =
            json!({ "type": "reasoning", "id": id, "summary": [], "encrypted_content": "pa" });
        let part = |text| json!({ "type": "summary_text", "text": text });
        let added = json!({ "summary_index": 0, "part": part("") });
        let delta =
            |text| ("reasoning_summary_text.delta", json!({ "summary_index": 0, "delta": text }));
        let between =
            [("reasoning_summary_part.added", added)].into_iter().chain(halves(text).map(delta));
        let ending = json!({ "summary": [part(text)], "encrypted_content": seal(&id) });
        self.item(start, between.collect(), ending)
    }

    fn call(&mut self, id: &str, name: &str, input: &Value) -> Vec<Value> {
        let start = json!({
            "type": "function_call", "id": self.next_id("fc"), "call_id": id, "name": name,
            "arguments": "", "status": "in_progress",
        });
        let raw = raw_arguments(input);
        let delta = |text| ("function_call_arguments.delta", json!({ "delta": text }));
        let done = ("function_call_arguments.done", json!({ "name": name, "arguments": raw }));
        let between = halves(&raw).map(delta).chain([done]).collect();
        self.item(start, between, json!({ "arguments": raw, "status": "completed" }))
    }

    fn fail(&mut self, code: &str, message: &str) -> Value {
        let error = json!({ "code": code, "message": message });
        self.envelope("failed", json!({ "status": "failed", "error": error }))
    }

    fn end(&mut self, stop: &Stop, usage: Usage) -> Vec<Value> {
        let (mut events, mut status, mut fields) = (Vec::new(), "completed", json!({}));
        match stop {
            Stop::Finished => {}
            Stop::Paused => fields["end_turn"] = false.into(),
            Stop::Refused(why) => {
                events = self.message(json!({ "type": "refusal" }), "refusal", &[why])
            }
            Stop::OutputLimit => {
                status = "incomplete";
                fields["incomplete_details"] = json!({ "reason": "max_output_tokens" });
            }
        }
        fields["status"] = status.into();
        fields["usage"] = json!({
            "input_tokens": usage.prompt_tokens(),
            "input_tokens_details": {
                "cached_tokens": usage.cache_read_tokens,
                "cache_write_tokens": usage.cache_creation_tokens,
            },
            "output_tokens": usage.output_tokens,
            "output_tokens_details": { "reasoning_tokens": usage.output_tokens / 2 },
            "total_tokens": usage.prompt_tokens() + usage.output_tokens,
        });
        events.push(self.envelope(status, fields));
        events
    }
}
