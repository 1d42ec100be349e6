//! What the leader is told.

use neo_core::text::{cost, count, timing, tokens};
use neo_core::{ToolResult, ToolStatus};

use super::Team;
use super::briefing::paragraphs;
use crate::child::quote;
use crate::{Ending, MemberRecord, Replay, TaskRecord, TaskState};

const MAX_LISTED_FILES: usize = 30;

impl Team {
    /// How the run stands, with the messages and questions in `items`.
    pub(super) fn interim_report(&self, items: &[String]) -> ToolResult {
        let replay = self.replay();
        let states =
            replay.tasks.iter().zip(1..).map(|(task, number)| format!("\n{}", state(task, number)));
        let head =
            format!("The team {} is still running.{}", replay.template, states.collect::<String>());
        let parts =
            [&[head], items, &[self.texts.lessons.clone(), self.texts.leading.clone()]].concat();
        ToolResult::ok(paragraphs(parts)).with_summary(progress(&replay))
    }

    /// How the run stands, for a leader who is about to forget it. It goes into the system prompt,
    /// so it holds none of the members' words: their open questions come again with the next news.
    pub(crate) fn recap(&self) -> String {
        self.repeat_questions();
        let replay = self.replay();
        let line = |(task, number): (&TaskRecord, usize)| {
            format!("\nTask {number} ({}): {}", task.owner, task.state)
        };
        let states: String = replay.tasks.iter().zip(1..).map(line).collect();
        let head =
            format!("The team {} was running when the history was summarised.", replay.template);
        format!("{head}{states}\n\n{}", self.texts.leading)
    }

    pub(super) fn closing_report(&self, messages: &[String]) -> ToolResult {
        let replay = self.replay();
        let ending = replay.outcome.unwrap_or(Ending::Interrupted);
        let summary = format!("{ending}, {}", progress(&replay));
        let mut head = format!(
            "The team {} has ended: {summary}, in {}.",
            replay.template,
            timing(replay.duration())
        );
        for member in &replay.members {
            let (name, time) =
                (&member.name, timing(replay.time_on(replay.tasks_of(&member.name))));
            let cost =
                cost(member.spend.cost_usd).map(|cost| format!(", {cost}")).unwrap_or_default();
            let (state, tokens) = (replay.state_of(name), tokens(member.tokens()));
            head +=
                &format!("\n- {name}: {state}, {time}, {tokens} tokens{cost}{}", changes(member));
        }
        let mut parts = vec![head];
        for ((task, report), number) in
            replay.tasks.iter().zip(&self.desk.borrow().reports).zip(1..)
        {
            let kept =
                task.kept.as_ref().map(|kept| format!(" What was not merged is kept {kept}."));
            parts.push(format!(
                "{}.{}{}",
                state(task, number),
                kept.unwrap_or_default(),
                quote(report)
            ));
        }
        parts.extend_from_slice(messages);
        parts.extend([self.texts.lessons.clone(), self.texts.ended.clone()]);
        let status = match ending {
            Ending::Done => ToolStatus::Ok,
            Ending::Canceled => ToolStatus::Cancelled,
            Ending::Blocked | Ending::Interrupted => ToolStatus::Failed,
        };
        ToolResult::new(status, paragraphs(parts)).with_summary(summary)
    }
}

fn progress(replay: &Replay) -> String {
    format!("{} of {}", replay.completed(), count(replay.tasks.len(), "task", "tasks"))
}

fn state(task: &TaskRecord, number: usize) -> String {
    // The detail of a task in progress may be its owner's own words.
    let has_detail = !task.detail.is_empty() && task.state != TaskState::InProgress;
    let detail = if has_detail { format!("; {}", task.detail) } else { String::new() };
    format!("Task {number} ({}): {}{detail}", task.owner, task.state)
}

pub(super) fn changes(member: &MemberRecord) -> String {
    let files = Vec::from_iter(member.files.iter().cloned());
    if files.is_empty() { String::new() } else { format!("; it changed {}", list(&files)) }
}

/// The first of `files`, on one line whatever their names hold.
pub(super) fn list(files: &[String]) -> String {
    let (listed, rest) = files.split_at(files.len().min(MAX_LISTED_FILES));
    let listed = listed.join(", ").replace(char::is_control, "?");
    if rest.is_empty() { listed } else { format!("{listed} and {} more", rest.len()) }
}
