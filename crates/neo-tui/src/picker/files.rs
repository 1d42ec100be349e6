//! The project's files, listed and searched on a thread of their own so that typing never waits.

use std::collections::{BinaryHeap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use neo_workspace::git::Git;
use tokio::sync::watch;

use super::fuzzy::{self, Rank};

const MAX_FILES: usize = 1_000_000;
const MAX_HITS: usize = 100;
/// How long the walk goes on before the hits so far are shown.
const WALK_SLICE: Duration = Duration::from_millis(40);

#[derive(Clone, Default)]
pub struct Found {
    /// `None` until the first answer.
    pub query: Option<String>,
    /// The best matches, and whether each has uncommitted changes.
    pub hits: Vec<(String, bool)>,
    pub total: usize,
    pub is_complete: bool,
}

/// The thread ends when this is dropped.
pub struct FileIndex {
    news: mpsc::Sender<News>,
    pub found: watch::Receiver<Found>,
}

enum News {
    Query(String),
    Modified(HashSet<String>),
}

struct File {
    path: Box<str>,
    /// The path without letter case, where that differs.
    folded: Option<Box<str>>,
    is_modified: bool,
}

impl FileIndex {
    pub fn new(cwd: PathBuf, git: Git) -> Self {
        let (news, inbox) = mpsc::channel();
        let (publisher, found) = watch::channel(Found::default());
        let (sender, folder) = (news.clone(), cwd.clone());
        // Not the runtime's threads, which it would wait for at exit.
        let spawn = std::thread::Builder::new;
        spawn().spawn(move || sender.send(News::Modified(modified(&folder, &git))).ok()).ok();
        spawn().spawn(move || serve(&cwd, &inbox, &publisher)).ok();
        Self { news, found }
    }

    pub fn search(&self, query: &str) {
        self.news.send(News::Query(query.into())).ok();
    }
}

fn serve(cwd: &Path, inbox: &mpsc::Receiver<News>, publisher: &watch::Sender<Found>) {
    let mut walk = walk(cwd).take(MAX_FILES).peekable();
    let (mut files, mut changed, mut query) = (Vec::<File>::new(), HashSet::new(), None);
    while !publisher.is_closed() {
        let awaited = if walk.peek().is_some() { None } else { inbox.recv().ok() };
        let slice = Instant::now();
        while let Some(path) = walk.next_if(|_| slice.elapsed() < WALK_SLICE) {
            let folded = Some(fuzzy::fold(&path)).filter(|folded| *folded != path).map(Box::from);
            files.push(File { is_modified: changed.contains(&path), path: path.into(), folded });
        }
        for news in awaited.into_iter().chain(inbox.try_iter()) {
            match news {
                News::Query(latest) => query = Some(latest),
                News::Modified(paths) => {
                    files
                        .iter_mut()
                        .for_each(|file| file.is_modified = paths.contains(&*file.path));
                    changed = paths;
                }
            }
        }
        if let Some(query) = &query {
            publisher.send_replace(Found {
                is_complete: walk.peek().is_none(),
                ..search(&files, query)
            });
        }
    }
}

fn walk(cwd: &Path) -> impl Iterator<Item = String> {
    let mut builder = ignore::WalkBuilder::new(cwd);
    builder.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    let files = builder
        .build()
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files.filter_map(move |entry| Some(entry.path().strip_prefix(cwd).ok()?.to_str()?.into()))
}

/// Hits in the file's name come first, then modified files, then the closer and the shorter.
fn search(files: &[File], query: &str) -> Found {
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
    Found { query: Some(query.into()), hits: hits.collect(), total, is_complete: false }
}

/// The files under `cwd` with uncommitted changes, relative to it.
fn modified(cwd: &Path, git: &Git) -> HashSet<String> {
    let changed = git.at(cwd).and_then(|git| git.changed_paths(&["--untracked-files=no", "."]));
    let below = cwd.strip_prefix(neo_workspace::find_root(cwd)).unwrap_or(cwd);
    let relative = |path: PathBuf| Some(path.strip_prefix(below).ok()?.to_str()?.into());
    changed.unwrap_or_default().into_iter().filter_map(relative).collect()
}
