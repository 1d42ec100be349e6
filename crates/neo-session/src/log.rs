//! Writing a log.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use neo_core::{Entry, Message};
use neo_workspace::private;

use crate::history::{History, Unnoted};
use crate::record::{Baseline, Changes, FORMAT, Move, Node, NodeId, Position, Record};
use crate::{Error, SessionId, Sessions, Summary};

/// The one writer of a log. Records wait in memory until [`write`](Self::write) succeeds.
pub(crate) struct Log {
    sessions: Sessions,
    pub(crate) id: SessionId,
    /// Locked for as long as it is open; `None` until there is something to save.
    file: Option<File>,
    /// What is not in the file yet. It may begin in the middle of a record.
    unwritten: Vec<u8>,
    /// Whether anything worth saving was added since the last flush.
    is_dirty: bool,
    is_in_turn: bool,
    position: Position,
    next_id: NodeId,
    changed_files: HashSet<String>,
    pub(crate) summary: Summary,
    /// The turn in which the last writer died, until its changes are noted.
    pub(crate) unnoted: Option<Unnoted>,
}

impl Log {
    /// A log that has no file yet.
    pub(crate) fn new(sessions: &Sessions, id: SessionId, summary: Summary) -> Self {
        let mut log = Self {
            sessions: sessions.clone(),
            id,
            file: None,
            unwritten: Vec::new(),
            is_dirty: false,
            is_in_turn: false,
            position: Position::default(),
            next_id: 1,
            changed_files: HashSet::new(),
            summary,
            unnoted: None,
        };
        log.hold(&Record::NeoSession { version: FORMAT });
        log
    }

    /// Takes over an existing log, and reads it.
    pub(crate) fn open(sessions: &Sessions, id: SessionId) -> Result<(Self, History), Error> {
        let path = sessions.log_path(&id);
        let file = open_locked(&path, &id)?;
        let mut history = History::read(&path)?;
        let ends_whole = ends_with_newline(&file).map_err(Error::at(&path))?;
        let mut log = Self::new(sessions, id, Summary::default());
        if let Some(ends_whole) = ends_whole {
            log.unwritten = if ends_whole { Vec::new() } else { b"\n".into() };
        }
        log.file = Some(file);
        log.unnoted = history.unnoted.take();
        log.follow(&history);
        Ok((log, history))
    }

    /// Carries on from where `history` stands.
    pub(crate) fn follow(&mut self, history: &History) {
        self.position = history.position;
        self.next_id = history.next_id();
        self.changed_files = history.changed_files();
        self.summary = history.fresh_summary();
    }

    /// The id, once a session has it on disk.
    pub(crate) fn saved_id(&self) -> Option<&SessionId> {
        (self.file.is_some() || self.sessions.go_path(&self.id).exists()).then_some(&self.id)
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.sessions.log_path(&self.id)
    }

    /// All that the log holds, written or not.
    pub(crate) fn history(&mut self) -> Result<History, Error> {
        let mut history = History::default();
        if self.file.is_some() {
            self.write_out().map_err(Error::at(&self.path()))?;
            history = History::read(&self.path())?;
        } else {
            let lines = self.unwritten.split(|byte| *byte == b'\n');
            lines.filter_map(Record::parse).for_each(|record| history.add(record));
        }
        history.summary = self.summary.clone();
        Ok(history)
    }

    /// Adds an entry of a turn. The first message since the last flush opens that turn.
    pub(crate) fn add_entry(&mut self, entry: &Entry) {
        let opens_turn = !self.is_in_turn && matches!(entry, Entry::Message(Message::User(_)));
        self.hold_entry(Cow::Borrowed(entry), opens_turn, Timestamp::now());
        self.is_dirty = true;
        self.is_in_turn |= matches!(entry, Entry::Message(_));
        // Should the process die, the session is still listed under its title and model.
        if opens_turn || matches!(entry, Entry::Epoch { .. }) {
            self.hold_summary();
        }
    }

    /// Adds an entry that is not worth saving by itself.
    pub(crate) fn hold_entry<'a>(
        &mut self,
        entry: Cow<'a, Entry>,
        opens_turn: bool,
        at: Timestamp,
    ) -> Record<'a> {
        let node = Node { id: self.next_id, parent: self.position.leaf, at, opens_turn, entry };
        self.next_id = self.next_id.saturating_add(1);
        self.position.leaf = Some(node.id);
        self.summary.follow(&node);
        let record = Record::Node(Box::new(node));
        self.hold(&record);
        record
    }

    pub(crate) fn add_baseline(&mut self, baseline: Baseline) {
        self.add(Record::Baseline(baseline));
    }

    pub(crate) fn add_changes(&mut self, changes: Changes) -> Record<'static> {
        let files = changes.files.iter().filter(|change| change.is_of_file());
        self.changed_files.extend(files.map(|change| change.path.clone()));
        self.summary.files = self.changed_files.len();
        self.add(Record::Changes(changes))
    }

    pub(crate) fn add_move(&mut self, moved: Move) -> Record<'static> {
        self.position = moved.to;
        self.add(Record::Move(moved))
    }

    /// Has the next flush save the summary, if the session is saved at all.
    pub(crate) fn touch(&mut self) {
        self.is_dirty |= self.file.is_some();
    }

    fn add(&mut self, record: Record<'static>) -> Record<'static> {
        self.is_dirty = true;
        self.hold(&record);
        record
    }

    fn hold_summary(&mut self) {
        self.summary.updated_at = Timestamp::now();
        self.hold(&Record::Summary(Box::new(self.summary.clone())));
    }

    fn hold(&mut self, record: &Record<'_>) {
        // Only a root that is not UTF-8 can fail, and such a workspace has no changes to note.
        record.write(&mut self.unwritten).ok();
    }

    /// Hands what was added to the operating system, where it outlives this process.
    pub(crate) fn write(&mut self) -> io::Result<()> {
        self.write_out().map_err(|error| self.named(error))
    }

    /// Ends the turn, and puts what was added on the disk.
    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.is_in_turn = false;
        if self.is_dirty {
            self.hold_summary();
            self.write()?;
            self.file.iter().try_for_each(File::sync_data).map_err(|error| self.named(error))?;
            self.is_dirty = false;
        }
        Ok(())
    }

    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), Error::at(&self.path())(error))
    }

    fn write_out(&mut self) -> io::Result<()> {
        let Some(file) = &mut self.file else { return self.create() };
        while !self.unwritten.is_empty() {
            match file.write(&self.unwritten) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => drop(self.unwritten.drain(..written)),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// The file appears whole and locked, so that half an import never hides its original.
    fn create(&mut self) -> io::Result<()> {
        private::create_dir(self.sessions.folder())?;
        let mut draft =
            tempfile::Builder::new().append(true).tempfile_in(self.sessions.folder())?;
        draft.as_file().lock()?;
        draft.write_all(&self.unwritten)?;
        loop {
            match draft.persist_noclobber(self.path()) {
                Ok(file) => {
                    (self.file, self.unwritten) = (Some(file), Vec::new());
                    return Ok(());
                }
                // Another process resumed the same Go session first, so this one forks.
                Err(failed) if failed.error.kind() == io::ErrorKind::AlreadyExists => {
                    (draft, self.id) = (failed.file, SessionId::random());
                }
                Err(failed) => return Err(failed.error),
            }
        }
    }
}

/// Opens a log as its only writer.
pub(crate) fn open_locked(path: &Path, id: &SessionId) -> Result<File, Error> {
    let file = File::options().read(true).append(true).open(path).map_err(Error::at(path))?;
    // A lock lingers for a moment in a process that is exiting, or in a child yet to `exec`.
    for _ in 0..25 {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
            Err(TryLockError::Error(error)) => return Err(Error::at(path)(error)),
        }
    }
    Err(Error::InUse(id.clone()))
}

/// `None` for an empty file.
fn ends_with_newline(file: &File) -> io::Result<Option<bool>> {
    let Some(last) = file.metadata()?.len().checked_sub(1) else { return Ok(None) };
    let mut byte = [0];
    file.read_exact_at(&mut byte, last)?;
    Ok(Some(byte == *b"\n"))
}
