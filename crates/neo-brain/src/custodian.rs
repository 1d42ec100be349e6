//! Seeing to it that a chat's work is remembered: the stop gate, and the commit at the end.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

use neo_core::{Call, Conversation, Halt, Layer, Link, Note, Terms, ToolResult, Turn, async_trait};
use parking_lot::Mutex;

use crate::repo::{OUTSIDE_NEO, Repo};
use crate::{Brain, Error, Host, disk};

const MARKER: &str = ".session";

/// The layer that sends the main agent back once to save its work, and commits the brain on close.
pub struct Custodian {
    brain: Arc<Brain>,
    host: Arc<dyn Host>,
    advice: String,
    link: OnceLock<Link>,
    session: Mutex<Session>,
}

#[derive(Default)]
struct Session {
    /// How things stood before the first call that could change them.
    before: Option<Work>,
    /// How things stood when the agent was last sent back.
    reminded_of: Option<Work>,
    is_reminded_this_turn: bool,
    /// Whether this turn may be the one that fills a new brain.
    is_founding: bool,
}

/// What a repository shows of work outside `.neo`. Deletions and commits leave no file to date.
#[derive(Clone, PartialEq)]
struct Work {
    head: String,
    deleted: HashSet<PathBuf>,
    last_edit: Option<SystemTime>,
}

impl Custodian {
    /// A session begins with each conversation.
    pub fn new(brain: Arc<Brain>, host: Arc<dyn Host>) -> Result<Self, Error> {
        let advice = brain.prompt("notes/unsaved")?;
        Ok(Self { brain, host, advice, link: OnceLock::new(), session: Mutex::default() })
    }

    fn touch_marker(&self) {
        let marker = self.brain.own(MARKER);
        // A clone's own file of this name could be a link, or hold something.
        if self.brain.exists()
            && marker
                .symlink_metadata()
                .ok()
                .is_none_or(|found| found.is_file() && found.len() == 0)
        {
            File::create(marker).ok();
        }
    }
}

#[async_trait]
impl Layer for Custodian {
    fn on_conversation(&self, _: &Conversation, link: &Link) {
        self.link.get_or_init(|| link.clone());
        *self.session.lock() = Session::default();
        self.touch_marker();
    }

    async fn before_turn(&self, turn: Turn<'_>) {
        // A layer that joins a running agent has not been shown its conversation.
        if self.link.get().is_none() {
            self.on_conversation(turn.conversation, turn.link);
        }
        let mut session = self.session.lock();
        session.is_reminded_this_turn = false;
        session.is_founding = self.brain.is_blank();
    }

    async fn before_call(&self, call: &Call, _: &Link) {
        if !call.plan.only_reads() && self.session.lock().before.is_none() {
            let look = |brain: &Brain| Some(Work::of(brain, &brain.repository()?));
            let before = self.brain.aside(look).await.ok().flatten();
            self.session.lock().before = before;
        }
    }

    /// Filling a new brain is neither work to save nor a save, so the session begins after it.
    async fn after_call(&self, call: &Call, _: &Terms, _: &mut ToolResult) {
        let founds = |path: &Path| {
            path.starts_with(self.brain.folder()) || path == self.brain.root.join("AGENTS.md")
        };
        if self.session.lock().is_founding && call.plan.writes().any(founds) {
            self.touch_marker();
        }
    }

    async fn before_stop(&self, turn: Turn<'_>) -> Result<Option<Note>, Halt> {
        if self.session.lock().is_reminded_this_turn || self.host.is_read_only() {
            return Ok(None);
        }
        let before = self.session.lock().before.clone();
        let work =
            self.brain.aside(move |brain| unsaved(brain, before.as_ref())).await.ok().flatten();
        let mut session = self.session.lock();
        if work.is_none() || work == session.reminded_of {
            return Ok(None);
        }
        (session.reminded_of, session.is_reminded_this_turn) = (work, true);
        turn.link.inform("This session's work is not in the brain yet");
        Ok(Some(Note::new(&self.advice)))
    }

    async fn on_close(&self) {
        if self.host.is_read_only() || !self.host.is_trusted() {
            return;
        }
        let link = self.link.get().cloned().unwrap_or_default();
        match self.brain.aside(Brain::commit).await {
            Ok(Ok(true)) => link.inform("Committed .neo/brain"),
            Ok(Err(error)) => link.warn(format!("The brain is saved but not committed: {error}")),
            Ok(Ok(false)) | Err(_) => {}
        }
    }
}

impl Work {
    fn of(brain: &Brain, repo: &Repo) -> Self {
        let args = ["--untracked-files=all", "--", OUTSIDE_NEO];
        let (mut deleted, mut last_edit) = (HashSet::new(), None);
        for entry in repo.0.changed_paths(&args).unwrap_or_default() {
            let path = brain.root.join(entry);
            match disk::modified(&path) {
                Some(time) => last_edit = last_edit.max(Some(time)),
                None => deleted.extend([path]),
            }
        }
        Self { head: repo.ask("rev-parse", &["--verify", "--quiet", "HEAD"]), deleted, last_edit }
    }
}

/// The session's work, if there is some and the brain has not been written since it began.
fn unsaved(brain: &Brain, before: Option<&Work>) -> Option<Work> {
    brain.require().ok()?;
    let began = disk::modified(&brain.own(MARKER))?;
    if disk::files_under(&brain.folder()).iter().any(|file| disk::modified(file) > Some(began)) {
        return None;
    }
    let repo = brain.repository()?;
    let now = Work::of(brain, &repo);
    let has_deleted = |before: &Work| !now.deleted.is_subset(&before.deleted);
    let has_committed = |before: &Work| {
        let since =
            format!("--since=@{}", began.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs());
        let range =
            if before.head.is_empty() { "HEAD".into() } else { format!("{}..HEAD", before.head) };
        before.head != now.head
            && !repo.ask("rev-list", &["-1", &since, &range, "--", OUTSIDE_NEO]).is_empty()
    };
    let has_worked = now.last_edit > Some(began)
        || before.is_some_and(|before| has_deleted(before) || has_committed(before));
    (has_worked && repo.ask("check-ignore", &[".neo/brain/ACTIVE.md"]).is_empty()).then_some(now)
}
