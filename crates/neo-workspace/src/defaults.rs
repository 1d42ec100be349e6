//! The one lookup for every file that a user can override.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

use crate::{ReadError, is_absence, read_text, read_text_within};

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/defaults");

/// Finds files such as `prompts/system.md`: the project's own, else the user's, else the built-in
/// one. The default value knows only the built-in files.
#[derive(Debug, Clone, Default)]
pub struct Defaults {
    /// The user's folder, usually `~/.neo`.
    pub neo_home: Option<PathBuf>,
    /// The project's root, which may hold a `.neo` folder.
    pub project_root: Option<PathBuf>,
}

/// A file found by [`Defaults`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    /// Its text.
    pub text: String,
    /// Where it came from.
    pub source: Source,
}

/// Where a [`Definition`] came from, the weakest place first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// It is compiled in.
    BuiltIn,
    /// The user's file.
    User(PathBuf),
    /// The project's file.
    Project(PathBuf),
}

impl Source {
    /// The file, unless it is built in.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::BuiltIn => None,
            Self::User(path) | Self::Project(path) => Some(path),
        }
    }
}

impl Defaults {
    /// The built-in file at `path`, whatever overrides it.
    pub fn built_in(path: &str) -> Option<&'static str> {
        built_in_entry(path)?.as_file()?.contents_utf8()
    }

    /// Every built-in file with its contents, in the order of their paths.
    pub fn built_in_files() -> Vec<(&'static Path, &'static [u8])> {
        let (mut files, mut folders) = (Vec::new(), vec![&BUILT_IN]);
        while let Some(folder) = folders.pop() {
            files.extend(folder.files().map(|file| (file.path(), file.contents())));
            folders.extend(folder.dirs());
        }
        files.sort_unstable();
        files
    }

    /// Whether `text` is an unedited copy of the built-in file at `path`. In the user's folder, where
    /// an export puts such copies, it overrides nothing.
    pub fn is_unedited(path: &str, text: &str) -> bool {
        Self::built_in(path) == Some(text)
    }

    /// Only the places that have a folder for `kind` just now. Most have none, so this makes it
    /// cheap to look up several of its files at once.
    #[must_use]
    pub fn having(&self, kind: &str) -> Self {
        let is_there =
            |folder: PathBuf| !folder.join(kind).metadata().is_err_and(|error| is_absence(&error));
        Self {
            neo_home: self.neo_home.clone().filter(|home| is_there(home.clone())),
            project_root: self.project_root.clone().filter(|root| is_there(root.join(".neo"))),
        }
    }

    /// The file that is in force for `path`. A blank file overrides nothing, and nor does the
    /// user's unedited copy of a built-in one.
    pub fn find(&self, path: &str) -> Result<Option<Definition>, ReadError> {
        let written = |text: &String| !text.trim().is_empty();
        if let Some(root) = &self.project_root {
            let file = root.join(".neo").join(path);
            if let Some(text) = read_text_within(&file, root)?.filter(written) {
                return Ok(Some(Definition { text, source: Source::Project(file) }));
            }
        }
        if let Some(home) = &self.neo_home {
            let file = home.join(path);
            let is_edited = |text: &String| !Self::is_unedited(path, text);
            if let Some(text) = read_text(&file)?.filter(written).filter(is_edited) {
                return Ok(Some(Definition { text, source: Source::User(file) }));
            }
        }
        let text = Self::built_in(path);
        Ok(text.map(|text| Definition { text: text.into(), source: Source::BuiltIn }))
    }

    /// The names of the files and folders directly under `kind`, such as `agents`, in any place.
    pub fn names(&self, kind: &str) -> BTreeSet<String> {
        let built_in = built_in_entry(kind).into_iter().flat_map(DirEntry::children);
        let built_in = built_in.filter_map(|entry| Some(entry.path().file_name()?.to_owned()));
        let on_disk = self.folders(kind).flat_map(|folder| folder.read_dir()).flatten().flatten();
        let names = built_in.chain(on_disk.map(|entry| entry.file_name()));
        names.filter_map(|name| name.into_string().ok()).collect()
    }

    /// Each `<kind>/<name>.<extension>` in force that is not hidden, in any letter case: its name in
    /// lower case, its file name, and what [`find`](Self::find) gives for it. The weakest place
    /// comes first, so that of two with one name the later counts.
    pub fn find_all(
        &self,
        kind: &str,
        extension: &str,
    ) -> Vec<(String, String, Result<Definition, ReadError>)> {
        let places = self.having(kind);
        let find = |file: String| {
            let name = file.to_lowercase().strip_suffix(extension)?.strip_suffix('.')?.to_owned();
            let found = places.find(&format!("{kind}/{file}")).transpose()?;
            Some((name, file, found))
        };
        let files = places.names(kind).into_iter().filter(|file| !file.starts_with('.'));
        let mut by_place: [Vec<_>; 3] = Default::default();
        for found in files.filter_map(find) {
            let place = match found.2.as_ref().map(|definition| &definition.source) {
                Ok(Source::BuiltIn) => 0,
                // A file that cannot be read must not be hidden by a built-in one.
                Ok(Source::User(_)) | Err(_) => 1,
                Ok(Source::Project(_)) => 2,
            };
            by_place[place].push(found);
        }
        by_place.into_iter().flatten().collect()
    }

    /// Where a user may put files of `kind`, the weaker place first.
    fn folders(&self, kind: &str) -> impl Iterator<Item = PathBuf> {
        let project = self.project_root.iter().map(|root| root.join(".neo"));
        self.neo_home.iter().cloned().chain(project).map(move |folder| folder.join(kind))
    }

    /// The trimmed text in force for a file that has a built-in version.
    pub fn text(&self, path: &str) -> Result<String, ReadError> {
        Ok(self.find(path)?.map(|found| found.text.trim().to_owned()).unwrap_or_default())
    }
}

/// The library's own lookup compares `path` with every file in every folder.
fn built_in_entry(path: &str) -> Option<&'static DirEntry<'static>> {
    let ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
    let (mut entries, mut found) = (BUILT_IN.entries(), None);
    for end in ends {
        let entry = entries.iter().find(|entry| entry.path().as_os_str() == &path[..end])?;
        (entries, found) = (entry.children(), Some(entry));
    }
    found
}
