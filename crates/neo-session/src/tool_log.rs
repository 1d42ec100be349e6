//! `logs/session-<date>.jsonl`: one line for each tool call of any agent.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use neo_core::{Call, Layer, Link, ToolUse, async_trait};
use neo_workspace::private;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

const SUMMARY_CHARS: usize = 100;
/// Enough of a text to hold, whole, any secret that begins within the summary.
const HEAD_BYTES: usize = 8192;

/// The log that the agents of one session share. A line that cannot be written is dropped.
pub struct ToolLog {
    folder: PathBuf,
    time_zone: TimeZone,
    scrub: Box<dyn Fn(&mut Value) + Send + Sync>,
    /// Only the main agent knows it.
    session_id: Mutex<Option<String>>,
}

#[derive(Serialize)]
struct Line<'a> {
    ts: String,
    agent_id: &'a str,
    tool: &'a str,
    input_summary: String,
    session_id: Option<String>,
    ok: bool,
    duration_ms: u128,
}

impl ToolLog {
    /// The folder that holds the logs.
    pub fn folder(neo_home: &Path) -> PathBuf {
        neo_home.join("logs")
    }

    /// A log whose days are those of `time_zone`. `scrub` takes the secrets out of a call's input.
    pub fn new(
        neo_home: &Path,
        time_zone: TimeZone,
        scrub: impl Fn(&mut Value) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (folder, scrub) = (Self::folder(neo_home), Box::new(scrub));
        Arc::new(Self { folder, time_zone, scrub, session_id: Mutex::default() })
    }

    /// The layer that logs one agent's calls.
    pub fn layer(self: &Arc<Self>, agent_id: &str) -> Arc<dyn Layer> {
        Arc::new(Logger { log: self.clone(), agent_id: agent_id.into(), started: Mutex::default() })
    }

    fn summary(&self, input: &Value) -> String {
        let mut head = head(input);
        (self.scrub)(&mut head);
        head.to_string().chars().take(SUMMARY_CHARS).collect()
    }

    /// The file is opened for each line, so that it can be deleted or rotated at any time.
    fn append(&self, now: Timestamp, line: &Line<'_>) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(line)?;
        bytes.push(b'\n');
        let date = self.time_zone.to_datetime(now).date();
        let path = self.folder.join(format!("session-{date}.jsonl"));
        private::open_to_append(&path)?.write_all(&bytes)
    }
}

/// `value` with its texts cut short, so that a large write costs no more to log than a small one.
fn head(value: &Value) -> Value {
    match value {
        Value::String(text) => text[..text.floor_char_boundary(HEAD_BYTES)].into(),
        Value::Object(fields) => fields.iter().map(|(name, field)| (name, head(field))).collect(),
        other => other.clone(),
    }
}

struct Logger {
    log: Arc<ToolLog>,
    agent_id: String,
    started: Mutex<HashMap<String, Instant>>,
}

#[async_trait]
impl Layer for Logger {
    async fn before_call(&self, call: &Call, _: &Link) {
        self.started.lock().insert(call.id.clone(), Instant::now());
    }

    fn on_result(&self, ToolUse { call, result, .. }: &ToolUse, link: &Link) {
        let (now, started) = (Timestamp::now(), self.started.lock().remove(&call.id));
        let mut session_id = self.log.session_id.lock();
        *session_id = link.status().session_id.or(session_id.take());
        let line = Line {
            ts: format!("{now:.0}"),
            agent_id: &self.agent_id,
            tool: &call.name,
            input_summary: self.log.summary(&call.input),
            session_id: session_id.clone(),
            ok: !result.is_error(),
            duration_ms: started.map_or(0, |started| started.elapsed().as_millis()),
        };
        self.log.append(now, &line).ok();
    }
}
