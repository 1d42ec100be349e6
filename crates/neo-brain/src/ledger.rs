//! `.neo/runs`: what each subagent was asked, and what it reported.

use std::io;
use std::sync::Arc;

use neo_core::text::one_line;
use neo_core::{Halt, Layer, Note, Outcome, Prompt, Turn, async_trait, random_hex};
use parking_lot::Mutex;

use crate::memory::last_words;
use crate::roles::verdict_line;
use crate::{Brain, disk};

/// A longer report gets a file of its own.
const MAX_INLINE_CHARS: usize = 1500;

/// The layer that puts one child's run on record when it closes.
pub struct Ledger {
    brain: Arc<Brain>,
    agent: String,
    run: Mutex<Run>,
}

#[derive(Default)]
struct Run {
    task: String,
    report: String,
}

impl Ledger {
    /// The ledger for a child of this role, or for a general one.
    pub fn new(brain: Arc<Brain>, role: Option<&str>) -> Self {
        let agent = role.unwrap_or("subagent").replace(|c: char| !c.is_alphanumeric(), "-");
        Self { brain, agent, run: Mutex::default() }
    }
}

#[async_trait]
impl Layer for Ledger {
    async fn on_prompt(&self, prompt: &mut Prompt, _: Turn<'_>) -> Result<Vec<Note>, Halt> {
        self.run.lock().task = prompt.as_typed().into();
        Ok(Vec::new())
    }

    async fn after_turn(&self, outcome: &Outcome, turn: Turn<'_>) {
        let words = last_words(turn.conversation);
        self.run.lock().report = match outcome {
            Outcome::Done => words,
            Outcome::Cancelled => format!("Unfinished: it was stopped.\n{words}"),
            Outcome::Refused(why) | Outcome::Halted(why) | Outcome::Failed(why) => {
                format!("Unfinished: {why}\n{words}")
            }
        };
    }

    async fn on_close(&self) {
        let (agent, run) = (self.agent.clone(), std::mem::take(&mut *self.run.lock()));
        self.brain
            .aside(move |brain| brain.exists().then(|| record(brain, &agent, &run)))
            .await
            .ok();
    }
}

fn record(brain: &Brain, agent: &str, Run { task, report }: &Run) -> io::Result<()> {
    let now = brain.now();
    let (day, time) = (now.date(), now.strftime("%H:%M:%S"));
    let mut entry = format!("\n## {time} {agent} — {}\n", one_line(task, 120));
    let first = report.lines().find(|line| !line.trim().is_empty());
    let verdict = verdict_line(report);
    for line in verdict.into_iter().chain(first.filter(|first| Some(*first) != verdict)) {
        entry += &format!("- {}\n", one_line(line, 200));
    }
    if report.chars().count() > MAX_INLINE_CHARS {
        let (time, unique) = (now.strftime("%H%M%S"), random_hex(8));
        let path = brain.own(&format!("runs/{day}-{time}-{agent}-{unique}.md"));
        disk::replace(&path, format!("{report}\n"))?;
        entry += &format!("- full report: {}\n", brain.show(&path));
    }
    disk::append(&brain.own(&format!("runs/{day}.md")), &entry)
}
