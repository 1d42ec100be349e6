//! `write_file`.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use memchr::memmem;
use neo_core::text::count;
use neo_core::{BoxError, Effect, Plan, Preview, Tool, ToolContext, ToolResult, async_trait};
use neo_workspace::excerpt::line_feeds;
use neo_workspace::threads::try_blocking;
use schemars::JsonSchema;
use serde::Deserialize;

use super::document::{Document, unmarked};
use super::{Change, Files};
use crate::disk;

pub(crate) struct WriteFile {
    pub(crate) files: Arc<Files>,
    pub(crate) description: String,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub(crate) struct Input {
    path: String,
    content: String,
}

#[async_trait]
impl Tool for WriteFile {
    type Input = Input;

    fn name(&self) -> &str {
        "write_file"
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn plan(&self, input: &Input) -> Result<Plan, BoxError> {
        if input.path.ends_with('/') {
            return Err(format!("{} names a directory. Give the file's path.", input.path).into());
        }
        let path = self.files.workspace.writable(&input.path)?;
        Ok(self.files.plan("write", &path, vec![Effect::Write { path: path.clone() }]))
    }

    async fn preview(&self, input: &Input) -> Result<Option<Preview>, BoxError> {
        let path = self.files.workspace.writable(&input.path)?;
        let (files, content) = (self.files.clone(), input.content.clone());
        try_blocking(move || Ok(files.preview(&change(&files, path, content)?))).await
    }

    async fn run(&self, input: Input, context: &ToolContext) -> Result<ToolResult, BoxError> {
        let (files, path) = (self.files.clone(), disk::approved_path(context)?);
        try_blocking(move || files.apply(change(&files, path, input.content)?)).await
    }
}

fn change(files: &Files, path: PathBuf, content: String) -> Result<Change, BoxError> {
    let name = files.workspace.show(&path);
    let bytes = |text: &str| count(text.len(), "byte", "bytes");
    let old = match Document::load(&path) {
        Ok(old) => old,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let report = format!("Created {name} ({}).", bytes(&content));
            return Ok(Change { path, old: None, text: content.into(), edits: Vec::new(), report });
        }
        Err(error) => return Err(files.cannot("write", &path, error)),
    };
    if files.is_stale(&path, &old) {
        let advice = "Read it again first, so that the change is not lost.";
        return Err(format!("{name} may have changed since you last read it. {advice}").into());
    }
    let content = unmarked(&content);
    old.admit(content).map_err(|reason| files.cannot("write", &path, reason))?;
    let mostly_crlf = memmem::find_iter(&old.text, "\r\n").count() * 2 > line_feeds(&old.text);
    let (text, style) = if mostly_crlf && !content.contains('\r') {
        (content.replace('\n', "\r\n"), ", keeping its CRLF line ends")
    } else {
        (content.to_owned(), "")
    };
    let report = format!("Replaced {name} ({}){style}.", bytes(&text));
    Ok(Change { path, old: Some(old), text: text.into(), edits: Vec::new(), report })
}
