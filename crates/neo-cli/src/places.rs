//! Where things are.

use std::path::{Path, PathBuf};

use anyhow::Context;
use neo_workspace::Defaults;

use crate::Environment;

/// The folders that an invocation works with.
#[derive(Debug, Clone)]
pub(crate) struct Places {
    /// The working directory.
    pub(crate) cwd: PathBuf,
    /// The project's root.
    pub(crate) root: PathBuf,
    /// The user's home folder.
    pub(crate) home: Option<PathBuf>,
    /// Neo's own folder.
    pub(crate) neo_home: PathBuf,
}

impl Places {
    /// The folders for working in `cwd`.
    pub(crate) fn find(cwd: &Path, env: &Environment) -> anyhow::Result<Self> {
        let cwd =
            cwd.canonicalize().with_context(|| format!("cannot work in {}", cwd.display()))?;
        let real = |path: PathBuf| neo_workspace::real_path(&cwd.join(path));
        let home = env.path("HOME").map(real);
        let neo_home = env.path("NEO_HOME").or_else(|| Some(home.as_ref()?.join(".neo"))).map(real);
        let neo_home = neo_home.context("neither HOME nor NEO_HOME is set; set one of them")?;
        Ok(Self { root: neo_workspace::find_root(&cwd).into(), cwd, home, neo_home })
    }

    /// `path` as people write it, with `~` for the home folder.
    pub(crate) fn show(&self, path: &Path) -> String {
        match self.home.as_ref().and_then(|home| path.strip_prefix(home).ok()) {
            Some(rest) if rest.as_os_str().is_empty() => "~".into(),
            Some(rest) => format!("~/{}", rest.display()),
            None => path.display().to_string(),
        }
    }

    pub(crate) fn user_config(&self) -> PathBuf {
        self.neo_home.join("config.yaml")
    }

    pub(crate) fn project_servers(&self) -> PathBuf {
        self.root.join(".mcp.json")
    }

    pub(crate) fn defaults(&self) -> Defaults {
        Defaults { neo_home: Some(self.neo_home.clone()), project_root: Some(self.root.clone()) }
    }
}
