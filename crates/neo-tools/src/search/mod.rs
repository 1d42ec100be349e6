//! `grep` and `glob`.

mod glob;
mod grep;
mod listing;
mod walk;

use std::path::{Path, PathBuf};

use neo_core::{BoxError, Effect, Label, Link, Plan, ToolResult, ToolStatus};
use neo_workspace::{Workspace, split_glob};

pub(crate) use glob::Glob;
pub(crate) use grep::Grep;

const DEFAULT_MATCHES: usize = 200;
const IGNORED_NOTE: &str = "Git-ignored files are skipped unless path names them or their folder.";

/// Where to search: the root, or `path` from the working directory, else from the root.
fn scope(workspace: &Workspace, path: Option<&str>) -> Result<PathBuf, BoxError> {
    let Some(path) = path.filter(|path| !path.is_empty()) else {
        return Ok(workspace.root().into());
    };
    let from_cwd = workspace.readable(path)?;
    if from_cwd.exists() {
        return Ok(from_cwd);
    }
    let from_root = workspace.readable(workspace.root().join(path)).ok();
    from_root.filter(|path| path.exists()).ok_or_else(|| format!("{path} does not exist.").into())
}

/// The leading folders that `glob` spells out, and the rest of it. They count as named, so
/// `dist/*.js` finds ignored files and walks nothing else.
fn named_folder<'a>(
    workspace: &Workspace,
    path: Option<&str>,
    glob: &'a str,
) -> Result<Option<(PathBuf, &'a str)>, BoxError> {
    let Some(slash) = split_glob(glob).0.rfind('/') else { return Ok(None) };
    let (folder, rest) = glob.split_at(slash + 1);
    match scope(workspace, Path::new(path.unwrap_or_default()).join(folder).to_str()) {
        Ok(named) if named.is_dir() => Ok(Some((named, if rest.is_empty() { "**" } else { rest }))),
        // A lone name may be that of a folder at any depth.
        Err(error) if path.is_none() && glob.trim_end_matches('/').contains('/') => Err(error),
        _ => Ok(None),
    }
}

fn plan(verb: &str, subject: String, path: Option<&str>, scope: PathBuf) -> Plan {
    let subject = match path {
        None | Some("" | ".") => subject,
        Some(path) => format!("{subject} in {path}"),
    };
    Plan { label: Label::new(verb, subject), effects: vec![Effect::Read { path: scope }] }
}

fn max_matches(asked: Option<usize>) -> usize {
    asked.filter(|max| *max > 0).unwrap_or(DEFAULT_MATCHES)
}

/// The note for a listing that holds only `shown` of all that `summary` counts.
fn cut_note(shown: usize, summary: &str) -> String {
    format!("The first {shown} of {summary}. Narrow the search to see others.")
}

/// The lines found, then what the model should know about them.
fn result(mut text: String, mut notes: Vec<String>, summary: String, link: &Link) -> ToolResult {
    let status = if link.is_cancelled() { ToolStatus::Cancelled } else { ToolStatus::Ok };
    if status == ToolStatus::Cancelled {
        notes = vec!["Cancelled before the search was complete.".into()];
    }
    if !notes.is_empty() {
        text += &format!("[{}]", notes.join(" "));
    }
    ToolResult::new(status, text).with_summary(summary)
}
