//! Finding which functions a program runs, by a breakpoint on each that is removed when it is hit.
//!
//! Valgrind could tell too, but does not know the sandbox's system calls.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use nix::sys::ptrace::{self, Event, Options};
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use tempfile::TempDir;

const BREAKPOINT: [u8; 1] = [0xcc];

pub(super) struct Tracer {
    program: PathBuf,
    /// The program waits for a file to appear in here.
    gate: TempDir,
}

/// Each function's name and first byte, by its address.
type Breakpoints = HashMap<u64, (String, [u8; 1])>;

impl Tracer {
    pub(super) fn new(program: &Path) -> anyhow::Result<Self> {
        Ok(Self { program: program.canonicalize()?, gate: tempfile::tempdir()? })
    }

    /// Makes `sh` become the program, with any further arguments, once it is being followed.
    pub(super) fn shell_arguments(&self) -> [OsString; 4] {
        let line = r#"until [ -e "$0/open" ]; do :; done; exec "$@""#;
        ["-c".into(), line.into(), self.gate.path().into(), self.program.clone().into()]
    }

    /// Follows that shell to its end, and returns the functions that ran.
    pub(super) fn follow(&self, pid: u32) -> anyhow::Result<Vec<String>> {
        let root = Pid::from_raw(pid.try_into()?);
        let children = Options::PTRACE_O_TRACECLONE
            | Options::PTRACE_O_TRACEFORK
            | Options::PTRACE_O_TRACEVFORK;
        ptrace::seize(root, children | Options::PTRACE_O_TRACEEXEC)?;
        File::create(self.gate.path().join("open"))?;
        let (mut breakpoints, mut ran) = (Breakpoints::new(), Vec::new());
        loop {
            // A thread may end at any time, so requests to one may fail.
            match waitpid(None, Some(WaitPidFlag::__WALL | WaitPidFlag::__WNOTHREAD))? {
                WaitStatus::PtraceEvent(pid, _, event)
                    if event == Event::PTRACE_EVENT_EXEC as i32 =>
                {
                    if pid != root {
                        ptrace::detach(pid, None).ok();
                        continue;
                    }
                    // The shell itself may start only now.
                    if fs::read_link(format!("/proc/{pid}/exe"))? == self.program {
                        breakpoints = self.set_breakpoints(pid)?;
                    }
                    ptrace::cont(pid, None)?;
                }
                WaitStatus::PtraceEvent(pid, ..) => drop(ptrace::cont(pid, None)),
                WaitStatus::Stopped(pid, Signal::SIGTRAP) => {
                    ran.extend(step_back(pid, &breakpoints).ok());
                }
                WaitStatus::Stopped(pid, signal) => drop(ptrace::cont(pid, signal)),
                WaitStatus::Exited(pid, code) if pid == root => {
                    ensure!(code != 1, "Neo failed while it was traced");
                    return Ok(ran);
                }
                WaitStatus::Signaled(pid, signal, _) => {
                    ensure!(pid != root, "Neo died of {signal}")
                }
                _ => {}
            }
        }
    }

    fn set_breakpoints(&self, pid: Pid) -> anyhow::Result<Breakpoints> {
        let maps = fs::read_to_string(format!("/proc/{pid}/maps"))?;
        let base = u64::from_str_radix(maps.split('-').next().unwrap_or_default(), 16)?;
        let (memory, mut breakpoints) = (memory(pid)?, Breakpoints::new());
        for (offset, name) in functions(&self.program)? {
            let (address, mut first) = (base + offset, [0]);
            memory.read_exact_at(&mut first, address)?;
            breakpoints.insert(address, (name, first));
        }
        breakpoints.keys().try_for_each(|&address| memory.write_all_at(&BREAKPOINT, address))?;
        Ok(breakpoints)
    }
}

/// The offset and name of each Rust function in `program`.
pub(super) fn functions(program: &Path) -> anyhow::Result<Vec<(u64, String)>> {
    let symbols = Command::new("nm").arg(program).output().context("cannot run nm")?;
    let mut functions = Vec::new();
    for line in String::from_utf8(symbols.stdout)?.lines() {
        if let [offset, "t" | "T", name] = Vec::from_iter(line.split(' '))[..]
            && (name.starts_with("_ZN") || name.starts_with("_R"))
        {
            functions.push((u64::from_str_radix(offset, 16)?, name.into()));
        }
    }
    Ok(functions)
}

/// Removes the breakpoint that `pid` stopped at, lets it go on, and names the function.
fn step_back(pid: Pid, breakpoints: &Breakpoints) -> anyhow::Result<String> {
    let mut registers = ptrace::getregs(pid)?;
    registers.rip -= 1;
    let (name, first) = breakpoints.get(&registers.rip).context("not a breakpoint of ours")?;
    memory(pid)?.write_all_at(first, registers.rip)?;
    ptrace::setregs(pid, registers)?;
    ptrace::cont(pid, None)?;
    Ok(name.clone())
}

fn memory(pid: Pid) -> std::io::Result<File> {
    File::options().read(true).write(true).open(format!("/proc/{pid}/mem"))
}
