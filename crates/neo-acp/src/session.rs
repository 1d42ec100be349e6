//! One session: the editor's requests become commands, and the engine's events answer them.

use std::collections::VecDeque;
use std::path::PathBuf;

use agent_client_protocol::Result;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    ContentBlock, CurrentModeUpdate, LoadSessionResponse, NewSessionResponse, PromptResponse,
    SessionUpdate, SetSessionModeResponse, StopReason,
};
use neo_core::{Client, Command, Event, Outcome, Response, SlashSpec};
use tokio::sync::mpsc;

use crate::editor::{Editor, failure, invalid, refuse, reply};
use crate::questions::Questions;
use crate::thread::Thread;
use crate::{LoadImage, Opened, prompt, slash};

const ENDED: &str = "the agent ended unexpectedly; load the session again";

/// How a session begins.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Start {
    New,
    /// From a saved one, whose messages the editor is sent.
    Load,
    /// From a saved one, whose messages the editor still has.
    Resume,
}

pub(crate) enum Mail {
    Request(Wish, Box<Responder>),
    Cancel,
    Close,
}

pub(crate) enum Wish {
    Prompt(Vec<ContentBlock>),
    Mode(String),
}

/// The server's hold on a session.
#[derive(Clone)]
pub(crate) struct Handle(mpsc::UnboundedSender<Mail>);

impl Handle {
    /// Runs a session, which answers `responder` once it is ready.
    pub(crate) fn spawn(
        opened: Opened,
        editor: Editor,
        start: Start,
        responder: Responder,
    ) -> Self {
        let Opened { client, cwd, warnings, load_image, .. } = opened;
        let mut thread = Thread::new(editor.clone(), cwd.clone());
        warnings.iter().for_each(|warning| thread.warn(warning));
        let session = Session {
            engine: client,
            editor,
            thread,
            questions: Questions::default(),
            cwd,
            load_image,
            commands: Vec::new(),
            asked: VecDeque::new(),
            running: None,
            waiting: VecDeque::new(),
        };
        let (mailbox, mail) = mpsc::unbounded_channel();
        tokio::spawn(session.run(start, responder, mail));
        Self(mailbox)
    }

    /// A request that comes too late is answered with an error as its responder drops.
    pub(crate) fn send(&self, mail: Mail) {
        self.0.send(mail).ok();
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.0.is_closed()
    }

    /// Cancels its work, and waits until it is saved and its processes are gone.
    pub(crate) async fn close(self) {
        self.send(Mail::Close);
        self.0.closed().await;
    }
}

struct Session {
    engine: Client,
    editor: Editor,
    thread: Thread,
    questions: Questions,
    cwd: PathBuf,
    load_image: LoadImage,
    commands: Vec<SlashSpec>,
    /// Why each unanswered slash command was sent, in order.
    asked: VecDeque<Asked>,
    running: Option<Running>,
    /// Prompts that came while another ran.
    waiting: VecDeque<(Vec<ContentBlock>, Responder)>,
}

enum Asked {
    ByPrompt,
    ForMode(Box<Responder>),
}

/// The prompt in hand.
struct Running {
    responder: Responder,
    is_cancelled: bool,
    /// Whether a layer kept it from the model.
    was_returned: bool,
}

impl Session {
    async fn run(
        mut self,
        start: Start,
        responder: Responder,
        mut mail: mpsc::UnboundedReceiver<Mail>,
    ) {
        self.introduce(start, responder).await;
        loop {
            tokio::select! {
                mail = mail.recv() => match mail {
                    Some(Mail::Request(wish, responder)) => self.on_wish(wish, responder),
                    Some(Mail::Cancel) => self.cancel(),
                    Some(Mail::Close) | None => break,
                },
                event = self.engine.next_event() => match event {
                    Some(event) => self.on_event(event),
                    None => {
                        self.finish(Err(failure(ENDED)));
                        break;
                    }
                },
                Some(answered) = self.questions.next_answer() => {
                    self.engine.send(answered.settle(&mut self.thread.calls));
                }
                () = self.thread.calls.show_output_when_due() => {}
            }
            while self.running.is_none()
                && let Some((blocks, responder)) = self.waiting.pop_front()
            {
                self.begin(blocks, responder).await;
            }
        }
        self.cancel();
        self.finish(Ok(StopReason::Cancelled));
        self.engine.close().await;
    }

    /// History goes before the response. Editors drop whatever else comes before it.
    async fn introduce(&mut self, start: Start, responder: Responder) {
        self.engine.send(slash::mode(""));
        let mut early = Vec::new();
        let modes = loop {
            match self.engine.next_event().await {
                Some(Event::History { messages }) if start == Start::Load => {
                    self.thread.replay(messages);
                }
                Some(Event::Response { response }) => break slash::modes(response),
                Some(Event::Indicator { .. }) => {}
                Some(event) => early.push(event),
                None => return refuse(responder, failure(ENDED)),
            }
        };
        if start == Start::New {
            let response = NewSessionResponse::new(self.editor.session.clone());
            reply(responder, Ok(response.modes(modes)));
        } else {
            reply(responder, Ok(LoadSessionResponse::new().modes(modes)));
        }
        early.into_iter().for_each(|event| self.on_event(event));
    }

    fn on_wish(&mut self, wish: Wish, responder: Box<Responder>) {
        match wish {
            Wish::Prompt(blocks) => self.waiting.push_back((blocks, *responder)),
            Wish::Mode(mode) => {
                self.asked.push_back(Asked::ForMode(responder));
                self.engine.send(slash::mode(&mode));
            }
        }
    }

    async fn begin(&mut self, blocks: Vec<ContentBlock>, responder: Responder) {
        let prompt = prompt::read(blocks, &self.cwd, self.load_image).await;
        match prompt.and_then(|prompt| slash::command_for(prompt, &self.commands)) {
            Ok(command) => {
                if matches!(command, Command::Slash { .. }) {
                    self.asked.push_back(Asked::ByPrompt);
                }
                self.running =
                    Some(Running { responder, is_cancelled: false, was_returned: false });
                self.thread.begin_turn();
                self.engine.send(command);
            }
            Err(error) => refuse(responder, error),
        }
    }

    fn cancel(&mut self) {
        for (_, responder) in self.waiting.drain(..) {
            reply(responder, Ok(PromptResponse::new(StopReason::Cancelled)));
        }
        if let Some(running) = &mut self.running {
            running.is_cancelled = true;
            self.engine.send(Command::Cancel);
        }
    }

    fn on_event(&mut self, event: Event) {
        match event {
            Event::Commands { commands } => {
                self.editor.update(slash::offer(&commands));
                self.commands = commands;
            }
            Event::Indicator { name, value: Some(mode) } if name == "mode" => {
                self.editor.update(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(mode)));
            }
            // The cancel may have met a change of mode that ran ahead of the turn.
            Event::TurnStarted if self.running.as_ref().is_some_and(|it| it.is_cancelled) => {
                self.engine.send(Command::Cancel);
            }
            Event::Question(question) => {
                self.questions.ask(question, &self.editor, &mut self.thread.calls);
            }
            Event::Returned { .. } => self.running.iter_mut().for_each(|it| it.was_returned = true),
            Event::Response { response } => self.on_response(response),
            Event::TurnEnded(end) => self.on_outcome(end.outcome),
            event => self.thread.show(event),
        }
    }

    fn on_response(&mut self, response: Response) {
        match (self.asked.pop_front(), response) {
            (Some(Asked::ForMode(responder)), Response::Error(cause)) => {
                refuse(*responder, invalid(cause))
            }
            (Some(Asked::ForMode(responder)), Response::Menu(_)) => {
                refuse(*responder, invalid("the mode is blank"))
            }
            (Some(Asked::ForMode(responder)), _) => {
                reply(*responder, Ok(SetSessionModeResponse::new()))
            }
            (_, Response::Prompt(_)) => {}
            (_, Response::Error(cause)) => self.finish(Err(failure(cause))),
            (_, response) => {
                self.thread.note(slash::markdown(response));
                self.finish(Ok(StopReason::EndTurn));
            }
        }
    }

    fn on_outcome(&mut self, outcome: Outcome) {
        let was_returned = self.running.as_ref().is_some_and(|running| running.was_returned);
        let (stop, reason) = match outcome {
            Outcome::Done => return self.finish(Ok(StopReason::EndTurn)),
            Outcome::Cancelled => return self.finish(Ok(StopReason::Cancelled)),
            Outcome::Failed(cause) => return self.finish(Err(failure(cause))),
            // `refusal` would tell the editor that the message is gone, and Neo keeps this one.
            Outcome::Refused(reason) => {
                return self.finish(Err(failure(format!("the model declined: {reason}"))));
            }
            Outcome::Halted(reason) if was_returned => (StopReason::Refusal, reason),
            // The protocol has this one word for every limit, and `end_turn` would claim success.
            Outcome::Halted(reason) => (StopReason::MaxTurnRequests, reason),
        };
        self.thread.note(format!("Stopped: {reason}"));
        self.finish(Ok(stop));
    }

    fn finish(&mut self, stop: Result<StopReason>) {
        let Some(Running { responder, is_cancelled, .. }) = self.running.take() else { return };
        self.questions = Questions::default();
        self.thread.end_turn();
        // The protocol wants this answer to a cancel, whatever else happened.
        let stop = if is_cancelled { Ok(StopReason::Cancelled) } else { stop };
        reply(responder, stop.map(PromptResponse::new));
    }
}
