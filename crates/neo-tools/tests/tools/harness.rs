use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use neo_core::{Agent, Client, Command, Event, ToolResult, ToolStatus};
use neo_sandbox::{Environment, Unconfined};
use neo_testkit::{Project, ScriptedProvider};
use neo_tools::Toolkit;
use neo_workspace::{Defaults, Workspace};
use serde_json::{Value, json};

/// A project, and an agent with the tools that works in it.
pub struct Bench {
    pub project: Project,
    pub client: Client,
    /// Every event so far.
    pub events: Vec<Event>,
}

pub fn launcher(project: &Project) -> Unconfined {
    let own = [("EDITOR", "vi"), ("PAGER", "less"), ("ANTHROPIC_API_KEY", "dummy-key-0123456789")];
    let own = own.map(|(name, value)| (name.to_owned(), value.to_owned()));
    let variables = project.environment().into_iter().chain(own);
    let variables = variables.map(|(name, value)| (name.into(), value.into()));
    Unconfined::new(Environment::new(variables, ["ANTHROPIC_API_KEY"]))
}

pub fn logs(project: &Project) -> PathBuf {
    project.home.join("output")
}

pub fn toolkit(project: &Project, cwd: &str) -> Toolkit {
    let workspace = Workspace::new(&project.root.join(cwd)).unwrap();
    Toolkit::new(workspace, Arc::new(launcher(project)), &Defaults::default(), &logs(project))
        .unwrap()
}

impl Bench {
    pub fn new() -> Self {
        Self::with(Project::plain(), ".", |agent| agent)
    }

    pub fn with(project: Project, cwd: &str, adjust: impl FnOnce(Agent) -> Agent) -> Self {
        let Toolkit { tools, jobs, .. } = toolkit(&project, cwd);
        let agent = Agent::new(ScriptedProvider::new([]));
        let client = adjust(agent.tools(tools).layer(jobs.clone()).command(jobs)).start();
        Self { project, client, events: Vec::new() }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.project.root.join(path)
    }

    pub fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    pub fn begin(&self, name: &str, input: Value) {
        self.client.send(Command::Call { name: name.into(), input });
    }

    /// The first event from now on that `pick` takes.
    pub async fn until<T>(&mut self, pick: impl Fn(&Event) -> Option<T>) -> T {
        loop {
            let next = tokio::time::timeout(Duration::from_secs(120), self.client.next_event());
            let event = next.await.unwrap().unwrap();
            let picked = pick(&event);
            self.events.push(event);
            if let Some(picked) = picked {
                return picked;
            }
        }
    }

    pub async fn result(&mut self) -> ToolResult {
        let finished = self.until(|event| match event {
            Event::CallFinished(used) => Some(used.result.clone()),
            _ => None,
        });
        let result = finished.await;
        self.until(|event| matches!(event, Event::TurnEnded(_)).then_some(())).await;
        result
    }

    pub async fn call(&mut self, name: &str, input: Value) -> ToolResult {
        self.begin(name, input);
        self.result().await
    }

    /// The text of a call that must succeed.
    pub async fn ok(&mut self, name: &str, input: Value) -> String {
        let result = self.call(name, input).await;
        assert_eq!(result.status, ToolStatus::Ok, "{}", result.text);
        result.text
    }

    /// The text of a call that must fail.
    pub async fn fails(&mut self, name: &str, input: Value) -> String {
        let result = self.call(name, input).await;
        assert_eq!(result.status, ToolStatus::Failed, "{}", result.text);
        result.text
    }

    pub async fn bash(&mut self, command: &str) -> ToolResult {
        self.call("bash", json!({ "command": command })).await
    }

    /// Waits for a command to write its pid to `file`.
    pub async fn pid_in(&self, file: &str) -> u32 {
        let pid = || self.project.read(file)?.trim().parse().ok();
        eventually(|| pid().is_some()).await;
        pid().unwrap()
    }
}

pub fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({ "path": path, "old_string": old, "new_string": new })
}

pub async fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never held");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

pub fn is_alive(pid: u32) -> bool {
    let args = ["-o", "stat=", "-p", &pid.to_string()];
    let state = std::process::Command::new("ps").args(args).output().unwrap().stdout;
    !matches!(state.trim_ascii().first(), None | Some(b'Z'))
}

/// The log file that a result names.
pub fn log_in(text: &str) -> &str {
    text.split([' ', ',']).find(|word| word.ends_with(".log")).expect(text)
}
