//! Slash commands: the few that are the chat's own, and the answers to all others.

use neo_core::text::{count, one_line};
use neo_core::{Choice, Command, Menu, Response, split_slash};
use tokio::time::Instant;

use super::{App, Effect};
use crate::pager::Pager;
use crate::picker::{MenuAction, MenuView};
use crate::record::{self, Entry};
use crate::rows::Line;
use crate::theme::{PLAIN, plain};
use crate::turn::Activity;
use crate::{help, markdown};

/// The slash commands that the chat answers itself. One of the agent's with such a name never runs.
pub const OWN_COMMANDS: [&str; 4] = ["help", "copy", "quit", "exit"];

/// A command that the engine has yet to answer.
pub struct Pending {
    asked: Asked,
    pub since: Instant,
    pub activity: Option<Activity>,
}

/// How a command came to be run, which decides how its answer is shown.
pub enum Asked {
    /// The user typed this line.
    Typed(String),
    /// From a key or from this menu, which comes back after a look at some diffs.
    Chosen(Option<Box<MenuView>>),
    /// For another variant of the open menu.
    Tab,
    /// From shift+tab.
    Mode,
}

impl App {
    pub(super) fn run(&mut self, line: &str, asked: Asked) {
        let (name, args) = split_slash(line).unwrap_or_default();
        self.completion.used(name);
        match name {
            "" | "help" => self.help(),
            "copy" => self.copy(args),
            "quit" | "exit" => self.begin_quit(),
            _ => self.ask(line, asked),
        }
    }

    pub(super) fn ask(&mut self, line: &str, asked: Asked) {
        let (name, args) = split_slash(line).unwrap_or_default();
        self.asked.push_back(Pending { asked, since: Instant::now(), activity: None });
        self.engine.send(Command::Slash { name: name.into(), args: args.into() });
    }

    pub(super) fn cycle_mode(&mut self) {
        let next = match self.footer.indicator("mode") {
            Some("ask") => "auto",
            Some("auto") => "readonly",
            _ => "ask",
        };
        self.ask(&format!("/permissions {next}"), Asked::Mode);
    }

    pub(super) fn on_menu(&mut self, action: MenuAction) {
        match action {
            MenuAction::Close => self.menu = None,
            MenuAction::Switch(command) => self.ask(&command, Asked::Tab),
            MenuAction::Choose(command) => {
                let menu = self.menu.take().map(Box::new);
                self.run(&command, Asked::Chosen(menu));
            }
        }
    }

    pub(super) fn on_response(&mut self, response: Response) {
        let asked = self.asked.pop_front().map_or(Asked::Chosen(None), |pending| pending.asked);
        if self.turn.is_none() {
            self.close_questions(|_| true);
        }
        self.completion.forget_files();
        if let (Asked::Typed(line), Response::Text(text) | Response::Error(text)) =
            (&asked, &response)
            && !text.is_empty()
        {
            self.record.add(Entry::Command(line.clone()));
        }
        match (response, asked) {
            (Response::Text(text), _) if text.is_empty() => {}
            (Response::Text(text), Asked::Mode) => self.footer.flash(text),
            (Response::Text(text), _) => self.say(&text),
            (Response::Error(error), _) => self.fail(&error),
            (Response::Menu(_), Asked::Tab) if self.menu.is_none() => {}
            (Response::Menu(menu), asked) => {
                let previous = self.menu.take().filter(|_| matches!(asked, Asked::Tab));
                self.menu = Some(MenuView::new(menu, previous));
            }
            (Response::Diffs(diffs), asked) => {
                if let Asked::Chosen(Some(menu)) = asked {
                    self.menu = Some(*menu);
                }
                if diffs.is_empty() {
                    return self.footer.flash("No files changed");
                }
                self.pager =
                    Some(Pager::on(diffs.into_iter().map(Entry::Diff).collect(), self.size));
            }
            (Response::Draft(prompt), _) => self.take_back(vec![prompt]),
            (Response::Prompt(prompt), _) if self.turn.is_some() => {
                self.outbox.steering.push(prompt.as_typed().into());
            }
            (Response::Prompt(_), _) => {}
        }
    }

    pub(super) fn say(&mut self, text: &str) {
        self.record.add(Entry::apart(plain(""), record::lines(text, PLAIN)));
    }

    fn help(&mut self) {
        let width = self.size.width;
        let commands = help::commands(self.completion.commands(), width);
        self.record.add(Entry::Command("/help".into()));
        self.record.add(Entry::apart(
            plain(""),
            [commands, vec![Line::default()], help::keys(width)].concat(),
        ));
    }

    /// `which` is 0 for the whole reply, or the number of one of its code blocks.
    fn copy(&mut self, which: &str) {
        let Some(reply) = self.record.last_reply() else {
            return self.footer.flash("There is no reply to copy yet");
        };
        let whole = ("whole reply".to_owned(), reply.trim().to_owned());
        let code = markdown::code_blocks(&reply).into_iter().map(|(language, code)| {
            (format!("{language} code").trim().to_owned(), code.trim_end_matches('\n').to_owned())
        });
        let parts: Vec<(String, String)> = [whole].into_iter().chain(code).collect();
        let size = |text: &str| count(text.lines().count(), "line", "lines");
        let index = which.parse().ok().or((parts.len() == 1).then_some(0_usize));
        if let Some((_, text)) = index.and_then(|index| parts.get(index)) {
            self.footer.flash(format!("Copied {}", size(text)));
            return self.effects.push(Effect::Copy(text.clone()));
        }
        let choice = |(index, (name, text)): (usize, &(String, String))| Choice {
            label: name.clone(),
            detail: format!("{} · {}", size(text), one_line(text, 80)),
            command: format!("/copy {index}"),
            ..Choice::default()
        };
        let choices = parts.iter().enumerate().map(choice).collect();
        let menu = Menu { title: "Copy".into(), action: "copy".into(), choices, ..Menu::default() };
        self.menu = Some(MenuView::new(menu, None));
    }
}
