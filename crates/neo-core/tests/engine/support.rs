//! A tool, a store and a few shorthands that the tests share. Time is tokio's paused clock.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use neo_core::{
    Agent, BoxError, Call, Client, Conversation, Effect, Entry, Event, Label, Layer, Message, Part,
    Plan, Store, Terms, Tool, ToolContext, ToolResult, ToolStatus, TurnEnd, Verdict, async_trait,
};
use neo_testkit::{Action, ScriptedProvider, call};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

/// Takes a second, and logs when it started.
#[derive(Clone)]
pub struct Work {
    created: Instant,
    starts: Arc<Mutex<Vec<String>>>,
}

#[derive(Deserialize, JsonSchema)]
pub struct WorkInput {
    /// What to work on.
    name: String,
    writes: Option<bool>,
}

impl Work {
    pub fn starts(&self) -> String {
        self.starts.lock().unwrap().join(" ")
    }
}

#[async_trait]
impl Tool for Work {
    type Input = WorkInput;

    fn name(&self) -> &str {
        "work"
    }

    fn description(&self) -> &str {
        "Works."
    }

    fn plan(&self, input: &WorkInput) -> Result<Plan, BoxError> {
        let path = input.name.clone().into();
        let effect =
            if input.writes == Some(true) { Effect::Write { path } } else { Effect::Read { path } };
        Ok(Plan { label: Label::new("work", &input.name), effects: vec![effect] })
    }

    async fn run(&self, input: WorkInput, _: &ToolContext) -> Result<ToolResult, BoxError> {
        let start = format!("{}@{}", input.name, self.created.elapsed().as_secs());
        self.starts.lock().unwrap().push(start);
        match input.name.as_str() {
            "panic" => panic!("on purpose"),
            "error" => return Err("it broke".into()),
            "endless" => std::future::pending().await,
            "huge" => return Ok(ToolResult::ok("日".repeat(200_000))),
            _ => tokio::time::sleep(Duration::from_secs(1)).await,
        }
        Ok(ToolResult::ok(format!("did {}", input.name)))
    }
}

pub fn read(name: &str) -> Action {
    call("work", json!({ "name": name }))
}

pub fn write(name: &str) -> Action {
    call("work", json!({ "name": name, "writes": true }))
}

pub fn pause(seconds: u64) -> Action {
    Action::Pause(Duration::from_secs(seconds))
}

pub fn agent(provider: &Arc<ScriptedProvider>) -> (Agent, Work) {
    let work = Work { created: Instant::now(), starts: Arc::default() };
    (Agent::new(provider.clone()).instructions("Be brief.").tool(work.clone()), work)
}

/// Marks every call as covered by undo.
pub struct Undoable;

#[async_trait]
impl Layer for Undoable {
    async fn judge(&self, _: &Call, terms: &mut Terms) -> Verdict {
        terms.undoable = true;
        Verdict::Allow
    }
}

/// Keeps entries as JSON, as a real store would.
#[derive(Default)]
pub struct Memory {
    lines: Mutex<Vec<String>>,
    pub full: AtomicBool,
}

impl Memory {
    pub fn entries(&self) -> Vec<Entry> {
        self.lines.lock().unwrap().iter().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn conversation(&self) -> Conversation {
        self.entries().into_iter().collect()
    }
}

impl Store for Memory {
    fn append(&self, entry: &Entry) -> io::Result<()> {
        self.lines.lock().unwrap().push(serde_json::to_string(entry)?);
        self.flush()
    }

    fn flush(&self) -> io::Result<()> {
        if self.full.load(Ordering::Relaxed) {
            Err(io::ErrorKind::StorageFull.into())
        } else {
            Ok(())
        }
    }

    fn id(&self) -> Option<String> {
        Some("memory".into())
    }
}

/// Reads events until `pick` takes one.
pub async fn until<T>(client: &mut Client, mut pick: impl FnMut(Event) -> Option<T>) -> T {
    loop {
        if let Some(picked) = pick(client.next_event().await.expect("the agent ended")) {
            return picked;
        }
    }
}

pub async fn turn_end(client: &mut Client) -> TurnEnd {
    until(client, |event| if let Event::TurnEnded(end) = event { Some(end) } else { None }).await
}

pub async fn call_started(client: &mut Client, subject: &str) {
    let is_it = |call: &Call| call.plan.label.subject == subject;
    until(client, |event| matches!(event, Event::CallStarted(call) if is_it(&call)).then_some(()))
        .await;
}

/// A history with a line for each message.
pub fn outline(messages: &[Message]) -> String {
    let part = |part: &Part| match part {
        Part::Text { text, .. } => format!("{text:?}"),
        Part::Thinking { text, .. } => format!("thinks {text:?}"),
        Part::Tool(used) if used.result.status == ToolStatus::Ok => used.result.text.clone(),
        Part::Tool(used) => format!("{:?}: {}", used.result.status, used.result.text),
    };
    let line = |message: &Message| match message {
        Message::User(prompt) => format!("user: {}", prompt.text),
        Message::Note(note) => format!("note: {}", note.text.replace("\n\n", " ")),
        Message::Step(step) => {
            format!("step: {}", step.parts.iter().map(part).collect::<Vec<_>>().join(" | "))
        }
    };
    messages.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn last_request(provider: &ScriptedProvider) -> String {
    outline(&provider.requests().last().unwrap().messages)
}
