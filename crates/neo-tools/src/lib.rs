//! Neo's tools, and the layers that run the user's own commands.
//!
//! A [`Toolkit`] holds `read_file`, `write_file`, `edit_file`, `grep`, `glob` and `bash`, bound to
//! one workspace. The tools say what each call would do and keep to the terms that they are given;
//! whether a call may run is for the layers to decide. The checklist, `web_fetch`, [`Hooks`],
//! [`Until`] and [`CiWatcher`] each stand alone, and are added to an agent only where they are wanted.

mod ci;
mod disk;
mod files;
mod hooks;
#[cfg(feature = "images")]
mod images;
mod search;
mod shell;
mod until;
#[cfg(feature = "web")]
mod web;
mod workflow;

use std::path::Path;
use std::sync::Arc;

use neo_core::{AnyTool, Launcher, Layer};
use neo_workspace::{Defaults, PathError, ReadError, Workspace};

pub use ci::{CI_POLL_INTERVAL, CiSettings, CiWatcher};
pub use hooks::{HookSettings, Hooks};
#[cfg(feature = "images")]
pub use images::{ImageError, decode_image, load_image};
pub use shell::{Jobs, digest};
pub use until::{Checker, DEFAULT_ROUNDS, Until};
#[cfg(feature = "web")]
pub use web::{FetchInput, WebFetch};
pub use workflow::Workflow;

/// The most text that one read or search returns.
const PAGE_BYTES: usize = 50_000;

/// The tools of one agent.
pub struct Toolkit {
    /// The tools, in a fixed order.
    pub tools: Vec<AnyTool>,
    /// What `bash` has left running. Add it as a layer, and as the `/jobs` command.
    pub jobs: Arc<Jobs>,
    /// What the model has seen of each file. Add it as a layer, so that it outlasts a resume.
    pub files: Arc<dyn Layer>,
}

/// Why the tools could not be set up.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// A file that overrides a tool's description cannot be read.
    #[error(transparent)]
    Description(#[from] ReadError),
    /// The folder for logs cannot be used.
    #[error(transparent)]
    Logs(#[from] PathError),
}

impl Toolkit {
    /// Binds the tools to `workspace`. Long output goes to a private folder under `logs`, which
    /// is created when first needed and removed when the agent closes.
    pub fn new(
        workspace: Workspace,
        launcher: Arc<dyn Launcher>,
        defaults: &Defaults,
        logs: &Path,
    ) -> Result<Self, SetupError> {
        let logs = shell::Logs::under(&workspace.cwd().join(logs));
        let workspace = Arc::new(workspace.with_read_only_dir(logs.folder())?);
        let jobs = Arc::new(Jobs::new(logs));
        let files = Arc::new(files::Files::new(workspace.clone()));
        let defaults = defaults.having("tools");
        let about = |tool: &str| defaults.text(&format!("tools/{tool}.md"));
        let cwd = workspace.cwd().to_owned();
        let tools = vec![
            files::ReadFile { files: files.clone(), description: about("read_file")? }.into(),
            files::WriteFile { files: files.clone(), description: about("write_file")? }.into(),
            files::EditFile { files: files.clone(), description: about("edit_file")? }.into(),
            search::Grep { workspace: workspace.clone(), description: about("grep")? }.into(),
            search::Glob { workspace, description: about("glob")? }.into(),
            shell::Bash { cwd, launcher, jobs: jobs.clone(), description: about("bash")? }.into(),
        ];
        Ok(Self { tools, jobs, files })
    }
}
