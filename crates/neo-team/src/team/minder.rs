//! The layer around a member: it holds it to its scope and its plan, and records what it does.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use neo_core::text::one_line;
use neo_core::{
    Call, Effect, Fact, Halt, Layer, Link, Message, Note, Spend, Terms, ToolResult, Turn, Verdict,
    async_trait,
};
use neo_workspace::threads::try_blocking;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::Team;
use super::checkout::Snapshot;
use super::status::Status;
use crate::Happening;

const MAX_ACTIVITY_CHARS: usize = 100;

pub(super) struct Minder {
    team: Arc<Team>,
    member: usize,
    /// The root of the checkout that it works in.
    root: PathBuf,
    pub(super) state: Mutex<State>,
    /// The project before its first command, if it shares the project's folder and has a scope.
    pub(super) baseline: OnceCell<Option<Arc<Snapshot>>>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) is_planning: bool,
    /// The files that it is known to have changed, from the root.
    pub(super) written: BTreeSet<PathBuf>,
    /// Reports that it was sent back from. The next one seldom repeats them.
    pub(super) earlier_words: String,
    is_reminded: bool,
    messages: Vec<Fact>,
    recorded: Spend,
}

impl Minder {
    pub(super) fn new(team: Arc<Team>, member: usize, root: PathBuf) -> Arc<Self> {
        let is_planning = team.template.members[member].plan_mode_required;
        let state = Mutex::new(State { is_planning, ..State::default() });
        Arc::new(Self { team, member, root, state, baseline: OnceCell::new() })
    }

    pub(super) fn name(&self) -> &str {
        &self.team.template.members[self.member].name
    }

    pub(super) fn record_write(&self, file: &Path) {
        self.state.lock().written.insert(file.into());
        let path = file.display().to_string();
        self.team
            .recorder
            .change(|replay| replay.members[self.member].files.extend([path.clone()]));
        self.team.recorder.note(self.name(), Happening::FileWrite { path });
    }

    pub(super) fn take_messages(&self) -> Vec<String> {
        let mut messages = Vec::new();
        self.team.desk.send_if_modified(|desk| {
            messages = std::mem::take(&mut desk.seats[self.member].inbox);
            false
        });
        messages
    }

    /// The files that `call` writes: from the root, or in full if they are elsewhere.
    fn writes<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = &'a Path> {
        call.plan.writes().map(|path| path.strip_prefix(&self.root).unwrap_or(path))
    }

    async fn take_baseline(&self) {
        let team = &self.team;
        let is_watched = self.root == team.settings.root && team.scope(self.member).is_some();
        let Some(checkout) = team.checkout.clone().filter(|_| is_watched) else { return };
        team.desk.send_modify(|desk| desk.seats[self.member].has_run_commands = true);
        let warn = |error: &_| {
            team.link.warn(format!(
                "The commands of {} cannot be held to its scope: {error}",
                self.name()
            ))
        };
        let now = Instant::now();
        let snapshot =
            || async { try_blocking(move || checkout.snapshot(now)).await.inspect_err(warn).ok() };
        self.baseline.get_or_init(snapshot).await;
    }
}

#[async_trait]
impl Layer for Minder {
    fn facts(&self) -> Vec<Fact> {
        let mut facts = vec![Fact::new("the team", &self.team.texts.member)];
        facts.extend_from_slice(&self.state.lock().messages);
        facts
    }

    async fn before_turn(&self, _: Turn<'_>) {
        self.state.lock().is_reminded = false;
    }

    async fn before_request(&self, _: Turn<'_>) -> Result<(), Halt> {
        for text in self.take_messages() {
            let messages = &mut self.state.lock().messages;
            messages.push(Fact::new(format!("message {}", messages.len() + 1), text));
        }
        Ok(())
    }

    fn after_reply(&self, turn: Turn<'_>) {
        let total = turn.conversation.spend();
        let new = total.since(std::mem::replace(&mut self.state.lock().recorded, total));
        self.team.recorder.change(|replay| replay.members[self.member].spend += new);
    }

    async fn judge(&self, call: &Call, _: &mut Terms) -> Verdict {
        if self.state.lock().is_planning && !call.plan.changes_nothing() {
            return Verdict::Deny("Denied: you may only read until the leader accepts your plan. End your reply with the plan.".into());
        }
        let Some(scope) = self.team.scope(self.member) else { return Verdict::Allow };
        let Some(path) = self.writes(call).find(|path| !scope.covers(path)) else {
            return Verdict::Allow;
        };
        let (is_in_project, path) = (path.is_relative(), path.display().to_string());
        let denial = format!(
            "Denied: {path} is outside the scope of {} ({scope}). Ask the leader if the task needs it.",
            self.name()
        );
        if is_in_project {
            self.team.recorder.note(self.name(), Happening::ScopeDenied { path, by_shell: false });
        }
        Verdict::Deny(denial)
    }

    async fn before_call(&self, call: &Call, _: &Link) {
        let activity = self.team.settings.host.redact(&call.plan.label.to_string());
        let activity = one_line(&activity, MAX_ACTIVITY_CHARS);
        self.team.recorder.change(|replay| replay.members[self.member].activity = activity);
        if call.plan.effects.iter().any(|effect| matches!(effect, Effect::Run { .. })) {
            self.take_baseline().await;
        }
    }

    async fn after_call(&self, call: &Call, _: &Terms, result: &mut ToolResult) {
        self.writes(call).filter(|_| !result.is_error()).for_each(|path| self.record_write(path));
    }

    async fn before_stop(&self, turn: Turn<'_>) -> Result<Option<Note>, Halt> {
        let Some(Message::Step(step)) = turn.conversation.messages().last() else {
            return Ok(None);
        };
        let (words, messages, mut state) = (step.text(), self.take_messages(), self.state.lock());
        let lacks_status = self.team.settings.switches.completion_guard
            && !state.is_planning
            && Status::find(&words).is_none();
        let note = if !messages.is_empty() {
            messages.join("\n\n")
        } else if lacks_status && !std::mem::replace(&mut state.is_reminded, true) {
            self.team.texts.status_reminder.clone()
        } else {
            return Ok(None);
        };
        state.earlier_words += &format!("{words}\n\n");
        Ok(Some(Note::new(note)))
    }
}
