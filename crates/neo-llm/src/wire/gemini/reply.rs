use std::mem;

use neo_core::{Part, Repair, Stop, ToolCall};
use serde_json::{Value, json};

use crate::failure::{Cause, Failure};
use crate::wire::{Decoded, Decoder, arguments, count, inclusive_usage, list, string};

#[derive(Default)]
pub(in crate::wire) struct Reply {
    /// The run of text or reasoning that is being written.
    text: String,
    is_thought: bool,
    signed: Vec<(usize, usize, String)>,
    /// Why the reply stopped, while its usage may still follow.
    stop: Option<Stop>,
}

impl Decoder for Reply {
    fn event(&mut self, event: Value, out: &mut Decoded) -> Result<Option<Stop>, Failure> {
        let candidate = &event["candidates"][0];
        list(&candidate["content"]["parts"]).iter().for_each(|part| self.add_part(part, out));
        let usage = event.get("usageMetadata").filter(|usage| usage["promptTokenCount"].is_u64());
        if let Some(usage) = usage {
            let (prompt, cached) = (&usage["promptTokenCount"], &usage["cachedContentTokenCount"]);
            let output = count(&usage["candidatesTokenCount"])
                .saturating_add(count(&usage["thoughtsTokenCount"]));
            out.usage(inclusive_usage(prompt, cached, &Value::Null, output), None);
        }
        if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
            self.stop = Some(Stop::Refused(format!("the prompt was blocked ({reason})")));
        } else if let Some(reason) = candidate["finishReason"].as_str() {
            self.stop = Some(stop_for(reason, candidate["finishMessage"].as_str())?);
        }
        if self.stop.is_some() && usage.is_some() { self.end(out).map(Some) } else { Ok(None) }
    }

    fn end(&mut self, out: &mut Decoded) -> Result<Stop, Failure> {
        let stop = self.stop.take().ok_or_else(Failure::unfinished)?;
        self.deliver_text(out);
        Ok(stop)
    }
}

impl Reply {
    fn add_part(&mut self, part: &Value, out: &mut Decoded) {
        let signature = part["thoughtSignature"].as_str();
        if let Some(call) = part.get("functionCall").filter(|call| call.is_object()) {
            self.deliver_text(out);
            let name = string(&call["name"]);
            let input = call.get("args").filter(|args| !args.is_null()).cloned();
            out.drafting(name);
            out.part(Part::Tool(ToolCall {
                id: string(&call["id"]).into(),
                name: name.into(),
                input: input.unwrap_or_else(|| arguments(String::new())),
                replay: signature.map(|signature| json!({ "thoughtSignature": signature })),
            }));
            return;
        }
        if part.get("toolCall").or(part.get("toolResponse")).is_some() {
            self.deliver_text(out);
            return out.part(Part::Thinking {
                text: String::new(),
                replay: Some(json!({ "part": part })),
            });
        }
        let is_thought = part["thought"] == true;
        if is_thought != self.is_thought {
            self.deliver_text(out);
            self.is_thought = is_thought;
        }
        let start = self.text.len();
        let show = if is_thought { Decoded::thinking } else { Decoded::text };
        show(out, &mut self.text, string(&part["text"]));
        self.signed.extend(signature.map(|signature| (start, self.text.len(), signature.into())));
    }

    fn deliver_text(&mut self, out: &mut Decoded) {
        let (text, signed) = (mem::take(&mut self.text), mem::take(&mut self.signed));
        let replay = (!signed.is_empty()).then(|| json!({ "signed": signed }));
        out.part(match self.is_thought {
            true => Part::Thinking { text, replay },
            false => Part::Text { text, replay },
        });
    }
}

fn stop_for(reason: &str, message: Option<&str>) -> Result<Stop, Failure> {
    let told = message.map_or_else(|| reason.into(), |message| format!("{reason}: {message}"));
    match reason {
        "STOP" => Ok(Stop::Finished),
        "MAX_TOKENS" | "CONTINUATION" => Ok(Stop::OutputLimit),
        "SAFETY"
        | "RECITATION"
        | "LANGUAGE"
        | "BLOCKLIST"
        | "PROHIBITED_CONTENT"
        | "SPII"
        | "ESCALATION"
        | "PUP_LIMITED_DISABLED"
        | "MODEL_ARMOR" => Ok(Stop::Refused(format!("the reply was blocked ({told})"))),
        "MALFORMED_RESPONSE" | "MALFORMED_FUNCTION_CALL" => {
            Err(Failure::stopped(Cause::Passing, &told))
        }
        "MISSING_THOUGHT_SIGNATURE" => {
            Err(Failure::stopped(Cause::History(Repair::Reasoning), &told))
        }
        _ => Err(Failure::stopped(Cause::Other, &told)),
    }
}
