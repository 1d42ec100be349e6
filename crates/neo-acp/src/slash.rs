//! Slash commands in an editor, and the modes that one of them sets.

use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, SessionMode,
    SessionModeState, SessionUpdate, UnstructuredCommandInput,
};
use neo_core::text::{code_block, code_span};
use neo_core::{Choice, Command, Diff, Menu, Prompt, Response, SlashSpec, split_slash};

use crate::editor::invalid;

/// It would put another conversation under the id that the editor knows.
const SWITCHES_SESSION: &str = "sessions";

pub(crate) fn offer(commands: &[SlashSpec]) -> SessionUpdate {
    let describe = |SlashSpec { name, args, description }: &SlashSpec| {
        let input = AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(args));
        AvailableCommand::new(name, description).input((!args.is_empty()).then_some(input))
    };
    let offered = commands.iter().filter(|spec| spec.name != SWITCHES_SESSION).map(describe);
    SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(offered.collect()))
}

/// A prompt that starts with one of `commands` runs it. Any other is sent as it is.
pub(crate) fn command_for(prompt: Prompt, commands: &[SlashSpec]) -> Result<Command> {
    match split_slash(&prompt.text).filter(|(name, _)| commands.iter().any(|it| it.name == *name)) {
        None => Ok(Command::Prompt(prompt)),
        Some((SWITCHES_SESSION, _)) => {
            Err(invalid("open another session from the editor's own history"))
        }
        Some((name, _)) if !prompt.images.is_empty() => {
            Err(invalid(format!("/{name} takes no images; send them in a message of their own")))
        }
        Some((name, args)) => Ok(Command::Slash { name: name.into(), args: args.into() }),
    }
}

/// Switches to the mode `name`. With no name, the answer is a menu of the modes.
pub(crate) fn mode(name: &str) -> Command {
    Command::Slash { name: "permissions".into(), args: name.into() }
}

pub(crate) fn modes(response: Response) -> Option<SessionModeState> {
    let Response::Menu(Menu { choices, .. }) = response else { return None };
    let current = choices.iter().find(|choice| choice.current)?.label.clone();
    let mode =
        |Choice { label, detail, .. }| SessionMode::new(label.clone(), label).description(detail);
    Some(SessionModeState::new(current, choices.into_iter().map(mode).collect()))
}

/// An editor has no menus to lend, so each choice is shown with the command that makes it.
pub(crate) fn markdown(response: Response) -> String {
    match response {
        Response::Text(text) | Response::Error(text) => plain(text),
        Response::Menu(Menu { title, choices, .. }) => {
            choices.iter().fold(format!("{title}:\n"), |list, choice| list + "\n" + &item(choice))
        }
        Response::Diffs(diffs) => {
            let show = |Diff { path, hunks, .. }| {
                format!("{}\n{}", code_span(&path), code_block("diff", &hunks))
            };
            diffs.into_iter().map(show).collect::<Vec<_>>().join("\n\n")
        }
        Response::Draft(prompt) | Response::Prompt(prompt) => {
            format!("Your message, to edit and send:\n{}", code_block("", prompt.as_typed()))
        }
    }
}

/// Text of several lines is laid out for a terminal, which Markdown would undo.
pub(crate) fn plain(text: String) -> String {
    if text.trim_end().contains('\n') { code_block("", &text) } else { text }
}

fn item(Choice { label, detail, current, command, summary, .. }: &Choice) -> String {
    let command_text = code_span(command);
    let label = if command.ends_with(label) { "" } else { label };
    let parts =
        [command_text.as_str(), label, detail, summary, if *current { "in use" } else { "" }];
    format!(
        "- {}",
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
    )
}
