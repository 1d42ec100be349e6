//! Loading the brain into a conversation, and leaving a checkpoint for the next load.

use std::sync::Arc;

use neo_core::{Conversation, Fact, Layer, Link, Outcome, Step, Turn, async_trait, random_hex};
use neo_workspace::state::SharedState;
use parking_lot::Mutex;

use crate::brain::{ACTIVE, BRIEF, INDEX, LESSONS, PROGRESS};
use crate::checkpoint::Occasion;
use crate::markdown::last_lines;
use crate::{Brain, Error, disk};

pub(crate) const MAX_FILE_BYTES: usize = 16_384;
const MAX_TOTAL_BYTES: usize = 65_536;
pub(crate) const LOADED_WHOLE: [&str; 4] = [BRIEF, ACTIVE, LESSONS, INDEX];
const PROGRESS_LINES: usize = 20;
const TOPIC: &str = "the project's brain";
const FENCE: &str = "<brain-";

/// The layer that tells the main agent what the brain holds: when a conversation opens, and after
/// each compaction. In between the text stands, so that a save costs the prompt cache nothing.
pub struct Memory {
    brain: Arc<Brain>,
    state: SharedState,
    preface: String,
    workflow_hint: String,
    graph_hint: String,
    block: Mutex<Option<String>>,
}

impl Memory {
    /// Reads its prompts; the brain is read when a conversation opens. Checkpoints render `state`.
    pub fn new(brain: Arc<Brain>, state: SharedState) -> Result<Self, Error> {
        Ok(Self {
            preface: brain.prompt("notes/loaded")?,
            workflow_hint: brain.prompt("notes/workflow-proposed")?,
            graph_hint: brain.prompt("notes/graphify")?,
            brain,
            state,
            block: Mutex::default(),
        })
    }

    /// Reads the brain afresh. If it says just what the model was `told`, those words stay.
    fn load(&self, checkpoint: Option<String>, told: Option<&str>) {
        let contents = contents(&self.brain, checkpoint);
        let mut hints = String::new();
        if self.brain.workflows().iter().any(|workflow| workflow.is_proposed) {
            hints.extend(["\n", &self.workflow_hint]);
        }
        if self.brain.has_graph() {
            hints.extend(["\n", &self.graph_hint]);
        }
        let (preface, folder) = (&self.preface, self.brain.folder());
        let render = |token: &str| {
            format!(
                "{preface}{hints}\n\n{FENCE}{token} folder={folder:?}>\n{contents}</brain-{token}>"
            )
        };
        let old_token = told.and_then(|told| told.rsplit_once("</brain-")?.1.strip_suffix('>'));
        let unchanged = old_token.map(render).filter(|block| Some(block.as_str()) == told);
        let block = unchanged.unwrap_or_else(|| render(&random_hex(32)));
        *self.block.lock() = self.brain.exists().then_some(block);
    }

    async fn write_checkpoint(&self, occasion: Occasion, conversation: &Conversation) {
        let (words, state) = (last_words(conversation), self.state.get());
        self.brain.aside(move |brain| brain.write_checkpoint(occasion, &words, &state)).await.ok();
    }
}

#[async_trait]
impl Layer for Memory {
    fn facts(&self) -> Vec<Fact> {
        self.block.lock().iter().map(|block| Fact::new(TOPIC, block)).collect()
    }

    fn on_conversation(&self, conversation: &Conversation, link: &Link) {
        let checkpoint = self.brain.exists().then(|| self.brain.checkpoint()).flatten();
        if checkpoint.is_some() {
            link.inform("Picked up unfinished work from .neo/CHECKPOINT.md");
        }
        self.load(checkpoint, conversation.told().get(TOPIC).copied());
    }

    /// A layer that joins a running agent has not been shown its conversation.
    async fn before_turn(&self, turn: Turn<'_>) {
        if self.block.lock().is_none() {
            self.on_conversation(turn.conversation, turn.link);
        }
    }

    async fn before_compaction(&self, turn: Turn<'_>) {
        self.write_checkpoint(Occasion::PreCompact, turn.conversation).await;
        self.load(self.brain.checkpoint(), None);
    }

    async fn after_turn(&self, _: &Outcome, turn: Turn<'_>) {
        self.write_checkpoint(Occasion::Stop, turn.conversation).await;
    }
}

fn contents(brain: &Brain, checkpoint: Option<String>) -> String {
    let whole = LOADED_WHOLE.map(|name| (name, brain.read(name)));
    let progress = disk::tail(&brain.folder().join(PROGRESS), 2 * MAX_FILE_BYTES as u64);
    let progress = last_lines(&progress.unwrap_or_default(), PROGRESS_LINES).to_owned();
    let rest = [
        ("PROGRESS.md, its last lines", progress),
        ("../CHECKPOINT.md", checkpoint.unwrap_or_default()),
    ];
    let (mut contents, mut room) = (String::new(), MAX_TOTAL_BYTES);
    for (name, text) in whole.into_iter().chain(rest) {
        let text = text.trim();
        if text.is_empty() {
            continue;
        }
        let kept = &text[..text.floor_char_boundary(room.min(MAX_FILE_BYTES))];
        room -= kept.len();
        contents += &format!("=== {name} ===\n{kept}\n");
        if kept.len() < text.len() {
            let left = text.len() - kept.len();
            contents += &format!("[truncated: {left} more bytes are in the file]\n");
        }
    }
    contents
}

/// The text of the model's latest reply that has any.
pub(crate) fn last_words(conversation: &Conversation) -> String {
    conversation.steps().rev().map(Step::text).find(|text| !text.is_empty()).unwrap_or_default()
}
