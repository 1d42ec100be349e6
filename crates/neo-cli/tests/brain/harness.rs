//! A model that plays every part, and a chat without a terminal.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use neo_cli::{AgentArgs, Audience, Saving, Setup, assemble};
use neo_core::{Answer, Client, Command, Event, Outcome, Question, Response, ToolUse};
use neo_testkit::{Action, MockServer, Project, Received, call, say};
use serde_json::json;
use tokio::runtime::Runtime;

use crate::common::{Finish, offline};

pub const MAIN: &str = "main";
pub const SHADOW: &str = "You are neo-shadow";
pub const TRINITY: &str = "You are trinity";
pub const SMITH: &str = "You are smith";
pub const SUMMARISER: &str = "has run out of room";
const CHILD: &str = "one task for another agent";

/// Each reply, with its speaker.
type Lines = VecDeque<(&'static str, Vec<Action>)>;

/// Answers each request with the next reply of its speaker, who is told by words in the system
/// prompt or the first message. One whose lines have run out says "Done."
pub struct Model {
    pub server: MockServer,
    lines: Arc<Mutex<Lines>>,
}

fn is_from(speaker: &str, request: &Received) -> bool {
    let system = request.system();
    match speaker {
        MAIN => !system.contains(CHILD) && !system.contains(SUMMARISER),
        _ => {
            system.contains(speaker)
                || system.contains(CHILD) && request.user_texts()[0].starts_with(speaker)
        }
    }
}

impl Model {
    pub fn new() -> Self {
        let lines = Arc::<Mutex<Lines>>::default();
        let script = lines.clone();
        let server = MockServer::answering(move |_, request| {
            let mut script = script.lock().unwrap();
            let next = script.iter().position(|(speaker, _)| is_from(speaker, request));
            next.and_then(|next| script.remove(next)).map_or(vec![say("Done.")], |(_, reply)| reply)
        });
        Self { server, lines }
    }

    pub fn then(&self, speaker: &'static str, reply: impl IntoIterator<Item = Action>) -> &Self {
        self.lines.lock().unwrap().push_back((speaker, reply.into_iter().collect()));
        self
    }

    pub fn requests(&self, speaker: &str) -> Vec<Received> {
        self.server.requests().into_iter().filter(|request| is_from(speaker, request)).collect()
    }

    #[track_caller]
    pub fn last(&self, speaker: &str) -> Received {
        self.requests(speaker).pop().expect("a request")
    }
}

pub fn write(path: &str, content: &str) -> Action {
    call("write_file", json!({ "path": path, "content": content }))
}

pub fn edit(path: &str, old: &str, new: &str) -> Action {
    call("edit_file", json!({ "path": path, "old_string": old, "new_string": new }))
}

pub fn bash(command: &str) -> Action {
    call("bash", json!({ "command": command }))
}

pub fn agent(name: &str, prompt: &str) -> Action {
    call("agent", json!({ "agent": name, "prompt": prompt }))
}

pub fn today() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%d").to_string()
}

/// A repository with one commit, which holds a brain that has been filled in.
pub fn project() -> Project {
    let project = Project::repository();
    offline(&project).finish(["brain", "init"]).success();
    project
        .write(".neo/brain/BRIEF.md", "# Brief\n\n## What\nA tea shop.\n")
        .write("shop.txt", "tea\n");
    commit(&project);
    project
}

pub fn commit(project: &Project) {
    project.commit("Work");
}

pub fn trust(project: &Project) {
    offline(project).finish(["trust"]).success();
}

pub fn age(project: &Project, path: &str, minutes: u64) {
    let file = std::fs::File::open(project.root.join(path)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_mins(minutes)).unwrap();
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "no {part:?} in:\n{}", text.as_ref());
}

/// The agent that a chat would have.
pub struct Chat {
    client: Client,
    runtime: Runtime,
}

/// What came of one line.
#[derive(Default, Debug)]
pub struct Exchange {
    pub questions: Vec<Question>,
    pub calls: Vec<ToolUse>,
    /// Notices, and a command's own answer.
    pub shown: String,
}

impl Exchange {
    pub fn result(&self, index: usize) -> &str {
        &self.calls[index].result.text
    }

    pub fn titles(&self) -> Vec<&str> {
        self.questions.iter().map(|question| question.title.as_str()).collect()
    }
}

impl Chat {
    pub fn open(project: &Project, model: &Model, mode: &str) -> Self {
        Self::with(project, model, mode, &[])
    }

    pub fn with(project: &Project, model: &Model, mode: &str, variables: &[(&str, &str)]) -> Self {
        let added = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        let env = project
            .environment()
            .into_iter()
            .chain(model.server.environment())
            .chain(added)
            .collect();
        let args = AgentArgs { mode: Some(mode.parse().unwrap()), ..AgentArgs::default() };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let client = runtime.block_on(async {
            let mut setup = Setup::load(&project.root, env, args).unwrap();
            assemble(&mut setup, Audience::Person, Saving::New).await.unwrap().agent.start()
        });
        Self { client, runtime }
    }

    /// Sends a message or a command, to which no question may come.
    #[track_caller]
    pub fn send(&mut self, line: &str) -> Exchange {
        self.answering(line, &[])
    }

    /// Sends a message or a command, and gives these answers to its questions.
    #[track_caller]
    pub fn answering(&mut self, line: &str, answers: &[Answer]) -> Exchange {
        let Self { client, runtime } = self;
        client.send(match neo_core::split_slash(line) {
            Some((name, args)) => Command::Slash { name: name.into(), args: args.into() },
            None => Command::Prompt(line.into()),
        });
        let mut exchange = Exchange::default();
        loop {
            let event = runtime.block_on(async {
                tokio::time::timeout(Duration::from_mins(2), client.next_event()).await
            });
            match event.unwrap().unwrap() {
                Event::Question(question) => {
                    let answer = *answers
                        .get(exchange.questions.len())
                        .unwrap_or_else(|| panic!("unexpected: {question:?}"));
                    client.send(Command::Answer { id: question.id, answer });
                    exchange.questions.push(question);
                }
                Event::CallFinished(used) => exchange.calls.push(*used),
                Event::Notice { text, .. } => exchange.shown += &(text + "\n"),
                Event::Response { response: Response::Text(text) | Response::Error(text) } => {
                    exchange.shown += &text;
                    break;
                }
                Event::TurnEnded(end) => {
                    assert_eq!(end.outcome, Outcome::Done);
                    break;
                }
                _ => {}
            }
        }
        assert_eq!(exchange.questions.len(), answers.len(), "{exchange:?}");
        exchange
    }

    pub fn close(self) {
        self.runtime.block_on(self.client.close());
    }
}
