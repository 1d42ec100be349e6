//! One task: the turns of its member, and the questions that come between them.

use std::mem::take;
use std::sync::Arc;
use std::time::Instant;

use neo_core::text::{clip_middle, one_line};
use neo_core::{
    Call, ChildRequest, Client, Effect, Event, Label, Plan, Terms, ToolContext, ToolResult,
};
use serde_json::json;

use super::Team;
use super::minder::Minder;
use super::report::list;
use super::status::{Status, after};
use super::tools::{SendMessage, TaskUpdate};
use super::workplace::Workplace;
use crate::child::{Failure, Task, quote};
use crate::template::LEADER;
use crate::{Happening, TaskState};

const MAX_REPORT_BYTES: usize = 12_000;
const MAX_SUBJECT_CHARS: usize = 100;
const STOPPED: &str = "was stopped before it had finished";

pub(super) async fn carry_out(team: Arc<Team>, task: usize, begun: Instant) {
    let workplace = match Workplace::open(&team, task, begun).await {
        Ok(workplace) => workplace,
        Err(error) => {
            let reason = format!("got no worktree: {error}");
            return team.recorder.set(task, TaskState::Blocked, &reason);
        }
    };
    let mut job = Job { team, task, minder: workplace.minder.clone(), workplace, turns: 0 };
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
    let mut details = Vec::from_iter(Some(detail).filter(|detail| !detail.is_empty()));
    details.extend(job.workplace.clear_up().await);
    job.team.recorder.set(task, state, &details.join("; "));
}

struct Job {
    team: Arc<Team>,
    task: usize,
    minder: Arc<Minder>,
    workplace: Workplace,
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
            worktree: self.workplace.worktree().map(Into::into),
        };
        let agent = team.supervisor.admit(&request, &team.link).await?.layer(self.minder.clone());
        let send_message = SendMessage { team: team.clone(), from: member.name.clone() };
        Ok(agent.tool(TaskUpdate { team, task }).tool(send_message).start())
    }

    /// Goes back and forth between the member and the leader. The error says why it stopped short.
    async fn see_through(&mut self, child: &mut Client) -> Result<(), String> {
        let (team, task) = (self.team.clone(), self.task);
        let mut prompt =
            team.briefing(task, self.workplace.worktree().is_some(), &self.minder.take_messages());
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
        let reason = match self.workplace.deliver().await {
            Ok(conflicts) if conflicts.is_empty() => return None,
            Ok(conflicts) => format!("conflicts with other changes to {}", list(&conflicts)),
            Err(error) => format!("could not be merged: {error}"),
        };
        Some(Pause::Undelivered(format!("has finished, but its work {reason}")))
    }
}
