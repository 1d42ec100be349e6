//! `/undo`, `/rewind`, `/redo` and `/diff`.

use neo_core::text::{count, one_line};
use neo_core::{
    Answer, BoxError, Choice, Menu, Preview, Question, Response, Shortcut, SlashContext,
};
use neo_workspace::threads::blocking;

use super::{Chat, age};
use crate::history::History;
use crate::undo::{Net, diffs, some_of, tally};
use crate::{Conflicts, Error, Scope, Target};

impl Chat {
    /// A menu of the latest `most` turns, each with what going back to before it would do.
    pub(super) async fn offer_turns(
        &self,
        most: usize,
        mut context: SlashContext<'_>,
    ) -> Result<Response, BoxError> {
        context.agent()?;
        let choices =
            self.with_history(move |chat, history| chat.turn_choices(history, most)).await?;
        if choices.is_empty() {
            return Err(Error::NothingToUndo.into());
        }
        let (title, action) = ("Rewind to before".into(), "files and chat".into());
        Ok(Response::Menu(Menu { title, action, choices, ..Menu::default() }))
    }

    fn turn_choices(&self, history: &History, most: usize) -> Vec<Choice> {
        let (mut net, mut end) = (Net::default(), history.changes.len());
        let turns = history.turns().take(most).zip(1..);
        let choices = turns.map(|((placed, prompt), dropped)| {
            let (id, start) = (placed.node.id, placed.before.changes.min(end));
            let own = &history.changes[start..std::mem::replace(&mut end, start)];
            net.prepend(own, &self.undo.snapshots.root);
            let shortcut =
                |key, label: &str, command| Shortcut { key, label: label.into(), command };
            let own = Net::of(own, &self.undo.snapshots.root);
            Choice {
                label: format!("{:<5} {}", age(placed.node.at), one_line(prompt.as_typed(), 60)),
                detail: tally(own.changes()).unwrap_or_default(),
                command: format!("/rewind {id} both"),
                summary: consequences(&net, dropped),
                shortcuts: vec![
                    shortcut('f', "files only", format!("/rewind {id} files")),
                    shortcut('c', "chat only", format!("/rewind {id} chat")),
                    shortcut('p', "preview", format!("/diff {id}")),
                ],
                ..Choice::default()
            }
        });
        choices.collect()
    }

    pub(super) async fn go_back(
        &self,
        target: Target,
        scope: &str,
        mut context: SlashContext<'_>,
    ) -> Result<Response, BoxError> {
        let scope = match scope.trim() {
            "both" => Scope::Both,
            "files" => Scope::Files,
            "chat" => Scope::Chat,
            other => return Err(format!("`{other}` is not one of both, files and chat").into()),
        };
        let link = context.link.clone();
        let agent = context.agent()?;
        let undo = self.undo.clone();
        let plan = blocking(move || undo.plan(target)).await?;
        if scope == Scope::Files && plan.files().next().is_none() {
            plan.warnings.iter().for_each(|warning| link.warn(warning));
            return Ok(Response::Text("There are no files to restore.".into()));
        }

        let (changed, mut conflicts) = (plan.conflicts(), Conflicts::Keep);
        if scope != Scope::Chat && !changed.is_empty() {
            let question = Question {
                title: format!(
                    "Overwrite {} changed since?",
                    count(changed.len(), "file", "files")
                ),
                reason: Some("No keeps these as they are, and rewinds the rest.".into()),
                preview: Some(Preview::Text(changed.join("\n"))),
                ..Question::default()
            };
            if link.ask(question).await != Answer::No {
                conflicts = Conflicts::Overwrite;
            }
        }
        if link.is_cancelled() {
            return Ok(Response::Text("Nothing was changed.".into()));
        }

        let (undo, destination, prompt) =
            (self.undo.clone(), plan.destination(), plan.prompt.clone());
        let rewound = blocking(move || undo.rewind(plan, scope, conflicts)).await?;
        agent.set_conversation(rewound.conversation);
        link.inform(match (target, scope) {
            (Target::Redo, _) => "↷ Took back the last undo, rewind or clear".into(),
            (_, Scope::Files) => format!("↶ Files rewound to {destination}"),
            _ => format!("↶ Rewound to {destination}"),
        });
        rewound.warnings.iter().for_each(|warning| link.warn(warning));
        Ok(match prompt.filter(|_| scope != Scope::Files) {
            Some(mut prompt) => {
                prompt.text = prompt.typed.take().unwrap_or(prompt.text);
                Response::Draft(prompt)
            }
            None => Response::Text(String::new()),
        })
    }

    /// The changes of the latest turn that made any, of `all` turns, or since the turn of an id.
    pub(super) async fn diff(&self, span: &str) -> Result<Response, BoxError> {
        let span = span.to_owned();
        let found = self.with_history(move |chat, history| {
            let snapshots = &chat.undo.snapshots;
            let mut nets = history.turns().map(|(placed, _)| placed).filter_map(|placed| {
                let is_wanted = span.is_empty() || span == placed.node.id.to_string();
                is_wanted.then_some(placed.before.changes)
            });
            let net = |start: usize| Net::of(&history.changes[start..], &snapshots.root);
            let start = match span.as_str() {
                "all" => Some(history.first_changes()),
                "" => nets.find(|start| tally(net(*start).changes()).is_some()),
                _ => nets.next(),
            };
            start.map(|start| diffs(snapshots, &net(start))).unwrap_or_default()
        });
        Ok(match found.await? {
            none if none.is_empty() => Response::Text("No files were changed.".into()),
            diffs => Response::Diffs(diffs),
        })
    }

    async fn with_history<R: Send + 'static>(
        &self,
        read: impl FnOnce(&Self, &History) -> R + Send + 'static,
    ) -> Result<R, Error> {
        let chat = self.clone();
        blocking(move || {
            let history = chat.undo.history()?;
            Ok(read(&chat, &history))
        })
        .await
    }
}

fn consequences(net: &Net<'_>, dropped: usize) -> String {
    let files = net.changes().filter(|change| change.is_of_file());
    let paths: Vec<&str> = files.map(|change| change.path.as_str()).collect();
    let turns = count(dropped, "turn", "turns");
    let done = match paths.as_slice() {
        [] => format!("Drops {turns}."),
        paths => format!("Restores {} and drops {turns}.", some_of(paths, 3)),
    };
    match net.gaps.first() {
        Some(reason) => format!("{done} Undo is unavailable for some changes: {reason}."),
        None => format!("{done} Effects outside the project stay."),
    }
}
