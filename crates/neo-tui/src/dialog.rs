//! Small questions for before there is an agent, drawn like the chat's panels.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use ratatui_core::style::Style;
use tokio::time::{Instant, sleep, sleep_until};

use crate::approval::{self, Guard};
use crate::key::Key::{Bare, Char, Ctrl};
use crate::key::{Input, Named};
use crate::picker::{List, Row};
use crate::record::lines;
use crate::rows::{self, Line, line};
use crate::terminal::{Console, Frame};
use crate::theme::{
    ACCENT, ATTENTION, BAD, LINK, PLAIN, QUIET, STRONG, accent, plain, span, strong,
};
use crate::{Look, spinner};

/// The terminal, held for a run of questions. Each is gone from the screen once it is answered.
///
/// `esc` gives `None`, and ctrl+c an error of the kind [`io::ErrorKind::Interrupted`].
pub struct Dialog {
    console: Console,
}

/// One thing to choose.
#[derive(Debug, Clone)]
pub struct Item<T> {
    /// Its name.
    pub label: String,
    /// More about it, on the same row.
    pub detail: String,
    /// What choosing it gives.
    pub value: T,
}

/// What to show while something takes its time.
#[derive(Debug, Clone, Default)]
pub struct Waiting {
    /// What the user should do, if anything, such as `Open https://example.com and enter`.
    pub text: String,
    /// What stands beside the spinner, such as `Waiting for you`.
    pub activity: String,
    /// A code that follows the text, and that `c` copies.
    pub code: Option<String>,
    /// The time to count down. The work itself has to end when it is up.
    pub limit: Option<Duration>,
}

impl Dialog {
    /// Takes over the terminal until this is dropped.
    pub fn open(look: Look) -> io::Result<Self> {
        Ok(Self { console: Console::open(look, PathBuf::new())? })
    }

    /// Leaves a line in the scrollback.
    pub fn say(&mut self, text: &str) -> io::Result<()> {
        self.print(self.panel(ACCENT, lines(text, PLAIN)))
    }

    /// Asks for a yes or a no. Only a lone `y` is a yes: not typing, a paste or enter.
    pub async fn confirm(&mut self, title: &str, details: &[String]) -> io::Result<bool> {
        // These go in the scrollback, so that however many there are, none is out of sight.
        let details = details
            .iter()
            .flat_map(|detail| rows::hang(&plain("  "), lines(detail, PLAIN), self.width()));
        self.print(
            self.panel(ATTENTION, lines(title, STRONG).into_iter().chain(details).collect()),
        )?;
        let (mut guard, mut advice) = (Guard::default(), String::new());
        let answer = loop {
            let keys = rows::hints([("y", "yes"), ("n", "no")], self.width());
            self.show(ATTENTION, [keys, lines(&advice, PLAIN)].concat(), None)?;
            let deadline = guard.deadline();
            let inputs = tokio::select! {
                biased;
                inputs = self.read() => inputs?,
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => Vec::new(),
            };
            for input in &inputs {
                let typed = guard.press(match input {
                    Input::Key(Char(letter @ ('y' | 'Y' | 'n' | 'N'))) => Some(*letter),
                    _ => None,
                });
                if *input == Input::Key(Bare(Named::Enter)) {
                    advice = approval::alone(typed.unwrap_or('y'));
                }
            }
            match guard.take_answer() {
                Some(letter) => break letter.eq_ignore_ascii_case(&'y'),
                None if inputs.contains(&Input::Key(Bare(Named::Esc))) => break false,
                None => {}
            }
        };
        let said = self.panel(ATTENTION, lines(if answer { "yes" } else { "no" }, QUIET));
        self.print([said, vec![Line::default()]].concat())?;
        Ok(answer)
    }

    /// Has the user choose among `items`. What `more` yields joins the list at the top, and the
    /// selection stays on its row.
    pub async fn choose<T>(
        &mut self,
        title: &str,
        mut items: Vec<Item<T>>,
        more: impl Stream<Item = Item<T>>,
    ) -> io::Result<Option<T>> {
        let mut more = std::pin::pin!(more.fuse());
        let (mut list, mut found) = (List::default(), 0);
        loop {
            let row = |index: usize| Row {
                label: &items[index].label,
                detail: items[index].detail.clone(),
            };
            let room = (self.width(), self.console.size().height.saturating_sub(3));
            let choices = list.rows((items.len(), items.len()), row, "", room);
            self.show(ACCENT, [lines(title, STRONG), choices].concat(), None)?;
            let inputs = tokio::select! {
                biased;
                inputs = self.read() => inputs?,
                Some(item) = more.next() => {
                    list.selected += usize::from(!items.is_empty() && list.selected >= found);
                    items.insert(found, item);
                    found += 1;
                    continue;
                }
            };
            for input in inputs {
                match input {
                    Input::Key(Bare(Named::Esc)) => return self.close(None),
                    Input::Key(Bare(Named::Enter)) if !items.is_empty() => {
                        return self.close(Some(items.swap_remove(list.selected).value));
                    }
                    Input::Key(key) => drop(list.press(key, items.len())),
                    _ => {}
                }
            }
        }
    }

    /// Reads a secret, trimmed, showing only its last characters. `error` is about the last try.
    pub async fn secret(
        &mut self,
        label: &str,
        error: Option<&str>,
        note: &str,
    ) -> io::Result<Option<String>> {
        let mut secret = String::new();
        loop {
            let label = strong(format!("{label}  "));
            let room = self.width().saturating_sub(label.width() + 1).min(20);
            let field = rows::clip(line([label, plain(mask(secret.trim(), room))]), self.width());
            let caret = (0, field.width() + 2);
            let error =
                error.map(|error| rows::hang(&span("✗ ", BAD), lines(error, PLAIN), self.width()));
            self.show(
                ACCENT,
                [vec![field], error.unwrap_or_default(), lines(note, QUIET)].concat(),
                Some(caret),
            )?;
            for input in self.read().await? {
                match input {
                    Input::Key(Bare(Named::Esc)) => return self.close(None),
                    Input::Key(Bare(Named::Enter)) if !secret.trim().is_empty() => {
                        return self.close(Some(secret.trim().into()));
                    }
                    input => drop(input.edit(&mut secret)),
                }
            }
        }
    }

    /// Shows `waiting` until `work` ends.
    pub async fn wait<T>(
        &mut self,
        waiting: Waiting,
        work: impl Future<Output = T>,
    ) -> io::Result<Option<T>> {
        let mut work = std::pin::pin!(work);
        let (started, mut is_copied) = (Instant::now(), false);
        loop {
            let words = waiting.text.split_inclusive(' ').flat_map(|word| {
                let style = if word.starts_with("http") { PLAIN.add_modifier(LINK) } else { PLAIN };
                [span(word.trim_end(), style), plain(&word[word.trim_end().len()..])]
            });
            let code = waiting.code.iter().flat_map(|code| [plain("  "), strong(code)]);
            let text = Some(line(words.chain(code))).filter(|text| text.width() > 0);
            let left = waiting.limit.map(|limit| limit.saturating_sub(started.elapsed()).as_secs());
            let left = left.map(|seconds| format!("{}:{:02} left", seconds / 60, seconds % 60));
            let copy = waiting
                .code
                .as_ref()
                .map(|_| ("c", if is_copied { "copied" } else { "copy code" }));
            let notes = [
                Some(("", waiting.activity.as_str())),
                left.as_deref().map(|left| ("", left)),
                copy,
            ];
            let notes = rows::hints(
                notes.into_iter().flatten().chain([("esc", "back")]),
                self.width().saturating_sub(2),
            );
            let spinner = accent(format!("{} ", spinner::mark(started.elapsed())));
            self.show(
                ACCENT,
                text.into_iter().chain(rows::hang(&spinner, notes, self.width())).collect(),
                None,
            )?;
            let inputs = tokio::select! {
                biased;
                output = &mut work => return self.close(Some(output)),
                inputs = self.read() => inputs?,
                () = sleep(spinner::TICK) => continue,
            };
            if inputs.contains(&Input::Key(Bare(Named::Esc))) {
                return self.close(None);
            }
            if let Some(code) =
                waiting.code.as_ref().filter(|_| inputs.contains(&Input::Key(Char('c'))))
            {
                self.console.screen.copy(code);
                is_copied = true;
            }
        }
    }

    /// The room inside the panel.
    fn width(&self) -> usize {
        self.console.size().width.saturating_sub(2)
    }

    fn panel(&self, bar: Style, lines: Vec<Line>) -> Vec<Line> {
        rows::panel(bar, lines.into_iter().flat_map(|line| rows::wrap(line, self.width())))
    }

    fn print(&mut self, record: Vec<Line>) -> io::Result<()> {
        self.console.draw(Frame { record, ..Frame::default() }, self.console.size())
    }

    fn show(
        &mut self,
        bar: Style,
        lines: Vec<Line>,
        caret: Option<(usize, usize)>,
    ) -> io::Result<()> {
        let frame = Frame { live: self.panel(bar, lines), caret, ..Frame::default() };
        self.console.draw(frame, self.console.size())
    }

    fn close<T>(&mut self, answer: T) -> io::Result<T> {
        self.show(PLAIN, Vec::new(), None).map(|()| answer)
    }

    async fn read(&mut self) -> io::Result<Vec<Input>> {
        let events = self.console.read().await?.into_iter().filter_map(Input::from_event);
        let inputs: Vec<Input> = events.filter(|input| !matches!(input, Input::Focus(_))).collect();
        if inputs.contains(&Input::Key(Ctrl('c'))) {
            Err(io::ErrorKind::Interrupted.into())
        } else {
            Ok(inputs)
        }
    }
}

/// Dots, and the last four characters of a secret that is long enough to spare them.
fn mask(secret: &str, width: usize) -> String {
    let length = secret.chars().count();
    let tail = if length >= 20 { 4 } else { 0 };
    let dots = std::iter::repeat_n('•', length.min(width).saturating_sub(tail));
    dots.chain(secret.chars().skip(length - tail)).collect()
}
