//! What a running program and its children use, as Linux reports it.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

/// The sum of each process's highest resident memory.
pub(super) fn peak_megabytes(pid: u32) -> f64 {
    megabytes(pid, "status", "VmHWM:")
}

/// Resident memory now, with shared pages counted in proportion.
pub(super) fn present_megabytes(pid: u32) -> f64 {
    megabytes(pid, "smaps_rollup", "Pss:")
}

/// The time that the threads alive now have spent running.
pub(super) fn cpu_time(pid: u32) -> Duration {
    let threads = family(pid).into_iter().flat_map(threads);
    Duration::from_nanos(threads.filter_map(|thread| number(thread.join("schedstat"), "")).sum())
}

fn megabytes(pid: u32, file: &str, label: &str) -> f64 {
    let files = family(pid).into_iter().map(|pid| format!("/proc/{pid}/{file}").into());
    files.filter_map(|file| number(file, label)).sum::<u64>() as f64 / 1024.0
}

fn number(file: PathBuf, after: &str) -> Option<u64> {
    fs::read_to_string(file).ok()?.split_once(after)?.1.split_whitespace().next()?.parse().ok()
}

fn threads(pid: u32) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

fn family(pid: u32) -> Vec<u32> {
    let lists = threads(pid).filter_map(|thread| fs::read_to_string(thread.join("children")).ok());
    let children: String = lists.collect();
    children.split_whitespace().flat_map(str::parse).flat_map(family).chain([pid]).collect()
}
