//! An agent: its parts and its conversation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{
    AnyTool, Compaction, Conversation, Effort, Entry, Epoch, EpochCause, Event, Fact, HostedTool,
    Layer, Link, Provider, SlashCommand, Spend, Status, Store, Turn, random_hex,
};

const DEFAULT_MAX_REQUESTS: u64 = 500;

/// A model with its instructions, tools and layers. [`start`](Self::start) sets it running.
pub struct Agent {
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) effort: Option<Effort>,
    name: Option<String>,
    instructions: String,
    pub(crate) tools: Vec<AnyTool>,
    hosted_tools: Vec<HostedTool>,
    pub(crate) layers: Vec<Arc<dyn Layer>>,
    pub(crate) commands: Vec<Arc<dyn SlashCommand>>,
    pub(crate) compaction: Option<Compaction>,
    /// Requests in a row that were over the threshold, each in spite of a compaction.
    pub(crate) futile_compactions: u32,
    pub(crate) max_requests: u64,
    store: Option<Arc<dyn Store>>,
    /// Keeps a full disk from raising one warning for every entry.
    store_is_failing: AtomicBool,
    pub(crate) conversation: Conversation,
    pub(crate) turn_spend: Spend,
    pub(crate) link: Link,
}

/// Putting an agent together.
impl Agent {
    /// An agent with no instructions, tools or layers.
    pub fn new(provider: Arc<dyn Provider>) -> Self {
        Self {
            provider,
            effort: None,
            name: None,
            instructions: String::new(),
            tools: Vec::new(),
            hosted_tools: Vec::new(),
            layers: Vec::new(),
            commands: Vec::new(),
            compaction: None,
            futile_compactions: 0,
            max_requests: DEFAULT_MAX_REQUESTS,
            store: None,
            store_is_failing: AtomicBool::new(false),
            conversation: Conversation::default(),
            turn_spend: Spend::default(),
            link: Link::default(),
        }
    }

    /// Sets the stable part of the system prompt.
    #[must_use]
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: instructions.into(), ..self }
    }

    /// Names the instructions. A resumed conversation keeps its own unless the name differs.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Adds a tool, in place of any other of its name.
    #[must_use]
    pub fn tool(mut self, tool: impl Into<AnyTool>) -> Self {
        let tool = tool.into();
        self.tools.retain(|other| other.name() != tool.name());
        self.tools.push(tool);
        self
    }

    /// Adds several tools.
    #[must_use]
    pub fn tools(self, tools: impl IntoIterator<Item = AnyTool>) -> Self {
        tools.into_iter().fold(self, Self::tool)
    }

    /// Offers a tool that the provider runs itself. No layer sees its calls.
    #[must_use]
    pub fn hosted_tool(mut self, tool: HostedTool) -> Self {
        self.hosted_tools.push(tool);
        self
    }

    /// Adds a layer, after those added before.
    #[must_use]
    pub fn layer(mut self, layer: Arc<dyn Layer>) -> Self {
        self.layers.push(layer);
        self
    }

    /// Adds a slash command. Of two with one name, the first added wins.
    #[must_use]
    pub fn command(mut self, command: Arc<dyn SlashCommand>) -> Self {
        self.commands.push(command);
        self
    }

    /// Sets how hard the model thinks.
    #[must_use]
    pub fn effort(self, effort: Option<Effort>) -> Self {
        Self { effort, ..self }
    }

    /// Has the history summarised when it nears the model's window.
    #[must_use]
    pub fn compaction(self, compaction: Compaction) -> Self {
        Self { compaction: Some(compaction), ..self }
    }

    /// Halts a turn after this many requests. The default is 500.
    #[must_use]
    pub fn max_requests(self, max_requests: u64) -> Self {
        Self { max_requests, ..self }
    }

    /// Saves every change to the conversation.
    #[must_use]
    pub fn store(self, store: Arc<dyn Store>) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Carries on an earlier conversation.
    #[must_use]
    pub fn resume(self, conversation: Conversation) -> Self {
        Self { conversation, ..self }
    }
}

/// Looking at an agent and changing it, as slash commands do between turns.
impl Agent {
    /// The conversation so far.
    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    /// Switches to another conversation, which the store must already hold.
    pub fn set_conversation(&mut self, conversation: Conversation) {
        self.conversation = conversation;
        self.show_history();
        self.introduce_conversation();
    }

    /// Changes a running agent with the methods that put one together. A layer added now gets
    /// no `on_start`, and a command added now is not offered.
    pub fn amend(&mut self, change: impl FnOnce(Self) -> Self) {
        let stand_in = Self::new(Arc::clone(&self.provider));
        *self = change(std::mem::replace(self, stand_in));
    }

    /// Switches to another model from the next request on.
    pub fn set_provider(&mut self, provider: Arc<dyn Provider>) {
        self.provider = provider;
    }

    /// Changes how hard the model thinks.
    pub fn set_effort(&mut self, effort: Option<Effort>) {
        self.effort = effort;
    }

    /// The agent's state.
    pub fn status(&self) -> Status {
        Status {
            origin: self.provider.model().origin.clone(),
            effort: self.effort,
            context_tokens: self.conversation.context_tokens(),
            context_window: self.context_window(),
            compact_at: self.compact_at(),
            spend: self.conversation.spend(),
            session_id: self.store.as_ref().and_then(|store| store.id()),
        }
    }

    /// The system prompt and tools that an epoch beginning now would freeze.
    pub fn next_epoch(&self) -> Epoch {
        let cache_key = match self.conversation.epoch() {
            Some(epoch) => epoch.cache_key.clone(),
            None => format!("neo-{}", random_hex(16)),
        };
        Epoch {
            origin: self.provider.model().origin.clone(),
            agent: self.name.clone(),
            instructions: self.instructions.clone(),
            facts: self.facts(),
            tools: self.tools.iter().map(AnyTool::spec).collect(),
            hosted_tools: self.hosted_tools.clone(),
            cache_key,
        }
    }
}

/// Keeping the record.
impl Agent {
    pub(crate) fn facts(&self) -> Vec<Fact> {
        self.layers.iter().flat_map(|layer| layer.facts()).collect()
    }

    pub(crate) fn turn(&self) -> Turn<'_> {
        Turn { conversation: &self.conversation, spend: self.turn_spend, link: &self.link }
    }

    /// Whether the frozen epoch is for this model, these instructions and these tools.
    pub(crate) fn epoch_fits(&self) -> bool {
        self.conversation.epoch().is_some_and(|epoch| {
            epoch.origin == self.provider.model().origin
                && epoch.agent == self.name
                && epoch.hosted_tools == self.hosted_tools
                && epoch
                    .tools
                    .iter()
                    .map(|tool| &tool.name)
                    .eq(self.tools.iter().map(AnyTool::name))
        })
    }

    pub(crate) fn begin_epoch(&mut self, cause: EpochCause) {
        self.record(Entry::Epoch { cause, epoch: self.next_epoch() });
    }

    /// Puts `spend` on record, with whatever tools and layers have charged meanwhile.
    pub(crate) fn pay(&mut self, mut spend: Spend) {
        spend += self.link.take_charges();
        if spend != Spend::default() {
            self.turn_spend += spend;
            self.record(Entry::Spend(spend));
        }
    }

    pub(crate) fn record(&mut self, entry: Entry) {
        self.journal(&entry);
        self.conversation.apply(entry);
    }

    pub(crate) fn journal(&self, entry: &Entry) {
        let Some(store) = &self.store else { return };
        let outcome = store.append(entry);
        let was_failing = self.store_is_failing.swap(outcome.is_err(), Ordering::Relaxed);
        if let (Err(error), false) = (outcome, was_failing) {
            self.link.warn(format!("This conversation is not being saved: {error}"));
        }
    }

    /// Flushes the store, and says whether the conversation is safe.
    pub(crate) fn save(&self) -> bool {
        let outcome = self.store.as_ref().map_or(Ok(()), |store| store.flush());
        outcome.map_err(|error| self.link.emit(Event::Unsaved { error: error.to_string() })).is_ok()
    }

    pub(crate) fn show_status(&self) {
        self.link.publish(self.status());
    }

    pub(crate) fn introduce_conversation(&mut self) {
        self.layers.iter().for_each(|layer| layer.on_conversation(&self.conversation, &self.link));
        self.conversation.forget_compacted();
    }

    pub(crate) fn show_history(&self) {
        self.link.emit(Event::History { messages: self.conversation.transcript().to_vec() });
    }
}
