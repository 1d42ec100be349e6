//! The chat as a state machine: events and input in, commands and frames out.
//!
//! Each part of the screen owns its state. This module only decides which part hears what.

mod commands;
mod events;
mod input;
mod quit;
mod send;
mod view;

use std::collections::VecDeque;
use std::path::Path;

use neo_core::{Commands, Prompt};
use tokio::time::Instant;

pub use self::commands::OWN_COMMANDS;
use self::commands::Pending;
use self::input::Chord;
use self::quit::Quit;
use crate::approval::Approvals;
use crate::composer::Composer;
use crate::composer::history::History;
use crate::footer::Footer;
use crate::pager::Pager;
use crate::picker::{Completion, MenuView};
use crate::record::{Detail, Entry, Record};
use crate::rows::{self, Line, line};
use crate::steps::Steps;
use crate::terminal::Size;
use crate::theme::{ACCENT, ATTENTION, BAD, PLAIN, quiet, span, strong};
use crate::turn::Turn;
use crate::{Options, help, spinner};

/// What the chat needs of the terminal, beyond frames.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Title(String),
    Ring,
    Copy(String),
    Clear,
    Suspend,
    /// Have the user edit this text, and hand it to [`App::edited`].
    Edit(String),
    /// Leave now, without waiting for the engine.
    Abandon,
}

pub struct App {
    options: Options,
    engine: Commands,
    size: Size,
    pub effects: Vec<Effect>,

    record: Record,
    turn: Option<Turn>,
    steps: Steps,
    approvals: Approvals,
    composer: Composer,
    history: History,
    pub completion: Completion,
    menu: Option<MenuView>,
    pager: Option<Pager>,
    shows_keys: bool,
    footer: Footer,

    outbox: Outbox,
    asked: VecDeque<Pending>,
    chord: Option<Chord>,
    quit: Quit,
    window: Window,
}

/// Messages on their way to the model.
#[derive(Default)]
struct Outbox {
    /// Sent during a turn, and not seen by the model yet.
    steering: Vec<String>,
    /// Held until the turn has succeeded.
    queued: Option<Prompt>,
    /// Whether an empty message carries on a turn that failed.
    can_retry: bool,
    /// Whether the engine has been told that a message is being typed.
    is_warm: bool,
}

#[derive(Default)]
struct Window {
    title: String,
    is_unfocused: bool,
    has_worked: bool,
}

impl App {
    pub fn new(options: Options, engine: Commands, size: Size) -> Self {
        let detail = if options.verbose { Detail::Verbose } else { Detail::Brief };
        let mut app = Self {
            engine,
            size,
            effects: Vec::new(),
            record: Record::new(detail, size.width),
            turn: None,
            steps: Steps::default(),
            approvals: Approvals::default(),
            composer: Composer::default(),
            history: History::new(options.history_file.clone()),
            completion: Completion::default(),
            menu: None,
            pager: None,
            shows_keys: false,
            footer: Footer::new(&options.cwd),
            outbox: Outbox::default(),
            asked: VecDeque::new(),
            chord: None,
            quit: Quit::default(),
            window: Window::default(),
            options,
        };
        app.completion.set_commands(help::own_commands().into());
        app.record.print(opening(&app.options, size.width));
        std::mem::take(&mut app.options.warnings).iter().for_each(|text| app.warn(text));
        app
    }

    pub fn resize(&mut self, size: Size) {
        (self.size, self.record.width) = (size, size.width);
    }

    /// When the screen next changes by itself. With nothing going on, that is never.
    pub fn deadline(&self) -> Option<Instant> {
        let moves = |turn: &Turn| turn.moves_without(&self.approvals.askers());
        let spins = self.pager.is_none()
            && (self.approvals.current().is_none() || self.turn.as_ref().is_some_and(moves));
        let tick = self.busy_since().filter(|_| spins).map(|since| {
            let ticks = since.elapsed().as_millis() / spinner::TICK.as_millis() + 1;
            since + spinner::TICK * u32::try_from(ticks).unwrap_or(u32::MAX)
        });
        [tick, self.footer.deadline(), self.approvals.guard.deadline()].into_iter().flatten().min()
    }

    /// Whether the model is writing for the user, and nothing else is under way.
    pub fn is_only_streaming(&self) -> bool {
        let is_waiting = !self.asked.is_empty() || self.completion.is_open();
        !is_waiting && self.turn.as_ref().is_some_and(Turn::is_only_streaming)
    }

    fn busy_since(&self) -> Option<Instant> {
        self.turn
            .as_ref()
            .map(|turn| turn.started)
            .or(self.asked.front().map(|pending| pending.since))
    }

    fn warn(&mut self, text: &str) {
        self.record.add(warning(text));
    }

    fn fail(&mut self, text: &str) {
        self.record.add(Entry::apart(span("✗ ", BAD), crate::record::lines(text, PLAIN)));
    }

    fn ring_if_away(&mut self) {
        self.effects.extend(self.window.is_unfocused.then_some(Effect::Ring));
    }
}

fn warning(text: &str) -> Entry {
    Entry::aside(span("! ", ATTENTION), text, PLAIN)
}

fn opening(options: &Options, width: usize) -> Vec<Line> {
    let below_home = options.home.as_ref().and_then(|home| options.cwd.strip_prefix(home).ok());
    let place = below_home.map_or_else(|| options.cwd.clone(), |below| Path::new("~").join(below));
    let name = format!("Neo {}", options.version);
    let place = place.components().as_path().to_string_lossy();
    let place = rows::shorten(&place, width.saturating_sub(name.len() + 5).max(8));
    let loaded = (!options.loaded.is_empty()).then(|| quiet(options.loaded.join(" · ")).into());
    let lines = [line([strong(name), quiet(format!(" · {place}"))])].into_iter().chain(loaded);
    rows::panel(ACCENT, lines.flat_map(|line| rows::wrap(line, width.saturating_sub(2))))
}
