//! All that a log holds: the tree of entries, and the changes to files in the order they happened.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use jiff::Timestamp;
use neo_core::{Conversation, Entry, Message, Prompt, ToolStatus};
use neo_workspace::threads;

use crate::record::{Baseline, Changes, Node, NodeId, Position, Record, check_format};
use crate::{Error, Summary};

/// How much of a log one thread parses at a time.
const SECTION_BYTES: u64 = 1024 * 1024;

/// A moment that files and conversation can go back to.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Checkpoint {
    pub(crate) position: Position,
    /// How many sets of changes came before it.
    pub(crate) changes: usize,
}

/// Why nothing is known of what a turn changed.
pub(crate) const CUT_SHORT: &str = "Neo stopped before it could note the changes";

/// A turn that may have changed files, and has not said which.
#[derive(Default)]
pub(crate) struct Unnoted {
    pub(crate) baseline: Baseline,
    /// Its last sign of life.
    pub(crate) until: Timestamp,
}

/// A node in its place.
pub(crate) struct Placed {
    pub(crate) node: Box<Node<'static>>,
    /// Its index, which is always lower than this one's.
    parent: Option<usize>,
    pub(crate) before: Checkpoint,
}

#[derive(Default)]
pub(crate) struct History {
    nodes: Vec<Placed>,
    index_of: BTreeMap<NodeId, usize>,
    pub(crate) position: Position,
    pub(crate) changes: Vec<Changes>,
    /// The moment before each move that has not been taken back, and whether a turn followed it.
    pub(crate) moves: Vec<(Checkpoint, bool)>,
    pub(crate) summary: Summary,
    /// The numbers of the lines that could not be read.
    pub(crate) damaged: Vec<usize>,
    /// The last turn, if it is still running or its process died.
    pub(crate) unnoted: Option<Unnoted>,
}

impl History {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let failed = Error::at(path);
        let file = File::open(path).map_err(&failed)?;
        let metadata = file.metadata().map_err(&failed)?;
        let mut first_line = Vec::new();
        BufReader::new(file).read_until(b'\n', &mut first_line).map_err(&failed)?;
        check_format(&first_line, path)?;

        let mut history = Self::default();
        let modified = metadata.modified().map_err(&failed)?.try_into().unwrap_or_default();
        (history.summary.created_at, history.summary.updated_at) = (modified, modified);
        let starts: Vec<u64> = (0..metadata.len()).step_by(SECTION_BYTES as usize).collect();
        let mut number = 0;
        for section in threads::map(&starts, |start| read_section(path, *start)) {
            for line in section.map_err(&failed)? {
                number += 1;
                match line {
                    Line::Whole(record) => history.add(record),
                    Line::Damaged => history.damaged.push(number),
                    Line::Blank => {}
                }
            }
        }
        Ok(history)
    }

    pub(crate) fn add(&mut self, record: Record<'static>) {
        match record {
            Record::NeoSession { .. } => {}
            Record::Node(node) => self.add_node(node),
            Record::Baseline(more) => self.unnoted.get_or_insert_default().baseline.extend(more),
            Record::Changes(changes) => {
                self.unnoted = None;
                self.changes.push(changes);
            }
            Record::Move(moved) => {
                self.end_turn();
                if moved.redo {
                    self.moves.pop();
                } else {
                    self.moves.push((self.now(), false));
                }
                self.position = moved.to;
            }
            Record::Summary(summary) => self.summary = *summary,
        }
    }

    fn add_node(&mut self, node: Box<Node<'static>>) {
        match &*node.entry {
            Entry::Started { .. } => self.unnoted.get_or_insert_default().until = node.at,
            // A step with an unknown outcome was written later, by the process that resumed.
            Entry::Message(Message::Step(step))
                if step.tool_uses().all(|used| used.result.status != ToolStatus::Unknown) =>
            {
                self.unnoted.iter_mut().for_each(|turn| turn.until = node.at);
            }
            _ if node.opens_turn => {
                self.end_turn();
                self.moves.iter_mut().for_each(|(_, has_turns)| *has_turns = true);
            }
            _ => {}
        }
        // A node whose parent was damaged carries on from wherever the log had got to.
        let parent = node.parent.and_then(|id| self.index_of.get(&id).copied().or(self.leaf()));
        self.position.leaf = parent.map(|index| self.nodes[index].node.id);
        let before = self.now();
        self.position.leaf = Some(node.id);
        self.index_of.insert(node.id, self.nodes.len());
        self.nodes.push(Placed { node, parent, before });
    }

    fn end_turn(&mut self) {
        if self.unnoted.take().is_some() {
            self.changes.push(Changes { gap: Some(CUT_SHORT.into()), ..Changes::default() });
        }
    }

    fn now(&self) -> Checkpoint {
        Checkpoint { position: self.position, changes: self.changes.len() }
    }

    /// The index of the last node, or of the nearest before it if that was damaged.
    fn leaf(&self) -> Option<usize> {
        self.index_of.range(..=self.position.leaf?).next_back().map(|(_, index)| *index)
    }

    fn ancestry(&self) -> Vec<usize> {
        let up = std::iter::successors(self.leaf(), |index| self.nodes[*index].parent);
        let mut indexes: Vec<usize> = up.collect();
        indexes.reverse();
        indexes
    }

    /// The nodes of the conversation as it stands, oldest first.
    pub(crate) fn branch(&self) -> impl DoubleEndedIterator<Item = &Placed> {
        self.ancestry().into_iter().map(|index| &self.nodes[index])
    }

    /// The turns of the conversation as it stands, newest first.
    pub(crate) fn turns(&self) -> impl Iterator<Item = (&Placed, &Prompt)> {
        self.branch().rev().filter_map(|placed| match &*placed.node.entry {
            Entry::Message(Message::User(prompt)) if placed.node.opens_turn => {
                Some((placed, prompt))
            }
            _ => None,
        })
    }

    /// An id that no node has had, not even a damaged one that is still referred to.
    pub(crate) fn next_id(&self) -> NodeId {
        let highest = self.index_of.keys().next_back().copied().max(self.position.leaf);
        highest.unwrap_or(0).saturating_add(1).max(self.position.since)
    }

    /// Every file that the conversation as it stands has changed.
    pub(crate) fn changed_files(&self) -> HashSet<String> {
        let files = self.changes[self.first_changes()..].iter().flat_map(|set| &set.files);
        files.filter(|change| change.is_of_file()).map(|change| change.path.clone()).collect()
    }

    /// The index of the first set of changes that the conversation as it stands has made.
    pub(crate) fn first_changes(&self) -> usize {
        self.turns().last().map_or(self.changes.len(), |(first, _)| first.before.changes)
    }

    /// The summary, brought up to date with the conversation as it stands.
    pub(crate) fn fresh_summary(&self) -> Summary {
        let mut summary = Summary { turns: 0, last_reply: String::new(), ..self.summary.clone() };
        self.branch().for_each(|placed| summary.follow(&placed.node));
        if !self.summary.origin.model.is_empty() {
            summary.origin = self.summary.origin.clone();
        }
        Summary { files: self.changed_files().len(), rewinds: self.moves.len(), ..summary }
    }

    /// The conversation as it stands. What abandoned branches spent still counts.
    pub(crate) fn into_conversation(self) -> Conversation {
        let mut on_branch = vec![false; self.nodes.len()];
        self.ancestry().into_iter().for_each(|index| on_branch[index] = true);
        let nodes = self.nodes.into_iter().map(|placed| placed.node).zip(on_branch);
        let counted = nodes.filter(|(node, on_branch)| {
            *on_branch || (matches!(*node.entry, Entry::Spend(_)) && node.id >= self.position.since)
        });
        counted.map(|(node, _)| node.entry.into_owned()).collect()
    }
}

enum Line {
    Whole(Record<'static>),
    Damaged,
    Blank,
}

/// The lines that begin within [`SECTION_BYTES`] of `start`.
fn read_section(path: &Path, start: u64) -> std::io::Result<Vec<Line>> {
    let mut reader = BufReader::with_capacity(64 * 1024, File::open(path)?);
    let mut offset = start;
    if let Some(previous) = start.checked_sub(1) {
        reader.seek(SeekFrom::Start(previous))?;
        let section = &mut std::io::Read::take(&mut reader, SECTION_BYTES + 1);
        offset = previous + section.skip_until(b'\n')? as u64;
    }
    let (mut lines, mut line) = (Vec::new(), Vec::new());
    while offset < start + SECTION_BYTES && reader.read_until(b'\n', &mut line)? > 0 {
        offset += line.len() as u64;
        lines.push(match Record::parse(&line) {
            Some(record) => Line::Whole(record),
            None if line.trim_ascii().is_empty() => Line::Blank,
            None => Line::Damaged,
        });
        line.clear();
    }
    Ok(lines)
}
