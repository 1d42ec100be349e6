//! The state of a brain at a glance.

use neo_core::text::{count, one_line};

use crate::brain::{ACTIVE, ARCHITECTURE, BRAIN_PATH, FILES, MAX_ACTIVE_LINES};
use crate::repo::{OUTSIDE_NEO, Repo};
use crate::{Brain, Error, markdown};

const MAX_ARCHITECTURE_LINES: usize = 500;
const MAX_ITEMS: usize = 5;

impl Brain {
    /// What is in hand, how large the files are, and what wants doing about them.
    pub fn status(&self, is_trusted: bool) -> Result<String, Error> {
        let scan = self.scan_lessons()?;
        let active = self.read(ACTIVE);
        let sections = markdown::sections(&active);
        let mut rows: Vec<(&str, Vec<String>)> = Vec::new();
        for (label, title) in
            [("Focus", "Focus"), ("Next", "Next"), ("Questions", "Open questions")]
        {
            let called = sections.iter().filter(|section| section.is_called(title));
            let lines = called.flat_map(|section| &section.lines);
            let mut items: Vec<String> =
                lines.map(|line| one_line(markdown::bullet(line).unwrap_or(line), 160)).collect();
            let more = items.len().saturating_sub(MAX_ITEMS);
            items.truncate(MAX_ITEMS);
            items.extend((more > 0).then(|| format!("and {more} more")));
            items.extend(items.is_empty().then(|| "none".into()));
            rows.push((label, items));
        }
        rows.push(("Lines", self.sizes()));
        rows.push((
            "Saved",
            vec![
                self.repository().map_or("not in a git repository".into(), |repo| last_save(&repo)),
            ],
        ));
        let advice = if scan.is_clean() { "" } else { "; /neo:gc reviews them" };
        rows.push(("Lessons", vec![scan.summary() + advice]));
        let commits = match (is_trusted, self.wants_commits()) {
            (false, _) => "off, like formatting, until `neo trust`",
            (true, false) => "off, by .neo/no-auto-commit",
            (true, true) => "when a chat ends",
        };
        rows.push(("Commits", vec![commits.into()]));
        let graph = match self.program("graphify") {
            Some(_) if self.has_graph() => "available",
            Some(_) => "installed, but there is no graph.json",
            None => "not installed",
        };
        rows.push(("graphify", vec![graph.into()]));
        let row = |(label, items): &(&str, Vec<String>)| {
            format!("{label:<11}{}", items.join(&format!("\n{:11}", "")))
        };
        Ok(rows.iter().map(row).collect::<Vec<_>>().join("\n"))
    }

    fn sizes(&self) -> Vec<String> {
        let sizes = FILES.map(|name| (name, self.read(name).lines().count()));
        let size =
            |(name, lines): &(&str, usize)| format!("{} {lines}", name.trim_end_matches(".md"));
        let rows =
            sizes.chunks(5).map(|chunk| chunk.iter().map(size).collect::<Vec<_>>().join(" · "));
        let warnings = sizes.iter().filter_map(|&(name, lines)| match name {
            ACTIVE if lines > MAX_ACTIVE_LINES => {
                Some(format!("ACTIVE is over {MAX_ACTIVE_LINES}; /neo:save trims it"))
            }
            ARCHITECTURE if lines > MAX_ARCHITECTURE_LINES => {
                Some(format!("ARCHITECTURE is over {MAX_ARCHITECTURE_LINES}; /neo:map splits it"))
            }
            _ => None,
        });
        rows.chain(warnings).collect()
    }
}

fn last_save(repo: &Repo) -> String {
    let last = repo.ask("log", &["-1", "--format=%H %cr", "--", BRAIN_PATH]);
    let (state, commits) = match last.split_once(' ') {
        Some((commit, age)) => {
            let since =
                repo.ask("rev-list", &["--count", &format!("{commit}..HEAD"), "--", OUTSIDE_NEO]);
            (format!("committed {age}"), since.parse().unwrap_or(0))
        }
        None => ("never committed".into(), 0),
    };
    let files = repo.uncommitted().lines().count();
    let work = [
        (commits > 0).then(|| count(commits, "later commit", "later commits")),
        (files > 0).then(|| count(files, "uncommitted file", "uncommitted files")),
    ];
    match Vec::from_iter(work.into_iter().flatten()).join(" and ") {
        work if work.is_empty() => state,
        work => format!("{state}; {work}; /neo:save records new work"),
    }
}
