//! Chat Completions. A model with a `/` in its id is served as OpenRouter would, and one whose id
//! begins with `deepseek` as DeepSeek would.

use neo_core::{Stop, Usage};
use serde_json::{Value, json};

use super::received::Item;
use super::reply::{Format, Speaker};
use super::{
    Received, Verdict, halves, list, only_fields, raw_arguments, require, seal, string, text_of,
};

const UNANSWERED: &str = "An assistant message with 'tool_calls' must be followed by tool messages";

pub(super) struct Chat;

impl Format for Chat {
    fn items(&self, body: &Value) -> Vec<Item> {
        let name = |tool: &Value| {
            string(tool.pointer("/function/name").unwrap_or(&tool["type"])).replace(':', "_")
        };
        let mut items: Vec<_> = list(&body["tools"]).iter().map(name).map(Item::Tool).collect();
        for message in list(&body["messages"]) {
            let text = text_of(&message["content"]);
            let call =
                |call: &Value| Item::Call { id: string(&call["id"]).into(), name: name(call) };
            match string(&message["role"]) {
                "system" => items.push(Item::System(text)),
                "user" => items.push(Item::User(text)),
                "tool" => items.push(Item::Result(text)),
                _ => items.extend(list(&message["tool_calls"]).iter().map(call)),
            }
        }
        items
    }

    fn check(&self, request: &Received, may_end_with_reply: bool) -> Verdict {
        let body = &request.body;
        let mut fields =
            "model messages stream stream_options tools max_tokens reasoning_effort".to_owned();
        if is_routed(request) {
            fields += " reasoning session_id cache_control";
        }
        only_fields(body, &fields, "Unrecognized request argument supplied")?;
        require(body["tools"] != json!([]), "'tools' cannot be an empty array")?;
        let messages = list(&body["messages"]);
        let mut open_calls = Vec::new();
        for message in messages {
            match string(&message["role"]) {
                "tool" => {
                    let position = open_calls.iter().position(|id| *id == &message["tool_call_id"]);
                    open_calls.remove(position.ok_or("a 'tool' message must answer a call")?);
                    require(message["content"].is_string(), "a 'tool' message holds only text")?;
                }
                _ if !open_calls.is_empty() => return Err(UNANSWERED.into()),
                "system" | "user" => {}
                "assistant" => {
                    check_assistant(message, request)?;
                    open_calls.extend(list(&message["tool_calls"]).iter().map(|call| &call["id"]));
                }
                role => return Err(format!("the template has no role '{role}'")),
            }
        }
        require(open_calls.is_empty(), UNANSWERED)?;
        let last = messages.last().ok_or("'messages' cannot be an empty array")?;
        require(may_end_with_reply || last["role"] != "assistant", "prefill is not supported")
    }

    fn error(&self, request: &Received, status: u16, code: &str, message: &str) -> Value {
        json!({ "error": error(is_routed(request), status, code, message) })
    }

    fn speaker(&self, request: &Received, serial: String) -> Box<dyn Speaker> {
        Box::new(Completion {
            id: format!("chatcmpl-{serial}"),
            model: request.model().into(),
            is_routed: is_routed(request),
            reports_usage: request.body["stream_options"]["include_usage"] == true,
            thoughts: 0,
            calls: 0,
        })
    }
}

fn is_routed(request: &Received) -> bool {
    request.model().contains('/')
}

fn check_assistant(message: &Value, request: &Received) -> Verdict {
    let calls = list(&message["tool_calls"]);
    let says_something = !calls.is_empty() || !text_of(&message["content"]).is_empty();
    require(says_something, "an assistant message needs 'content' or 'tool_calls'")?;
    for call in calls {
        require(
            (1..=40).contains(&string(&call["id"]).len()),
            "a call's id has 1 to 40 characters",
        )?;
        let arguments = serde_json::from_str::<Value>(string(&call["function"]["arguments"]));
        require(
            arguments.is_ok_and(|parsed| parsed.is_object()),
            "cannot parse a call's arguments",
        )?;
    }
    for detail in list(&message["reasoning_details"]).iter().filter(|d| d["text"].is_string()) {
        let is_signed = detail["signature"] == seal((request.model(), string(&detail["text"])));
        require(is_signed, "Invalid `signature` in `thinking` block")?;
    }
    let must_reason = request.model().starts_with("deepseek") && request.body["tools"].is_array();
    let fault = "`reasoning_content` must be passed back to the API";
    require(!must_reason || message["reasoning_content"].is_string(), fault)
}

fn error(is_routed: bool, status: u16, code: &str, message: &str) -> Value {
    if is_routed {
        json!({ "code": status, "message": message, "metadata": { "error_type": code } })
    } else {
        json!({ "type": code, "code": code, "message": message })
    }
}

struct Completion {
    id: String,
    model: String,
    is_routed: bool,
    reports_usage: bool,
    thoughts: usize,
    calls: usize,
}

impl Completion {
    fn chunk(&self, choices: Value) -> Value {
        json!({
            "id": self.id, "object": "chat.completion.chunk", "created": 1, "model": self.model,
            "choices": choices,
        })
    }

    fn delta(&self, delta: Value) -> Value {
        self.chunk(json!([{ "index": 0, "delta": delta, "finish_reason": null }]))
    }
}

impl Speaker for Completion {
    fn start(&mut self, _usage: Usage) -> Vec<Value> {
        vec![self.delta(json!({ "role": "assistant", "content": "" }))]
    }

    fn say(&mut self, deltas: &[&str]) -> Vec<Value> {
        deltas.iter().map(|text| self.delta(json!({ "content": text }))).collect()
    }

    fn think(&mut self, text: &str) -> Vec<Value> {
        if !self.is_routed {
            return halves(text)
                .map(|text| self.delta(json!({ "reasoning_content": text })))
                .collect();
        }
        self.thoughts += 1;
        let delta = |text: &str, signature: Option<String>| {
            let detail = json!({
                "type": "reasoning.text", "text": text, "signature": signature,
                "format": "anthropic-claude-v1", "index": self.thoughts - 1,
            });
            self.delta(json!({ "reasoning": text, "reasoning_details": [detail] }))
        };
        let signed = delta("", Some(seal((self.model.as_str(), text))));
        halves(text).map(|text| delta(text, None)).chain([signed]).collect()
    }

    fn call(&mut self, id: &str, name: &str, input: &Value) -> Vec<Value> {
        let (index, raw) = (self.calls, raw_arguments(input));
        self.calls += 1;
        let function = json!({ "name": name, "arguments": "" });
        let first = json!({ "index": index, "id": id, "type": "function", "function": function });
        let rest =
            halves(&raw).map(|text| json!({ "index": index, "function": { "arguments": text } }));
        let fragments = [first].into_iter().chain(rest);
        fragments.map(|fragment| self.delta(json!({ "tool_calls": [fragment] }))).collect()
    }

    fn fail(&mut self, code: &str, message: &str) -> Value {
        let mut chunk = self.chunk(json!([{ "index": 0, "delta": {}, "finish_reason": "error" }]));
        chunk["error"] = error(self.is_routed, 502, code, message);
        chunk
    }

    fn end(&mut self, stop: &Stop, usage: Usage) -> Vec<Value> {
        let (reason, delta) = match stop {
            Stop::Finished if self.calls > 0 => ("tool_calls", json!({})),
            Stop::Finished | Stop::Paused => ("stop", json!({})),
            Stop::OutputLimit => ("length", json!({})),
            Stop::Refused(why) => ("content_filter", json!({ "refusal": why })),
        };
        let finish = self.chunk(json!([{ "index": 0, "delta": delta, "finish_reason": reason }]));
        let mut last = self.chunk(json!([]));
        last["usage"] = json!({
            "prompt_tokens": usage.prompt_tokens(),
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.prompt_tokens() + usage.output_tokens,
        });
        if self.model.starts_with("deepseek") {
            last["usage"]["prompt_cache_hit_tokens"] = usage.cache_read_tokens.into();
        } else {
            last["usage"]["prompt_tokens_details"] = json!({
                "cached_tokens": usage.cache_read_tokens,
                "cache_write_tokens": usage.cache_creation_tokens,
            });
        }
        if self.is_routed {
            last["usage"]["cost"] = 0.01.into();
        }
        let last = (self.reports_usage || self.is_routed).then_some(last);
        [finish].into_iter().chain(last).chain(["[DONE]".into()]).collect()
    }
}
