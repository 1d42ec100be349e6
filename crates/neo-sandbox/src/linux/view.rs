//! The file system as commands see it, for as long as the real one keeps its shape.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use rustix::thread::move_into_link_name_space;

use super::landlock::{Abi, Grant, Ruleset};
use super::mounts::Mounts;
use super::namespaces::Namespaces;
use crate::layout::Layout;

/// The rest of `/dev` is closed, for reading too: root could read a whole disk there.
const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"];

pub(super) struct View {
    mounts: Option<OwnedFd>,
    rules: Ruleset,
    protected: Vec<PathBuf>,
    masked: Vec<PathBuf>,
    /// The files that mounts and rules are attached to. Both fall off a file that is replaced.
    attached: Vec<(PathBuf, Option<Stamp>)>,
    /// The folders whose entries were granted one by one.
    listed: Vec<(PathBuf, Option<Stamp>)>,
}

impl View {
    pub fn new(
        layout: &Layout,
        abi: Abi,
        namespaces: Option<&Namespaces>,
        protected: Vec<PathBuf>,
        masked: Vec<PathBuf>,
    ) -> io::Result<Self> {
        // Landlock cannot take back part of what it grants, so within a grant only a mount hides.
        let (inside, mut closed): (Vec<_>, Vec<_>) =
            layout.hidden.iter().cloned().partition(|path| layout.is_writable(path));
        closed.push("/dev".into());
        let attached = [&protected, &masked, &inside, &layout.writable, &layout.readable];
        let attached = attached.into_iter().flatten();
        let attached = attached.map(|path| (path.clone(), identity(path))).collect();

        let rules = Ruleset::for_files(abi)?;
        let mut listed = Vec::new();
        let closed: Vec<_> = closed.iter().map(PathBuf::as_path).collect();
        grant_all_but(&rules, Path::new("/"), &closed, &mut listed)?;
        for path in &layout.readable {
            rules.grant_path(path, Grant::Read)?;
        }
        for path in layout.writable.iter().map(PathBuf::as_path).chain(DEVICES.map(Path::new)) {
            rules.grant_path(path, Grant::ReadWrite)?;
        }

        let mut mounts = None;
        if let Some(namespaces) = namespaces {
            let built = Mounts::new(namespaces, layout, &protected, &[&*masked, &inside].concat())?;
            rules.grant(built.terminals, Grant::ReadWrite)?;
            mounts = Some(built.namespace);
        } else {
            rules.grant_path(Path::new("/dev/pts"), Grant::ReadWrite)?;
        }
        Ok(Self { mounts, rules, protected, masked, attached, listed })
    }

    pub fn is_current(&self, protected: &[PathBuf], masked: &[PathBuf]) -> bool {
        self.protected == protected
            && self.masked == masked
            && self.attached.iter().all(|(path, stamp)| identity(path) == *stamp)
            && self.listed.iter().all(|(path, stamp)| version(path) == *stamp)
    }

    /// Confines the calling process. Only makes system calls.
    pub fn enter(&self) -> io::Result<()> {
        if let Some(mounts) = &self.mounts {
            move_into_link_name_space(mounts.as_fd(), None)?;
        }
        self.rules.enforce()
    }
}

/// Grants reading below `path` except in `closed`, by granting the siblings of each folder on the
/// way there. A closed path stays closed even if it is created later.
fn grant_all_but(
    rules: &Ruleset,
    path: &Path,
    closed: &[&Path],
    listed: &mut Vec<(PathBuf, Option<Stamp>)>,
) -> io::Result<()> {
    let below: Vec<_> = closed.iter().copied().filter(|closed| closed.starts_with(path)).collect();
    if below.is_empty() {
        return rules.grant_path(path, Grant::Read);
    }
    if below.contains(&path) || !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return Ok(());
    }
    listed.push((path.to_owned(), version(path)));
    let mut entries: Vec<_> = match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        // A folder that cannot be listed may still be passed through, as some systems' `/home`.
        Err(_) => (below.iter().flat_map(|closed| closed.ancestors()))
            .filter(|step| step.parent() == Some(path))
            .map(Path::to_owned)
            .collect(),
    };
    entries.dedup();
    entries.iter().try_for_each(|entry| grant_all_but(rules, entry, &below, listed))
}

/// Inode numbers are soon given out again, so a time goes with them.
#[derive(PartialEq)]
enum Stamp {
    Born { inode: u64, at: SystemTime },
    Changed { inode: u64, at: (i64, i64) },
}

/// Differs once the path names another file, but not for mere changes inside a folder.
fn identity(path: &Path) -> Option<Stamp> {
    let found = path.metadata().ok()?;
    match found.created() {
        Ok(at) if found.is_dir() => Some(Stamp::Born { inode: found.ino(), at }),
        _ => Some(changed(&found)),
    }
}

fn version(path: &Path) -> Option<Stamp> {
    path.metadata().ok().as_ref().map(changed)
}

fn changed(found: &fs::Metadata) -> Stamp {
    Stamp::Changed { inode: found.ino(), at: (found.ctime(), found.ctime_nsec()) }
}
