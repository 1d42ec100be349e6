//! The project's files, listed and searched on threads of their own so that typing never waits.

use std::collections::{BinaryHeap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak, mpsc};
use std::thread;
use std::time::Duration;

use ignore::{WalkBuilder, WalkState};
use neo_workspace::git::Git;
use neo_workspace::{find_root, threads};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::fuzzy::{self, Rank};

const MAX_FILES: usize = 1_000_000;
const MAX_HITS: usize = 100;
/// How often the hits are brought up to date while files are still being listed.
const REFRESH: Duration = Duration::from_millis(40);

#[derive(Clone, Default)]
pub struct Found {
    /// `None` until the first answer.
    pub query: Option<String>,
    /// The best matches, and whether each has uncommitted changes.
    pub hits: Vec<(String, bool)>,
    pub total: usize,
    pub is_complete: bool,
}

/// Its threads end when it is dropped.
pub struct FileIndex {
    listing: Arc<Mutex<Listing>>,
    news: mpsc::Sender<News>,
    pub found: watch::Receiver<Found>,
}

enum News {
    Query(String),
    Modified(HashSet<String>),
    Listed,
}

#[derive(Default)]
struct Listing {
    files: Vec<File>,
    modified: HashSet<String>,
    is_complete: bool,
}

struct File {
    path: Box<str>,
    /// The path without letter case, where that differs.
    folded: Option<Box<str>>,
    is_modified: bool,
}

impl FileIndex {
    pub fn new(cwd: &Path, git: Git) -> Self {
        let listing = Arc::default();
        let (news, inbox) = mpsc::channel();
        let (publisher, found) = watch::channel(Found::default());
        // Not the runtime's threads, which it would wait for at exit.
        let spawn = |work: Box<dyn FnOnce() + Send>| drop(thread::Builder::new().spawn(work));
        let (sender, folder) = (news.clone(), cwd.to_owned());
        spawn(Box::new(move || drop(sender.send(News::Modified(modified(&folder, &git))))));
        let (sender, folder, shared) = (news.clone(), cwd.to_owned(), Arc::downgrade(&listing));
        spawn(Box::new(move || {
            walk(&folder, &shared);
            sender.send(News::Listed).ok();
        }));
        let shared = Arc::downgrade(&listing);
        spawn(Box::new(move || serve(&shared, &inbox, &publisher)));
        Self { listing, news, found }
    }

    /// Has the hits for `query` sent to `found`, now and whenever they change.
    pub fn follow(&self, query: &str) {
        self.news.send(News::Query(query.into())).ok();
    }

    /// The hits among the files that are listed so far.
    pub fn search(&self, query: &str) -> Found {
        search(&self.listing.lock(), query)
    }
}

fn serve(
    listing: &Weak<Mutex<Listing>>,
    inbox: &mpsc::Receiver<News>,
    publisher: &watch::Sender<Found>,
) {
    let (mut query, mut patience) = (None, REFRESH);
    loop {
        let first = inbox.recv_timeout(patience).ok();
        let Some(listing) = listing.upgrade() else { return };
        let mut listing = listing.lock();
        for news in first.into_iter().chain(inbox.try_iter()) {
            match news {
                News::Query(latest) => query = Some(latest),
                News::Modified(paths) => {
                    for file in &mut listing.files {
                        file.is_modified = paths.contains(&*file.path);
                    }
                    listing.modified = paths;
                }
                News::Listed => (listing.is_complete, patience) = (true, Duration::MAX),
            }
        }
        if let Some(query) = &query {
            publisher.send_replace(search(&listing, query));
        }
    }
}

fn walk(cwd: &Path, listing: &Weak<Mutex<Listing>>) {
    // An ignore file above the project, such as that of a home folder kept in git, is not its own.
    let is_in_git = find_root(cwd).join(".git").exists();
    let mut builder = WalkBuilder::new(cwd);
    builder.hidden(false).require_git(is_in_git).parents(is_in_git).threads(threads::cores());
    builder.filter_entry(|entry| entry.file_name() != ".git");
    builder.build_parallel().run(|| {
        Box::new(|entry| {
            let Some(listing) = listing.upgrade() else { return WalkState::Quit };
            let is_file =
                |entry: &ignore::DirEntry| entry.file_type().is_some_and(|kind| !kind.is_dir());
            let entry = entry.ok().filter(is_file);
            let path =
                entry.as_ref().and_then(|entry| entry.path().strip_prefix(cwd).ok()?.to_str());
            let Some(path) = path else { return WalkState::Continue };
            let folded = Some(fuzzy::fold(path)).filter(|folded| folded != path).map(Box::from);
            let Listing { files, modified, .. } = &mut *listing.lock();
            files.push(File { path: path.into(), folded, is_modified: modified.contains(path) });
            if files.len() < MAX_FILES { WalkState::Continue } else { WalkState::Quit }
        })
    });
}

/// Hits in the file's name come first, then modified files, then the closer and the shorter.
fn search(Listing { files, is_complete, .. }: &Listing, query: &str) -> Found {
    let wanted = fuzzy::fold(query.trim_start_matches("./"));
    let (mut best, mut total) = (BinaryHeap::new(), 0);
    for file in files {
        let path = file.folded.as_deref().unwrap_or(&file.path);
        let Some(in_path) = fuzzy::rank(&wanted, path) else { continue };
        let in_name = fuzzy::rank(&wanted, path.rsplit('/').next().unwrap_or(path));
        let (class, rank) = match (in_name, in_path) {
            (Some(rank), _) if rank <= Rank::Within => (0, rank),
            (_, rank) if rank <= Rank::Within => (1, rank),
            (Some(rank), _) => (2, rank),
            (None, rank) => (3, rank),
        };
        total += 1;
        let key = (class, !file.is_modified, rank, path.starts_with('.'), path.len(), &*file.path);
        if best.len() < MAX_HITS {
            best.push(key);
        } else if let Some(mut worst) = best.peek_mut().filter(|worst| key < **worst) {
            *worst = key;
        }
    }
    let hits = best.into_sorted_vec().into_iter().map(|(_, clean, .., path)| (path.into(), !clean));
    Found { query: Some(query.into()), hits: hits.collect(), total, is_complete: *is_complete }
}

/// The files under `cwd` with uncommitted changes, relative to it.
fn modified(cwd: &Path, git: &Git) -> HashSet<String> {
    let changed = git.at(cwd).and_then(|git| git.changed_paths(&["--untracked-files=no", "."]));
    let below = cwd.strip_prefix(find_root(cwd)).unwrap_or(cwd);
    let relative = |path: PathBuf| Some(path.strip_prefix(below).ok()?.to_str()?.into());
    changed.unwrap_or_default().into_iter().filter_map(relative).collect()
}
