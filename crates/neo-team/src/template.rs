//! Team templates: `team-templates/<name>.json`.

use std::collections::BTreeMap;
use std::time::Duration;

use neo_workspace::{Defaults, JsonFile, null_as_default};
use serde::Deserialize;
use serde_json::Value;

use crate::scope::Scope;

/// What the main agent is called in a team.
pub(crate) const LEADER: &str = "leader";
const DEFAULT_STAGGER_SECONDS: f64 = 5.0;
const MAX_STAGGER_SECONDS: f64 = 3600.0;
const MAX_ENTRIES: usize = 200;
const MAX_NAME_BYTES: usize = 64;

/// A whole team: who does what, with which files, and in which order.
#[derive(Debug, Clone, Deserialize)]
#[serde(expecting = "an object with `name`, `members` and `tasks`")]
pub struct Template {
    /// Its name, in lower case.
    pub name: String,
    /// What it is for.
    pub description: Option<String>,
    stagger_seconds: Option<f64>,
    /// Its members, in the order in which they start.
    pub members: Vec<Member>,
    pub(crate) tasks: Vec<Assignment>,
}

/// One agent of a team.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    /// Its name.
    pub name: String,
    /// The agent definition that it runs.
    pub agent: String,
    /// What it may change; `None` is no limit.
    #[serde(alias = "file_scope")]
    pub(crate) file_scope: Option<Scope>,
    /// Where other layouts keep the same kind of code. The scope gains those that exist.
    pub(crate) scope_candidates: Option<Scope>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub(crate) worktree: bool,
    #[serde(default, deserialize_with = "null_as_default", alias = "plan_mode_required")]
    pub(crate) plan_mode_required: bool,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Assignment {
    pub(crate) subject: String,
    pub(crate) owner: String,
    #[serde(
        default,
        deserialize_with = "null_as_default",
        rename = "blockedBy",
        alias = "blocked_by"
    )]
    pub(crate) blocked_by: Vec<TaskNumber>,
}

/// A task's position, counted from 1.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct TaskNumber(pub(crate) usize);

impl TryFrom<Value> for TaskNumber {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        text.trim().parse().map(Self).map_err(|_| format!("{value} is not a task's number"))
    }
}

/// Every template in force.
pub struct Templates(BTreeMap<String, JsonFile<Template>>);

impl Templates {
    /// Reads the built-in templates, the user's and the project's.
    pub fn load(defaults: &Defaults, is_agent: impl Fn(&str) -> bool) -> Self {
        Self(
            defaults
                .json_files("team-templates", |template: &mut Template| template.check(&is_agent)),
        )
    }

    /// The templates that loaded, by name.
    pub fn iter(&self) -> impl Iterator<Item = &Template> {
        self.0.values().flatten()
    }

    /// What is wrong with each of the others.
    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.0.values().filter_map(|loaded| loaded.as_ref().err())
    }

    /// The template called `name`, in any letter case.
    pub fn get(&self, name: &str) -> Result<&Template, String> {
        let Some(found) = self.0.get(&name.trim().to_lowercase()) else {
            let names: Vec<&str> = self.iter().map(|template| template.name.as_str()).collect();
            return Err(format!("there is no team `{name}`; the teams are: {}", names.join(", ")));
        };
        found.as_ref().map_err(Clone::clone)
    }
}

impl Template {
    /// The pause between one member's start and the next one's.
    pub(crate) fn stagger(&self) -> Duration {
        let seconds = self.stagger_seconds.unwrap_or(DEFAULT_STAGGER_SECONDS);
        Duration::try_from_secs_f64(seconds).unwrap_or_default()
    }

    /// A warning for each pair of members whose scopes share files.
    pub fn overlaps(&self) -> Vec<String> {
        let scoped = self.members.iter().filter_map(|it| Some((&it.name, it.file_scope.as_ref()?)));
        let scoped: Vec<_> = scoped.collect();
        let mut warnings = Vec::new();
        for (index, (first, ours)) in scoped.iter().enumerate() {
            for (second, _) in scoped[..index].iter().filter(|(_, theirs)| ours.overlaps(theirs)) {
                warnings
                    .push(format!("the scopes of {second} and {first} in {} overlap", self.name));
            }
        }
        warnings
    }

    pub(crate) fn member(&self, name: &str) -> Result<usize, String> {
        self.members.iter().position(|it| it.name.eq_ignore_ascii_case(name.trim())).ok_or_else(
            || {
                let names: Vec<&str> = self.members.iter().map(|it| it.name.as_str()).collect();
                format!("there is no member `{name}`; the members are: {}", names.join(", "))
            },
        )
    }

    /// An error starts with the field at fault.
    fn check(&mut self, is_agent: impl Fn(&str) -> bool) -> Result<(), String> {
        self.name =
            plain_name(&self.name).map_err(|fault| format!("name: {fault}"))?.to_lowercase();
        if self.stagger_seconds.is_some_and(|it| !(0.0..=MAX_STAGGER_SECONDS).contains(&it)) {
            return Err(format!("stagger_seconds: give 0 to {MAX_STAGGER_SECONDS}"));
        }
        for (field, length) in [("members", self.members.len()), ("tasks", self.tasks.len())] {
            if !(1..=MAX_ENTRIES).contains(&length) {
                return Err(format!("{field}: list 1 to {MAX_ENTRIES}"));
            }
        }
        for index in 0..self.members.len() {
            let at = |fault: String| format!("members[{index}].name: {fault}");
            let member = &mut self.members[index];
            let name = plain_name(&member.name).map_err(at)?;
            (member.name, member.agent) = (name.clone(), member.agent.trim().to_lowercase());
            if !is_agent(&member.agent) {
                let agent = &member.agent;
                return Err(format!(
                    "members[{index}].agent: there is no agent `{agent}`; `neo agents` lists them"
                ));
            }
            if name.eq_ignore_ascii_case(LEADER) || self.member(&name) != Ok(index) {
                return Err(at(format!("`{name}` is taken")));
            }
        }
        let count = self.tasks.len();
        for index in 0..count {
            let owner = self.member(&self.tasks[index].owner);
            let owner = owner.map_err(|fault| format!("tasks[{index}].owner: {fault}"))?;
            let task = &mut self.tasks[index];
            task.owner.clone_from(&self.members[owner].name);
            if task.subject.trim().is_empty() {
                return Err(format!("tasks[{index}].subject: it is empty"));
            }
            if let Some(TaskNumber(number)) =
                task.blocked_by.iter().find(|it| !(1..=count).contains(&it.0))
            {
                return Err(format!(
                    "tasks[{index}].blockedBy: there is no task {number}; count from 1 to {count}"
                ));
            }
        }
        self.first_stuck_task().map_or(Ok(()), |index| {
            Err(format!(
                "tasks[{index}].blockedBy: it waits on a cycle of tasks, so it could never start"
            ))
        })
    }

    fn first_stuck_task(&self) -> Option<usize> {
        let mut done = vec![false; self.tasks.len()];
        while let Some(index) = (0..done.len()).find(|&index| {
            !done[index] && self.tasks[index].blocked_by.iter().all(|number| done[number.0 - 1])
        }) {
            done[index] = true;
        }
        done.iter().position(|done| !done)
    }
}

/// Names go into paths and branches.
fn plain_name(written: &str) -> Result<String, String> {
    let name = written.trim();
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Ok(name.into());
    }
    Err(format!("{written:?} must be 1 to {MAX_NAME_BYTES} letters, digits, `-` or `_`"))
}
