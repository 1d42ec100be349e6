//! From a [`Launch`] to a running [`Process`], given a way to spawn.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use neo_core::{Launch, Launcher, Process, Streams};
use rustix::process::Pid;
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::signal::unix::{SignalKind, signal};

use crate::group::Group;
use crate::{Environment, os};

/// Starts processes with all the user's rights, and refuses those that ask for the sandbox.
#[derive(Debug, Clone)]
pub struct Unconfined {
    environment: Environment,
}

impl Unconfined {
    /// A launcher whose children start with `environment`.
    pub fn new(environment: Environment) -> Self {
        Self { environment }
    }
}

impl Launcher for Unconfined {
    fn launch(&self, launch: Launch) -> io::Result<Process> {
        if launch.sandboxed {
            return Err(io::Error::new(ErrorKind::Unsupported, "there is no sandbox to run it in"));
        }
        start(launch, self.environment.clone(), os::spawn)
    }
}

/// All that the system needs to start a process.
pub(crate) struct Command {
    pub program: PathBuf,
    /// The arguments, led by the program's name as it was given.
    pub argv: Vec<OsString>,
    pub environment: Environment,
    pub cwd: PathBuf,
    pub stdio: [OwnedFd; 3],
}

pub(crate) fn start(
    launch: Launch,
    mut environment: Environment,
    spawn: impl FnOnce(Command) -> io::Result<Pid>,
) -> io::Result<Process> {
    let Launch { program: name, args, cwd, env, streams, .. } = launch;
    if !cwd.is_dir() {
        let message = format!("the working directory {} does not exist", cwd.display());
        return Err(io::Error::new(ErrorKind::NotFound, message));
    }
    environment.0.insert("PWD".into(), cwd.clone().into());
    env.into_iter().for_each(|(name, value)| environment.set(name, value));
    let program = if name.components().count() > 1 {
        cwd.join(&name)
    } else {
        environment.find_program(&name).ok_or_else(|| {
            io::Error::new(ErrorKind::NotFound, format!("{} is not on PATH", name.display()))
        })?
    };

    let (stdout, output) = output_pipe()?;
    let (stdin, stderr, stdio) = match streams {
        Streams::Merged => {
            (None, None, [File::open("/dev/null")?.into(), output.try_clone()?, output])
        }
        Streams::Separate => {
            let (input, stdin) = io::pipe()?;
            let (stderr, errors) = output_pipe()?;
            let stdin = Sender::from_owned_fd(stdin.into())?;
            (Some(stdin), Some(stderr), [input.into(), output, errors])
        }
    };

    // Listening first also undoes an inherited `SIG_IGN`, under which exit statuses are lost.
    let exits = signal(SignalKind::child())?;
    let argv = [name.into()].into_iter().chain(args).collect();
    let leader = spawn(Command { program, argv, environment, cwd, stdio })?;
    Ok(Process {
        stdin: stdin.map(|pipe| Box::new(pipe) as _),
        stdout: Box::new(stdout),
        stderr: stderr.map(|pipe| Box::new(pipe) as _),
        group: Box::new(Group::new(leader, exits)),
    })
}

fn output_pipe() -> io::Result<(Receiver, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    Ok((Receiver::from_owned_fd(reader.into())?, writer.into()))
}
