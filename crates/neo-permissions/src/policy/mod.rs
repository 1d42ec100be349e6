//! Judging a call's effects: deny rules, the mode's denials, approvals, allow rules, the mode.

mod commands;
mod files;
mod secrets;

use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Weak};

use neo_core::{Call, Effect, Terms, text};
use neo_workspace::{Defaults, Workspace, real_path};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use crate::decision::{Objection, Remedy, allow_flag};
use crate::lists::Lists;
use crate::paths::{Links, PathPattern, PathSet, Places, Reach};
use crate::rule::{Target, plain_host};
use crate::rules::{Access, MCP_PREFIX, Rules};
use crate::{Mode, Rule, Settings, SetupError};

/// A session's mode and rules.
pub(crate) struct Policy {
    pub attended: bool,
    sandbox_available: bool,
    live: Arc<Live>,
    /// The configured rules, then the session's grants.
    allow: Arc<RwLock<Rules>>,
    /// The allow rules without the grants: a host that was public when granted may be so no longer.
    configured: Rules,
    deny: Rules,
    approvals: Rules,
    /// Read at the first call, since that would be a third of start-up's work.
    known: LazyLock<Known, Box<dyn FnOnce() -> Known + Send>>,
    places: Arc<Places>,
    made_from: (Settings, Defaults),
}

/// The lists, with their paths bound to a workspace.
struct Known {
    lists: Lists,
    secret: PathSet,
    protected: PathSet,
}

impl Known {
    fn new(lists: Lists, neo_home: Option<PathBuf>, places: &Arc<Places>) -> Self {
        // Neo's own folder can have any name. A project that lies inside it is still a project.
        let root = places.workspace.root();
        let neo_home = neo_home.as_deref().map(real_path);
        let neo_home = neo_home.filter(|home| root == home || !root.starts_with(home));
        let paths = |listed: &[PathPattern], in_neo_home: &str| {
            let own =
                neo_home.iter().map(|home| PathPattern::only(&home.join(in_neo_home), places));
            let listed = listed.iter().map(|pattern| (pattern.clone(), Reach::AnyDepth));
            PathSet::new(listed.chain(own.map(|own| (own, Reach::FromRoot))).collect(), places)
        };
        let secret = paths(&lists.secret_files, "auth.json");
        Self { secret, protected: paths(&lists.protected_paths, ""), lists }
    }
}

/// What the user changes during a session, which holds in every checkout.
#[derive(Default)]
struct Live {
    mode: RwLock<Mode>,
    grants: Mutex<Grants>,
}

#[derive(Default)]
struct Grants {
    granted: Vec<Rule>,
    /// The allow rules of each checkout.
    checkouts: Vec<Weak<RwLock<Rules>>>,
}

/// The agent whose calls are judged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Main,
    Child,
    /// A child that another layer confines to a folder of its own.
    ConfinedChild,
    ReadOnlyChild,
}

/// One call under judgement.
struct Case<'a> {
    policy: &'a Arc<Policy>,
    call: &'a Call,
    mode: Mode,
    role: Role,
    links: LazyCell<Arc<Links>, &'a dyn Fn() -> Arc<Links>>,
}

impl Policy {
    pub fn new(settings: Settings, defaults: &Defaults) -> Result<Self, SetupError> {
        let mode = settings.mode;
        let policy = Self::sharing(&Arc::default(), settings, defaults, None)?;
        policy.set_mode(mode).map(|()| policy)
    }

    /// The same rules for another checkout of the project.
    pub fn moved_to(&self, workspace: Workspace) -> Result<Self, SetupError> {
        let (settings, defaults) = &self.made_from;
        let original = Some(settings.workspace.root());
        Self::sharing(&self.live, Settings { workspace, ..settings.clone() }, defaults, original)
    }

    fn sharing(
        live: &Arc<Live>,
        settings: Settings,
        defaults: &Defaults,
        original: Option<&Path>,
    ) -> Result<Self, SetupError> {
        let made_from = (settings.clone(), defaults.clone());
        let places = Places::new(settings.workspace, settings.home.as_deref(), original);
        let (additions, neo_home) = (Lists::additions(defaults)?, defaults.neo_home.clone());
        let known_in = Arc::clone(&places);
        let known = move || Known::new(Lists::built_in_with(additions), neo_home, &known_in);
        let approvals = settings.tool_approvals.into_iter().filter(|_| settings.attended);
        let mut grants = live.grants.lock();
        let allowed = settings.allow.iter().chain(&grants.granted).cloned();
        let allow = Arc::new(RwLock::new(Rules::new(allowed, &places)));
        grants.checkouts.push(Arc::downgrade(&allow));
        Ok(Self {
            attended: settings.attended,
            sandbox_available: settings.sandbox_available,
            live: Arc::clone(live),
            allow,
            configured: Rules::new(settings.allow, &places),
            deny: Rules::new(settings.deny, &places),
            approvals: Rules::new(approvals.flat_map(|approval| approval.rules), &places),
            known: LazyLock::new(Box::new(known)),
            places,
            made_from,
        })
    }

    pub fn mode(&self) -> Mode {
        *self.live.mode.read()
    }

    pub fn set_mode(&self, mode: Mode) -> Result<(), SetupError> {
        let root = self.places.workspace.root();
        let holds_home = self.places.home.as_ref().is_some_and(|home| home.starts_with(root));
        if mode == Mode::Auto && (holds_home || root.parent().is_none()) {
            return Err(SetupError::NotAProject(root.into()));
        }
        if self.lacks_sandbox(mode) && !self.attended {
            return Err(SetupError::NoSandbox);
        }
        *self.live.mode.write() = mode;
        Ok(())
    }

    pub fn lacks_sandbox(&self, mode: Mode) -> bool {
        mode == Mode::Auto && !self.sandbox_available
    }

    pub fn grant(&self, rules: Vec<Rule>) {
        let mut grants = self.live.grants.lock();
        for allow in grants.checkouts.iter().filter_map(Weak::upgrade) {
            allow.write().extend(rules.clone());
        }
        grants.granted.extend(rules);
    }

    fn allow(&self) -> RwLockReadGuard<'_, Rules> {
        self.allow.read()
    }

    /// What stands against running `call`, if anything.
    pub fn judge(
        self: &Arc<Self>,
        call: &Call,
        role: Role,
        terms: &mut Terms,
    ) -> Option<Objection> {
        if let Some(rule) = self.deny.for_call(call) {
            return Some(Objection::forbidden(rule));
        }
        let find_links = || Arc::new(Links::find(&self.places.workspace));
        let links = LazyCell::new(&find_links as _);
        let case = Case { policy: self, call, mode: self.mode(), role, links };
        let objections = call.plan.effects.iter().filter_map(|effect| case.judge(effect, terms));
        let approval = self.approvals.for_call(call).map(|_| listed(case.title()));
        objections.chain(approval).reduce(Objection::and)
    }
}

impl Case<'_> {
    fn judge(&self, effect: &Effect, terms: &mut Terms) -> Option<Objection> {
        match effect {
            Effect::Read { path } => self.touch(Access::Read, path, terms),
            Effect::Write { path } => self.touch(Access::Write, path, terms),
            Effect::Run { command, cwd, unsandboxed } => {
                self.run(command, cwd, *unsandboxed, terms)
            }
            Effect::Connect { host, private } => self.connect(host, *private),
            Effect::Delegate => self.refuse_changes(),
            Effect::Other { name } => self.other(name),
        }
    }

    fn connect(&self, host: &str, private: bool) -> Option<Objection> {
        let title = format!("Connect to {host}?");
        if let Some(rule) = self.policy.deny.for_domain(host) {
            return Some(Objection::forbidden(rule));
        }
        let rule = Rule(Target::Host(plain_host(host)));
        if private && self.policy.configured.for_host(host).is_none() {
            let flag = allow_flag(&rule);
            return Some(Objection::Deny(format!(
                "Denied: {host} is a local or private address. The user can allow it with {flag}."
            )));
        }
        if self.policy.approvals.for_domain(host).is_some() {
            return Some(listed(title));
        }
        let allowed = self.is_waved_through() || self.policy.allow().for_host(host).is_some();
        (!allowed).then(|| Objection::ask(title, None, Remedy::Grant(vec![rule])))
    }

    fn other(&self, name: &str) -> Option<Objection> {
        let allow = self.policy.allow();
        // It may change anything, so no mode is reason enough for an agent that must change nothing.
        let is_trusted = self.mode == Mode::Trusted && self.role != Role::ReadOnlyChild;
        let allowed =
            is_trusted || allow.for_name(name).or(allow.for_name(&self.call.name)).is_some();
        let rule = Rule(match name.strip_prefix(MCP_PREFIX) {
            Some(tool) => Target::Mcp(tool.into()),
            None => Target::Tool(name.into()),
        });
        (!allowed).then(|| Objection::ask(self.title(), None, Remedy::Grant(vec![rule])))
    }

    /// The denial for a call that changes something, if this agent may not.
    fn refuse_changes(&self) -> Option<Objection> {
        let reason = match (self.mode, self.role) {
            (_, Role::ReadOnlyChild) => {
                "Denied: this agent may only read. Report what should be done instead."
            }
            (Mode::Readonly, _) => {
                "Denied in readonly mode. The user can change that with /permissions or --mode."
            }
            _ => return None,
        };
        Some(Objection::Deny(reason.into()))
    }

    /// Whether the mode, or a rule for the whole tool, spares the call the mode's usual question.
    fn is_waved_through(&self) -> bool {
        self.mode == Mode::Trusted || self.policy.allow().for_name(&self.call.name).is_some()
    }

    fn title(&self) -> String {
        let label = &self.call.plan.label;
        match self.call.plan.effects.as_slice() {
            [Effect::Run { .. }] => commands::TITLE.into(),
            _ => format!("Allow {}?", text::one_line(&label.to_string(), 100)),
        }
    }
}

/// The question for something in `tool_approvals`, which nothing silences.
fn listed(title: impl Into<String>) -> Objection {
    let reason = Some("It matches tool_approvals.".into());
    Objection::ask(title, reason, Remedy::Advice("The user can take it off that list."))
}
