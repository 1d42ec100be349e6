//! The policy as an agent's layer and slash command.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use neo_core::{
    BoxError, Call, Choice, Effect, Fact, Layer, Link, Menu, Outcome, Response, SlashCommand,
    SlashContext, SlashSpec, Terms, ToolResult, Turn, Verdict, async_trait,
};
use neo_workspace::{Defaults, ReadError, Workspace};
use parking_lot::Mutex;

use crate::decision::Objection;
use crate::policy::{Policy, Role};
use crate::{Approval, Mode, Rule};

const NO_SANDBOX: &str = "edits run, but commands ask first, as this system has no sandbox";

/// What a session may do, and where.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The mode to start in.
    pub mode: Mode,
    /// What runs without the question that the mode would ask.
    pub allow: Vec<Rule>,
    /// What never runs.
    pub deny: Vec<Rule>,
    /// What always asks. Ignored unless `attended`.
    pub tool_approvals: Vec<Approval>,
    /// Whether somebody can answer questions. If not, whatever would ask is denied.
    pub attended: bool,
    /// Whether commands can be confined.
    pub sandbox_available: bool,
    /// The project and any added folders.
    pub workspace: Workspace,
    /// The user's home folder.
    pub home: Option<PathBuf>,
}

/// Why a session cannot start, or cannot switch to a mode.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// `auto` would let commands change all of the user's files.
    #[error(
        "auto mode needs a project, and {} is or holds your home folder; \
        start Neo in a project's folder or choose another --mode",
        .0.display()
    )]
    NotAProject(PathBuf),
    /// `auto` could neither confine a command nor ask about it.
    #[error(
        "auto mode needs a sandbox, and this system has none; \
        in a container or VM that you can throw away, use --mode trusted"
    )]
    NoSandbox,
    /// A file could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
}

/// The layer that judges every call, and the `/permissions` command that changes its mode.
pub struct Permissions {
    /// The live mode, rules and grants, which all of a session's agents share.
    policy: Arc<Policy>,
    role: Role,
    /// What the model is told about each mode.
    prompts: Vec<(Mode, String)>,
    /// By call id: what its question offered, so that exactly that is granted.
    offers: Mutex<HashMap<String, Vec<Rule>>>,
    tools_that_ask: OnceLock<&'static [&'static str]>,
}

impl Permissions {
    /// Permissions for a session, to add to its agent both as a layer and as a command.
    pub fn new(settings: Settings, defaults: &Defaults) -> Result<Arc<Self>, SetupError> {
        let policy = Arc::new(Policy::new(settings, defaults)?);
        let defaults = defaults.having("prompts");
        let prompt = |mode| Ok((mode, defaults.text(&format!("prompts/mode-{mode}.md"))?));
        let prompts = Mode::ALL.into_iter().map(prompt).collect::<Result<_, ReadError>>()?;
        Ok(Self::with(policy, Role::Main, prompts))
    }

    /// The layer for a child agent. It follows this one's mode, and shares its rules and grants.
    pub fn child(&self) -> Arc<Self> {
        self.in_role(if self.role == Role::Main { Role::Child } else { self.role })
    }

    /// As [`child`](Self::child), for an agent whose `workspace` is another checkout of the
    /// project. Rules for the project's files apply to their counterparts there.
    pub fn child_in(&self, workspace: Workspace) -> Result<Arc<Self>, SetupError> {
        let policy = Arc::new(self.policy.moved_to(workspace)?);
        Ok(Self::with(policy, self.role, self.prompts.clone()).child())
    }

    /// As [`child`](Self::child), for an agent that may not write or run anything in any mode.
    pub fn read_only_child(&self) -> Arc<Self> {
        self.in_role(Role::ReadOnlyChild)
    }

    /// As [`child`](Self::child), for an agent that another layer confines to a folder of its
    /// own. It edits ordinary files unasked in every mode but `readonly`.
    pub fn confined_child(&self) -> Arc<Self> {
        self.in_role(Role::ConfinedChild)
    }

    /// Names the tools that always show the user what they would do and wait for a yes. Their
    /// question stands in for this layer's; its denials still hold.
    pub fn leave_asking_to(&self, tools: &'static [&'static str]) {
        self.tools_that_ask.get_or_init(|| tools);
    }

    /// Whether the contents of the file at this absolute path must not reach the model unasked.
    pub fn hides(&self, path: &Path) -> bool {
        self.policy.hides(path)
    }

    /// The mode at present.
    pub fn mode(&self) -> Mode {
        self.policy.mode()
    }

    /// Whether the model's commands run in the sandbox at present.
    pub fn sandboxes_commands(&self) -> bool {
        let mode = self.policy.mode();
        mode == Mode::Auto && !self.policy.lacks_sandbox(mode)
    }

    fn in_role(&self, role: Role) -> Arc<Self> {
        Self::with(Arc::clone(&self.policy), role, self.prompts.clone())
    }

    fn with(policy: Arc<Policy>, role: Role, prompts: Vec<(Mode, String)>) -> Arc<Self> {
        Arc::new(Self {
            policy,
            role,
            prompts,
            offers: Mutex::default(),
            tools_that_ask: OnceLock::new(),
        })
    }

    fn asks_by_itself(&self, call: &Call) -> bool {
        self.tools_that_ask.get().is_some_and(|tools| tools.contains(&call.name.as_str()))
    }

    fn summary(&self, mode: Mode) -> &'static str {
        if self.policy.lacks_sandbox(mode) { NO_SANDBOX } else { mode.summary() }
    }

    fn show_mode(&self, link: &Link) {
        link.indicate("mode", Some(self.mode().to_string()));
    }

    fn menu(&self) -> Menu {
        let choice = |mode: Mode| Choice {
            label: mode.to_string(),
            detail: self.summary(mode).into(),
            current: mode == self.policy.mode(),
            command: format!("/permissions {mode}"),
            ..Choice::default()
        };
        let choices = Mode::ALL.map(choice).into();
        Menu { title: "Permissions for this session".into(), choices, ..Menu::default() }
    }
}

#[async_trait]
impl Layer for Permissions {
    fn on_start(&self, link: &Link) {
        if self.role != Role::Main {
            return;
        }
        self.show_mode(link);
        if self.policy.lacks_sandbox(self.policy.mode()) {
            link.warn(format!("In auto mode {NO_SANDBOX}."));
        }
    }

    fn facts(&self) -> Vec<Fact> {
        let told = match self.policy.mode() {
            _ if self.role == Role::ReadOnlyChild => Mode::Readonly,
            mode if self.policy.lacks_sandbox(mode) => Mode::Ask,
            mode => mode,
        };
        let prompts = self.prompts.iter().filter(|(mode, _)| *mode == told);
        prompts.map(|(_, text)| Fact::new("permissions", text)).collect()
    }

    async fn judge(&self, call: &Call, terms: &mut Terms) -> Verdict {
        match self.policy.judge(call, self.role, terms) {
            None => Verdict::Allow,
            Some(Objection::Deny(reason)) => Verdict::Deny(reason),
            Some(Objection::Ask(ask)) if !self.policy.attended => ask.unanswerable(),
            Some(Objection::Ask(_)) if self.asks_by_itself(call) => Verdict::Allow,
            Some(Objection::Ask(ask)) => {
                self.offers.lock().insert(call.id.clone(), ask.offer().unwrap_or_default().into());
                ask.question()
            }
        }
    }

    async fn after_call(&self, call: &Call, terms: &Terms, result: &mut ToolResult) {
        // Nobody was asked about such a command, as they would be about a read of the same file.
        for effect in call.plan.effects.iter().filter(|_| terms.sandboxed) {
            if let Effect::Run { command, cwd, .. } = effect {
                self.policy.mask_secrets(command, cwd, &mut result.text);
            }
        }
    }

    async fn grant(&self, call: &Call) {
        self.policy.grant(self.offers.lock().remove(&call.id).unwrap_or_default());
    }

    async fn after_turn(&self, _: &Outcome, _: Turn<'_>) {
        self.offers.lock().clear();
    }
}

#[async_trait]
impl SlashCommand for Permissions {
    fn spec(&self) -> SlashSpec {
        SlashSpec::new("permissions", "[mode]", "Choose what runs without asking")
    }

    async fn run(&self, args: &str, context: SlashContext<'_>) -> Result<Response, BoxError> {
        if args.is_empty() {
            return Ok(Response::Menu(self.menu()));
        }
        let mode = args.parse()?;
        self.policy.set_mode(mode)?;
        self.show_mode(&context.link);
        Ok(Response::Text(format!("{mode}: {}", self.summary(mode))))
    }
}
