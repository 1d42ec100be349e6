//! An agent with a scripted model, two plain tools, a session and undo.

use std::fs;
use std::path::PathBuf;
use std::process::Command as Process;
use std::sync::{Arc, Mutex};

use neo_core::{
    Agent, Answer, BoxError, Client, Command, Compaction, Effect, Event, Label, Message, Outcome,
    Plan, ProviderError, Response, Tool, ToolContext, ToolResult, async_trait,
};
use neo_session::{Limits, Session, SessionId, Sessions, Snapshots, Undo};
use neo_testkit::{Action, Project, ScriptedProvider, SeenRequest, call, say};
use neo_workspace::git::Git;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

pub fn sessions(project: &Project) -> Sessions {
    Sessions::new(&project.home.join(".neo"))
}

pub fn only_id(project: &Project) -> SessionId {
    let [listed] = sessions(project).list().unwrap().sessions.try_into().unwrap();
    listed.id
}

pub fn log_path(project: &Project) -> PathBuf {
    sessions(project).folder().join(format!("{}.jsonl", only_id(project)))
}

pub fn write(path: &str, content: &str) -> Action {
    call("write", json!({ "path": path, "content": content }))
}

pub fn shell(line: &str) -> Action {
    call("shell", json!({ "line": line }))
}

/// One line for each message, or for each call of a step.
pub fn outline(messages: &[Message]) -> Vec<String> {
    let line = |message: &Message| match message {
        Message::User(prompt) => format!("user: {}", prompt.text),
        Message::Note(note) => format!("note: {}", note.text),
        Message::Step(step) => {
            let calls = step.tool_uses().map(|used| format!("[{:?}]", used.result.status));
            format!("neo: {}{}", step.text(), calls.collect::<String>())
        }
    };
    messages.iter().map(line).collect()
}

type Replies = Arc<Mutex<Vec<Result<Vec<Action>, ProviderError>>>>;

pub struct Chat {
    pub client: Client,
    pub events: Vec<Event>,
    /// How questions are answered.
    pub answer: Answer,
    provider: Arc<ScriptedProvider>,
    replies: Replies,
}

impl Chat {
    pub fn new(project: &Project) -> Self {
        Self::limited(project, Limits::default())
    }

    pub fn limited(project: &Project, limits: Limits) -> Self {
        Self::start(project, sessions(project).create(&project.root), limits, |agent| agent)
    }

    pub fn resume(project: &Project) -> Self {
        let resumed = sessions(project).open(&only_id(project)).unwrap();
        let resume = |agent: Agent| agent.resume(resumed.conversation);
        Self::start(project, resumed.session, Limits::default(), resume)
    }

    pub fn start(
        project: &Project,
        session: Session,
        limits: Limits,
        finish: impl FnOnce(Agent) -> Agent,
    ) -> Self {
        let replies = Replies::default();
        let queue = Arc::clone(&replies);
        let provider = ScriptedProvider::answering(move |_, _| {
            queue.lock().unwrap().pop().unwrap_or_else(|| Ok(vec![say("Done.")]))
        });
        let (neo_home, git) = (project.home.join(".neo"), Git::new(project.environment()));
        let snapshots = Snapshots::new(&neo_home, &project.root, Some(&project.home), git);
        let undo = Undo::new(session.clone(), snapshots.limits(limits));
        let (instructions, preface) = ("Summarise.".into(), "Summary:".into());
        let agent = Agent::new(provider.clone())
            .instructions("You are a test.")
            .compaction(Compaction { instructions, preface, context_window: None })
            .tool(Write(project.root.clone()))
            .tool(Shell(project.root.clone(), project.environment()));
        let agent = session.attach(agent).layer(Arc::new(undo.clone()));
        let on_resume = Arc::new(|summary: &neo_session::Summary, agent: &mut Agent| {
            agent.set_effort(summary.effort);
            Ok(())
        });
        let commands = neo_session::commands(&sessions(project), &undo, &project.root, on_resume);
        let client = finish(commands.into_iter().fold(agent, Agent::command)).start();
        Self { client, events: Vec::new(), answer: Answer::No, provider, replies }
    }

    /// Has the next requests answered with these, and later ones with "Done.".
    pub fn script(&self, replies: impl Into<Vec<Result<Vec<Action>, ProviderError>>>) {
        *self.replies.lock().unwrap() = replies.into().into_iter().rev().collect();
    }

    /// A turn in which the model does each action in a reply of its own.
    pub async fn turn(&mut self, prompt: &str, actions: impl IntoIterator<Item = Action>) {
        self.script(Vec::from_iter(actions.into_iter().map(|action| Ok(vec![action]))));
        assert_eq!(self.send(prompt).await, Outcome::Done);
    }

    pub async fn send(&mut self, prompt: impl Into<neo_core::Prompt>) -> Outcome {
        self.events.clear();
        self.client.run_with(prompt, |event| self.events.push(event.clone())).await.outcome
    }

    pub async fn slash(&mut self, line: &str) -> Response {
        let (name, args) = line[1..].split_once(' ').unwrap_or((&line[1..], ""));
        self.events.clear();
        self.client.send(Command::Slash { name: name.into(), args: args.into() });
        match self.until(|event| matches!(event, Event::Response { .. })).await {
            Event::Response { response } => response,
            _ => unreachable!(),
        }
    }

    pub async fn until(&mut self, is_wanted: impl Fn(&Event) -> bool) -> Event {
        loop {
            let event = self.client.next_event().await.unwrap();
            self.events.push(event.clone());
            if let Event::Question(question) = &event {
                self.client.send(Command::Answer { id: question.id, answer: self.answer });
            }
            if is_wanted(&event) {
                return event;
            }
        }
    }

    /// The notices of the last turn or command.
    pub fn notices(&self) -> String {
        let texts = self.events.iter().filter_map(|event| match event {
            Event::Notice { text, .. } => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    pub fn requests(&self) -> Vec<SeenRequest> {
        self.provider.requests()
    }

    /// What the model is sent when the user says "next".
    pub async fn next_request(&mut self) -> Vec<String> {
        self.turn("next", []).await;
        outline(&self.requests().pop().unwrap().messages)
    }

    pub async fn close(self) {
        self.client.close().await;
    }
}

struct Write(PathBuf);

#[derive(Deserialize, JsonSchema)]
struct WriteInput {
    path: String,
    content: String,
}

#[async_trait]
impl Tool for Write {
    type Input = WriteInput;

    fn name(&self) -> &str {
        "write"
    }

    fn description(&self) -> &str {
        "Writes a file."
    }

    fn plan(&self, input: &WriteInput) -> Result<Plan, BoxError> {
        let path = neo_workspace::resolve(&self.0.join(&input.path))?;
        Ok(Plan { label: Label::new("write", &input.path), effects: vec![Effect::Write { path }] })
    }

    async fn run(&self, input: WriteInput, context: &ToolContext) -> Result<ToolResult, BoxError> {
        let path = self.0.join(input.path);
        fs::create_dir_all(path.parent().unwrap())?;
        fs::write(path, input.content)?;
        Ok(ToolResult::ok(format!("undoable: {}", context.terms.undoable)))
    }
}

struct Shell(PathBuf, Vec<(String, String)>);

#[derive(Deserialize, JsonSchema)]
struct ShellInput {
    line: String,
}

#[async_trait]
impl Tool for Shell {
    type Input = ShellInput;

    fn name(&self) -> &str {
        "shell"
    }

    fn description(&self) -> &str {
        "Runs a shell line; `hang` waits to be cancelled."
    }

    fn plan(&self, input: &ShellInput) -> Result<Plan, BoxError> {
        let run =
            Effect::Run { command: input.line.clone(), cwd: self.0.clone(), unsandboxed: false };
        Ok(Plan { label: Label::new("run", &input.line), effects: vec![run] })
    }

    async fn run(&self, input: ShellInput, context: &ToolContext) -> Result<ToolResult, BoxError> {
        if input.line == "hang" {
            context.link.cancelled().await;
            return Ok(ToolResult::new(neo_core::ToolStatus::Cancelled, "Cancelled."));
        }
        let mut shell = Process::new("sh");
        shell.args(["-ec", &input.line]).current_dir(&self.0).env_clear().envs(self.1.clone());
        let output = shell.output()?;
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(ToolResult::ok(String::from_utf8_lossy(&output.stdout)))
    }
}
