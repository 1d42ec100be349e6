//! One task, from its worktree to the arrival of its work.

use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use neo_core::text::{clip_middle, one_line};
use neo_core::{
    BoxError, Call, ChildRequest, Client, Effect, Event, Label, Plan, Terms, ToolContext,
    ToolResult,
};
use neo_workspace::threads::try_blocking;
use serde_json::json;

use super::Team;
use super::checkout::{Sealed, Worktree};
use super::minder::Minder;
use super::report::list;
use super::stage::Changes;
use super::status::{Status, after};
use super::tools::{SendMessage, TaskUpdate};
use crate::child::{Failure, Task, quote};
use crate::scope::Scope;
use crate::template::LEADER;
use crate::{Happening, TaskState};

const MAX_REPORT_BYTES: usize = 12_000;
const MAX_SUBJECT_CHARS: usize = 100;
const STOPPED: &str = "was stopped before it had finished";

pub(super) async fn carry_out(team: Arc<Team>, task: usize, begun: Instant) {
    let worktree = match make_worktree(&team, task, begun).await {
        Ok(worktree) => worktree,
        Err(error) => {
            return team.recorder.set(
                task,
                TaskState::Blocked,
                &format!("got no worktree: {error}"),
            );
        }
    };
    let root = worktree.as_ref().map_or(&*team.settings.root, |worktree| worktree.path()).into();
    let minder = Minder::new(team.clone(), team.owner(task), root);
    let mut job = Job {
        team,
        task,
        minder,
        worktree,
        is_all_in: false,
        strays: Vec::new(),
        foreign: Vec::new(),
        ignored: Vec::new(),
        turns: 0,
    };
    let (state, detail) = match job.start().await {
        Ok(mut child) => {
            let ended = job.see_through(&mut child).await;
            child.close().await;
            ended.map_or_else(
                |reason| (TaskState::Blocked, reason),
                |()| (TaskState::Completed, String::new()),
            )
        }
        Err(failure) => (TaskState::Blocked, failure.reason),
    };
    job.clear_up().await;
    let mut details = Vec::from_iter(Some(detail).filter(|detail| !detail.is_empty()));
    for (remark, paths) in [
        ("changed outside its scope", &job.strays),
        ("not merged, as part of another repository", &job.foreign),
        ("not merged, as git ignores them", &job.ignored),
    ] {
        details.extend((!paths.is_empty()).then(|| format!("{remark}: {}", list(paths))));
    }
    job.team.recorder.set(task, state, &details.join("; "));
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
        (team.settings.archive.0.join("worktrees").join(&name), format!("neo-team/{name}"));
    let kept = format!("in {}, on the branch {branch}", path.display());
    let worktree =
        try_blocking(move || checkout.add(checkout.snapshot(begun)?, &path, branch)).await?;
    // On record from the start, for the sake of a process that is killed.
    team.recorder.change(|replay| replay.tasks[task].kept = Some(kept));
    Ok(Some(worktree.into()))
}

struct Job {
    team: Arc<Team>,
    task: usize,
    minder: Arc<Minder>,
    worktree: Option<Arc<Worktree>>,
    /// Whether all of the worktree's work has reached the project.
    is_all_in: bool,
    /// What its commands changed outside its scope.
    strays: Vec<String>,
    /// Folders in its worktree that belong to other repositories.
    foreign: Vec<String>,
    /// Git-ignored files that its commands left in its worktree.
    ignored: Vec<String>,
    turns: usize,
}

/// Why a member waits for the leader.
enum Pause {
    Plan,
    Blocked(String),
    /// Its work is finished, and could not be brought back.
    Undelivered(String),
}

impl Job {
    async fn start(&self) -> Result<Client, Failure> {
        let (team, task) = (self.team.clone(), self.task);
        let member = &team.template.members[team.owner(task)];
        let role = team.supervisor.role(&member.agent).map_err(Failure::not_started)?;
        let request = ChildRequest {
            role: Some(role.name),
            read_only: role.read_only,
            parent: team.link.status(),
            member: Some(member.name.clone()),
            worktree: self.worktree.as_ref().map(|worktree| worktree.path().into()),
        };
        let agent = team.supervisor.admit(&request, &team.link).await?.layer(self.minder.clone());
        let send_message = SendMessage { team: team.clone(), from: member.name.clone() };
        Ok(agent.tool(TaskUpdate { team, task }).tool(send_message).start())
    }

    /// Goes back and forth between the member and the leader. The error says why it stopped short.
    async fn see_through(&mut self, child: &mut Client) -> Result<(), String> {
        let (team, task) = (self.team.clone(), self.task);
        let mut prompt = team.briefing(task, self.worktree.is_some(), &self.minder.take_messages());
        let mut pause = self.take_turn(child, prompt).await?;
        while let Some(reason) = pause {
            let answer = self.consult(&reason).await?;
            let answer = answer.trim_start_matches(['*', '`']);
            // "Done." is how one answers a request, and leaves the member to carry on.
            if answer.trim_matches(|c: char| !c.is_alphanumeric()) == "DONE" {
                pause = if matches!(reason, Pause::Undelivered(_)) {
                    None
                } else {
                    self.hand_in().await
                };
                continue;
            }
            self.minder.state.lock().is_planning &= after(answer, "APPROVE").is_none();
            prompt = team.relay(task, answer, self.minder.state.lock().is_planning);
            pause = self.take_turn(child, prompt).await?;
        }
        Ok(())
    }

    /// `None` once the task is done and its work is in.
    async fn take_turn(
        &mut self,
        child: &mut Client,
        prompt: String,
    ) -> Result<Option<Pause>, String> {
        let said = self.attend(child, prompt).await;
        let (team, task, name) = (&self.team, self.task, self.minder.name());
        let words = said.as_ref().unwrap_or_else(|failure| &failure.last_words);
        let report = take(&mut self.minder.state.lock().earlier_words) + words;
        let report = clip_middle(report.trim(), MAX_REPORT_BYTES);
        team.desk.send_modify(|desk| desk.reports[task] = report.to_string());
        match said {
            Err(_) if team.link.is_cancelled() => return Err(STOPPED.into()),
            Err(failure) => return Ok(Some(Pause::Blocked(failure.reason))),
            Ok(_) if self.minder.state.lock().is_planning => {
                team.record_message(name, LEADER, &report);
                return Ok(Some(Pause::Plan));
            }
            Ok(_) => {}
        }
        let (status, reason) = Status::find(&report).unwrap_or_else(|| {
            match team.settings.switches.completion_guard {
                true => (Status::Blocked, "it gave no status".into()),
                false => (Status::Done, String::new()),
            }
        });
        team.recorder
            .note(name, Happening::Status { task: task + 1, status: status.word().into() });
        let reason =
            if reason.is_empty() { reason } else { format!(": {:?}", one_line(&reason, 200)) };
        Ok(match status {
            Status::Done => self.hand_in().await,
            Status::Blocked => Some(Pause::Blocked(format!("is blocked{reason}"))),
            Status::NeedsContext => Some(Pause::Blocked(format!("needs context{reason}"))),
        })
    }

    /// One turn of the member, which the user sees as a call of its own.
    async fn attend(&mut self, child: &mut Client, prompt: String) -> Result<String, Failure> {
        self.turns += 1;
        let (team, link) = (&self.team, &self.team.link);
        let id =
            team.recorder.read(|replay| format!("{}/{}.{}", replay.id, self.task + 1, self.turns));
        let subject = format!("{}: {}", self.minder.name(), team.template.tasks[self.task].subject);
        let label = Label::new("member", one_line(&subject, MAX_SUBJECT_CHARS));
        let plan = Plan { label, effects: vec![Effect::Delegate] };
        let call = Call { id, name: "member".into(), input: json!({}), plan };
        link.emit(Event::CallStarted(call.clone()));
        let context = ToolContext::new(call, Terms::default(), link.clone());
        let said = team.supervisor.attend(child, Task { prompt, retries: 0 }, &context).await;
        let result = match &said {
            Ok(report) if self.minder.state.lock().is_planning => {
                ToolResult::ok(report).with_summary("planned")
            }
            Ok(report) => match Status::find(report) {
                Some((Status::Done, _)) | None => ToolResult::ok(report),
                Some((status, reason)) => {
                    ToolResult::failed(reason).with_summary(status.word().to_lowercase())
                }
            },
            Err(failure) => ToolResult::new(failure.status, &failure.reason),
        };
        link.emit(context.call.finished(result));
        said
    }

    /// Puts `pause` to the leader. If no answer comes, the error says what was left open.
    async fn consult(&self, pause: &Pause) -> Result<String, String> {
        let (team, task) = (&self.team, self.task);
        let (state, reason) = match pause {
            Pause::Plan => (TaskState::InProgress, "has a plan that is not approved yet"),
            Pause::Blocked(reason) | Pause::Undelivered(reason) => {
                (TaskState::Blocked, reason.as_str())
            }
        };
        team.recorder.set(task, state, reason);
        let kept = team.recorder.read(|replay| replay.tasks[task].kept.clone());
        let kept = kept
            .filter(|_| state == TaskState::Blocked)
            .map(|kept| format!(" Its work is {kept}."));
        let report = quote(&team.desk.borrow().reports[task]);
        let question = format!(
            "{} (task {}) {reason}.{}{report}",
            self.minder.name(),
            task + 1,
            kept.unwrap_or_default()
        );
        let answer = team.ask_leader(task, question).await.ok_or(reason)?;
        team.recorder.set(task, TaskState::InProgress, "");
        Ok(answer)
    }

    /// Brings a worktree's work into the project, or says what is in the way.
    async fn hand_in(&mut self) -> Option<Pause> {
        let reason = match self.deliver().await {
            Ok(conflicts) if conflicts.is_empty() => return None,
            Ok(conflicts) => format!("conflicts with other changes to {}", list(&conflicts)),
            Err(error) => format!("could not be merged: {error}"),
        };
        Some(Pause::Undelivered(format!("has finished, but its work {reason}")))
    }

    async fn deliver(&mut self) -> Result<Vec<String>, BoxError> {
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
        let (known, mut own) = (take(&mut self.strays), Vec::new());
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
    async fn clear_up(&mut self) {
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
