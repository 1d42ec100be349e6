//! The user's own commands, run at five points of a turn.

mod runner;
mod settings;

use std::collections::HashMap;
use std::mem;
use std::path::Path;
use std::sync::Arc;

use neo_core::{
    Call, Conversation, Halt, Launcher, Layer, Link, Message, Note, Prompt, Terms, ToolResult,
    ToolStatus, Turn, Verdict, async_trait,
};
use parking_lot::Mutex;

use runner::{Answers, Occasion, Runner};
pub use settings::HookSettings;

/// How often `stop` hooks may send the model back in one turn.
const MAX_BLOCKED_STOPS: u32 = 5;

/// The layer that runs one agent's hooks.
pub struct Hooks {
    settings: HookSettings,
    runner: Runner,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The link of the turn in progress, which knows when it is cancelled.
    link: Link,
    has_started: bool,
    blocked_stops: u32,
    /// What hooks said at a time when nothing could be sent. It goes with the next message.
    unsent: Vec<String>,
    /// By call id: what `before_tool` hooks said. It goes with the call's result.
    remarks: HashMap<String, Vec<String>>,
}

impl Hooks {
    /// Hooks that run unconfined in the project's `root`, for an agent that works in `cwd`.
    pub fn new(
        settings: HookSettings,
        launcher: Arc<dyn Launcher>,
        root: &Path,
        cwd: &Path,
    ) -> Arc<Self> {
        let runner = Runner { launcher, root: root.into(), cwd: cwd.into() };
        Arc::new(Self { settings, runner, state: Mutex::default() })
    }

    fn link(&self) -> Link {
        self.state.lock().link.clone()
    }

    /// Keeps what the hooks said for the message in hand, unless they object to it.
    fn admit(&self, answers: Answers, link: &Link) -> Result<(), Halt> {
        match answers.objection {
            Some(_) if link.is_cancelled() => Err(Halt("stopped while a hook ran".into())),
            Some(objection) => Err(Halt(objection)),
            None => {
                self.state.lock().unsent.extend(answers.context);
                Ok(())
            }
        }
    }
}

#[async_trait]
impl Layer for Hooks {
    fn on_conversation(&self, _: &Conversation, _: &Link) {
        *self.state.lock() = State::default();
    }

    async fn before_turn(&self, turn: Turn<'_>) {
        let mut state = self.state.lock();
        (state.link, state.blocked_stops) = (turn.link.clone(), 0);
        state.remarks.clear();
    }

    async fn on_prompt(&self, prompt: &mut Prompt, turn: Turn<'_>) -> Result<Vec<Note>, Halt> {
        let Self { settings, runner, .. } = self;
        if !self.state.lock().has_started {
            let start =
                Occasion::SessionStart { resumed: !turn.conversation.messages().is_empty() };
            self.admit(runner.run(&settings.session_start, start, turn.link).await, turn.link)?;
            self.state.lock().has_started = true;
        }
        let sent = Occasion::Prompt { prompt: prompt.as_typed() };
        self.admit(runner.run(&settings.prompt, sent, turn.link).await, turn.link)?;
        Ok(mem::take(&mut self.state.lock().unsent).into_iter().map(Note::new).collect())
    }

    async fn judge(&self, call: &Call, _: &mut Terms) -> Verdict {
        let Call { id, name, input, plan } = call;
        let occasion = Occasion::BeforeTool { tool: name, input, effects: &plan.effects };
        let answers = self.runner.run(&self.settings.before_tool, occasion, &self.link()).await;
        if let Some(objection) = answers.objection {
            return Verdict::Deny(format!("Denied. {objection}"));
        }
        self.state.lock().remarks.insert(id.clone(), answers.context);
        Verdict::Allow
    }

    async fn after_call(&self, call: &Call, _: &Terms, result: &mut ToolResult) {
        let (Call { id, name, input, plan }, link) = (call, self.link());
        let mut remarks = self.state.lock().remarks.remove(id).unwrap_or_default();
        if !link.is_cancelled() {
            let (effects, status, output) = (&plan.effects, result.status, &result.text);
            let occasion = Occasion::AfterTool { tool: name, input, effects, status, output };
            let answers = self.runner.run(&self.settings.after_tool, occasion, &link).await;
            remarks.extend(answers.context);
            if let Some(objection) = answers.objection.filter(|_| !link.is_cancelled()) {
                result.status = ToolStatus::Failed;
                result.summary = Some("a hook objects".into());
                remarks.push(format!("The call ran, and was not undone. {objection}"));
            }
        }
        for remark in remarks {
            result.text = format!("{}\n\n[hook] {remark}", result.text.trim_end());
        }
    }

    async fn before_stop(&self, turn: Turn<'_>) -> Result<Option<Note>, Halt> {
        let answer = match turn.conversation.messages().last() {
            Some(Message::Step(step)) => step.text(),
            _ => String::new(),
        };
        let blocked = self.state.lock().blocked_stops;
        let occasion = Occasion::Stop { answer: &answer, blocked };
        let Answers { mut context, objection } =
            self.runner.run(&self.settings.stop, occasion, turn.link).await;
        let Some(objection) = objection else {
            self.state.lock().unsent = context;
            return Ok(None);
        };
        if blocked == MAX_BLOCKED_STOPS {
            return Err(Halt(format!("the model was sent back {blocked} times. {objection}")));
        }
        self.state.lock().blocked_stops += 1;
        turn.link.inform(neo_core::text::one_line(&objection, 200));
        context.push(objection);
        Ok(Some(Note::new(format!("You are not finished yet.\n{}", context.join("\n")))))
    }
}
