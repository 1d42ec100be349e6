use neo_core::{Part, Stop, ToolCall};
use serde_json::Value;

use crate::failure::{Cause, Failure};
use crate::wire::{Decoded, Decoder, arguments, count, inclusive_usage, list, string, take};

#[derive(Default)]
pub(in crate::wire) struct Reply {
    /// Items that were announced and are not done, oldest first.
    open: Vec<Item>,
    refusal: Option<String>,
    lost_reasoning: bool,
}

#[derive(Default)]
struct Item {
    index: Option<u64>,
    announced: Value,
    /// Its text, reasoning or arguments so far.
    content: String,
}

impl Decoder for Reply {
    fn event(&mut self, mut event: Value, out: &mut Decoded) -> Result<Option<Stop>, Failure> {
        let item = take(&mut event, "item");
        let index = event["output_index"].as_u64();
        let delta = string(&event["delta"]);
        match string(&event["type"]).trim_start_matches("response.") {
            "output_item.added" => {
                if item["type"] == "function_call" {
                    out.drafting(string(&item["name"]));
                }
                self.open.push(Item { index, announced: item, content: String::new() });
            }
            "output_text.delta" => out.text(self.content(&event), delta),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                out.thinking(self.content(&event), delta);
            }
            "reasoning_summary_part.added" if count(&event["summary_index"]) > 0 => {
                out.thinking(self.content(&event), "\n\n");
            }
            "function_call_arguments.delta" => self.content(&event).push_str(delta),
            "output_item.done" => {
                let position = self.position(index, &item["id"]);
                let shown = position.map(|at| self.open.remove(at).content).unwrap_or_default();
                self.finish_item(item, shown, out);
            }
            kind @ ("completed" | "done" | "incomplete" | "failed") => {
                return self.finish(kind, &event["response"], out).map(Some);
            }
            _ => {}
        }
        Ok(None)
    }
}

impl Reply {
    /// Not every server numbers its items.
    fn position(&self, index: Option<u64>, id: &Value) -> Option<usize> {
        match index {
            Some(_) => self.open.iter().rposition(|item| item.index == index),
            None => (self.open.iter().rposition(|item| item.announced["id"] == *id))
                .or(self.open.len().checked_sub(1)),
        }
    }

    fn content(&mut self, event: &Value) -> &mut String {
        let index = event["output_index"].as_u64();
        let position = self.position(index, &event["item_id"]).unwrap_or_else(|| {
            self.open.push(Item { index, ..Item::default() });
            self.open.len() - 1
        });
        &mut self.open[position].content
    }

    /// `item` is the authority; `shown` is what its deltas said.
    fn finish_item(&mut self, mut item: Value, mut shown: String, out: &mut Decoded) {
        // Nothing is stored on the server, so reasoning can go back only with its content, and
        // what follows it may keep its id only if the reasoning does go back.
        let is_hollow = item["type"] == "reasoning"
            && string(&item["encrypted_content"]).is_empty()
            && list(&item["content"]).is_empty();
        self.lost_reasoning |= is_hollow;
        if self.lost_reasoning {
            take(&mut item, "id");
        }
        match string(&item["type"]) {
            "message" => {
                let parts = list(&item["content"]);
                let text: String = parts.iter().map(|part| string(&part["text"])).collect();
                let refusal = parts.iter().find_map(|part| part["refusal"].as_str());
                self.refusal = refusal.map(Into::into).or(self.refusal.take());
                let unshown = text.strip_prefix(&shown).unwrap_or_default();
                out.text(&mut shown, unshown);
                out.part(Part::Text { text, replay: Some(item) });
            }
            "function_call" => out.part(Part::Tool(call(item))),
            _ => {
                out.part(Part::Thinking {
                    text: shown,
                    replay: (item.is_object() && !is_hollow).then_some(item),
                });
            }
        }
    }

    fn finish(&mut self, kind: &str, response: &Value, out: &mut Decoded) -> Result<Stop, Failure> {
        if let Some(usage) = response.get("usage").filter(|usage| usage.is_object()) {
            let details = &usage["input_tokens_details"];
            let (cached, written) = (&details["cached_tokens"], &details["cache_write_tokens"]);
            let output = count(&usage["output_tokens"]);
            out.usage(inclusive_usage(&usage["input_tokens"], cached, written, output), None);
        }
        let status = if kind == "done" { response["status"].as_str() } else { Some(kind) };
        let stop = match (status, string(&response["incomplete_details"]["reason"])) {
            (Some("completed") | None, _) if response["end_turn"] == false => Stop::Paused,
            (Some("completed") | None, _) => Stop::Finished,
            (_, "max_output_tokens") => Stop::OutputLimit,
            (_, "content_filter") => Stop::Refused("a content filter stopped the reply".into()),
            (Some(status), "") => {
                let unexplained = || Failure::stopped(Cause::Passing, status);
                return Err(Failure::in_event(response).unwrap_or_else(unexplained));
            }
            (_, reason) => return Err(Failure::stopped(Cause::Other, reason)),
        };
        for Item { announced, content, .. } in self.open.drain(..) {
            match string(&announced["type"]) {
                "message" => out.part(Part::text(content)),
                // A call that was never done must not run, however whole it looks.
                "function_call" => {
                    let (id, name) = (string(&announced["call_id"]), string(&announced["name"]));
                    out.part(Part::Tool(ToolCall::new(id, name, content.into())));
                }
                _ => {}
            }
        }
        Ok(self.refusal.take().map_or(stop, Stop::Refused))
    }
}

fn call(mut item: Value) -> ToolCall {
    let [_, id, name] = ["type", "call_id", "name"].map(|key| take(&mut item, key));
    let input = match &item["arguments"] {
        Value::String(raw) if item["status"] == "incomplete" => raw.as_str().into(),
        Value::String(raw) => arguments(raw.clone()),
        Value::Null => arguments(String::new()),
        other => other.clone(),
    };
    // The model's own spelling is kept where it differs, since its reasoning is bound to it.
    let raw = string(&item["arguments"]);
    if !input.is_object() || raw.trim().is_empty() || raw == format!("{input}") {
        take(&mut item, "arguments");
    }
    ToolCall { id: string(&id).into(), name: string(&name).into(), input, replay: Some(item) }
}
