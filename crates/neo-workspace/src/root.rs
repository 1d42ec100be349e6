//! Where a project begins.

use std::path::Path;

/// The nearest ancestor of `cwd` that holds a `.git` entry, else `cwd` itself.
pub fn find_root(cwd: &Path) -> &Path {
    cwd.ancestors().find(|folder| folder.join(".git").symlink_metadata().is_ok()).unwrap_or(cwd)
}
