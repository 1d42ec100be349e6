//! A model server on loopback that is as strict as the real ones.

mod anthropic;
mod chat;
mod gemini;
mod received;
mod reply;
mod responses;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

pub use self::received::{Protocol, Received};
pub use self::reply::Reply;
use crate::{HttpRequest, HttpResponse, HttpServer};

/// Plays a script in whichever wire format each request's path asks for, and records the requests.
///
/// A request that the real API would refuse gets the same 400, and does not advance the script.
/// A retry is a request like any other. Signatures hold across servers, so a conversation can be
/// resumed on a new one.
pub struct MockServer {
    http: HttpServer,
    log: Arc<Mutex<Log>>,
}

#[derive(Default)]
struct Log {
    requests: Vec<Received>,
    rejections: Vec<String>,
    /// Whether a reply has asked to be sent back as it stands.
    paused: bool,
}

impl MockServer {
    /// The one model that the server lists. It answers to any.
    pub const MODEL: &str = "mock-1";
    /// The key in its [`environment`](Self::environment). It answers to any.
    pub const KEY: &str = "sk-ant-dummy-0123456789abcdef";

    /// Plays `replies` in order. A request past their end is refused.
    pub fn new<R: Into<Reply>>(replies: impl IntoIterator<Item = R>) -> Self {
        let replies: Vec<Reply> = replies.into_iter().map(Into::into).collect();
        let past_end = || Reply::error(400, "invalid_request_error", "the script is too short");
        Self::answering(move |index, _| replies.get(index).cloned().unwrap_or_else(past_end))
    }

    /// Answers each request, numbered from 0, with what `script` returns. It may block.
    pub fn answering<R: Into<Reply>>(
        script: impl Fn(usize, &Received) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::serving(Received::check, script)
    }

    /// Like [`answering`](Self::answering), but refuses nothing: other agents use parts of the
    /// APIs whose rules it does not know.
    pub fn lenient<R: Into<Reply>>(
        script: impl Fn(usize, &Received) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::serving(|_, _| Ok(()), script)
    }

    fn serving<R: Into<Reply>>(
        check: fn(&Received, bool) -> Verdict,
        script: impl Fn(usize, &Received) -> R + Send + Sync + 'static,
    ) -> Self {
        let log = Arc::<Mutex<Log>>::default();
        let shared = log.clone();
        let http = HttpServer::new(move |request| {
            let Some(protocol) = Protocol::of(&request) else { return answer_other(&request) };
            let request = Received::new(protocol, request);
            let mut log = shared.lock().unwrap();
            if let Err(fault) = check(&request, log.paused) {
                log.rejections.push(fault.clone());
                return Reply::error(400, "invalid_request_error", &fault).render(0, &request);
            }
            let index = log.requests.len();
            log.requests.push(request.clone());
            drop(log);
            let reply: Reply = script(index, &request).into();
            shared.lock().unwrap().paused |= reply.pauses();
            reply.render(index, &request)
        });
        Self { http, log }
    }

    /// Where it listens. Any path may be added, such as the `/v1` of OpenAI's base URLs.
    pub fn url(&self) -> String {
        self.http.url()
    }

    /// The variables that have Neo take it for Anthropic.
    pub fn environment(&self) -> [(String, String); 2] {
        [("ANTHROPIC_API_KEY".into(), Self::KEY.into()), ("ANTHROPIC_BASE_URL".into(), self.url())]
    }

    /// The requests that it accepted.
    pub fn requests(&self) -> Vec<Received> {
        self.log.lock().unwrap().requests.clone()
    }

    /// Why it refused each of the others.
    pub fn rejections(&self) -> Vec<String> {
        self.log.lock().unwrap().rejections.clone()
    }

    /// When it last began the final write of a response.
    pub fn responded(&self) -> Option<Instant> {
        self.http.responded()
    }

    /// How many connections are open.
    pub fn open_connections(&self) -> usize {
        self.http.open_connections()
    }

    /// Asserts that no request was refused and each is a prefix of the next, cache markers aside.
    #[track_caller]
    pub fn assert_prefixes(&self) {
        assert_eq!(self.rejections(), [""; 0], "the server refused some requests");
        for pair in self.requests().windows(2) {
            pair[0].assert_prefix_of(&pair[1]);
        }
    }
}

fn answer_other(request: &HttpRequest) -> HttpResponse {
    if request.path().ends_with("/models") {
        let model = json!({ "id": MockServer::MODEL, "object": "model" });
        return HttpResponse::json(200, &json!({ "object": "list", "data": [model] }));
    }
    HttpResponse::json(404, &json!({ "error": { "message": "no such path" } }))
}

/// A rule of an API: `Err` holds the words of its 400.
type Verdict = Result<(), String>;

fn require(holds: bool, otherwise: impl Into<String>) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

fn only_fields(object: &Value, allowed: &str, otherwise: &str) -> Verdict {
    let mut keys = object.as_object().into_iter().flat_map(|fields| fields.keys());
    let unknown = keys.find(|key| !allowed.split(' ').any(|name| name == *key));
    unknown.map_or(Ok(()), |key| Err(format!("{key}: {otherwise}")))
}

fn is_plain(name: &str, max_bytes: usize) -> bool {
    (1..=max_bytes).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string, or of a list of parts.
fn text_of(content: &Value) -> String {
    let parts: Vec<_> = list(content).iter().filter_map(|part| part["text"].as_str()).collect();
    content.as_str().map_or_else(|| parts.join("\n\n"), Into::into)
}

/// Text as a model streams it: in more than one piece.
fn halves(text: &str) -> impl Iterator<Item = &str> {
    let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
    [first, second].into_iter().filter(|half| !half.is_empty())
}

/// Arguments as they are streamed. A string stands for itself.
fn raw_arguments(input: &Value) -> String {
    input.as_str().map_or_else(|| input.to_string(), Into::into)
}

/// Stands in for a signature: sixteen characters that only `content` gives.
fn seal(content: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
