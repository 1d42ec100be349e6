//! The launcher that confines.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once, OnceLock};

use neo_core::{Launch, Launcher, Link, Process};
use parking_lot::Mutex;

use crate::command::start;
use crate::layer::set_aside_new;
use crate::layout::Layout;
use crate::settings::Settings;
use crate::temp::Temp;
use crate::{Environment, Policy, failed_to, os};

const JAVA_OPTIONS: &str = "JAVA_TOOL_OPTIONS";

/// Starts processes, and confines those that ask for it. As a [`neo_core::Layer`], placed after
/// the one that decides what is confined, it explains what it blocked.
///
/// Clones share one session. Dropping the last ends its processes and removes its temp folder.
/// Each agent needs a clone of its own as its layer, since two agents' calls may have one id.
pub struct Sandbox {
    pub(crate) shared: Arc<Shared>,
    /// For each running call, the protected paths that did not exist when it began.
    pub(crate) missing: Mutex<HashMap<String, Vec<PathBuf>>>,
}

impl Clone for Sandbox {
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(&self.shared), missing: Mutex::default() }
    }
}

/// How much of the policy this system enforces.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Level {
    /// All that the system's sandbox is documented to.
    Full,
    /// Linux refused user namespaces. The text tells the user which promises that costs.
    Reduced(String),
}

/// The most that a sandbox asks of Linux, so that tests on a new kernel can try the ways of old ones.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct Ceiling {
    pub namespaces: bool,
    pub landlock: u32,
}

pub(crate) struct Shared {
    environment: Environment,
    policy: Policy,
    ceiling: Ceiling,
    setting_up: Mutex<()>,
    pub session: OnceLock<Session>,
    pub link: OnceLock<Link>,
    pub warning: Once,
    /// After `session`, so that its processes are gone before this is removed.
    pub temp: Temp,
}

pub(crate) struct Session {
    pub layout: Arc<Layout>,
    pub level: Level,
    environment: Environment,
    confiner: Mutex<os::Confiner>,
}

impl Sandbox {
    /// Does no work: the session is set up when the first confined command needs it.
    pub fn new(environment: Environment, policy: Policy) -> Self {
        Self::below(Ceiling { namespaces: true, landlock: u32::MAX }, environment, policy)
    }

    #[doc(hidden)]
    pub fn below(ceiling: Ceiling, environment: Environment, policy: Policy) -> Self {
        let shared = Arc::new(Shared {
            temp: Temp::new(&environment),
            environment,
            policy,
            ceiling,
            setting_up: Mutex::default(),
            session: OnceLock::new(),
            link: OnceLock::new(),
            warning: Once::new(),
        });
        Self { shared, missing: Mutex::default() }
    }

    /// Whether this system can confine commands at all. It costs a system call or two.
    pub fn is_available() -> bool {
        os::is_available()
    }

    /// The `$TMPDIR` of confined commands. It exists once one has run, or a call has named it.
    pub fn temp_dir(&self) -> &Path {
        &self.shared.temp.path
    }

    /// Sets the session up, if that is still to do, and says what it enforces. Blocks meanwhile.
    pub fn level(&self) -> io::Result<Level> {
        Ok(self.session()?.level.clone())
    }

    /// Does ahead of time what would hold up the next confined launch.
    pub(crate) fn prepare(&self) -> io::Result<()> {
        self.session()?.confiner.lock().prepare()
    }

    fn session(&self) -> io::Result<&Session> {
        let _alone = self.shared.setting_up.lock();
        if let Some(session) = self.shared.session.get() {
            return Ok(session);
        }
        let session = Session::new(&self.shared).map_err(failed_to("start the sandbox"))?;
        Ok(self.shared.session.get_or_init(|| session))
    }
}

impl Launcher for Sandbox {
    fn launch(&self, launch: Launch) -> io::Result<Process> {
        if !launch.sandboxed {
            return start(launch, self.shared.environment.clone(), os::spawn);
        }
        let session = self.session()?;
        start(launch, session.environment.clone(), |command| session.confiner.lock().spawn(command))
    }
}

impl Session {
    fn new(Shared { environment, policy, ceiling, temp, .. }: &Shared) -> io::Result<Self> {
        if !os::is_available() {
            return Err(io::Error::other("this system has none; use `--mode ask` or `trusted`"));
        }
        let settings = Settings::load(policy, environment)?;
        let temp = temp.create()?;
        let layout = Arc::new(Layout::new(policy, &settings, temp)?);
        let (confiner, level) = os::Confiner::new(layout.clone(), *ceiling)?;

        let mut environment = settings.environment_without_secrets()?;
        let temp_names = ["TMPDIR", "TMP", "TEMP"];
        environment.0.extend(temp_names.map(|name| (name.into(), temp.into())));
        // Java ignores all three. A choice of the user's own comes later, and so wins.
        let mut java = OsString::from(format!("-Djava.io.tmpdir=\"{}\" ", temp.display()));
        java.push(environment.get(JAVA_OPTIONS).unwrap_or_default());
        environment.0.insert(JAVA_OPTIONS.into(), java);
        Ok(Self { layout, level, environment, confiner: Mutex::new(confiner) })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.confiner.lock().end_stragglers();
        set_aside_new(&self.layout, &[]);
    }
}
