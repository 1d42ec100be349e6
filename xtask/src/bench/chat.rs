//! An agent's chat in a pseudo-terminal, watched closely enough to time it.

use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::ensure;
use neo_testkit::MockServer;
use neo_testkit::terminal::Terminal;

use super::stage::Stage;

/// Some agents wait for these answers, which any real terminal gives.
const ANSWERS: [(&str, &str); 4] = [
    ("\x1b[6n", "\x1b[1;1R"),
    ("\x1b]10;?", "\x1b]10;rgb:ffff/ffff/ffff\x1b\\"),
    ("\x1b]11;?", "\x1b]11;rgb:0000/0000/0000\x1b\\"),
    ("\x1b[c", "\x1b[?62;22c"),
];
const DRAFT: &str = "qzj";
const PATIENCE: Duration = Duration::from_secs(45);

pub(super) struct Chat {
    pub(super) terminal: Terminal,
    /// From the start until typed text showed.
    pub(super) ready: Duration,
    answered: usize,
}

impl Chat {
    /// Opens a chat and types a short draft.
    pub(super) fn open(
        stage: &Stage,
        server: &MockServer,
        args: &[String],
    ) -> anyhow::Result<Self> {
        let mut command = stage.agent.command(&stage.project, server);
        let terminal = Terminal::spawn(command.args(args), 120, 40);
        // The fork must first shed this process's memory, which grows from scene to scene.
        let name = |process: &str| fs::read(format!("/proc/{process}/comm")).ok();
        let (ours, theirs, forked) = (name("self"), terminal.id().to_string(), Instant::now());
        while name(&theirs) == ours && forked.elapsed() < PATIENCE {
            thread::yield_now();
        }
        let started = Instant::now();
        let mut chat = Self { terminal, ready: Duration::ZERO, answered: 0 };
        chat.watch(PATIENCE, Terminal::is_raw);
        // Some agents throw away what is typed too early.
        while !chat.press(DRAFT).watch(Duration::from_millis(100), shows(DRAFT)) {
            ensure!(started.elapsed() < PATIENCE, "typed text never showed");
        }
        chat.ready = started.elapsed();
        Ok(chat)
    }

    /// The time from pressing `keys` until `text` shows.
    pub(super) fn time(&mut self, keys: &str, text: &str) -> anyhow::Result<Duration> {
        ensure!(!shows(text)(&self.terminal), "{text:?} showed too early");
        let started = Instant::now();
        let came = self.press(keys).watch(PATIENCE, shows(text));
        ensure!(came, "{text:?} never showed:\n{}", self.terminal.emulator().screen());
        Ok(started.elapsed())
    }

    pub(super) fn rest(&mut self, length: Duration) {
        self.watch(length, |_| false);
    }

    pub(super) fn press(&mut self, keys: &str) -> &mut Self {
        self.terminal.press(keys);
        self
    }

    fn watch(&mut self, limit: Duration, condition: impl Fn(&Terminal) -> bool) -> bool {
        let started = Instant::now();
        while !condition(&self.terminal) {
            if started.elapsed() > limit {
                return false;
            }
            self.answer_queries();
            // Looks often at first, and then seldom enough to leave the agent the machine.
            thread::sleep((started.elapsed() / 50).min(Duration::from_millis(50)));
        }
        true
    }

    fn answer_queries(&mut self) {
        let received = self.terminal.emulator().received();
        let fresh = &received[received.floor_char_boundary(self.answered)..];
        self.answered = received.len();
        for (query, answer) in ANSWERS {
            self.terminal.press(&answer.repeat(fresh.matches(query).count()));
        }
    }
}

fn shows(text: &str) -> impl Fn(&Terminal) -> bool {
    move |terminal| terminal.emulator().screen().contains(text)
}
