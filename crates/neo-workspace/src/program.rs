//! Finding programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

/// The program `name` in the folders that `search_path` lists as `PATH` does. Relative ones are
/// passed over, since they would let a project supply `bash` or `git`.
pub fn find_program(name: impl AsRef<Path>, search_path: &OsStr) -> Option<PathBuf> {
    std::env::split_paths(search_path)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(&name))
        .find(|file| file.is_file() && access(file, Access::EXEC_OK).is_ok())
}
