//! The lines of a log. Users keep these files, so a change here must leave old ones readable.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use neo_core::Entry;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::snapshot::{Digest, Version};
use crate::{Error, Summary};

/// The format that this release writes, and the newest that it reads.
pub(crate) const FORMAT: u64 = 1;

/// Numbers the nodes of one log, from 1.
pub(crate) type NodeId = u64;

/// One line of a log.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record<'a> {
    /// The first line, in every format.
    NeoSession {
        /// The format. A reader refuses one above its own.
        version: u64,
    },
    /// One entry of the conversation.
    Node(Box<Node<'a>>),
    /// What the running turn started from.
    Baseline(Baseline),
    /// What a turn or a rewind did to the workspace.
    Changes(Changes),
    /// The conversation now ends at another node.
    Move(Move),
    /// What listings show; the last one wins. It is written when a turn or an epoch begins and when
    /// a turn ends, so that a listing reads only the file's tail.
    Summary(Box<Summary>),
}

/// The JSON Schema of one line of a log.
pub fn record_schema() -> schemars::Schema {
    schemars::schema_for!(Record<'_>)
}

/// An entry, and its place in the tree of entries.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Node<'a> {
    /// Rises from 1.
    pub(crate) id: NodeId,
    /// The node that it follows.
    pub(crate) parent: Option<NodeId>,
    /// When it was written, in RFC 3339.
    #[schemars(with = "String")]
    pub(crate) at: Timestamp,
    /// Set on the user's message that begins a turn, as opposed to one that steers it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) opens_turn: bool,
    pub(crate) entry: Cow<'a, Entry>,
}

/// What a turn in progress started from, so that it can be undone should the process die. Each one
/// adds to those that came since the last [`Changes`].
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Baseline {
    pub(crate) root: PathBuf,
    /// The saved snapshot, once a call has run that does not say which files it writes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub(crate) snapshot: Option<Digest>,
    /// The paths that calls said they would write, and what was there first.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) written: BTreeMap<String, Option<Version>>,
    /// Why the turn may make changes that these do not cover.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) gap: Option<String>,
}

impl Baseline {
    /// Takes in what `later` adds. What is known already came first, and stays.
    pub(crate) fn extend(&mut self, later: Self) {
        self.root = later.root;
        self.snapshot = self.snapshot.or(later.snapshot);
        self.gap = self.gap.take().or(later.gap);
        for (path, version) in later.written {
            self.written.entry(path).or_insert(version);
        }
    }
}

/// What a turn, or a rewind, did to a workspace.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Changes {
    pub(crate) root: PathBuf,
    pub(crate) files: Vec<Change>,
    /// Ignored files and folders that are gone, of which there is no copy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) lost: Vec<String>,
    /// Why there may be changes that `files` lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) gap: Option<String>,
}

/// What became of one path.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Change {
    pub(crate) path: String,
    pub(crate) before: Option<Version>,
    pub(crate) after: Option<Version>,
    /// Lines added.
    pub(crate) added: usize,
    /// Lines removed.
    pub(crate) removed: usize,
    /// It changed at a time when no call is known to have been running, so perhaps not by Neo's hand.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unsure: bool,
}

impl Change {
    /// Folders come and go with their files, and are neither shown nor counted.
    pub(crate) fn is_of_file(&self) -> bool {
        self.before.iter().chain(&self.after).any(|version| !version.is_folder())
    }
}

/// Where in the tree a conversation stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Position {
    /// Its last node; `None` if it is empty.
    pub(crate) leaf: Option<NodeId>,
    /// The first node whose spend counts. Clearing moves this on, and rewinding does not.
    pub(crate) since: NodeId,
}

/// An undo, a rewind, a redo or a clearing.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Move {
    pub(crate) to: Position,
    /// Set when it exactly takes back the latest move that still stands.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) redo: bool,
}

impl Record<'_> {
    /// Adds the record to `bytes` as one line.
    pub(crate) fn write(&self, bytes: &mut Vec<u8>) -> serde_json::Result<()> {
        let start = bytes.len();
        serde_json::to_writer(&mut *bytes, self).inspect_err(|_| bytes.truncate(start))?;
        bytes.push(b'\n');
        Ok(())
    }

    /// The record on a line, unless it is damaged.
    pub(crate) fn parse(line: &[u8]) -> Option<Record<'static>> {
        // Checking the whole line as UTF-8 is quicker than checking each string in it.
        serde_json::from_str(str::from_utf8(line).ok()?.trim_start_matches('\u{feff}')).ok()
    }
}

/// Refuses a log whose first line names a later format.
pub(crate) fn check_format(log: &[u8], path: &Path) -> Result<(), Error> {
    match log.split(|byte| *byte == b'\n').next().and_then(Record::parse) {
        Some(Record::NeoSession { version }) if version > FORMAT => {
            Err(Error::Newer { path: path.into(), version })
        }
        _ => Ok(()),
    }
}
