//! Measuring, combining and showing changes to files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use neo_core::Diff;
use neo_core::text::count;
use neo_workspace::threads;

use crate::Snapshots;
use crate::record::{Change, Changes};

/// Several sets of changes taken together.
#[derive(Default)]
pub(crate) struct Net<'a> {
    files: BTreeMap<&'a str, Change>,
    /// The files that someone else may have changed too, between two of the sets or during one.
    pub(crate) shared: BTreeSet<&'a str>,
    /// Ignored files and folders that were deleted.
    pub(crate) lost: BTreeSet<&'a str>,
    /// Why some changes are not known.
    pub(crate) gaps: BTreeSet<String>,
}

impl<'a> Net<'a> {
    pub(crate) fn of(sets: &'a [Changes], root: &Path) -> Self {
        let mut net = Self::default();
        net.prepend(sets, root);
        net
    }

    /// Takes in sets that came before all those taken in so far.
    pub(crate) fn prepend(&mut self, sets: &'a [Changes], root: &Path) {
        for set in sets.iter().rev() {
            self.gaps.extend(set.gap.clone());
            if set.root != root && !set.files.is_empty() {
                self.gaps.insert(format!("they were made in {}", set.root.display()));
                continue;
            }
            self.lost.extend(set.lost.iter().map(String::as_str));
            for earlier in &set.files {
                self.shared.extend(earlier.unsure.then_some(earlier.path.as_str()));
                let Some(later) = self.files.get_mut(earlier.path.as_str()) else {
                    self.files.insert(&earlier.path, earlier.clone());
                    continue;
                };
                if later.before != earlier.after {
                    self.shared.insert(&earlier.path);
                }
                later.before = earlier.before;
            }
        }
    }

    /// The paths that ended up other than they began, in order. Line counts are the last set's.
    pub(crate) fn changes(&self) -> impl Iterator<Item = &Change> {
        self.files.values().filter(|change| change.before != change.after)
    }
}

/// Such as `2 files +14 -3`; `None` if no file changed.
pub(crate) fn tally<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Option<String> {
    let (mut files, mut added, mut removed) = (BTreeSet::new(), 0usize, 0usize);
    for change in changes.into_iter().filter(|change| change.is_of_file()) {
        files.insert(&change.path);
        added = added.saturating_add(change.added);
        removed = removed.saturating_add(change.removed);
    }
    let text = format!("{} +{added} -{removed}", count(files.len(), "file", "files"));
    (!files.is_empty()).then_some(text)
}

/// The same changes, with their lines counted.
pub(super) fn measure(snapshots: &Snapshots, changes: &[Change]) -> Vec<Change> {
    threads::map(changes, |change| {
        change.before.iter().for_each(|version| snapshots.renew(*version));
        let Diff { added, removed, .. } = diff(snapshots, change);
        Change { added, removed, ..change.clone() }
    })
}

/// The changes to files, line by line.
pub(crate) fn diffs(snapshots: &Snapshots, net: &Net<'_>) -> Vec<Diff> {
    let changes: Vec<&Change> = net.changes().filter(|change| change.is_of_file()).collect();
    threads::map(&changes, |change| diff(snapshots, change))
}

/// It has no hunks if either side is binary, or has no copy.
fn diff(snapshots: &Snapshots, change: &Change) -> Diff {
    let text =
        |version| snapshots.content(version).filter(|bytes| memchr::memchr(0, bytes).is_none());
    let (old, new) = text(change.before).zip(text(change.after)).unwrap_or_default();
    neo_workspace::diff::between(change.path.clone(), &old, &new, &[])
}
