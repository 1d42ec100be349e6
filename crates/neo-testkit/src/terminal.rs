//! Driving a program through a pseudo-terminal, and reading what it draws off an emulated screen.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

const SCROLLBACK: usize = 20_000;
const DEADLINE: Duration = Duration::from_secs(30);

/// A terminal's screen and scrollback. It does not wrap anew when its width changes.
pub struct Emulator {
    parser: vt100::Parser,
    received: Vec<u8>,
}

impl Emulator {
    /// An empty screen.
    pub fn new(columns: u16, rows: u16) -> Self {
        let parser = vt100::Parser::new(nonzero(rows), nonzero(columns), SCROLLBACK);
        Self { parser, received: Vec::new() }
    }

    /// Takes a program's output.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.parser.process(bytes);
        self.received.extend(bytes);
    }

    /// Changes the size of the screen.
    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.parser.screen_mut().set_size(nonzero(rows), nonzero(columns));
    }

    /// All the output so far, escape sequences included.
    pub fn received(&self) -> String {
        String::from_utf8_lossy(&self.received).into_owned()
    }

    /// The rows on show.
    pub fn screen(&self) -> String {
        let rows: Vec<String> = self.parser.screen().rows(0, u16::MAX).collect();
        rows.iter().map(|row| row.trim_end()).collect::<Vec<_>>().join("\n").trim_end().into()
    }

    /// The scrollback and the screen as a user would copy them: a line that the terminal wrapped
    /// is whole.
    pub fn text(&self) -> String {
        let mut screen = self.parser.screen().clone();
        let (height, mut text) = (screen.size().0.get(), String::new());
        for back in (0..=screen.scrollback_len()).rev() {
            screen.set_scrollback(back);
            for (index, row) in
                (0..if back == 0 { height } else { 1 }).zip(screen.rows(0, u16::MAX))
            {
                text.push_str(&row);
                text.extend((!screen.row_wrapped(index)).then_some('\n'));
            }
        }
        text.trim_end().into()
    }

    /// The cursor's column and row, if it shows.
    pub fn cursor(&self) -> Option<(u16, u16)> {
        let screen = self.parser.screen();
        let (row, column) = screen.cursor_position();
        (!screen.hide_cursor()).then_some((column, row))
    }

    /// Whether the alternate screen is on show.
    pub fn is_alternate(&self) -> bool {
        self.parser.screen().alternate_screen()
    }

    /// Whether the output so far stops at the end of a synchronised update, and not inside one.
    fn is_between_frames(&self) -> bool {
        let last = self.received.windows(8).rev().find(|bytes| bytes.starts_with(b"\x1b[?2026"));
        last.is_none_or(|bytes| bytes.ends_with(b"l"))
    }

    fn has_default_modes(&self) -> bool {
        let (screen, received) = (self.parser.screen(), self.received());
        let is_undone = |set: &str, reset: &str| {
            received.matches(set).count() == received.matches(reset).count()
        };
        !(screen.hide_cursor() || screen.bracketed_paste() || screen.alternate_screen())
            && is_undone("\x1b[>1u", "\x1b[<u")
            && is_undone("\x1b[?1004h", "\x1b[?1004l")
    }
}

/// A program in a pseudo-terminal. It is killed on drop.
pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    line: Option<Line>,
    emulator: Arc<Mutex<Emulator>>,
    /// The line's settings before the program started.
    settings: String,
}

/// Our end of the pseudo-terminal.
struct Line {
    master: Box<dyn MasterPty + Send>,
    writer: Box<dyn Write + Send>,
    reader: JoinHandle<()>,
    is_closing: Arc<AtomicBool>,
}

impl Terminal {
    /// Starts `command` with its arguments, its folder, and only the variables set on it.
    pub fn spawn(command: &Command, columns: u16, rows: u16) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        for (name, value) in command.get_envs() {
            value.into_iter().for_each(|value| builder.env(name, value));
        }
        command.get_current_dir().into_iter().for_each(|folder| builder.cwd(folder));

        let pair = portable_pty::native_pty_system().openpty(size(columns, rows)).unwrap();
        let settings = settings(&*pair.master);
        let child = pair.slave.spawn_command(builder).unwrap();
        let emulator = Arc::new(Mutex::new(Emulator::new(columns, rows)));
        let is_closing = Arc::new(AtomicBool::new(false));
        let mut output = pair.master.try_clone_reader().unwrap();
        let (screen, closing) = (emulator.clone(), is_closing.clone());
        let reader = thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = output.read(&mut buffer)
                && !closing.load(Ordering::SeqCst)
            {
                screen.lock().unwrap_or_else(PoisonError::into_inner).feed(&buffer[..length]);
            }
        });
        let writer = pair.master.take_writer().unwrap();
        let line = Line { master: pair.master, writer, reader, is_closing };
        Self { child, line: Some(line), emulator, settings }
    }

    /// Sends `keys` as the terminal would, such as `\r` for enter.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.line.as_mut().unwrap().writer.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Sends `text` as a bracketed paste.
    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{text}\x1b[201~"))
    }

    /// Changes the size of the window.
    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.emulator().resize(columns, rows);
        self.line.as_ref().unwrap().master.resize(size(columns, rows)).unwrap();
        self
    }

    /// The screen. The program's output waits while this is held.
    pub fn emulator(&self) -> MutexGuard<'_, Emulator> {
        self.emulator.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until `text` is on the screen.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |emulator| emulator.screen().contains(text))
    }

    /// Waits until a whole frame meets `condition`, which `what` describes.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, condition: impl Fn(&Emulator) -> bool) -> &mut Self {
        let is_met = |emulator: &Emulator| emulator.is_between_frames() && condition(emulator);
        let came = poll(|| is_met(&self.emulator()).then_some(()));
        assert!(came.is_some(), "never saw {what:?} in:\n{}", self.emulator().screen());
        self
    }

    /// The program's process id.
    pub fn id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Sends the program a signal, such as `TERM`.
    pub fn signal(&mut self, name: &str) -> &mut Self {
        shell(&format!("kill -s {name} {}", self.id()));
        self
    }

    /// Closes the terminal, as when its window is closed.
    pub fn hang_up(&mut self) -> &mut Self {
        let Line { master, writer, reader, is_closing } = self.line.take().unwrap();
        is_closing.store(true, Ordering::SeqCst);
        // The reader holds the line open until one more byte wakes it.
        shell(&format!("echo > {}", master.tty_name().unwrap().display()));
        reader.join().unwrap();
        drop((writer, master));
        self
    }

    /// Waits for the program to end and its output to arrive, and gives its exit code.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> u32 {
        let status = poll(|| self.child.try_wait().unwrap());
        let status =
            status.unwrap_or_else(|| panic!("still running:\n{}", self.emulator().screen()));
        poll(|| self.line.as_ref().is_none_or(|line| line.reader.is_finished()).then_some(()));
        status.exit_code()
    }

    /// Whether the program has changed the line's settings, as it does before it reads keys.
    pub fn is_raw(&self) -> bool {
        settings(&*self.line.as_ref().unwrap().master) != self.settings
    }

    /// Whether raw mode, the cursor, paste mode and the keyboard protocol are as they were found.
    pub fn is_restored(&self) -> bool {
        !self.is_raw() && self.emulator().has_default_modes()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.child.kill().ok();
            self.child.wait().ok();
        }
    }
}

/// Tries `attempt` until it gives something, or a generous deadline has passed.
pub fn poll<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    while started.elapsed() < DEADLINE {
        if let Some(found) = attempt() {
            return Some(found);
        }
        thread::sleep(Duration::from_millis(5));
    }
    None
}

fn settings(master: &dyn MasterPty) -> String {
    let termios = master.get_termios().unwrap();
    format!("{:?}", (termios.input_flags, termios.output_flags, termios.local_flags))
}

fn shell(line: &str) {
    assert!(Command::new("sh").args(["-c", line]).status().unwrap().success(), "{line}");
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

fn nonzero(length: u16) -> NonZeroU16 {
    NonZeroU16::new(length).unwrap()
}
