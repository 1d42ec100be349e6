//! Keeping the copies of all workspaces within their limit.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use super::objects::Digest;
use super::{Snapshots, open_lock, parse_index, room};

/// The room that a workspace's copies took when they were last counted.
fn recorded_size(folder: &Path) -> Option<u64> {
    fs::read_to_string(folder.join("size")).ok()?.parse().ok()
}

impl Snapshots {
    /// Counts the copies made outside a snapshot, and makes room for them.
    pub(crate) fn tidy(&self) -> io::Result<()> {
        if self.uncounted_bytes.load(Ordering::Relaxed) == 0 {
            return Ok(());
        }
        let _lock = self.lock()?;
        self.settle_size(self.counted_size())
    }

    /// The room that this workspace's copies take, less those that are still uncounted.
    pub(super) fn counted_size(&self) -> u64 {
        let uncounted = self.uncounted_bytes.load(Ordering::Relaxed);
        recorded_size(&self.folder)
            .unwrap_or_else(|| measure(&self.folder).saturating_sub(uncounted))
    }

    /// Records this workspace's size, after pruning if need be. The caller holds the lock.
    pub(super) fn settle_size(&self, counted: u64) -> io::Result<()> {
        let added = self.uncounted_bytes.swap(0, Ordering::Relaxed);
        let mut size = counted + added;
        if added > 0 {
            size = self.prune(size)?;
        }
        fs::write(self.folder.join("size"), size.to_string())
    }

    /// Drops the workspaces that were used longest ago, and then this one's oldest copies.
    fn prune(&self, mut size: u64) -> io::Result<u64> {
        let mut others = oldest_first(&self.neo_home.join("snapshots"));
        others.retain(|(folder, _)| *folder != self.folder);
        let size_of = |folder| recorded_size(folder).unwrap_or_else(|| measure(folder));
        let sizes: Vec<u64> = others.iter().map(|(folder, _)| size_of(folder)).collect();
        let mut total = size + sizes.iter().sum::<u64>();
        if total <= self.limits.total_bytes {
            return Ok(size);
        }
        // Well under the limit, so that the next snapshot need not prune again.
        let goal = self.limits.total_bytes / 4 * 3;
        for ((folder, _), other_size) in others.iter().zip(sizes) {
            if total > goal
                && let Ok(lock) = open_lock(folder)
                && lock.try_lock().is_ok()
            {
                // With its index gone first, no file counts as copied when its copy is not there.
                fs::remove_file(folder.join("index")).ok();
                fs::remove_dir_all(folder)?;
                total -= other_size;
            }
        }
        let index = fs::read(self.folder.join("index")).unwrap_or_default();
        let current: HashSet<Digest> =
            parse_index(&index).iter().map(|(_, seen)| seen.version.hash).collect();
        for (object, metadata) in oldest_first(&self.folder.join("objects")) {
            let hash = object.file_name().and_then(|name| Digest::parse(name.to_str()?));
            if total > goal && !hash.is_some_and(|hash| current.contains(&hash)) {
                fs::remove_file(object)?;
                total = total.saturating_sub(room(metadata.len()));
                size = size.saturating_sub(room(metadata.len()));
            }
        }
        Ok(size)
    }
}

fn measure(folder: &Path) -> u64 {
    oldest_first(&folder.join("objects")).iter().map(|(_, metadata)| room(metadata.len())).sum()
}

fn oldest_first(folder: &Path) -> Vec<(PathBuf, Metadata)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> =
        entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
    found.sort_by_key(|(_, metadata)| metadata.modified().ok());
    found
}
