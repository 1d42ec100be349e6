//! The commands that only gather facts: save, plan, review, map and gc.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Finding;
use crate::brain::{ARCHITECTURE, BRIEF, DECISIONS};
use crate::entries::reversal;
use crate::markdown::first_lines;
use crate::repo::OUTSIDE_NEO;
use crate::{Brain, Error, disk, markdown};

const MAX_LINES: usize = 150;

pub(super) fn changes(brain: &Brain) -> Finding {
    let Some(repo) = brain.repository() else { return Finding::Facts(Vec::new()) };
    Finding::Facts(vec![
        ("uncommitted", first_lines(&repo.uncommitted(), MAX_LINES)),
        ("diff-stat", repo.diff_stat()),
        ("latest-commits", repo.ask("log", &["-10", "--format=%h %cr: %s"])),
    ])
}

pub(super) fn grounds(brain: &Brain) -> Finding {
    let plans = disk::files_under(&brain.own("plans"));
    let plans: Vec<String> = plans.iter().rev().take(10).map(|plan| brain.show(plan)).collect();
    Finding::Facts(vec![
        ("brief", brain.read(BRIEF)),
        ("decisions", brain.read(DECISIONS)),
        ("earlier-plans", plans.join("\n")),
        ("files", tree(brain)),
    ])
}

pub(super) fn review(brain: &Brain, scope: &str) -> Finding {
    let repo = brain.repository();
    if scope.is_empty() && repo.as_ref().is_none_or(|repo| repo.uncommitted().is_empty()) {
        let question = "There is no uncommitted work. What should be reviewed? \
            Name a branch, a range or files, as in /neo:review main..HEAD";
        return Finding::Answer(question.into());
    }
    match repo {
        Some(repo) if !scope.is_empty() => {
            let range = if scope.contains("..") { scope.into() } else { format!("HEAD...{scope}") };
            let stat =
                repo.ask("diff", &["--stat", "--no-color", "--end-of-options", &range, "--"]);
            Finding::Facts(vec![("branch", repo.branch()), ("diff-stat", stat)])
        }
        _ => changes(brain),
    }
}

pub(super) fn layout(brain: &Brain) -> Finding {
    let log = ["-300", "--format=", "--name-only", "--", OUTSIDE_NEO];
    let changed = brain.repository().map(|repo| repo.paths("log", &log)).unwrap_or_default();
    let mut hotspots = Vec::from_iter(tally(
        changed.iter().map(|path| path.display().to_string().trim().to_owned()),
    ));
    hotspots.sort_by_key(|(_, times)| std::cmp::Reverse(*times));
    let hotspots =
        hotspots.iter().take(15).map(|(path, times)| format!("{path}: {times}\n")).collect();
    Finding::Facts(vec![
        ("files", tree(brain)),
        ("most-changed", hotspots),
        ("architecture", brain.read(ARCHITECTURE)),
    ])
}

pub(super) fn stale(brain: &Brain) -> Result<Finding, Error> {
    let (scan, decisions) = (brain.scan_lessons()?, brain.read(DECISIONS));
    let condition = |decision: &markdown::Section<'_>| {
        Some(format!("{}: reverses when {}\n", decision.title, reversal(decision)?))
    };
    let conditions: String = markdown::sections(&decisions).iter().filter_map(condition).collect();
    Ok(if scan.is_clean() && conditions.is_empty() {
        Finding::Answer(format!("Nothing to review: {scan}."))
    } else {
        Finding::Facts(vec![("scan", scan.to_string()), ("decisions", conditions)])
    })
}

/// The project's top two levels, with the number of files in each deeper folder.
pub(super) fn tree(brain: &Brain) -> String {
    let files: Vec<PathBuf> = match brain.repository() {
        Some(repo) => repo.files(),
        None => brain
            .root
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().into())
            .collect(),
    };
    let entry = |file: &PathBuf| {
        let top = file.iter().take(2).collect::<PathBuf>();
        format!("{}{}", top.display(), if top == *file { "" } else { "/" })
    };
    let entries = tally(files.iter().filter(|file| !file.starts_with(".neo")).map(entry));
    // If there are too many, the root's own files and the folders say the most.
    let (first, inner_files): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|(name, _)| !name.contains('/') || name.ends_with('/'));
    let row = |(name, files): &(String, usize)| {
        if name.ends_with('/') { format!("{name} ({files})\n") } else { format!("{name}\n") }
    };
    first.iter().chain(&inner_files).take(MAX_LINES).map(row).collect()
}

fn tally(names: impl Iterator<Item = String>) -> BTreeMap<String, usize> {
    names.fold(BTreeMap::new(), |mut tally, name| {
        *tally.entry(name).or_default() += 1;
        tally
    })
}
