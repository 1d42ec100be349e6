//! What a sandbox is told about its session.

use std::path::PathBuf;

/// What confined commands may touch, beside what `defaults/sandbox.yaml` lists. Paths are absolute.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// The workspace's root. Its git directory is worked out from this.
    pub root: PathBuf,
    /// Where Neo was started, whose `neo.yaml` is protected like the root's.
    pub cwd: PathBuf,
    /// More folders that may be written.
    pub added: Vec<PathBuf>,
    /// The user's home, which holds the download caches and the credential folders.
    pub home: Option<PathBuf>,
    /// Neo's own folder, which cannot be read.
    pub neo_home: Option<PathBuf>,
    /// Folders that can be read although they lie in a hidden one: output logs and skills.
    pub readable: Vec<PathBuf>,
    /// The read-deny rules, as gitignore-style patterns. One that starts with `/` or `~/` is
    /// absolute, and any other applies in the root and in each added folder.
    pub unreadable: Vec<String>,
    /// Whether the network and outside Unix sockets can be reached.
    pub network: bool,
    /// Variables that are passed on although they look like secrets. `*` matches any text.
    pub env: Vec<String>,
}
