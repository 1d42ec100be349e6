//! The line with which a member says how its task went.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Done,
    Blocked,
    NeedsContext,
}

impl Status {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Done => "DONE",
            Self::Blocked => "BLOCKED",
            Self::NeedsContext => "NEEDS_CONTEXT",
        }
    }

    /// The last status in `report` and the rest of its line, whatever Markdown is around them.
    pub(super) fn find(report: &str) -> Option<(Self, String)> {
        report.lines().rev().find_map(|line| {
            let line = line.replace(['*', '`'], "");
            let line = line.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '>');
            // It opens a sentence: "I cannot report STATUS: DONE" is none.
            let later = || Some(line.split_once(". STATUS:").or(line.split_once("! STATUS:"))?.1);
            let rest = after(line, "STATUS:").or_else(later)?;
            [Self::Done, Self::Blocked, Self::NeedsContext].into_iter().find_map(|status| {
                let reason = after(rest.trim_start(), status.word())?;
                Some((
                    status,
                    reason.trim_start_matches([' ', ':', ',', '.', '-', '—', '_']).into(),
                ))
            })
        })
    }
}

/// What follows `word` at the start of `text`, in any letter case.
pub(super) fn after<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word).then_some(rest)
}
