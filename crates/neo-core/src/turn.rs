//! The loop: ask the model, run its calls, and repeat until it finishes.

use serde_json::Value;
use tokio::sync::{mpsc, watch};

use crate::calls::Scheduler;
use crate::reply::{Ending, Reply};
use crate::{
    Agent, CompactionError, Entry, Epoch, EpochCause, Event, Halt, Message, Note, Outcome,
    ProviderError, ProviderErrorKind, Repair, Request, Spend, Step, Stop, ToolCall, TurnEnd,
};

/// Each one keeps at most a quarter of the history, for a window that may be far smaller than thought.
const MAX_OVERFLOW_COMPACTIONS: usize = 3;

impl From<Halt> for Outcome {
    fn from(Halt(reason): Halt) -> Self {
        Self::Halted(reason)
    }
}

impl From<CompactionError> for Outcome {
    fn from(error: CompactionError) -> Self {
        match error {
            CompactionError::Cancelled => Self::Cancelled,
            error => Self::Failed(error.to_string()),
        }
    }
}

impl Agent {
    /// Runs one turn on the prompts that wait in the link, if any.
    pub(crate) async fn run_turn(&mut self) {
        self.begin_turn().await;
        let mut answer = String::new();
        let outcome = self.converse(&mut answer).await.err().unwrap_or(Outcome::Done);
        self.end_turn(outcome, answer).await;
    }

    /// Runs one tool for the user, leaving the conversation as it is.
    pub(crate) async fn run_call(&mut self, name: String, input: Value) {
        self.begin_turn().await;
        let (sender, calls) = mpsc::unbounded_channel();
        sender.send(ToolCall::new("user", name, input)).ok();
        drop(sender);
        let (_, ending) = watch::channel(Some(Ending::Stopped(Stop::Finished)));
        self.scheduler(ending, &|_| {}).run(calls).await;
        let outcome = if self.link.is_cancelled() { Outcome::Cancelled } else { Outcome::Done };
        self.end_turn(outcome, String::new()).await;
    }

    async fn converse(&mut self, answer: &mut String) -> Result<(), Outcome> {
        let mut recoveries = Vec::new();
        let mut paused = false;
        for _ in 0..self.max_requests {
            self.take_prompts().await?;
            self.prepare_request(paused).await?;
            let (step, ending) = self.ask_model().await;
            let called = step.tool_uses().next().is_some();
            *answer = step.text();
            self.record(Entry::Message(Message::Step(step)));
            self.show_status();
            self.layers.iter().for_each(|layer| layer.after_reply(self.turn()));

            paused = matches!(ending, Ending::Stopped(Stop::Paused));
            match ending {
                Ending::Retry(retry) => {
                    let reason = retry.reason;
                    self.link
                        .warn(format!("Carrying on from the calls that had started: {reason}"));
                }
                Ending::Cancelled => return Err(Outcome::Cancelled),
                Ending::Failed(error) => {
                    self.recover(error, &mut recoveries).await?;
                    continue;
                }
                Ending::Stopped(Stop::Refused(reason)) => return Err(Outcome::Refused(reason)),
                Ending::Stopped(Stop::OutputLimit) if !called => {
                    let reason = "the reply hit the model's output limit; ask it to continue";
                    return Err(Outcome::Failed(reason.into()));
                }
                Ending::Stopped(_) => recoveries.clear(),
            }
            if !called && !paused && self.may_stop().await? {
                return Ok(());
            }
        }
        let limit = self.max_requests;
        Err(Outcome::Halted(format!("the turn reached its limit of {limit} requests")))
    }

    async fn take_prompts(&mut self) -> Result<(), Outcome> {
        while !self.link.is_cancelled()
            && let Some(sent) = self.link.next_steering()
        {
            let mut prompt = sent.clone();
            let mut notes = Vec::new();
            for layer in &self.layers {
                let added = layer.on_prompt(&mut prompt, self.turn()).await;
                let hand_back = || self.link.emit(Event::Returned { prompts: vec![sent.clone()] });
                notes.extend(added.inspect_err(|_| hand_back())?);
            }
            if prompt.text.trim().is_empty() && prompt.images.is_empty() {
                return Err(Outcome::Failed("the message is empty".into()));
            }
            self.link.emit(Event::Prompt { text: prompt.as_typed().into() });
            self.record(Entry::Message(Message::User(prompt)));
            notes.into_iter().for_each(|note| self.note(note));
            // A session gets its id with its first message, and the first calls' layers need it.
            if self.link.status().session_id != self.status().session_id {
                self.show_status();
            }
        }
        Ok(())
    }

    async fn prepare_request(&mut self, paused: bool) -> Result<(), Outcome> {
        if self.link.is_cancelled() {
            return Err(Outcome::Cancelled);
        }
        if self.conversation.messages().is_empty() {
            return Err(Outcome::Failed("there is nothing to continue; send a message".into()));
        }
        for layer in &self.layers {
            layer.before_request(self.turn()).await?;
        }
        if !self.epoch_fits() {
            self.begin_epoch(EpochCause::Setup);
        }
        if paused {
            return Ok(());
        }
        self.compact_if_due().await?;
        self.conversation.updates(&self.facts()).into_iter().for_each(|note| self.note(note));
        // Providers refuse a request that ends with the model's own words.
        if let Some(Message::Step(step)) = self.conversation.messages().last()
            && step.tool_uses().next().is_none()
        {
            self.note(Note::new("Continue from where you stopped."));
        }
        Ok(())
    }

    /// Makes one request, and runs the calls of the reply as they arrive.
    async fn ask_model(&mut self) -> (Step, Ending) {
        let epoch = self.conversation.epoch();
        let mut stream = self.provider.stream(Request {
            system: &epoch.map(Epoch::system).unwrap_or_default(),
            tools: epoch.map_or(&[], |epoch| &epoch.tools),
            hosted_tools: epoch.map_or(&[], |epoch| &epoch.hosted_tools),
            messages: self.conversation.messages(),
            effort: self.effort,
            cache_key: epoch.map(|epoch| epoch.cache_key.as_str()),
        });
        self.link.emit(Event::Request);
        let mut spend = Spend { requests: 1, ..Spend::default() };
        let (step, ending) = loop {
            let (call_sender, calls) = mpsc::unbounded_channel();
            let (ending_sender, ending) = watch::channel(None);
            let mut reply = Reply::default();
            let read = async {
                let show = |event| self.link.emit(event);
                let on_call = move |call| drop(call_sender.send(call));
                let read = reply.read(&mut stream, &self.conversation, &self.link, show, on_call);
                let ending = read.await;
                ending_sender.send_replace(Some(ending.clone()));
                ending
            };
            let journal = |entry: &Entry| self.journal(entry);
            let scheduler = self.scheduler(ending, &journal);
            let (ending, results) = tokio::join!(biased; read, scheduler.run(calls));
            spend += reply.spend;
            match &ending {
                // Once a call has started, sending the request again could run it twice.
                Ending::Retry(retry) if results.is_empty() => {
                    self.link.emit(Event::Retry(retry.clone()));
                }
                _ => {
                    let origin = self.provider.model().origin.clone();
                    break (reply.into_step(origin, &ending, results), ending);
                }
            }
        };
        self.pay(spend);
        (step, ending)
    }

    /// Changes the history so that a refused request can pass, unless that has been `tried` enough.
    async fn recover(
        &mut self,
        error: ProviderError,
        tried: &mut Vec<ProviderErrorKind>,
    ) -> Result<(), Outcome> {
        let tries = tried.iter().filter(|kind| **kind == error.kind).count();
        tried.push(error.kind);
        match error.kind {
            ProviderErrorKind::Overflow if tries < MAX_OVERFLOW_COMPACTIONS => {
                match self.compact_after_overflow().await {
                    Err(CompactionError::Disabled | CompactionError::NothingToCompact) => {}
                    compacted => return Ok(compacted?),
                }
            }
            ProviderErrorKind::History(repair)
                if tries == 0 && self.conversation.is_changed_by(repair) =>
            {
                let removed = match repair {
                    Repair::Reasoning => "the model's earlier reasoning",
                    Repair::Images => "the images",
                };
                self.link.warn(format!("Trying again without {removed}: {error}"));
                self.begin_epoch(EpochCause::Repair(repair));
                return Ok(());
            }
            _ => {}
        }
        if let Some(text) = error.response {
            self.link.emit(Event::ErrorResponse { text });
        }
        Err(Outcome::Failed(error.message))
    }

    async fn may_stop(&mut self) -> Result<bool, Outcome> {
        for layer in self.layers.clone() {
            if self.link.is_steered() {
                break;
            }
            let verdict = self.link.unless_cancelled(layer.before_stop(self.turn())).await;
            if let Some(note) = verdict.ok_or(Outcome::Cancelled)?? {
                self.note(note);
                return Ok(false);
            }
        }
        Ok(!self.link.is_steered())
    }

    async fn begin_turn(&mut self) {
        self.turn_spend = Spend::default();
        self.link.emit(Event::TurnStarted);
        for layer in &self.layers {
            layer.before_turn(self.turn()).await;
        }
    }

    async fn end_turn(&mut self, outcome: Outcome, answer: String) {
        for layer in &self.layers {
            layer.after_turn(&outcome, self.turn()).await;
        }
        // Steering that stays opens the next turn, which must not follow a cancel or a quit.
        if outcome != Outcome::Done || self.link.is_cancelled() {
            self.link.return_steering();
        }
        self.pay(Spend::default());
        self.save();
        self.show_status();
        self.link.emit(Event::TurnEnded(TurnEnd { outcome, answer, spend: self.turn_spend }));
    }

    pub(crate) fn note(&mut self, note: Note) {
        self.record(Entry::Message(Message::Note(note)));
    }

    fn scheduler<'a>(
        &'a self,
        ending: watch::Receiver<Option<Ending>>,
        journal: &'a (dyn Fn(&Entry) + Sync),
    ) -> Scheduler<'a> {
        Scheduler { tools: &self.tools, layers: &self.layers, link: &self.link, ending, journal }
    }
}
