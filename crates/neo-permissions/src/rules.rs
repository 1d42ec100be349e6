//! Lists of rules, bound to a workspace.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use neo_core::{Call, Effect};
use neo_workspace::Workspace;
use walkdir::WalkDir;

use crate::Rule;
use crate::paths::{File, PathPattern, PathSet, Places, Reach, real};
use crate::rule::{Target, plain_host};
use crate::shell::CommandPattern;

/// How the name of an [`Effect::Other`] begins when it is an MCP call.
pub(crate) const MCP_PREFIX: &str = "mcp:";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

impl Access {
    pub fn rule(self, pattern: PathPattern) -> Rule {
        Rule(match self {
            Self::Read => Target::Read(pattern),
            Self::Write => Target::Write(pattern),
        })
    }
}

pub(crate) struct Rules {
    rules: Vec<Rule>,
    files: Vec<FileRule>,
    places: Arc<Places>,
}

pub(crate) struct FileRule {
    access: Access,
    pub pattern: PathPattern,
    pub paths: PathSet,
}

impl Rules {
    pub fn new(rules: impl IntoIterator<Item = Rule>, places: &Arc<Places>) -> Self {
        let mut list = Self { rules: Vec::new(), files: Vec::new(), places: Arc::clone(places) };
        list.extend(rules);
        list
    }

    pub fn extend(&mut self, rules: impl IntoIterator<Item = Rule>) {
        for rule in rules {
            let (access, pattern) = match rule.0 {
                Target::Read(pattern) => (Access::Read, pattern),
                Target::Write(pattern) => (Access::Write, pattern),
                _ => {
                    self.rules.push(rule);
                    continue;
                }
            };
            let paths = PathSet::new(vec![(pattern.clone(), Reach::FromRoot)], &self.places);
            self.files.push(FileRule { access, pattern, paths });
        }
    }

    /// The rule that names the call's tool, or one of its effects that only a name describes.
    pub fn for_call(&self, call: &Call) -> Option<&Rule> {
        let others = call.plan.effects.iter().filter_map(|effect| match effect {
            Effect::Other { name } => Some(name.as_str()),
            _ => None,
        });
        let mut names = others.chain([call.name.as_str()]);
        names.find_map(|name| self.for_name(name))
    }

    pub fn for_name(&self, name: &str) -> Option<&Rule> {
        self.rules.iter().find(|rule| match (&rule.0, name.strip_prefix(MCP_PREFIX)) {
            (Target::Tool(tool), _) => tool.eq_ignore_ascii_case(name),
            (Target::Mcp(prefix), Some(called)) => called
                .strip_prefix(prefix)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/')),
            _ => false,
        })
    }

    /// The rule for exactly this host, or a `*.` rule for a domain above it.
    pub fn for_host(&self, host: &str) -> Option<&Rule> {
        let host = plain_host(host);
        self.rules.iter().find(|rule| {
            let Target::Host(pattern) = &rule.0 else { return false };
            pattern.strip_prefix('*').map_or(*pattern == host, |domain| host.ends_with(domain))
        })
    }

    /// The rule for this host or for any domain above it.
    pub fn for_domain(&self, host: &str) -> Option<&Rule> {
        let above = host.match_indices('.').map(|(dot, _)| &host[dot + 1..]);
        [host].into_iter().chain(above).find_map(|domain| self.for_host(domain))
    }

    /// The rule that matches the file under any of its names.
    pub fn for_file(&self, access: Access, file: &File) -> Option<Rule> {
        let rule = self.files(access).find(|rule| rule.paths.holds(file))?;
        Some(access.rule(rule.pattern.clone()))
    }

    pub fn files(&self, access: Access) -> impl Iterator<Item = &FileRule> {
        self.files.iter().filter(move |rule| rule.access == access)
    }

    pub fn commands(&self) -> impl Iterator<Item = &CommandPattern> {
        self.rules.iter().filter_map(|rule| match &rule.0 {
            Target::Run(pattern) => Some(pattern),
            _ => None,
        })
    }

    /// Whether any rule could match a part of a shell line.
    pub fn bind_shell(&self) -> bool {
        !self.files.is_empty() || self.commands().next().is_some()
    }
}

/// The real paths of the files and folders that the read rules among `deny` match now, for a
/// sandbox to block. A rule with a wildcard or without a slash costs a walk through its folders.
pub fn unreadable_paths(deny: &[Rule], workspace: &Workspace, home: Option<&Path>) -> Vec<PathBuf> {
    let places = Places::new(workspace.clone(), home);
    let rules = Rules::new(deny.iter().cloned(), &places);
    let mut found = Vec::new();
    let mut searches = Vec::new();
    for rule in rules.files(Access::Read) {
        match rule.pattern.anchors(&places) {
            Some((anchors, "" | "**")) => found.extend(anchors),
            Some((anchors, rest)) => {
                let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
                searches.extend(anchors.into_iter().map(|anchor| (anchor, depth)));
            }
            None => searches.extend(workspace.writable_dirs().map(|dir| (dir.into(), usize::MAX))),
        }
    }
    searches.sort();
    searches.dedup();
    for (folder, depth) in searches {
        let mut walk = WalkDir::new(folder).min_depth(1).max_depth(depth).into_iter();
        while let Some(entry) = walk.next() {
            let Ok(entry) = entry else { continue };
            if rules.files(Access::Read).any(|rule| rule.paths.matches(entry.path())) {
                found.push(real(entry.path()));
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
            }
        }
    }
    found.retain(|path| path.exists());
    found.sort();
    found.dedup_by(|inner, outer| inner.starts_with(outer));
    found
}
