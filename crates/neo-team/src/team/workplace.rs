//! Where a member does a task, and what becomes of the changes that it makes there.

use std::collections::HashSet;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use neo_core::BoxError;
use neo_core::text::one_line;
use neo_workspace::threads::try_blocking;

use super::Team;
use super::checkout::{Sealed, Worktree};
use super::minder::Minder;
use super::report::list;
use super::stage::Changes;
use crate::Happening;
use crate::scope::Scope;

pub(super) struct Workplace {
    team: Arc<Team>,
    task: usize,
    pub(super) minder: Arc<Minder>,
    worktree: Option<Arc<Worktree>>,
    /// Whether all of the worktree's work has reached the project.
    is_all_in: bool,
    /// What its commands changed outside its scope.
    strays: Vec<String>,
    /// Folders in its worktree that belong to other repositories.
    foreign: Vec<String>,
    /// Git-ignored files that its commands left in its worktree.
    ignored: Vec<String>,
}

impl Workplace {
    /// A worktree of the project as it has stood since `begun`, or else the project's own folder.
    pub(super) async fn open(
        team: &Arc<Team>,
        task: usize,
        begun: Instant,
    ) -> Result<Self, BoxError> {
        let worktree = make_worktree(team, task, begun).await?;
        let root = worktree.as_ref().map_or(&*team.settings.root, |worktree| worktree.path());
        let minder = Minder::new(team.clone(), team.owner(task), root.into());
        let (team, [strays, foreign, ignored]) = (team.clone(), Default::default());
        Ok(Self { team, task, minder, worktree, is_all_in: false, strays, foreign, ignored })
    }

    pub(super) fn worktree(&self) -> Option<&Path> {
        self.worktree.as_deref().map(Worktree::path)
    }

    /// Ends the task's work here, and says what of it is not as it should be.
    pub(super) async fn clear_up(mut self) -> Vec<String> {
        self.leave().await;
        let remarks = [
            ("changed outside its scope", self.strays),
            ("not merged, as part of another repository", self.foreign),
            ("not merged, as git ignores them", self.ignored),
        ];
        let remarks = remarks.into_iter().filter(|(_, paths)| !paths.is_empty());
        remarks.map(|(remark, paths)| format!("{remark}: {}", list(&paths))).collect()
    }

    /// Merges a worktree's work into the project, and returns the files in the way.
    pub(super) async fn deliver(&mut self) -> Result<Vec<String>, BoxError> {
        let Some((sealed, checkout)) = self.seal().await?.zip(self.team.checkout.clone()) else {
            return Ok(Vec::new());
        };
        let is_all = sealed.is_all();
        let Sealed { changes, foreign, ignored, .. } = sealed;
        (self.foreign, self.ignored) = (shown(&foreign), shown(&ignored));
        let scope = self.team.scope(self.team.owner(self.task));
        let files = self.account_for(&changes.files, scope.as_ref());
        let conflicts = try_blocking(move || checkout.deliver(changes, scope.as_ref())).await?;
        let conflicts = shown(&conflicts);
        self.is_all_in = is_all && conflicts.is_empty() && self.strays.is_empty();
        let files = if conflicts.is_empty() { files } else { Vec::new() };
        let merge = Happening::Merge { task: self.task + 1, files, conflicts: conflicts.clone() };
        self.team.recorder.note(self.minder.name(), merge);
        Ok(conflicts)
    }

    async fn seal(&self) -> Result<Option<Sealed>, BoxError> {
        let Some((worktree, checkout)) = self.worktree.clone().zip(self.team.checkout.clone())
        else {
            return Ok(None);
        };
        let written = self.minder.state.lock().written.clone();
        let subject = one_line(&self.team.template.tasks[self.task].subject, 72);
        try_blocking(move || checkout.seal(&worktree, &written, &subject).map(Some)).await
    }

    /// Records what commands did to `files`, and returns those in `scope`.
    fn account_for(&mut self, files: &[PathBuf], scope: Option<&Scope>) -> Vec<String> {
        let (known, mut own) = (HashSet::<String>::from_iter(take(&mut self.strays)), Vec::new());
        for file in files {
            let path = file.display().to_string();
            if scope.is_none_or(|scope| scope.covers(file)) {
                let is_recorded = self.minder.state.lock().written.contains(file);
                if !is_recorded {
                    self.minder.record_write(file);
                }
                own.push(path);
                continue;
            }
            if !known.contains(&path) {
                let stray = Happening::ScopeDenied { path: path.clone(), by_shell: true };
                self.team.recorder.note(self.minder.name(), stray);
            }
            self.strays.push(path);
        }
        own
    }

    /// Removes the worktree if nothing would be lost with it. Without one, looks for strays.
    async fn leave(&mut self) {
        let Some(checkout) = self.team.checkout.clone() else { return };
        let (team, task) = (self.team.clone(), self.task);
        if let Some(worktree) = self.worktree.clone() {
            let is_spent = self.is_all_in
                || matches!(self.seal().await, Ok(Some(it)) if it.is_all() && it.changes.files.is_empty());
            if is_spent && try_blocking(move || checkout.remove(&worktree)).await.is_ok() {
                team.recorder.change(|replay| replay.tasks[task].kept = None);
            }
        } else if let Some(Some(base)) = self.minder.baseline.get().cloned()
            && let Ok(Changes { mut files, .. }) =
                try_blocking(move || checkout.changes_since(&base)).await
        {
            let member = team.owner(task);
            files.retain(|file| !is_anothers(&team, member, file));
            self.account_for(&files, team.scope(member).as_ref());
        }
    }
}

async fn make_worktree(
    team: &Team,
    task: usize,
    begun: Instant,
) -> Result<Option<Arc<Worktree>>, BoxError> {
    let member = &team.template.members[team.owner(task)];
    let Some(checkout) = team.checkout.clone().filter(|_| member.worktree) else { return Ok(None) };
    let name = team.recorder.read(|replay| format!("{}/{}-{}", replay.id, member.name, task + 1));
    let (path, branch) =
        (team.settings.archive.worktrees().join(&name), format!("neo-team/{name}"));
    let kept = format!("in {}, on the branch {branch}", path.display());
    let worktree =
        try_blocking(move || checkout.add(checkout.snapshot(begun)?, &path, branch)).await?;
    // On record from the start, for the sake of a process that is killed.
    team.recorder.change(|replay| replay.tasks[task].kept = Some(kept));
    Ok(Some(worktree.into()))
}

fn shown(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| path.display().to_string()).collect()
}

/// Whether somebody other than `member` is known, or is likely, to have changed `file`.
fn is_anothers(team: &Team, member: usize, file: &Path) -> bool {
    let (desk, path) = (team.desk.borrow(), file.display().to_string());
    let mut others = desk.seats.iter().enumerate().filter(|(other, _)| *other != member);
    others.any(|(other, seat)| {
        seat.has_run_commands && seat.scope.as_ref().is_some_and(|scope| scope.covers(file))
            || team.recorder.read(|replay| replay.members[other].files.contains(&path))
    })
}
