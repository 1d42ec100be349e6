//! A policy worked out into real paths, the same on every system.

use std::path::{Path, PathBuf};
use std::{fs, io};

use neo_workspace::{private, real_path, resolve};

use crate::rules::{Rule, Rules};
use crate::settings::Settings;
use crate::{Policy, git};

const NEO_CONTROLS: [&str; 2] = ["neo.yaml", ".neo/agents"];

pub(crate) struct Layout {
    /// The workspace and the added folders.
    pub roots: Vec<PathBuf>,
    /// All that may be written. None lies in another, so no command can swap one for a link.
    pub writable: Vec<PathBuf>,
    /// What may be neither read nor written, whether or not it exists.
    pub hidden: Vec<PathBuf>,
    /// Exceptions to `hidden`, for reading.
    pub readable: Vec<PathBuf>,
    pub rules: Rules,
    /// Outside sockets to look for by name.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub sockets: Vec<PathBuf>,
    pub network: bool,
    cwd: PathBuf,
    temp: PathBuf,
    repositories: Vec<PathBuf>,
}

impl Layout {
    pub fn new(policy: &Policy, settings: &Settings, temp: &Path) -> io::Result<Self> {
        let root = policy.root.canonicalize()?;
        let roots: Vec<_> = [root.clone()].into_iter().chain(real(&policy.added)).collect();
        let temp = temp.canonicalize()?;

        let mut writable = roots.clone();
        writable.extend(git::common_dir(&root));
        writable.extend(real(settings.caches()));
        writable.extend(real([&temp, Path::new("/dev/shm")]));
        writable.retain(|path| path.exists());
        let writable = outermost(writable);
        if writable.iter().any(|path| path.parent().is_none()) {
            return Err(io::Error::other("all of / would be writable; use `--mode trusted`"));
        }

        let repository = |root: &PathBuf| git::common_dir(root).or_else(|| git::named_dir(root));
        let repositories: Vec<_> = roots.iter().filter_map(repository).collect();
        for repository in repositories.iter().filter(|path| is_within(path, &writable)) {
            // Only what exists can be made read-only, and an empty folder of hooks means nothing.
            let _ = fs::create_dir(repository.join("hooks"));
        }

        let expand = |pattern: &String| Rule::expand(pattern, &roots, policy.home.as_deref());
        let rules = Rules::new(policy.unreadable.iter().flat_map(expand).collect())?;
        let named = rules.list.iter().filter(|rule| rule.wild.is_empty()).map(|rule| &rule.base);
        let mut hidden: Vec<_> = real(settings.credentials()).collect();
        // To add a credential folder by name is to open it.
        hidden.retain(|path| !roots.contains(path));
        if let Some(folder) = &policy.neo_home {
            // The first call's log would create it, and all rules would have to be made anew.
            let _ = private::create_dir(folder);
            hidden.push(real_path(folder));
        }
        hidden.extend(named.filter(|path| !is_within(path, &writable)).cloned());
        hidden.sort();
        hidden.dedup();

        // A project's skill folder may be a link to anywhere, so it opens nothing.
        let own = policy
            .readable
            .iter()
            .filter(|path| !path.starts_with(&policy.root) && !is_within(path, &writable));
        Ok(Self {
            readable: real(own).filter(|path| !hidden.contains(path)).collect(),
            sockets: real(settings.sockets()).collect(),
            network: policy.network,
            cwd: policy.cwd.canonicalize().unwrap_or(root),
            temp,
            roots,
            writable,
            hidden,
            rules,
            repositories,
        })
    }

    pub fn is_writable(&self, path: &Path) -> bool {
        is_within(path, &self.writable)
    }

    pub fn is_unreadable(&self, path: &Path) -> bool {
        let opens = |hidden: &PathBuf| {
            let mut open = self.readable.iter().chain(&self.writable);
            open.any(|open| open.starts_with(hidden) && path.starts_with(open))
        };
        self.hidden.iter().any(|hidden| path.starts_with(hidden) && !opens(hidden))
            || self.rules.cover(path)
    }

    /// The paths, existing or not, through which a command could have git or Neo act for it later.
    pub fn protected(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        let mut repositories = self.repositories.clone();
        for root in &self.roots {
            let entry = root.join(".git");
            match entry.symlink_metadata() {
                Ok(found) if !found.is_dir() => paths.push(entry),
                Ok(_) if !repositories.contains(&entry) => repositories.push(entry),
                _ => {}
            }
        }
        for repository in &repositories {
            git::add_controls(repository, &self.temp, &mut paths);
        }
        for folder in self.roots.iter().chain([&self.cwd]) {
            paths.extend(NEO_CONTROLS.map(|name| folder.join(name)));
        }
        paths.retain(|path| self.is_writable(path));
        paths.sort();
        paths.dedup();
        paths
    }

    /// Where each protected path that does not exist would come to be.
    pub fn missing(&self) -> Vec<PathBuf> {
        let missing =
            self.protected().into_iter().filter(|path| matches!(path.try_exists(), Ok(false)));
        // The writable folders are real paths, so only a step below one can be a link.
        let has_link = |path: &Path| self.anchors(path).any(Path::is_symlink);
        missing
            .filter_map(|path| if has_link(&path) { resolve(&path).ok() } else { Some(path) })
            .collect()
    }

    /// What must not be renamed or removed if `path` is to stay where it is: itself, and the
    /// folders and links that lead to it.
    pub fn anchors<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Path> {
        path.ancestors().take_while(|step| step.parent().is_some_and(|dir| self.is_writable(dir)))
    }
}

pub(crate) fn is_within(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

/// A command can close a folder for one look and open it again, so what cannot be seen counts.
pub(crate) fn may_be_file(path: &Path) -> bool {
    let unseen = |error: io::Error| error.kind() == io::ErrorKind::PermissionDenied;
    path.metadata().map_or_else(unseen, |found| found.is_file())
}

pub(crate) fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup_by(|path, earlier| path.starts_with(earlier));
    paths
}

fn real(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> impl Iterator<Item = PathBuf> {
    paths.into_iter().map(|path| real_path(path.as_ref()))
}
