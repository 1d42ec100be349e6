//! Lending a project's installed dependencies to a copy of it, so that it builds at once.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::git::Repository;
use crate::resolve;

const FOLDERS: [&str; 4] = ["node_modules", ".venv", "venv", "vendor"];
/// What tools write among the dependencies. The copy gets to make its own.
const CACHES: [&str; 4] = [".cache", ".tmp", ".vite", ".vite-temp"];

/// The usual names of what builds, tests and installers write.
const OUTPUTS: &str = "target build dist out obj coverage htmlcov tmp _build .build .coverage \
                       .gradle .hypothesis .next .nuxt .output .svelte-kit .tox .turbo .DS_Store";
const OUTPUT_EXTENSIONS: &str = "class egg-info log o pyc tsbuildinfo";

/// Whether a git-ignored `path` is among the dependencies, caches and output that tools make again.
pub fn is_regenerated(path: &Path) -> bool {
    let is_among = |names: &str, name: &str| names.split(' ').any(|known| known == name);
    path.iter().filter_map(OsStr::to_str).any(|name| {
        FOLDERS.contains(&name)
            || name.trim_end_matches('_').ends_with("cache")
            || is_among(OUTPUTS, name)
            || name.rsplit_once('.').is_some_and(|(_, end)| is_among(OUTPUT_EXTENSIONS, end))
    })
}

/// Whether `path` is named as a folder of installed dependencies is.
pub fn is_folder_of(path: &Path) -> bool {
    FOLDERS.iter().any(|name| path.ends_with(name))
}

/// Each such folder that `repository` ignores, from its root.
pub fn ignored(repository: &Repository) -> io::Result<Vec<PathBuf>> {
    let args = ["--others", "--ignored", "--exclude-standard", "--directory"];
    let ignored = repository.paths("ls-files", &args).map_err(io::Error::other)?;
    Ok(ignored.into_iter().filter(|path| is_folder_of(path)).collect())
}

/// Calls [`link`] for each folder that is [`ignored`] by `repository`, whose root is `from`.
pub fn link_ignored(repository: &Repository, from: &Path, to: &Path) -> io::Result<()> {
    let to = resolve(to)?;
    ignored(repository)?.iter().try_for_each(|path| link(&from.join(path), &to.join(path)))
}

/// Makes `to` a folder of links to the packages in `from`. It does nothing if the way to `to`
/// holds a symlink, which could lead out of the copy.
pub fn link(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() || resolve(to)? != to {
        return Ok(());
    }
    fs::create_dir_all(to)?;
    for entry in from.read_dir()? {
        let name = entry?.file_name();
        let place = to.join(&name);
        // Git does not follow a link to this file, with which a virtual environment ignores itself.
        if name == ".gitignore" && place.symlink_metadata().is_err() {
            fs::write(place, "*\n")?;
        } else if !CACHES.iter().any(|cache| name == *cache) && place.symlink_metadata().is_err() {
            symlink(from.join(&name), place)?;
        }
    }
    Ok(())
}
