//! One thing in the record, kept as its source so that the pager can wrap it anew.

use std::time::Duration;

use neo_core::text::{self, inert};
use neo_core::{Diff, Question};
use ratatui_core::style::Style;

use super::{Detail, Receipt, diff};
use crate::approval;
use crate::markdown::Markdown;
use crate::rows::{self, Line, MAX_PROSE, Span, line};
use crate::theme::{QUIET, STRONG, accent, quiet, span, strong};

const MAX_PROMPT_ROWS: usize = 12;

pub enum Entry {
    /// The user's words.
    Prompt(String),
    /// A slash command, above its answer.
    Command(String),
    /// The model's words, in Markdown.
    Reply(String),
    Thought {
        text: String,
        took: Option<Duration>,
    },
    Call(Box<Receipt>),
    /// Neo's own words, after a mark.
    Note {
        mark: Span,
        lines: Vec<Line>,
        stands_apart: bool,
    },
    Diff(Diff),
    /// What an open question is about, for the pager only.
    Question(Box<Question>),
}

impl Entry {
    /// A note in the flow of a turn.
    pub fn aside(mark: Span, text: &str, style: Style) -> Self {
        let mark = span(format!("  {}", mark.content), mark.style);
        Self::Note { mark, lines: lines(text, style), stands_apart: false }
    }

    /// A note with a blank line on either side.
    pub fn apart(mark: Span, lines: Vec<Line>) -> Self {
        Self::Note { mark, lines, stands_apart: true }
    }

    pub fn stands_apart(&self) -> bool {
        match self {
            Self::Prompt(_) | Self::Command(_) | Self::Diff(_) | Self::Question(_) => true,
            Self::Note { stands_apart, .. } => *stands_apart,
            Self::Reply(_) | Self::Thought { .. } | Self::Call(_) => false,
        }
    }

    /// Whether a blank line goes between this and `next`.
    pub fn is_apart_from(&self, next: &Self) -> bool {
        let is_back_to_words =
            matches!((self, next), (Self::Call(_), Self::Reply(_) | Self::Thought { .. }));
        is_back_to_words || self.stands_apart() || next.stands_apart()
    }

    pub fn is_failure(&self) -> bool {
        match self {
            Self::Call(receipt) => receipt.failed(),
            Self::Note { mark, .. } => mark.content.contains('✗'),
            _ => false,
        }
    }

    /// False only if the pager's rows cannot hold `query`, which is in lower case. It is far
    /// quicker than rendering them.
    pub fn may_show(&self, query: &str) -> bool {
        let source = match self {
            Self::Prompt(text) | Self::Reply(text) => text.to_ascii_lowercase(),
            Self::Call(receipt) => receipt.source().to_ascii_lowercase(),
            _ => return true,
        };
        query.split(|letter: char| !letter.is_alphanumeric()).all(|word| source.contains(word))
    }

    pub fn render(&self, width: usize, detail: Detail) -> Vec<Line> {
        let prose = width.min(MAX_PROSE);
        match self {
            Self::Prompt(text) if detail == Detail::Full => {
                rows::hang(&accent("› "), lines(text, STRONG), prose)
            }
            Self::Prompt(text) | Self::Command(text) => {
                let wrap = |line| rows::wrap(line, prose.saturating_sub(2));
                let all = lines(text, STRONG).into_iter().flat_map(wrap).collect();
                rows::hang(&accent("› "), rows::folded(all, MAX_PROMPT_ROWS), prose)
            }
            Self::Reply(text) => Markdown::render(text, width),
            Self::Thought { text, took } => {
                let took = took.filter(|took| took.as_secs() > 0);
                let took = took.map(|took| format!(" for {}", text::clock(took)));
                let heading = quiet(format!("thought{}", took.unwrap_or_default())).into();
                let text = if detail == Detail::Full { text.trim() } else { "" };
                rows::hang(&quiet("  ∴ "), [heading].into_iter().chain(lines(text, QUIET)), prose)
            }
            Self::Call(receipt) => receipt.render(width, detail),
            Self::Note { mark, lines, .. } => {
                let wrap = |line: &Line| {
                    rows::wrap_items(line.clone(), width.saturating_sub(mark.width()))
                };
                rows::hang(mark, lines.iter().flat_map(wrap), width)
            }
            Self::Diff(change) => {
                let heading =
                    line([strong(&change.path), quiet(format!(" · {}", diff::counts(change)))]);
                [heading].into_iter().chain(diff::render(change, width, usize::MAX)).collect()
            }
            Self::Question(question) => {
                let preview = approval::preview(question, width, usize::MAX);
                [strong(&question.title).into()].into_iter().chain(preview).collect()
            }
        }
    }
}

/// The lines of `text`, in one style.
pub fn lines(text: &str, style: Style) -> Vec<Line> {
    inert(text).lines().map(|text| span(text, style).into()).collect()
}
