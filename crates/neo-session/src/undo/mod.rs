//! Noting what each turn does to the workspace, so that it can be taken back.

mod changes;
mod note;
mod rewind;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use jiff::Timestamp;
use neo_core::{Call, Effect, Halt, Layer, Link, Outcome, Terms, Turn, Verdict, async_trait};
use neo_workspace::threads::blocking;
use parking_lot::Mutex;
use tokio::sync::watch;

pub(crate) use changes::{Net, diffs, tally};
pub(crate) use rewind::some_of;
pub use rewind::{Conflicts, Rewind, Rewound, Scope, Target};

use crate::record::Baseline;
use crate::snapshot::{Snapshot, SnapshotError};
use crate::{Session, Snapshots};

const INDICATOR: &str = "changes";
/// How long a snapshot leaves the processor to the request, unless a call needs it sooner.
const HEAD_START: Duration = Duration::from_millis(50);
/// How long the user waits for a snapshot before being told why.
const PATIENCE: Duration = Duration::from_millis(300);

type Taken = Result<Arc<Snapshot>, SnapshotError>;

/// The layer that makes turns undoable, and the way to undo them. Clones share their state.
#[derive(Clone)]
pub struct Undo {
    pub(crate) session: Session,
    pub(crate) snapshots: Snapshots,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// `None` until the model is asked, so that a command of the user's own is left out.
    turn: Option<Watched>,
    shows_changes: bool,
    has_warned: bool,
}

/// What is known of the turn in progress.
struct Watched {
    before: watch::Receiver<Option<Taken>>,
    /// Dropping this has that snapshot begin at once.
    hold: Option<mpsc::Sender<()>>,
    /// `None` until a call may have changed something.
    trail: Option<Trail>,
    /// Since when Neo has only been waiting, for the model or for an approval.
    idle_since: Option<Timestamp>,
    /// The earlier such times.
    idle: Vec<Range<Timestamp>>,
}

/// What a turn's changes are worked out from.
#[derive(Clone, Default)]
struct Trail {
    baseline: Baseline,
    /// The workspace as the turn found it, once a call has run that does not name its files.
    before: Option<Arc<Snapshot>>,
    /// The files that someone else changed during the turn, and that a call then wrote.
    shared: BTreeSet<String>,
}

impl Watched {
    fn end_idleness(&mut self) {
        self.idle.extend(self.idle_since.take().map(|since| since..Timestamp::now()));
    }
}

impl Undo {
    /// The name of the indicator that shows while a turn waits for a snapshot.
    pub const WAITING: &str = "snapshot";

    /// Notes changes in `session`, and keeps the files' contents in `snapshots`.
    pub fn new(session: Session, snapshots: Snapshots) -> Self {
        Self { session, snapshots, state: Arc::default() }
    }

    /// Begins the turn's snapshot. A thread of its own, unlike one of the runtime's, never holds
    /// up the end of the process.
    fn watch(&self) -> Watched {
        let ((sender, before), (hold, held)) = (watch::channel(None), mpsc::channel());
        let snapshots = self.snapshots.clone();
        let take = move || {
            held.recv_timeout(HEAD_START).ok();
            sender.send(Some(snapshots.take().map(Arc::new))).ok();
        };
        std::thread::Builder::new().spawn(take).ok();
        Watched { before, hold: Some(hold), trail: None, idle_since: None, idle: Vec::new() }
    }

    /// Waits for the turn's snapshot; `None` outside a turn.
    async fn snapshot(&self) -> Option<Taken> {
        let mut before = self.with_turn(|turn| {
            turn.hold = None;
            turn.before.clone()
        })?;
        let taken = before.wait_for(Option::is_some).await.map(|taken| taken.clone());
        taken.unwrap_or_else(|error| Some(Err(std::io::Error::other(error).into())))
    }

    fn with_turn<R>(&self, change: impl FnOnce(&mut Watched) -> R) -> Option<R> {
        self.state.lock().turn.as_mut().map(change)
    }

    fn warn_once(&self, link: &Link, reason: &str) {
        if !std::mem::replace(&mut self.state.lock().has_warned, true) {
            link.warn(format!("Undo is unavailable for this turn: {reason}."));
        }
    }
}

/// Waits for `work`, and says what for if that takes a while.
async fn explaining<T>(link: &Link, work: impl Future<Output = T>) -> T {
    struct Shown<'a>(&'a Link);
    impl Shown<'_> {
        fn set(&self, value: Option<String>) {
            self.0.indicate(Undo::WAITING, value);
        }
    }
    impl Drop for Shown<'_> {
        fn drop(&mut self) {
            self.set(None);
        }
    }

    let mut work = std::pin::pin!(work);
    if let Ok(output) = tokio::time::timeout(PATIENCE, &mut work).await {
        return output;
    }
    let shown = Shown(link);
    shown.set(Some("taking a snapshot for undo".into()));
    work.await
}

fn writes_unnamed_files(call: &Call) -> bool {
    let mut effects = call.plan.effects.iter();
    !effects.all(|effect| {
        matches!(effect, Effect::Read { .. } | Effect::Write { .. } | Effect::Connect { .. })
    })
}

fn writes_named_files(call: &Call) -> bool {
    call.plan.writes().next().is_some()
}

#[async_trait]
impl Layer for Undo {
    async fn before_turn(&self, turn: Turn<'_>) {
        if std::mem::take(&mut self.state.lock().shows_changes) {
            turn.link.indicate(INDICATOR, None);
        }
        self.session.settle_in(&self.snapshots.root);
        if self.session.log().unnoted.is_some() {
            let undo = self.clone();
            explaining(turn.link, blocking(move || undo.catch_up())).await;
        }
    }

    async fn before_request(&self, _: Turn<'_>) -> Result<(), Halt> {
        let mut state = self.state.lock();
        state.turn.get_or_insert_with(|| self.watch()).idle_since = Some(Timestamp::now());
        Ok(())
    }

    fn after_reply(&self, _: Turn<'_>) {
        self.with_turn(Watched::end_idleness);
    }

    async fn judge(&self, call: &Call, terms: &mut Terms) -> Verdict {
        if writes_named_files(call) && self.with_turn(|_| ()).is_some() {
            let (undo, call) = (self.clone(), call.clone());
            let covered = blocking(move || undo.cover(&call, None)).await;
            terms.undoable = covered.is_ok_and(|covered| covered.is_whole);
        }
        Verdict::Allow
    }

    async fn before_call(&self, call: &Call, link: &Link) {
        if call.plan.only_reads() || self.with_turn(|_| ()).is_none() {
            return;
        }
        let needs_snapshot = writes_unnamed_files(call) || writes_named_files(call);
        let before = if needs_snapshot { explaining(link, self.snapshot()).await } else { None };
        let so_far = self.with_turn(|turn| {
            turn.end_idleness();
            (turn.trail.clone().unwrap_or_default(), turn.idle.clone())
        });
        let (mut trail, idle) = so_far.unwrap_or_default();
        let (undo, call) = (self.clone(), call.clone());
        let prepare = move || (undo.prepare(&call, before, &mut trail, &idle), trail);
        let (news, trail) = blocking(prepare).await;
        news.gap.iter().for_each(|reason| self.warn_once(link, reason));
        self.with_turn(|turn| turn.trail = Some(trail));
        self.session.log().add_baseline(news);
    }

    async fn after_turn(&self, _: &Outcome, turn: Turn<'_>) {
        let watched = self.state.lock().turn.take();
        let Some(Watched { trail: Some(trail), idle, .. }) = watched else { return };
        let undo = self.clone();
        let changes = explaining(turn.link, blocking(move || undo.changes(trail, &idle))).await;
        changes.gap.iter().for_each(|reason| self.warn_once(turn.link, reason));
        if let Some(text) = tally(&changes.files) {
            self.state.lock().shows_changes = true;
            turn.link.indicate(INDICATOR, Some(text));
        }
        self.session.log().add_changes(changes);
    }
}
