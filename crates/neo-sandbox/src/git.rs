//! The parts of a repository that a commit needs, and those that decide what git runs.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use neo_workspace::read_text;

use crate::layout::may_be_file;

/// In a git directory: its settings, its hooks, and the file that says to look elsewhere for both.
const CONTROLS: [&str; 4] = ["config", "config.worktree", "hooks", REDIRECT];
const REDIRECT: &str = "commondir";
/// A repository's other folders, which are not worth searching.
const BULK: [&str; 7] = ["objects", "refs", "logs", "lfs", "rr-cache", "hooks", "info"];
/// How deep submodules may nest, counting each part of their names.
const MAX_DEPTH: usize = 16;

/// The folder that holds the objects and refs of the checkout at `root`.
///
/// A `.git` file can name any path and may have come with a download, so it is believed only if
/// the repository points back, as it does for linked worktrees and submodules.
pub(crate) fn common_dir(root: &Path) -> Option<PathBuf> {
    let entry = root.join(".git");
    if entry.symlink_metadata().ok()?.is_dir() {
        return Some(entry);
    }
    let git_dir = pointer(&entry, "gitdir:")?;
    let common = if pointer(&git_dir.join("gitdir"), "").is_some_and(|back| back == entry) {
        git_dir.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?.to_owned()
    } else {
        (checkout(&git_dir)? == root).then_some(git_dir)?
    };
    is_repository(&common).then_some(common)
}

/// The repository that a `.git` file in `root` names, believed or not. Git will obey its config.
pub(crate) fn named_dir(root: &Path) -> Option<PathBuf> {
    let git_dir = pointer(&root.join(".git"), "gitdir:")?;
    Some(pointer(&git_dir.join(REDIRECT), "").unwrap_or(git_dir)).filter(|dir| is_repository(dir))
}

/// Adds the controls of a repository, its worktrees and its submodules, existing or not.
/// Worktrees in `temp` are the commands' own, and theirs to remove.
pub(crate) fn add_controls(repository: &Path, temp: &Path, controls: &mut Vec<PathBuf>) {
    let worktrees = add_own_controls(repository, temp, controls);
    for dir in worktrees.into_iter().chain([repository.to_owned()]) {
        add_submodules(&dir.join("modules"), temp, 0, controls);
    }
}

/// A redirect in a repository's own directory, where git never writes one but would obey it.
pub(crate) fn is_stray_redirect(path: &Path) -> bool {
    path.ends_with(REDIRECT)
        && !path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
        && path.parent().is_some_and(|dir| {
            let is_worktree = dir.parent().is_some_and(|parent| parent.ends_with("worktrees"));
            !is_worktree && is_repository(dir)
        })
}

/// Returns the folders that the repository keeps for its worktrees.
fn add_own_controls(repository: &Path, temp: &Path, controls: &mut Vec<PathBuf>) -> Vec<PathBuf> {
    controls.extend(CONTROLS.map(|name| repository.join(name)));
    let worktrees = folders_in(&repository.join("worktrees"), controls);
    for worktree in &worktrees {
        let back = worktree.join("gitdir");
        // As written, since a command can turn the way to the user's worktree into a link.
        if read_text(&back).ok().flatten().is_some_and(|entry| Path::new(&entry).starts_with(temp))
        {
            continue;
        }
        controls.extend(["config.worktree", REDIRECT].map(|name| worktree.join(name)));
        controls.extend(pointer(&back, "").filter(|entry| may_be_file(entry)));
        controls.push(back);
    }
    worktrees
}

/// A submodule's name may have slashes, and a command could dress up a folder on the way as a
/// repository. So the search goes on inside those too.
fn add_submodules(dir: &Path, temp: &Path, depth: usize, controls: &mut Vec<PathBuf>) {
    for module in folders_in(dir, controls).into_iter().filter(|_| depth < MAX_DEPTH) {
        if is_repository(&module) {
            let entry = checkout(&module).map(|checkout| checkout.join(".git"));
            controls.extend(entry.filter(|entry| may_be_file(entry)));
            add_own_controls(&module, temp, controls);
        } else if is_repository(dir) && BULK.iter().any(|name| module.ends_with(name)) {
            continue;
        }
        add_submodules(&module, temp, depth + 1, controls);
    }
}

/// Judged by the one file that a confined command cannot take away.
fn is_repository(dir: &Path) -> bool {
    may_be_file(&dir.join("config"))
}

/// The `core.worktree` that git records for a submodule.
fn checkout(git_dir: &Path) -> Option<PathBuf> {
    pointer(&git_dir.join("config"), "worktree = ")
}

/// The path that follows `prefix` on a line of `file`, which may be relative to that file.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = read_text(file).ok()??;
    let target = text.lines().find_map(|line| line.trim().strip_prefix(prefix))?;
    let target = file.parent()?.join(target.trim());
    Some(target.canonicalize().unwrap_or(target))
}

/// A folder that cannot be listed may hold anything, so it becomes a control as a whole.
fn folders_in(dir: &Path, controls: &mut Vec<PathBuf>) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir);
    if entries.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
        controls.push(dir.to_owned());
    }
    let is_folder = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
    entries.into_iter().flatten().flatten().filter(is_folder).map(|entry| entry.path()).collect()
}
