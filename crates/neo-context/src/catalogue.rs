//! Loading a folder of Markdown definitions, of which a broken one hides no other.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use neo_workspace::{Defaults, Definition, ReadError, Source};

use crate::frontmatter::{Document, FrontmatterError};

const NO_PROMPT: &str = "it has no prompt below its frontmatter";

/// Why a file was skipped.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Problem(String);

impl Problem {
    /// The file can be read, but cannot serve.
    pub(crate) fn unusable(path: &Path, reason: impl Display) -> Self {
        Self(format!("skipped {}: {reason}", path.display()))
    }
}

impl From<ReadError> for Problem {
    fn from(error: ReadError) -> Self {
        Self(error.to_string())
    }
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
    built.map_err(|cause| Problem(format!("skipped {}, {cause}", path.display())))
}

/// Every `<kind>/<name>.md` in force whose source is `wanted`, by lower-case name, each one built
/// or broken.
pub(crate) fn load<T>(
    defaults: &Defaults,
    kind: &str,
    wanted: impl Fn(&Source) -> bool,
    build: impl Fn(&str, &Source, &Document<'_>) -> Result<T, FrontmatterError>,
) -> BTreeMap<String, Result<T, Problem>> {
    let mut found = BTreeMap::new();
    for (name, file, read) in defaults.find_all(kind, "md") {
        let built = match read {
            Ok(Definition { text, source }) if wanted(&source) => {
                let path = source.path().unwrap_or(Path::new(&file));
                let built = parse(path, &text, |document| build(&name, &source, document));
                built.and_then(|built| built.ok_or_else(|| Problem::unusable(path, NO_PROMPT)))
            }
            Ok(_) => continue,
            Err(error) => Err(error.into()),
        };
        found.insert(name, built);
    }
    found
}
