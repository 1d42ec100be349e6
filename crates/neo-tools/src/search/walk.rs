//! Visiting the files of a tree in parallel, as git sees it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use globset::{GlobBuilder, GlobSet};
use ignore::{DirEntry, WalkBuilder, WalkState};
use neo_core::text::count;
use neo_core::{BoxError, Link};
use neo_workspace::{Workspace, find_root};

/// A glob, tried on a path relative to each of a few folders.
pub(super) struct Pattern {
    matcher: GlobSet,
    bases: Vec<PathBuf>,
}

impl Pattern {
    pub(super) fn new(glob: &str, bases: &[&Path]) -> Result<Self, BoxError> {
        let build = |glob: &str| {
            let mut builder = GlobBuilder::new(glob.trim_start_matches("./"));
            builder.literal_separator(true).empty_alternates(true).build()
        };
        // Brackets may also be part of a name, as in the `app/[id]/page.tsx` of web frameworks.
        let literal = glob.contains(']').then(|| build(&glob.replace('[', r"\[")).ok()).flatten();
        let matcher = (build(glob).or_else(|error| literal.clone().ok_or(error)))
            .and_then(|glob| GlobSet::new([glob].into_iter().chain(literal)))
            .map_err(|error| format!("Invalid glob: {error}."))?;
        let mut bases: Vec<PathBuf> = bases.iter().map(PathBuf::from).collect();
        bases.dedup();
        Ok(Self { matcher, bases })
    }

    pub(super) fn matches(&self, path: &Path) -> bool {
        let mut relative = self.bases.iter().filter_map(|base| path.strip_prefix(base).ok());
        relative.any(|path| self.matcher.is_match(path))
    }
}

pub(super) struct Walk<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) scope: &'a Path,
    pub(super) max_depth: Option<usize>,
    pub(super) link: &'a Link,
}

impl Walk<'_> {
    /// Shows each file and symlink to one of the visitors, of which each thread has its own.
    /// Returns a note for the model if some folder could not be listed.
    pub(super) fn run<V: FnMut(&DirEntry) + Send>(
        &self,
        visitor: impl Fn() -> V,
    ) -> Option<String> {
        let is_in_git = find_root(self.scope).join(".git").exists();
        let mut builder = WalkBuilder::new(self.scope);
        builder
            .hidden(false)
            .git_global(false)
            .require_git(is_in_git)
            .parents(is_in_git)
            .max_depth(self.max_depth)
            .filter_entry(|entry| entry.file_name() != ".git");
        let (found_any, mut unreadable) = self.pass(&builder, &visitor);
        // A folder that was asked for by name is searched even if all that it holds is ignored.
        if !found_any && self.scope != self.workspace.root() {
            (_, unreadable) = self.pass(builder.standard_filters(false), &visitor);
        }
        let folders = count(unreadable, "folder", "folders");
        (unreadable > 0).then(|| format!("{folders} could not be listed."))
    }

    fn pass<V: FnMut(&DirEntry) + Send>(
        &self,
        builder: &WalkBuilder,
        visitor: &impl Fn() -> V,
    ) -> (bool, usize) {
        let (found_any, unreadable) = (&AtomicBool::new(false), &AtomicUsize::new(0));
        builder.build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                match entry {
                    Ok(entry) if entry.file_type().is_some_and(|kind| !kind.is_dir()) => {
                        found_any.store(true, Relaxed);
                        visit(&entry);
                    }
                    Err(error) if error.is_io() => drop(unreadable.fetch_add(1, Relaxed)),
                    _ => {}
                }
                if self.link.is_cancelled() { WalkState::Quit } else { WalkState::Continue }
            })
        });
        (found_any.load(Relaxed), unreadable.load(Relaxed))
    }
}
