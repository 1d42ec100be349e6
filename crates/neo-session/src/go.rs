//! Reading the sessions of the Go implementation: one JSON document each, never changed.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use neo_core::{
    Entry, Image, ImageFormat, Label, Message, Origin, Part, Prompt, Spend, Step, ToolCall,
    ToolResult, ToolStatus, ToolUse, Usage,
};
use neo_workspace::null_as_default;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::history::History;
use crate::log::Log;
use crate::{Error, SessionId, Sessions, Summary};

/// Enough for the metadata, which comes first.
const HEAD_BYTES: u64 = 4096;

#[derive(Deserialize)]
struct Document {
    metadata: Metadata,
    #[serde(default, deserialize_with = "null_as_default")]
    messages: Vec<Said>,
    #[serde(default, deserialize_with = "null_as_default")]
    usage: Usage,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    title: String,
    cwd: PathBuf,
    model: String,
    provider: String,
    openai_auth: String,
    agent: Option<String>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Said {
    role: String,
    display_text: Option<String>,
    #[serde(deserialize_with = "null_as_default")]
    content: Vec<Block>,
}

/// Any kind of block. Provider data is left out, since a new epoch could not use it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    r#type: String,
    text: String,
    source: Option<Source>,
    id: String,
    name: String,
    input: Option<Map<String, Value>>,
    tool_use_id: String,
    content: String,
    is_error: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Source {
    media_type: String,
    data: String,
}

impl From<Metadata> for Summary {
    fn from(metadata: Metadata) -> Self {
        let Metadata { title, cwd, model, provider, agent, created_at, updated_at, .. } = metadata;
        let by_subscription = provider == "openai" && metadata.openai_auth == "subscription";
        let provider = if by_subscription { "openai-codex".into() } else { provider };
        let (origin, agent) = (Origin { provider, model }, agent.filter(|name| !name.is_empty()));
        Self { title, cwd, origin, agent, created_at, updated_at, ..Self::default() }
    }
}

/// The summary of the session at `path`, without reading its messages if that can be helped.
pub(crate) fn summary(path: &Path) -> Result<Summary, Error> {
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    let read = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    read.map_err(Error::at(path))?;
    let leading = head.strip_prefix(b"{").map(<[u8]>::trim_ascii_start);
    let metadata = leading.and_then(|rest| rest.strip_prefix(b"\"metadata\":")).and_then(|rest| {
        Metadata::deserialize(&mut serde_json::Deserializer::from_slice(rest)).ok()
    });
    Ok(metadata.map_or_else(|| read_document(path).map(|whole| whole.metadata), Ok)?.into())
}

/// The messages of the session at `path`.
pub(crate) fn messages(path: &Path) -> Result<Vec<Message>, Error> {
    Ok(convert(read_document(path)?.messages))
}

/// A log that holds the session, and gets a file only once something is added to it.
pub(crate) fn import(sessions: &Sessions, id: &SessionId) -> Result<(Log, History), Error> {
    let Document { metadata, messages, usage } = read_document(&sessions.go_path(id))?;
    let summary = Summary::from(metadata);
    let (at, messages) = (summary.updated_at, convert(messages));
    let replies = messages.iter().filter(|message| matches!(message, Message::Step(_)));
    let spend = Spend { requests: replies.count() as u64, usage, cost_usd: None };

    let mut log = Log::new(sessions, id.clone(), summary);
    let mut history = History::default();
    for message in messages {
        let opens_turn = matches!(message, Message::User(_));
        history.add(log.hold_entry(Cow::Owned(Entry::Message(message)), opens_turn, at));
    }
    if usage != Usage::default() {
        history.add(log.hold_entry(Cow::Owned(Entry::Spend(spend)), false, at));
    }
    history.summary = log.summary.clone();
    Ok((log, history))
}

fn read_document(path: &Path) -> Result<Document, Error> {
    let text = fs::read_to_string(path).map_err(Error::at(path))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|cause| Error::Malformed { path: path.into(), cause })
}

fn convert(said: Vec<Said>) -> Vec<Message> {
    let mut messages = Vec::new();
    let mut calls = CallIds::default();
    for Said { role, display_text, content } in said {
        if role == "assistant" {
            calls.awaited.clear();
            let parts = content.into_iter().filter_map(|block| part(block, &mut calls)).collect();
            // The file names only the last model, so every reply counts as another model's.
            let step = Step { origin: Origin::default(), parts, context_tokens: None };
            messages.push(Message::Step(step));
            continue;
        }
        let (mut texts, mut images) = (Vec::new(), Vec::new());
        for block in content {
            match block.r#type.as_str() {
                "text" if !block.text.trim().is_empty() => texts.push(block.text),
                "image" => images.extend(block.source.and_then(image)),
                "tool_result" => answer(block, &mut calls, &mut messages),
                _ => {}
            }
        }
        if !texts.is_empty() || !images.is_empty() {
            let typed = display_text.filter(|text| !text.is_empty());
            messages.push(Message::User(Prompt { text: texts.join("\n\n"), typed, images }));
        }
    }
    messages
}

/// Keeps call ids unique, as some providers insist, though others numbered each reply's afresh.
#[derive(Default)]
struct CallIds {
    used: HashSet<String>,
    /// The last reply's unanswered calls: the id in the file, and the id now.
    awaited: Vec<(String, String)>,
}

fn part(block: Block, calls: &mut CallIds) -> Option<Part> {
    match block.r#type.as_str() {
        "text" if !block.text.trim().is_empty() => Some(Part::text(block.text)),
        "tool_use" => {
            let mut id = block.id.clone();
            while id.is_empty() || !calls.used.insert(id.clone()) {
                id = format!("{id}_{}", calls.used.len());
            }
            calls.awaited.push((block.id, id.clone()));
            let input = block.input.unwrap_or_default();
            let subject = ["command", "pattern", "path"].iter().find_map(|key| input.get(*key));
            let label = Label::new(&block.name, subject.and_then(Value::as_str).unwrap_or(""));
            let result = ToolResult::new(ToolStatus::Unknown, "No result was saved for this call.");
            let call = ToolCall::new(id, block.name, input.into());
            Some(Part::Tool(ToolUse { call, label, result }))
        }
        _ => None,
    }
}

fn answer(block: Block, calls: &mut CallIds, messages: &mut [Message]) {
    let Some(index) = calls.awaited.iter().position(|(id, _)| *id == block.tool_use_id) else {
        return;
    };
    let (_, id) = calls.awaited.remove(index);
    let steps = messages.iter_mut().rev().filter_map(|message| match message {
        Message::Step(step) => Some(step),
        _ => None,
    });
    let status = if block.is_error { ToolStatus::Failed } else { ToolStatus::Ok };
    for part in steps.take(1).flat_map(|step| &mut step.parts) {
        if let Part::Tool(used) = part
            && used.call.id == id
        {
            used.result = ToolResult::new(status, block.content);
            return;
        }
    }
}

fn image(source: Source) -> Option<Image> {
    let formats = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::Webp];
    let format = formats.into_iter().find(|format| format.media_type() == source.media_type)?;
    Some(Image { format, base64: source.data })
}
