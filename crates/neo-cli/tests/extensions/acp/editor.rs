//! A stand-in editor that speaks plain JSON, and so shares no code with the server.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use neo_testkit::{MockServer, Project};
use serde_json::{Value, json};

use crate::common::{Finished, neo};

const DEADLINE: Duration = Duration::from_secs(60);

pub struct Editor {
    pub process: Child,
    lines: Receiver<String>,
    pub root: String,
    /// The session that was last opened.
    pub session: String,
    /// What Neo has sent, in order.
    pub heard: Vec<Value>,
    /// The kinds of option to choose for the next permission requests. Any others stay open.
    pub choices: Vec<&'static str>,
    requests: u64,
}

impl Editor {
    /// Starts `neo` and shakes hands.
    pub fn connect(project: &Project, neo: &mut Command) -> Self {
        // Editors start an agent wherever they happen to be.
        neo.arg("acp").current_dir(&project.home);
        let neo = neo.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = neo.spawn().unwrap();
        let (sender, lines) = channel();
        let stdout = BufReader::new(process.stdout.take().unwrap());
        std::thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        let mut editor = Self {
            process,
            lines,
            root: project.root.display().to_string(),
            session: String::new(),
            heard: Vec::new(),
            choices: Vec::new(),
            requests: 0,
        };
        editor.request("initialize", json!({ "protocolVersion": 1 }));
        editor
    }

    /// An editor in a new session, with `server` as the model.
    pub fn open(project: &Project, server: &MockServer) -> Self {
        let mut editor = Self::connect(project, &mut neo(project, server));
        editor.begin(json!({}));
        editor
    }

    /// Begins a session, and returns the response.
    pub fn begin(&mut self, mut params: Value) -> Value {
        params["cwd"] = self.root.clone().into();
        params.as_object_mut().unwrap().entry("mcpServers").or_insert(json!([]));
        let response = self.request("session/new", params);
        self.session =
            response["sessionId"].as_str().unwrap_or_else(|| panic!("{response}")).into();
        response
    }

    /// Opens a saved session with `session/load` or `session/resume`.
    pub fn reopen(&mut self, method: &str, id: &str) -> Value {
        self.session = id.into();
        self.request(method, json!({ "sessionId": id, "cwd": self.root, "mcpServers": [] }))
    }

    pub fn write(&mut self, line: &str) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// Sends a request, and returns its id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.requests += 1;
        let id = self.requests;
        self.write(
            &json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string(),
        );
        id
    }

    /// The result of the request `id`, or else its error.
    pub fn response(&mut self, id: u64) -> Value {
        let message = self.wait_for(|message| message["id"] == id && message["method"].is_null());
        message.get("result").unwrap_or(&message["error"]).clone()
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(id)
    }

    pub fn send_blocks(&mut self, blocks: Value) -> u64 {
        self.send("session/prompt", json!({ "sessionId": self.session, "prompt": blocks }))
    }

    pub fn send_prompt(&mut self, text: &str) -> u64 {
        self.send_blocks(json!([{ "type": "text", "text": text }]))
    }

    /// How the turn `id` stopped, or its error's message.
    pub fn outcome(&mut self, id: u64) -> String {
        let response = self.response(id);
        response.get("stopReason").unwrap_or(&response["message"]).as_str().unwrap().into()
    }

    pub fn prompt(&mut self, text: &str) -> String {
        let id = self.send_prompt(text);
        self.outcome(id)
    }

    pub fn set_mode(&mut self, mode: &str) -> Value {
        self.request("session/set_mode", json!({ "sessionId": self.session, "modeId": mode }))
    }

    pub fn cancel(&mut self) {
        let params = json!({ "sessionId": self.session });
        self.write(
            &json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": params }).to_string(),
        );
    }

    /// Answers a request of Neo's with this `result` or `error`.
    pub fn answer(&mut self, request: &Value, field: &str, value: Value) {
        self.write(&json!({ "jsonrpc": "2.0", "id": request["id"], field: value }).to_string());
    }

    pub fn choose(&mut self, request: &Value, kind: &str) {
        let options = request["params"]["options"].as_array().unwrap();
        let option = options.iter().find(|option| option["kind"] == kind).unwrap();
        let outcome = json!({ "outcome": "selected", "optionId": option["optionId"] });
        self.answer(request, "result", json!({ "outcome": outcome }));
    }

    pub fn wait_for_question(&mut self) -> Value {
        self.wait_for(is_question)
    }

    /// The first message, past or future, that is `wanted`.
    pub fn wait_for(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(message) = self.heard.iter().find(|message| wanted(message)) {
            return message.clone();
        }
        loop {
            let line = self.lines.recv_timeout(DEADLINE);
            let line = line.unwrap_or_else(|error| panic!("{error}, after {:#?}", self.heard));
            let message: Value = serde_json::from_str(&line).unwrap();
            self.heard.push(message.clone());
            if is_question(&message) && !self.choices.is_empty() {
                let kind = self.choices.remove(0);
                self.choose(&message, kind);
            }
            if wanted(&message) {
                return message;
            }
        }
    }

    pub fn questions(&self) -> Vec<&Value> {
        self.heard.iter().filter(|it| is_question(it)).map(|it| &it["params"]).collect()
    }

    pub fn updates(&self, kind: &str) -> Vec<&Value> {
        let updates = self.heard.iter().map(|message| &message["params"]["update"]);
        updates.filter(|update| update["sessionUpdate"] == kind).collect()
    }

    /// The chunks of one kind, joined.
    pub fn chunks(&self, kind: &str) -> String {
        self.updates(kind).iter().filter_map(|update| update["content"]["text"].as_str()).collect()
    }

    pub fn said(&self) -> String {
        self.chunks("agent_message_chunk")
    }

    /// Each tool call as it now stands, every update applied, without its id and input.
    pub fn calls(&self) -> Vec<Value> {
        let settled = |call: &Value| {
            let mut fields = call.as_object().unwrap().clone();
            let updates = self.updates("tool_call_update").into_iter();
            for update in updates.filter(|update| update["toolCallId"] == call["toolCallId"]) {
                fields.extend(update.as_object().unwrap().clone());
            }
            fields.retain(|name, _| {
                !["sessionUpdate", "toolCallId", "rawInput"].contains(&name.as_str())
            });
            fields.sort_keys();
            self.anonymous(&fields.into())
        };
        self.updates("tool_call").into_iter().map(settled).collect()
    }

    /// `value` with the project's path as `<root>`.
    pub fn anonymous(&self, value: &Value) -> Value {
        serde_json::from_str(&value.to_string().replace(&self.root, "<root>")).unwrap()
    }

    /// Closes Neo's input, and waits for it to end.
    pub fn quit(self) -> Finished {
        self.process.wait_with_output().unwrap().into()
    }
}

fn is_question(message: &Value) -> bool {
    message["method"] == "session/request_permission"
}
