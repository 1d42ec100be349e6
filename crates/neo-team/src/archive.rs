//! Where teams keep their records, lessons and worktrees.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::{Ending, Replay};

pub(crate) const STATE: &str = "state.json";
pub(crate) const LOCK: &str = "lock";

/// Neo's own folder, as the place of teams' records and lessons.
#[derive(Debug, Clone)]
pub struct Archive(pub PathBuf);

impl Archive {
    /// The latest state of each team, the oldest first.
    pub fn teams(&self) -> Vec<Replay> {
        self.read_all(entries(&self.0.join("teams")).map(|team| team.join(STATE)))
    }

    /// Every recorded run, the oldest first.
    pub fn replays(&self) -> Vec<Replay> {
        let files = entries(&self.0.join("replays")).flat_map(|template| entries(&template));
        self.read_all(files.filter(|file| file.extension().is_some_and(|it| it == "json")))
    }

    pub(crate) fn team_folder(&self, team: &str) -> PathBuf {
        self.0.join("teams").join(team)
    }

    pub(crate) fn replay_file(&self, template: &str, id: &str) -> PathBuf {
        self.0.join(format!("replays/{template}/{id}.json"))
    }

    pub(crate) fn worktrees(&self) -> PathBuf {
        self.0.join("worktrees")
    }

    pub(crate) fn lessons_folder(&self) -> PathBuf {
        self.0.join("team-memory")
    }

    fn read_all(&self, files: impl Iterator<Item = PathBuf>) -> Vec<Replay> {
        let read = |file: PathBuf| {
            let replay: Replay = read_json(&file)?;
            if replay.outcome.is_some() || self.is_running(&replay) {
                return Some(replay);
            }
            // It may have ended since it was read.
            let replay: Replay = read_json(&file)?;
            Some(Replay { outcome: replay.outcome.or(Some(Ending::Interrupted)), ..replay })
        };
        let mut replays: Vec<Replay> = files.filter_map(read).collect();
        replays.sort_by_key(|replay| replay.started_at);
        replays
    }

    /// A running team holds a lock, which the system releases however its process ends.
    fn is_running(&self, replay: &Replay) -> bool {
        let folder = self.team_folder(&replay.team);
        File::open(folder.join(LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_err())
            && read_json(&folder.join(STATE)).is_some_and(|live: Replay| live.id == replay.id)
    }
}

pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// One of Neo's own files. A damaged one counts as missing.
pub(crate) fn read_json<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}
