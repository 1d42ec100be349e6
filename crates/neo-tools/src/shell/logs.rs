//! Private files for output that is too long to send, or that nobody is waiting for.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use neo_core::random_hex;
use neo_workspace::private;

/// A full log keeps its first half and its last lines, and fills up again from there.
const MAX_BYTES: u64 = 16 * 1024 * 1024;
const RECENT_BYTES: u64 = 64 * 1024;
const KEPT_OUTPUTS: usize = 32;
const FOLDER_PREFIX: &str = "logs-";
/// A younger folder may be about to be locked by its owner.
const MIN_ABANDONED_AGE: Duration = Duration::from_secs(60);

/// One agent's folder of logs. It is created on first use, and removed on drop.
pub(crate) struct Logs {
    folder: PathBuf,
    /// Held on the folder, to tell other processes that it is in use.
    lock: OnceLock<File>,
    outputs: AtomicUsize,
    jobs: AtomicUsize,
}

impl Logs {
    pub(crate) fn under(parent: &Path) -> Self {
        let name = format!("{FOLDER_PREFIX}{}", random_hex(8));
        let (outputs, jobs) = Default::default();
        Self { folder: parent.join(name), lock: OnceLock::new(), outputs, jobs }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// A log for a command's long output. It takes the place of the oldest, once there are many.
    pub(super) fn for_output(&self) -> io::Result<Log> {
        let number = self.outputs.fetch_add(1, Relaxed) + 1;
        if let Some(oldest) = number.checked_sub(KEPT_OUTPUTS) {
            fs::remove_file(self.folder.join(format!("{oldest}.log"))).ok();
        }
        self.create(&format!("{number}.log"))
    }

    pub(super) fn for_job(&self) -> io::Result<Log> {
        self.create(&format!("job-{}.log", self.jobs.fetch_add(1, Relaxed) + 1))
    }

    pub(super) fn remove(&self) {
        if self.lock.get().is_some() {
            fs::remove_dir_all(&self.folder).ok();
        }
    }

    fn create(&self, name: &str) -> io::Result<Log> {
        private::create_dir(&self.folder)?;
        if self.lock.get().is_none() {
            let folder = File::open(&self.folder)?;
            folder.try_lock().ok();
            self.lock.set(folder).ok();
            self.remove_abandoned().ok();
        }
        let path = self.folder.join(name);
        let file =
            File::options().read(true).write(true).create_new(true).mode(0o600).open(&path)?;
        Ok(Log { path, file, length: 0, is_cut: false, ends_open: false, error: None })
    }

    /// Removes the folders of processes that were killed before they could.
    fn remove_abandoned(&self) -> io::Result<()> {
        for entry in self.folder.with_file_name("").read_dir()?.flatten() {
            let age = entry.metadata().and_then(|found| found.modified()).map(|at| at.elapsed());
            if entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX)
                && matches!(age, Ok(Ok(age)) if age > MIN_ABANDONED_AGE)
                && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
            {
                fs::remove_dir_all(entry.path()).ok();
            }
        }
        Ok(())
    }
}

impl Drop for Logs {
    fn drop(&mut self) {
        self.remove();
    }
}

pub(super) struct Log {
    pub(super) path: PathBuf,
    file: File,
    /// The length of its finished lines.
    length: u64,
    is_cut: bool,
    ends_open: bool,
    error: Option<io::Error>,
}

impl Log {
    /// Appends `lines`, and after them an `unfinished` one that the next write replaces.
    pub(super) fn write(&mut self, lines: &str, unfinished: &str) {
        if let Err(error) = self.try_write(lines, unfinished) {
            self.error = Some(error);
        }
    }

    /// Tells the model where to find it.
    pub(super) fn finish(self) -> io::Result<String> {
        let extent = if self.is_cut { "Its start and end are" } else { "All of it is" };
        let whereabouts = format!("{extent} in {}, for read_file or grep.", self.path.display());
        self.error.map_or(Ok(whereabouts), Err)
    }

    fn try_write(&mut self, lines: &str, unfinished: &str) -> io::Result<()> {
        if self.length > MAX_BYTES {
            self.cut()?;
        }
        self.append(lines.as_bytes())?;
        if self.ends_open || !unfinished.is_empty() {
            self.file.write_all_at(unfinished.as_bytes(), self.length)?;
            self.file.set_len(self.length + unfinished.len() as u64)?;
            self.ends_open = !unfinished.is_empty();
        }
        Ok(())
    }

    fn cut(&mut self) -> io::Result<()> {
        let mut recent = vec![0; RECENT_BYTES as usize];
        self.file.read_exact_at(&mut recent, self.length - RECENT_BYTES)?;
        (self.length, self.is_cut) = (MAX_BYTES / 2, true);
        self.file.set_len(self.length)?;
        self.append(b"\n[Output was dropped here, to keep the log small.]\n")?;
        self.append(&recent[memchr::memchr(b'\n', &recent).map_or(0, |feed| feed + 1)..])
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, self.length)?;
        self.length += bytes.len() as u64;
        Ok(())
    }
}
