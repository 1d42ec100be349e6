//! Loading a folder of Markdown definitions, of which a broken one hides no other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use neo_workspace::{Defaults, Definition, ReadError, Source};

use crate::frontmatter::{Document, FrontmatterError};

const NO_PROMPT: &str = "it has no prompt below its frontmatter";

/// Why a file was skipped.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// It cannot be read.
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    /// Its frontmatter is broken.
    #[error("skipped {}, {cause}", path.display())]
    Broken {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where.
        cause: FrontmatterError,
    },
    /// It can be read, but cannot serve.
    #[error("skipped {}: {reason}", path.display())]
    Unusable {
        /// The file.
        path: PathBuf,
        /// Why not.
        reason: String,
    },
}

/// Whether `hides` covers the file that `path` leads to.
pub(crate) fn is_hidden(path: &Path, hides: impl Fn(&Path) -> bool) -> bool {
    path.canonicalize().map_or(true, |real| hides(&real))
}

/// Builds a definition from `text`, unless its body is empty.
pub(crate) fn parse<T>(
    path: &Path,
    text: &str,
    build: impl FnOnce(&Document<'_>) -> Result<T, FrontmatterError>,
) -> Result<Option<T>, Problem> {
    let built = Document::parse(text)
        .and_then(|document| (!document.body.is_empty()).then(|| build(&document)).transpose());
    built.map_err(|cause| Problem::Broken { path: path.into(), cause })
}

/// Every `<kind>/<name>.md` in force whose source is `wanted`, by lower-case name, each one built
/// or broken.
pub(crate) fn load<T>(
    defaults: &Defaults,
    kind: &str,
    wanted: impl Fn(&Source) -> bool,
    build: impl Fn(&str, &Source, &Document<'_>) -> Result<T, FrontmatterError>,
) -> BTreeMap<String, Result<T, Problem>> {
    let mut found = Vec::new();
    for (name, file, read) in defaults.find_all(kind, "md") {
        match read {
            Ok(Definition { text, source }) if wanted(&source) => {
                let path = source.path().unwrap_or(Path::new(&file));
                let built = parse(path, &text, |document| build(&name, &source, document));
                let built = built.transpose().unwrap_or_else(|| {
                    Err(Problem::Unusable { path: path.into(), reason: NO_PROMPT.into() })
                });
                found.push((Some(source), name, built));
            }
            Ok(_) => {}
            Err(error) => found.push((None, name, Err(error.into()))),
        }
    }
    // Names that differ only in case are one name, and the strongest place wins.
    found.sort_by(|(ours, ..), (theirs, ..)| ours.cmp(theirs));
    found.into_iter().map(|(_, name, built)| (name, built)).collect()
}
