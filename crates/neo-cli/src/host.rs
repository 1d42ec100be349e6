//! All that Neo takes from the process that it runs in.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;

use jiff::tz::TimeZone;
use neo_workspace::git::Git;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::pipe::PIPE_BUF;

/// The arguments, environment and streams of one invocation.
pub struct Host {
    /// The arguments, without the program's name.
    pub args: Vec<OsString>,
    /// The environment variables.
    pub env: Environment,
    /// The working directory.
    pub cwd: io::Result<PathBuf>,
    /// Standard input.
    pub stdin: Input,
    /// Standard output.
    pub stdout: Output,
    /// Standard error.
    pub stderr: Output,
}

impl Host {
    /// The real ones.
    pub fn of_this_process() -> Self {
        let stdin = io::stdin();
        // A parent may hand these down non-blocking, which makes a full or empty pipe an error.
        for stream in [stdin.as_fd(), io::stdout().as_fd(), io::stderr().as_fd()] {
            rustix::io::ioctl_fionbio(stream, false).ok();
        }
        let metadata =
            stdin.as_fd().try_clone_to_owned().and_then(|fd| std::fs::File::from(fd).metadata());
        let stdin = if stdin.is_terminal() {
            Input::Terminal(Box::new(stdin))
        } else if metadata.is_ok_and(|metadata| !metadata.file_type().is_char_device()) {
            Input::Piped(Box::new(stdin))
        } else {
            Input::Nothing
        };
        Self {
            args: std::env::args_os().skip(1).collect(),
            env: std::env::vars_os().collect(),
            cwd: std::env::current_dir(),
            stdin,
            stdout: Output {
                is_terminal: io::stdout().is_terminal(),
                size: || size_of(io::stdout()),
                room: || room_in(io::stdout()),
                writer: Box::new(io::stdout()),
            },
            stderr: Output {
                is_terminal: io::stderr().is_terminal(),
                size: || size_of(io::stderr()),
                room: || room_in(io::stderr()),
                writer: Box::new(io::stderr()),
            },
        }
    }
}

/// What standard input is.
#[derive(Default)]
pub enum Input {
    /// A person at a terminal.
    Terminal(Box<dyn Read + Send>),
    /// A pipe or a file.
    Piped(Box<dyn Read + Send>),
    /// Nothing worth reading, such as `/dev/null`.
    #[default]
    Nothing,
}

/// Standard output or standard error.
pub struct Output {
    /// Whether a person reads it on a terminal.
    pub is_terminal: bool,
    /// That terminal's columns and rows at present.
    pub size: fn() -> Option<(usize, usize)>,
    /// How many bytes it is sure to take now, without waiting for its reader.
    pub room: fn() -> usize,
    /// Where it goes.
    pub writer: Box<dyn Write + Send>,
}

fn size_of(terminal: impl AsFd) -> Option<(usize, usize)> {
    let size = rustix::termios::tcgetwinsize(terminal).ok()?;
    (size.ws_col > 0 && size.ws_row > 0).then(|| (size.ws_col.into(), size.ws_row.into()))
}

fn room_in(stream: impl AsFd) -> usize {
    let mut asked = [PollFd::new(&stream, PollFlags::OUT)];
    if poll(&mut asked, Some(&Timespec::default())) == Ok(1) { PIPE_BUF } else { 0 }
}

impl Default for Output {
    /// Goes nowhere.
    fn default() -> Self {
        Self { is_terminal: false, size: || None, room: || 0, writer: Box::new(io::sink()) }
    }
}

impl Output {
    /// Writes `text` and a newline. On a terminal, control characters are shown and not obeyed.
    pub(crate) fn line(&mut self, text: impl AsRef<str>) -> io::Result<()> {
        let text = text.as_ref();
        let text = if self.is_terminal { neo_core::text::inert(text) } else { text.into() };
        self.writer.write_all(format!("{text}\n").as_bytes())?;
        self.writer.flush()
    }

    /// How wide a line can be without wrapping.
    pub(crate) fn columns(&self) -> usize {
        (self.size)().map_or(usize::MAX, |(columns, _)| columns)
    }

    /// As [`line`](Self::line), for a diagnostic, whose own failure has nowhere to be reported.
    pub(crate) fn tell(&mut self, text: impl AsRef<str>) {
        self.line(text).ok();
    }

    pub(crate) fn warn(&mut self, text: impl std::fmt::Display) {
        self.tell(format!("warning: {text}"));
    }
}

/// Environment variables.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl Environment {
    /// A variable's trimmed text. One that is blank counts as unset.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        Some(self.0.get(OsStr::new(name))?.to_str()?.trim()).filter(|text| !text.is_empty())
    }

    /// As [`text`](Self::text), in the form that libraries take.
    pub(crate) fn lookup(&self) -> impl Fn(&str) -> Option<String> {
        |name| self.text(name).map(str::to_owned)
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    /// The user's time zone. jiff's own lookup indexes every zone first, which would take longer
    /// than all the rest of Neo's start.
    pub(crate) fn time_zone(&self) -> TimeZone {
        let machines = || TimeZone::tzif("local", &std::fs::read("/etc/localtime").ok()?).ok();
        self.text("TZ").is_none().then(machines).flatten().unwrap_or_else(TimeZone::system)
    }

    /// Git for a command that reads no config, and so cannot tell which variables hold a key.
    pub(crate) fn keyless_git(&self) -> Git {
        Git::new(self.pairs().filter(|(name, _)| name == "PATH" || name == "HOME"))
    }

    pub(crate) fn pairs(&self) -> impl Iterator<Item = (OsString, OsString)> {
        self.0.clone().into_iter()
    }
}
