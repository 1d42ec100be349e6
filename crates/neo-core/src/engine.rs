//! The task that owns an agent and carries out a front end's commands.

use std::collections::{HashSet, VecDeque};
use std::pin::{Pin, pin};
use std::sync::Arc;

use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::sync::mpsc;

use crate::{
    Agent, AnyTool, Client, Command, Event, Link, Response, SlashCommand, SlashContext, Spend,
};

impl Agent {
    /// Runs the agent as a task on the current tokio runtime, until it is told to quit or every
    /// sender of commands is dropped.
    pub fn start(mut self) -> Client {
        let (command_sender, commands) = mpsc::unbounded_channel();
        let (event_sender, events) = mpsc::unbounded_channel();
        self.link = Link::new(&event_sender);
        let inbox = Inbox {
            commands,
            deferred: VecDeque::new(),
            slash: self.commands.clone(),
            tools: self.tools.clone(),
        };
        tokio::spawn(async move {
            serve(self, inbox).await;
            // The stream ends only now, so that its end means the agent's processes are gone.
            drop(event_sender);
        });
        Client::new(command_sender, events)
    }
}

async fn serve(mut agent: Agent, mut inbox: Inbox) {
    announce(&mut agent);
    loop {
        let link = agent.link.for_work();
        agent.link = link.clone();
        // Steering that came as the last turn ended opens the next one.
        let command = if link.is_steered() {
            Some(Command::Continue)
        } else {
            tokio::select! {
                biased;
                command = inbox.next() => command,
                note = link.woken() => {
                    agent.note(note);
                    Some(Command::Continue)
                }
            }
        };
        match command {
            Some(Command::Prompt(prompt)) => link.steer(prompt),
            Some(Command::Continue) => {
                inbox.attend(pin!(agent.run_turn()), &link, Work::Turn).await;
            }
            Some(Command::Call { name, input }) => {
                inbox.attend(pin!(agent.run_call(name, input)), &link, Work::Call).await;
            }
            Some(Command::Slash { name, args }) => {
                let tools = inbox.tools.clone();
                let context =
                    SlashContext { link: link.clone(), tools: &tools, agent: Some(&mut agent) };
                let run = run_slash(inbox.slash.clone(), name, args, context);
                let response = inbox.attend(pin!(run), &link, Work::Other).await;
                agent.pay(Spend::default());
                agent.save();
                agent.show_status();
                respond(response, &link);
            }
            Some(Command::Answer { id, answer }) => link.answer(id, answer),
            Some(Command::WarmUp) => {
                let provider = Arc::clone(&agent.provider);
                tokio::spawn(async move { provider.warm_up().await });
            }
            Some(Command::Quit) if agent.save() => break,
            Some(Command::Quit | Command::Cancel | Command::Unsteer) => {}
            None => {
                agent.save();
                break;
            }
        }
    }
    for layer in &agent.layers {
        layer.on_close().await;
    }
}

fn announce(agent: &mut Agent) {
    agent.show_status();
    let mut names = HashSet::new();
    let specs = agent.commands.iter().map(|command| command.spec());
    let commands = specs.filter(|spec| names.insert(spec.name.clone())).collect();
    agent.link.emit(Event::Commands { commands });
    if !agent.conversation.messages().is_empty() {
        agent.show_history();
    }
    agent.layers.iter().for_each(|layer| layer.on_start(&agent.link));
    agent.introduce_conversation();
}

async fn run_slash(
    commands: Vec<Arc<dyn SlashCommand>>,
    name: String,
    args: String,
    context: SlashContext<'_>,
) -> Response {
    let Some(command) = commands.iter().find(|command| command.spec().name == name) else {
        return Response::Error(format!("there is no /{name}; /help lists the commands"));
    };
    let response = command.run(args.trim(), context).await;
    response.unwrap_or_else(|error| Response::Error(error.to_string()))
}

fn respond(response: Response, link: &Link) {
    let response = match response {
        Response::Prompt(prompt) if link.is_cancelled() => Response::Draft(prompt),
        response => response,
    };
    if let Response::Prompt(prompt) = &response {
        link.steer(prompt.clone());
    }
    link.emit(Event::Response { response });
}

/// What the engine is busy with.
#[derive(PartialEq)]
enum Work {
    /// A turn of the model, which a prompt steers.
    Turn,
    /// A call of the user's, which a prompt waits for.
    Call,
    /// Anything else, which slash commands wait for too.
    Other,
}

struct Inbox {
    commands: mpsc::UnboundedReceiver<Command>,
    /// Commands that came while the agent was busy, and need it idle.
    deferred: VecDeque<Command>,
    slash: Vec<Arc<dyn SlashCommand>>,
    tools: Vec<AnyTool>,
}

impl Inbox {
    async fn next(&mut self) -> Option<Command> {
        match self.deferred.pop_front() {
            Some(command) => Some(command),
            None => self.commands.recv().await,
        }
    }

    /// Drives `work` and the slash commands that run beside it to their ends, and serves the
    /// commands that arrive meanwhile.
    async fn attend<T>(
        &mut self,
        mut work: Pin<&mut (dyn Future<Output = T> + Send + '_)>,
        link: &Link,
        mut kind: Work,
    ) -> T {
        let mut asides = FuturesUnordered::new();
        let mut connected = true;
        let mut output = None;
        loop {
            if let Some(output) = output.take_if(|_| asides.is_empty()) {
                return output;
            }
            let command = tokio::select! {
                biased;
                finished = &mut work, if output.is_none() => {
                    (output, kind) = (Some(finished), Work::Other);
                    continue;
                }
                Some(response) = asides.next() => {
                    respond(response, link);
                    continue;
                }
                command = self.commands.recv(), if connected => command,
            };
            match command {
                Some(Command::Prompt(prompt)) if kind == Work::Turn && !link.is_cancelled() => {
                    link.steer(prompt);
                }
                Some(Command::Slash { name, args }) if kind != Work::Other => {
                    let context =
                        SlashContext { link: link.clone(), tools: &self.tools, agent: None };
                    asides.push(run_slash(self.slash.clone(), name, args, context));
                }
                Some(Command::Unsteer) => link.return_steering(),
                Some(Command::Answer { id, answer }) => link.answer(id, answer),
                Some(Command::WarmUp) => {}
                Some(Command::Cancel) => link.cancel(),
                Some(Command::Quit) => {
                    link.cancel();
                    self.deferred.push_front(Command::Quit);
                }
                Some(command) => self.deferred.push_back(command),
                None => {
                    link.cancel();
                    self.deferred.clear();
                    connected = false;
                }
            }
        }
    }
}
