//! Lists of rules, bound to a workspace.

use std::sync::Arc;

use neo_core::{Call, Effect};

use crate::Rule;
use crate::paths::{File, PathPattern, PathSet, Places, Reach};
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

/// The patterns of the read rules among `deny`, as written, for a sandbox to enforce.
pub fn unreadable_patterns(deny: &[Rule]) -> Vec<String> {
    let pattern = |rule: &Rule| match &rule.0 {
        Target::Read(pattern) => Some(pattern.to_string()),
        _ => None,
    };
    deny.iter().filter_map(pattern).collect()
}
