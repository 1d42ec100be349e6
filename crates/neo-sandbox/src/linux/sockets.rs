//! What listens outside the sandbox.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// A desktop's table takes longer to read than a command takes to start.
const FRESH_FOR: Duration = Duration::from_secs(1);
const LISTENING: &str = "0A";

/// The outside Unix sockets, as of a moment ago.
#[derive(Default)]
pub(super) struct OutsideSockets {
    paths: Vec<PathBuf>,
    read_at: Option<Instant>,
}

impl OutsideSockets {
    pub fn paths(&mut self, well_known: &[PathBuf]) -> &[PathBuf] {
        if self.read_at.is_none_or(|then| then.elapsed() > FRESH_FOR) {
            self.paths = [&outside_sockets(), well_known].concat();
            self.paths.sort();
            self.paths.dedup();
            self.paths.retain(|path| path.metadata().is_ok_and(|it| it.file_type().is_socket()));
            self.read_at = Some(Instant::now());
        }
        &self.paths
    }
}

/// The paths that Unix sockets are bound to outside.
pub(crate) fn outside_sockets() -> Vec<PathBuf> {
    let path = |row: &str| Some(row.get(row.find(" /")? + 1..)?.into());
    read_table("unix").lines().filter_map(path).collect()
}

/// The TCP ports that are served outside, and so cannot be reached from inside.
pub(crate) fn outside_ports() -> Vec<u16> {
    let port = |row: &str| {
        let mut fields = row.split_whitespace();
        let (local, state) = (fields.nth(1)?, fields.nth(1)?);
        u16::from_str_radix(local.rsplit(':').next()?, 16).ok().filter(|_| state == LISTENING)
    };
    (read_table("tcp") + &read_table("tcp6")).lines().filter_map(port).collect()
}

fn read_table(name: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/net/{name}")).unwrap_or_default()).into_owned()
}
