//! What has been pushed.
//!
//! Git's own record is read, since a command line and its exit code say too little: the push may
//! be a dry run, be refused behind a pipe, or name another branch.

use std::fmt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use neo_workspace::git::Git;

const MAX_BRANCHES: usize = 4;

pub(super) struct Push {
    /// The full id.
    pub(super) commit: String,
    /// Such as `origin/main`.
    pub(super) branch: String,
}

impl fmt::Display for Push {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.7} on {}", self.commit, self.branch)
    }
}

/// The latest push to each branch from `start` on. Blocks.
pub(super) fn since(git: &Git, root: &Path, start: SystemTime) -> Vec<Push> {
    let args = ["--walk-reflogs", "--remotes", "-50", "--date=unix", "--format=%H %gD %gs"];
    let log = git.at(root).and_then(|repository| repository.text("log", &args));
    let start = start.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let parse = |line: &str| {
        let (commit, entry) =
            line.strip_suffix("} update by push")?.split_once(" refs/remotes/")?;
        let (branch, time) = entry.rsplit_once("@{")?;
        // Git's clock counts whole seconds, and may lag behind ours.
        let is_new = time.parse::<u64>().ok()?.saturating_add(1) >= start;
        (is_new && !branch.ends_with("/HEAD"))
            .then(|| Push { commit: commit.into(), branch: branch.into() })
    };
    let mut pushes: Vec<Push> = Vec::new();
    for push in log.unwrap_or_default().lines().filter_map(parse) {
        if pushes.len() < MAX_BRANCHES && !pushes.iter().any(|later| later.branch == push.branch) {
            pushes.push(push);
        }
    }
    pushes
}
