//! Having the kernel kill a process group when Neo dies, even of `SIGKILL`.

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::process::Pid;

const F_SETSIG: c_int = 10;
const F_GETOWN_EX: c_int = 16;

/// A pipe that carries nothing. Both ends ask for signal-driven I/O, with the group as the owner
/// and `SIGKILL` as the signal, so whichever closes first kills the group through the other.
/// The kernel remembers the group itself, not its number.
pub(crate) struct Tether([OwnedFd; 2]);

impl Tether {
    pub fn to(group: Pid) -> Option<Self> {
        let (reader, writer) = io::pipe().ok()?;
        let ends: [OwnedFd; 2] = [reader.into(), writer.into()];
        let settings = [
            (libc::F_SETOWN, -group.as_raw_pid()),
            (F_SETSIG, libc::SIGKILL),
            (libc::F_SETFL, libc::O_ASYNC),
        ];
        let armed = settings.into_iter().all(|(setting, value)| {
            // SAFETY: each of these commands takes an integer, and the descriptor is open.
            ends.iter().all(|end| unsafe { libc::fcntl(end.as_raw_fd(), setting, value) } == 0)
        });
        armed.then_some(Self(ends))
    }

    /// Whether the group is known to be empty, whoever has its number now.
    pub fn is_slack(&self) -> bool {
        let mut owner: [c_int; 2] = [0; 2];
        // SAFETY: the command fills a `struct f_owner_ex`, which is two integers: kind and id.
        let read = unsafe { libc::fcntl(self.0[0].as_raw_fd(), F_GETOWN_EX, owner.as_mut_ptr()) };
        read == 0 && owner[1] == 0
    }
}
