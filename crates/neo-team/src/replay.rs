//! The record of one run of a team.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use neo_core::Spend;
use serde::{Deserialize, Serialize};

pub(crate) const VERSION: u32 = 1;

/// All that a team did. It holds paths, never the contents of files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Replay {
    /// The version of this format.
    pub version: u32,
    /// The run's id.
    pub id: String,
    /// The template's name.
    pub template: String,
    /// The template's name too, with a number if another team had it.
    pub team: String,
    /// What the team was to achieve.
    pub goal: String,
    /// The project's root.
    pub cwd: String,
    /// When it began.
    pub started_at: Timestamp,
    /// When it was finalised.
    pub ended_at: Option<Timestamp>,
    /// How it ended; `None` while it runs.
    pub outcome: Option<Ending>,
    /// Its members.
    pub members: Vec<MemberRecord>,
    /// Its tasks, which are numbered from 1.
    pub tasks: Vec<TaskRecord>,
    /// What happened, in order.
    pub events: Vec<Moment>,
}

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Every task was completed.
    Done,
    /// Some task could not go on.
    Blocked,
    /// The user stopped it.
    Canceled,
    /// Its process died.
    Interrupted,
}

/// What one member did.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MemberRecord {
    /// Its name.
    pub name: String,
    /// Its agent definition.
    pub agent: String,
    /// Its tokens and cost.
    pub spend: Spend,
    /// The last thing that it did.
    pub activity: String,
    /// The files that it changed.
    pub files: BTreeSet<String>,
}

/// How far one task came.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskRecord {
    /// What was to be done.
    pub subject: String,
    /// The member whose task it is.
    pub owner: String,
    /// The numbers of the tasks that come first.
    pub blocked_by: Vec<usize>,
    /// Its state.
    pub state: TaskState,
    /// Why it is in that state, or its owner's latest word on it.
    pub detail: String,
    /// Where its work is, while that is not all in the project.
    pub kept: Option<String>,
    /// When its owner was at it.
    pub spans: Vec<Span>,
}

/// How far a task has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum TaskState {
    #[default]
    Pending,
    InProgress,
    Completed,
    Blocked,
}

/// A stretch of work.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Span {
    /// Its start.
    pub from: Timestamp,
    /// Its end, if it had one.
    pub to: Option<Timestamp>,
}

/// One event of a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Moment {
    /// When.
    pub ts: Timestamp,
    /// The member's name, or `leader`.
    pub agent_id: String,
    /// What.
    #[serde(flatten)]
    pub what: Happening,
}

/// What can happen in a run. `task` is a task's number.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", content = "data", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Happening {
    Spawn { task: usize, planning: bool },
    Task { task: usize, state: TaskState, detail: String },
    Message { to: String, text: String },
    FileWrite { path: String },
    ScopeDenied { path: String, by_shell: bool },
    Status { task: usize, status: String },
    Merge { task: usize, files: Vec<String>, conflicts: Vec<String> },
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for TaskState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl MemberRecord {
    /// All of its tokens, in and out.
    pub fn tokens(&self) -> u64 {
        self.spend.usage.total_tokens()
    }
}

impl Replay {
    /// Its end, or the present while it runs, or its last sign of life.
    pub fn until(&self) -> Timestamp {
        let last = self.events.last().map_or(self.started_at, |moment| moment.ts);
        self.ended_at.unwrap_or_else(|| self.outcome.map_or_else(Timestamp::now, |_| last))
    }

    /// How long after its start `time` is.
    pub fn offset(&self, time: Timestamp) -> Duration {
        time.duration_since(self.started_at).try_into().unwrap_or_default()
    }

    /// How long it has run.
    pub fn duration(&self) -> Duration {
        self.offset(self.until())
    }

    /// The tasks of `member`.
    pub fn tasks_of<'a>(&'a self, member: &'a str) -> impl Iterator<Item = &'a TaskRecord> {
        self.tasks.iter().filter(move |task| task.owner == member)
    }

    /// How long `tasks` were worked on.
    pub fn time_on<'a>(&self, tasks: impl IntoIterator<Item = &'a TaskRecord>) -> Duration {
        let length = |span: &Span| {
            self.offset(span.to.unwrap_or(self.until())).saturating_sub(self.offset(span.from))
        };
        tasks.into_iter().flat_map(|task| &task.spans).map(length).sum()
    }

    /// The state of `member`'s first task that is not completed, if it has one.
    pub(crate) fn state_of(&self, member: &str) -> TaskState {
        let mut states = self.tasks_of(member).map(|task| task.state);
        states.find(|state| *state != TaskState::Completed).unwrap_or(TaskState::Completed)
    }

    /// How many tasks are completed.
    pub fn completed(&self) -> usize {
        self.tasks.iter().filter(|task| task.state == TaskState::Completed).count()
    }

    /// The tokens of all members.
    pub fn tokens(&self) -> u64 {
        self.members.iter().map(MemberRecord::tokens).fold(0, u64::saturating_add)
    }

    /// What all members spent.
    pub fn spend(&self) -> Spend {
        let mut total = Spend::default();
        self.members.iter().for_each(|member| total += member.spend);
        total
    }
}
