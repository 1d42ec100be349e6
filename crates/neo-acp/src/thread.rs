//! The conversation as the editor shows it.

use std::path::PathBuf;

use agent_client_protocol::v1::schema::{
    ContentChunk, Cost, Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus, SessionUpdate,
    UsageUpdate,
};
use neo_core::text::tokens;
use neo_core::{ChecklistItem, Event, ItemState, Level, Message, Part, Retry, Status};

use crate::calls::Calls;
use crate::editor::Editor;
use crate::{prompt, slash};

pub(crate) struct Thread {
    editor: Editor,
    pub(crate) calls: Calls,
    flow: Flow,
    /// Notes from between turns, when not every editor shows a message.
    held: Vec<String>,
    usage: Option<UsageUpdate>,
}

/// Editors join chunks of text as they come, so paragraphs have to be parted here.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    BetweenTurns,
    /// The next text begins a message.
    Fresh,
    /// The model's next text goes on from its last.
    Streaming,
    /// The next text begins a paragraph.
    Paused,
}

impl Thread {
    pub(crate) fn new(editor: Editor, cwd: PathBuf) -> Self {
        let calls = Calls::new(editor.clone(), cwd);
        Self { editor, calls, flow: Flow::BetweenTurns, held: Vec::new(), usage: None }
    }

    pub(crate) fn begin_turn(&mut self) {
        self.flow = Flow::Fresh;
        std::mem::take(&mut self.held).into_iter().for_each(|note| self.note(note));
    }

    pub(crate) fn end_turn(&mut self) {
        self.calls.abandon_all();
        self.flow = Flow::BetweenTurns;
    }

    pub(crate) fn replay(&mut self, messages: Vec<Message>) {
        for message in messages {
            match message {
                Message::User(prompt) => {
                    let text =
                        Some(prompt.as_typed()).filter(|text| !text.is_empty()).map(Into::into);
                    for block in
                        text.into_iter().chain(prompt.images.into_iter().map(prompt::block))
                    {
                        self.editor
                            .update(SessionUpdate::UserMessageChunk(ContentChunk::new(block)));
                    }
                    self.flow = Flow::Fresh;
                }
                Message::Step(step) => {
                    for part in step.parts {
                        self.pause();
                        self.show(match part {
                            Part::Text { text, .. } => Event::Text { text },
                            Part::Thinking { text, .. } => Event::Thinking { text },
                            Part::Tool(used) => Event::CallFinished(Box::new(used)),
                        });
                    }
                }
                Message::Note(_) => {}
            }
        }
        self.flow = Flow::BetweenTurns;
    }

    pub(crate) fn show(&mut self, event: Event) {
        match event {
            Event::Request => self.pause(),
            Event::Text { text } if !text.is_empty() => self.say(text),
            Event::Thinking { text } if !text.is_empty() => {
                self.editor
                    .update(SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.into())));
            }
            Event::CallStarted(call) => self.calls.start(call),
            Event::CallOutput { id, text } => self.calls.add_output(&id, &text),
            Event::CallFinished(used) => self.calls.finish(*used),
            Event::Checklist(checklist) => {
                let entries = checklist.items.into_iter().map(plan_entry).collect();
                self.editor.update(SessionUpdate::Plan(Plan::new(entries)));
            }
            Event::Status(status) => self.show_usage(&status),
            Event::Retry(Retry { reason, attempt, max_attempts, .. }) => {
                self.note(format!(
                    "{reason}; starting the reply again, retry {attempt} of {max_attempts}."
                ));
            }
            Event::Compacted { before, after } => {
                self.note(format!(
                    "Compacted from {} to {} tokens.",
                    tokens(before),
                    tokens(after)
                ));
            }
            Event::Notice { level: Level::Info, text } => self.note(slash::plain(text)),
            Event::Notice { level: Level::Warning, text } => self.warn(&text),
            Event::Unsaved { error } => {
                self.warn(&format!("this conversation is not saved: {error}"))
            }
            _ => {}
        }
    }

    pub(crate) fn warn(&mut self, text: &str) {
        self.note(format!("**Warning:** {text}"));
    }

    /// Says something of Neo's own, in a paragraph by itself.
    pub(crate) fn note(&mut self, markdown: String) {
        match self.flow {
            _ if markdown.is_empty() => {}
            Flow::BetweenTurns => self.held.push(markdown),
            _ => {
                self.pause();
                self.say(markdown);
                self.pause();
            }
        }
    }

    fn pause(&mut self) {
        if self.flow == Flow::Streaming {
            self.flow = Flow::Paused;
        }
    }

    fn say(&mut self, mut text: String) {
        if std::mem::replace(&mut self.flow, Flow::Streaming) == Flow::Paused {
            text.insert_str(0, "\n\n");
        }
        self.editor.update(SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into())));
    }

    fn show_usage(&mut self, status: &Status) {
        let Some(window) = status.context_window else { return };
        let cost = status.spend.cost_usd.map(|dollars| Cost::new(dollars, "USD"));
        let usage = UsageUpdate::new(status.context_tokens, window).cost(cost);
        if self.usage.replace(usage.clone()).as_ref() != Some(&usage) {
            self.editor.update(SessionUpdate::UsageUpdate(usage));
        }
    }
}

/// A plan has no status for a step that failed or was skipped, so the text tells.
fn plan_entry(ChecklistItem { text, state, .. }: ChecklistItem) -> PlanEntry {
    let (status, remark) = match state {
        ItemState::Pending => (PlanEntryStatus::Pending, ""),
        ItemState::Running => (PlanEntryStatus::InProgress, ""),
        ItemState::Done => (PlanEntryStatus::Completed, ""),
        ItemState::Failed => (PlanEntryStatus::Pending, " (failed)"),
        ItemState::Skipped => (PlanEntryStatus::Completed, " (skipped)"),
    };
    PlanEntry::new(text + remark, PlanEntryPriority::Medium, status)
}
