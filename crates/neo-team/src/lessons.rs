//! What a finished run teaches the next one of its template.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use jiff::Timestamp;
use neo_core::text::one_line;
use neo_workspace::private;
use serde::{Deserialize, Serialize};

use crate::archive::{entries, read_json};
use crate::replay::VERSION;
use crate::{Archive, Happening, Replay};

const KEPT: usize = 50;
const TOLD: usize = 10;
const SLOW: Duration = Duration::from_mins(1);
const OVERLOADING_TASKS: usize = 3;
const OVERLOADING_SHARE: f64 = 0.4;

/// Something that went badly, and may again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Lesson {
    /// What kind of trouble it is.
    pub kind: LessonKind,
    /// What happened, and what to do about it.
    pub text: String,
    /// The root of the project that it was learnt in.
    pub project: String,
    /// In how many runs it came up.
    pub count: u32,
    /// When it last did.
    pub last_seen: Timestamp,
}

/// The kinds of trouble that are looked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum LessonKind {
    FileConflict,
    SlowTask,
    ReviewOverload,
}

#[derive(Serialize, Deserialize)]
struct Memory {
    version: u32,
    lessons: Vec<Lesson>,
}

fn recall(file: &Path) -> Vec<Lesson> {
    read_json(file).map_or_else(Vec::new, |memory: Memory| memory.lessons)
}

impl Lesson {
    /// A file conflict names paths, which mean nothing in another project.
    fn applies_in(&self, project: &str) -> bool {
        self.kind != LessonKind::FileConflict || self.project == project
    }
}

impl Archive {
    /// The lessons of each template, the most frequent first.
    pub fn lessons(&self) -> BTreeMap<String, Vec<Lesson>> {
        let read = |file: PathBuf| {
            let template = file.file_name()?.to_str()?.strip_suffix(".json")?;
            Some((template.to_owned(), recall(&file)))
        };
        entries(&self.lessons_folder()).filter_map(read).collect()
    }

    /// Forgets the lessons of `template`.
    pub fn forget(&self, template: &str) -> io::Result<()> {
        fs::remove_file(self.memory(template))
    }

    /// What a run of `template` in `project` should be told.
    pub(crate) fn advice(&self, template: &str, project: &str) -> Vec<String> {
        let lessons = recall(&self.memory(template));
        let fitting = lessons.into_iter().filter(|lesson| lesson.applies_in(project));
        fitting.take(TOLD).map(|lesson| lesson.text).collect()
    }

    /// Takes in a run that has just been finalised.
    pub(crate) fn learn(&self, replay: &Replay) -> io::Result<()> {
        let conflicts = replay.file_conflicts().into_values().take(TOLD);
        let found: Vec<_> = (conflicts.map(|text| (LessonKind::FileConflict, text)))
            .chain(slow_tasks(replay).map(|text| (LessonKind::SlowTask, text)))
            .chain(overloads(replay).map(|text| (LessonKind::ReviewOverload, text)))
            .collect();
        if found.is_empty() {
            return Ok(());
        }
        let file = self.memory(&replay.template);
        let lock = private::open_to_append(&file.with_extension("lock"))?;
        lock.lock()?;
        let mut lessons = recall(&file);
        let (project, last_seen) = (&replay.cwd, replay.until());
        for (kind, text) in found {
            match lessons.iter_mut().find(|it| it.text == text && it.applies_in(project)) {
                Some(known) => {
                    (known.count, known.last_seen) = (known.count.saturating_add(1), last_seen)
                }
                None => lessons.push(Lesson {
                    kind,
                    text,
                    project: project.clone(),
                    count: 1,
                    last_seen,
                }),
            }
        }
        lessons.sort_by_key(|lesson| Reverse((lesson.count, lesson.last_seen)));
        lessons.truncate(KEPT);
        private::replace(&file, &serde_json::to_vec_pretty(&Memory { version: VERSION, lessons })?)
    }

    fn memory(&self, template: &str) -> PathBuf {
        self.lessons_folder().join(format!("{template}.json"))
    }
}

impl Replay {
    /// Each file that members collided on, or reached for outside a scope, with its lesson.
    pub fn file_conflicts(&self) -> BTreeMap<&str, String> {
        let (mut writers, mut found) = (BTreeMap::new(), BTreeMap::new());
        for moment in &self.events {
            let who = moment.agent_id.as_str();
            let mut note = |path, trouble: String| {
                found.insert(path, format!("{:?} {trouble}", one_line(path, 200)));
            };
            match &moment.what {
                Happening::FileWrite { path } => {
                    let first = *writers.entry(path).or_insert(who);
                    let (first, second) = (first.min(who), first.max(who));
                    if first != second {
                        note(
                            path,
                            format!(
                                "was changed by both {first} and {second}; give it to one of them."
                            ),
                        );
                    }
                }
                Happening::ScopeDenied { path, .. } => note(
                    path,
                    format!(
                        "was needed by {who}, outside its scope; settle who changes it before starting."
                    ),
                ),
                Happening::Merge { conflicts, .. } => conflicts.iter().for_each(|path| {
                    note(path, format!("made the work of {who} conflict; keep it to one member."));
                }),
                _ => {}
            }
        }
        found
    }
}

fn slow_tasks(replay: &Replay) -> impl Iterator<Item = String> {
    let worked = replay.tasks.iter().filter(|task| !task.spans.is_empty());
    let times: Vec<_> = worked.clone().map(|task| replay.time_on([task])).collect();
    worked.enumerate().filter_map(move |(index, task)| {
        let mut others = times.clone();
        let time = others.remove(index);
        others.sort();
        let twice_the_median = *others.get(others.len() / 2)? + others[(others.len() - 1) / 2];
        let (subject, owner) = (one_line(&task.subject, 80), &task.owner);
        (time > SLOW && time > twice_the_median).then(|| {
            format!("{subject:?} ({owner}) took over twice as long as the other tasks; narrow it or split it.")
        })
    })
}

fn overloads(replay: &Replay) -> impl Iterator<Item = String> {
    let reviewers = replay
        .members
        .iter()
        .filter(|member| [&member.name, &member.agent].iter().any(|name| name.contains("review")));
    let reviewers: Vec<&str> = reviewers.map(|member| member.name.as_str()).collect();
    let is_all_review = reviewers.len() == replay.members.len();
    reviewers.into_iter().filter_map(move |name| {
        let awaited: usize = replay.tasks_of(name).map(|task| task.blocked_by.len()).sum();
        let share = replay.time_on(replay.tasks_of(name)).div_duration_f64(replay.duration());
        if awaited >= OVERLOADING_TASKS {
            return Some(format!("{name} alone reviewed three or more tasks; report concisely, and point it at the risky parts."));
        }
        (share > OVERLOADING_SHARE && !is_all_review).then(|| {
            format!("The review by {name} took over 40% of the run; hand over checked work, with the risky parts named.")
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A run whose members each work for so many seconds, one after another.
    fn run(members: &[(&str, i64)]) -> Replay {
        let (at, mut now) = (|second| Timestamp::from_second(second).unwrap(), 0);
        let task = |(owner, seconds): &(&str, i64)| {
            now += seconds;
            json!({ "subject": owner, "owner": owner, "spans": [{ "from": at(now - seconds), "to": at(now) }] })
        };
        let tasks: Vec<_> = members.iter().map(task).collect();
        let members: Vec<_> = members.iter().map(|(name, _)| json!({ "name": name })).collect();
        let replay = json!({
            "version": 1, "id": "", "template": "", "team": "", "goal": "", "cwd": "", "events": [],
            "started_at": at(0), "ended_at": at(now), "members": members, "tasks": tasks,
        });
        serde_json::from_value(replay).unwrap()
    }

    #[test]
    fn a_slow_task_takes_over_a_minute_and_twice_the_median_of_the_others() {
        let slow = |seconds: &[i64]| {
            slow_tasks(&run(&Vec::from_iter(seconds.iter().map(|seconds| ("ann", *seconds)))))
                .count()
        };
        assert_eq!(
            [slow(&[61, 10, 50]), slow(&[60, 1, 1]), slow(&[80, 30, 50]), slow(&[900])],
            [1, 0, 0, 0]
        );
    }

    #[test]
    fn a_review_overloads_past_two_fifths_of_a_run_that_is_not_all_review() {
        let found = |members| overloads(&run(members)).count();
        assert_eq!(found(&[("ann", 59), ("reviewer", 41)]), 1);
        assert_eq!(found(&[("ann", 61), ("reviewer", 39)]), 0);
        assert_eq!(found(&[("reviewer", 100)]), 0);
    }
}
