//! A server that runs as a child process.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use neo_core::text::one_line;
use neo_core::{Exit, Launch, Launcher, ProcessGroup, Streams};
use neo_workspace::threads::try_blocking;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::secrets::Secrets;
use crate::settings::Program;
use crate::transport::Wire;

const KEPT_BYTES: usize = 8 * 1024;
const SHOWN_LINES: usize = 10;
const SHOWN_LINE_CHARS: usize = 300;
/// How long a server has to end by itself once its input is closed, and its pipes to empty.
pub(crate) const GRACE: Duration = Duration::from_millis(200);

/// The running program. Dropping it kills all that it started.
pub(crate) struct Child {
    group: Box<dyn ProcessGroup>,
    /// The end of its error output. The channel closes with the pipe.
    errors: watch::Receiver<Vec<u8>>,
}

impl Child {
    pub(crate) async fn start(
        Program { command, args, env, cwd }: &Program,
        launcher: Arc<dyn Launcher>,
        root: &Path,
    ) -> Result<(Self, Wire), String> {
        let folder: PathBuf = root.join(cwd).components().collect();
        let launch = Launch {
            program: command.into(),
            args: args.iter().map(Into::into).collect(),
            cwd: folder.clone(),
            env: env.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            streams: Streams::Separate,
            sandboxed: false,
        };
        let launched = try_blocking(move || Ok(launcher.launch(launch)?)).await;
        let process = launched.map_err(|error| {
            let hint = if command.contains(' ') { "; arguments belong in `args`" } else { "" };
            let is_placed = command.contains('/') || !folder.is_dir();
            let place = if is_placed { format!(" in {}", folder.display()) } else { String::new() };
            format!("cannot start `{command}`{place}: {error}{hint}")
        })?;
        let (stdin, stderr) = process.stdin.zip(process.stderr).ok_or("it was given no pipes")?;
        let (tail, errors) = watch::channel(Vec::new());
        tokio::spawn(keep_tail(stderr, tail));
        Ok((Self { group: process.group, errors }, Wire::pipes(process.stdout, stdin)))
    }

    /// Waits until it has exited, and its last words have had time to be read.
    pub(crate) async fn exited(&mut self) {
        self.group.wait().await.ok();
        tokio::time::sleep(GRACE).await;
    }

    /// Ends the whole group. Says how it ended and what it last complained of, to follow a reason.
    pub(crate) async fn stop(mut self, secrets: &Secrets) -> String {
        let mut account = match timeout(GRACE, self.group.wait()).await {
            Ok(Ok(Exit::Code(code))) => format!(" (exit {code})"),
            Ok(Ok(Exit::Signal(signal))) => format!(" (killed by signal {signal})"),
            _ => String::new(),
        };
        self.group.stop().await;
        timeout(GRACE, self.errors.wait_for(|_| false)).await.ok();
        let errors = secrets.conceal(&String::from_utf8_lossy(&self.errors.borrow()));
        let lines: Vec<&str> = errors.lines().filter(|line| !line.trim().is_empty()).collect();
        if !lines.is_empty() {
            account += ". Its error output ended with:";
        }
        for line in &lines[lines.len().saturating_sub(SHOWN_LINES)..] {
            account += &format!("\n  {}", one_line(line, SHOWN_LINE_CHARS));
        }
        account
    }
}

/// Reads all the time, since a server whose pipe is full stops working.
async fn keep_tail(mut stderr: Box<dyn AsyncRead + Send + Unpin>, tail: watch::Sender<Vec<u8>>) {
    let mut chunk = vec![0; KEPT_BYTES];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        tail.send_modify(|tail| {
            tail.extend(&chunk[..length]);
            tail.drain(..tail.len().saturating_sub(KEPT_BYTES));
        });
    }
}
