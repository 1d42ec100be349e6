//! `state.json`: handing unfinished work from one chat to the next.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use jiff::{SignedDuration, Timestamp};
use neo_core::text::one_line;
use neo_core::{
    BoxError, Call, Checklist, Conversation, Halt, ItemState, Layer, Link, Note, Outcome, Prompt,
    Terms, ToolResult, Turn, async_trait,
};
use neo_workspace::git::Git;
use neo_workspace::state::{ProjectState, SharedState};
use neo_workspace::threads::blocking;
use neo_workspace::{Defaults, private, read_text};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const RESTORED_WITHIN: SignedDuration = SignedDuration::from_hours(7 * 24);
const MAX_QUOTED_CHARS: usize = 80;

/// The layer that saves the project's state after each turn that did work, and restores it in the
/// next new chat if it is unfinished.
pub struct Handover {
    project: Arc<Project>,
    defaults: Defaults,
    state: SharedState,
    /// `None` until the first conversation is seen.
    work: Mutex<Option<Work>>,
}

struct Project {
    root: PathBuf,
    git: Git,
    /// It lies outside the project, so that no clone or download can supply one.
    file: PathBuf,
}

/// What one conversation has done.
#[derive(Default)]
struct Work {
    is_yet_to_be_told: bool,
    phase: Option<String>,
    /// The latest first.
    written: Vec<String>,
    request: String,
    has_acted_this_turn: bool,
    /// Whether the record says so, which the next turn outdates even if it only talks.
    has_broken_off: bool,
    checklist_before_turn: Checklist,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(flatten)]
    state: ProjectState,
}

impl Handover {
    /// The layer for the project at `root`. It keeps `state` up to date.
    pub fn new(
        neo_home: &Path,
        root: &Path,
        git: Git,
        defaults: Defaults,
        state: SharedState,
    ) -> Self {
        let name = one_line(&root.file_name().unwrap_or_default().to_string_lossy(), 40);
        let hash = blake3::hash(root.as_os_str().as_encoded_bytes()).to_hex();
        let file = neo_home.join(format!("projects/{name}-{}/state.json", &hash[..16]));
        let project = Arc::new(Project { root: root.into(), git, file });
        Self { project, defaults, state, work: Mutex::default() }
    }

    fn with_work<T>(&self, change: impl FnOnce(&mut Work) -> T) -> T {
        change(self.work.lock().get_or_insert_default())
    }

    fn restore(&self, link: &Link) -> Option<()> {
        let ignore = |error: &BoxError| {
            link.warn(format!("Ignored {}: {error}", self.project.file.display()));
        };
        let state = self.project.load().inspect_err(ignore).ok()??;
        let (label, first) = match state.next_actions.first() {
            Some(step) => ("next", step),
            None => ("blocked", state.blockers.first()?),
        };
        let first = one_line(first, MAX_QUOTED_CHARS);
        link.inform(format!(
            "An earlier chat left work unfinished · {label}: {first} · /clear drops it"
        ));
        self.state.set(state);
        Some(())
    }

    /// A turn that only talked leaves the record as it is.
    async fn save(&self, outcome: Option<&Outcome>, link: &Link) {
        let Some(state) = self.with_work(|work| work.state(outcome, link)) else { return };
        let (project, shared) = (self.project.clone(), self.state.clone());
        let save = move || {
            shared.set(state.with_git_facts(&project.git, &project.root));
            project.store(shared.get())
        };
        if let Err(error) = blocking(save).await {
            link.warn(format!("Cannot save {}: {error}", self.project.file.display()));
        }
    }
}

#[async_trait]
impl Layer for Handover {
    /// A resumed conversation has its own checklist, and needs no reminder.
    fn on_conversation(&self, conversation: &Conversation, link: &Link) {
        let is_first = self.work.lock().replace(Work::default()).is_none();
        let was_unfinished = self.state.get().is_unfinished();
        self.state.set(ProjectState::default());
        if !conversation.messages().is_empty() {
            return;
        }
        if is_first {
            let is_restored = self.restore(link).is_some();
            self.with_work(|work| work.is_yet_to_be_told = is_restored);
        } else if was_unfinished {
            fs::remove_file(&self.project.file).ok();
        }
    }

    async fn before_turn(&self, turn: Turn<'_>) {
        self.with_work(|work| {
            (work.has_acted_this_turn, work.checklist_before_turn) = (false, turn.link.checklist());
        });
    }

    async fn on_prompt(&self, prompt: &mut Prompt, turn: Turn<'_>) -> Result<Vec<Note>, Halt> {
        let must_tell = self.with_work(|work| {
            work.request = one_line(prompt.as_typed(), MAX_QUOTED_CHARS);
            std::mem::take(&mut work.is_yet_to_be_told)
        });
        let note = must_tell.then(|| {
            let preface = self.defaults.text("prompts/unfinished.md");
            let preface = preface.inspect_err(|error| turn.link.warn(error.to_string())).ok()?;
            let state = self.state.get();
            Some(Note::new(format!("{preface}\n\n- saved: {:.0}\n{state}", state.updated_at)))
        });
        Ok(note.flatten().into_iter().collect())
    }

    async fn after_call(&self, call: &Call, _: &Terms, result: &mut ToolResult) {
        self.with_work(|work| {
            work.has_acted_this_turn |= !call.plan.only_reads();
            for path in call.plan.writes().filter(|_| !result.is_error()) {
                let path =
                    path.strip_prefix(&self.project.root).unwrap_or(path).display().to_string();
                work.written.retain(|other| *other != path);
                work.written.insert(0, path);
                work.written.truncate(ProjectState::MAX_ENTRIES);
            }
        });
    }

    async fn before_compaction(&self, turn: Turn<'_>) {
        self.save(None, turn.link).await;
    }

    async fn after_turn(&self, outcome: &Outcome, turn: Turn<'_>) {
        self.save(Some(outcome), turn.link).await;
    }
}

impl Work {
    /// All of the state that git has no say in, if this turn may have changed it.
    fn state(&mut self, outcome: Option<&Outcome>, link: &Link) -> Option<ProjectState> {
        self.phase = link.indicator("phase").or(link.indicator("tier")).or(self.phase.take());
        let checklist = link.checklist();
        let is_touched = checklist != self.checklist_before_turn;
        // A `!` command before the first message must not wipe what the model has yet to hear.
        if self.is_yet_to_be_told
            || !(is_touched || self.has_acted_this_turn || self.has_broken_off)
        {
            return None;
        }
        let steps = |states: &[ItemState]| -> Vec<String> {
            let items = checklist.items.iter().filter(|item| states.contains(&item.state));
            let describe = |(text, detail): (&String, &Option<String>)| {
                detail.as_ref().map_or_else(|| text.clone(), |detail| format!("{text} ({detail})"))
            };
            items.map(|item| describe((&item.text, &item.detail))).collect()
        };
        let next_actions = steps(&[ItemState::Running, ItemState::Pending]);
        // A list that was closed in an earlier turn is history, its failures included.
        let is_current = is_touched || !next_actions.is_empty();
        let mut blockers = if is_current { steps(&[ItemState::Failed]) } else { Vec::new() };
        self.has_broken_off = false;
        if let Some(Outcome::Failed(reason) | Outcome::Halted(reason)) = outcome {
            self.has_broken_off = true;
            blockers.push(format!("\"{}\" broke off: {reason}", self.request));
        }
        Some(ProjectState {
            phase: self.phase.clone(),
            active_files: self.written.clone(),
            last_commit: None,
            blockers,
            next_actions,
            updated_at: Timestamp::now(),
        })
    }
}

impl Project {
    fn load(&self) -> Result<Option<ProjectState>, BoxError> {
        let Some(text) = read_text(&self.file)? else { return Ok(None) };
        let Stored { version, state } = serde_json::from_str(&text)?;
        let is_recent = Timestamp::now().duration_since(state.updated_at) < RESTORED_WITHIN;
        Ok((version == VERSION && is_recent).then_some(state))
    }

    fn store(&self, state: ProjectState) -> io::Result<()> {
        let json = serde_json::to_string_pretty(&Stored { version: VERSION, state })? + "\n";
        private::replace(&self.file, json.as_bytes())
    }
}
