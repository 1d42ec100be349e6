//! Noting what a turn starts from, and working out what it changed. All of this blocks.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use neo_core::{Call, Effect};

use super::{Taken, Trail, Undo, changes, writes_named_files, writes_unnamed_files};
use crate::Error;
use crate::history::{CUT_SHORT, History, Unnoted};
use crate::record::{Baseline, Change, Changes};
use crate::snapshot::{Snapshot, Version, lineage};

pub(super) struct Covered {
    versions: Vec<(String, Option<Version>)>,
    /// Whether that is all that the call changes, and all of it can be restored.
    pub(super) is_whole: bool,
}

impl Undo {
    /// Extends `trail` by what `call` may be about to change, and returns what the log lacks of it.
    pub(super) fn prepare(
        &self,
        call: &Call,
        before: Option<Taken>,
        trail: &mut Trail,
        idle: &[Range<Timestamp>],
    ) -> Baseline {
        let mut news = Baseline { root: self.snapshots.root.clone(), ..Baseline::default() };
        if writes_named_files(call) {
            // Until a command has run, the file as it is now is what the turn starts from.
            let is_project = self.snapshots.check_project().map_err(|error| error.to_string());
            match is_project.and_then(|()| self.cover(call, trail.before.as_deref())) {
                Ok(covered) => news.written.extend(covered.versions),
                Err(reason) => news.gap = Some(reason),
            }
            let is_watched =
                |path| trail.before.is_some() || trail.baseline.written.contains_key(path);
            let watched = news.written.keys().filter(|path| is_watched(*path));
            let changed = watched.filter(|path| self.snapshots.changed_within(path, idle));
            trail.shared.extend(changed.cloned());
        }
        match before.filter(|_| writes_unnamed_files(call) && trail.before.is_none()) {
            Some(Ok(before)) => {
                // One that could not be saved is still named, and is found missing if it is needed.
                news.snapshot = Some(self.snapshots.save(&before).unwrap_or_default());
                trail.before = Some(before);
            }
            Some(Err(error)) => news.gap = news.gap.or(Some(error.to_string())),
            None => {}
        }
        trail.baseline.extend(news.clone());
        news
    }

    /// Copies what is at the paths that `call` writes, unless `before` has it.
    pub(super) fn cover(&self, call: &Call, before: Option<&Snapshot>) -> Result<Covered, String> {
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

    /// What a turn changed, in which no call ran at the `idle` times. Looks at the whole workspace
    /// only if it has to.
    pub(super) fn changes(&self, trail: Trail, idle: &[Range<Timestamp>]) -> Changes {
        let Baseline { root, snapshot, written, mut gap } = trail.baseline;
        let ends = trail.before.and_then(|before| {
            let after = self.snapshots.take().map_err(|error| gap = Some(error.to_string()));
            Some((before, after.ok()?))
        });
        let seen = ends.iter().flat_map(|(before, after)| before.differences(after));
        let paths: BTreeSet<&String> = seen.chain(written.keys()).collect();
        let (before, after) = ends.as_ref().map(|(before, after)| (before, after)).unzip();
        let changed = paths.into_iter().filter_map(|path| {
            let before = written.get(path).copied().or_else(|| before?.get(path))?;
            let after = after.and_then(|after| after.get(path));
            let after = after.or_else(|| self.snapshots.capture(path).ok());
            let after = after.filter(|after| *after != before)?;
            let unsure = trail.shared.contains(path) || self.snapshots.changed_within(path, idle);
            Some(Change { path: path.clone(), before, after, added: 0, removed: 0, unsure })
        });
        let files = changes::measure(&self.snapshots, &changed.collect::<Vec<_>>());
        snapshot.into_iter().for_each(|saved| self.snapshots.forget(saved));
        self.snapshots.tidy().ok();
        let unseen = before.iter().flat_map(|before| &before.skipped);
        let is_gone = |path: &&String| root.join(path).symlink_metadata().is_err();
        let lost = unseen.filter(is_gone).filter(|path| !written.contains_key(*path));
        Changes { lost: lost.cloned().collect(), root, files, gap }
    }

    /// Notes the changes of a turn in which the process died. Whatever changed after its last sign
    /// of life may be anyone's doing.
    pub(crate) fn catch_up(&self) {
        let Some(Unnoted { mut baseline, until }) = self.session.log().unnoted.take() else {
            return;
        };
        let changes = if baseline.root == self.snapshots.root {
            let before = baseline.snapshot.and_then(|saved| self.snapshots.load(saved));
            if baseline.snapshot.is_some() && before.is_none() {
                baseline.gap = Some(CUT_SHORT.into());
            }
            let trail = Trail { baseline, before: before.map(Arc::new), ..Trail::default() };
            self.changes(trail, &[until..Timestamp::MAX])
        } else {
            Changes { gap: Some(CUT_SHORT.into()), ..Changes::default() }
        };
        self.session.log().add_changes(changes);
    }

    /// All that the log holds, with no turn's changes left to note but a running one's.
    pub(crate) fn history(&self) -> Result<History, Error> {
        self.catch_up();
        self.session.log().history()
    }
}
