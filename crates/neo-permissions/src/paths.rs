//! Patterns for files, and the names by which a file is known.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use globset::{Glob, GlobBuilder, GlobSet};
use neo_workspace::{Workspace, real_path, split_glob};

/// The folders that patterns and relative paths start from.
pub(crate) struct Places {
    pub workspace: Workspace,
    pub home: Option<PathBuf>,
    /// The project's root, if the workspace is another checkout of it.
    original: Option<PathBuf>,
}

impl Places {
    pub fn new(workspace: Workspace, home: Option<&Path>, original: Option<&Path>) -> Arc<Self> {
        Arc::new(Self { workspace, home: home.map(real_path), original: original.map(Into::into) })
    }

    /// What a shell in `folder` means by `word`, with links not yet followed.
    pub fn locate(&self, folder: &Path, word: &str) -> PathBuf {
        match (Path::new(word).strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => folder.join(word),
        }
    }
}

/// A glob, or with a leading `!` an exception.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct PathPattern(String);

impl PathPattern {
    /// The pattern for `path` alone.
    pub fn only(path: &Path, places: &Places) -> Self {
        let inside = path.strip_prefix(places.workspace.root()).ok();
        let glob = globset::escape(&inside.unwrap_or(path).to_string_lossy().replace('\\', "\\\\"));
        let needs_anchor =
            inside.is_some() && (!glob.contains('/') || glob.starts_with(['!', '~']));
        Self(if needs_anchor { format!("./{glob}") } else { glob })
    }

    pub fn is_exception(&self) -> bool {
        self.0.starts_with('!')
    }

    /// What is left without the wildcards: `.env` for `.env*`, and nothing for `**`.
    pub fn stem(&self) -> PathBuf {
        self.glob().replace('*', "").into()
    }

    fn glob(&self) -> &str {
        let glob = self.0.strip_prefix('!').unwrap_or(&self.0);
        if glob == "/" { glob } else { glob.trim_end_matches('/') }
    }

    /// Where a pattern with a slash is anchored: real paths, and the glob that applies below them.
    /// `/x` may mean the file system's root or, as in `.gitignore`, the project's.
    fn anchors(&self, places: &Places) -> Option<(Vec<PathBuf>, &str)> {
        let glob = self.glob();
        if !(glob.contains('/') || matches!(glob, "~" | "." | "..")) || glob.starts_with("**/") {
            return None;
        }
        let (fixed, rest) = split_glob(glob);
        let root = places.workspace.root();
        let in_project = fixed.strip_prefix('/').map(|fixed| root.join(fixed));
        let anchor = real_path(&places.locate(root, fixed));
        let copied = places.original.as_ref().and_then(|it| anchor.strip_prefix(it).ok());
        let copied = copied.map(|rest| root.join(rest));
        let anchors = [anchor].into_iter().chain(in_project).chain(copied);
        Some((anchors.map(|anchor| real_path(&anchor)).collect(), rest))
    }
}

impl FromStr for PathPattern {
    type Err = globset::Error;

    fn from_str(text: &str) -> Result<Self, globset::Error> {
        Glob::new(text).map(|_| Self(text.into()))
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

crate::serde_as_text!(PathPattern, "a glob");

/// Patterns, of which the last that matches decides. They are compiled when first needed.
pub(crate) struct PathSet {
    patterns: Vec<(PathPattern, Reach)>,
    places: Arc<Places>,
    compiled: OnceLock<Compiled>,
}

/// Where a pattern that holds a slash applies.
#[derive(Clone, Copy)]
pub(crate) enum Reach {
    FromRoot,
    AnyDepth,
}

/// Globs for paths from the project's root, and globs for absolute ones.
struct Compiled([Globs; 2]);

struct Globs {
    /// `None` if they are too many to compile, in which case they match everything.
    set: Option<GlobSet>,
    /// The pattern that each glob came from.
    sources: Vec<usize>,
}

impl PathSet {
    pub fn new(patterns: Vec<(PathPattern, Reach)>, places: &Arc<Places>) -> Self {
        Self { patterns, places: Arc::clone(places), compiled: OnceLock::new() }
    }

    pub fn matches(&self, path: &Path) -> bool {
        let Compiled([floating, anchored]) = self.compiled.get_or_init(|| self.compile());
        let relative = path.strip_prefix(self.places.workspace.root()).unwrap_or(path);
        let last = floating.last_match(relative).max(anchored.last_match(path));
        last.is_some_and(|index| !self.patterns[index].0.is_exception())
    }

    /// Whether the file matches under any of its names.
    pub fn holds(&self, file: &File) -> bool {
        self.matches(&file.path) || file.aliases.iter().any(|alias| self.matches(alias))
    }

    fn compile(&self) -> Compiled {
        let (mut floating, mut anchored) = (Vec::new(), Vec::new());
        for (index, (pattern, reach)) in self.patterns.iter().enumerate() {
            // An exception for `*.example` must not reach the keys in a folder of that name.
            let with_contents = |glob: String| {
                let contents = (!pattern.is_exception()).then(|| format!("{glob}/**"));
                contents.into_iter().chain([glob]).map(move |glob| (index, glob))
            };
            match (reach, pattern.anchors(&self.places)) {
                (Reach::FromRoot, Some((anchors, rest))) => {
                    for anchor in anchors {
                        let anchor = anchor.to_string_lossy().replace('\\', "\\\\");
                        let glob = Path::new(&globset::escape(&anchor)).join(rest);
                        anchored.extend(with_contents(
                            glob.to_string_lossy().trim_end_matches('/').into(),
                        ));
                    }
                }
                _ => floating.extend(with_contents(format!("**/{}", pattern.glob()))),
            }
        }
        Compiled([floating, anchored].map(Globs::new))
    }
}

impl Globs {
    fn new(globs: Vec<(usize, String)>) -> Self {
        let mut set = GlobSet::builder();
        let mut sources = Vec::new();
        for (index, glob) in globs {
            if let Ok(glob) = GlobBuilder::new(&fold(&glob)).literal_separator(true).build() {
                set.add(glob);
                sources.push(index);
            }
        }
        Self { set: set.build().ok(), sources }
    }

    fn last_match(&self, path: &Path) -> Option<usize> {
        let first = *self.sources.first()?;
        let Some(set) = &self.set else { return Some(first) };
        set.matches(fold(&path.to_string_lossy())).last().map(|&glob| self.sources[glob])
    }
}

/// One spelling for all that a case-insensitive file system takes as the same name.
fn fold(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.to_uppercase().to_lowercase() }
}

/// A file by its real path, and the paths that lead to it through links.
pub(crate) struct File {
    pub path: PathBuf,
    pub aliases: Vec<PathBuf>,
}

/// The symlinks in the folders where sensitive names usually are, each with its target. If `.env`
/// is a link, the file that it leads to is as secret as its name says.
pub(crate) struct Links(Vec<(PathBuf, PathBuf)>);

impl Links {
    pub fn find(workspace: &Workspace) -> Self {
        let root = workspace.root();
        let cwd = Some(workspace.cwd()).filter(|&cwd| cwd != root).map(Path::to_owned);
        let folders = [root.into(), root.join(".git"), root.join(".neo")].into_iter().chain(cwd);
        let entries = folders.flat_map(|folder| folder.read_dir()).flatten().flatten();
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        Self(links.map(|link| (link.path(), real_path(&link.path()))).collect())
    }

    /// The file at the real `path`.
    pub fn file(&self, path: &Path) -> File {
        let aliases = self.0.iter().filter_map(|(link, target)| {
            Some(link.iter().chain(path.strip_prefix(target).ok()?).collect())
        });
        File { path: path.into(), aliases: aliases.collect() }
    }

    /// The file that the absolute path `spelt` leads to.
    pub fn follow(&self, spelt: &Path) -> File {
        let mut file = self.file(&real_path(spelt));
        if let (Some(folder), Some(name)) = (spelt.parent(), spelt.file_name())
            && spelt.is_symlink()
        {
            file.aliases.push(real_path(folder).join(name));
        }
        file
    }
}
