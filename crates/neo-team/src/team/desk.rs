//! What the leader and the members say to each other.

use neo_core::text::{clip_middle, one_line};
use neo_core::{BoxError, ToolResult};
use tokio::sync::oneshot;

use super::{Team, take_scopes};
use crate::child::quote;
use crate::scope::Scope;
use crate::template::LEADER;
use crate::{Happening, TaskState, Template};

const MAX_MESSAGE_BYTES: usize = 4096;
const MAX_RECORDED_CHARS: usize = 500;

pub(super) struct Desk {
    /// One for each member.
    pub(super) seats: Vec<Seat>,
    /// The latest report on each task.
    pub(super) reports: Vec<String>,
    /// How many tasks have begun and not ended.
    pub(super) jobs: usize,
    pub(super) has_ended: bool,
    /// Messages that the leader has yet to read.
    messages: Vec<String>,
    waiting: Vec<Waiting>,
    /// Whether `waiting` holds anything that the leader should be shown now.
    has_questions: bool,
}

#[derive(Default)]
pub(super) struct Seat {
    pub(super) scope: Option<Scope>,
    pub(super) inbox: Vec<String>,
    /// Whether its commands may have changed the project's own folder.
    pub(super) has_run_commands: bool,
}

struct Waiting {
    member: usize,
    question: String,
    answer: oneshot::Sender<String>,
}

impl Desk {
    pub(super) fn new(template: &Template) -> Self {
        let seats = template
            .members
            .iter()
            .map(|it| Seat { scope: it.file_scope.clone(), ..Seat::default() });
        Self {
            seats: seats.collect(),
            reports: vec![String::new(); template.tasks.len()],
            jobs: 0,
            has_ended: false,
            messages: Vec::new(),
            waiting: Vec::new(),
            has_questions: false,
        }
    }
}

impl Team {
    /// Waits until there is something to tell the leader. Returns it, and whether it is the end.
    pub(crate) async fn news(&self) -> (ToolResult, bool) {
        let has_news = |desk: &Desk| {
            let needs_leader = desk.has_questions || !desk.messages.is_empty() || self.stalls(desk);
            desk.has_ended || needs_leader && !self.link.is_cancelled()
        };
        self.desk.subscribe().wait_for(has_news).await.ok();
        let mut items = Vec::new();
        self.desk.send_modify(|desk| {
            items = std::mem::take(&mut desk.messages);
            items.extend(
                desk.waiting.iter().filter(|_| !desk.has_ended).map(|it| it.question.clone()),
            );
            desk.has_questions = false;
        });
        if self.has_ended() {
            (self.closing_report(&items), true)
        } else {
            (self.interim_report(&items), false)
        }
    }

    pub(super) fn repeat_questions(&self) {
        self.desk.send_modify(|desk| desk.has_questions = !desk.waiting.is_empty());
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.desk.borrow().has_ended
    }

    /// Whether nothing more will happen until the leader answers.
    pub(crate) fn is_stalled(&self) -> bool {
        self.stalls(&self.desk.borrow())
    }

    fn stalls(&self, desk: &Desk) -> bool {
        desk.jobs > 0 && desk.jobs == desk.waiting.len() && self.next_ready().is_none()
    }

    /// Gives the leader's `text` to `member`: as an answer if it waits for one, else as a message.
    pub(crate) fn answer(&self, name: &str, text: &str) -> Result<(), BoxError> {
        let (member, (scopes, words)) =
            (self.template.member(name)?, take_scopes(text, &self.template)?);
        let mut waiting = None;
        self.desk.send_modify(|desk| {
            for (member, scope) in scopes {
                desk.seats[member].scope = Some(scope);
            }
            waiting = desk
                .waiting
                .iter()
                .position(|it| it.member == member)
                .map(|at| desk.waiting.remove(at));
            // The leader may have more answers in the same reply, which must not wait behind this one.
            desk.has_questions |= waiting.is_some() && !desk.waiting.is_empty();
        });
        let Some(waiting) = waiting else { return self.send(LEADER, name, text) };
        self.record_message(LEADER, &self.template.members[member].name, text);
        waiting.answer.send(words).ok();
        Ok(())
    }

    /// Puts a `question` about `task` to the leader. `None` if the team stops first.
    pub(super) async fn ask_leader(&self, task: usize, question: String) -> Option<String> {
        let (answer, answered) = oneshot::channel();
        self.desk.send_modify(|desk| {
            desk.waiting.push(Waiting { member: self.owner(task), question, answer });
            desk.has_questions = true;
        });
        self.link.unless_cancelled(answered).await?.ok()
    }

    pub(super) fn send(&self, from: &str, to: &str, text: &str) -> Result<(), BoxError> {
        let text = clip_middle(text.trim(), MAX_MESSAGE_BYTES);
        let message = match from {
            LEADER => format!("A message from the leader:\n{text}"),
            _ => format!("A message from {from}.{}", quote(&text)),
        };
        if to.trim().eq_ignore_ascii_case(LEADER) {
            self.record_message(from, LEADER, &text);
            self.desk.send_modify(|desk| desk.messages.push(message));
            return Ok(());
        }
        let member = self.template.member(to)?;
        let to = &self.template.members[member].name;
        if self.recorder.read(|replay| replay.state_of(to)) == TaskState::Completed {
            return Err(format!("{to} has finished, and reads no more messages.").into());
        }
        self.record_message(from, to, &text);
        self.desk.send_modify(|desk| desk.seats[member].inbox.push(message));
        Ok(())
    }

    pub(super) fn scope(&self, member: usize) -> Option<Scope> {
        self.desk.borrow().seats[member].scope.clone()
    }

    pub(super) fn record_message(&self, from: &str, to: &str, text: &str) {
        let text = one_line(text, MAX_RECORDED_CHARS);
        self.recorder.note(from, Happening::Message { to: to.into(), text });
    }
}
