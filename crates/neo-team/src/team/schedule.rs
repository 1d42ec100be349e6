//! Starting each task when its turn has come, and ending the run.

use std::sync::Arc;

use futures_util::stream::{FuturesUnordered, StreamExt};
use neo_workspace::threads::try_blocking;
use tokio::time::{Instant, sleep_until};

use super::{Team, job};
use crate::{Ending, Happening, Replay, TaskRecord, TaskState};

impl Team {
    pub(super) async fn run(self: Arc<Self>) {
        let (mut jobs, mut changes) = (FuturesUnordered::new(), self.desk.subscribe());
        let mut next_start = Instant::now();
        loop {
            let ready = self.next_ready();
            match ready {
                Some(task) if next_start <= Instant::now() => {
                    self.begin(task);
                    next_start = Instant::now() + self.template.stagger();
                    let job =
                        tokio::spawn(job::carry_out(self.clone(), task, Instant::now().into()));
                    jobs.push(async move { (task, job.await) });
                    continue;
                }
                None if jobs.is_empty() => break,
                _ => {}
            }
            tokio::select! {
                _ = self.link.unless_cancelled(sleep_until(next_start)), if ready.is_some() => {}
                Some((task, ended)) = jobs.next() => {
                    if ended.is_err() {
                        self.recorder.set(task, TaskState::Blocked, "crashed");
                    }
                    self.desk.send_modify(|desk| desk.jobs -= 1);
                }
                _ = changes.changed() => {}
            }
        }
        self.finish().await;
    }

    /// A task whose prerequisites are completed and whose owner is free: the first of the first such owner.
    pub(super) fn next_ready(&self) -> Option<usize> {
        let ready = |replay: &Replay| {
            let may_start = |task: &TaskRecord| {
                task.state == TaskState::Pending
                    && task
                        .blocked_by
                        .iter()
                        .all(|number| replay.tasks[number - 1].state == TaskState::Completed)
                    && replay
                        .tasks_of(&task.owner)
                        .all(|other| other.state != TaskState::InProgress)
            };
            (0..replay.tasks.len())
                .filter(|&task| may_start(&replay.tasks[task]))
                .min_by_key(|&task| self.owner(task))
        };
        self.recorder.read(ready).filter(|_| !self.link.is_cancelled())
    }

    fn begin(&self, task: usize) {
        let member = &self.template.members[self.owner(task)];
        self.desk.send_modify(|desk| desk.jobs += 1);
        self.recorder.note(
            &member.name,
            Happening::Spawn { task: task + 1, planning: member.plan_mode_required },
        );
        self.recorder.set(task, TaskState::InProgress, "");
    }

    async fn finish(self: Arc<Self>) {
        let ending = match self.recorder.read(|replay| replay.completed() == replay.tasks.len()) {
            true => Ending::Done,
            false if self.leader.is_cancelled() => Ending::Canceled,
            false => Ending::Blocked,
        };
        let team = self.clone();
        let saved = try_blocking(move || {
            team.recorder.finalise(ending)?;
            if team.settings.switches.memory {
                team.settings.archive.learn(&team.replay())?;
            }
            Ok(())
        });
        if let Err(error) = saved.await {
            self.link.warn(format!("The team's record was not saved: {error}"));
        }
        for task in self.replay().tasks {
            task.kept.inspect(|kept| {
                self.link.warn(format!("Unmerged work by {} is kept {kept}", task.owner))
            });
        }
        self.desk.send_modify(|desk| desk.has_ended = true);
    }
}
