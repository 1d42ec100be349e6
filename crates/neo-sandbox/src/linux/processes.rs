//! Finding processes that are not Neo's own children.

use std::fs;

use rustix::process::Pid;

pub(super) fn all() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

/// The process groups in the session that `leader` began, apart from its own.
pub(crate) fn other_groups(leader: Pid) -> Vec<Pid> {
    let group_of = |pid: Pid| {
        let (pid, leader) = (pid.as_raw_pid(), leader.as_raw_pid());
        // SAFETY: both calls only look a number up.
        let group = unsafe { (libc::getsid(pid) == leader).then(|| libc::getpgid(pid)) };
        Pid::from_raw(group.filter(|&group| group > 0 && group != leader)?)
    };
    let mut groups: Vec<_> = all().filter_map(group_of).collect();
    groups.sort_by_key(|group| group.as_raw_pid());
    groups.dedup();
    groups
}
