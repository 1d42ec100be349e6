//! A throwaway home and project to run Neo in.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// An empty home folder and, beside it, a project folder. Both are removed on drop.
pub struct Project {
    /// The home folder.
    pub home: PathBuf,
    /// The project's root.
    pub root: PathBuf,
    _scratch: TempDir,
}

impl Project {
    /// A project that is not under version control.
    pub fn plain() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let (home, root) = (base.join("home"), base.join("shop"));
        fs::create_dir(&home).unwrap();
        fs::create_dir(&root).unwrap();
        Self { home, root, _scratch: scratch }
    }

    /// A git repository on branch `main`, with no commits.
    pub fn repository() -> Self {
        let project = Self::plain();
        project.write_home(".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
        project.git(["init", "--quiet", "--initial-branch=main"]);
        project
    }

    /// Writes a file of the project, creating its folders.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        write(&self.root.join(path), content.as_ref());
        self
    }

    /// Writes a file of the home folder, creating its folders.
    pub fn write_home(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        write(&self.home.join(path), content.as_ref());
        self
    }

    /// Writes a program to `bin` in the home folder, which is not on `PATH`.
    pub fn install(&self, name: &str, script: &str) -> &Self {
        let path = self.home.join("bin").join(name);
        write(&path, script.as_bytes());
        fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
        self
    }

    /// The text of a file of the project, if it exists.
    pub fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.root.join(path)).ok()
    }

    /// The whole environment that programs get here: nothing of the developer's own but `PATH`.
    pub fn environment(&self) -> Vec<(String, String)> {
        let path = std::env::var("PATH").unwrap_or_default();
        let home = self.home.display().to_string();
        [
            ("HOME", home.as_str()),
            ("PATH", &path),
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
            ("NEO_KEYRING", "off"),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .into()
    }

    /// A command that runs in the project, with no input and only [`environment`](Self::environment).
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(self.environment()).stdin(Stdio::null());
        command
    }

    /// Commits all that git does not ignore, even if that is nothing.
    pub fn commit(&self, subject: &str) -> &Self {
        self.git(["add", "--all"]);
        self.git(["commit", "--allow-empty", "--message", subject]);
        self
    }

    /// Runs git, which must succeed, and returns what it printed.
    pub fn git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> String {
        let output = self.command("git").args(args).output().unwrap();
        assert!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}

fn write(path: &Path, content: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}
