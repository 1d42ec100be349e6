//! The namespaces that a session's commands share.

use std::ffi::{CStr, c_char, c_short};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::{fs, io, mem};

use rustix::fs::{Mode, OFlags, fstat, open, stat};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{Pid, PidfdFlags, Signal, getegid, geteuid, pidfd_open, pidfd_send_signal};
use rustix::thread::move_into_link_name_space;

use super::spawn::{check, reap, vfork};
use super::{mounts, processes};

/// Bounds the hunt for processes that fork as fast as they are killed.
const MAX_SWEEPS: usize = 8;

/// Held open by descriptor, so no process has to wait in them.
pub(super) struct Namespaces {
    user: OwnedFd,
    ipc: OwnedFd,
    network: Option<OwnedFd>,
}

impl Namespaces {
    /// Fails where user namespaces are refused, or come without the right to mount.
    pub fn create(share_network: bool) -> io::Result<Self> {
        let (uid, gid) = (geteuid(), getegid());
        let [uid_map, gid_map] = [uid.as_raw(), gid.as_raw()].map(|id| format!("{id} {id} 1"));
        let mut created = None;
        let set_up = || {
            if !uid.is_root() {
                write(c"/proc/self/setgroups", "deny")?;
                write(c"/proc/self/uid_map", &uid_map)?;
                write(c"/proc/self/gid_map", &gid_map)?;
            }
            mounts::probe()?;
            let (user, ipc) = (hold(c"/proc/self/ns/user")?, hold(c"/proc/self/ns/ipc")?);
            let mut network = None;
            if !share_network {
                raise_loopback()?;
                network = Some(hold(c"/proc/self/ns/net")?);
            }
            created = Some(Self { user, ipc, network });
            Ok(())
        };
        let network = if share_network { 0 } else { libc::CLONE_NEWNET };
        let new = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWIPC | network;
        // SAFETY: `set_up` only makes system calls. What it opens lands in our descriptor table.
        let child = unsafe { vfork(libc::CLONE_FILES | new, set_up) }?;
        let mapped = if uid.is_root() { map_every_id(child) } else { Ok(()) };
        reap(child);
        mapped.and(created.ok_or(io::ErrorKind::Interrupted.into()))
    }

    /// Moves a process that has no other threads. Only makes system calls.
    pub fn enter(&self) -> io::Result<()> {
        for namespace in [&self.user, &self.ipc].into_iter().chain(&self.network) {
            move_into_link_name_space(namespace.as_fd(), None)?;
        }
        Ok(())
    }

    /// Kills each process in the user namespace, which only this session's commands have entered.
    pub fn kill_members(&self) {
        let Ok(ours) = fstat(&self.user) else { return };
        let is_member = |pid: &Pid| {
            let theirs = stat(format!("/proc/{pid}/ns/user"));
            theirs.is_ok_and(|theirs| (theirs.st_dev, theirs.st_ino) == (ours.st_dev, ours.st_ino))
        };
        let mut killed = Vec::new();
        for _ in 0..MAX_SWEEPS {
            let members: Vec<_> =
                processes::all().filter(|pid| !killed.contains(pid) && is_member(pid)).collect();
            if members.is_empty() {
                return;
            }
            for pid in members {
                // Asking again, with the process held, rules out a number that was reused.
                if let Ok(process) = pidfd_open(pid, PidfdFlags::empty())
                    && is_member(&pid)
                {
                    let _ = pidfd_send_signal(process, Signal::KILL);
                }
                killed.push(pid);
            }
        }
    }
}

pub(super) fn hold(namespace: &CStr) -> io::Result<OwnedFd> {
    Ok(open(namespace, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?)
}

fn write(file: &CStr, text: &str) -> io::Result<()> {
    let file = open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, text.as_bytes())?;
    Ok(())
}

/// Lets root see every file's true owner. Only a process outside the namespace may do this.
fn map_every_id(child: Pid) -> io::Result<()> {
    for map in ["uid_map", "gid_map"] {
        let same = |line: &str| {
            let mut fields = line.split_whitespace();
            let (first, count) = (fields.next()?, fields.nth(1)?);
            Some(format!("{first} {first} {count}\n"))
        };
        let ours = fs::read_to_string(format!("/proc/self/{map}"))?;
        fs::write(
            format!("/proc/{child}/{map}"),
            ours.lines().filter_map(same).collect::<String>(),
        )?;
    }
    Ok(())
}

fn raise_loopback() -> io::Result<()> {
    let socket = socket_with(AddressFamily::INET, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?;
    // SAFETY: all zeroes is a valid `ifreq`, which is what this request reads.
    check(unsafe {
        let mut request: libc::ifreq = mem::zeroed();
        [request.ifr_name[0], request.ifr_name[1]] = [b'l' as c_char, b'o' as c_char];
        request.ifr_ifru.ifru_flags = libc::IFF_UP as c_short;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    })?;
    Ok(())
}
