//! Going back: first a plan that the user can be shown, then carrying it out.

use std::borrow::Cow;
use std::collections::HashSet;

use jiff::Timestamp;
use neo_core::text::{count, one_line};
use neo_core::{Conversation, Entry, Message, Note, Prompt};
use neo_workspace::threads;

use super::{Net, Undo};
use crate::Error;
use crate::history::{Checkpoint, History};
use crate::record::{Change, Changes, Move, Position};

/// How far to go back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// To before the last turn.
    LastTurn,
    /// To before the turn that the log's node of this id opens.
    Turn(u64),
    /// To before the last undo, rewind or clearing.
    Redo,
}

/// What goes back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Files and conversation.
    Both,
    /// The files alone.
    Files,
    /// The conversation alone.
    Chat,
}

/// What becomes of a file that someone else has changed since Neo did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conflicts {
    /// It stays as it is.
    Keep,
    /// It goes back too.
    Overwrite,
}

/// What going back would do. Nothing has changed yet.
pub struct Rewind {
    history: History,
    to: Checkpoint,
    is_exact_redo: bool,
    /// The message that would be taken back; `None` for a redo.
    pub prompt: Option<Prompt>,
    /// From what is there now to what would be, and whether someone else's change would be lost.
    steps: Vec<(Change, bool)>,
    /// What cannot go back, each with the reason.
    pub warnings: Vec<String>,
}

/// What going back did.
pub struct Rewound {
    /// The conversation as it now stands.
    pub conversation: Conversation,
    /// The files that went back.
    pub restored: Vec<String>,
    /// What did not, each with the reason.
    pub warnings: Vec<String>,
}

impl Rewind {
    /// Where it goes, such as `before "Fix the test"`.
    pub fn destination(&self) -> String {
        match &self.prompt {
            Some(prompt) => format!("before \"{}\"", one_line(prompt.as_typed(), 60)),
            None => "before the last undo, rewind or clear".into(),
        }
    }

    /// The files that would go back, each after its verb: `restore` or `delete`.
    pub fn files(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.steps.iter().filter(|(step, _)| step.is_of_file()).map(|(step, _)| {
            let stays = step.after.is_some_and(|version| !version.is_folder());
            (if stays { "restore" } else { "delete" }, step.path.as_str())
        })
    }

    /// Those of them that someone else has changed since Neo did, in order.
    pub fn conflicts(&self) -> Vec<&str> {
        let conflicts = self.steps.iter().filter(|(_, is_conflict)| *is_conflict);
        conflicts.map(|(step, _)| step.path.as_str()).collect()
    }
}

impl Undo {
    /// Works out what going back to `target` would do. Blocks.
    pub fn plan(&self, target: Target) -> Result<Rewind, Error> {
        let history = self.history()?;
        let (to, prompt, is_exact_redo) = if target == Target::Redo {
            let (before, has_turns) = history.moves.last().ok_or(Error::NothingToRedo)?;
            (*before, None, !has_turns)
        } else {
            let is_wanted = |id| target == Target::LastTurn || target == Target::Turn(id);
            let turn = history.turns().find(|(placed, _)| is_wanted(placed.node.id));
            let (placed, prompt) = turn.ok_or(Error::NothingToUndo)?;
            (placed.before, Some(prompt.clone()), false)
        };
        let net = Net::of(&history.changes[to.changes..], &self.snapshots.root);
        let unknown = |reason| format!("Undo is unavailable for some changes: {reason}.");
        let mut warnings: Vec<String> = net.gaps.iter().map(unknown).collect();
        let lost = Vec::from_iter(net.lost.iter().copied());
        if !lost.is_empty() {
            let paths = some_of(&lost, 10);
            warnings.push(format!("Cannot restore {paths}: no copy is kept of what git ignores."));
        }
        let mut steps = Vec::new();
        let changes: Vec<&Change> = net.changes().collect();
        for (change, step) in threads::map(&changes, |change| (*change, self.reverse(change))) {
            match step {
                Ok(step) if step.before == step.after => {}
                Ok(step) => {
                    let is_foreign =
                        step.before != change.after || net.shared.contains(change.path.as_str());
                    let is_conflict = is_foreign && step.is_of_file();
                    steps.push((step, is_conflict));
                }
                Err(reason) => warnings.push(format!("Cannot restore {}: {reason}.", change.path)),
            }
        }
        self.snapshots.tidy().ok();
        Ok(Rewind { history, to, is_exact_redo, prompt, steps, warnings })
    }

    /// The step from what is at a path now to what was there before `change`.
    fn reverse(&self, change: &Change) -> Result<Change, String> {
        let path = self.snapshots.relative(&self.snapshots.root.join(&change.path));
        let path = path.ok_or("it is not in the project")?;
        let now = self.snapshots.capture(&path).map_err(|error| error.to_string())?;
        let is_kept = |version| self.snapshots.content(version).is_some();
        if now != change.before && !is_kept(change.before) {
            return Err("no copy is kept, as it was too large, unreadable or too long ago".into());
        }
        if now != change.before && !is_kept(now) {
            return Err("it is too large or unreadable, so this could not be taken back".into());
        }
        let (added, removed) = (change.removed, change.added);
        Ok(Change { path, before: now, after: change.before, added, removed, unsure: false })
    }

    /// Goes back. The log says so before any file is touched, so that a redo is always possible.
    /// Blocks.
    pub fn rewind(
        &self,
        plan: Rewind,
        scope: Scope,
        conflicts: Conflicts,
    ) -> Result<Rewound, Error> {
        let Rewind { mut history, to, is_exact_redo, prompt, steps, mut warnings } = plan;
        let (steps, left): (Vec<_>, Vec<_>) = steps.into_iter().partition(|(step, is_conflict)| {
            // The user may have saved a file while the question was open.
            scope != Scope::Chat
                && (!is_conflict || conflicts == Conflicts::Overwrite)
                && self.snapshots.capture(&step.path).is_ok_and(|now| now == step.before)
        });
        let steps: Vec<Change> = steps.into_iter().map(|(step, _)| step).collect();
        let mut left = file_names(left.iter().map(|(step, _)| step));
        if scope == Scope::Chat {
            warnings.clear();
        } else {
            warnings.extend(left.iter().map(|path| format!("Kept {path}: it has changed since.")));
        }

        let position = match scope {
            Scope::Files => history.position,
            _ if prompt.is_some() => Position { since: history.position.since, ..to.position },
            _ => to.position,
        };
        let mut log = self.session.log();
        let failed_at = log.path();
        let previous = history.position;
        history.add(log.add_move(Move { to: position, redo: is_exact_redo }));
        let root = self.snapshots.root.clone();
        let changes = |files| Changes { root: root.clone(), files, ..Changes::default() };
        history.add(log.add_changes(changes(steps.clone())));
        if let Err(error) = log.flush() {
            // Those records are written in the end, so they must be followed by their reverse.
            log.add_move(Move { to: previous, redo: !is_exact_redo });
            let reverse = |step: Change| Change { before: step.after, after: step.before, ..step };
            log.add_changes(changes(steps.into_iter().map(reverse).collect()));
            return Err(Error::at(&failed_at)(error));
        }

        let failures = self.carry_out(&steps);
        let failed: HashSet<&String> = failures.iter().map(|(path, _)| path).collect();
        let restored = file_names(steps.iter().filter(|step| !failed.contains(&step.path)));
        for (path, error) in failures {
            warnings.push(format!("Cannot restore {path}: {error}."));
            left.push(path);
        }
        if let Some(note) = note(scope, &restored, &left) {
            let entry = Cow::Owned(Entry::Message(Message::Note(note)));
            history.add(log.hold_entry(entry, false, Timestamp::now()));
        }
        history.summary = log.summary.clone();
        log.follow(&history);
        log.touch();
        if let Err(error) = log.flush() {
            warnings.push(format!("The conversation is not being saved: {error}"));
        }
        Ok(Rewound { conversation: history.into_conversation(), restored, warnings })
    }

    /// Clears the way from the inside out, then restores from the outside in. Returns the failures.
    fn carry_out<'a>(&self, steps: &'a [Change]) -> Vec<(String, std::io::Error)> {
        let removals = steps.iter().rev().filter_map(|step| {
            let now = step.before?;
            let is_replaced = step.after.is_some_and(|old| old.is_folder() == now.is_folder());
            (!is_replaced).then(|| (step, self.snapshots.remove(&step.path, now)))
        });
        let mut outcomes: Vec<_> = removals.collect();
        let wanted = steps.iter().filter_map(|step| Some((step, step.after?)));
        let (folders, files): (Vec<_>, Vec<_>) = wanted.partition(|(_, old)| old.is_folder());
        let restore =
            |&(step, old): &(&'a Change, _)| (step, self.snapshots.restore(&step.path, old));
        outcomes.extend(folders.iter().map(restore));
        outcomes.extend(threads::map(&files, restore));
        let outcomes = outcomes.into_iter().filter(|(step, _)| step.is_of_file());
        outcomes.filter_map(|(step, done)| Some((step.path.clone(), done.err()?))).collect()
    }
}

fn file_names<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<String> {
    let files = changes.into_iter().filter(|change| change.is_of_file());
    files.map(|change| change.path.clone()).collect()
}

/// What the model must know where the files and the conversation no longer agree.
fn note(scope: Scope, restored: &[String], left: &[String]) -> Option<Note> {
    let (paths, what) = match scope {
        Scope::Files => (restored, "The user undid the recent changes to"),
        _ => (left, "The user took back some turns, but their changes remain in"),
    };
    let text = format!("{what} {}. Read a file again before you rely on it.", some_of(paths, 20));
    (!paths.is_empty()).then(|| Note::new(text))
}

/// Such as `a, b and 3 more files`.
pub(crate) fn some_of(paths: &[impl AsRef<str>], most: usize) -> String {
    let named: Vec<&str> = paths.iter().take(most).map(AsRef::as_ref).collect();
    match paths.len() - named.len() {
        0 => named.join(", "),
        rest => format!("{} and {}", named.join(", "), count(rest, "more file", "more files")),
    }
}
