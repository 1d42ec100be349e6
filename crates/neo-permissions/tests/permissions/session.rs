//! The layer in a scratch project, with calls as the tools would plan them.

use std::path::Path;
use std::sync::Arc;

use futures_util::FutureExt;
use neo_core::{Call, Effect, Label, Layer, Plan, Terms, Verdict};
use neo_permissions::{Mode, Permissions, Rule, Settings, SetupError};
use neo_testkit::Project;
use neo_workspace::{Defaults, Workspace, resolve};
use serde_json::{Value, json};

pub struct Session {
    pub project: Project,
    pub settings: Settings,
    pub layer: Arc<Permissions>,
}

pub fn rules(texts: &[&str]) -> Vec<Rule> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

pub fn call(name: &str, input: Value, effects: Vec<Effect>) -> Call {
    let plan = Plan { label: Label::new(name, ""), effects };
    Call { id: "1".into(), name: name.into(), input, plan }
}

pub fn fetch(host: &str) -> Call {
    call("web_fetch", json!({}), vec![Effect::Connect { host: host.into(), private: false }])
}

pub fn mcp(tool: &str) -> Call {
    call("mcp", json!({}), vec![Effect::Other { name: format!("mcp:{tool}") }])
}

pub fn start(project: &Project, settings: Settings) -> Result<Arc<Permissions>, SetupError> {
    let (neo_home, project_root) = (Some(project.home.join(".neo")), Some(project.root.clone()));
    Permissions::new(settings, &Defaults { neo_home, project_root })
}

impl Session {
    pub fn new(mode: Mode) -> Self {
        let project = Project::plain();
        let settings = Settings {
            mode,
            allow: Vec::new(),
            deny: Vec::new(),
            tool_approvals: Vec::new(),
            attended: true,
            sandbox_available: true,
            workspace: Workspace::new(&project.root).unwrap(),
            home: Some(project.home.clone()),
        };
        let layer = start(&project, settings.clone()).unwrap();
        Self { project, settings, layer }
    }

    /// Starts afresh with other settings.
    pub fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        Self { layer: start(&self.project, self.settings.clone()).unwrap(), ..self }
    }

    pub fn allow(self, texts: &[&str]) -> Self {
        self.with(|settings| settings.allow = rules(texts))
    }

    pub fn deny(self, texts: &[&str]) -> Self {
        self.with(|settings| settings.deny = rules(texts))
    }

    pub fn unattended(self) -> Self {
        self.with(|settings| settings.attended = false)
    }

    pub fn link(&self, name: &str, target: impl AsRef<Path>) {
        let link = self.project.root.join(name);
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, link).unwrap();
    }

    pub fn bash(&self, command: &str) -> Call {
        self.shell(command, false)
    }

    pub fn unsandboxed(&self, command: &str) -> Call {
        self.shell(command, true)
    }

    fn shell(&self, command: &str, unsandboxed: bool) -> Call {
        let cwd = self.project.root.clone();
        call("bash", json!({}), vec![Effect::Run { command: command.into(), cwd, unsandboxed }])
    }

    pub fn read(&self, path: &str) -> Call {
        let real = resolve(&self.project.root.join(path)).unwrap();
        call("read_file", json!({ "path": path }), vec![Effect::Read { path: real }])
    }

    pub fn write(&self, path: &str) -> Call {
        let real = resolve(&self.project.root.join(path)).unwrap();
        call("write_file", json!({ "path": path }), vec![Effect::Write { path: real }])
    }

    pub fn judge(&self, call: &Call) -> (Verdict, Terms) {
        let mut terms = Terms::default();
        (self.layer.judge(call, &mut terms).now_or_never().unwrap(), terms)
    }

    /// `run`, `sandbox`, `ask` or `deny`.
    pub fn outcome(&self, call: &Call) -> &'static str {
        match self.judge(call) {
            (Verdict::Allow, terms) if terms.sandboxed => "sandbox",
            (Verdict::Allow, _) => "run",
            (Verdict::Ask { .. }, _) => "ask",
            (Verdict::Deny(_), _) => "deny",
        }
    }

    /// The question or denial as the user reads it.
    pub fn wording(&self, call: &Call) -> String {
        match self.judge(call).0 {
            Verdict::Allow => "runs".into(),
            Verdict::Ask { title, reason, grant } => {
                let parts = [Some(title), reason, grant.map(|grant| format!("[{grant}]"))];
                parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
            }
            Verdict::Deny(reason) => reason.replace(self.project.home.to_str().unwrap(), "~"),
        }
    }

    pub fn offer(&self, call: &Call) -> Option<String> {
        let Verdict::Ask { grant, .. } = self.judge(call).0 else {
            panic!("no question: {call:?}")
        };
        grant
    }

    /// Answers the call's question with "always", and returns what was offered.
    pub fn always(&self, call: &Call) -> String {
        let offer = self.offer(call).expect("no grant on offer");
        self.layer.grant(call).now_or_never().unwrap();
        offer
    }

    /// Checks the outcome of the call that `plan` makes of each input.
    #[track_caller]
    pub fn expect(&self, outcome: &str, plan: fn(&Self, &str) -> Call, inputs: &[&str]) {
        let outcomes = inputs.iter().map(|input| (input, self.outcome(&plan(self, input))));
        let wrong: Vec<_> = outcomes.filter(|(_, got)| *got != outcome).collect();
        assert!(wrong.is_empty(), "expected {outcome} in {}: {wrong:#?}", self.settings.mode);
    }

    #[track_caller]
    pub fn lines(&self, outcome: &str, lines: &[&str]) {
        self.expect(outcome, Self::bash, lines);
    }
}
