//! The seam for starting processes, so that tools need not know how they are confined.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use async_trait::async_trait;
use tokio::io::{AsyncRead, AsyncWrite};

/// Starts processes, each in a session of its own with no controlling terminal.
pub trait Launcher: Send + Sync {
    /// Starts one. A launch that asks for the sandbox and cannot have it fails.
    fn launch(&self, launch: Launch) -> io::Result<Process>;
}

/// What to start.
#[derive(Debug, Clone)]
pub struct Launch {
    /// The program: a path, or a name to look for on `PATH`.
    pub program: PathBuf,
    /// Its arguments.
    pub args: Vec<OsString>,
    /// Its working directory.
    pub cwd: PathBuf,
    /// Variables to set on top of the launcher's own environment.
    pub env: Vec<(OsString, OsString)>,
    /// How its standard streams are connected.
    pub streams: Streams,
    /// Whether it runs in the sandbox.
    pub sandboxed: bool,
}

/// How a process's standard streams are connected.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Streams {
    /// No input, and both outputs on one pipe.
    Merged,
    /// A pipe for each of the three.
    Separate,
}

/// A running process and its pipes.
pub struct Process {
    /// Its input, with [`Streams::Separate`].
    pub stdin: Option<Box<dyn AsyncWrite + Send + Unpin>>,
    /// Its output.
    pub stdout: Box<dyn AsyncRead + Send + Unpin>,
    /// Its error output, with [`Streams::Separate`].
    pub stderr: Option<Box<dyn AsyncRead + Send + Unpin>>,
    /// Control over it and its children.
    pub group: Box<dyn ProcessGroup>,
}

/// A process and all that it started. Dropping this kills whatever is left of them.
#[async_trait]
pub trait ProcessGroup: Send + Sync {
    /// The first process's id, which is the group's id too.
    fn id(&self) -> u32;

    /// Waits for the first process to end. Cancel-safe, and repeats its answer if called again.
    async fn wait(&mut self) -> io::Result<Exit>;

    /// Whether any process of the group is still running.
    fn is_running(&self) -> bool;

    /// Asks the whole group to end, and kills it after half a second.
    async fn stop(&mut self);
}

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// It exited with this status.
    Code(i32),
    /// This signal ended it.
    Signal(i32),
}
