//! Teams and their records as text.

use std::collections::BTreeMap;
use std::time::Duration;

use neo_core::text::{self, count, one_line, timing, tokens};
use neo_team::{
    Ending, Happening, Lesson, LessonKind, MemberRecord, Moment, Replay, TaskRecord, TaskState,
    Templates,
};
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use crate::places::Places;
use crate::table::{headed, table};

const MAX_BAR_CELLS: usize = 20;
const MAX_CELL_CHARS: usize = 60;
const MAX_ACTIVITY_CHARS: usize = 36;

pub(super) fn templates(templates: &Templates) -> String {
    table(templates.iter().map(|template| {
        let description = template.description.as_deref().unwrap_or_default();
        let members = count(template.members.len(), "member", "members");
        [template.name.clone(), members, one_line(description, MAX_CELL_CHARS)]
    }))
}

/// All but the closing notes, whose paths must stay whole, fits in `columns`.
pub(crate) fn dashboard(replay: &Replay, columns: usize) -> String {
    // What is left once the figures beside it have their room.
    let cells = columns.saturating_sub(36).clamp(4, MAX_BAR_CELLS) as u32;
    let progress = format!("{}/{} tasks", replay.completed(), replay.tasks.len());
    let spend = format!("{} tokens", tokens(replay.tokens()));
    let title = [replay.team.clone(), outcome(replay), timing(replay.duration()), progress, spend];
    let title: Vec<_> = title.into_iter().chain(text::cost(replay.spend().cost_usd)).collect();

    let member = |member: &MemberRecord| {
        let time = replay.time_on(replay.tasks_of(&member.name));
        let (used, cost) = (tokens(member.tokens()), cost(member.spend.cost_usd));
        let activity = one_line(&member.activity, MAX_ACTIVITY_CHARS);
        [member.name.clone(), bar(replay, &member.name, cells), timing(time), used, cost, activity]
    };
    let members = headed(
        [
            "MEMBER",
            if cells < 8 { "" } else { "TIMELINE" },
            "TIME",
            "TOKENS",
            "COST",
            "LAST ACTION",
        ],
        replay.members.iter().map(member),
    );
    let task = |(task, number): (&TaskRecord, usize)| {
        [
            number.to_string(),
            task.owner.clone(),
            state(replay, task),
            one_line(&task.subject, MAX_CELL_CHARS),
        ]
    };
    let tasks = headed(["#", "OWNER", "STATE", "TASK"], replay.tasks.iter().zip(1..).map(task));

    let mut notes = String::new();
    for (task, number) in replay.tasks.iter().zip(1..) {
        let kept = task
            .kept
            .as_ref()
            .filter(|_| replay.outcome.is_some())
            .map(|kept| format!("its unmerged work is {kept}"));
        for note in [task.detail.clone()].into_iter().chain(kept).filter(|note| !note.is_empty()) {
            notes += &format!("\n{number} {}: {note}", task.owner);
        }
    }
    let frame =
        format!("{}\n{}\n\n{members}\n\n{tasks}", title.join(" · "), one_line(&replay.goal, 80));
    let frame: String = frame.lines().map(|line| clip(line, columns) + "\n").collect();
    (frame + &notes).trim_end().into()
}

/// `line`, cut to `columns`.
pub(super) fn clip(line: &str, columns: usize) -> String {
    let line = text::inert(line);
    if line.width() <= columns {
        return line.into();
    }
    format!("{}…", line.unicode_truncate(columns.saturating_sub(1)).0)
}

pub(super) fn replay(replay: &Replay, columns: usize) -> String {
    let event = |Moment { ts, agent_id, what }: &Moment| {
        [timing(replay.offset(*ts)), agent_id.clone(), happening(what)]
    };
    let events = headed(["AT", "WHO", "WHAT"], replay.events.iter().map(event));
    format!("{} in {}\n{}\n\n{events}", replay.id, replay.cwd, dashboard(replay, columns))
}

pub(super) fn runs(replays: &[Replay]) -> String {
    let row = |replay: &Replay| {
        let (time, goal) = (timing(replay.duration()), one_line(&replay.goal, MAX_ACTIVITY_CHARS));
        [
            replay.id.clone(),
            replay.template.clone(),
            outcome(replay),
            time,
            cost(replay.spend().cost_usd),
            goal,
        ]
    };
    headed(["RUN", "TEMPLATE", "OUTCOME", "TIME", "COST", "GOAL"], replays.iter().rev().map(row))
}

pub(super) fn comparison(replays: &[Replay]) -> String {
    let mut templates: BTreeMap<&str, Vec<&Replay>> = BTreeMap::new();
    for replay in replays.iter().filter(|replay| replay.outcome.is_some()) {
        templates.entry(&replay.template).or_default().push(replay);
    }
    let row = |(template, runs): (&str, Vec<&Replay>)| {
        let mean = |measure: fn(&Replay) -> f64| {
            runs.iter().map(|run| measure(run)).sum::<f64>() / runs.len() as f64
        };
        let time = Duration::try_from_secs_f64(mean(|run| run.duration().as_secs_f64()));
        [
            template.into(),
            runs.len().to_string(),
            format!("{:.0}%", 100.0 * mean(|run| (run.outcome == Some(Ending::Done)).into())),
            timing(time.unwrap_or_default()),
            tokens(mean(|run| run.tokens() as f64) as u64),
            cost(Some(mean(|run| run.spend().cost_usd.unwrap_or(f64::NAN)))),
            format!("{:.1}", mean(|run| run.file_conflicts().len() as f64)),
        ]
    };
    headed(
        ["TEMPLATE", "RUNS", "DONE", "TIME/RUN", "TOKENS/RUN", "COST/RUN", "CONFLICTS/RUN"],
        templates.into_iter().map(row),
    )
}

pub(super) fn lessons(lessons: &BTreeMap<String, Vec<Lesson>>, places: &Places) -> String {
    let row = |template: &String, lesson: &Lesson| {
        let project = (lesson.kind == LessonKind::FileConflict)
            .then(|| format!(" (in {})", places.show(lesson.project.as_ref())));
        [
            template.clone(),
            lesson.count.to_string(),
            lesson.text.clone() + &project.unwrap_or_default(),
        ]
    };
    let rows = lessons
        .iter()
        .flat_map(|(template, lessons)| lessons.iter().map(|lesson| row(template, lesson)));
    headed(["TEMPLATE", "RUNS", "LESSON"], rows)
}

fn outcome(replay: &Replay) -> String {
    replay.outcome.map_or("running".into(), |ending| ending.to_string())
}

fn cost(dollars: Option<f64>) -> String {
    text::cost(dollars).unwrap_or("-".into())
}

fn state(replay: &Replay, task: &TaskRecord) -> String {
    let is_open = |(other, number): &(&TaskRecord, usize)| {
        task.blocked_by.contains(number) && other.state != TaskState::Completed
    };
    let awaited: Vec<_> = replay
        .tasks
        .iter()
        .zip(1..)
        .filter(is_open)
        .map(|(_, number)| number.to_string())
        .collect();
    match task.state {
        TaskState::Pending if !awaited.is_empty() => format!("waits for {}", awaited.join(", ")),
        TaskState::InProgress if replay.outcome.is_some() => outcome(replay),
        state => state.to_string().replace('_', " "),
    }
}

/// When `member` was at work, across the whole run.
fn bar(replay: &Replay, member: &str, cells: u32) -> String {
    let (end, cell) = (replay.until(), replay.duration() / cells);
    let is_busy = |index: u32| {
        replay.tasks_of(member).flat_map(|task| &task.spans).any(|span| {
            replay.offset(span.from) < cell * (index + 1)
                && replay.offset(span.to.unwrap_or(end)) >= cell * index
        })
    };
    (0..cells).map(|index| if is_busy(index) { '█' } else { '·' }).collect()
}

fn happening(what: &Happening) -> String {
    match what {
        Happening::Spawn { task, planning: true } => format!("starts task {task}, planning first"),
        Happening::Spawn { task, .. } => format!("starts task {task}"),
        Happening::Task { task, state, detail } => {
            let joint = if detail.is_empty() { "" } else { ": " };
            format!("task {task} is {}{joint}{detail}", state.to_string().replace('_', " "))
        }
        Happening::Message { to, text } => format!("to {to}: {text}"),
        Happening::FileWrite { path } => format!("writes {path}"),
        Happening::ScopeDenied { path, by_shell: true } => {
            format!("changed {path} by a command, outside its scope")
        }
        Happening::ScopeDenied { path, .. } => format!("is refused {path}, outside its scope"),
        Happening::Status { status, .. } => format!("reports {status}"),
        Happening::Merge { files, conflicts, .. } if conflicts.is_empty() => {
            format!("merges {}", count(files.len(), "file", "files"))
        }
        Happening::Merge { conflicts, .. } => format!("conflicts in {}", conflicts.join(", ")),
    }
}
