//! Tasks that run side by side keep to their own files.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use neo_core::{Call, Halt, Layer, Note, Prompt, Terms, Turn, Verdict, async_trait};

use crate::writes::written;

const LABEL: &str = "WRITABLE FILES: ";

/// The layer that keeps a child's file tools to the files that the last line of its task lists.
/// A task with no such line is not limited.
pub struct FileScope {
    root: PathBuf,
    files: OnceLock<Vec<PathBuf>>,
}

impl FileScope {
    /// A scope whose files are named from `root`.
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), files: OnceLock::new() }
    }

    pub(crate) fn line(files: &[PathBuf]) -> String {
        format!("{LABEL}{}", serde_json::json!(files))
    }
}

#[async_trait]
impl Layer for FileScope {
    async fn on_prompt(&self, prompt: &mut Prompt, _: Turn<'_>) -> Result<Vec<Note>, Halt> {
        let listed = prompt.as_typed().lines().last().and_then(|line| line.strip_prefix(LABEL));
        if let Some(files) = listed.and_then(|listed| serde_json::from_str(listed).ok()) {
            self.files.get_or_init(|| files);
        }
        Ok(Vec::new())
    }

    async fn judge(&self, call: &Call, _: &mut Terms) -> Verdict {
        let Some((path, files)) = written(call).zip(self.files.get()) else {
            return Verdict::Allow;
        };
        if files
            .iter()
            .flat_map(|file| neo_workspace::resolve(&self.root.join(file)))
            .any(|own| path.starts_with(own))
        {
            return Verdict::Allow;
        }
        let path = path.strip_prefix(&self.root).unwrap_or(path).display();
        Verdict::Deny(format!(
            "Denied: {path} is not among this task's files. Report the change that it needs."
        ))
    }
}
