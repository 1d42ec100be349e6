//! A sandbox's private temp folder.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use neo_core::random_hex;
use parking_lot::Mutex;

use crate::{Environment, failed_to};

/// It has its name from the start, is created on first use, and is removed on drop.
pub(crate) struct Temp {
    pub path: PathBuf,
    exists: Mutex<bool>,
}

impl Temp {
    pub fn new(environment: &Environment) -> Self {
        let real = |folder: &Path| folder.canonicalize().ok().filter(|folder| folder.is_dir());
        let chosen = environment.get("TMPDIR").map(Path::new).filter(|folder| folder.is_absolute());
        let parent = chosen.and_then(real).or_else(|| real("/tmp".as_ref()));
        // Short, since the path of a socket in it may have only about 100 bytes.
        let name = format!("neo-{}", random_hex(10));
        Self { path: parent.unwrap_or_else(|| "/tmp".into()).join(name), exists: false.into() }
    }

    /// Fails if somebody else has taken the name.
    pub fn create(&self) -> io::Result<&Path> {
        let mut exists = self.exists.lock();
        if !*exists {
            let created = DirBuilder::new().mode(0o700).create(&self.path);
            created.map_err(failed_to("create a temp folder"))?;
            *exists = true;
        }
        Ok(&self.path)
    }
}

impl Drop for Temp {
    fn drop(&mut self) {
        if *self.exists.lock() {
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}
