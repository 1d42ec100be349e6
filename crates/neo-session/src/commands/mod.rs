//! The slash commands for sessions and undo.

mod rewind;
mod sessions;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use neo_core::{Agent, BoxError, Response, SlashCommand, SlashContext, SlashSpec, async_trait};

use crate::{Sessions, Summary, Target, Undo};

/// Gives an agent the model and effort of the session that it is switching to. The switch goes
/// ahead in spite of an error, which is shown as a warning.
pub type OnResume = Arc<dyn Fn(&Summary, &mut Agent) -> Result<(), BoxError> + Send + Sync>;

/// `/sessions`, `/clear`, `/export`, `/undo`, `/rewind`, `/redo` and `/diff`, for an agent that
/// works in `cwd` and has `undo` and its session attached.
pub fn commands(
    sessions: &Sessions,
    undo: &Undo,
    cwd: &Path,
    on_resume: OnResume,
) -> Vec<Arc<dyn SlashCommand>> {
    let chat = Chat { sessions: sessions.clone(), undo: undo.clone(), cwd: cwd.into(), on_resume };
    let command = |kind| Arc::new(Command { kind, chat: chat.clone() }) as Arc<dyn SlashCommand>;
    use Kind::{Clear, Diff, Export, Redo, Rewind};
    [Kind::Sessions, Clear, Export, Kind::Undo, Rewind, Redo, Diff].map(command).into()
}

/// What the commands work with.
#[derive(Clone)]
struct Chat {
    sessions: Sessions,
    undo: Undo,
    cwd: PathBuf,
    on_resume: OnResume,
}

#[derive(Clone, Copy)]
enum Kind {
    Sessions,
    Clear,
    Export,
    Undo,
    Rewind,
    Redo,
    Diff,
}

struct Command {
    kind: Kind,
    chat: Chat,
}

#[async_trait]
impl SlashCommand for Command {
    fn spec(&self) -> SlashSpec {
        let (name, args, description) = match self.kind {
            Kind::Sessions => ("sessions", "[id]", "Switch to an earlier conversation"),
            Kind::Clear => ("clear", "", "Start the conversation afresh"),
            Kind::Export => ("export", "[file]", "Save the conversation as Markdown"),
            Kind::Undo => ("undo", "[both|files|chat]", "Take back the last turn"),
            Kind::Rewind => ("rewind", "", "Go back to before an earlier message"),
            Kind::Redo => ("redo", "", "Take back the last undo, rewind or clear"),
            Kind::Diff => ("diff", "[all]", "Show the latest changes to files"),
        };
        SlashSpec::new(name, args, description)
    }

    async fn run(&self, args: &str, context: SlashContext<'_>) -> Result<Response, BoxError> {
        let chat = &self.chat;
        match (self.kind, args) {
            (Kind::Sessions, "" | "all") => chat.browse(args == "all", context).await,
            (Kind::Sessions, id) => chat.switch(id, context).await,
            (Kind::Clear, _) => chat.clear(context).await,
            (Kind::Export, file) => chat.export(file).await,
            (Kind::Undo, "") => chat.offer_turns(1, context).await,
            (Kind::Undo, scope) => chat.go_back(Target::LastTurn, scope, context).await,
            (Kind::Rewind, "") => chat.offer_turns(usize::MAX, context).await,
            (Kind::Rewind, args) => {
                let (turn, scope) = args.split_once(' ').unwrap_or((args, "both"));
                let turn = turn.parse().map_err(|_| "run /rewind by itself, and pick a message")?;
                chat.go_back(Target::Turn(turn), scope, context).await
            }
            (Kind::Redo, _) => chat.go_back(Target::Redo, "both", context).await,
            (Kind::Diff, span) => chat.diff(span).await,
        }
    }
}

/// How long ago, such as `12m`.
fn age(then: Timestamp) -> String {
    match Timestamp::now().duration_since(then).as_mins() {
        ..1 => "now".into(),
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..1440 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 1440),
    }
}
