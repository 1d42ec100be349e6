//! The files that a member may change.

use std::fmt;
use std::path::Path;

use globset::{GlobBuilder, GlobSet};
use neo_workspace::split_glob;
use serde::Deserialize;

/// Globs from the project's root. One that matches a folder covers all that is in it, and one
/// that starts with `!` is an exception.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(crate) struct Scope {
    globs: Vec<String>,
    included: GlobSet,
    excepted: GlobSet,
}

impl TryFrom<Vec<String>> for Scope {
    type Error = String;

    fn try_from(written: Vec<String>) -> Result<Self, String> {
        let (mut globs, mut included, mut excepted) =
            (Vec::new(), GlobSet::builder(), GlobSet::builder());
        for written in &written {
            let (sign, glob, set) = match written.trim().strip_prefix('!') {
                Some(glob) => ("!", glob, &mut excepted),
                None => ("", written.trim(), &mut included),
            };
            let glob = glob.trim_end_matches('/').trim_start_matches("./");
            if glob.is_empty()
                || glob.starts_with(['/', '~'])
                || glob.split('/').any(|part| part == "..")
            {
                return Err(format!("{written:?} must name files from the project's root"));
            }
            let glob = if glob == "." { "**" } else { glob };
            for pattern in [glob.to_owned(), format!("{glob}/**")] {
                let built = GlobBuilder::new(&pattern).literal_separator(true).build();
                set.add(built.map_err(|error| error.to_string())?);
            }
            globs.push(format!("{sign}{glob}"));
        }
        let [included, excepted] =
            [included, excepted].map(|set| set.build().map_err(|error| error.to_string()));
        Ok(Self { globs, included: included?, excepted: excepted? })
    }
}

impl Scope {
    pub(crate) fn covers(&self, path: impl AsRef<Path>) -> bool {
        let path = path.as_ref();
        path.is_relative() && self.included.is_match(path) && !self.excepted.is_match(path)
    }

    /// Whether both cover a file that stands for a glob of either.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let globs = self.globs.iter().chain(&other.globs).filter(|glob| !glob.starts_with('!'));
        let mut samples = globs.map(|glob| glob.replace(['*', '?'], "x"));
        samples.any(|sample| self.covers(&sample) && other.covers(&sample))
    }

    /// With those of the `candidates` whose folders exist. In a repository of several projects,
    /// all the globs are also tried from `cwd`.
    pub(crate) fn fitted(
        &self,
        candidates: &Self,
        root: &Path,
        cwd: &Path,
    ) -> Result<Self, String> {
        let is_in = |folder: &Path, glob: &str| folder.join(split_glob(glob).0).exists();
        let mut globs = self.globs.clone();
        globs.extend(candidates.globs.iter().filter(|glob| is_in(root, glob)).cloned());
        if let Some(folder) =
            cwd.strip_prefix(root).ok().and_then(Path::to_str).filter(|it| !it.is_empty())
        {
            let found = candidates.globs.iter().filter(|glob| is_in(cwd, glob));
            let folder = globset::escape(folder);
            globs.extend(self.globs.iter().chain(found).map(|glob| match glob.strip_prefix('!') {
                Some(exception) => format!("!{folder}/{exception}"),
                None => format!("{folder}/{glob}"),
            }));
        }
        globs.try_into()
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let globs = self.globs.join(", ");
        formatter.write_str(if globs.is_empty() { "no files" } else { &globs })
    }
}
