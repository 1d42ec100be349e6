//! Finding where a path really leads.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Where the absolute `path` leads, with `.`, `..` and symlinks resolved.
///
/// Unlike [`Path::canonicalize`], it accepts a file that does not exist yet, and follows a dangling
/// link to the place that a write would create.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::from("/");
    follow(&mut real, path, &mut 0)?;
    Ok(real)
}

/// As [`resolve`]. A path that cannot be followed cannot be opened either, so it stays as it is.
pub fn real_path(path: &Path) -> PathBuf {
    resolve(path).unwrap_or_else(|_| path.into())
}

/// Whether `error` says only that nothing is at a path.
pub fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn follow(real: &mut PathBuf, path: &Path, links: &mut usize) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            Component::RootDir | Component::Prefix(_) => real.push(component),
            Component::Normal(name) => {
                real.push(name);
                let Some(target) = link_target(real)? else { continue };
                *links += 1;
                if *links > MAX_LINKS {
                    return Err(io::Error::other("its symlinks form a loop"));
                }
                real.pop();
                follow(real, &target, links)?;
            }
        }
    }
    Ok(())
}

fn link_target(path: &Path) -> io::Result<Option<PathBuf>> {
    match path.symlink_metadata() {
        Ok(metadata) => metadata.is_symlink().then(|| path.read_link()).transpose(),
        Err(error) if is_absence(&error) => Ok(None),
        Err(error) => Err(error),
    }
}
