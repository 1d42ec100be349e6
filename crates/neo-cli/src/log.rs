//! The diagnostic log that `NEO_LOG` asks for: one JSON object a line, free of secrets.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use neo_core::{Client, Event};
use neo_permissions::Redactor;
use neo_workspace::{private, sha256_hex};
use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};

const MAX_PREVIEW_BYTES: usize = 240;
/// Fields of events and commands that carry the user's or the model's content.
const PAYLOAD_FIELDS: [&str; 12] = [
    "text", "typed", "answer", "input", "images", "diff", "preview", "replay", "messages", "args",
    "response", "effects",
];

pub(crate) struct Log {
    file: File,
    verbose: bool,
    keys: Arc<Redactor>,
}

impl Log {
    pub(crate) fn open(
        path: &Path,
        verbose: Option<&str>,
        keys: Arc<Redactor>,
    ) -> io::Result<Arc<Self>> {
        let is_on = |word: &str| ["1", "true", "yes", "on"].contains(&word.to_lowercase().as_str());
        Ok(Arc::new(Self {
            file: private::open_to_append(path)?,
            verbose: verbose.is_some_and(is_on),
            keys,
        }))
    }

    /// Stands between `client` and its front end, and logs what they say to each other.
    pub(crate) fn tap(self: Arc<Self>, mut client: Client) -> Client {
        let (command_sender, mut commands) = mpsc::unbounded_channel();
        let (events, event_receiver) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    command = commands.recv() => {
                        let Some(command) = command else { break client.close().await };
                        self.message("command", &command);
                        client.send(command);
                    }
                    event = client.next_event() => {
                        let Some(event) = event else { break };
                        if !matches!(event, Event::Commands { .. } | Event::Text { .. } | Event::Thinking { .. } | Event::CallOutput { .. }) {
                            self.message("event", &event);
                        }
                        events.send(event).ok();
                    }
                }
            }
        });
        Client::new(command_sender, event_receiver)
    }

    fn message(&self, kind: &str, message: &impl Serialize) {
        if let Ok(Value::Object(mut fields)) = serde_json::to_value(message) {
            let name = fields.shift_remove("type").unwrap_or_default();
            self.write("INFO", format!("{kind} {}", name.as_str().unwrap_or_default()), fields);
        }
    }

    fn write(&self, level: &str, message: String, fields: Map<String, Value>) {
        let mut line = json!({ "time": jiff::Timestamp::now(), "level": level, "msg": message });
        for (name, value) in fields {
            // `level` of a notice must not replace the line's own.
            let name = if line.get(&name).is_some() { format!("{name}_") } else { name };
            line[name] = value;
        }
        self.keys.scrub(&mut line);
        if !self.verbose {
            abridge("", &mut line);
        }
        (&self.file).write_all(format!("{line}\n").as_bytes()).ok();
    }
}

/// Leaves only a preview of each text, and only the size and hash of each payload.
fn abridge(name: &str, value: &mut Value) {
    if PAYLOAD_FIELDS.contains(&name) && !value.is_null() {
        let payload = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        *value = json!({ "bytes": payload.len(), "sha256": sha256_hex(payload.as_bytes()) });
        return;
    }
    match value {
        Value::String(text) => text.truncate(text.floor_char_boundary(MAX_PREVIEW_BYTES)),
        Value::Array(items) => items.iter_mut().for_each(|item| abridge("", item)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| abridge(name, field)),
        _ => {}
    }
}

/// Takes the `tracing` events of Neo's own crates. Others could carry headers.
impl tracing::Subscriber for Log {
    fn enabled(&self, metadata: &tracing::Metadata<'_>) -> bool {
        metadata.is_event() && metadata.target().starts_with("neo")
    }

    fn event(&self, event: &tracing::Event<'_>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let message = fields.0.shift_remove("message").unwrap_or_default();
        self.write(
            event.metadata().level().as_str(),
            message.as_str().unwrap_or_default().into(),
            fields.0,
        );
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[derive(Default)]
struct Fields(Map<String, Value>);

impl Visit for Fields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
