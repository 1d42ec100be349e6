//! The line from the loop, its tools and its layers to the front end.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::{Answer, Checklist, Event, Level, Note, Prompt, Question, Spend, Status};

/// Sends events, asks questions and tells when the work in hand is cancelled. Cheap to clone.
#[derive(Clone)]
pub struct Link {
    events: mpsc::WeakUnboundedSender<Event>,
    shared: Arc<Mutex<Shared>>,
    alarm: Arc<Notify>,
    cancel: CancellationToken,
}

/// What the front end and the work in hand both reach while that work runs.
#[derive(Default)]
struct Shared {
    steering: Vec<Prompt>,
    open_questions: HashMap<u64, oneshot::Sender<Answer>>,
    questions_asked: u64,
    wakes: VecDeque<Note>,
    status: Status,
    indicators: HashMap<String, Option<String>>,
    checklist: Checklist,
    charges: Spend,
}

impl Default for Link {
    /// A link to nobody: events are dropped, and every question is answered with no.
    fn default() -> Self {
        Self::new(&mpsc::unbounded_channel().0)
    }
}

impl Link {
    /// The sender is held weakly, so that a link kept by a layer cannot hold the stream open.
    pub(crate) fn new(events: &mpsc::UnboundedSender<Event>) -> Self {
        Self {
            events: events.downgrade(),
            shared: Arc::default(),
            alarm: Arc::default(),
            cancel: CancellationToken::new(),
        }
    }

    /// The same line, for a piece of work that can be cancelled by itself.
    pub(crate) fn for_work(&self) -> Self {
        Self { cancel: CancellationToken::new(), ..self.clone() }
    }

    /// The same line, for a part of the work in hand. The token cancels that part alone.
    pub fn branch(&self) -> (Self, CancellationToken) {
        let cancel = self.cancel.child_token();
        (Self { cancel: cancel.clone(), ..self.clone() }, cancel)
    }

    /// Sends an event to the front end.
    pub fn emit(&self, event: Event) {
        match &event {
            Event::Indicator { name, value } => {
                self.shared().indicators.insert(name.clone(), value.clone());
            }
            Event::Checklist(checklist) => self.shared().checklist = checklist.clone(),
            Event::History { .. } => self.shared().checklist = Checklist::default(),
            _ => {}
        }
        self.try_emit(event);
    }

    fn try_emit(&self, event: Event) -> bool {
        self.events.upgrade().is_some_and(|events| events.send(event).is_ok())
    }

    /// Tells the user something.
    pub fn inform(&self, text: impl Into<String>) {
        self.emit(Event::Notice { level: Level::Info, text: text.into() });
    }

    /// Tells the user that something did not go as they would expect.
    pub fn warn(&self, text: impl Into<String>) {
        self.emit(Event::Notice { level: Level::Warning, text: text.into() });
    }

    /// Sets the text of an indicator, or with `None` removes it.
    pub fn indicate(&self, name: &str, value: Option<String>) {
        self.emit(Event::Indicator { name: name.into(), value });
    }

    /// Asks the user and waits. A cancel, or a front end that has gone, counts as no.
    pub async fn ask(&self, question: Question) -> Answer {
        let (sender, answer) = oneshot::channel();
        let id = {
            let mut shared = self.shared();
            shared.questions_asked += 1;
            let id = shared.questions_asked;
            shared.open_questions.insert(id, sender);
            id
        };
        let asked =
            !self.is_cancelled() && self.try_emit(Event::Question(Question { id, ..question }));
        let answer = if asked { self.unless_cancelled(answer).await } else { None };
        self.shared().open_questions.remove(&id);
        answer.and_then(Result::ok).unwrap_or(Answer::No)
    }

    /// Whether the work in hand has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Waits until the work in hand is cancelled.
    pub async fn cancelled(&self) {
        self.cancel.cancelled().await;
    }

    /// Runs `work` to its end, or drops it and gives `None` on a cancel.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.cancelled() => None,
            output = work => Some(output),
        }
    }

    /// The agent's state, as the front end last heard it.
    pub fn status(&self) -> Status {
        self.shared().status.clone()
    }

    /// The text of an indicator, as the front end last heard it.
    pub fn indicator(&self, name: &str) -> Option<String> {
        self.shared().indicators.get(name)?.clone()
    }

    /// The checklist, as the front end last heard it.
    pub fn checklist(&self) -> Checklist {
        self.shared().checklist.clone()
    }

    /// Starts a turn with `note` in place of a prompt, as soon as the agent has nothing else to do.
    pub fn wake(&self, note: Note) {
        self.shared().wakes.push_back(note);
        self.alarm.notify_one();
    }

    /// Cancel-safe.
    pub(crate) async fn woken(&self) -> Note {
        loop {
            if let Some(note) = self.shared().wakes.pop_front() {
                return note;
            }
            self.alarm.notified().await;
        }
    }

    /// Adds what a tool or a layer spent on a model of its own to the conversation's total.
    pub fn charge(&self, spend: Spend) {
        self.shared().charges += spend;
    }

    pub(crate) fn take_charges(&self) -> Spend {
        std::mem::take(&mut self.shared().charges)
    }

    pub(crate) fn publish(&self, status: Status) {
        self.shared().status = status.clone();
        self.emit(Event::Status(status));
    }

    pub(crate) fn cancel(&self) {
        self.cancel.cancel();
    }

    pub(crate) fn answer(&self, id: u64, answer: Answer) {
        if let Some(waiting) = self.shared().open_questions.remove(&id) {
            waiting.send(answer).ok();
        }
    }

    pub(crate) fn steer(&self, prompt: Prompt) {
        self.shared().steering.push(prompt);
    }

    pub(crate) fn is_steered(&self) -> bool {
        !self.shared().steering.is_empty()
    }

    pub(crate) fn next_steering(&self) -> Option<Prompt> {
        let steering = &mut self.shared().steering;
        (!steering.is_empty()).then(|| steering.remove(0))
    }

    pub(crate) fn return_steering(&self) {
        let prompts = std::mem::take(&mut self.shared().steering);
        if !prompts.is_empty() {
            self.emit(Event::Returned { prompts });
        }
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
