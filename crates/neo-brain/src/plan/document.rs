//! A plan, its waves, and the file that it is written as.

use std::fmt::Write;
use std::path::{Component, Path, PathBuf};

use neo_core::text::one_line;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::IMPLEMENTER;

const MAX_TASKS: usize = 100;

#[derive(Clone, Deserialize, JsonSchema)]
pub(super) struct Document {
    /// A few words; they name the file
    pub(super) title: String,
    pub(super) goal: String,
    #[serde(default)]
    pub(super) non_goals: Vec<String>,
    /// Earlier decisions that bind this work
    #[serde(default)]
    pub(super) decisions_inherited: Vec<String>,
    /// Numbered from 1 in this order
    pub(super) tasks: Vec<Task>,
    #[serde(default)]
    pub(super) risks: Vec<String>,
    /// While there are any, the plan cannot be approved
    #[serde(default)]
    pub(super) open_questions: Vec<String>,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub(super) struct Task {
    pub(super) title: String,
    /// Every file or folder that it may change, tests included, from the project's root
    pub(super) files: Vec<PathBuf>,
    /// What to do, for someone who has seen nothing else
    #[serde(rename = "do")]
    pub(super) work: String,
    /// The command that proves it, and the result to expect
    pub(super) verify: String,
    /// Numbers of earlier tasks that must finish first
    #[serde(default)]
    pub(super) blocked_by: Vec<usize>,
    /// Default: trinity
    agent: Option<String>,
}

impl Task {
    pub(super) fn agent(&self) -> &str {
        self.agent.as_deref().filter(|name| !name.is_empty()).unwrap_or(IMPLEMENTER)
    }

    fn shares_a_file_with(&self, other: &Self) -> bool {
        let plain = |path: &Path| -> PathBuf {
            path.components().filter(|part| *part != Component::CurDir).collect()
        };
        let overlap = |a: PathBuf, b: PathBuf| a.starts_with(&b) || b.starts_with(&a);
        self.files
            .iter()
            .any(|ours| other.files.iter().any(|theirs| overlap(plain(ours), plain(theirs))))
    }
}

impl Document {
    pub(super) fn check(&self) -> Result<(), String> {
        if !(1..=MAX_TASKS).contains(&self.tasks.len()) {
            return Err(format!("A plan has from 1 to {MAX_TASKS} tasks."));
        }
        for (number, task) in (1..).zip(&self.tasks) {
            let is_plain = |path: &PathBuf| {
                path.components()
                    .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
                    && !path.to_string_lossy().contains('*')
            };
            if task.files.is_empty() || !task.files.iter().all(is_plain) {
                return Err(format!(
                    "Task {number} must list its files or folders from the project's root, with no `..` or `*`."
                ));
            }
            if task.work.trim().is_empty() || task.verify.trim().is_empty() {
                return Err(format!("Task {number} needs both `do` and `verify`."));
            }
            if task.blocked_by.iter().any(|blocker| !(1..number).contains(blocker)) {
                return Err(format!(
                    "Task {number} can be blocked only by tasks listed before it."
                ));
            }
        }
        Ok(())
    }

    /// The task numbers of each wave. A task follows its blockers, and any with a file of its own.
    pub(super) fn waves(&self) -> Vec<Vec<usize>> {
        let mut waves: Vec<Vec<usize>> = Vec::new();
        for (number, task) in (1..).zip(&self.tasks) {
            let precedes = |other: &usize| {
                task.blocked_by.contains(other) || task.shares_a_file_with(&self.tasks[other - 1])
            };
            let wave =
                waves.iter().rposition(|wave| wave.iter().any(precedes)).map_or(0, |last| last + 1);
            waves.resize(waves.len().max(wave + 1), Vec::new());
            waves[wave].push(number);
        }
        waves
    }

    pub(super) fn slug(&self) -> String {
        let title = self.title.to_lowercase();
        let words: Vec<&str> =
            title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let slug: String = words.join("-").chars().take(48).collect();
        if slug.is_empty() { "plan".into() } else { slug.trim_end_matches('-').into() }
    }

    pub(super) fn render(&self) -> String {
        let mut graph = String::from("| # | Task | Blocked by | Unblocks |\n|---|---|---|---|\n");
        let mut tasks = String::new();
        for (number, task) in (1..).zip(&self.tasks) {
            let title = one_line(&task.title, 120);
            let blocked =
                (1..).zip(&self.tasks).filter(|(_, later)| later.blocked_by.contains(&number));
            let unblocks: Vec<usize> = blocked.map(|(later, _)| later).collect();
            let (blockers, unblocks) = (numbers(&task.blocked_by), numbers(&unblocks));
            let files: Vec<String> =
                task.files.iter().map(|file| file.display().to_string()).collect();
            let (files, work, verify, agent) =
                (files.join(", "), nested(&task.work), nested(&task.verify), task.agent());
            let _ = writeln!(
                graph,
                "| {number} | {} | {blockers} | {unblocks} |",
                title.replace('|', "\\|")
            );
            let _ = write!(
                tasks,
                "\n### {number}. {title}\n- files: {files}\n- do: {work}\n- verify: {verify}\n- agent: {agent}\n"
            );
        }
        let waves: Vec<String> = (1..)
            .zip(self.waves())
            .map(|(wave, tasks)| format!("Wave {wave}: {}", numbers(&tasks)))
            .collect();
        let sections = [
            ("Goal", self.goal.clone()),
            ("Non-goals", list(&self.non_goals)),
            ("Decisions inherited", list(&self.decisions_inherited)),
            ("Task graph", graph),
            ("Waves", list(&waves)),
            ("Tasks", tasks),
            ("Risks", list(&self.risks)),
            ("Open questions", list(&self.open_questions)),
        ];
        let sections = sections.map(|(title, text)| format!("\n## {title}\n{}\n", text.trim()));
        format!("# {}\n{}", one_line(&self.title, 120), sections.concat())
    }
}

pub(super) fn numbers(numbers: &[usize]) -> String {
    let written: Vec<String> = numbers.iter().map(usize::to_string).collect();
    if written.is_empty() { "none".into() } else { written.join(", ") }
}

pub(super) fn list(items: &[String]) -> String {
    let lines: String = items.iter().map(|item| format!("- {}\n", nested(item))).collect();
    if lines.is_empty() { "None.".into() } else { lines }
}

/// Keeps the later lines of a list item inside it.
pub(super) fn nested(text: &str) -> String {
    text.trim().replace('\n', "\n  ")
}
