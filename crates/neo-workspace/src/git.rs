//! Running git safely.
//!
//! A repository's own config can name programs that git runs even when it is only asked to look.
//! Such a config may have come with a download, so Neo's git calls switch all of those off.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use crate::find_program;

/// Settings that hold whatever any config says.
const FIXED: [(&str, &str); 7] = [
    ("core.hooksPath", "/dev/null"),
    ("core.fsmonitor", "false"),
    ("log.showSignature", "false"),
    ("merge.verifySignatures", "false"),
    ("submodule.recurse", "false"),
    ("maintenance.auto", "false"),
    ("gc.auto", "0"),
];

/// Subcommands that may run `git status` in each nested repository, and cannot be told not to.
const DESCENDING: &str = "add checkout cherry-pick commit diff-files diff-index merge rebase reset rm stash switch worktree";

/// Why a git call failed.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    /// Git is missing, or so is the folder.
    #[error("cannot start git: {0}")]
    Start(#[from] io::Error),
    /// Git ran, and said this.
    #[error("git failed: {0}")]
    Failed(String),
}

/// The `git` program and the environment that it gets. Cheap to clone.
#[derive(Clone)]
pub struct Git {
    environment: Arc<[(OsString, OsString)]>,
    program: Arc<OnceLock<PathBuf>>,
}

impl Git {
    /// Git with these variables and no others, less those that would point it at another
    /// repository or program.
    pub fn new(
        environment: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let is_harmless = |name: &str| {
            let kept =
                ["GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM"];
            !name.starts_with("GIT_") || kept.iter().any(|prefix| name.starts_with(prefix))
        };
        let variables = environment.into_iter().map(|(name, value)| (name.into(), value.into()));
        let harmless = variables.filter(|(name, _)| is_harmless(&name.to_string_lossy()));
        Self { environment: harmless.collect(), program: Arc::default() }
    }

    /// Its full path. With a bare name the standard library forks, which takes longer than most of
    /// git's work.
    fn program(&self) -> &Path {
        self.program.get_or_init(|| {
            let path = self.environment.iter().find(|(name, _)| name == "PATH");
            path.and_then(|(_, folders)| find_program("git", folders)).unwrap_or("git".into())
        })
    }

    /// Git for the repository that holds `folder`. Blocks while it reads that repository's config,
    /// so take a new one after anything else has had the chance to change it.
    pub fn at(&self, folder: &Path) -> Result<Repository, GitError> {
        let (overrides, variables) = Default::default();
        let mut repository =
            Repository { git: self.clone(), folder: folder.into(), overrides, variables };
        let listing = repository.run("config", ["--list", "--show-scope", "--name-only", "-z"])?;
        let fields: Vec<&[u8]> = listing.split(|byte| *byte == 0).collect();
        for [scope, key] in fields.as_chunks().0 {
            if matches!(*scope, b"local" | b"worktree") {
                let value = disarmed(&String::from_utf8_lossy(key));
                repository.overrides.extend(value.map(|it| (OsStr::from_bytes(key).into(), it)));
            }
        }
        Ok(repository)
    }
}

/// Runs git in one folder: offline, and without hooks or any program that the repository's own
/// config names. Filters and signing that the user set up globally still apply.
#[derive(Clone)]
pub struct Repository {
    git: Git,
    folder: PathBuf,
    overrides: Vec<Override>,
    variables: Vec<(&'static str, OsString)>,
}

type Override = (OsString, &'static str);

impl Repository {
    /// Gives git one more variable, such as `GIT_INDEX_FILE`, each time that it runs here.
    #[must_use]
    pub fn with_variable(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// Runs `git <subcommand> <args>` to its end, and returns what it printed.
    pub fn run(
        &self,
        subcommand: &str,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Vec<u8>, GitError> {
        output(self.command(subcommand).args(args))
    }

    /// What [`run`](Self::run) returns, as text with no space at its end.
    pub fn text(&self, subcommand: &str, args: &[&str]) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.run(subcommand, args)?).trim_end().into())
    }

    /// The paths that `git <subcommand> -z <args>` lists.
    pub fn paths(&self, subcommand: &str, args: &[&str]) -> Result<Vec<PathBuf>, GitError> {
        let output = self.run(subcommand, ["-z"].iter().chain(args))?;
        let names = output.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// The paths, from the repository's root, that `git status <args>` lists as changed.
    pub fn changed_paths(&self, args: &[&str]) -> Result<Vec<PathBuf>, GitError> {
        let entries = self.paths("status", &[&["--porcelain", "--no-renames"], args].concat())?;
        let names =
            entries.iter().filter_map(|entry| entry.as_os_str().as_bytes().get("XY ".len()..));
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// The command `git <subcommand>`, for a caller that needs its input or its exit code.
    pub fn command(&self, subcommand: &str) -> Command {
        let mut command = Command::new(self.git.program());
        command.current_dir(&self.folder).stdin(Stdio::null());
        command.env_clear().envs(self.git.environment.iter().cloned()).envs([
            ("GIT_ALLOW_PROTOCOL", ""),
            ("GIT_EDITOR", "true"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_TERMINAL_PROMPT", "0"),
        ]);
        command.envs(self.variables.iter().cloned());
        // Unlike `-c`, these variables can name a key that holds `=`.
        let mut overrides = Vec::from(FIXED.map(|(key, value)| (key.into(), value)));
        overrides.extend_from_slice(&self.overrides);
        if DESCENDING.split(' ').any(|known| known == subcommand) {
            overrides.extend(self.nested_filters(&mut HashSet::new()));
        }
        for (index, (key, value)) in overrides.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command.env("GIT_CONFIG_COUNT", overrides.len().to_string());
        command.args(["--no-pager", subcommand]);
        // Looking inside a submodule would run git under that one's config.
        command.args::<_, &&str>(match subcommand {
            "diff" | "log" | "show" => {
                &["--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"][..]
            }
            "status" => &["--ignore-submodules=dirty"],
            _ => &[],
        });
        command
    }

    /// What disarms the filters of submodules and other nested repositories. A sandboxed command
    /// can create one, with any config.
    fn nested_filters(&self, seen: &mut HashSet<PathBuf>) -> Vec<Override> {
        let index = self.run("ls-files", ["--stage", "-z", ":/"]).unwrap_or_default();
        let nested = |entry: &[u8]| {
            let name = entry.strip_prefix(b"160000 ")?.splitn(2, |byte| *byte == b'\t').nth(1)?;
            let folder = self.folder.join(OsStr::from_bytes(name)).canonicalize().ok()?;
            let is_new = folder.join(".git").exists() && seen.insert(folder.clone());
            let mut nested = is_new.then(|| self.git.at(&folder))?.ok()?;
            nested.overrides.retain(|(key, _)| key.as_bytes().starts_with(b"filter."));
            Some([nested.nested_filters(seen), nested.overrides].concat())
        };
        index.split(|byte| *byte == 0).filter_map(nested).flatten().collect()
    }
}

/// Runs a [`Repository::command`] to its end, and returns what it printed.
pub fn output(command: &mut Command) -> Result<Vec<u8>, GitError> {
    let output = command.output()?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = if output.stderr.is_empty() { output.stdout } else { output.stderr };
    Err(GitError::Failed(String::from_utf8_lossy(&said).trim().to_owned()))
}

/// The harmless value for a key that names a program, or has git run one.
fn disarmed(key: &str) -> Option<&'static str> {
    let (section, _) = key.split_once('.')?;
    let (_, name) = key.rsplit_once('.')?;
    match (section, name) {
        ("filter", "clean" | "smudge" | "process") | ("core", "alternaterefscommand") => Some(""),
        ("diff", "textconv") => Some("cat"),
        ("hook", "command") => Some("true"),
        ("filter", "required")
        | ("diff", "command" | "external")
        | ("lfs", "clean" | "smudge")
        | ("merge", "driver")
        | ("trailer", "cmd" | "command")
        | ("commit" | "tag", "gpgsign")
        | ("gpg", "program" | "defaultkeycommand") => Some("false"),
        _ => None,
    }
}
