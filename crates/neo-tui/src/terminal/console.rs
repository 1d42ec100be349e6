//! This process's terminal, taken over for as long as a [`Console`] lives.

use std::io::{self, Write};
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, EventStream};
use crossterm::terminal;
use futures_util::stream::{SelectAll, StreamExt};

use super::{Frame, Screen, Size};
use crate::Look;

/// Saves the title, and asks for bracketed paste, focus reports and unambiguous keys. A terminal
/// ignores those that it does not know, so nothing waits for an answer.
const SET_MODES: &str = "\x1b[22;2t\x1b[?2004h\x1b[?1004h\x1b[>1u";
const RESET_MODES: &str = "\x1b[<u\x1b[?1004l\x1b[?2004l\x1b[23;2t";
const MAX_BURST: usize = 4096;

pub struct Console {
    pub screen: Screen,
    /// Holds the one stream of keys while the terminal is ours. A `SelectAll` polls it only when
    /// it has woken, where a bare `EventStream` would contend for a lock on every model token.
    input: SelectAll<EventStream>,
    is_taken: bool,
}

impl Console {
    pub fn open(look: Look, cwd: PathBuf) -> io::Result<Self> {
        let screen = Screen::new(look, cwd);
        let mut console = Self { screen, input: SelectAll::new(), is_taken: false };
        console.take()?;
        Ok(console)
    }

    pub fn take(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        self.is_taken = true;
        self.input.push(EventStream::new());
        send(SET_MODES)
    }

    /// Puts the terminal back as it was found, as far as it still listens.
    fn give_back(&mut self) {
        if std::mem::take(&mut self.is_taken) {
            self.input.clear();
            self.screen.release(self.size());
            send(&(self.screen.take_output() + RESET_MODES)).ok();
            terminal::disable_raw_mode().ok();
        }
    }

    /// Leaves the terminal to another program until it is [taken](Self::take) again. `note` shows
    /// meanwhile, for a program that opens a window of its own.
    pub fn lend(&mut self, note: &str) {
        self.give_back();
        send(note).ok();
    }

    /// Stops the process as ctrl+z would, and takes the terminal again once it is resumed.
    pub fn suspend(&mut self) -> io::Result<()> {
        self.give_back();
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
        self.take()
    }

    pub fn size(&self) -> Size {
        // Every frame asks, and crossterm would open the terminal anew each time.
        match rustix::termios::tcgetwinsize(io::stdin()) {
            Ok(size) if size.ws_col > 0 && size.ws_row > 0 => {
                Size { width: size.ws_col.into(), height: size.ws_row.into() }
            }
            _ => Size { width: 80, height: 24 },
        }
    }

    pub fn draw(&mut self, frame: Frame, size: Size) -> io::Result<()> {
        self.screen.draw(frame, size);
        send(&self.screen.take_output())
    }

    /// Waits for input, and returns all that has come. Cancel-safe.
    pub async fn read(&mut self) -> io::Result<Vec<Event>> {
        let first = self.input.next().await.ok_or(io::ErrorKind::UnexpectedEof)??;
        let mut burst = vec![first];
        // With no time at all, crossterm does not even look at what it has already parsed.
        while burst.len() < MAX_BURST && event::poll(Duration::from_micros(20))? {
            burst.push(event::read()?);
        }
        Ok(burst)
    }

    /// As [`read`](Self::read), but the whole thread sleeps, and gives up at `deadline`.
    pub fn block_until(&mut self, deadline: Instant) -> Option<io::Result<Vec<Event>>> {
        let waker = Arc::new(Unpark(thread::current())).into();
        let mut read = pin!(self.read());
        loop {
            if let Poll::Ready(burst) = read.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Some(burst);
            }
            thread::park_timeout(deadline.checked_duration_since(Instant::now())?);
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.give_back();
    }
}

fn send(bytes: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes.as_bytes())?;
    stdout.flush()
}
