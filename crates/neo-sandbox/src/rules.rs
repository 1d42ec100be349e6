//! Read-deny rules, as globs over absolute paths.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use neo_workspace::{real_path, split_glob};

use crate::failed_to;

/// The endings of a file that shows how another is to be filled in.
const EXAMPLES: [&str; 4] = ["example", "sample", "template", "dist"];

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
            return home.map(|home| Self::under(home, rest)).unwrap_or_default();
        }
        let floating = if pattern.contains('/') || pattern == "." { "" } else { "**/" };
        let anchored = |root: &PathBuf| Self::under(root, &format!("{floating}{pattern}"));
        // Git would anchor a leading slash in the root, and a user may mean either.
        let absolute = pattern.starts_with('/').then(|| Self::under(Path::new("/"), pattern));
        roots.iter().map(anchored).chain(absolute).flatten().collect()
    }

    /// The rule as it is written, and one for each other letter case that its start has on disk.
    fn under(folder: &Path, pattern: &str) -> Vec<Self> {
        let (plain, wild) = split_glob(pattern.strip_suffix("/**").unwrap_or(pattern));
        let mut bases = vec![folder.to_owned()];
        for part in plain.split('/').filter(|part| !part.is_empty()) {
            bases = bases.iter().flat_map(|base| spellings(base, part.as_ref())).collect();
        }
        let rule = |base: PathBuf| Self { base: real_path(&base), wild: wild.into() };
        bases.into_iter().map(rule).collect()
    }

    /// What follows the rule's start in `path`.
    pub fn rest_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        strip_in_any_case(path, &self.base)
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
        let below = |(rule, globs): (&Rule, &GlobSet)| match rule.rest_of(path) {
            Some(rest) if rest.as_os_str().is_empty() => rule.wild.is_empty(),
            rest => rest.is_some_and(|rest| globs.is_match(rest)),
        };
        self.list.iter().zip(&self.globs).any(below)
    }

    /// Whether `file` is to a denied file what `.env.example` is to `.env`, in an open folder.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub fn is_example(&self, file: &Path) -> bool {
        file.extension().is_some_and(|ending| EXAMPLES.iter().any(|known| ending == *known))
            && self.cover(&file.with_extension(""))
            && file.parent().is_some_and(|folder| !self.cover(folder))
    }
}

pub(crate) fn strip_in_any_case<'a>(path: &'a Path, start: &Path) -> Option<&'a Path> {
    let mut rest = path.iter();
    let begins = start.iter().all(|part| rest.next().is_some_and(|name| is_alike(name, part)));
    begins.then_some(rest.as_path())
}

/// `name` in `folder`, then the entries there that differ from it only in letter case.
fn spellings(folder: &Path, name: &OsStr) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let others = entries.filter(|found| found != name && is_alike(found, name));
    [name.to_owned()].into_iter().chain(others).map(|name| folder.join(name)).collect()
}

fn is_alike(one: &OsStr, other: &OsStr) -> bool {
    let lowercase = |name: &OsStr| name.to_string_lossy().to_lowercase();
    one.eq_ignore_ascii_case(other) || (!one.is_ascii() && lowercase(one) == lowercase(other))
}
