//! The system calls that lead around namespaces and Landlock.

use std::ffi::{c_int, c_long};
use std::io;

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W,
    ENETUNREACH, ENOSYS, EPERM, sock_filter,
};
use rustix::thread::gettid;

use super::spawn::check;

/// The `AUDIT_ARCH_*` of this build. All of these are little-endian.
const ARCHITECTURE: Option<u32> = cfg_select! {
    target_arch = "x86_64" => Some(0xc000_003e),
    all(target_arch = "aarch64", target_endian = "little") => Some(0xc000_00b7),
    target_arch = "riscv64" => Some(0xc000_00f3),
    _ => None,
};
/// Marks the calls of x86-64's second numbering.
const X32_BIT: u32 = 0x4000_0000;
const FIOSETOWN: c_int = 0x8901;
const SIOCSPGRP: c_int = 0x8902;
const F_SETOWN_EX: c_int = 15;
const SOCKET_TYPE_MASK: u32 = 0xf;
const ALLOW: sock_filter = statement(BPF_RET, libc::SECCOMP_RET_ALLOW);

/// Which sockets may be made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sockets {
    Any,
    /// The families that a network namespace contains.
    Namespaced,
    /// Unix sockets, which Landlock keeps inside.
    Unix,
    /// Connected pairs, which can reach nothing else.
    Pairs,
}

pub(super) fn is_available() -> bool {
    let action = libc::SECCOMP_RET_ERRNO;
    // SAFETY: the call reads one `u32`.
    ARCHITECTURE.is_some()
        && unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_GET_ACTION_AVAIL, 0, &action) }
            == 0
}

/// Filters the calling thread and its future children for good.
pub(super) fn enforce(sockets: Sockets) -> io::Result<()> {
    let mut filter = filter(sockets);
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // Without this flag, older kernels also slow the thread down against speculation attacks.
    let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW);
    // SAFETY: `program` describes `filter`, which the kernel copies.
    check(unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) })?;
    Ok(())
}

fn filter(sockets: Sockets) -> Vec<sock_filter> {
    let mut program = vec![
        load(4),
        jump(BPF_JEQ, ARCHITECTURE.unwrap_or_default(), 1, 0),
        fail(ENOSYS),
        load(0),
        jump(BPF_JGE, X32_BIT, 0, 1),
        fail(ENOSYS),
    ];
    for (call, verdict) in verdicts(sockets) {
        program.push(jump(BPF_JEQ, call as u32, 0, verdict.len()));
        program.extend(verdict);
    }
    program.push(ALLOW);
    program
}

fn verdicts(sockets: Sockets) -> Vec<(c_long, Vec<sock_filter>)> {
    // In a user namespace of its own, a command could shed the mounts that protect files.
    let new_user = jump(BPF_JSET, libc::CLONE_NEWUSER as u32, 0, 1);
    let no_new_user = vec![argument(0), new_user, fail(EPERM), ALLOW];
    // Two type into a terminal, and two aim a signal where a filter cannot see.
    let requests = [libc::TIOCSTI as c_int, libc::TIOCLINUX as c_int, FIOSETOWN, SIOCSPGRP];
    let mut verdicts = vec![
        (libc::SYS_clone, no_new_user.clone()),
        (libc::SYS_unshare, no_new_user),
        // A filter cannot see the arguments of these two. Callers fall back to older calls.
        (libc::SYS_clone3, vec![fail(ENOSYS)]),
        (libc::SYS_io_uring_setup, vec![fail(ENOSYS)]),
        (libc::SYS_ioctl, if_among(&[argument(1)], &requests, fail(EPERM), ALLOW)),
        // Lowering another process's limits ends it as surely as a signal.
        (libc::SYS_prlimit64, if_among(&[argument(0)], &[0], ALLOW, fail(EPERM))),
    ];
    let never = [libc::SYS_add_key, libc::SYS_request_key, libc::SYS_keyctl, libc::SYS_bpf];
    verdicts.extend(never.map(|call| (call, vec![fail(EPERM)])));
    verdicts.extend(sparing_this_thread());

    let families: &[c_int] = match sockets {
        Sockets::Any => return verdicts,
        Sockets::Namespaced => &[libc::AF_NETLINK, libc::AF_UNIX, libc::AF_INET, libc::AF_INET6],
        Sockets::Unix => &[libc::AF_UNIX],
        Sockets::Pairs => &[],
    };
    verdicts.push((libc::SYS_socket, if_among(&[argument(0)], families, ALLOW, fail(ENETUNREACH))));
    if sockets == Sockets::Pairs {
        // Either half of a datagram pair can send to any address.
        let kind = [argument(1), statement(BPF_ALU | BPF_AND, SOCKET_TYPE_MASK)];
        let connected = [libc::SOCK_STREAM, libc::SOCK_SEQPACKET];
        verdicts
            .push((libc::SYS_socketpair, if_among(&kind, &connected, ALLOW, fail(ENETUNREACH))));
    }
    verdicts
}

/// Landlock counts the thread that starts commands as one of them, but to kill it is to kill Neo.
fn sparing_this_thread() -> [(c_long, Vec<sock_filter>); 7] {
    let thread = [gettid().as_raw_pid()];
    let unless_at = |index| if_among(&[argument(index)], &thread, fail(EPERM), ALLOW);
    let set_owner = unless_at(2);
    let mut fcntl = vec![argument(1), jump(BPF_JEQ, libc::F_SETOWN as u32, 0, set_owner.len())];
    fcntl.extend(set_owner);
    fcntl.extend(if_among(&[], &[F_SETOWN_EX], fail(EPERM), ALLOW));
    [
        (libc::SYS_kill, unless_at(0)),
        (libc::SYS_tkill, unless_at(0)),
        (libc::SYS_tgkill, unless_at(1)),
        (libc::SYS_rt_sigqueueinfo, unless_at(0)),
        (libc::SYS_rt_tgsigqueueinfo, unless_at(1)),
        (libc::SYS_fcntl, fcntl),
        // Its target cannot be seen. Callers fall back to `kill`.
        (libc::SYS_pidfd_send_signal, vec![fail(ENOSYS)]),
    ]
}

fn if_among(
    subject: &[sock_filter],
    values: &[c_int],
    then: sock_filter,
    otherwise: sock_filter,
) -> Vec<sock_filter> {
    let test = |(at, value): (usize, &c_int)| jump(BPF_JEQ, *value as u32, values.len() - at, 0);
    let tests = values.iter().enumerate().map(test);
    subject.iter().copied().chain(tests).chain([otherwise, then]).collect()
}

/// Loads an argument's low half, which is all that these calls look at.
fn argument(index: u32) -> sock_filter {
    load(16 + 8 * index)
}

/// Loads a word of `struct seccomp_data`.
fn load(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn fail(errno: c_int) -> sock_filter {
    statement(BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32)
}

fn jump(test: u32, value: u32, if_true: usize, if_false: usize) -> sock_filter {
    sock_filter { jt: if_true as u8, jf: if_false as u8, ..statement(BPF_JMP | test, value) }
}

const fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}
