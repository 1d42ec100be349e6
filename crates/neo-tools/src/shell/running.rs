//! A shell line while it runs.

use std::future::pending;
use std::io;
use std::path::Path;
use std::time::Duration;

use neo_core::{Exit, Launch, Launcher, Link, Process, ProcessGroup, Streams};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use super::{Ending, Line, PlainText};

pub(super) const READ_BYTES: usize = 64 * 1024;
/// How long to wait for more output once the shell has ended, if a child still holds the pipe.
const LINGER: Duration = Duration::from_millis(100);
/// Nothing tells us when the last of a shell's orphans ends, so we look this often.
const ORPHAN_CHECK: Duration = Duration::from_secs(1);

/// Nobody is there to use an editor, a pager or a password prompt.
const UNATTENDED: [(&str, &str); 7] = [
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// Takes finished lines, and may look at the one that is still open.
pub(super) trait Sink: FnMut(&str, &PlainText) {}
impl<F: FnMut(&str, &PlainText)> Sink for F {}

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

    /// Runs a line that is given `input`, and passes on its two outputs apart.
    pub(super) async fn exchange(
        launcher: &dyn Launcher,
        line: Line<'_>,
        input: &[u8],
        link: &Link,
        output: impl FnMut(&str, &PlainText),
        mut errors: impl FnMut(&str, &PlainText),
    ) -> io::Result<Ending> {
        let Process { stdin, stdout, stderr, group } = launch(launcher, line, Streams::Separate)?;
        let mut running = Self { group, pipe: Pipe::new(Some(stdout)) };
        let feed = async {
            // A command is free to leave its input unread.
            if let Some(mut stdin) = stdin {
                stdin.write_all(input).await.ok();
            }
            pending().await
        };
        let mut stderr = Pipe::new(stderr);
        let followed = running.follow(deadline_or_cancel(line.timeout, link), output);
        let ending = tokio::select! {
            ending = stderr.read_during(followed, &mut errors) => ending,
            never = feed => never,
        };
        stderr.read_rest(&mut errors).await;
        ending
    }

    pub(super) fn pid(&self) -> u32 {
        self.group.id()
    }

    /// Passes on output until the shell ends, or until `interrupt` has everything stopped.
    pub(super) async fn follow(
        &mut self,
        interrupt: impl Future<Output = Ending>,
        mut sink: impl FnMut(&str, &PlainText),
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
        let ending = self.pipe.read_during(end, &mut sink).await;
        self.pipe.read_rest(&mut sink).await;
        ending
    }

    /// As [`follow`](Self::follow), going on for as long as anything that the shell started runs.
    pub(super) async fn follow_all(
        &mut self,
        stop: impl Future<Output = Ending>,
        mut sink: impl FnMut(&str, &PlainText),
    ) -> io::Result<Ending> {
        tokio::pin!(stop);
        let mut ending = self.follow(&mut stop, &mut sink).await?;
        while matches!(ending, Ending::Exited(Exit::Code(_))) && self.group.is_running() {
            let asked = self.pipe.read_during(timeout(ORPHAN_CHECK, &mut stop), &mut sink).await;
            ending = asked.unwrap_or(ending);
        }
        self.group.stop().await;
        self.pipe.read_rest(&mut sink).await;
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

    async fn read_during<T>(&mut self, work: impl Future<Output = T>, sink: &mut impl Sink) -> T {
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

    async fn read_rest(&mut self, sink: &mut impl Sink) {
        timeout(LINGER, self.read_to_end(sink)).await.ok();
        sink(&self.plain.finish(), &self.plain);
    }

    /// Cancel-safe.
    async fn read_to_end(&mut self, sink: &mut impl Sink) {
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
