//! The record: everything that is finished. Each line is handed to the terminal once.

pub mod diff;
mod entry;
mod excerpt;
pub mod receipt;

use neo_core::{Message, Part, Question};
use tokio::time::Instant;

pub use self::entry::{Entry, lines};
pub use self::receipt::Receipt;
use crate::markdown::Markdown;
use crate::rows::{self, Line, MAX_PROSE};
use crate::theme::{QUIET, plain, quiet};

const TURNS_ON_RESUME: usize = 3;
const THINKING_ROWS: usize = 2;

/// How much of an entry is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Brief,
    /// With the start of every result.
    Verbose,
    Full,
}

/// What the model is writing now.
enum Stream {
    Reply(Markdown),
    Thought { since: Instant },
}

pub struct Record {
    entries: Vec<Entry>,
    /// The last entry, while it grows.
    stream: Option<Stream>,
    /// How many entries the model has written for the latest request.
    attempt: usize,
    /// Files whose receipts wait for more reads to join them.
    reads: Vec<String>,
    /// Lines that the terminal has not had yet.
    fresh: Vec<Line>,
    ends_in_gap: bool,
    /// The entry of this turn that was last shown with a part hidden.
    latest_fold: Option<usize>,
    detail: Detail,
    pub width: usize,
}

impl Record {
    pub fn new(detail: Detail, width: usize) -> Self {
        Self {
            entries: Vec::new(),
            stream: None,
            attempt: 0,
            reads: Vec::new(),
            fresh: Vec::new(),
            ends_in_gap: false,
            latest_fold: None,
            detail,
            width,
        }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn latest_fold(&self) -> Option<usize> {
        self.latest_fold
    }

    pub fn ends_in_gap(&self) -> bool {
        self.ends_in_gap
    }

    /// The model's latest words, all of them since the last call or prompt.
    pub fn last_reply(&self) -> Option<String> {
        let is_reply = |entry: &&Entry| matches!(entry, Entry::Reply(_));
        let run = self.entries.iter().rev().skip_while(|entry| !is_reply(entry));
        let run = run.take_while(|entry| matches!(entry, Entry::Reply(_) | Entry::Note { .. }));
        let mut pieces: Vec<&str> = run.filter_map(reply_text).collect();
        pieces.reverse();
        (!pieces.is_empty()).then(|| pieces.concat())
    }

    /// The lines that are final and not yet on the terminal.
    pub fn take_fresh(&mut self) -> Vec<Line> {
        self.write(Markdown::settle);
        std::mem::take(&mut self.fresh)
    }

    /// What is written but not final yet, in at most `limit` rows.
    pub fn unfinished(&self, limit: usize) -> Vec<Line> {
        let mut out = receipt::reads(&self.reads, self.width);
        match (&self.stream, self.entries.last()) {
            (Some(Stream::Reply(markdown)), _) => out.extend(markdown.preview(self.width, limit)),
            (Some(Stream::Thought { .. }), Some(Entry::Thought { text, .. })) => {
                let paragraphs = text.lines().rev().filter(|text| !text.trim().is_empty());
                let mut recent: Vec<Line> =
                    paragraphs.take(THINKING_ROWS).map(recent_part).collect();
                recent.reverse();
                let wrapped = rows::hang(&plain("  "), recent, self.width.min(MAX_PROSE));
                out.extend(rows::last(wrapped, THINKING_ROWS));
            }
            _ => {}
        }
        rows::last(out, limit)
    }

    /// Prints lines that the pager has no use for.
    pub fn print(&mut self, lines: Vec<Line>) {
        if let Some(last) = lines.last() {
            self.ends_in_gap = last.spans.is_empty();
            self.fresh.extend(lines);
        }
    }

    pub fn add(&mut self, entry: Entry) {
        // A reply that is cut in two by a note must not lose its place in a code block.
        if !matches!(
            (&self.stream, &entry),
            (Some(Stream::Reply(_)), Entry::Note { .. } | Entry::Command(_))
        ) {
            self.end_stream();
        }
        let read = match &entry {
            Entry::Call(receipt) if self.detail == Detail::Brief => receipt.plain_read(),
            _ => None,
        };
        if let Some(file) = read {
            self.reads.push(file.into());
        } else {
            self.end_reads();
            self.show(&entry);
        }
        self.entries.push(entry);
    }

    pub fn add_text(&mut self, text: &str) {
        if !matches!(self.stream, Some(Stream::Reply(_))) {
            if text.trim().is_empty() {
                return;
            }
            self.begin_stream(Stream::Reply(Markdown::default()), Entry::Reply(String::new()));
        }
        match self.entries.last_mut() {
            Some(Entry::Reply(reply)) => reply.push_str(text),
            _ => {
                self.entries.push(Entry::Reply(text.into()));
                self.attempt += 1;
            }
        }
        self.write(|markdown, width, out| markdown.push(text, width, out));
    }

    pub fn add_thinking(&mut self, more: &str) {
        match (&self.stream, self.entries.last_mut()) {
            (Some(Stream::Thought { .. }), Some(Entry::Thought { text, .. })) => {
                text.push_str(more)
            }
            _ => {
                let thought = Entry::Thought { text: more.into(), took: None };
                self.begin_stream(Stream::Thought { since: Instant::now() }, thought);
            }
        }
    }

    fn begin_stream(&mut self, stream: Stream, entry: Entry) {
        self.end_all();
        self.open_gap(&entry);
        self.stream = Some(stream);
        self.entries.push(entry);
        self.attempt += 1;
    }

    /// The model has stopped writing, so what it wrote is final.
    pub fn end_stream(&mut self) {
        let mut out = Vec::new();
        match (self.stream.take(), self.entries.last_mut()) {
            (Some(Stream::Reply(markdown)), _) => markdown.finish(self.width, &mut out),
            (Some(Stream::Thought { since }), Some(entry)) => {
                if let Entry::Thought { took, .. } = entry {
                    *took = Some(since.elapsed());
                }
                out = entry.render(self.width, Detail::Brief);
            }
            _ => {}
        }
        self.print(out);
    }

    /// A request has gone to the model.
    pub fn begin_attempt(&mut self) {
        self.end_stream();
        self.attempt = 0;
    }

    /// Forgets all that the model wrote for the latest request, and says so if part of a reply is
    /// already on the terminal.
    pub fn void_attempt(&mut self) {
        let mut is_unseen =
            matches!(self.stream.take(), Some(Stream::Reply(markdown)) if !markdown.has_started());
        let mut was_seen = false;
        for _ in 0..std::mem::take(&mut self.attempt) {
            let is_written =
                |entry: &Entry| matches!(entry, Entry::Reply(_) | Entry::Thought { .. });
            let Some(index) = self.entries.iter().rposition(is_written) else { break };
            was_seen |= matches!(self.entries.remove(index), Entry::Reply(_)) && !is_unseen;
            is_unseen = false;
        }
        if was_seen {
            let text = "The reply broke off here and starts again.";
            self.add(Entry::aside(quiet("↶ "), text, QUIET));
        }
    }

    pub fn end_all(&mut self) {
        self.end_stream();
        self.end_reads();
    }

    /// Lets the pager show all that `question` is about, in place of any earlier one.
    pub fn set_question(&mut self, question: Option<&Question>) {
        let recent =
            self.entries.iter().rev().take_while(|entry| !matches!(entry, Entry::Prompt(_)));
        if let Some(back) = recent.into_iter().position(|entry| matches!(entry, Entry::Question(_)))
        {
            self.entries.remove(self.entries.len() - 1 - back);
            self.latest_fold = None;
        }
        if let Some(question) = question {
            self.add_to_pager(Entry::Question(Box::new(question.clone())));
        }
    }

    /// Adds what only the pager shows, and opens at.
    pub fn add_to_pager(&mut self, entry: Entry) {
        self.end_all();
        self.latest_fold = Some(self.entries.len());
        self.entries.push(entry);
    }

    /// Becomes the record of another conversation, and prints its last turns unless they are on
    /// the terminal already, as after a rewind.
    pub fn replace(&mut self, messages: Vec<Message>) {
        self.end_all();
        let mut entries: Vec<Entry> = messages.into_iter().flat_map(entries_of).collect();
        let turns: Vec<usize> = (0..entries.len())
            .filter(|index| matches!(entries[*index], Entry::Prompt(_)))
            .collect();
        let earlier = turns.len().saturating_sub(TURNS_ON_RESUME);
        let from = if earlier == 0 { 0 } else { turns[earlier] };
        let was_shown = self.holds(&entries[from..]);
        let recent = if was_shown { Vec::new() } else { entries.split_off(from) };
        (self.entries, self.latest_fold) = (entries, None);
        if earlier > 0 && !was_shown {
            let turns = neo_core::text::count(earlier, "earlier turn", "earlier turns");
            self.show(&Entry::apart(quiet("… "), vec![quiet(format!("{turns} · ctrl+o")).into()]));
        }
        recent.into_iter().for_each(|entry| self.add(entry));
        self.end_all();
    }

    /// Whether the words of `entries` are all in the record, in order.
    fn holds(&self, entries: &[Entry]) -> bool {
        fn words(entry: &Entry) -> Option<&str> {
            match entry {
                Entry::Prompt(text) | Entry::Reply(text) => Some(text.trim()),
                _ => None,
            }
        }
        let mut shown = self.entries.iter().filter_map(words);
        entries.iter().filter_map(words).all(|text| shown.any(|shown| shown == text))
    }

    fn show(&mut self, entry: &Entry) {
        let lines = entry.render(self.width, self.detail);
        if lines.iter().any(rows::is_fold) {
            self.latest_fold = Some(self.entries.len());
        } else if matches!(entry, Entry::Prompt(_)) {
            self.latest_fold = None;
        }
        self.open_gap(entry);
        self.print(lines.into_iter().chain(entry.stands_apart().then(Line::default)).collect());
    }

    fn open_gap(&mut self, next: &Entry) {
        let is_apart =
            self.entries.last().map_or(next.stands_apart(), |last| last.is_apart_from(next));
        if is_apart && !self.ends_in_gap {
            self.print(vec![Line::default()]);
        }
    }

    fn end_reads(&mut self) {
        let files = std::mem::take(&mut self.reads);
        self.print(receipt::reads(&files, self.width));
    }

    fn write(&mut self, step: impl FnOnce(&mut Markdown, usize, &mut Vec<Line>)) {
        if let Some(Stream::Reply(markdown)) = &mut self.stream {
            let mut out = Vec::new();
            step(markdown, self.width, &mut out);
            self.print(out);
        }
    }
}

fn reply_text(entry: &Entry) -> Option<&str> {
    if let Entry::Reply(text) = entry { Some(text) } else { None }
}

/// The end of a long paragraph. It is cut in steps, so that its rows do not shift with each word.
fn recent_part(paragraph: &str) -> Line {
    const STEP: usize = 2048;
    let from = (paragraph.len() / STEP).saturating_sub(1) * STEP;
    quiet(&paragraph[paragraph.ceil_char_boundary(from)..]).into()
}

fn entries_of(message: Message) -> Vec<Entry> {
    let entry_of = |part| match part {
        Part::Text { text, .. } => (!text.trim().is_empty()).then_some(Entry::Reply(text)),
        Part::Thinking { text, .. } => {
            (!text.trim().is_empty()).then_some(Entry::Thought { text, took: None })
        }
        Part::Tool(used) => Some(Entry::Call(Box::new(Receipt::new(used)))),
    };
    match message {
        Message::User(prompt) => vec![Entry::Prompt(prompt.typed.unwrap_or(prompt.text))],
        Message::Note(_) => Vec::new(),
        Message::Step(step) => step.parts.into_iter().filter_map(entry_of).collect(),
    }
}
