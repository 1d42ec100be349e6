//! `planning`, `propose_plan` and `run_wave`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::join_all;
use neo_core::text::count;
use neo_core::{
    AnyTool, BoxError, Effect, Label, Plan, Preview, Tool, ToolContext, ToolResult, ToolStatus,
    async_trait,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Planner;
use super::document::{Document, list, nested, numbers};
use crate::brain::write;
use crate::delegation::{approved, delegate};
use crate::{Error, FileScope, disk};

pub(crate) const PROPOSE: &str = "propose_plan";

/// A plan that has been written to its file.
#[derive(Clone)]
pub(super) struct Proposal {
    document: Document,
    path: PathBuf,
    is_approved: bool,
    finished: BTreeSet<usize>,
}

pub(super) fn all(planner: &Arc<Planner>, agent: AnyTool) -> Result<Vec<AnyTool>, Error> {
    let prompt = |name| planner.brain.prompt(name);
    let (description, rules) = (prompt("tools/run_wave")?, prompt("notes/wave-task")?);
    Ok(vec![
        Planning { planner: planner.clone(), description: prompt("tools/planning")? }.into(),
        ProposePlan { planner: planner.clone(), description: prompt("tools/propose_plan")? }.into(),
        RunWave { planner: planner.clone(), agent, description, rules }.into(),
    ])
}

struct Planning {
    planner: Arc<Planner>,
    description: String,
}

#[derive(Deserialize, JsonSchema)]
struct Switch {
    on: bool,
}

#[async_trait]
impl Tool for Planning {
    type Input = Switch;

    fn name(&self) -> &str {
        "planning"
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn plan(&self, &Switch { on }: &Switch) -> Result<Plan, BoxError> {
        // Later calls of the same reply are judged before this one has run.
        self.planner.state.lock().is_holding |= on;
        Ok(Plan {
            label: Label::new("plan", if on { "begin" } else { "call off" }),
            effects: Vec::new(),
        })
    }

    async fn run(
        &self,
        Switch { on }: Switch,
        context: &ToolContext,
    ) -> Result<ToolResult, BoxError> {
        let title = "Go ahead without a plan?".into();
        let preview = Preview::Text("Neo could change files and run commands again.".into());
        if !on && self.planner.state.lock().is_holding && !approved(title, preview, context).await {
            return Ok(ToolResult::new(ToolStatus::Denied, "The user wants a plan first."));
        }
        self.planner.state.lock().is_holding = on;
        Ok(ToolResult::ok(if on { "Changes are on hold." } else { "Changes are allowed." }))
    }
}

struct ProposePlan {
    planner: Arc<Planner>,
    description: String,
}

impl ProposePlan {
    /// A revision takes the place of its draft, unless somebody has edited that. No other file does.
    fn path(&self, document: &Document) -> PathBuf {
        let name = format!("plans/{}-{}", self.planner.brain.now().date(), document.slug());
        let draft = self.planner.state.lock().proposal.clone().filter(|draft| !draft.is_approved);
        let is_free = |path: &PathBuf| {
            path.symlink_metadata().is_err()
                || draft.as_ref().is_some_and(|draft| {
                    draft.path == *path && disk::text(path) == Some(draft.document.render())
                })
        };
        let first = self.planner.brain.own(&format!("{name}.md"));
        let others = (2..).map(|number| self.planner.brain.own(&format!("{name}-{number}.md")));
        [first.clone()].into_iter().chain(others).find(is_free).unwrap_or(first)
    }
}

#[async_trait]
impl Tool for ProposePlan {
    type Input = Document;

    fn name(&self) -> &str {
        PROPOSE
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn plan(&self, document: &Document) -> Result<Plan, BoxError> {
        document.check()?;
        let path = self.path(document);
        Ok(Plan {
            label: Label::new("plan", self.planner.brain.show(&path)),
            effects: vec![Effect::Write { path }],
        })
    }

    async fn run(&self, document: Document, context: &ToolContext) -> Result<ToolResult, BoxError> {
        let (path, text, waves) = (self.path(&document), document.render(), document.waves());
        let shown = self.planner.brain.show(&path);
        write(&path, &text)?;
        let size = format!(
            "{} in {}",
            count(document.tasks.len(), "task", "tasks"),
            count(waves.len(), "wave", "waves")
        );
        let is_open = !document.open_questions.is_empty();
        let mut proposal =
            Proposal { document, path, is_approved: false, finished: BTreeSet::new() };
        *self.planner.state.lock() =
            super::State { is_holding: true, proposal: Some(proposal.clone()) };
        if is_open {
            let advice =
                "It cannot run with open questions. Put them to the user, then propose it again.";
            return Ok(
                ToolResult::ok(format!("Wrote {shown}. {advice}")).with_summary("open questions")
            );
        }
        if !approved(format!("Approve this plan of {size}?"), Preview::Text(text), context).await {
            let text = format!(
                "The user did not approve {shown}. Ask what should change, unless they have said."
            );
            return Ok(ToolResult::new(ToolStatus::Denied, text));
        }
        proposal.is_approved = true;
        *self.planner.state.lock() = super::State { is_holding: false, proposal: Some(proposal) };
        let waves: String = (1..)
            .zip(&waves)
            .map(|(wave, tasks)| format!("\nWave {wave}: tasks {}", numbers(tasks)))
            .collect();
        Ok(ToolResult::ok(format!("The user approved {shown}.{waves}"))
            .with_summary(format!("approved · {size}")))
    }
}

struct RunWave {
    planner: Arc<Planner>,
    agent: AnyTool,
    description: String,
    /// What every task's brief says.
    rules: String,
}

#[derive(Deserialize, JsonSchema)]
struct Wave {
    /// One for each unfinished task of the next wave
    contracts: Vec<Contract>,
}

#[derive(Deserialize, JsonSchema)]
struct Contract {
    task: usize,
    /// The agreed criteria, each with its check
    done_when: String,
    /// What its agent should know of recon and of earlier waves
    #[serde(default)]
    context: String,
}

impl RunWave {
    /// The approved plan, provided that `contracts` are for just the tasks that are next.
    fn due(&self, contracts: &[Contract]) -> Result<Proposal, BoxError> {
        let proposal =
            self.planner.state.lock().proposal.clone().filter(|proposal| proposal.is_approved);
        let proposal =
            proposal.ok_or("No plan has been approved in this session. Call propose_plan.")?;
        let next = proposal.next_tasks().ok_or("Every task of the plan has run.")?;
        let mut given: Vec<usize> = contracts
            .iter()
            .filter(|contract| !contract.done_when.trim().is_empty())
            .map(|contract| contract.task)
            .collect();
        given.sort_unstable();
        if given != next || given.len() != contracts.len() {
            return Err(format!(
                "The next wave needs one contract for each of these tasks: {}.",
                numbers(&next)
            )
            .into());
        }
        Ok(proposal)
    }

    fn brief(&self, Proposal { document, .. }: &Proposal, contract: &Contract) -> String {
        let Contract { task: number, done_when, context } = contract;
        let task = &document.tasks[number - 1];
        let background = [
            ("The plan's goal", document.goal.clone()),
            ("Its non-goals", list(&document.non_goals)),
            ("Decisions that bind it", list(&document.decisions_inherited)),
        ];
        let background =
            background.map(|(label, text)| format!("\n{label}:\n{}", text.trim())).concat();
        format!(
            "TASK: {}\n{}\n\nEXPECTED OUTCOME: {done_when}\nVerify with: {}\n\n{}\n\nCONTEXT: {context}{background}\n\n{}",
            task.title,
            task.work,
            task.verify,
            self.rules,
            FileScope::line(&task.files),
        )
    }
}

impl Proposal {
    fn next_tasks(&self) -> Option<Vec<usize>> {
        let mut waves = self.document.waves();
        waves.iter_mut().for_each(|wave| wave.retain(|task| !self.finished.contains(task)));
        waves.into_iter().find(|wave| !wave.is_empty())
    }
}

#[async_trait]
impl Tool for RunWave {
    type Input = Wave;

    fn name(&self) -> &str {
        "run_wave"
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn plan(&self, Wave { contracts }: &Wave) -> Result<Plan, BoxError> {
        self.due(contracts)?;
        let label = Label::new("wave", count(contracts.len(), "task", "tasks"));
        Ok(Plan { label, effects: vec![Effect::Delegate] })
    }

    async fn run(
        &self,
        Wave { contracts }: Wave,
        context: &ToolContext,
    ) -> Result<ToolResult, BoxError> {
        let mut proposal = self.due(&contracts)?;
        let agreed = contracts
            .iter()
            .map(|contract| format!("- Task {}: {}\n", contract.task, nested(&contract.done_when)));
        let heading =
            if disk::text(&proposal.path).is_some_and(|text| text.contains("\n## Contracts\n")) {
                ""
            } else {
                "\n## Contracts\n"
            };
        disk::append(&proposal.path, &format!("{heading}{}", agreed.collect::<String>()))?;

        let runs = contracts.iter().map(|contract| async {
            let agent = proposal.document.tasks[contract.task - 1].agent();
            let input = json!({ "agent": agent, "prompt": self.brief(&proposal, contract) });
            let result = delegate(&self.agent, input, &contract.task.to_string(), context).await;
            result.unwrap_or_else(|error| ToolResult::failed(error.to_string()))
        });
        let results = join_all(runs.collect::<Vec<_>>()).await;
        let mut report = String::new();
        for (Contract { task, .. }, result) in contracts.iter().zip(&results) {
            proposal.finished.extend((!result.is_error()).then_some(*task));
            report += &format!("Task {task}. {}\n\n", result.text);
        }
        report += &match proposal.next_tasks() {
            Some(tasks) => format!("Still to run next: tasks {}.", numbers(&tasks)),
            None => "Every task of the plan has run.".into(),
        };
        self.planner.state.lock().proposal = Some(proposal);
        let status = results
            .iter()
            .find(|result| result.is_error())
            .map_or(ToolStatus::Ok, |result| result.status);
        Ok(ToolResult::new(status, report))
    }
}
