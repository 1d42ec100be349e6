//! Judging reads and writes.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neo_core::Terms;

use super::{Case, Policy, Role, listed};
use crate::decision::{Objection, Remedy};
use crate::paths::{File, Links, PathPattern, PathSet};
use crate::rule::Target;
use crate::rules::Access;
use crate::{Mode, Rule};

/// No path is longer.
pub(super) const MAX_PATH_BYTES: usize = 4096;

impl Policy {
    pub fn hides(&self, path: &Path) -> bool {
        self.conceals(&Links::find(&self.places.workspace).follow(path), self.mode())
    }

    /// Those of these absolute `paths` that it [`hides`](Self::hides).
    pub(super) fn hidden_among(&self, paths: BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let links = LazyCell::new(|| Links::find(&self.places.workspace));
        let files = paths.iter().map(|path| links.follow(path));
        files.filter(|file| self.conceals(file, self.mode())).map(|file| file.path).collect()
    }

    fn conceals(&self, file: &File, mode: Mode) -> bool {
        self.deny.for_file(Access::Read, file).is_some()
            || self.approvals.for_file(Access::Read, file).is_some()
            || mode != Mode::Trusted && self.guards(&self.known.secret, Access::Read, file)
    }

    /// Whether `file` is among the `guarded`, and no allow rule aims at it. A rule aims at such
    /// files if its pattern names them: `.env*` does, and `**` does not.
    fn guards(&self, guarded: &PathSet, access: Access, file: &File) -> bool {
        let root = self.places.workspace.root();
        let names_them = |pattern: &PathPattern| {
            guarded.matches(&self.places.locate(root, &pattern.stem().to_string_lossy()))
                || *pattern == PathPattern::only(&file.path, &self.places)
        };
        let allow = || self.allow();
        guarded.holds(file)
            && !allow()
                .files(access)
                .any(|rule| rule.paths.holds(file) && names_them(&rule.pattern))
    }
}

impl Case<'_> {
    /// Judges a tool's own use of a file or folder.
    pub(super) fn touch(
        &self,
        access: Access,
        path: &Path,
        terms: &mut Terms,
    ) -> Option<Objection> {
        let file = self.file_as_named(path);
        let policy = self.policy;
        if access == Access::Write || path.is_dir() {
            let (policy, links, mode) = (Arc::clone(policy), Arc::clone(&self.links), self.mode);
            let named = policy.conceals(&file, mode).then(|| path.to_owned());
            terms.hide(move |path| {
                named.as_deref() == Some(path) || policy.conceals(&links.file(path), mode)
            });
        }
        // Changing a file shows parts of it, or else destroys what the model could not look at.
        let unreadable = || policy.deny.for_file(Access::Read, &file).filter(|_| path.exists());
        if let Some(rule) = policy.deny.for_file(access, &file).or_else(unreadable) {
            return Some(Objection::forbidden(&rule));
        }
        let verb = match access {
            Access::Read if self.writes(path) => return None,
            Access::Read => "Read",
            Access::Write if let Some(denial) = self.refuse_changes() => return Some(denial),
            Access::Write => match policy.places.workspace.writable(path) {
                Ok(_) if path.exists() => "Edit",
                Ok(_) => "Create",
                Err(error) => return Some(Objection::Deny(error.to_string())),
            },
        };
        let title = format!("{verb} {}?", policy.places.workspace.show(path));
        if policy.approvals.for_file(access, &file).is_some() {
            return Some(listed(title));
        }
        self.guard(access, &file, &title).or_else(|| {
            let asks = access == Access::Write && !self.is_waved_through() && !self.may_edit(&file);
            let tool = Rule(Target::Tool(self.call.name.clone()));
            asks.then(|| Objection::ask(title, None, Remedy::Grant(vec![tool])))
        })
    }

    /// The question for a secret or protected file.
    pub(super) fn guard(&self, access: Access, file: &File, title: &str) -> Option<Objection> {
        if self.mode == Mode::Trusted {
            return None;
        }
        let policy = self.policy;
        let shown = || policy.places.workspace.show(&file.path);
        let rules = || vec![access.rule(PathPattern::only(&file.path, &policy.places))];
        let (reason, remedy) =
            if access == Access::Write && policy.guards(&policy.known.protected, access, file) {
                (
                    format!("{} can change what Neo, git or a shell runs.", shown()),
                    Remedy::Rules(rules()),
                )
            } else if file.path.is_file() && policy.guards(&policy.known.secret, access, file) {
                (format!("{} may hold secrets.", shown()), Remedy::Grant(rules()))
            } else {
                return None;
            };
        Some(Objection::ask(title, Some(reason), remedy))
    }

    /// Whether the mode or a path rule lets an ordinary file be written. Only its real path counts.
    pub(super) fn may_edit(&self, file: &File) -> bool {
        self.mode >= Mode::Auto
            || self.role == Role::ConfinedChild
            || self.policy.allow().files(Access::Write).any(|rule| rule.paths.matches(&file.path))
    }

    fn writes(&self, path: &Path) -> bool {
        self.call.plan.writes().any(|written| written == path)
    }

    /// An effect has only the real path. If an argument is a link to it, that name counts too.
    fn file_as_named(&self, path: &Path) -> File {
        let workspace = &self.policy.places.workspace;
        let arguments = self.call.input.as_object().into_iter().flat_map(|input| input.values());
        let texts = arguments.filter_map(|value| value.as_str());
        let spellings = texts
            .filter(|text| text.len() < MAX_PATH_BYTES)
            .flat_map(|text| [workspace.cwd(), workspace.root()].map(|folder| folder.join(text)));
        let mut links =
            spellings.filter(|spelt| spelt.is_symlink()).map(|link| self.links.follow(&link));
        links.find(|file| file.path == path).unwrap_or_else(|| self.links.file(path))
    }
}
