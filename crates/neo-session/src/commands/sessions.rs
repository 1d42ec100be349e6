//! `/sessions`, `/clear` and `/export`.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use neo_core::text::count;
use neo_core::{BoxError, Choice, Conversation, Menu, Response, SlashContext, Store};
use neo_workspace::private;
use neo_workspace::threads::blocking;

use super::{Chat, age};
use crate::{Error, Listed, Resumed};

impl Chat {
    pub(super) async fn browse(
        &self,
        everywhere: bool,
        context: SlashContext<'_>,
    ) -> Result<Response, BoxError> {
        let sessions = self.sessions.clone();
        let listing = blocking(move || sessions.list()).await?;
        listing.skipped.iter().for_each(|error| context.link.warn(format!("Skipped: {error}")));
        let current = self.undo.session.id();
        let shown = listing.sessions.iter().filter(|it| everywhere || it.summary.cwd == self.cwd);
        let tab = |label: &str, command: &str, current| Choice {
            label: label.into(),
            command: command.into(),
            current,
            ..Choice::default()
        };
        Ok(Response::Menu(Menu {
            title: "Sessions".into(),
            action: "resume".into(),
            choices: shown.map(|listed| self.choice(listed, current.as_deref())).collect(),
            tabs: vec![
                tab("this folder", "/sessions", !everywhere),
                tab("all", "/sessions all", everywhere),
            ],
            ..Menu::default()
        }))
    }

    fn choice(&self, Listed { id, summary, .. }: &Listed, current: Option<&str>) -> Choice {
        let cwd = summary.cwd.display();
        let details = [
            (summary.turns > 0).then(|| count(summary.turns, "turn", "turns")),
            (summary.files > 0).then(|| count(summary.files, "file", "files")),
            (summary.cwd != self.cwd).then(|| cwd.to_string()),
        ];
        Choice {
            label: format!("{:<5} {}", age(summary.updated_at), summary.name()),
            detail: details.into_iter().flatten().collect::<Vec<_>>().join(" · "),
            current: current == Some(&id.to_string()),
            command: format!("/sessions {id}"),
            summary: match summary.last_reply.as_str() {
                "" => String::new(),
                reply => format!("last reply: {reply}"),
            },
            keywords: format!("{id} {cwd} {}", summary.origin.model),
            shortcuts: Vec::new(),
        }
    }

    pub(super) async fn switch(
        &self,
        typed: &str,
        mut context: SlashContext<'_>,
    ) -> Result<Response, BoxError> {
        let link = context.link.clone();
        let agent = context.agent()?;
        let (chat, typed, status) = (self.clone(), typed.to_owned(), agent.status());
        let agent_name = agent.next_epoch().agent;
        let switched = blocking(move || -> Result<_, BoxError> {
            let id = chat.sessions.find(&typed)?;
            if status.session_id == Some(id.to_string()) {
                return Ok(None);
            }
            let Resumed { session, conversation, summary, warning } = chat.sessions.open(&id)?;
            let next_step = format!("open it with: neo resume {id}");
            if summary.cwd != chat.cwd {
                return Err(format!("it belongs to {}; {next_step}", summary.cwd.display()).into());
            }
            if summary.agent != agent_name {
                return Err(format!("it uses another agent prompt; {next_step}").into());
            }
            chat.undo.session.remember(status);
            chat.undo.session.switch_to(session)?;
            Ok(Some((conversation, summary, warning)))
        });
        let Some((conversation, summary, warning)) = switched.await? else {
            return Ok(Response::Text("This is that session.".into()));
        };
        agent.set_conversation(conversation);
        let refusal = (self.on_resume)(&summary, agent).err().map(|error| error.to_string());
        warning.into_iter().chain(refusal).for_each(|warning| link.warn(warning));
        Ok(Response::Text(format!("Resumed \"{}\"", summary.name())))
    }

    pub(super) async fn clear(&self, mut context: SlashContext<'_>) -> Result<Response, BoxError> {
        let agent = context.agent()?;
        let undo = self.undo.clone();
        blocking(move || {
            undo.catch_up();
            undo.session.clear()
        })
        .await?;
        agent.set_conversation(Conversation::default());
        Ok(Response::Text("Cleared · /redo brings it back".into()))
    }

    /// Writes to `file`, which must be new, or else to a file of Neo's own.
    pub(super) async fn export(&self, file: &str) -> Result<Response, BoxError> {
        let id = self.undo.session.log().saved_id().cloned();
        let id = id.ok_or("there is nothing to export yet")?;
        let (sessions, chosen) =
            (self.sessions.clone(), (!file.is_empty()).then(|| self.cwd.join(file)));
        let written = blocking(move || -> Result<_, Error> {
            let markdown = sessions.export(&id)?;
            let own = sessions.folder().with_file_name("exports").join(format!("{id}.md"));
            let written = match &chosen {
                Some(path) => write_new(path, &markdown),
                None => private::replace(&own, markdown.as_bytes()),
            };
            let path = chosen.unwrap_or(own);
            written.map_err(Error::at(&path))?;
            Ok(path)
        });
        Ok(Response::Text(format!("Exported to {}", written.await?.display())))
    }
}

fn write_new(path: &Path, text: &str) -> io::Result<()> {
    File::options().write(true).create_new(true).mode(0o600).open(path)?.write_all(text.as_bytes())
}
