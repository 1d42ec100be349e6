//! Processes and their confinement on macOS.

use std::ffi::c_int;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::process::{Pid, Resource, getrlimit, setsid};

use crate::command::Command;
use crate::layout::Layout;
use crate::{Ceiling, Level, seatbelt};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
const LAST_SIGNAL: c_int = 31;
/// Neo's own descriptors close by themselves. Those that it inherited have low numbers.
const DESCRIPTORS_CHECKED: u64 = 1024;

pub(crate) fn is_available() -> bool {
    Path::new(SANDBOX_EXEC).exists()
}

/// Starts a command with all the user's rights.
pub(crate) fn spawn(
    Command { program, argv, environment, cwd, stdio }: Command,
) -> io::Result<Pid> {
    let [input, output, errors] = stdio;
    let mut command = std::process::Command::new(program);
    if let Some((name, args)) = argv.split_first() {
        command.arg0(name).args(args);
    }
    command.env_clear().envs(environment.0).current_dir(cwd);
    command.stdin(input).stdout(output).stderr(errors);
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(DESCRIPTORS_CHECKED);
    // SAFETY: the closure only makes async-signal-safe calls, which change the child alone.
    unsafe {
        command.pre_exec(move || {
            setsid()?;
            for fd in 3..limit {
                libc::fcntl(fd as c_int, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            for signal in 1..=LAST_SIGNAL {
                libc::signal(signal, libc::SIG_DFL);
            }
            let none: libc::sigset_t = 0;
            libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut());
            Ok(())
        });
    }
    Ok(Pid::from_child(&command.spawn()?))
}

pub(crate) struct Confiner(Arc<Layout>);

impl Confiner {
    pub fn new(layout: Arc<Layout>, _: Ceiling) -> io::Result<(Self, Level)> {
        Ok((Self(layout), Level::Full))
    }

    /// Seatbelt matches patterns itself, so there is nothing to look for.
    pub fn prepare(&mut self) -> io::Result<()> {
        Ok(())
    }

    pub fn spawn(&mut self, command: Command) -> io::Result<Pid> {
        let mut argv = vec![SANDBOX_EXEC.into()];
        argv.extend(seatbelt::Profile::new(&self.0).into_arguments());
        argv.extend(["--".into(), command.program.into()]);
        argv.extend(command.argv.into_iter().skip(1));
        spawn(Command { program: SANDBOX_EXEC.into(), argv, ..command })
    }

    /// Nothing marks a process that has left its group.
    pub fn end_stragglers(&self) {}
}

/// There is no list of processes to search.
pub(crate) fn other_groups(_leader: Pid) -> Vec<Pid> {
    Vec::new()
}

/// Loopback is shared with the outside, so no port is out of reach.
pub(crate) fn outside_ports() -> Vec<u16> {
    Vec::new()
}

/// Seatbelt refuses these with an error of its own, so there is no need to list them.
pub(crate) fn outside_sockets() -> Vec<PathBuf> {
    Vec::new()
}

/// macOS cannot tie a group's life to Neo's.
pub(crate) enum Tether {}

impl Tether {
    pub fn to(_group: Pid) -> Option<Self> {
        None
    }

    pub fn is_slack(&self) -> bool {
        match *self {}
    }
}
