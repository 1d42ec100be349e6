//! Subagents and teams: the `agent` tool, the supervisor that runs children within fixed limits,
//! and what makes a team of them, from its template to its replay and lessons.

mod budget;
mod child;
mod lessons;
mod recommender;
mod replay;
mod scope;
mod supervisor;
mod team;
mod teams;
mod template;
mod tool;

pub use lessons::{Lesson, LessonKind};
pub use replay::{
    Archive, Ending, Happening, MemberRecord, Moment, Replay, Span, TaskRecord, TaskState,
};
pub use supervisor::{Limits, Supervisor};
pub use teams::{Commission, Host, Settings, Switches, Teams};
pub use template::{Member, Template, Templates};
