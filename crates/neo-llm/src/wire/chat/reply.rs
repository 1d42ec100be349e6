use std::mem;

use neo_core::{Part, Stop, ToolCall};
use serde_json::{Value, json};

use crate::failure::{Cause, Failure};
use crate::wire::{
    Decoded, Decoder, arguments, count, cut_arguments, inclusive_usage, list, string, whole_object,
};

#[derive(Default)]
pub(in crate::wire) struct Reply {
    text: String,
    reasoning: String,
    /// The field in which reasoning came, and in which it goes back.
    reasoning_field: &'static str,
    details: Vec<Value>,
    refusal: String,
    drafts: Vec<Draft>,
    /// How many of the drafts have been delivered.
    delivered: usize,
    /// Usage may still follow this.
    stop: Option<Stop>,
}

/// A call that is being written.
#[derive(Default)]
struct Draft {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extra_content: Option<Value>,
}

impl Decoder for Reply {
    fn event(&mut self, chunk: Value, out: &mut Decoded) -> Result<Option<Stop>, Failure> {
        let choice = &chunk["choices"][0];
        let delta = &choice["delta"];
        if let Some(usage) = [&chunk["usage"], &choice["usage"]].into_iter().find(|u| u.is_object())
        {
            add_usage(usage, out);
        }
        if let Some(failure) = Failure::in_event(choice) {
            return Err(failure);
        }
        let fields = ["reasoning_content", "reasoning"];
        if let Some(field) = fields.into_iter().find(|field| !string(&delta[field]).is_empty()) {
            self.reasoning_field = field;
            out.thinking(&mut self.reasoning, string(&delta[field]));
        }
        list(&delta["reasoning_details"]).iter().for_each(|detail| self.add_detail(detail));
        out.text(&mut self.text, string(&delta["content"]));
        for part in list(&delta["content"]) {
            out.text(&mut self.text, string(&part["text"]));
        }
        self.refusal.push_str(string(&delta["refusal"]));
        list(&delta["tool_calls"]).iter().for_each(|fragment| self.add_fragment(fragment, out));
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.stop = Some(self.stop_for(reason, string(&choice["native_finish_reason"]))?);
        }
        Ok(None)
    }

    fn end(&mut self, out: &mut Decoded) -> Result<Stop, Failure> {
        let stop = self.stop.take().ok_or_else(Failure::unfinished)?;
        self.deliver_words(out);
        let parse = if stop == Stop::Finished { arguments } else { cut_arguments };
        for mut draft in self.drafts.drain(self.delivered..) {
            let input = parse(mem::take(&mut draft.arguments));
            out.part(draft.to_part(input));
        }
        Ok(stop)
    }
}

impl Reply {
    fn stop_for(&self, reason: &str, native_reason: &str) -> Result<Stop, Failure> {
        match reason {
            _ if !self.refusal.is_empty() => Ok(Stop::Refused(self.refusal.clone())),
            _ if native_reason.starts_with("MALFORMED") => {
                Err(Failure::stopped(Cause::Passing, native_reason))
            }
            "stop" | "tool_calls" | "function_call" | "end" | "eos" | "end_turn" => {
                Ok(Stop::Finished)
            }
            "length" | "max_tokens" => Ok(Stop::OutputLimit),
            "content_filter" => Ok(Stop::Refused("a content filter stopped the reply".into())),
            "model_length" => Err(Failure::stopped(Cause::Overflow, reason)),
            "error" | "network_error" | "insufficient_system_resource" => {
                Err(Failure::stopped(Cause::Passing, reason))
            }
            _ => Err(Failure::stopped(Cause::Other, reason)),
        }
    }

    /// Joins the fragments of one text or summary. Encrypted entries stay apart.
    fn add_detail(&mut self, detail: &Value) {
        let continues = |last: &&mut Value| {
            last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && last["type"] != "reasoning.encrypted"
                && (string(&last["signature"]).is_empty() || string(&detail["text"]).is_empty())
        };
        let last = self.details.last_mut().filter(continues).and_then(Value::as_object_mut);
        let Some(last) = last else { return self.details.push(detail.clone()) };
        for (key, more) in detail.as_object().into_iter().flatten() {
            match (key.as_str(), last.get_mut(key)) {
                ("text" | "summary", Some(Value::String(text))) => text.push_str(string(more)),
                _ if more.is_null() || more == "" => {}
                _ => drop(last.insert(key.clone(), more.clone())),
            }
        }
    }

    /// Servers leave out indexes and ids, or give every call the same one, so a fragment begins a
    /// new call whenever it cannot belong to the one that it points at.
    fn add_fragment(&mut self, fragment: &Value, out: &mut Decoded) {
        let (index, id) = (fragment["index"].as_u64(), string(&fragment["id"]));
        let name = string(&fragment["function"]["name"]);
        let more = match &fragment["function"]["arguments"] {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            object => object.to_string(),
        };
        let with_id = self.drafts.iter().rposition(|draft| !id.is_empty() && draft.id == id);
        let pointed_at = match index {
            Some(_) => self.drafts.iter().rposition(|draft| draft.index == index),
            None => with_id.or(self.drafts.len().checked_sub(1)),
        };
        let position = match pointed_at {
            Some(position) if self.drafts[position].goes_on_with(id, name, &more) => position,
            _ => {
                self.deliver_whole_calls(out);
                let same_tool = pointed_at.map(|position| self.drafts[position].name.clone());
                let name = same_tool.filter(|_| name.is_empty()).unwrap_or_default();
                self.drafts.push(Draft { index, name, ..Draft::default() });
                self.drafts.len() - 1
            }
        };
        let draft = &mut self.drafts[position];
        if draft.id.is_empty() {
            draft.id = id.into();
        }
        if draft.name.is_empty() && !name.is_empty() {
            draft.name = name.into();
            out.drafting(name);
        }
        draft.arguments.push_str(&more);
        if fragment["extra_content"].is_object() {
            draft.extra_content = Some(fragment["extra_content"].clone());
        }
    }

    /// Nothing marks the end of a call, but one whose arguments parse can have no more to come.
    fn deliver_whole_calls(&mut self, out: &mut Decoded) {
        self.deliver_words(out);
        while let Some(draft) = self.drafts.get(self.delivered)
            && let Some(input) = whole_object(&draft.arguments)
        {
            out.part(draft.to_part(input));
            self.delivered += 1;
        }
    }

    fn deliver_words(&mut self, out: &mut Decoded) {
        let (reasoning, details) = (mem::take(&mut self.reasoning), mem::take(&mut self.details));
        let replay = (!reasoning.is_empty() || !details.is_empty())
            .then(|| json!({ "field": self.reasoning_field, "details": details }));
        out.part(Part::Thinking { text: reasoning, replay });
        out.part(Part::text(mem::take(&mut self.text)));
    }
}

impl Draft {
    fn goes_on_with(&self, id: &str, name: &str, more: &str) -> bool {
        let differs = |old: &str, new: &str| !old.is_empty() && !new.is_empty() && old != new;
        let is_another = differs(&self.name, name) || (differs(&self.id, id) && !name.is_empty());
        let starts_over = more.trim_start().starts_with('{')
            && self.arguments.trim_end().ends_with('}')
            && whole_object(&self.arguments).is_some();
        !is_another && !starts_over
    }

    fn to_part(&self, input: Value) -> Part<ToolCall> {
        let call = ToolCall::new(&self.id, &self.name, input);
        Part::Tool(ToolCall { replay: self.extra_content.clone(), ..call })
    }
}

fn add_usage(usage: &Value, out: &mut Decoded) {
    let details = &usage["prompt_tokens_details"];
    let cached = details.get("cached_tokens").unwrap_or(&usage["prompt_cache_hit_tokens"]);
    let (written, output) = (&details["cache_write_tokens"], count(&usage["completion_tokens"]));
    let counted = inclusive_usage(&usage["prompt_tokens"], cached, written, output);
    // With the user's own key upstream, `cost` is only the router's fee.
    let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64();
    let upstream = upstream.filter(|_| usage["is_byok"] == true).unwrap_or_default();
    out.usage(counted, usage["cost"].as_f64().map(|cost| cost + upstream));
}
