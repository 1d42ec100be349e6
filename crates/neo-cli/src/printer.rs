//! Standard output on a thread of its own, so that a slow reader holds up no timeout or signal.

use std::io;
use std::sync::mpsc;

use tokio::task::JoinHandle;

use crate::Output;

pub(crate) struct Printer {
    lines: mpsc::Sender<String>,
    writing: JoinHandle<io::Result<()>>,
}

impl Printer {
    pub(crate) fn new(mut stdout: Output) -> Self {
        let (lines, queued) = mpsc::channel::<String>();
        let write_all = move || queued.iter().try_for_each(|line| stdout.line(line));
        Self { lines, writing: tokio::task::spawn_blocking(write_all) }
    }

    pub(crate) fn print(&self, line: String) {
        self.lines.send(line).ok();
    }

    /// Whether every write so far has succeeded.
    pub(crate) fn is_read(&self) -> bool {
        !self.writing.is_finished()
    }

    /// Prints `line` as the only output. Most need no thread, which costs a tenth of a short run.
    pub(crate) async fn print_only(mut stdout: Output, line: String) -> io::Result<()> {
        if line.len() < (stdout.room)() {
            return stdout.line(line);
        }
        let printer = Self::new(stdout);
        printer.print(line);
        printer.finish().await
    }

    /// Waits until every line is written.
    pub(crate) async fn finish(self) -> io::Result<()> {
        drop(self.lines);
        self.writing.await?
    }
}
