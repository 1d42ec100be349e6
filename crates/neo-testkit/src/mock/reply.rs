//! What the server answers, and how that becomes bytes.

use std::time::Duration;

use neo_core::{Stop, Usage};
use serde_json::{Value, json};

use super::received::Item;
use super::{Received, Verdict, halves};
use crate::http::Piece;
use crate::{Action, HttpResponse};

/// What is particular to one wire format.
pub(super) trait Format {
    fn items(&self, body: &Value) -> Vec<Item>;
    fn check(&self, request: &Received, may_end_with_reply: bool) -> Verdict;
    /// The body of a failed response.
    fn error(&self, request: &Received, status: u16, code: &str, message: &str) -> Value;
    /// `serial` makes the reply's ids unique.
    fn speaker(&self, request: &Received, serial: String) -> Box<dyn Speaker>;
}

/// Gives the events of one reply. A string among them is sent as it is.
pub(super) trait Speaker {
    fn start(&mut self, _usage: Usage) -> Vec<Value> {
        Vec::new()
    }
    fn say(&mut self, deltas: &[&str]) -> Vec<Value>;
    fn think(&mut self, text: &str) -> Vec<Value>;
    fn call(&mut self, id: &str, name: &str, input: &Value) -> Vec<Value>;
    /// The event that reports an error in place of the reply's end.
    fn fail(&mut self, code: &str, message: &str) -> Value;
    fn end(&mut self, stop: &Stop, usage: Usage) -> Vec<Value>;
}

/// A [`MockServer`](super::MockServer)'s answer to one request. [`Action`]s convert to it.
#[derive(Debug, Clone)]
pub struct Reply {
    content: Content,
    headers: Vec<(String, String)>,
    /// The sizes of the body's chunks, over and over; if empty, each event is one chunk.
    chunk_sizes: Vec<usize>,
    untidy: bool,
    /// The characters in each delta of text, and the wait after it.
    pace: Option<(usize, Duration)>,
}

#[derive(Debug, Clone)]
enum Content {
    Actions { actions: Vec<Action>, error: Option<(String, String)> },
    Error { status: u16, code: String, message: String },
    Raw(HttpResponse),
}

impl From<Vec<Action>> for Reply {
    fn from(actions: Vec<Action>) -> Self {
        Self::of(Content::Actions { actions, error: None })
    }
}

impl Reply {
    /// An HTTP failure, in the form that the request's API gives it.
    pub fn error(status: u16, code: &str, message: &str) -> Self {
        Self::of(Content::Error { status, code: code.into(), message: message.into() })
    }

    /// A stream that plays `actions` and then reports an error in place of its end.
    pub fn error_after(actions: Vec<Action>, code: &str, message: &str) -> Self {
        Self::of(Content::Actions { actions, error: Some((code.into(), message.into())) })
    }

    /// This very body.
    pub fn raw(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self::of(Content::Raw(HttpResponse::new(status, body)))
    }

    /// A stream of these very events. A string among them is sent as it is.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        Self::raw(200, events.into_iter().map(|event| frame(&event)).collect::<String>())
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sends the body in chunks of `bytes`, wherever that cuts it.
    #[must_use]
    pub fn split(self, bytes: usize) -> Self {
        self.split_into(vec![bytes])
    }

    /// Sends the body in chunks of these sizes, over and over.
    #[must_use]
    pub fn split_into(self, chunk_sizes: Vec<usize>) -> Self {
        Self { chunk_sizes, ..self }
    }

    /// Adds what a client must put up with: CRLF, comments, and events of unknown types.
    #[must_use]
    pub fn untidy(self) -> Self {
        Self { untidy: true, ..self }
    }

    /// Sends text in deltas of `characters`, with a `pause` after each.
    #[must_use]
    pub fn paced(self, characters: usize, pause: Duration) -> Self {
        Self { pace: Some((characters, pause)), ..self }
    }

    fn of(content: Content) -> Self {
        Self { content, headers: Vec::new(), chunk_sizes: Vec::new(), untidy: false, pace: None }
    }

    /// Whether the next request may end with this reply.
    pub(super) fn pauses(&self) -> bool {
        match &self.content {
            Content::Raw(response) => response.body.iter().any(|piece| {
                matches!(piece, Piece::Bytes(bytes) if String::from_utf8_lossy(bytes).contains("pause_turn"))
            }),
            _ => self.stop() == Stop::Paused,
        }
    }

    fn stop(&self) -> Stop {
        let Content::Actions { actions, .. } = &self.content else { return Stop::Finished };
        let stop = |action: &Action| {
            if let Action::Stop(stop) = action { Some(stop.clone()) } else { None }
        };
        actions.iter().find_map(stop).unwrap_or(Stop::Finished)
    }

    pub(super) fn render(&self, index: usize, request: &Received) -> HttpResponse {
        let format = request.protocol.format();
        let mut response = match &self.content {
            Content::Raw(response) => response.clone(),
            Content::Error { status, code, message } => {
                HttpResponse::json(*status, &format.error(request, *status, code, message))
            }
            Content::Actions { actions, error } => {
                let body = self.play(actions, error.as_ref(), index, request);
                HttpResponse { status: 200, headers: Vec::new(), body }
                    .header("content-type", "text/event-stream")
            }
        };
        response.headers.extend(self.headers.iter().cloned());
        response.body = rechunk(response.body, &self.chunk_sizes);
        response.header("request-id", &format!("req_{index}"))
    }

    fn play(
        &self,
        actions: &[Action],
        error: Option<&(String, String)>,
        index: usize,
        request: &Received,
    ) -> Vec<Piece> {
        let input_tokens = request.http.body.len() as u64 / 4;
        let natural = Usage { input_tokens, output_tokens: 10, ..Usage::default() };
        let usage = actions.iter().fold(natural, |usage, action| match action {
            Action::Usage(given) => *given,
            _ => usage,
        });
        // The history's length keeps ids apart when a conversation is resumed on another server.
        let serial = format!("{}x{index}", request.blocks().len());
        let mut speaker = request.protocol.format().speaker(request, serial.clone());
        let pieces = |events: Vec<Value>| events.into_iter().map(|event| self.piece(&event));
        let mut body: Vec<_> = pieces(speaker.start(usage)).collect();
        for (position, action) in actions.iter().enumerate() {
            match action {
                Action::Say(text) => body.extend(self.say(text, &mut *speaker)),
                Action::Think(text) => body.extend(pieces(speaker.think(text))),
                Action::Call { id, name, input } => {
                    let id = id.clone().unwrap_or_else(|| format!("call_{serial}_{position}"));
                    body.extend(pieces(speaker.call(&id, name, input)));
                }
                Action::Pause(duration) => body.push(Piece::Pause(*duration)),
                Action::Stall => body.push(Piece::Stall),
                Action::Cut => body.push(Piece::Cut),
                Action::Usage(_) | Action::Stop(_) => {}
            }
        }
        body.extend(pieces(match error {
            Some((code, message)) => vec![speaker.fail(code, message)],
            None => speaker.end(&self.stop(), usage),
        }));
        body
    }

    fn say(&self, text: &str, speaker: &mut dyn Speaker) -> Vec<Piece> {
        let Some((characters, pause)) = self.pace else {
            let events = speaker.say(&Vec::from_iter(halves(text)));
            return events.iter().map(|event| self.piece(event)).collect();
        };
        let starts = text.char_indices().step_by(characters).map(|(start, _)| start);
        let cuts: Vec<usize> = starts.chain([text.len()]).collect();
        let deltas: Vec<&str> = cuts.windows(2).map(|cut| &text[cut[0]..cut[1]]).collect();
        let events = speaker.say(&deltas);
        events.iter().flat_map(|event| [self.piece(event), Piece::Pause(pause)]).collect()
    }

    fn piece(&self, event: &Value) -> Piece {
        let mut text = frame(event);
        if self.untidy {
            let unknown = frame(&json!({ "type": "novelty", "delta": { "a": 1 }, "choices": [] }));
            text = format!(": keep-alive\n\n{unknown}{text}").replace('\n', "\r\n");
        }
        Piece::Bytes(text.into())
    }
}

fn frame(event: &Value) -> String {
    match (event.as_str(), event["type"].as_str()) {
        (Some(data), _) => format!("data: {data}\n\n"),
        (None, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
        (None, None) => format!("data: {event}\n\n"),
    }
}

fn rechunk(body: Vec<Piece>, sizes: &[usize]) -> Vec<Piece> {
    let mut sizes = sizes.iter().cycle();
    let (mut pieces, mut room) = (Vec::new(), 0);
    for piece in body {
        let Piece::Bytes(bytes) = piece else {
            pieces.push(piece);
            continue;
        };
        let whole = bytes.len();
        for byte in bytes {
            match pieces.last_mut() {
                Some(Piece::Bytes(chunk)) if chunk.len() < room => chunk.push(byte),
                _ => {
                    room = sizes.next().copied().unwrap_or(whole);
                    pieces.push(Piece::Bytes(vec![byte]));
                }
            }
        }
    }
    pieces
}
