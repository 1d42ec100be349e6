//! Read-deny rules, as globs over absolute paths.

use std::io;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use neo_workspace::resolve;

use crate::failed_to;

/// One pattern, anchored in one folder. To match a folder is to match all that is in it.
#[derive(Debug, PartialEq)]
pub(crate) struct Rule {
    /// The real path of the part before the first wildcard.
    pub base: PathBuf,
    /// The rest, which is empty if the rule names one path.
    pub wild: String,
}

impl Rule {
    /// The rules that a gitignore-style pattern stands for.
    pub fn expand(pattern: &str, roots: &[PathBuf], home: Option<&Path>) -> Vec<Self> {
        let pattern = pattern.trim().trim_end_matches('/');
        if let Some(rest) = pattern.strip_prefix("~/").or((pattern == "~").then_some("")) {
            return home.map(|home| Self::new(home, rest)).into_iter().collect();
        }
        let floating = if pattern.contains('/') || pattern == "." { "" } else { "**/" };
        let anchored = |root: &PathBuf| Self::new(root, &format!("{floating}{pattern}"));
        // Git would anchor a leading slash in the root, and a user may mean either.
        let absolute = pattern.starts_with('/').then(|| Self::new(Path::new("/"), pattern));
        roots.iter().map(anchored).chain(absolute).collect()
    }

    fn new(folder: &Path, pattern: &str) -> Self {
        let pattern = pattern.strip_suffix("/**").unwrap_or(pattern);
        let parts: Vec<_> = pattern.split('/').filter(|part| !part.is_empty()).collect();
        let plain = parts.iter().take_while(|part| !part.contains(['*', '?', '[', '{', '\\']));
        let (plain, wild) = parts.split_at(plain.count());
        let base = folder.join(plain.join("/"));
        Self { base: resolve(&base).unwrap_or(base), wild: wild.join("/") }
    }
}

pub(crate) struct Rules {
    pub list: Vec<Rule>,
    /// For each rule, in the same order, what the path below its base must match.
    globs: Vec<GlobSet>,
}

impl Rules {
    pub fn new(list: Vec<Rule>) -> io::Result<Self> {
        let compile = |Rule { wild, .. }: &Rule| {
            let glob = |text: &str| {
                GlobBuilder::new(text).literal_separator(true).case_insensitive(true).build()
            };
            match wild.as_str() {
                "" => GlobSet::new([glob("**")?]),
                _ => GlobSet::new([glob(wild)?, glob(&format!("{wild}/**"))?]),
            }
        };
        let globs = list.iter().map(compile).collect::<Result<_, _>>();
        Ok(Self { globs: globs.map_err(failed_to("apply a read-deny rule"))?, list })
    }

    pub fn cover(&self, path: &Path) -> bool {
        let below = |(rule, globs): (&Rule, &GlobSet)| match path.strip_prefix(&rule.base) {
            Ok(rest) if rest.as_os_str().is_empty() => rule.wild.is_empty(),
            rest => rest.is_ok_and(|rest| globs.is_match(rest)),
        };
        self.list.iter().zip(&self.globs).any(below)
    }
}
