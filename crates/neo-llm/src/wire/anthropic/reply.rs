use std::collections::BTreeMap;
use std::mem;

use neo_core::{Part, Stop, ToolCall, Usage};
use serde_json::{Value, json};

use crate::failure::{Cause, Failure};
use crate::wire::{Decoded, Decoder, arguments, count, cut_arguments, string, take};

#[derive(Default)]
pub(in crate::wire) struct Reply {
    open: BTreeMap<u64, Block>,
    /// The latest blocks, if they are text. Citations cut text into blocks in mid-sentence.
    prose: Vec<Value>,
    /// A call that closed without arguments. Only what follows shows whether it was cut off.
    held: Option<Block>,
    usage: Usage,
    stop_reason: String,
    stop_details: Value,
}

#[derive(Default)]
struct Block {
    /// The block as it was announced.
    start: Value,
    /// Its text, reasoning or arguments so far.
    content: String,
    signature: String,
    citations: Vec<Value>,
}

impl Decoder for Reply {
    fn event(&mut self, mut event: Value, out: &mut Decoded) -> Result<Option<Stop>, Failure> {
        let index = count(&event["index"]);
        match string(&event["type"]) {
            "message_start" => self.add_usage(&event["message"]["usage"], out),
            "content_block_start" => {
                self.release_held(out);
                self.open.insert(index, Block::new(take(&mut event, "content_block"), out));
            }
            "content_block_delta" => {
                if let Some(block) = self.open.get_mut(&index) {
                    block.grow(&event["delta"], out);
                }
            }
            "content_block_stop" => {
                self.release_held(out);
                match self.open.remove(&index) {
                    Some(block) if block.is_bare_call() => self.held = Some(block),
                    Some(block) => self.close(block, arguments, out),
                    None => {}
                }
            }
            "message_delta" => {
                if let Some(reason) = event["delta"]["stop_reason"].as_str() {
                    self.stop_reason = reason.into();
                    self.stop_details = event["delta"]["stop_details"].clone();
                }
                self.add_usage(&event["usage"], out);
            }
            "message_stop" => return self.finish(out).map(Some),
            _ => {}
        }
        Ok(None)
    }
}

impl Reply {
    fn release_held(&mut self, out: &mut Decoded) {
        if let Some(block) = self.held.take() {
            self.close(block, arguments, out);
        }
    }

    fn close(&mut self, block: Block, parse: fn(String) -> Value, out: &mut Decoded) {
        if block.start["type"] != "text" {
            self.deliver_prose(out);
            return out.part(block.finish(parse));
        }
        let mut text = json!({ "type": "text", "text": block.content });
        if !block.citations.is_empty() {
            text["citations"] = block.citations.into();
        }
        self.prose.push(text);
    }

    fn deliver_prose(&mut self, out: &mut Decoded) {
        let mut blocks = mem::take(&mut self.prose);
        let text = blocks.iter().map(|block| string(&block["text"])).collect();
        let is_plain = blocks.len() <= 1 && blocks.iter().all(|block| block["citations"].is_null());
        blocks.retain(|block| !string(&block["text"]).trim().is_empty());
        let replay = (!is_plain && !blocks.is_empty()).then(|| blocks.into());
        out.part(Part::Text { text, replay });
    }

    /// The figures are running totals, and any may be missing.
    fn add_usage(&mut self, usage: &Value, out: &mut Decoded) {
        for (total, key) in [
            (&mut self.usage.input_tokens, "input_tokens"),
            (&mut self.usage.output_tokens, "output_tokens"),
            (&mut self.usage.cache_creation_tokens, "cache_creation_input_tokens"),
            (&mut self.usage.cache_read_tokens, "cache_read_input_tokens"),
        ] {
            *total = usage[key].as_u64().unwrap_or(*total);
        }
        out.usage(self.usage, None);
    }

    fn finish(&mut self, out: &mut Decoded) -> Result<Stop, Failure> {
        let stop = match self.stop_reason.as_str() {
            "end_turn" | "stop_sequence" | "tool_use" => Stop::Finished,
            "max_tokens" => Stop::OutputLimit,
            "pause_turn" => Stop::Paused,
            "refusal" => {
                let details = &self.stop_details;
                let said = details["explanation"].as_str().unwrap_or("the model declined");
                Stop::Refused(match details["category"].as_str() {
                    Some(category) => format!("{said} ({category})"),
                    None => said.into(),
                })
            }
            "" => return Err(Failure::unfinished()),
            reason @ "model_context_window_exceeded" => {
                return Err(Failure::stopped(Cause::Overflow, reason));
            }
            reason @ ("schema_enforcement_failed" | "server_timeout") => {
                return Err(Failure::stopped(Cause::Passing, reason));
            }
            reason => return Err(Failure::stopped(Cause::Other, reason)),
        };
        let parse = if stop == Stop::Finished { arguments } else { cut_arguments };
        let rest = self.held.take().into_iter().chain(mem::take(&mut self.open).into_values());
        rest.for_each(|block| self.close(block, parse, out));
        self.deliver_prose(out);
        if stop == Stop::Paused {
            // The engine keeps only a reply that ends in words, and a paused search must go back
            // whole. This model is sent nothing in their place.
            out.part(Part::Text { text: "(searching the web)".into(), replay: Some(json!([])) });
        }
        Ok(stop)
    }
}

impl Block {
    fn new(start: Value, out: &mut Decoded) -> Self {
        let mut block = Self::default();
        match string(&start["type"]) {
            "tool_use" => out.drafting(string(&start["name"])),
            "text" | "thinking" => block.grow(&start, out),
            _ => {}
        }
        Self { start, ..block }
    }

    fn grow(&mut self, delta: &Value, out: &mut Decoded) {
        out.text(&mut self.content, string(&delta["text"]));
        out.thinking(&mut self.content, string(&delta["thinking"]));
        self.content.push_str(string(&delta["partial_json"]));
        self.signature.push_str(string(&delta["signature"]));
        self.citations.extend(delta.get("citation").cloned());
    }

    fn is_bare_call(&self) -> bool {
        self.start["type"] == "tool_use" && self.content.trim().is_empty()
    }

    fn finish(self, parse: fn(String) -> Value) -> Part<ToolCall> {
        let Self { mut start, content, signature, .. } = self;
        match string(&start["type"]) {
            "thinking" => {
                Part::Thinking { text: content, replay: Some(json!({ "signature": signature })) }
            }
            "tool_use" => {
                // Some gateways send the arguments whole in place of the usual empty object.
                let announced = take(&mut start, "input");
                let is_whole = announced.as_object().is_some_and(|fields| !fields.is_empty());
                let input = if is_whole && content.is_empty() { announced } else { parse(content) };
                Part::Tool(ToolCall::new(string(&start["id"]), string(&start["name"]), input))
            }
            _ => {
                if let Some(input) = start.get_mut("input").filter(|_| !content.is_empty()) {
                    *input = arguments(content);
                }
                Part::Thinking { text: String::new(), replay: start.is_object().then_some(start) }
            }
        }
    }
}
