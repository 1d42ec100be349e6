//! `glob`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use neo_core::text::count;
use neo_core::{BoxError, Link, Plan, Tool, ToolContext, ToolResult, async_trait};
use neo_workspace::Workspace;
use neo_workspace::threads::try_blocking;
use schemars::JsonSchema;
use serde::Deserialize;

use super::listing::Listing;
use super::walk::{Pattern, Walk};
use crate::disk;

pub(crate) struct Glob {
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) description: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    pattern: String,
    path: Option<String>,
    max_matches: Option<usize>,
}

#[async_trait]
impl Tool for Glob {
    type Input = Input;

    fn name(&self) -> &str {
        "glob"
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn plan(&self, input: &Input) -> Result<Plan, BoxError> {
        let (scope, _) = narrow(&self.workspace, input)?;
        Ok(super::plan("glob", input.pattern.clone(), input.path.as_deref(), scope))
    }

    async fn run(&self, input: Input, context: &ToolContext) -> Result<ToolResult, BoxError> {
        let scope = disk::approved_path(context)?;
        let (workspace, link) = (self.workspace.clone(), context.link.clone());
        try_blocking(move || list(&workspace, &scope, &input, &link)).await
    }
}

/// The folder to walk, and the pattern to match in it.
fn narrow(workspace: &Workspace, input: &Input) -> Result<(PathBuf, Pattern), BoxError> {
    let (glob, path) = (input.pattern.as_str(), input.path.as_deref());
    let scope = super::scope(workspace, path)?;
    if !scope.is_dir() {
        return Err(format!("{} is not a directory.", workspace.show(&scope)).into());
    }
    if let Some((folder, rest)) = super::named_folder(workspace, path, glob)? {
        let pattern = Pattern::new(rest, &[&folder])?;
        return Ok((folder, pattern));
    }
    let other_base = if path.is_some() { workspace.root() } else { workspace.cwd() };
    let pattern = Pattern::new(glob, &[&scope, other_base])?;
    Ok((scope, pattern))
}

fn list(
    workspace: &Workspace,
    scope: &Path,
    input: &Input,
    link: &Link,
) -> Result<ToolResult, BoxError> {
    let (_, pattern) = narrow(workspace, input)?;
    disk::open_dir(scope).map_err(|error| format!("Cannot list the folder: {error}."))?;
    let cwd_depth = workspace.cwd().strip_prefix(scope).map_or(0, |below| below.iter().count());
    let is_shallow = !input.pattern.contains("**") && !input.pattern.ends_with('/');
    let max_depth = is_shallow.then(|| cwd_depth + input.pattern.split('/').count());

    let (listing, total) =
        (Listing::new(super::max_matches(input.max_matches)), AtomicUsize::new(0));
    let trouble = Walk { workspace, scope, max_depth, link }.run(|| {
        |entry| {
            let path = entry.path();
            if pattern.matches(path) && !(entry.path_is_symlink() && path.is_dir()) {
                total.fetch_add(1, Relaxed);
                listing.offer_file(path, workspace);
            }
        }
    });

    let ((text, shown), total) = (listing.finish(0), total.into_inner());
    let summary = count(total, "file", "files");
    let mut notes = Vec::new();
    if total == 0 {
        notes.push("No files match.".to_owned());
        notes.extend(is_shallow.then(|| "Only `**/` reaches into subfolders.".to_owned()));
        notes.push(super::IGNORED_NOTE.into());
    } else if shown < total {
        notes.push(super::cut_note(shown, &summary));
    }
    notes.extend(trouble);
    Ok(super::result(text, notes, summary, link))
}
