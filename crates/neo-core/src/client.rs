//! A front end's side of a running agent.

use tokio::sync::mpsc;

use crate::{Answer, Command, Event, Outcome, Prompt, Spend, TurnEnd};

/// The one way into a running agent: commands in, events out.
pub struct Client {
    commands: Commands,
    events: mpsc::UnboundedReceiver<Event>,
}

/// Sends commands to a running agent from anywhere. Cheap to clone.
#[derive(Clone)]
pub struct Commands(mpsc::UnboundedSender<Command>);

impl Commands {
    /// Sends a command. It is dropped if the agent has ended.
    pub fn send(&self, command: Command) {
        self.0.send(command).ok();
    }
}

impl Client {
    /// A client over channels of the caller's own, for an agent that runs elsewhere.
    pub fn new(
        commands: mpsc::UnboundedSender<Command>,
        events: mpsc::UnboundedReceiver<Event>,
    ) -> Self {
        Self { commands: Commands(commands), events }
    }

    /// Sends a command.
    pub fn send(&self, command: Command) {
        self.commands.send(command);
    }

    /// A sender for another task or thread.
    pub fn commands(&self) -> Commands {
        self.commands.clone()
    }

    /// The next event, or `None` once the agent has ended. Cancel-safe.
    pub async fn next_event(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    /// The next event if one is waiting.
    pub fn ready_event(&mut self) -> Option<Event> {
        self.events.try_recv().ok()
    }

    /// Runs one turn with nobody to ask: any question is answered with no.
    pub async fn run(&mut self, prompt: impl Into<Prompt>) -> TurnEnd {
        self.run_with(prompt, |_| {}).await
    }

    /// As [`run`](Self::run), showing each event to `watch`.
    pub async fn run_with(
        &mut self,
        prompt: impl Into<Prompt>,
        mut watch: impl FnMut(&Event),
    ) -> TurnEnd {
        self.send(Command::Prompt(prompt.into()));
        while let Some(event) = self.next_event().await {
            watch(&event);
            match event {
                Event::Question(question) => {
                    self.send(Command::Answer { id: question.id, answer: Answer::No });
                }
                Event::TurnEnded(end) => return end,
                _ => {}
            }
        }
        let outcome = Outcome::Failed("the agent has ended".into());
        TurnEnd { outcome, answer: String::new(), spend: Spend::default() }
    }

    /// Ends the agent, and waits until its layers have cleaned up.
    pub async fn close(self) {
        let Self { commands, mut events } = self;
        commands.send(Command::Quit);
        drop(commands);
        while events.recv().await.is_some() {}
    }
}
