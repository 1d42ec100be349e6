//! Spawning without copying Neo's memory, at a cost that does not grow with it.

use std::ffi::{CString, OsStr, c_char, c_int, c_long, c_uint, c_void};
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::{io, ptr};

use rustix::io::{fcntl_dupfd_cloexec, retry_on_intr};
use rustix::process::{Pid, Resource, WaitOptions, chdir, getrlimit, setsid, waitpid};

use crate::command::Command;

const STACK_BYTES: usize = 64 * 1024;
const LAST_SIGNAL: c_int = 64;

/// Starts a command with all the user's rights.
pub(crate) fn spawn(command: Command) -> io::Result<Pid> {
    // SAFETY: the closure does nothing.
    unsafe { spawn_after(command, || Ok(())) }
}

/// Starts a command that first calls `prepare`.
///
/// # Safety
/// `prepare` must keep to the rules of [`vfork`].
pub(super) unsafe fn spawn_after(
    command: Command,
    prepare: impl Fn() -> io::Result<()>,
) -> io::Result<Pid> {
    let (program, cwd) = (c_string(&command.program)?, c_string(&command.cwd)?);
    let args = command.argv.iter().map(c_string).collect::<io::Result<Vec<_>>>()?;
    let variables = (command.environment.0.iter())
        .map(|(name, value)| CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()))
        .collect::<Result<Vec<_>, _>>()?;
    let (argv, envp) = (pointers(&args), pointers(&variables));
    let [input, output, errors] = command.stdio.map(above_stdio);
    let stdio = [input?, output?, errors?];

    let exec = || {
        setsid()?;
        for (target, source) in (0..).zip(&stdio) {
            // SAFETY: only the child's own descriptor table changes.
            check(unsafe { libc::dup2(source.as_raw_fd(), target) })?;
        }
        close_the_rest_on_exec();
        prepare()?;
        chdir(&cwd)?;
        reset_signals();
        // SAFETY: the path is a C string, and both lists are null-terminated arrays of them.
        unsafe { libc::execve(program.as_ptr(), argv.as_ptr(), envp.as_ptr()) };
        Err(io::Error::last_os_error())
    };
    // SAFETY: `exec` only makes system calls, and the caller vouches for `prepare`.
    unsafe { vfork(0, exec) }
}

/// Runs `work` in a new process that shares this one's memory, and returns when that has called
/// `execve` or ended. A process whose work failed is reaped.
///
/// # Safety
/// Other threads keep running, so `work` must not allocate, lock or panic.
pub(super) unsafe fn vfork<F: FnMut() -> io::Result<()>>(flags: c_int, work: F) -> io::Result<Pid> {
    extern "C" fn enter<F: FnMut() -> io::Result<()>>(shared: *mut c_void) -> c_int {
        // SAFETY: this is the pair below, whose owner is suspended for as long as we use it.
        let (work, outcome) = unsafe { &mut *shared.cast::<(F, io::Result<()>)>() };
        *outcome = work();
        0
    }

    let mut shared: (F, io::Result<()>) = (work, Ok(()));
    let mut stack = Box::<[u128]>::new_uninit_slice(STACK_BYTES / size_of::<u128>());
    let flags = flags | libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the stack is aligned and outlives the child's use of it. Signals are blocked
    // meanwhile, so that none of our handlers runs in the child.
    let pid = unsafe {
        let (mut all, mut before) = (mem::zeroed(), MaybeUninit::uninit());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, before.as_mut_ptr());
        let top = stack.as_mut_ptr_range().end.cast();
        let pid = check(libc::clone(enter::<F>, top, flags, (&raw mut shared).cast()));
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
        pid?
    };
    let pid = Pid::from_raw(pid).ok_or(io::ErrorKind::Other)?;
    shared.1.inspect_err(|_| reap(pid)).map(|()| pid)
}

pub(super) fn reap(child: Pid) {
    let _ = retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()));
}

/// The result of a C call that reports failure through `errno`.
pub(super) fn check(result: impl Into<c_long>) -> io::Result<c_int> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value as c_int),
    }
}

pub(super) fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
}

/// Keeps one `dup2` from overwriting the source of the next, should Neo's own streams be closed.
fn above_stdio(fd: OwnedFd) -> io::Result<OwnedFd> {
    Ok(if fd.as_raw_fd() > 2 { fd } else { fcntl_dupfd_cloexec(fd, 3)? })
}

fn close_the_rest_on_exec() {
    // SAFETY: both calls only set a flag on the child's own descriptors.
    unsafe {
        if libc::syscall(libc::SYS_close_range, 3, c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC) != 0 {
            // Before Linux 5.11.
            for fd in 3..getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(4096) {
                libc::fcntl(fd as c_int, libc::F_SETFD, libc::FD_CLOEXEC);
            }
        }
    }
}

/// Goes around the C library, which would refuse to touch the signals that it keeps for itself.
fn reset_signals() {
    let (zeroes, nowhere, set_bytes) = ([0u64; 4], ptr::null_mut::<u64>(), size_of::<u64>());
    // SAFETY: the child has its own table of handlers. The zeroes are as long as the kernel's
    // `sigaction`, and stand for the default action and for the empty set.
    unsafe {
        for signal in 1..=LAST_SIGNAL {
            libc::syscall(libc::SYS_rt_sigaction, signal, &zeroes, nowhere, set_bytes);
        }
        libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_SETMASK, &zeroes, nowhere, set_bytes);
    }
}
