//! Google Gemini.

use neo_core::{Stop, Usage};
use serde_json::{Value, json};

use super::received::Item;
use super::reply::{Format, Speaker};
use super::{Received, Verdict, halves, list, only_fields, require, seal, string, text_of};

const UNSIGNED: &str = "skip_thought_signature_validator";
const UNANSWERED: &str =
    "the number of function response parts must equal the number of function call parts";

pub(super) struct Gemini;

impl Format for Gemini {
    fn items(&self, body: &Value) -> Vec<Item> {
        let mut items = vec![Item::System(text_of(&body["systemInstruction"]["parts"]))];
        let tools =
            list(&body["tools"]).iter().flat_map(|tool| list(&tool["functionDeclarations"]));
        items.extend(tools.map(|tool| Item::Tool(string(&tool["name"]).into())));
        for content in list(&body["contents"]) {
            for part in list(&content["parts"]) {
                if let Some(call) = part.get("functionCall") {
                    let (id, name) = (string(&call["id"]).into(), string(&call["name"]).into());
                    items.push(Item::Call { id, name });
                } else if let Some(result) = part.pointer("/functionResponse/response") {
                    let text = result.get("output").unwrap_or(&result["error"]);
                    items.push(Item::Result(string(text).into()));
                } else if let Some(text) =
                    part["text"].as_str().filter(|_| content["role"] == "user")
                {
                    items.push(Item::User(text.into()));
                }
            }
        }
        items
    }

    fn check(&self, request: &Received, may_end_with_reply: bool) -> Verdict {
        require(request.http.target.contains("alt=sse"), "this mock only streams events")?;
        let fields = "contents systemInstruction tools toolConfig generationConfig";
        only_fields(&request.body, fields, "Cannot find field")?;
        let contents = list(&request.body["contents"]);
        let is_prompt = |content: &Value| {
            content["role"] == "user" && having(content, "functionResponse").next().is_none()
        };
        let last_prompt =
            contents.iter().rposition(is_prompt).ok_or("contents has no user turn")?;
        let mut before = &Value::Null;
        for (position, content) in contents.iter().enumerate() {
            let parts = list(&content["parts"]);
            require(!parts.is_empty(), "contents.parts must not be empty")?;
            let ids =
                |content, key| -> Vec<_> { having(content, key).map(|p| &p[key]["id"]).collect() };
            let answered = ids(content, "functionResponse");
            require(answered == ids(before, "functionCall"), UNANSWERED)?;
            require(answered.is_empty() || answered.len() == parts.len(), UNANSWERED)?;
            if let Some(first) = having(content, "functionCall").next() {
                let fault = "a function call turn must follow a user or function response turn";
                require(before["role"] == "user", fault)?;
                let is_signed = position < last_prompt || first["thoughtSignature"].is_string();
                require(is_signed, "Function call is missing a thought_signature")?;
            }
            for part in having(content, "thoughtSignature") {
                let signature = &part["thoughtSignature"];
                let holds = signature == UNSIGNED || *signature == sign(request.model(), part);
                require(holds, "Corrupted thought signature")?;
            }
            before = content;
        }
        require(having(before, "functionCall").next().is_none(), UNANSWERED)?;
        let ends_well = may_end_with_reply || before["role"] == "user";
        require(ends_well, "Requests ending with a model turn are not supported")
    }

    fn error(&self, _: &Received, status: u16, code: &str, message: &str) -> Value {
        json!({ "error": { "code": status, "status": code, "message": message } })
    }

    fn speaker(&self, request: &Received, serial: String) -> Box<dyn Speaker> {
        Box::new(Candidate { serial, model: request.model().into(), called: false })
    }
}

fn having<'a>(content: &'a Value, key: &'a str) -> impl Iterator<Item = &'a Value> {
    list(&content["parts"]).iter().filter(move |part| part.get(key).is_some())
}

/// A signature holds only on the part that it came on.
fn sign(model: &str, part: &Value) -> String {
    seal((model, part["text"].as_str(), part["functionCall"]["name"].as_str()))
}

struct Candidate {
    serial: String,
    model: String,
    called: bool,
}

impl Candidate {
    fn frame(&self, part: Value) -> Value {
        let candidate = json!({ "index": 0, "content": { "role": "model", "parts": [part] } });
        json!({ "candidates": [candidate], "responseId": self.serial, "modelVersion": self.model })
    }
}

impl Speaker for Candidate {
    fn say(&mut self, deltas: &[&str]) -> Vec<Value> {
        deltas.iter().map(|text| self.frame(json!({ "text": text }))).collect()
    }

    fn think(&mut self, text: &str) -> Vec<Value> {
        halves(text).map(|text| self.frame(json!({ "text": text, "thought": true }))).collect()
    }

    fn call(&mut self, id: &str, name: &str, input: &Value) -> Vec<Value> {
        let mut part = json!({ "functionCall": { "id": id, "name": name, "args": input } });
        if !std::mem::replace(&mut self.called, true) {
            part["thoughtSignature"] = sign(&self.model, &part).into();
        }
        vec![self.frame(part)]
    }

    fn fail(&mut self, code: &str, message: &str) -> Value {
        json!({ "error": { "status": code, "message": message } })
    }

    fn end(&mut self, stop: &Stop, usage: Usage) -> Vec<Value> {
        let mut part = json!({ "text": "" });
        if !self.called {
            part["thoughtSignature"] = sign(&self.model, &part).into();
        }
        let mut frame = self.frame(part);
        frame["candidates"][0]["finishReason"] = match stop {
            Stop::Finished | Stop::Paused => "STOP".into(),
            Stop::OutputLimit => "MAX_TOKENS".into(),
            Stop::Refused(why) => {
                frame["candidates"][0]["finishMessage"] = why.as_str().into();
                "SAFETY".into()
            }
        };
        let thoughts = usage.output_tokens / 2;
        frame["usageMetadata"] = json!({
            "promptTokenCount": usage.prompt_tokens(),
            "cachedContentTokenCount": usage.cache_read_tokens,
            "candidatesTokenCount": usage.output_tokens - thoughts,
            "thoughtsTokenCount": thoughts,
            "totalTokenCount": usage.prompt_tokens() + usage.output_tokens,
        });
        vec![frame]
    }
}
