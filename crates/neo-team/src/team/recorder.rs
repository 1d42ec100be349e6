//! Keeping a running team's record current on disk.

use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use neo_core::random_hex;
use neo_core::text::one_line;
use neo_workspace::private;
use parking_lot::Mutex;

use crate::archive::{LOCK, STATE};
use crate::replay::VERSION;
use crate::{
    Ending, Happening, Host, MemberRecord, Moment, Replay, Settings, Span, TaskRecord, TaskState,
    Template,
};

/// Changes this close together are saved as one.
const BATCH: Duration = Duration::from_millis(100);
const MAX_DETAIL_CHARS: usize = 300;

pub(super) struct Recorder {
    replay: Mutex<Replay>,
    /// Held while they are written, so that an older record never lands on a newer one.
    files: Mutex<Vec<PathBuf>>,
    is_save_due: AtomicBool,
    claim: File,
    host: Arc<dyn Host>,
}

impl Recorder {
    /// Claims a name for the team, and writes its first record. Blocks.
    pub(super) fn open(
        settings: &Settings,
        template: &Template,
        goal: &str,
    ) -> io::Result<Arc<Self>> {
        let (team, claim) = claim(settings, &template.name)?;
        let started_at = Timestamp::now();
        let id = format!("{}-{}", started_at.strftime("%Y%m%d-%H%M%S"), random_hex(4));
        let mut files = vec![settings.archive.team_folder(&team).join(STATE)];
        let replay = settings.archive.replay_file(&template.name, &id);
        files.extend(settings.switches.replay.then_some(replay));
        let members = template.members.iter().map(|member| MemberRecord {
            name: member.name.clone(),
            agent: member.agent.clone(),
            ..MemberRecord::default()
        });
        let tasks = template.tasks.iter().map(|task| TaskRecord {
            subject: task.subject.trim().into(),
            owner: task.owner.clone(),
            blocked_by: task.blocked_by.iter().map(|number| number.0).collect(),
            ..TaskRecord::default()
        });
        let replay = Mutex::new(Replay {
            version: VERSION,
            id,
            template: template.name.clone(),
            team,
            goal: goal.into(),
            cwd: settings.project(),
            started_at,
            ended_at: None,
            outcome: None,
            members: members.collect(),
            tasks: tasks.collect(),
            events: Vec::new(),
        });
        let (files, host) = (files.into(), settings.host.clone());
        let recorder = Self { replay, files, is_save_due: false.into(), claim, host };
        recorder.save().map(|()| Arc::new(recorder))
    }

    pub(super) fn read<T>(&self, look: impl FnOnce(&Replay) -> T) -> T {
        look(&self.replay.lock())
    }

    pub(super) fn change(self: &Arc<Self>, change: impl FnOnce(&mut Replay)) {
        change(&mut self.replay.lock());
        self.save_soon();
    }

    pub(super) fn note(self: &Arc<Self>, who: &str, what: Happening) {
        let moment = Moment { ts: Timestamp::now(), agent_id: who.into(), what };
        self.change(|replay| replay.events.push(moment));
    }

    /// Moves the task at `index` to `state`.
    pub(super) fn set(self: &Arc<Self>, index: usize, state: TaskState, detail: &str) {
        let (detail, now) = (one_line(detail, MAX_DETAIL_CHARS), Timestamp::now());
        self.change(|replay| {
            let task = &mut replay.tasks[index];
            match (task.spans.last_mut().filter(|span| span.to.is_none()), state) {
                (None, TaskState::InProgress) => task.spans.push(Span { from: now, to: None }),
                (Some(span), state) if state != TaskState::InProgress => span.to = Some(now),
                _ => {}
            }
            (task.state, task.detail) = (state, detail.clone());
            let what = Happening::Task { task: index + 1, state, detail };
            replay.events.push(Moment { ts: now, agent_id: task.owner.clone(), what });
        });
    }

    /// Writes the last record, and frees the team's name. Blocks.
    pub(super) fn finalise(&self, outcome: Ending) -> io::Result<()> {
        let mut replay = self.replay.lock();
        (replay.outcome, replay.ended_at) = (Some(outcome), Some(Timestamp::now()));
        drop(replay);
        let saved = self.save();
        self.files.lock().clear();
        self.claim.unlock().and(saved)
    }

    fn save_soon(self: &Arc<Self>) {
        if self.is_save_due.swap(true, Ordering::Relaxed) {
            return;
        }
        let recorder = Arc::clone(self);
        tokio::spawn(async move {
            tokio::time::sleep(BATCH).await;
            recorder.is_save_due.store(false, Ordering::Relaxed);
            // A lasting fault is reported by the last save.
            tokio::task::spawn_blocking(move || recorder.save().ok());
        });
    }

    fn save(&self) -> io::Result<()> {
        let files = self.files.lock();
        let json = self.host.redact(&self.read(serde_json::to_string_pretty)?);
        files.iter().try_for_each(|file| private::replace(file, json.as_bytes()))
    }
}

fn claim(settings: &Settings, template: &str) -> io::Result<(String, File)> {
    let (mut team, mut number) = (template.to_owned(), 1);
    loop {
        let claim = private::open_to_append(&settings.archive.team_folder(&team).join(LOCK))?;
        match claim.try_lock() {
            Ok(()) => return Ok((team, claim)),
            Err(TryLockError::WouldBlock) => number += 1,
            Err(TryLockError::Error(error)) => return Err(error),
        }
        team = format!("{template}-{number}");
    }
}
