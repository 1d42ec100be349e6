//! The files under read-deny rules: found by one walk, then kept up to date by inotify.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::fs::{Access, access};
use rustix::io::Errno;

use crate::layout::{Layout, is_within, may_be_file, outermost};
use crate::rules::{Rule, strip_in_any_case};

/// Each costs a mount.
const MAX_FILES: usize = 10_000;

pub(super) struct Index {
    layout: Arc<Layout>,
    /// The covered files, and the folders that could not be searched for them.
    files: BTreeSet<PathBuf>,
    /// `None` once a change may have been missed, which calls for a new walk.
    watcher: Option<OwnedFd>,
    folders: HashMap<i32, PathBuf>,
}

impl Index {
    pub fn new(layout: Arc<Layout>) -> Self {
        Self { layout, files: BTreeSet::new(), watcher: None, folders: HashMap::new() }
    }

    pub fn files(&mut self) -> io::Result<impl Iterator<Item = PathBuf>> {
        let arrivals = self.arrivals().unwrap_or_else(|| {
            self.watcher = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
            self.folders.clear();
            self.starting_points()
        });
        self.walk(outermost(arrivals));
        self.files.retain(|path| may_be_file(path) || is_closed(path));
        if self.files.len() > MAX_FILES {
            let limit = format!("read-deny rules cover more than {MAX_FILES} files; narrow them");
            return Err(io::Error::other(limit));
        }
        Ok(self.files.iter().cloned())
    }

    fn starting_points(&self) -> Vec<PathBuf> {
        let wild = self.layout.rules.list.iter().filter(|rule| !rule.wild.is_empty());
        let bounded = wild.filter(|rule| !self.is_boundless(rule)).map(|rule| rule.base.clone());
        bounded.chain(self.layout.roots.iter().cloned()).collect()
    }

    /// Whether a rule would have the whole home or disk searched. It then applies in the roots.
    fn is_boundless(&self, rule: &Rule) -> bool {
        let surrounds = |root: &PathBuf| root.starts_with(&rule.base);
        rule.wild.contains("**") && self.layout.roots.iter().any(surrounds)
    }

    fn is_worth_entering(&self, folder: &Path) -> bool {
        let Layout { roots, rules, .. } = &*self.layout;
        let reaches = |rule: &Rule| match rule.rest_of(folder) {
            Some(_) if rule.wild.contains("**") => {
                !self.is_boundless(rule) || is_within(folder, roots)
            }
            Some(rest) => rest.iter().count() < rule.wild.split('/').count(),
            None => strip_in_any_case(&rule.base, folder).is_some(),
        };
        let leads_to_root = roots.iter().any(|root| root.starts_with(folder));
        leads_to_root
            || rules.cover(folder)
            || (!folder.ends_with(".git") && rules.list.iter().any(reaches))
    }

    fn walk(&mut self, starts: Vec<PathBuf>) {
        let with_kind = |path: PathBuf| Some((path.symlink_metadata().ok()?.file_type(), path));
        let mut pending: Vec<_> = starts.into_iter().filter_map(with_kind).collect();
        while let Some((kind, path)) = pending.pop() {
            if !kind.is_dir() {
                // Examples are committed, and git stops at a tracked file that is masked.
                if self.layout.rules.cover(&path) && !self.layout.rules.is_example(&path) {
                    self.files.insert(path);
                }
            } else if self.is_worth_entering(&path) {
                if is_closed(&path) {
                    self.files.insert(path);
                    continue;
                }
                self.watch(&path);
                let entries = fs::read_dir(path).into_iter().flatten().flatten();
                pending.extend(
                    entries.filter_map(|entry| Some((entry.file_type().ok()?, entry.path()))),
                );
            }
        }
    }

    fn watch(&mut self, folder: &Path) {
        let Some(watcher) = &self.watcher else { return };
        // A folder that was unreadable is announced again when its mode changes.
        let events = WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::ATTRIB;
        match inotify::add_watch(watcher, folder, events | WatchFlags::DONT_FOLLOW) {
            Ok(watch) => drop(self.folders.insert(watch, folder.to_owned())),
            Err(Errno::NOENT | Errno::ACCESS) => {}
            Err(_) => self.watcher = None,
        }
    }

    /// What has appeared since the last call, if that is known.
    fn arrivals(&mut self) -> Option<Vec<PathBuf>> {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut events = inotify::Reader::new(self.watcher.as_ref()?, &mut buffer);
        let mut arrivals = Vec::new();
        loop {
            let event = match events.next() {
                Ok(event) if !event.events().contains(ReadFlags::QUEUE_OVERFLOW) => event,
                Err(Errno::AGAIN) => return Some(arrivals),
                _ => return None,
            };
            if event.events().contains(ReadFlags::IGNORED) {
                self.folders.remove(&event.wd());
            } else if let (Some(folder), Some(name)) =
                (self.folders.get(&event.wd()), event.file_name())
            {
                arrivals.push(folder.join(OsStr::from_bytes(name.to_bytes())));
            }
        }
    }
}

fn is_closed(folder: &Path) -> bool {
    folder.is_dir() && access(folder, Access::READ_OK | Access::EXEC_OK) == Err(Errno::ACCESS)
}
