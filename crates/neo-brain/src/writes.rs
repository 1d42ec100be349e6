//! Watching what calls write.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use neo_core::{Call, Effect};

use crate::{disk, lock};

/// The bytes of files that running calls are about to write; `None` for a file that is new.
#[derive(Default)]
pub(crate) struct Originals(Mutex<HashMap<PathBuf, Option<Vec<u8>>>>);

impl Originals {
    pub(crate) fn keep(&self, path: &Path) {
        lock(&self.0).insert(path.into(), disk::bytes(path, u64::MAX));
    }

    pub(crate) fn take(&self, path: &Path) -> Option<Option<Vec<u8>>> {
        lock(&self.0).remove(path)
    }
}

/// The file that a call writes.
pub(crate) fn written(call: &Call) -> Option<&Path> {
    call.plan.effects.iter().find_map(|effect| match effect {
        Effect::Write { path } => Some(path.as_path()),
        _ => None,
    })
}
