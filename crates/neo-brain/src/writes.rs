//! Watching what calls write.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use neo_core::Call;
use parking_lot::Mutex;

use crate::disk;

/// The bytes of files that running calls are about to write; `None` for a file that is new.
#[derive(Default)]
pub(crate) struct Originals(Mutex<HashMap<PathBuf, Option<Vec<u8>>>>);

impl Originals {
    pub(crate) fn keep(&self, path: &Path) {
        self.0.lock().insert(path.into(), disk::bytes(path, u64::MAX));
    }

    pub(crate) fn take(&self, path: &Path) -> Option<Option<Vec<u8>>> {
        self.0.lock().remove(path)
    }
}

/// The file that a call writes.
pub(crate) fn written(call: &Call) -> Option<&Path> {
    call.plan.writes().next()
}
