//! `.neo/CHECKPOINT.md`: where the work stood, written without a model.

use std::time::Duration;

use neo_core::random_hex;
use neo_core::text::one_line;
use neo_workspace::state::ProjectState;
use neo_workspace::{private, sha256_hex};

use crate::markdown::{first_lines, last_lines};
use crate::{Brain, disk, markdown};

const NAME: &str = "CHECKPOINT.md";
const REWRITTEN_AFTER: Duration = Duration::from_mins(10);
const LOADED_WITHIN: Duration = Duration::from_hours(1);
const UNCOMMITTED: &str = "Uncommitted files";
const STATE_HEADING: &str = "\n## Project state\n";

/// What a checkpoint is written for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    PreCompact,
    Stop,
}

impl Brain {
    pub(crate) fn write_checkpoint(
        &self,
        occasion: Occasion,
        last_words: &str,
        state: &ProjectState,
    ) -> Option<()> {
        self.require().ok()?;
        let state = state.to_string();
        let is_current = |text: String| state.is_empty() || split_state(&text).1 == state;
        if occasion == Occasion::Stop
            && self.own_checkpoint(REWRITTEN_AFTER).is_some_and(is_current)
        {
            return None;
        }
        let repo = self.repository().filter(|_| !self.tracks_checkpoint())?;
        let or = |text: String, if_none: &str| if text.is_empty() { if_none.into() } else { text };
        let mut text = format!(
            "# Checkpoint\n\n- when: {}\n- event: {occasion:?}\n- branch: {}\n- head: {}\n- host: {}\n\n\
            ## {UNCOMMITTED}\n{}\n\n## Diff stat (vs HEAD)\n{}\n",
            self.now().strftime("%Y-%m-%d %H:%M:%S %z"),
            or(repo.branch(), "?"),
            or(repo.ask("log", &["-1", "--format=%h %s"]), "no commits"),
            self.stamp().or_else(|| self.new_stamp())?,
            first_lines(&repo.uncommitted(), 100),
            last_lines(&repo.diff_stat(), 40),
        );
        if !last_words.trim().is_empty() {
            text += &format!("\n## Last assistant message\n> {}\n", one_line(last_words, 4000));
        }
        if !state.is_empty() {
            text.extend([STATE_HEADING, &state]);
        }
        disk::replace(&self.own(NAME), text).ok()
    }

    /// The checkpoint, if this machine wrote it within the hour and it tells of unfinished work.
    /// The project state is left out, since it is restored from `state.json`.
    pub(crate) fn checkpoint(&self) -> Option<String> {
        let text = self.own_checkpoint(LOADED_WITHIN)?;
        let is_unfinished = markdown::sections(&text)
            .iter()
            .any(|section| section.title == UNCOMMITTED && !section.lines.is_empty());
        (is_unfinished && !self.tracks_checkpoint()).then(|| split_state(&text).0.into())
    }

    fn own_checkpoint(&self, max_age: Duration) -> Option<String> {
        let path = self.own(NAME);
        disk::modified(&path)?.elapsed().ok().filter(|age| *age < max_age)?;
        let host = format!("- host: {}", self.stamp()?);
        disk::text(&path).filter(|text| text.lines().any(|line| line == host))
    }

    /// Starting git would double Neo's start-up, so it is asked only if its index has the name.
    fn tracks_checkpoint(&self) -> bool {
        let index = disk::bytes(&self.root.join(".git/index"), u64::MAX);
        index.is_none_or(|index| memchr::memmem::find(&index, NAME.as_bytes()).is_some())
            && self.repository().is_none_or(|repo| {
                !repo.paths("ls-files", &["--", ".neo/CHECKPOINT.md"]).is_empty()
            })
    }

    /// Stands for this checkout on this machine. It rests on a secret, so nobody can forge it.
    fn stamp(&self) -> Option<String> {
        let secret = std::fs::read(self.defaults.neo_home.as_ref()?.join("machine-id")).ok()?;
        let root = self.root.as_os_str().as_encoded_bytes();
        Some(sha256_hex([&secret, root].concat())[..24].into())
    }

    fn new_stamp(&self) -> Option<String> {
        let file = self.defaults.neo_home.as_ref()?.join("machine-id");
        private::replace(&file, random_hex(32).as_bytes()).ok()?;
        self.stamp()
    }
}

fn split_state(checkpoint: &str) -> (&str, &str) {
    checkpoint.split_once(STATE_HEADING).unwrap_or((checkpoint, ""))
}
