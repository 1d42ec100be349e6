//! An MCP server that lives in the test, and is reached through a program's pipes or over HTTP.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use neo_testkit::{HttpRequest, HttpResponse};
use serde_json::{Value, json};

const PAGE: usize = 7;

/// What the server does about a request.
pub enum Step {
    Answer(Value),
    /// Says that its tools have changed, and then answers.
    AnnounceAndAnswer(Value),
    Refuse(i32, &'static str),
    Hang,
    Die,
}

type Quirk = dyn Fn(&str, &Value) -> Option<Step> + Send + Sync;

/// It lists its tools in pages, and answers a call with the tool's name and the arguments.
#[derive(Clone)]
pub struct Fake {
    pub tools: Arc<Mutex<Vec<Value>>>,
    received: Arc<Mutex<Vec<Value>>>,
    quirk: Arc<Quirk>,
}

pub fn tool(name: &str, description: &str) -> Value {
    json!({ "name": name, "description": description, "inputSchema": { "type": "object" } })
}

pub fn text(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

impl Fake {
    pub fn new(tools: impl IntoIterator<Item = Value>) -> Self {
        let tools = Arc::new(Mutex::new(tools.into_iter().collect()));
        Self { tools, received: Arc::default(), quirk: Arc::new(|_, _| None) }
    }

    pub fn named(tools: &[&str]) -> Self {
        Self::new(tools.iter().map(|name| tool(name, "")))
    }

    /// `quirk` gets the method, or for a call the tool's name, and the parameters.
    pub fn but(self, quirk: impl Fn(&str, &Value) -> Option<Step> + Send + Sync + 'static) -> Self {
        Self { quirk: Arc::new(quirk), ..self }
    }

    /// How many messages with this method have arrived.
    pub fn count(&self, method: &str) -> usize {
        self.received.lock().unwrap().iter().filter(|message| message["method"] == method).count()
    }

    /// The settings of a program that runs the shell line `prelude` in the project's root, and then
    /// acts as this server.
    pub fn program(&self, prelude: &str) -> Value {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let fake = self.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let fake = fake.clone();
                thread::spawn(move || fake.serve(&socket));
            }
        });
        let relay = format!("exec 3<>/dev/tcp/127.0.0.1/{port}; cat <&0 >&3 & cat <&3");
        let args = ["--norc", "-c", &format!("{prelude}\n{relay}")];
        json!({ "command": "bash", "args": args, "cwd": "." })
    }

    pub fn answer_http(&self, request: &HttpRequest) -> HttpResponse {
        if request.method != "POST" {
            return HttpResponse::new(405, "");
        }
        match self.respond(serde_json::from_slice(&request.body).unwrap()).unwrap().pop() {
            Some(answer) => HttpResponse::json(200, &answer),
            None => HttpResponse::new(202, ""),
        }
    }

    fn serve(&self, mut socket: &TcpStream) {
        for line in BufReader::new(socket).lines().map_while(Result::ok) {
            let Some(messages) = self.respond(serde_json::from_str(&line).unwrap()) else { return };
            for message in messages {
                socket.write_all(format!("{message}\n").as_bytes()).ok();
            }
        }
    }

    /// The messages to send, or `None` to die.
    fn respond(&self, message: Value) -> Option<Vec<Value>> {
        self.received.lock().unwrap().push(message.clone());
        let (Some(method), Some(id)) = (message["method"].as_str(), message.get("id")) else {
            return Some(Vec::new());
        };
        let params = &message["params"];
        let subject = params["name"].as_str().unwrap_or(method);
        let answer = |result| json!({ "jsonrpc": "2.0", "id": id, "result": result });
        Some(match (self.quirk)(subject, params).unwrap_or_else(|| self.usual(method, params)) {
            Step::Answer(result) => vec![answer(result)],
            Step::AnnounceAndAnswer(result) => {
                let change =
                    json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed" });
                vec![change, answer(result)]
            }
            Step::Refuse(code, message) => {
                let error = json!({ "code": code, "message": message });
                vec![json!({ "jsonrpc": "2.0", "id": id, "error": error })]
            }
            Step::Hang => Vec::new(),
            Step::Die => return None,
        })
    }

    fn usual(&self, method: &str, params: &Value) -> Step {
        Step::Answer(match method {
            "initialize" => greeting(""),
            "tools/list" => {
                let tools = self.tools.lock().unwrap();
                let start = params["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
                let end = tools.len().min(start + PAGE);
                let next = (end < tools.len()).then(|| end.to_string());
                json!({ "tools": tools[start..end], "nextCursor": next })
            }
            "tools/call" => {
                text(&format!("{} got {}", params["name"].as_str().unwrap(), params["arguments"]))
            }
            _ => return Step::Refuse(-32601, "no such method"),
        })
    }
}

pub fn greeting(instructions: &str) -> Value {
    json!({
        "protocolVersion": "2025-06-18",
        "capabilities": { "tools": { "listChanged": true } },
        "serverInfo": { "name": "fake", "version": "1" },
        "instructions": instructions,
    })
}
