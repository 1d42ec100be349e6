//! The adapters, a tool, and shorthands that the tests share.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use neo_core::{
    Agent, BoxError, Credential, Effect, Image, ImageFormat, Label, Message, Part, Plan, Provider,
    ProviderError, Request, Retry, Step, Stop, StreamEvent, Tool, ToolCall, ToolContext,
    ToolResult, ToolSpec, ToolUse, Usage, async_trait,
};
use neo_llm::{Catalog, Endpoint, Http, Vendor, VendorConfig};
use neo_testkit::{Action, MockServer, Reply, call};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

pub const KEY: &str = "sk-dummy-0123456789";

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Adapter {
    pub vendor: &'static str,
    pub model: &'static str,
}

pub const ANTHROPIC: Adapter = Adapter { vendor: "anthropic", model: "claude-opus-5-6" };
pub const OPENAI: Adapter = Adapter { vendor: "openai", model: "gpt-6.2-sol" };
pub const CODEX: Adapter = Adapter { vendor: "openai-codex", model: "gpt-6.2-sol" };
pub const OPENROUTER: Adapter =
    Adapter { vendor: "openrouter", model: "anthropic/claude-sonnet-5.6" };
pub const DEEPSEEK: Adapter = Adapter { vendor: "deepseek", model: "deepseek-flash" };
pub const OLLAMA: Adapter = Adapter { vendor: "ollama", model: "qwen" };
pub const GOOGLE: Adapter = Adapter { vendor: "google", model: "gemini-4-hydrogen" };
pub const ALL: [Adapter; 7] = [ANTHROPIC, OPENAI, CODEX, OPENROUTER, DEEPSEEK, OLLAMA, GOOGLE];

impl Adapter {
    pub fn vendor_at(self, url: &str) -> Vendor {
        let mut catalog = Catalog::built_in();
        let moved = VendorConfig { base_url: Some(url.into()), ..VendorConfig::default() };
        catalog.merge(self.vendor, moved).unwrap();
        catalog.vendor(self.vendor).unwrap().clone()
    }

    pub fn endpoint_for(self, vendor: Vendor, http: Http) -> Endpoint {
        let account = (self == CODEX).then(|| "acct-1".into());
        Endpoint::new(vendor, http)
            .credentials(Arc::new(Credential { account, ..Credential::key(KEY) }))
            .retry_delay(Duration::from_millis(1))
    }

    pub fn endpoint(self, url: &str) -> Endpoint {
        self.endpoint_for(self.vendor_at(url), Http::default())
    }

    pub fn provider(self, server: &MockServer) -> Arc<dyn Provider> {
        self.endpoint(&server.url()).provider(self.model)
    }

    pub fn agent(self, server: &MockServer) -> Agent {
        Agent::new(self.provider(server)).instructions("Be brief.").tool(Echo)
    }

    /// What comes of saying hello to a server with these replies.
    pub async fn hear<R: Into<Reply>>(self, replies: impl IntoIterator<Item = R>) -> Heard {
        greet(&*self.provider(&MockServer::new(replies))).await
    }

    /// The body that is sent for `request`, which the server must accept.
    pub async fn body(self, request: Request<'_>) -> Value {
        let server = MockServer::new([vec![]]);
        hear(&*self.provider(&server), request).await.end.unwrap();
        server.requests().remove(0).body
    }

    /// A step of this model's in which each call is answered with `result`.
    pub fn step(self, parts: Vec<Part<ToolCall>>, result: &ToolResult) -> Message {
        let answer = |part| match part {
            Part::Text { text, replay } => Part::Text { text, replay },
            Part::Thinking { text, replay } => Part::Thinking { text, replay },
            Part::Tool(call) => {
                Part::Tool(ToolUse { call, label: Label::default(), result: result.clone() })
            }
        };
        let origin = neo_core::Origin { provider: self.vendor.into(), model: self.model.into() };
        let parts = parts.into_iter().map(answer).collect();
        Message::Step(Step { origin, parts, context_tokens: None })
    }
}

/// All that a stream gave. A retry voids what came before it.
#[derive(Debug, PartialEq)]
pub struct Heard {
    pub text: String,
    pub thinking: String,
    pub parts: Vec<Part<ToolCall>>,
    pub usage: Option<(Usage, Option<f64>)>,
    pub warnings: Vec<String>,
    pub retries: Vec<Retry>,
    pub end: Result<Stop, ProviderError>,
}

impl Heard {
    pub fn calls(&self) -> Vec<(&str, Value)> {
        let calls = self.parts.iter().filter_map(|part| match part {
            Part::Tool(call) => Some((call.name.as_str(), call.input.clone())),
            _ => None,
        });
        calls.collect()
    }
}

pub async fn hear(provider: &dyn Provider, request: Request<'_>) -> Heard {
    let mut stream = provider.stream(request);
    let (mut text, mut thinking, mut usage) = (String::new(), String::new(), None);
    let (mut parts, mut warnings, mut retries) = (Vec::new(), Vec::new(), Vec::new());
    let end = loop {
        match stream.next().await.expect("a stream ends with a stop or an error") {
            Ok(StreamEvent::Text(more)) => text += &more,
            Ok(StreamEvent::Thinking(more)) => thinking += &more,
            Ok(StreamEvent::Drafting(_)) => {}
            Ok(StreamEvent::Part(part)) => parts.push(part),
            Ok(StreamEvent::Usage { usage: tokens, cost_usd }) => usage = Some((tokens, cost_usd)),
            Ok(StreamEvent::Warning(warning)) => warnings.push(warning),
            Ok(StreamEvent::Retry(retry)) => {
                (text, thinking, parts) = Default::default();
                retries.push(retry);
            }
            Ok(StreamEvent::Stop(stop)) => break Ok(stop),
            Err(error) => break Err(error),
        }
    };
    assert!(stream.next().await.is_none());
    Heard { text, thinking, parts, usage, warnings, retries, end }
}

pub async fn greet(provider: &dyn Provider) -> Heard {
    hear(provider, Request { tools: &tools(), ..asking(&[user("Hello")]) }).await
}

pub fn asking(messages: &[Message]) -> Request<'_> {
    Request { messages, ..Request::default() }
}

pub fn user(text: &str) -> Message {
    Message::User(text.into())
}

pub fn tools() -> [ToolSpec; 1] {
    let input_schema = json!({ "type": "object", "properties": { "text": { "type": "string" } } });
    [ToolSpec { name: "echo".into(), description: "Echoes.".into(), input_schema }]
}

pub fn picture() -> Image {
    Image { format: ImageFormat::Png, base64: "iVBORw0KGgo=".into() }
}

pub fn echo(text: &str) -> Action {
    call("echo", json!({ "text": text }))
}

/// Waits, for a generous time, until `holds`.
pub async fn until(holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), wait).await.expect("it never came to hold");
}

/// Returns its text, except for a few words that make it do something else.
pub struct Echo;

#[derive(Deserialize, JsonSchema)]
pub struct EchoInput {
    /// What to return.
    text: Option<String>,
}

#[async_trait]
impl Tool for Echo {
    type Input = EchoInput;

    fn name(&self) -> &str {
        "echo"
    }

    fn description(&self) -> &str {
        "Echoes."
    }

    fn plan(&self, _: &EchoInput) -> Result<Plan, BoxError> {
        Ok(Plan { label: Label::new("echo", ""), effects: vec![Effect::Read { path: ".".into() }] })
    }

    async fn run(&self, input: EchoInput, context: &ToolContext) -> Result<ToolResult, BoxError> {
        Ok(match input.text.unwrap_or_default().as_str() {
            "fail" => ToolResult::failed("it broke"),
            "image" => ToolResult { images: vec![picture()], ..ToolResult::ok("a picture") },
            "wait" => {
                context.link.cancelled().await;
                ToolResult::failed("stopped")
            }
            text => ToolResult::ok(text),
        })
    }
}
