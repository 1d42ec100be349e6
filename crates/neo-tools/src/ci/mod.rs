//! Following CI after a push, and waking the model if it fails.

mod github;
mod pushes;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use neo_core::{
    Call, Effect, Halt, Launcher, Layer, Link, Note, Prompt, ToolUse, Turn, async_trait,
};
use neo_workspace::Defaults;
use neo_workspace::git::Git;
use neo_workspace::threads::blocking;
use parking_lot::Mutex;
use tokio::task::{AbortHandle, JoinSet};

use github::{GitHub, Run};
use pushes::Push;

/// How often GitHub is asked.
pub const CI_POLL_INTERVAL: Duration = Duration::from_secs(15);
/// Twenty minutes' worth.
const MAX_POLLS: u32 = 80;
/// With no run after two minutes, there is taken to be no CI.
const MAX_EMPTY_POLLS: u32 = 8;
const MAX_WAKES_IN_A_ROW: u32 = 3;

/// What a [`CiWatcher`] works with.
pub struct CiSettings {
    /// Starts `gh`.
    pub launcher: Arc<dyn Launcher>,
    /// Tells what was pushed.
    pub git: Git,
    /// The project's root.
    pub root: PathBuf,
    /// Where the prompt comes from.
    pub defaults: Defaults,
    /// Takes known secrets out of a log.
    pub redact: Box<dyn Fn(&str) -> String + Send + Sync>,
    /// The pause between polls, usually [`CI_POLL_INTERVAL`].
    pub interval: Duration,
}

/// The layer that follows the GitHub Actions runs of each commit that a call pushes.
pub struct CiWatcher(Arc<Watcher>);

struct Watcher {
    settings: CiSettings,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The agent's own link, which outlives any turn.
    link: Link,
    /// When the call that may be pushing began.
    pushing_since: Option<SystemTime>,
    tasks: JoinSet<()>,
    by_branch: HashMap<String, AbortHandle>,
    seen: HashSet<String>,
    wakes_in_a_row: u32,
}

impl CiWatcher {
    /// A watcher that does nothing until something is pushed.
    pub fn new(settings: CiSettings) -> Self {
        Self(Arc::new(Watcher { settings, state: Mutex::default() }))
    }
}

#[async_trait]
impl Layer for CiWatcher {
    fn on_start(&self, link: &Link) {
        self.0.state.lock().link = link.clone();
    }

    async fn on_prompt(&self, _: &mut Prompt, _: Turn<'_>) -> Result<Vec<Note>, Halt> {
        self.0.state.lock().wakes_in_a_row = 0;
        Ok(Vec::new())
    }

    /// Such a call runs alone, so there is one at a time.
    async fn before_call(&self, call: &Call, _: &Link) {
        let may_push = call.plan.effects.iter().any(|effect| match effect {
            Effect::Run { command, .. } => command.contains("push"),
            other => *other == Effect::Delegate,
        });
        self.0.state.lock().pushing_since = may_push.then(SystemTime::now);
    }

    fn on_result(&self, _: &ToolUse, _: &Link) {
        let mut state = self.0.state.lock();
        if let Some(since) = state.pushing_since.take() {
            while state.tasks.try_join_next().is_some() {}
            state.tasks.spawn(self.0.clone().follow_pushes(since));
        }
    }

    async fn on_close(&self) {
        let mut tasks = std::mem::take(&mut self.0.state.lock().tasks);
        tasks.shutdown().await;
    }
}

impl Watcher {
    async fn follow_pushes(self: Arc<Self>, since: SystemTime) {
        let (git, root) = (self.settings.git.clone(), self.settings.root.clone());
        let pushes = blocking(move || pushes::since(&git, &root, since)).await;
        let mut state = self.state.lock();
        for push in pushes {
            if state.seen.insert(push.commit.clone()) {
                let branch = push.branch.clone();
                let task = state.tasks.spawn(self.clone().follow(push));
                // News of a commit that has been pushed over would only mislead.
                state.by_branch.insert(branch, task).inspect(AbortHandle::abort);
            }
        }
    }

    async fn follow(self: Arc<Self>, push: Push) {
        let CiSettings { launcher, root, interval, .. } = &self.settings;
        let (github, link) =
            (GitHub { launcher: &**launcher, root }, self.state.lock().link.clone());
        let mut has_runs = false;
        for poll in 0..=MAX_POLLS {
            let Ok(runs) = github.runs(&push.commit).await else { return };
            if let Some(failed) = runs.iter().find(|run| run.has_failed()) {
                return self.report(&push, failed, &github, &link).await;
            }
            if runs.is_empty() {
                if !has_runs && poll >= MAX_EMPTY_POLLS {
                    return;
                }
            } else if runs.iter().all(Run::is_over) {
                if runs.iter().all(Run::has_passed) {
                    self.state.lock().wakes_in_a_row = 0;
                    link.inform(format!("CI passed for {push}"));
                }
                return;
            } else if !std::mem::replace(&mut has_runs, true) {
                link.inform(format!("Watching CI for {push}"));
            }
            tokio::time::sleep(*interval).await;
        }
        link.inform(format!("Stopped watching CI for {push}, which is still running"));
    }

    async fn report(&self, push: &Push, run: &Run, github: &GitHub<'_>, link: &Link) {
        let news = format!("CI failed for {push}: {} · {}", run.workflow_name, run.url);
        if self.state.lock().wakes_in_a_row >= MAX_WAKES_IN_A_ROW {
            return link.warn(format!(
                "{news} · after {MAX_WAKES_IN_A_ROW} tries in a row, the next move is yours"
            ));
        }
        let details = (self.settings.redact)(&github.details(run).await);
        link.warn(news);
        match self.settings.defaults.text("prompts/ci-failed.md") {
            Ok(advice) => {
                self.state.lock().wakes_in_a_row += 1;
                // Quoted line by line, so that nothing in a log can pass for Neo's own words.
                let quoted: String = details.lines().map(|line| format!("\n> {line}")).collect();
                link.wake(Note::new(format!("{advice}\n\n> commit: {push}{quoted}")));
            }
            Err(error) => link.warn(error.to_string()),
        }
    }
}
