//! The state of a conversation, and the entries that build it.
//!
//! A conversation changes only through [`Conversation::apply`], live and on resume alike. That is
//! why a resumed conversation sends the very bytes that it would have sent had it never stopped.

use std::collections::BTreeMap;
use std::io;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::estimate::text_tokens;
use crate::{
    HostedTool, Image, Label, Message, Note, Origin, Part, Repair, Spend, Step, ToolCall,
    ToolResult, ToolSpec, ToolStatus, ToolUse,
};

/// Keeps a conversation's entries.
pub trait Store: Send + Sync {
    /// Adds an entry. One that cannot be written is kept for the next `append` or `flush`.
    fn append(&self, entry: &Entry) -> io::Result<()>;

    /// Makes sure that every entry so far is safely stored.
    fn flush(&self) -> io::Result<()>;

    /// The id under which the conversation is stored, once anything is.
    fn id(&self) -> Option<String>;
}

/// One change to a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// An epoch begins.
    Epoch {
        /// Why, which decides what becomes of the history.
        cause: EpochCause,
        /// What is frozen from here on.
        epoch: Epoch,
    },
    /// The history grows.
    Message(Message),
    /// A call that may change something is about to run. Its step follows, unless the process dies.
    Started {
        /// The call.
        call: ToolCall,
        /// How front ends name it.
        label: Label,
    },
    /// Requests were paid for.
    Spend(Spend),
}

/// A stretch of a conversation in which each request is a prefix of the next.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Epoch {
    /// The model that it talks to.
    pub origin: Origin,
    /// The name of the agent prompt, where it is not the default one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The stable part of the system prompt.
    pub instructions: String,
    /// The rest of the system prompt: what was true when the epoch began.
    pub facts: Vec<Fact>,
    /// The tools on offer.
    pub tools: Vec<ToolSpec>,
    /// The provider's own tools on offer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosted_tools: Vec<HostedTool>,
    /// Lets providers route the epoch's requests to one cache.
    pub cache_key: String,
}

impl Epoch {
    /// The system prompt in sections, the most stable first.
    pub fn system(&self) -> Vec<String> {
        let facts: Vec<&str> = self.facts.iter().map(|fact| fact.text.as_str()).collect();
        let mut sections = vec![self.instructions.clone(), facts.join("\n\n")];
        sections.retain(|section| !section.trim().is_empty());
        sections
    }

    /// About how many tokens the system prompt takes.
    pub fn system_tokens(&self) -> u64 {
        self.system().iter().map(|section| text_tokens(section)).sum()
    }

    /// About how many tokens the list of tools takes.
    pub fn tool_tokens(&self) -> u64 {
        let tokens = |tool: &ToolSpec| {
            text_tokens(&tool.description) + text_tokens(&tool.input_schema.to_string())
        };
        self.tools.iter().map(tokens).sum()
    }
}

/// Why an epoch began. Every cause drops reasoning, which providers bind to the old prefix.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EpochCause {
    /// The conversation began, or its model, agent prompt or set of tools changed.
    Setup,
    /// A provider refused the history.
    Repair(Repair),
    /// The older part of the history was summarised.
    Compaction {
        /// What stands in for that part.
        summary: Vec<Message>,
        /// How many of the latest messages stay.
        kept: usize,
    },
}

/// Something that is true now and may change, such as the date or the project's instructions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fact {
    /// What it is about, in words that the model may read. A topic has one fact at a time.
    pub topic: String,
    /// What the model is told.
    pub text: String,
}

impl Fact {
    /// A fact from its two halves.
    pub fn new(topic: impl Into<String>, text: impl Into<String>) -> Self {
        Self { topic: topic.into(), text: text.into() }
    }
}

/// A history that any provider will accept, and what it has cost.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Conversation {
    epoch: Option<Epoch>,
    messages: Vec<Message>,
    /// Calls that started and whose step has not been seen.
    unfinished: Vec<(ToolCall, Label)>,
    spend: Spend,
    context_tokens: u64,
    /// Every stored message of a history that was compacted, until the agent has taken it up.
    unabridged: Option<Vec<Message>>,
}

impl Conversation {
    /// The current epoch; `None` before the first request.
    pub fn epoch(&self) -> Option<&Epoch> {
        self.epoch.as_ref()
    }

    /// The history that the model is sent.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The model's replies in that history.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Step> {
        steps_of(&self.messages)
    }

    /// As [`steps`](Self::steps), with those that a summary replaced. Only a conversation that was
    /// just rebuilt from its entries still has them, as in [`Layer::on_conversation`].
    ///
    /// [`Layer::on_conversation`]: crate::Layer::on_conversation
    pub fn unabridged_steps(&self) -> impl DoubleEndedIterator<Item = &Step> {
        steps_of(self.transcript())
    }

    /// The messages that were said, in place of any summary.
    pub(crate) fn transcript(&self) -> &[Message] {
        self.unabridged.as_deref().unwrap_or(&self.messages)
    }

    /// All that the conversation has spent.
    pub fn spend(&self) -> Spend {
        self.spend
    }

    /// The size of the next request: the provider's last report, and an estimate for the rest.
    pub fn context_tokens(&self) -> u64 {
        self.context_tokens
    }

    /// Makes one change. Any sequence of entries, however damaged, gives a valid history.
    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Spend(spend) => self.spend += spend,
            Entry::Started { call, label } => self.unfinished.push((call, label)),
            Entry::Message(message) => {
                if let Message::Step(step) = &message {
                    let finished = |id: &str| step.tool_uses().any(|used| used.call.id == id);
                    self.unfinished.retain(|(call, _)| !finished(&call.id));
                }
                self.settle_unfinished();
                self.add(message);
            }
            Entry::Epoch { cause, epoch } => {
                self.settle_unfinished();
                self.begin(cause, epoch);
            }
        }
    }

    /// What the model was last told on each topic.
    pub fn told(&self) -> BTreeMap<&str, &str> {
        let frozen = self.epoch.iter().flat_map(|epoch| &epoch.facts);
        let noted = self.messages.iter().filter_map(|message| match message {
            Message::Note(Note { topic: Some(topic), text }) => Some((topic, text)),
            _ => None,
        });
        let told = frozen.map(|fact| (&fact.topic, &fact.text)).chain(noted);
        told.map(|(topic, text)| (topic.as_str(), text.as_str())).collect()
    }

    /// The notes that bring the model from what it was last told to `facts`.
    pub(crate) fn updates(&self, facts: &[Fact]) -> Vec<Note> {
        let told = self.told();
        let withdrawn: Vec<Fact> = told
            .keys()
            .filter(|topic| !facts.iter().any(|fact| fact.topic == ***topic))
            .map(|topic| {
                Fact::new(*topic, format!("What you were told of {topic} no longer holds."))
            })
            .collect();
        facts
            .iter()
            .chain(&withdrawn)
            .filter(|fact| told.get(fact.topic.as_str()) != Some(&fact.text.as_str()))
            .map(|fact| Note { text: fact.text.clone(), topic: Some(fact.topic.clone()) })
            .collect()
    }

    /// Whether the history holds anything that `repair` would remove.
    pub(crate) fn is_changed_by(&self, repair: Repair) -> bool {
        self.messages.iter().any(|message| {
            let mut repaired = message.clone();
            match (repair, &mut repaired) {
                (Repair::Images, message) => drop_images(message),
                (Repair::Reasoning, Message::Step(step)) => drop_reasoning(step),
                (Repair::Reasoning, _) => {}
            }
            repaired != *message
        })
    }

    pub(crate) fn forget_compacted(&mut self) {
        self.unabridged = None;
    }

    pub(crate) fn has_call(&self, id: &str) -> bool {
        self.steps().flat_map(Step::tool_uses).any(|used| used.call.id == id)
    }

    /// Answers the calls that a dead process left behind, so that they are never run again.
    pub(crate) fn settle_unfinished(&mut self) {
        const UNKNOWN: &str = "Neo stopped while this call was running, so its outcome is \
            unknown. Check what it did before you repeat it.";
        let parts = self.unfinished.drain(..).map(|(call, label)| {
            let call = ToolCall { replay: None, ..call };
            Part::Tool(ToolUse {
                call,
                label,
                result: ToolResult::new(ToolStatus::Unknown, UNKNOWN),
            })
        });
        let step = Step { origin: Origin::default(), parts: parts.collect(), context_tokens: None };
        if !step.parts.is_empty() {
            self.add(Message::Step(step));
        }
    }

    /// Adds a message that is new, and not one that an epoch carries over.
    fn add(&mut self, message: Message) {
        self.unabridged.iter_mut().for_each(|all| all.push(message.clone()));
        self.push(message);
    }

    fn push(&mut self, mut message: Message) {
        if let Message::Step(step) = &mut message {
            // Providers refuse a reply that is empty or ends in reasoning, or that comes first.
            while step.parts.pop_if(|part| !may_end_a_reply(part)).is_some() {}
            if !step.parts.iter().any(says_something) {
                return;
            }
            if self.messages.is_empty() {
                self.push(Message::Note(Note::new("The start of this conversation was lost.")));
            }
        }
        self.context_tokens = match &message {
            Message::Step(step @ Step { context_tokens: Some(reported), .. }) => {
                reported.saturating_add(step.tool_uses().map(|used| used.result.tokens()).sum())
            }
            _ => self.context_tokens.saturating_add(message.tokens()),
        };
        self.messages.push(message);
    }

    fn begin(&mut self, cause: EpochCause, epoch: Epoch) {
        let mut history = std::mem::take(&mut self.messages);
        match cause {
            EpochCause::Setup | EpochCause::Repair(Repair::Reasoning) => {}
            EpochCause::Repair(Repair::Images) => history.iter_mut().for_each(drop_images),
            EpochCause::Compaction { summary, kept } => {
                history.splice(..history.len().saturating_sub(kept), summary);
            }
        }
        self.context_tokens = epoch.system_tokens() + epoch.tool_tokens();
        self.epoch = Some(epoch);
        for mut message in history {
            match &mut message {
                // The new system prompt states the facts afresh.
                Message::Note(Note { topic: Some(_), .. }) => continue,
                Message::Step(step) => {
                    step.context_tokens = None;
                    drop_reasoning(step);
                }
                Message::User(_) | Message::Note(_) => {}
            }
            self.push(message);
        }
    }
}

impl FromIterator<Entry> for Conversation {
    /// Rebuilds a conversation from stored entries.
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut conversation = Self::default();
        for entry in entries {
            if let Entry::Epoch { cause: EpochCause::Compaction { .. }, .. } = entry {
                conversation.unabridged.get_or_insert_with(|| conversation.messages.clone());
            }
            conversation.apply(entry);
        }
        conversation.settle_unfinished();
        conversation
    }
}

fn steps_of(messages: &[Message]) -> impl DoubleEndedIterator<Item = &Step> {
    messages.iter().filter_map(|message| match message {
        Message::Step(step) => Some(step),
        Message::User(_) | Message::Note(_) => None,
    })
}

fn says_something(part: &Part) -> bool {
    match part {
        Part::Text { text, .. } => !text.trim().is_empty(),
        Part::Thinking { .. } => false,
        Part::Tool(_) => true,
    }
}

/// Blank text is sent only if it carries something, such as a signature.
fn may_end_a_reply(part: &Part) -> bool {
    says_something(part) || matches!(part, Part::Text { replay: Some(_), .. })
}

fn drop_reasoning(step: &mut Step) {
    step.parts.retain(says_something);
    for part in &mut step.parts {
        match part {
            Part::Text { replay, .. } | Part::Thinking { replay, .. } => *replay = None,
            Part::Tool(used) => used.call.replay = None,
        }
    }
}

pub(crate) fn drop_images(message: &mut Message) {
    match message {
        Message::User(prompt) => note_removal(&mut prompt.images, &mut prompt.text),
        Message::Note(_) => {}
        Message::Step(step) => {
            for part in &mut step.parts {
                if let Part::Tool(ToolUse { result, .. }) = part {
                    note_removal(&mut result.images, &mut result.text);
                }
            }
        }
    }
}

/// Removes `images`, and says so in the `text` that they came with.
pub(crate) fn note_removal(images: &mut Vec<Image>, text: &mut String) {
    for _ in images.drain(..) {
        text.push_str("\n[An image was here and has been removed.]");
    }
}
