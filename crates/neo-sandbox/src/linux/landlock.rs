//! Landlock: which files may be opened, and which processes and sockets reached.

use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags, fstat, open};

use super::spawn::check;

const WRITE_FILE: u64 = 1 << 1;
const READ_FILE: u64 = 1 << 2;
const MAKE_DEVICES: u64 = 1 << 6 | 1 << 11;
/// From removing a folder to making a symlink.
const CHANGE_FOLDER: u64 = 0x1ff << 4;
const REFER: u64 = 1 << 13;
const TRUNCATE: u64 = 1 << 14;
const RESOLVE_UNIX: u64 = 1 << 16;
const SCOPE_ABSTRACT_SOCKETS: u64 = 1 << 0;
const SCOPE_SIGNALS: u64 = 1 << 1;
const ASK_FOR_VERSION: u32 = 1;
const RULE_PATH_BENEATH: u32 = 1;

/// The version of Landlock's interface.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Abi(pub u32);

impl Abi {
    /// `None` for the first version too, under which no file can move between folders.
    pub fn current() -> Option<Self> {
        let (none, size) = (std::ptr::null::<u8>(), 0usize);
        // SAFETY: with this flag the call reads no memory.
        let version = unsafe {
            libc::syscall(libc::SYS_landlock_create_ruleset, none, size, ASK_FOR_VERSION)
        };
        u32::try_from(version).ok().filter(|version| *version >= 2).map(Self)
    }

    pub fn handles_truncation(self) -> bool {
        self.0 >= 3
    }

    pub fn scopes_signals(self) -> bool {
        self.0 >= 6
    }

    pub fn scopes_socket_paths(self) -> bool {
        self.0 >= 9
    }
}

#[derive(Clone, Copy)]
pub(super) enum Grant {
    Read,
    ReadWrite,
}

pub(super) struct Ruleset {
    fd: OwnedFd,
    handled: u64,
}

/// Keeps signals, and without the network Unix sockets, among the thread that enforces this and
/// its descendants.
pub(super) fn session_layer(abi: Abi, network: bool) -> io::Result<Option<Ruleset>> {
    if !abi.scopes_signals() {
        return Ok(None);
    }
    let scoped = SCOPE_SIGNALS | if network { 0 } else { SCOPE_ABSTRACT_SOCKETS };
    let socket_paths = if !network && abi.scopes_socket_paths() { RESOLVE_UNIX } else { 0 };
    let layer = Ruleset::new(REFER | socket_paths, scoped)?;
    // A layer forbids moves between folders unless it says otherwise.
    layer.add(open("/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?, REFER)?;
    Ok(Some(layer))
}

impl Ruleset {
    /// Rules under which no file can be read or changed until it is granted.
    pub fn for_files(abi: Abi) -> io::Result<Self> {
        let truncate = if abi.handles_truncation() { TRUNCATE } else { 0 };
        Self::new(READ_FILE | WRITE_FILE | CHANGE_FOLDER | REFER | truncate, 0)
    }

    /// Grants access to a path and all below it. A link or a missing path grants nothing.
    pub fn grant_path(&self, path: &Path, grant: Grant) -> io::Result<()> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        open(path, flags, Mode::empty()).map_or(Ok(()), |file| self.grant(file, grant))
    }

    pub fn grant(&self, file: impl AsFd, grant: Grant) -> io::Result<()> {
        let Ok(status) = fstat(&file) else { return Ok(()) };
        let access = match (FileType::from_raw_mode(status.st_mode), grant) {
            (FileType::Symlink | FileType::Socket, _) => return Ok(()),
            (_, Grant::Read) => READ_FILE,
            (FileType::Directory, Grant::ReadWrite) => self.handled & !MAKE_DEVICES,
            (_, Grant::ReadWrite) => self.handled & (READ_FILE | WRITE_FILE | TRUNCATE),
        };
        match self.add(file, access) {
            // The kernel's own files, such as a mounted namespace, take no rules and need none.
            Err(error) if error.raw_os_error() == Some(libc::EBADFD) => Ok(()),
            added => added,
        }
    }

    /// Restricts the calling thread and its future children for good. Only makes a system call.
    pub fn enforce(&self) -> io::Result<()> {
        // SAFETY: the call takes a descriptor and flags.
        check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, self.fd.as_raw_fd(), 0) })?;
        Ok(())
    }

    fn new(handled: u64, scoped: u64) -> io::Result<Self> {
        let attributes = [handled, 0, scoped];
        let (pointer, size) = (attributes.as_ptr(), size_of_val(&attributes));
        // SAFETY: the array is a `landlock_ruleset_attr`, whose zeroed tail older kernels ignore.
        // The descriptor returned is new, so it is ours to own.
        let fd = unsafe {
            let fd = check(libc::syscall(libc::SYS_landlock_create_ruleset, pointer, size, 0))?;
            OwnedFd::from_raw_fd(fd)
        };
        Ok(Self { fd, handled })
    }

    fn add(&self, file: impl AsFd, access: u64) -> io::Result<()> {
        #[repr(C, packed)]
        struct PathBeneath(u64, i32);
        let (ruleset, rule) = (self.fd.as_raw_fd(), PathBeneath(access, file.as_fd().as_raw_fd()));
        // SAFETY: `rule` is a `landlock_path_beneath_attr`, and both descriptors are open.
        check(unsafe {
            libc::syscall(
                libc::SYS_landlock_add_rule,
                ruleset,
                RULE_PATH_BENEATH,
                &raw const rule,
                0,
            )
        })?;
        Ok(())
    }
}
