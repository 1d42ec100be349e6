//! `bash`, and what it takes to run a shell line and report on it.

mod bash;
mod digest;
mod findings;
mod jobs;
mod logs;
mod output;
mod plain;
mod running;

use std::fmt;
use std::path::Path;
use std::time::Duration;

use neo_core::Exit;

pub(crate) use bash::Bash;
pub use jobs::Jobs;
pub(crate) use logs::Logs;
use output::Output;
use plain::PlainText;
use running::Running;
pub(crate) use running::{run_line, run_with_input};

/// A shell line to run.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Line<'a> {
    pub command: &'a str,
    pub cwd: &'a Path,
    pub sandboxed: bool,
    pub timeout: Duration,
}

/// What came of a shell line.
pub(crate) struct Ran {
    pub ending: Ending,
    /// What it printed, as [`digest`] gives it.
    pub output: String,
}

/// How a shell line ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    /// By itself.
    Exited(Exit),
    /// It was stopped after this long.
    TimedOut(Duration),
    /// It was stopped on request.
    Stopped,
}

impl Ending {
    pub fn is_success(self) -> bool {
        self == Self::Exited(Exit::Code(0))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(Exit::Code(code)) => write!(f, "exit {code}"),
            Self::Exited(Exit::Signal(signal)) => write!(f, "killed by signal {signal}"),
            Self::TimedOut(limit) => write!(f, "timed out after {}s", limit.as_secs_f64()),
            Self::Stopped => f.write_str("stopped"),
        }
    }
}

/// A command's output as the model should read it: plain text, whole up to 32 kB, and beyond that
/// about 6 kB made of its head, its tail and the errors between them.
pub fn digest(raw: &[u8]) -> String {
    digest_into(None, raw)
}

impl Jobs {
    /// Another tool's `text`, untouched up to 32 kB. Beyond that it is a [`digest`] that names a
    /// log of all of it among this agent's logs. This blocks.
    pub fn shorten(&self, text: String) -> String {
        if text.len() <= output::MAX_WHOLE_BYTES {
            return text;
        }
        digest_into(Some(&self.logs), text.as_bytes())
    }
}

fn digest_into(logs: Option<&Logs>, raw: &[u8]) -> String {
    let (mut plain, mut output) = (PlainText::default(), Output::new(logs));
    for chunk in raw.chunks(running::READ_BYTES) {
        output.push(&plain.push(chunk));
    }
    output.push(&plain.finish());
    output.finish()
}
