//! A shell line while it runs.

use std::future::pending;
use std::io;
use std::path::Path;
use std::time::Duration;

use neo_core::{Exit, Launch, Launcher, Link, Process, ProcessGroup, Streams};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use super::{Ending, Line, Output, PlainText, Ran};

pub(super) const READ_BYTES: usize = 64 * 1024;
/// How long to wait for more output once the shell has ended, if a child still holds the pipe.
const LINGER: Duration = Duration::from_millis(100);
/// Nothing tells us when the last of a shell's orphans ends, so we look this often.
const ORPHAN_CHECK: Duration = Duration::from_secs(1);

/// Nobody is there to use an editor, a pager or a password prompt.
const UNATTENDED: [(&str, &str); 8] = [
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    // As `git -c` passes it on. `GIT_SEQUENCE_EDITOR` would outrank a command's own `-c`.
    ("GIT_CONFIG_PARAMETERS", "'sequence.editor=true'"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// Takes finished lines, and may look at the one that is still open.
type Sink<'a> = &'a mut (dyn FnMut(&str, &PlainText) + Send);

/// Dropping this kills whatever is left of the line's processes.
pub(super) struct Running {
    group: Box<dyn ProcessGroup>,
    pipe: Pipe,
}

impl Running {
    pub(super) fn start(launcher: &dyn Launcher, line: Line<'_>) -> io::Result<Self> {
        let Process { stdout, group, .. } = launch(launcher, line, Streams::Merged)?;
        Ok(Self { group, pipe: Pipe::new(Some(stdout)) })
    }

    pub(super) fn pid(&self) -> u32 {
        self.group.id()
    }

    /// Passes on output until the shell ends, or until `interrupt` has everything stopped.
    pub(super) async fn follow(
        &mut self,
        interrupt: impl Future<Output = Ending>,
        sink: Sink<'_>,
    ) -> io::Result<Ending> {
        let group = &mut self.group;
        let end = async {
            tokio::select! {
                biased;
                exit = group.wait() => exit.map(Ending::Exited),
                ending = interrupt => {
                    group.stop().await;
                    Ok(ending)
                }
            }
        };
        let ending = self.pipe.read_during(end, sink).await;
        self.pipe.read_rest(sink).await;
        ending
    }

    async fn finish(&mut self, limit: Duration, link: &Link) -> io::Result<Ran> {
        let mut output = Output::new(None);
        let interrupt = deadline_or_cancel(limit, link);
        let ending = self.follow(interrupt, &mut |lines, _| output.push(lines)).await?;
        Ok(Ran { ending, output: output.finish() })
    }

    /// As [`follow`](Self::follow), going on for as long as anything that the shell started runs.
    pub(super) async fn follow_all(
        &mut self,
        stop: impl Future<Output = Ending>,
        sink: Sink<'_>,
    ) -> io::Result<Ending> {
        tokio::pin!(stop);
        let mut ending = self.follow(&mut stop, sink).await?;
        while matches!(ending, Ending::Exited(Exit::Code(_))) && self.group.is_running() {
            let asked = self.pipe.read_during(timeout(ORPHAN_CHECK, &mut stop), sink).await;
            ending = asked.unwrap_or(ending);
        }
        self.group.stop().await;
        self.pipe.read_rest(sink).await;
        Ok(ending)
    }

    /// Whether the shell, now ended, left something behind that is not about to end too.
    pub(super) async fn has_orphans(&mut self) -> bool {
        if self.pipe.source.is_none() && self.group.is_running() {
            sleep(LINGER).await;
        }
        self.group.is_running()
    }
}

/// Runs a line until it ends, times out or `link` is cancelled. Nothing of it is left running.
pub(crate) async fn run_line(
    launcher: &dyn Launcher,
    line: Line<'_>,
    link: &Link,
) -> io::Result<Ran> {
    Running::start(launcher, line)?.finish(line.timeout, link).await
}

/// As [`run_line`], for a line that is given `input`. Its error output comes apart, second.
pub(crate) async fn run_with_input(
    launcher: &dyn Launcher,
    line: Line<'_>,
    input: &str,
    link: &Link,
) -> io::Result<(Ran, String)> {
    let Process { stdin, stdout, stderr, group } = launch(launcher, line, Streams::Separate)?;
    let mut running = Running { group, pipe: Pipe::new(Some(stdout)) };
    let feed = async {
        // A command is free to leave its input unread.
        if let Some(mut stdin) = stdin {
            stdin.write_all(input.as_bytes()).await.ok();
        }
        pending().await
    };
    let (mut stderr, mut errors) = (Pipe::new(stderr), Output::new(None));
    let on_errors: Sink<'_> = &mut |lines, _| errors.push(lines);
    let ran = tokio::select! {
        ran = stderr.read_during(running.finish(line.timeout, link), on_errors) => ran,
        never = feed => never,
    };
    stderr.read_rest(on_errors).await;
    Ok((ran?, errors.finish()))
}

fn launch(launcher: &dyn Launcher, line: Line<'_>, streams: Streams) -> io::Result<Process> {
    let usual = Path::new("/bin/bash");
    launcher.launch(Launch {
        program: if usual.exists() { usual.into() } else { "bash".into() },
        args: vec!["-c".into(), "--".into(), line.command.into()],
        cwd: line.cwd.into(),
        env: UNATTENDED.map(|(name, value)| (name.into(), value.into())).into(),
        streams,
        sandboxed: line.sandboxed,
    })
}

/// Ends when the time is up or the work is cancelled.
pub(super) async fn deadline_or_cancel(limit: Duration, link: &Link) -> Ending {
    timeout(limit, link.cancelled()).await.map_or(Ending::TimedOut(limit), |()| Ending::Stopped)
}

struct Pipe {
    /// `None` once it has closed.
    source: Option<Box<dyn AsyncRead + Send + Unpin>>,
    plain: PlainText,
}

impl Pipe {
    fn new(source: Option<Box<dyn AsyncRead + Send + Unpin>>) -> Self {
        Self { source, plain: PlainText::default() }
    }

    async fn read_during<T>(&mut self, work: impl Future<Output = T>, sink: Sink<'_>) -> T {
        let read = async {
            self.read_to_end(sink).await;
            pending().await
        };
        tokio::select! {
            biased;
            output = work => output,
            never = read => never,
        }
    }

    async fn read_rest(&mut self, sink: Sink<'_>) {
        timeout(LINGER, self.read_to_end(sink)).await.ok();
        sink(&self.plain.finish(), &self.plain);
    }

    /// Cancel-safe.
    async fn read_to_end(&mut self, sink: Sink<'_>) {
        let mut buffer = Vec::new();
        while let Some(source) = &mut self.source {
            buffer.clear();
            buffer.reserve(READ_BYTES);
            match source.read_buf(&mut buffer).await {
                Ok(1..) => sink(&self.plain.push(&buffer), &self.plain),
                Ok(0) | Err(_) => self.source = None,
            }
        }
    }
}
