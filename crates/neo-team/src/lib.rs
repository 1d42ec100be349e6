//! Subagents and teams: the `agent` tool, the supervisor that runs children within fixed limits,
//! and what makes a team of them, from its template to its replay and lessons.

mod archive;
mod budget;
mod child;
mod lessons;
mod recommender;
mod replay;
mod scope;
mod settings;
mod supervisor;
mod team;
mod teams;
mod template;
mod tool;

pub use archive::Archive;
pub use lessons::{Lesson, LessonKind};
pub use replay::{Ending, Happening, MemberRecord, Moment, Replay, Span, TaskRecord, TaskState};
pub use settings::{Commission, Host, Settings, Switches};
pub use supervisor::{Limits, Supervisor};
pub use teams::Teams;
pub use template::{Member, Template, Templates};
