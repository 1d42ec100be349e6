//! A mount namespace in which all is read-only but what may be written.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_uint};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;

use neo_workspace::{is_absence, resolve};
use rustix::fs::{CWD, Mode, OFlags, open};
use rustix::mount::{
    MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_change,
    move_mount, open_tree,
};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::namespaces::{Namespaces, hold};
use super::spawn::{c_string, check, reap, vfork};
use crate::layout::{Layout, outermost};

const READ_ONLY: u64 = 0x1;
const NO_DEVICES: u64 = 0x4;

pub(super) struct Mounts {
    pub namespace: OwnedFd,
    /// The namespace's own `/dev/pts`, in which the user's terminals do not appear.
    pub terminals: OwnedFd,
}

/// One change to the tree. They are made in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    /// Copies a writable tree, before anything else can change it.
    Keep(usize),
    /// Makes a path a mount point, which cannot be renamed or removed. The copy will cover this
    /// mount, so that it is no border for files that move in and out.
    Pin,
    Seal,
    Restore(usize),
    Protect,
    MaskFile,
    MaskFolder,
    NewTerminals,
}

impl Mounts {
    pub fn new(
        namespaces: &Namespaces,
        layout: &Layout,
        protected: &[PathBuf],
        masked: &[PathBuf],
    ) -> io::Result<Self> {
        let steps = plan(layout, protected, masked).into_iter();
        let steps = steps.map(|(step, path)| Ok((step, c_string(path)?)));
        let steps = steps.collect::<io::Result<Vec<(Step, CString)>>>()?;
        let mut kept: Vec<Option<OwnedFd>> = layout.writable.iter().map(|_| None).collect();
        let (mut built, mut reached) = (None, c"/");
        let build = || {
            namespaces.enter()?;
            // SAFETY: the descriptor table stays shared.
            unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?;
            stop_propagation()?;
            for (step, path) in &steps {
                reached = path;
                match take(*step, path, &mut kept) {
                    // What has gone since the plan was made needs no mount.
                    Err(error) if is_absence(&error) => {}
                    taken => taken?,
                }
            }
            let terminals = open(c"/dev/pts", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
            built = Some(Self { namespace: hold(c"/proc/self/ns/mnt")?, terminals });
            Ok(())
        };
        // SAFETY: `build` only makes system calls. What it opens lands in our descriptor table.
        let child = unsafe { vfork(libc::CLONE_FILES, build) };
        reap(child.map_err(crate::failed_to(&format!("mount {}", reached.to_string_lossy())))?);
        built.ok_or(io::ErrorKind::Interrupted.into())
    }
}

/// Tries the calls that [`Mounts`] needs, in a mount namespace that is about to be thrown away.
pub(super) fn probe() -> io::Result<()> {
    stop_propagation()?;
    [(Step::Pin, c"/dev/null"), (Step::Seal, c"/"), (Step::NewTerminals, c"/dev/pts")]
        .into_iter()
        .try_for_each(|(step, path)| take(step, path, &mut []))
}

fn plan(layout: &Layout, protected: &[PathBuf], masked: &[PathBuf]) -> BTreeSet<(Step, PathBuf)> {
    let mut steps =
        BTreeSet::from([(Step::Seal, "/".into()), (Step::NewTerminals, "/dev/pts".into())]);
    for (slot, path) in layout.writable.iter().enumerate() {
        steps.extend([Step::Keep(slot), Step::Restore(slot)].map(|step| (step, path.clone())));
    }

    let protected = protected.iter().map(|path| (path.clone(), true));
    let masked = outermost(masked.to_vec()).into_iter().map(|path| (path, false));
    for (path, readable) in protected.chain(masked) {
        // Behind a closed folder, that folder is guarded instead, so that it stays closed.
        let reached = path.ancestors().find_map(|step| Some((step, resolve(step).ok()?)));
        let Some((path, real)) = reached else { continue };
        if path.symlink_metadata().is_err_and(|error| is_absence(&error)) {
            continue;
        }
        let anchors = layout.anchors(path).chain(layout.anchors(&real));
        steps.extend(anchors.map(|anchor| (Step::Pin, anchor.to_owned())));
        if !readable {
            steps.insert((if real.is_dir() { Step::MaskFolder } else { Step::MaskFile }, real));
        } else if layout.is_writable(&real) {
            steps.insert((Step::Protect, real));
        }
    }
    steps
}

fn take(step: Step, path: &CStr, kept: &mut [Option<OwnedFd>]) -> io::Result<()> {
    let attach = |tree: OwnedFd| {
        Ok(move_mount(tree, c"", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
    };
    let attach_copy = |source: &CStr, attributes: u64| {
        let tree = copy(source)?;
        restrict(tree.as_fd(), c"", attributes)?;
        attach(tree)
    };
    match step {
        Step::Keep(slot) => {
            let tree = copy(path)?;
            kept.get_mut(slot).map(|kept| kept.replace(tree));
            Ok(())
        }
        Step::Pin => attach(copy(path)?),
        Step::Seal => restrict(CWD, path, READ_ONLY),
        Step::Restore(slot) => kept.get_mut(slot).and_then(Option::take).map_or(Ok(()), attach),
        Step::Protect => attach_copy(path, READ_ONLY),
        // A device that may not be opened refuses even root, and git never takes it for content.
        Step::MaskFile => attach_copy(c"/dev/null", READ_ONLY | NO_DEVICES),
        Step::MaskFolder => Ok(mount(c"tmpfs", path, c"tmpfs", MountFlags::RDONLY, c"mode=0")?),
        Step::NewTerminals => {
            let options = c"newinstance,ptmxmode=0666,mode=0600";
            Ok(mount(c"devpts", path, c"devpts", MountFlags::NOSUID, options)?)
        }
    }
}

fn stop_propagation() -> io::Result<()> {
    Ok(mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?)
}

fn copy(path: &CStr) -> io::Result<OwnedFd> {
    let whole = OpenTreeFlags::AT_RECURSIVE | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    Ok(open_tree(
        CWD,
        path,
        OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | whole,
    )?)
}

/// Sets attributes on a mount and all those below it.
fn restrict(start: BorrowedFd, path: &CStr, attributes: u64) -> io::Result<()> {
    let change: [u64; 4] = [attributes, 0, 0, 0];
    let flags = (libc::AT_EMPTY_PATH | libc::AT_RECURSIVE) as c_uint;
    let (start, path, size) = (start.as_raw_fd(), path.as_ptr(), size_of_val(&change));
    // SAFETY: the path is a C string, and the array is a `struct mount_attr`.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, start, path, flags, change.as_ptr(), size)
    })?;
    Ok(())
}
