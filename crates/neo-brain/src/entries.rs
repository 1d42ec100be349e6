//! The entries of FRICTION.md, DECISIONS.md and WORKFLOWS.md.

use crate::Brain;
use crate::brain::WORKFLOWS;
use crate::markdown::{self, Section};

/// The one thing that an old friction entry may gain begins so.
pub(crate) const ADDRESSED: &str = "(addressed by ";

/// The number of a friction entry such as `[F-012] ...`.
pub(crate) fn friction_id(entry: &str) -> Option<u64> {
    let id = entry.strip_prefix('[')?.split_once(']')?.0.trim();
    id.strip_prefix(['F', 'f'])?.trim_start_matches('-').parse().ok()
}

pub(crate) fn next_friction_id(text: &str) -> u64 {
    markdown::bullets(text).filter_map(friction_id).max().unwrap_or(0).saturating_add(1)
}

/// What would overturn a decision.
pub(crate) fn reversal<'a>(decision: &'a Section<'_>) -> Option<&'a str> {
    decision.field("Reverses when").or_else(|| decision.field("Revisit if"))
}

/// A sequence of steps that has not become a skill yet.
pub(crate) struct Workflow {
    pub(crate) name: String,
    pub(crate) is_proposed: bool,
    pub(crate) entry: String,
}

impl Brain {
    /// The workflows that are not skills yet, the proposed ones first.
    pub(crate) fn workflows(&self) -> Vec<Workflow> {
        let text = self.read(WORKFLOWS);
        let unpromoted = |section: &Section<'_>| {
            let (kind, name) = section.title.split_once(':')?;
            let status = section.field("status").unwrap_or_default().to_lowercase();
            (kind.trim().eq_ignore_ascii_case("candidate") && !status.starts_with("skilled")).then(
                || Workflow {
                    name: name.trim().to_lowercase(),
                    is_proposed: status.starts_with("proposed"),
                    entry: format!("## {}\n{}", section.title, section.lines.join("\n")),
                },
            )
        };
        let sections = markdown::sections(&text);
        let (mut proposed, others): (Vec<_>, Vec<_>) =
            sections.iter().filter_map(unpromoted).partition(|workflow| workflow.is_proposed);
        proposed.extend(others);
        proposed
    }
}
