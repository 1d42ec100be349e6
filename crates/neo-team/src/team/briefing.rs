//! What members are told.

use neo_core::Link;
use neo_core::text::clip_middle;
use neo_workspace::ReadError;

use super::Team;
use super::checkout::Checkout;
use crate::child::quote;
use crate::{Member, Settings, TaskState, Template};

const MAX_BRIDGE_BYTES: usize = 4000;

/// The prompts of one run.
pub(super) struct Texts {
    pub(super) member: String,
    pub(super) status_reminder: String,
    pub(super) task_update: String,
    pub(super) send_message: String,
    pub(super) leading: String,
    pub(super) ended: String,
    /// Empty if there are none.
    pub(super) lessons: String,
    bridge: String,
    planning: String,
    worktree: String,
}

impl Texts {
    /// Blocks.
    pub(super) fn load(
        settings: &Settings,
        template: &Template,
        checkout: Option<&Checkout>,
        leader: &Link,
    ) -> Result<Self, ReadError> {
        Ok(Self {
            member: settings.prompt("member")?,
            status_reminder: settings.prompt("status-reminder")?,
            task_update: settings.defaults.text("tools/task_update.md")?,
            send_message: settings.defaults.text("tools/send_message.md")?,
            leading: settings.prompt("leading")?,
            ended: settings.prompt("ended")?,
            lessons: lessons(template, settings)?,
            bridge: bridge(settings, checkout, leader)?,
            planning: settings.prompt("planning")?,
            worktree: settings.prompt("worktree")?,
        })
    }
}

fn lessons(template: &Template, settings: &Settings) -> Result<String, ReadError> {
    let advice = settings
        .switches
        .memory
        .then(|| settings.archive.advice(&template.name, &settings.project()));
    let list: String = advice.iter().flatten().map(|lesson| format!("\n- {lesson}")).collect();
    Ok(if list.is_empty() { list } else { settings.prompt("lessons")? + &list })
}

fn bridge(
    settings: &Settings,
    checkout: Option<&Checkout>,
    leader: &Link,
) -> Result<String, ReadError> {
    if !settings.switches.context_bridge {
        return Ok(String::new());
    }
    let commits = checkout.map(Checkout::recent_commits).filter(|commits| !commits.is_empty());
    let commits = commits.map_or_else(String::new, |commits| format!("Latest commits:{commits}"));
    let mut state =
        settings.host.project_state(leader).with_git_facts(&settings.git, &settings.root);
    state.last_commit = None;
    let facts = paragraphs([state.to_string(), commits]);
    if facts.is_empty() {
        return Ok(facts);
    }
    Ok(clip_middle(&format!("{}\n{facts}", settings.prompt("bridge")?), MAX_BRIDGE_BYTES).into())
}

/// A template and its lessons, for a leader who may start it.
pub(crate) fn describe(template: &Template, settings: &Settings) -> Result<String, ReadError> {
    let Template { name, description, .. } = template;
    let (description, stagger) =
        (description.as_deref().unwrap_or_default(), template.stagger().as_secs_f64());
    let title = format!("The team `{name}` (stagger_seconds {stagger}): {description}");
    Ok(paragraphs([title, roster(template, &template.members), lessons(template, settings)?]))
}

fn roster(template: &Template, members: &[Member]) -> String {
    let mut lines = vec!["Members:".to_owned()];
    for Member { name, agent, file_scope, .. } in members {
        let scope = file_scope.as_ref().map(|scope| format!("; may change {scope}"));
        lines.push(format!("- {name} ({agent}{})", scope.unwrap_or_default()));
    }
    lines.push("Tasks:".into());
    for (task, number) in template.tasks.iter().zip(1..) {
        let awaited: Vec<_> = task.blocked_by.iter().map(|number| number.0.to_string()).collect();
        let after = if awaited.is_empty() {
            String::new()
        } else {
            format!(", after {}", awaited.join(" and "))
        };
        lines.push(format!("{number}. ({}{after}) {}", task.owner, task.subject));
    }
    lines.join("\n")
}

impl Team {
    /// The first prompt for `task`.
    pub(super) fn briefing(&self, task: usize, has_worktree: bool, messages: &[String]) -> String {
        let (texts, assignment) = (&self.texts, &self.template.tasks[task]);
        let member = &self.template.members[self.owner(task)];
        let mut parts = vec![
            format!("You are {} in the team {}.", member.name, self.template.name),
            texts.bridge.clone(),
            self.recorder.read(|replay| format!("The team's goal:\n{}", replay.goal)),
            roster(&self.template, &self.template.members),
            texts.lessons.clone(),
        ];
        let desk = self.desk.borrow();
        self.recorder.read(|replay| {
            for ((earlier, report), number) in replay.tasks.iter().zip(&desk.reports).zip(1..) {
                let matters =
                    earlier.owner == member.name || replay.tasks[task].blocked_by.contains(&number);
                if matters && earlier.state == TaskState::Completed {
                    let owner = replay.members.iter().find(|member| member.name == earlier.owner);
                    let files = owner.map(super::report::changes).unwrap_or_default();
                    parts.push(format!(
                        "{} has completed task {number}{files}.{}",
                        earlier.owner,
                        quote(report)
                    ));
                }
            }
        });
        drop(desk);
        parts.extend_from_slice(messages);
        parts.extend(has_worktree.then(|| texts.worktree.clone()));
        parts.extend(member.plan_mode_required.then(|| texts.planning.clone()));
        parts.push(self.scope_line(task));
        parts.push(format!("Your task is {}: {}", task + 1, assignment.subject));
        paragraphs(parts)
    }

    /// The leader's `answer` as a prompt.
    pub(super) fn relay(&self, task: usize, answer: &str, is_planning: bool) -> String {
        let planning = if is_planning { self.texts.planning.clone() } else { String::new() };
        paragraphs([format!("The leader answers:\n{answer}"), self.scope_line(task), planning])
    }

    fn scope_line(&self, task: usize) -> String {
        self.scope(self.owner(task))
            .map(|scope| format!("You may change: {scope}"))
            .unwrap_or_default()
    }
}

pub(super) fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.trim().is_empty()).collect();
    parts.iter().map(|part| part.trim()).collect::<Vec<_>>().join("\n\n")
}
