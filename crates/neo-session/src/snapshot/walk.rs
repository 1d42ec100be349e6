//! Listing what a snapshot covers.
//!
//! The walk also notes what it leaves out. Otherwise a file that a turn merely stopped ignoring
//! would look new, and undoing that turn would delete it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use neo_workspace::threads;

use super::{SnapshotError, Snapshots, Stamp, room};

#[derive(Default)]
pub(super) struct Tree {
    /// Files, links and folders, in order.
    pub(super) found: Vec<(String, Stamp)>,
    pub(super) skipped: BTreeSet<String>,
}

struct Folder {
    /// Empty for the root.
    path: String,
    /// The ignore rules of the folders above, outermost first.
    rules: Vec<Arc<Gitignore>>,
}

impl Snapshots {
    pub(super) fn walk(&self) -> Result<Tree, SnapshotError> {
        let mut tree = Tree::default();
        let mut folders = vec![Folder { path: String::new(), rules: Vec::new() }];
        let mut bytes = 0;
        // A few folders at a time, so that a huge tree is given up on early.
        while !folders.is_empty() {
            let batch = folders.split_off(folders.len().saturating_sub(256));
            for (listed, inner) in threads::map(&batch, |folder| self.list(folder)) {
                let sizes = listed.found.iter().map(|(_, stamp)| stamp.size);
                bytes +=
                    sizes.filter(|size| *size <= self.limits.file_bytes).map(room).sum::<u64>();
                tree.found.extend(listed.found);
                tree.skipped.extend(listed.skipped);
                folders.extend(inner);
            }
            if tree.found.len() > self.limits.tree_files {
                return Err(SnapshotError::TooManyFiles(self.limits.tree_files));
            }
            if bytes > self.limits.tree_bytes {
                return Err(SnapshotError::TooLarge(self.limits.tree_bytes));
            }
        }
        if tree.skipped.contains("") {
            fs::read_dir(&self.root)?;
        }
        if tree.skipped.contains(".git") && tree.skipped.len() > 1 {
            tree.found.extend(self.tracked_but_ignored());
        }
        tree.found.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
        // Git also heeds the user's global rules, so it may name files that the walk has found.
        tree.found.dedup_by(|(left, _), (right, _)| left == right);
        Ok(tree)
    }

    /// What is in one folder, and the folders to look in next.
    fn list(&self, folder: &Folder) -> (Tree, Vec<Folder>) {
        let (mut tree, mut inner) = (Tree::default(), Vec::new());
        let location = self.root.join(&folder.path);
        let Ok(entries) = fs::read_dir(&location).and_then(Iterator::collect::<Result<Vec<_>, _>>)
        else {
            tree.skipped.insert(folder.path.clone());
            return (tree, inner);
        };
        let entries: Vec<_> = entries.iter().map(|entry| (entry.file_name(), entry)).collect();
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        // A nested repository's files are covered like any others, under its own rules.
        let mut rules = if has(".git") { Vec::new() } else { folder.rules.clone() };
        if has(".git") || has(".gitignore") {
            rules.extend(ignore_rules(&location).map(Arc::new));
        }

        for (name, entry) in &entries {
            let Some(name) = name.to_str() else { continue };
            let path = match folder.path.as_str() {
                "" => name.to_owned(),
                outer => [outer, "/", name].concat(),
            };
            let Ok(metadata) = entry.metadata() else {
                tree.skipped.insert(path);
                continue;
            };
            let location = location.join(name);
            let mut verdicts =
                rules.iter().rev().map(|rule| rule.matched(&location, metadata.is_dir()));
            let verdict = verdicts.find(|verdict| !verdict.is_none());
            if verdict.is_some_and(|verdict| verdict.is_ignore())
                || name == ".git"
                || (metadata.is_dir() && location == self.neo_home)
            {
                tree.skipped.insert(path);
                continue;
            }
            if metadata.is_dir() {
                inner.push(Folder { path: path.clone(), rules: rules.clone() });
            }
            tree.found.push((path, Stamp::from(&metadata)));
        }
        (tree, inner)
    }

    /// The files that the repository tracks although a rule ignores them, which git does not heed.
    fn tracked_but_ignored(&self) -> Vec<(String, Stamp)> {
        let args = ["--cached", "--ignored", "--exclude-standard"];
        let listing = self.git.at(&self.root).and_then(|git| git.paths("ls-files", &args));
        let stamped = listing.into_iter().flatten().filter_map(|path| {
            let path = self.relative(&self.root.join(path))?;
            self.stamp(&path).ok()?.map(|stamp| (path, stamp))
        });
        stamped.collect()
    }
}

fn ignore_rules(folder: &Path) -> Option<Gitignore> {
    let mut rules = GitignoreBuilder::new(folder);
    let files = [".git/info/exclude", ".gitignore"].map(|file| folder.join(file));
    for bytes in files.iter().filter(|file| file.is_file()).flat_map(fs::read) {
        // As in git, one line that makes no sense leaves the others in force.
        for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
            rules.add_line(None, line).ok();
        }
    }
    rules.build().ok()
}
