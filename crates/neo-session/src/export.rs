//! A conversation as Markdown.

use neo_core::text::{code_block, code_span, one_line};
use neo_core::{Entry, EpochCause, Message, Part, ToolUse};

use crate::history::History;
use crate::{Error, SessionId, Sessions, go};

impl Sessions {
    /// A session's whole conversation as Markdown, what compaction has replaced included.
    pub fn export(&self, id: &SessionId) -> Result<String, Error> {
        let path = self.log_path(id);
        let history = if path.exists() { History::read(&path)? } else { go::import(self, id)?.1 };
        Ok(markdown(id, &history))
    }
}

fn markdown(id: &SessionId, history: &History) -> String {
    let summary = history.fresh_summary();
    let (began, cwd) = (summary.created_at.strftime("%Y-%m-%d %H:%M UTC"), summary.cwd.display());
    let about = format!("{id} · {began} · {} · {cwd}", summary.origin.model);
    let mut blocks = vec![format!("# {}", summary.name()), about];
    let mut is_replying = false;
    for placed in history.branch() {
        match &*placed.node.entry {
            Entry::Message(Message::User(prompt)) => {
                is_replying = false;
                blocks.extend(["## You".into(), prompt.as_typed().trim().into()]);
                blocks.extend(prompt.images.iter().map(|_| "*(image)*".into()));
            }
            Entry::Message(Message::Step(step)) => {
                for part in &step.parts {
                    let block = match part {
                        Part::Text { text, .. } if !text.trim().is_empty() => text.trim().into(),
                        Part::Tool(used) => tool_use(used),
                        _ => continue,
                    };
                    if !std::mem::replace(&mut is_replying, true) {
                        blocks.push("## Neo".into());
                    }
                    blocks.push(block);
                }
            }
            Entry::Epoch { cause: EpochCause::Compaction { .. }, .. } => {
                blocks.push("*(The model saw only a summary of the above from here on.)*".into());
            }
            _ => {}
        }
    }
    blocks.join("\n\n") + "\n"
}

fn tool_use(ToolUse { label, result, .. }: &ToolUse) -> String {
    let mark = if result.is_error() { '✗' } else { '✓' };
    let subject = one_line(&label.subject, usize::MAX);
    let subject = if subject.is_empty() { subject } else { format!(" {}", code_span(&subject)) };
    let (language, body) = match &result.diff {
        Some(diff) => ("diff", diff.hunks.as_str()),
        None => ("text", result.text_or_placeholder()),
    };
    format!("{mark} **{}**{subject}\n\n{}", label.verb, code_block(language, body))
}
