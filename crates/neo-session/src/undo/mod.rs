//! Noting what each turn does to the workspace, so that it can be taken back.

mod changes;
mod rewind;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use neo_core::{
    Call, Effect, Event, Halt, Layer, Link, Outcome, Terms, Turn, Verdict, async_trait,
};
use tokio::sync::watch;

pub(crate) use changes::{Net, diffs, tally};
pub(crate) use rewind::some_of;
pub use rewind::{Conflicts, Rewind, Rewound, Scope, Target};

use crate::record::Changes;
use crate::snapshot::{Snapshot, SnapshotError, Version, lineage};
use crate::threads::{blocking, lock};
use crate::{Session, Snapshots};

const INDICATOR: &str = "changes";
/// How long a snapshot leaves the processor to the request, unless a call needs it sooner.
const HEAD_START: Duration = Duration::from_millis(50);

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
    may_have_changed: bool,
    /// A call ran that does not say which files it writes.
    may_have_changed_anything: bool,
    /// The paths that calls said they would write, and what was there first.
    written: BTreeMap<String, Option<Version>>,
    gap: Option<String>,
}

impl Undo {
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
        Watched {
            before,
            hold: Some(hold),
            may_have_changed: false,
            may_have_changed_anything: false,
            written: BTreeMap::new(),
            gap: None,
        }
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

    /// Notes what is at the paths that `call` is about to write.
    async fn note_originals(&self, call: &Call, before: Taken) -> Result<(), String> {
        self.snapshots.check_project().map_err(|error| error.to_string())?;
        // Until a command has run, the file as it is now is what the turn starts from.
        let has_run = self.with_turn(|turn| turn.may_have_changed_anything) == Some(true);
        let (undo, call, before) = (self.clone(), call.clone(), before.ok().filter(|_| has_run));
        let covered = blocking(move || undo.cover(&call, before.as_deref())).await?;
        for (path, version) in covered.versions {
            self.with_turn(|turn| *turn.written.entry(path).or_insert(version));
        }
        Ok(())
    }

    fn with_turn<R>(&self, change: impl FnOnce(&mut Watched) -> R) -> Option<R> {
        lock(&self.state).turn.as_mut().map(change)
    }

    /// Copies what is at the paths that `call` writes, unless `before` has it.
    fn cover(&self, call: &Call, before: Option<&Snapshot>) -> Result<Covered, String> {
        let mut covered = Covered { versions: Vec::new(), is_whole: true };
        for effect in &call.plan.effects {
            let path = match effect {
                Effect::Read { .. } => continue,
                Effect::Write { path } => self.snapshots.relative(path),
                _ => None,
            };
            covered.is_whole &= path.is_some();
            for path in path.iter().flat_map(|path| lineage(path)) {
                let version = match before.and_then(|before| before.get(path)) {
                    Some(version) => version,
                    None => self
                        .snapshots
                        .capture(path)
                        .map_err(|error| format!("{path} could not be copied first: {error}"))?,
                };
                covered.is_whole &= self.snapshots.content(version).is_some();
                covered.versions.push((path.to_owned(), version));
            }
        }
        Ok(covered)
    }

    /// What the turn changed. Looks at the whole workspace only if it has to.
    fn changes(&self, turn: Watched) -> Changes {
        let Watched { written, mut gap, .. } = turn;
        let before = turn.before.borrow().clone().and_then(Result::ok);
        let ends = before.filter(|_| turn.may_have_changed_anything).and_then(|before| {
            let after = self.snapshots.take().map_err(|error| gap = Some(error.to_string()));
            Some((before, after.ok()?))
        });
        let seen = ends.iter().flat_map(|(before, after)| before.paths().chain(after.paths()));
        let paths: BTreeSet<&String> = seen.chain(written.keys()).collect();
        let (before, after) = ends.as_ref().map(|(before, after)| (before, after)).unzip();
        let changed = paths.into_iter().filter_map(|path| {
            let old = written.get(path).copied().or_else(|| before?.get(path))?;
            let new = after.and_then(|after| after.get(path));
            let new = new.or_else(|| self.snapshots.capture(path).ok())?;
            (old != new).then(|| (path.clone(), old, new))
        });
        let files = changes::measure(&self.snapshots, &changed.collect::<Vec<_>>());
        self.snapshots.tidy().ok();
        let root = self.snapshots.root.clone();
        let unseen = before.iter().flat_map(|before| &before.skipped);
        let is_gone = |path: &&String| root.join(path).symlink_metadata().is_err();
        let lost = unseen.filter(is_gone).filter(|path| !written.contains_key(*path));
        Changes { lost: lost.cloned().collect(), root, files, gap }
    }

    fn warn_once(&self, link: &Link, reason: &str) {
        if !std::mem::replace(&mut lock(&self.state).has_warned, true) {
            link.warn(format!("Undo is unavailable for this turn: {reason}."));
        }
    }
}

struct Covered {
    versions: Vec<(String, Option<Version>)>,
    /// Whether that is all that the call changes, and all of it can be restored.
    is_whole: bool,
}

fn writes_unnamed_files(call: &Call) -> bool {
    let mut effects = call.plan.effects.iter();
    !effects.all(|effect| {
        matches!(effect, Effect::Read { .. } | Effect::Write { .. } | Effect::Connect { .. })
    })
}

fn writes_named_files(call: &Call) -> bool {
    call.plan.effects.iter().any(|effect| matches!(effect, Effect::Write { .. }))
}

#[async_trait]
impl Layer for Undo {
    async fn before_turn(&self, turn: Turn<'_>) {
        if std::mem::take(&mut lock(&self.state).shows_changes) {
            turn.link.emit(Event::Indicator { name: INDICATOR.into(), value: None });
        }
    }

    async fn before_request(&self, _: Turn<'_>) -> Result<(), Halt> {
        lock(&self.state).turn.get_or_insert_with(|| self.watch());
        Ok(())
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
        let (is_blind, is_named) = (writes_unnamed_files(call), writes_named_files(call));
        let mut gap = None;
        if (is_blind || is_named)
            && let Some(before) = self.snapshot().await
        {
            gap = before.as_ref().err().filter(|_| is_blind).map(SnapshotError::to_string);
            if is_named {
                gap = self.note_originals(call, before).await.err().or(gap);
            }
        }
        gap.iter().for_each(|reason| self.warn_once(link, reason));
        self.with_turn(|turn| {
            turn.may_have_changed |= !call.plan.only_reads();
            turn.may_have_changed_anything |= is_blind;
            turn.gap = turn.gap.take().or(gap);
        });
    }

    async fn after_turn(&self, _: &Outcome, turn: Turn<'_>) {
        let watched = lock(&self.state).turn.take();
        let Some(watched) = watched.filter(|turn| turn.may_have_changed) else { return };
        let undo = self.clone();
        let changes = blocking(move || undo.changes(watched)).await;
        changes.gap.iter().for_each(|reason| self.warn_once(turn.link, reason));
        if let Some(text) = tally(&changes.files) {
            lock(&self.state).shows_changes = true;
            turn.link.emit(Event::Indicator { name: INDICATOR.into(), value: Some(text) });
        }
        self.session.log().add_changes(changes);
    }
}
