//! The checklist as the model is told it, and as it is read back from a conversation.
//!
//! Saved sessions hold this form: a heading with the title, then a row of tab-separated state, id,
//! text and detail for each step. No field holds a tab or a line end.

use neo_core::{Checklist, ChecklistItem, Conversation, Fact, ItemState, Message, Note};
use serde::Deserialize;

use super::{Change, NAME};

const TOPIC: &str = "open checklist steps";
const HEADING: &str = "Your checklist:";
const STATES: [(ItemState, &str); 5] = [
    (ItemState::Pending, "pending"),
    (ItemState::Running, "running"),
    (ItemState::Done, "done"),
    (ItemState::Failed, "failed"),
    (ItemState::Skipped, "skipped"),
];

pub(super) fn is_unfinished(checklist: &Checklist) -> bool {
    checklist.items.iter().any(|item| matches!(item.state, ItemState::Pending | ItemState::Running))
}

pub(super) fn fact(checklist: &Checklist) -> Option<Fact> {
    let heading = format!("{HEADING} {}", checklist.title.as_deref().unwrap_or_default());
    let lines = [heading].into_iter().chain(checklist.items.iter().map(row));
    let lines: Vec<String> = lines.map(|line| line.trim_end().into()).collect();
    is_unfinished(checklist).then(|| Fact::new(TOPIC, lines.join("\n")))
}

/// The list that `conversation` left unfinished, or else an empty one.
pub(super) fn recall(conversation: &Conversation) -> Checklist {
    let mut frozen = conversation.epoch().into_iter().flat_map(|epoch| &epoch.facts);
    let frozen = frozen.find(|fact| fact.topic == TOPIC);
    let mut checklist = frozen.and_then(|fact| parse(&fact.text)).unwrap_or_default();
    for message in conversation.messages() {
        match message {
            Message::Note(Note { topic: Some(topic), text }) if topic == TOPIC => {
                checklist = parse(text).unwrap_or_default();
            }
            // A turn can end between a call and the note that would follow it.
            Message::Step(step) => {
                let made = step.tool_uses().filter(|used| used.call.name == NAME);
                for used in made.filter(|used| !used.result.is_error()) {
                    if let Ok(change) = Change::deserialize(&used.call.input) {
                        change.apply(&mut checklist).ok();
                    }
                }
            }
            Message::Note(_) | Message::User(_) => {}
        }
    }
    if is_unfinished(&checklist) { checklist } else { Checklist::default() }
}

fn row(ChecklistItem { id, text, state, detail }: &ChecklistItem) -> String {
    let state = STATES.iter().find(|(known, _)| known == state).map_or("", |(_, word)| word);
    [state, id, text, detail.as_deref().unwrap_or_default()].join("\t")
}

fn parse(told: &str) -> Option<Checklist> {
    let mut lines = told.lines();
    let title = lines.next()?.strip_prefix(HEADING)?.strip_prefix(' ').map(Into::into);
    let item = |row: &str| {
        let mut fields = row.split('\t').map(String::from);
        let (state, id, text) = (fields.next()?, fields.next()?, fields.next()?);
        let (state, _) = *STATES.iter().find(|(_, word)| *word == state)?;
        Some(ChecklistItem { id, text, state, detail: fields.next() })
    };
    Some(Checklist { title, items: lines.map(item).collect::<Option<_>>()? })
}
