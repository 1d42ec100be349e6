//! What a listing shows of a session, kept at the end of its log so that little must be read.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use neo_core::text::one_line;
use neo_core::{Effort, Entry, Message, Origin};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::Error;
use crate::history::History;
use crate::record::{Node, Record};

const TITLE_CHARS: usize = 80;
const REPLY_CHARS: usize = 160;
const FIRST_TAIL_BYTES: u64 = 2048;

/// A session in brief, with all that resuming it needs to know beforehand.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Summary {
    /// The first message as typed, on one line; empty if there is none.
    pub title: String,
    /// The working directory.
    #[serde(serialize_with = "lossy")]
    pub cwd: PathBuf,
    /// The provider and model last used; empty if there were none.
    #[serde(flatten)]
    pub origin: Origin,
    /// The agent prompt, where it is not the default one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The effort, if one was chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    /// When it began.
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    /// When it last changed.
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
    /// How many turns it has; 0 for a session of the Go implementation that was never resumed.
    pub turns: usize,
    /// How many files they changed.
    pub files: usize,
    /// How many undos and rewinds could be taken back.
    pub rewinds: usize,
    /// The start of the model's last words.
    pub last_reply: String,
    /// How many damaged lines the user has been told of.
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) damaged: usize,
}

impl Summary {
    /// The title, or a word for its absence.
    pub fn name(&self) -> &str {
        if self.title.is_empty() { "(untitled)" } else { &self.title }
    }

    /// Takes in the conversation's next node.
    pub(crate) fn follow(&mut self, node: &Node<'_>) {
        match &*node.entry {
            Entry::Message(Message::User(prompt)) if node.opens_turn => {
                if self.turns == 0 {
                    self.title = one_line(prompt.as_typed(), TITLE_CHARS);
                }
                self.turns += 1;
            }
            Entry::Message(Message::Step(step)) => {
                let reply = one_line(&step.text(), REPLY_CHARS);
                if !reply.is_empty() {
                    self.last_reply = reply;
                }
            }
            Entry::Epoch { epoch, .. } => {
                (self.origin, self.agent) = (epoch.origin.clone(), epoch.agent.clone());
            }
            _ => {}
        }
    }

    /// The latest summary in the log at `path`.
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        match Self::from_tail(path).map_err(Error::at(path))? {
            Some(summary) => Ok(summary),
            None => Ok(History::read(path)?.summary),
        }
    }

    fn from_tail(path: &Path) -> io::Result<Option<Self>> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let mut wanted = FIRST_TAIL_BYTES;
        loop {
            let start = metadata.len().saturating_sub(wanted);
            let mut tail = vec![0; (metadata.len() - start) as usize];
            file.read_exact_at(&mut tail, start)?;
            let tail = tail.trim_ascii_end();
            for feed in memchr::memmem::rfind_iter(tail, b"\n{\"summary\"") {
                let rest = &tail[feed + 1..];
                let end = memchr::memchr(b'\n', rest);
                if let Some(Record::Summary(mut summary)) =
                    Record::parse(&rest[..end.unwrap_or(rest.len())])
                {
                    // A turn is running, or never ended.
                    if end.is_some() {
                        summary.updated_at = metadata.modified()?.try_into().unwrap_or_default();
                    }
                    return Ok(Some(*summary));
                }
            }
            if start == 0 {
                return Ok(None);
            }
            wanted *= 8;
        }
    }
}

fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
