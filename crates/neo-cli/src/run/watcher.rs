//! Following a run's events to its end.

use neo_core::{Answer, Client, Command, Event, Response};
use neo_permissions::Redactor;

use super::progress;
use super::report::Report;
use super::stop::{GRACE, Stop};
use crate::Output;
use crate::printer::Printer;

/// The front end of a run.
pub(super) struct Watcher<'a> {
    pub(super) report: &'a mut Report,
    /// Where events go with `--stream-json`.
    pub(super) stream: Option<&'a Printer>,
    pub(super) stderr: &'a mut Output,
    pub(super) redactor: &'a Redactor,
}

impl Watcher<'_> {
    pub(super) async fn follow(&mut self, client: &mut Client, prompt: String, stop: &mut Stop) {
        let reason = tokio::select! {
            ended = self.converse(client, prompt) => match ended {
                Ok(()) => return,
                Err(reason) => reason.into(),
            },
            reason = stop.wait() => reason,
        };
        self.report.fail(reason);
        self.stream = self.stream.filter(|stream| stream.is_read());
        client.send(Command::Cancel);
        tokio::time::timeout(GRACE, self.until_the_turn_ends(client)).await.ok();
    }

    /// A prompt that starts with a phase or a skill runs as that command; any other is sent as it is.
    async fn converse(&mut self, client: &mut Client, prompt: String) -> Result<(), &'static str> {
        let mut command = Command::Prompt(prompt.as_str().into());
        if let Some((name, args)) = neo_core::split_slash(&prompt) {
            while let Some(event) = client.next_event().await {
                self.take_in(&event)?;
                if let Event::Commands { commands } = event {
                    if commands.iter().any(|spec| spec.name == name) {
                        command = Command::Slash { name: name.into(), args: args.into() };
                    }
                    break;
                }
            }
        }
        client.send(command);
        self.until_the_turn_ends(client).await
    }

    async fn until_the_turn_ends(&mut self, client: &mut Client) -> Result<(), &'static str> {
        loop {
            let event = client.next_event().await.ok_or("the agent ended unexpectedly")?;
            let taken = self.take_in(&event);
            match event {
                Event::Question(question) => {
                    client.send(Command::Answer { id: question.id, answer: Answer::No })
                }
                Event::Response { response: Response::Error(error) } => {
                    self.report.fail(error);
                    return Ok(());
                }
                Event::TurnEnded(_) => return Ok(()),
                _ => taken?,
            }
        }
    }

    fn take_in(&mut self, event: &Event) -> Result<(), &'static str> {
        self.report.take_in(event);
        let activity = || self.stderr.is_terminal.then(|| progress::activity(event)).flatten();
        if let Some(line) = progress::problem(event).or_else(activity) {
            self.stderr.tell(self.redactor.redact(&line));
        }
        let is_for_people = matches!(
            event,
            Event::History { .. } | Event::Commands { .. } | Event::ErrorResponse { .. }
        );
        if let Some(stream) = self.stream.filter(|_| !is_for_people)
            && let Ok(line) = serde_json::to_string(event)
        {
            stream.print(self.redactor.redact(&line).into());
            if !stream.is_read() {
                return Err("standard output was closed");
            }
        }
        Ok(())
    }
}
