//! Replacing the older part of a history with a summary.
//!
//! The model is sent that part as plain text, not as a conversation. Text can be cut anywhere, so
//! a history that no longer fits one request is summarised piece by piece.

use crate::conversation::{drop_images, note_removal};
use crate::estimate::{BYTES_PER_TOKEN, json_tokens};
use crate::reply::{Ending, Reply};
use crate::text::clip_middle;
use crate::{
    Agent, Effort, EpochCause, Event, Message, Note, Part, ProviderError, ProviderErrorKind,
    Request, Spend, Step, Stop, ToolUse,
};

const THRESHOLD_PERCENT: u64 = 70;
const MAX_KEPT_MESSAGES: usize = 20;
const MAX_FUTILE_COMPACTIONS: u32 = 3;
const MAX_USER_TOKENS: u64 = 20_000;
const MAX_SUMMARY_TOKENS: u64 = 8_000;
/// How much of each call's arguments and output the summariser sees.
const MAX_CALL_BYTES: usize = 2_000;
/// Pieces are halved while the provider says they overflow, down to this size.
const MIN_PIECE_BYTES: usize = 1_000;
/// No model's window is smaller, whatever a provider has refused.
const MIN_WINDOW: u64 = 2_000;

/// How a history is summarised.
#[derive(Debug, Clone)]
pub struct Compaction {
    /// The system prompt of the summary request.
    pub instructions: String,
    /// The words that introduce the summary to the model that carries on from it.
    pub preface: String,
    /// The window to assume, in place of the model's own.
    pub context_window: Option<u64>,
}

/// Why a history was not summarised. It is unchanged.
#[derive(Debug, thiserror::Error)]
pub enum CompactionError {
    /// The agent was given no [`Compaction`].
    #[error("compaction is not set up")]
    Disabled,
    /// All of the history would stay.
    #[error("there is nothing to compact yet")]
    NothingToCompact,
    /// The user stopped it.
    #[error("compaction was cancelled")]
    Cancelled,
    /// The summary request failed.
    #[error("compaction failed, and the history is unchanged: {0}")]
    Provider(#[from] ProviderError),
    /// The model's reply cannot serve as a summary.
    #[error("compaction failed, and the history is unchanged: the summary was {0}")]
    Unusable(&'static str),
    /// What must stay word for word does not fit by itself.
    #[error(
        "compaction cannot free enough: the instructions, tools and latest message take about \
         {needed} of {window} tokens; send a shorter one, or use a model with a larger window"
    )]
    TooLittleFreed {
        /// The estimated size of what must stay.
        needed: u64,
        /// The model's window.
        window: u64,
    },
}

impl Agent {
    pub(crate) fn context_window(&self) -> Option<u64> {
        let chosen = self.compaction.as_ref().and_then(|compaction| compaction.context_window);
        chosen.or(self.provider.model().context_window)
    }

    pub(crate) fn compact_at(&self) -> Option<u64> {
        self.compaction.as_ref().and(self.context_window()).map(threshold)
    }

    pub(crate) async fn compact_if_due(&mut self) -> Result<(), CompactionError> {
        if self.compact_at().is_none_or(|limit| self.conversation.context_tokens() < limit) {
            self.futile_compactions = 0;
            return Ok(());
        }
        // Estimates can be far off, so judge the last compaction by what the provider then counted.
        let counted = self.conversation.steps().rev().find_map(|step| step.context_tokens);
        if counted < self.compact_at() {
            self.futile_compactions = 0;
        }
        let window = self.context_window().unwrap_or(u64::MAX);
        if let Some(needed) = counted.filter(|_| self.futile_compactions >= MAX_FUTILE_COMPACTIONS)
        {
            self.futile_compactions = 0;
            return Err(CompactionError::TooLittleFreed { needed, window });
        }
        match self.compact_below(threshold(window), window, None).await {
            // One large prompt may still fit. If it does not, the provider will say so.
            Err(CompactionError::NothingToCompact | CompactionError::TooLittleFreed { .. }) => {
                Ok(())
            }
            compacted => compacted.map(|()| self.futile_compactions += 1),
        }
    }

    /// Summarises the older part of the history now, with special care for `focus`.
    pub async fn compact(&mut self, focus: Option<&str>) -> Result<(), CompactionError> {
        let window = self.context_window().unwrap_or(u64::MAX);
        self.compact_below(window, window, focus).await
    }

    /// The provider has refused the history, so its window is smaller than that, whatever was thought.
    pub(crate) async fn compact_after_overflow(&mut self) -> Result<(), CompactionError> {
        let window = self.context_window().unwrap_or(u64::MAX);
        let refused = self.conversation.context_tokens().max(MIN_WINDOW);
        self.compact_below(window, window.min(refused), None).await
    }

    /// About how many tokens compacting now would replace with a summary.
    pub fn compactable_tokens(&self) -> u64 {
        let messages = self.conversation.messages();
        let cut = cut_point(messages, self.context_window().unwrap_or(u64::MAX)).unwrap_or(0);
        messages[..cut].iter().filter(|message| !is_user(message)).map(Message::tokens).sum()
    }

    /// Compacts to suit `window`, unless what must stay is `limit` tokens or more by itself.
    async fn compact_below(
        &mut self,
        limit: u64,
        window: u64,
        focus: Option<&str>,
    ) -> Result<(), CompactionError> {
        let settings = self.compaction.clone().ok_or(CompactionError::Disabled)?;
        let before = self.conversation.context_tokens();
        let messages = self.conversation.messages();
        let cut = cut_point(messages, window).ok_or(CompactionError::NothingToCompact)?;
        let (old, kept) = messages.split_at(cut);
        let mut summary = user_messages(old, kept, user_room(window));

        let epoch = self.next_epoch();
        let staying: u64 = summary.iter().chain(kept).map(Message::tokens).sum();
        let needed = epoch.system_tokens() + epoch.tool_tokens() + staying;
        if needed >= limit {
            return Err(CompactionError::TooLittleFreed { needed, window });
        }
        // A model that never gets to see its latest results would only ask for them again.
        let unread = old.iter().rfind(|message| !matches!(message, Message::Note(_)));
        let unread = unread.filter(|_| kept.iter().all(|kept| matches!(kept, Message::Note(_))));
        let unread =
            unread.and_then(|step| cut_to_fit(step, (window / 4).min((limit - needed) / 2)));

        let (record, kept) = (render(old), kept.len());
        self.link.emit(Event::Compacting);
        for layer in &self.layers {
            layer.before_compaction(self.turn()).await;
        }
        let text = self.summarise(&settings.instructions, &record, focus, window).await?;
        summary.push(Message::Note(Note::new(format!("{}\n\n{text}", settings.preface.trim()))));
        summary.extend(unread);
        self.begin_epoch(EpochCause::Compaction { summary, kept });
        self.link.emit(Event::Compacted { before, after: self.conversation.context_tokens() });
        self.show_status();
        Ok(())
    }

    /// Folds `record` into one summary, a piece at a time.
    async fn summarise(
        &mut self,
        instructions: &str,
        mut record: &str,
        focus: Option<&str>,
        window: u64,
    ) -> Result<String, CompactionError> {
        let focus = focus.map(|focus| format!("\n<focus>\n{focus}\n</focus>")).unwrap_or_default();
        let mut piece_bytes = bytes(window / 2).min(record.len()).max(MIN_PIECE_BYTES);
        let mut summary = String::new();
        while !record.is_empty() {
            let (piece, rest) = record.split_at(record.floor_char_boundary(piece_bytes));
            let earlier = match summary.as_str() {
                "" => String::new(),
                text => format!("<summary-so-far>\n{text}\n</summary-so-far>\n"),
            };
            let task = format!("{earlier}<record>\n{piece}\n</record>{focus}");
            match self.request_summary(instructions, task).await {
                Ok(text) => {
                    summary = clip_middle(&text, bytes(MAX_SUMMARY_TOKENS.min(window / 8))).into();
                    record = rest;
                }
                Err(CompactionError::Provider(error))
                    if error.kind == ProviderErrorKind::Overflow
                        && piece_bytes > MIN_PIECE_BYTES =>
                {
                    piece_bytes /= 2;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(summary)
    }

    async fn request_summary(
        &mut self,
        instructions: &str,
        task: String,
    ) -> Result<String, CompactionError> {
        let mut stream = self.provider.stream(Request {
            system: &[instructions.to_owned()],
            messages: &[Message::User(task.into())],
            effort: Some(Effort::Low),
            ..Request::default()
        });
        let mut spend = Spend { requests: 1, ..Spend::default() };
        let (reply, ending) = loop {
            let mut reply = Reply::default();
            let ending = reply.read(&mut stream, &self.conversation, &self.link, drop, drop).await;
            spend += reply.spend;
            match ending {
                Ending::Retry(retry) => self.link.emit(Event::Retry(retry)),
                ending => break (reply, ending),
            }
        };
        self.pay(spend);
        let text = reply.into_step(Default::default(), &ending, Vec::new()).text();
        match ending {
            Ending::Stopped(Stop::Finished) if text.is_empty() => {
                Err(CompactionError::Unusable("empty"))
            }
            Ending::Stopped(Stop::Finished) => Ok(text),
            Ending::Stopped(Stop::Refused(_)) => Err(CompactionError::Unusable("refused")),
            Ending::Stopped(_) | Ending::Retry(_) => Err(CompactionError::Unusable("cut off")),
            Ending::Failed(error) => Err(error.into()),
            Ending::Cancelled => Err(CompactionError::Cancelled),
        }
    }
}

fn threshold(window: u64) -> u64 {
    window.saturating_mul(THRESHOLD_PERCENT) / 100
}

fn bytes(tokens: u64) -> usize {
    usize::try_from(tokens.saturating_mul(BYTES_PER_TOKEN)).unwrap_or(usize::MAX)
}

fn is_user(message: &Message) -> bool {
    matches!(message, Message::User(_))
}

/// How many tokens of the user's earlier messages stay word for word.
fn user_room(window: u64) -> u64 {
    MAX_USER_TOKENS.min(window / 10)
}

/// Where the messages that stay begin. At least one step goes, or one earlier message of the
/// user's that is too large to keep. What stays is a small share of both the window and the history.
fn cut_point(messages: &[Message], window: u64) -> Option<usize> {
    let latest = messages.iter().rposition(is_user).unwrap_or(0);
    let is_too_large = |message: &Message| is_user(message) && message.tokens() > user_room(window);
    let first_step = messages.iter().position(|message| matches!(message, Message::Step(_)));
    let first_to_go = first_step.or_else(|| messages[..latest].iter().position(is_too_large))?;
    let total: u64 = messages.iter().map(Message::tokens).sum();
    let mut room = (window / 5).min(total / 4);
    let fitting = messages[first_to_go + 1..].iter().rev().take(MAX_KEPT_MESSAGES);
    let kept = fitting.map_while(|message| {
        room = room.checked_sub(message.tokens())?;
        Some(())
    });
    Some(messages.len() - kept.count())
}

/// The user's messages among `old` that survive word for word: the latest whatever its size, then
/// as many as fit in `room`, the first before the others and then the newest.
fn user_messages(old: &[Message], kept: &[Message], mut room: u64) -> Vec<Message> {
    let mut candidates: Vec<Message> = old.iter().filter(|it| is_user(it)).cloned().collect();
    let latest = if kept.iter().any(is_user) { None } else { candidates.pop() };
    candidates.iter_mut().for_each(drop_images);

    let mut survives = vec![false; candidates.len()];
    for index in (0..candidates.len()).take(1).chain((1..candidates.len()).rev()) {
        if let Some(left) = room.checked_sub(candidates[index].tokens()) {
            (room, survives[index]) = (left, true);
        }
    }
    let survivors = candidates.into_iter().zip(survives).filter(|(_, survives)| *survives);
    survivors.map(|(message, _)| message).chain(latest).collect()
}

/// The calls of a step, with their results cut so that all of it takes about `room` tokens at most.
fn cut_to_fit(message: &Message, room: u64) -> Option<Message> {
    let Message::Step(step) = message else { return None };
    let mut uses: Vec<ToolUse> = step.tool_uses().cloned().collect();
    let arguments = uses.iter().map(|used| json_tokens(&used.call.input)).sum();
    let mut room = room.checked_sub(arguments).filter(|_| !uses.is_empty())?;
    // The smallest first, so that each leaves what it does not need to the rest.
    let mut results: Vec<_> = uses.iter_mut().map(|used| &mut used.result).collect();
    results.sort_by_key(|result| result.tokens());
    for (waiting, result) in (1..=results.len() as u64).rev().zip(results) {
        let share = room / waiting;
        if result.tokens() > share {
            note_removal(&mut result.images, &mut result.text);
            result.text = clip_middle(&result.text, bytes(share)).into();
        }
        room = room.saturating_sub(result.tokens());
    }
    let parts = uses.into_iter().map(Part::Tool).collect();
    Some(Message::Step(Step { origin: step.origin.clone(), parts, context_tokens: None }))
}

fn render(messages: &[Message]) -> String {
    let mut record = String::new();
    let mut add = |speaker: &str, text: &str| record.extend(["[", speaker, "]\n", text, "\n\n"]);
    for message in messages {
        match message {
            Message::User(prompt) => {
                add("user", &clip_middle(&prompt.text, bytes(MAX_USER_TOKENS)))
            }
            Message::Note(Note { topic: None, text }) => add("note", text),
            Message::Note(_) => {}
            Message::Step(step) => {
                for part in &step.parts {
                    match part {
                        Part::Text { text, .. } => add("assistant", text),
                        Part::Thinking { .. } => {}
                        Part::Tool(used) => {
                            let call = format!("{} {}", used.call.name, used.call.input);
                            add("call", &clip_middle(&call, MAX_CALL_BYTES));
                            let speaker = if used.result.is_error() { "error" } else { "result" };
                            add(speaker, &clip_middle(&used.result.text, MAX_CALL_BYTES));
                        }
                    }
                }
            }
        }
    }
    record
}
