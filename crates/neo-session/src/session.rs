//! The session that an agent is saved to.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use neo_core::text::count;
use neo_core::{Agent, Conversation, Entry, Halt, Layer, Link, Status, Store, Turn, async_trait};
use parking_lot::{Mutex, MutexGuard};

use crate::history::History;
use crate::log::Log;
use crate::record::{Move, Position};
use crate::{Error, SessionId, Sessions, Summary, go};

/// An open log, which no other process can write. Clones share it.
#[derive(Clone)]
pub struct Session {
    log: Arc<Mutex<Log>>,
}

/// A session that was opened to carry on with.
pub struct Resumed {
    /// Where the rest of it is saved.
    pub session: Session,
    /// What was said so far, for [`Agent::resume`].
    pub conversation: Conversation,
    /// Its working directory, agent, model and effort.
    pub summary: Summary,
    /// Damage that the user has not been told of yet.
    pub warning: Option<String>,
}

impl Sessions {
    /// A new session in `cwd`. Nothing is written until it has an entry.
    pub fn create(&self, cwd: &Path) -> Session {
        let summary =
            Summary { cwd: cwd.into(), created_at: Timestamp::now(), ..Summary::default() };
        Session::new(Log::new(self, SessionId::random(), summary))
    }

    /// Opens a session. One of the Go implementation carries on in a new log of the same id.
    pub fn open(&self, id: &SessionId) -> Result<Resumed, Error> {
        let (mut log, history) = self.open_log(id)?;
        let warning = damage_warning(&history, &log.path());
        if log.summary.damaged != history.damaged.len() {
            log.summary.damaged = history.damaged.len();
            log.touch();
        }
        let died_in_call = has_unfinished_call(&history);
        let conversation = history.into_conversation();
        // The step that answers such a call goes on record, so that it stays as the model saw it.
        if let (true, Some(step)) = (died_in_call, conversation.messages().last()) {
            log.hold_entry(Cow::Owned(Entry::Message(step.clone())), false, Timestamp::now());
        }
        let summary = log.summary.clone();
        Ok(Resumed { session: Session::new(log), conversation, summary, warning })
    }

    fn open_log(&self, id: &SessionId) -> Result<(Log, History), Error> {
        if self.log_path(id).exists() { Log::open(self, id.clone()) } else { go::import(self, id) }
    }
}

impl Session {
    fn new(log: Log) -> Self {
        Self { log: Arc::new(Mutex::new(log)) }
    }

    /// The id under which it is saved, or will be once it has an entry.
    pub fn reserved_id(&self) -> SessionId {
        self.log().id.clone()
    }

    /// Has `agent` save its conversation, model and effort here.
    #[must_use]
    pub fn attach(&self, agent: Agent) -> Agent {
        let settings = Settings { session: self.clone(), link: OnceLock::new() };
        agent.store(Arc::new(self.clone())).layer(Arc::new(settings))
    }

    /// Has the session belong to `root` if its own folder is gone, so that it is found where its
    /// next turn runs.
    pub(crate) fn settle_in(&self, root: &Path) {
        let cwd = &mut self.log().summary.cwd;
        if !cwd.is_dir() {
            *cwd = root.into();
        }
    }

    pub(crate) fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock()
    }

    /// Saves this log, and writes to the other one from now on.
    pub(crate) fn switch_to(&self, other: Self) -> io::Result<()> {
        let mut log = self.log();
        log.flush()?;
        std::mem::swap(&mut *log, &mut *other.log());
        Ok(())
    }

    /// Starts afresh under the same id. The log keeps what was said, so this can be taken back.
    pub(crate) fn clear(&self) -> Result<(), Error> {
        let mut log = self.log();
        let mut history = log.history()?;
        if history.position.leaf.is_some() {
            let to = Position { leaf: None, since: history.next_id() };
            history.add(log.add_move(Move { to, redo: false }));
            log.follow(&history);
        }
        Ok(())
    }

    pub(crate) fn remember(&self, Status { origin, effort, .. }: Status) {
        let mut log = self.log();
        if (&log.summary.origin, log.summary.effort) != (&origin, effort) {
            (log.summary.origin, log.summary.effort) = (origin, effort);
            log.touch();
        }
    }
}

impl Store for Session {
    fn append(&self, entry: &Entry) -> io::Result<()> {
        let mut log = self.log();
        log.add_entry(entry);
        log.write()
    }

    fn flush(&self) -> io::Result<()> {
        self.log().flush()
    }

    fn id(&self) -> Option<String> {
        self.log().saved_id().map(SessionId::to_string)
    }
}

/// Notes the user's choice of model and effort, which entries do not carry.
struct Settings {
    session: Session,
    link: OnceLock<(Link, Status)>,
}

#[async_trait]
impl Layer for Settings {
    fn on_start(&self, link: &Link) {
        self.link.get_or_init(|| (link.clone(), link.status()));
    }

    async fn before_request(&self, turn: Turn<'_>) -> Result<(), Halt> {
        self.session.remember(turn.link.status());
        Ok(())
    }

    async fn on_close(&self) {
        // Merely opening a session, perhaps with a stand-in for its model, leaves it as it was.
        let Some((link, at_start)) = self.link.get() else { return };
        let status = link.status();
        if (&status.origin, status.effort) != (&at_start.origin, at_start.effort) {
            self.session.remember(status);
            self.session.flush().ok();
        }
    }
}

fn has_unfinished_call(history: &History) -> bool {
    let mut entries = history.branch().rev().map(|placed| &*placed.node.entry);
    let last = entries.find(|entry| !matches!(entry, Entry::Spend(_)));
    matches!(last, Some(Entry::Started { .. }))
}

fn damage_warning(history: &History, path: &Path) -> Option<String> {
    let new = history.damaged.get(history.summary.damaged..)?;
    let (first, records) = (new.first()?, count(new.len(), "damaged record", "damaged records"));
    let path = path.display();
    Some(format!("Skipped {records} in {path}, from line {first}; the rest is intact."))
}
