//! The one row under the composer: mode, model, context, cost and place.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use neo_core::{Status, text};
use tokio::time::Instant;

use crate::rows::{Line, Span, line};
use crate::theme::{ACCENT, ATTENTION, BAD, QUIET, STRONG, plain, quiet, span};

pub const FLASH: Duration = Duration::from_secs(2);
/// Indicators that have a place of their own. Any other goes on the status row.
const PLACED: [&str; 4] = ["mode", "jobs", "changes", "phase"];

/// What the footer can do without, in the order in which it does.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Spare {
    Nothing,
    Directory,
    Effort,
    Jobs,
    Branch,
    LongForms,
    Cost,
    Model,
}

#[derive(Default)]
pub struct Footer {
    pub status: Status,
    pub indicators: BTreeMap<String, String>,
    pub folder: String,
    branch: Option<String>,
    /// A message that stands in for the footer, and until when.
    flash: Option<(String, Instant)>,
}

impl Footer {
    pub fn new(cwd: &Path) -> Self {
        let folder = cwd.file_name().unwrap_or(cwd.as_os_str()).to_string_lossy().into();
        Self { folder, branch: branch(cwd), ..Self::default() }
    }

    pub fn refresh_branch(&mut self, cwd: &Path) {
        self.branch = branch(cwd);
    }

    pub fn indicator(&self, name: &str) -> Option<&str> {
        self.indicators.get(name).map(String::as_str)
    }

    pub fn other_indicators(&self) -> Vec<&str> {
        let others = self.indicators.iter().filter(|(name, _)| !PLACED.contains(&name.as_str()));
        others.map(|(_, value)| value.as_str()).collect()
    }

    pub fn flash(&mut self, text: impl Into<String>) {
        self.flash = Some((text.into(), Instant::now() + FLASH));
    }

    pub fn end_flash(&mut self) {
        self.flash = None;
    }

    /// When the message that is showing ends.
    pub fn deadline(&self) -> Option<Instant> {
        self.flash.as_ref().map(|(_, until)| *until).filter(|until| *until > Instant::now())
    }

    pub fn row(&self, width: usize) -> Line {
        use Spare::*;
        if let (Some((text, _)), Some(_)) = (&self.flash, self.deadline()) {
            return line([plain("  "), plain(text)]);
        }
        let steps = [Nothing, Directory, Effort, Jobs, Branch, LongForms, Cost];
        steps
            .into_iter()
            .map(|spared| self.without(spared))
            .find(|row| row.width() < width)
            .unwrap_or_else(|| self.without(Model))
    }

    fn without(&self, spared: Spare) -> Line {
        let keeps = |item: Spare| item > spared;
        let Status { origin, effort, spend, .. } = &self.status;
        let mode = self.indicator("mode").map(|mode| match mode {
            "auto" => span(mode, ACCENT),
            "trusted" => span(mode, BAD.patch(STRONG)),
            _ => span(mode, QUIET),
        });
        let model = match (effort, origin.model.as_str()) {
            (Some(effort), model) if keeps(Spare::Effort) => format!("{model} {effort}"),
            (_, model) if keeps(Spare::LongForms) => model.into(),
            (_, model) => {
                model.rsplit('/').next().unwrap_or(model).trim_start_matches("claude-").into()
            }
        };
        let place = match &self.branch {
            Some(branch) if keeps(Spare::Directory) => Some(format!("{} ({branch})", self.folder)),
            None if keeps(Spare::Directory) => Some(self.folder.clone()),
            branch => branch.clone().filter(|_| keeps(Spare::Branch)),
        };
        let item = |text: Option<String>| {
            text.into_iter().filter(|text| !text.is_empty()).map(quiet).collect()
        };
        let items: [Vec<Span>; 6] = [
            mode.into_iter().collect(),
            item(keeps(Spare::Model).then_some(model)),
            self.context(if keeps(Spare::LongForms) { " context" } else { "" }),
            item(text::cost(spend.cost_usd).filter(|_| keeps(Spare::Cost))),
            item(self.indicator("jobs").filter(|_| keeps(Spare::Jobs)).map(String::from)),
            item(place),
        ];
        let items: Vec<_> = items.into_iter().filter(|item| !item.is_empty()).collect();
        line([plain("  ")].into_iter().chain(items.join(&quiet(" · "))))
    }

    fn context(&self, noun: &str) -> Vec<Span> {
        let Status { context_tokens: used, context_window, compact_at, .. } = self.status;
        let Some(window) = context_window.filter(|window| *window > 0) else {
            return (used > 0)
                .then(|| quiet(format!("{}{noun}", text::tokens(used))))
                .into_iter()
                .collect();
        };
        let is_near = compact_at.is_some_and(|limit| used.saturating_add(window / 10) >= limit);
        let share = quiet(format!("{}%{noun}", used.saturating_mul(100) / window));
        is_near.then(|| span("! ", ATTENTION)).into_iter().chain([share]).collect()
    }
}

/// The branch that is checked out, or the start of the commit's id. Read without starting git.
fn branch(cwd: &Path) -> Option<String> {
    let read = |path: &Path| neo_workspace::read_text(path).ok().flatten();
    let root = neo_workspace::find_root(cwd);
    let git = match read(&root.join(".git")) {
        Some(pointer) => root.join(pointer.strip_prefix("gitdir:")?.trim()),
        None => root.join(".git"),
    };
    let head = read(&git.join("HEAD"))?;
    let name = head.trim().strip_prefix("ref: refs/heads/").or_else(|| head.get(..7))?;
    // A repository that keeps its references in a table leaves only this decoy in the file.
    (name != ".invalid").then(|| name.into())
}
