//! `/neo:evolve`: one edit to the prompt that friction blames the most.

use std::collections::BTreeMap;
use std::path::Path;

use neo_core::text::{count, one_line};
use neo_core::{
    Agent, BoxError, Effect, Label, Plan, Preview, Tool, ToolContext, ToolResult, ToolStatus,
    async_trait,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Finding, Project, lend};
use crate::brain::{FRICTION, write};
use crate::delegation::approved;
use crate::entries::{ADDRESSED, friction_id, next_friction_id};
use crate::{Brain, disk, markdown};

pub(crate) const EDIT_PROMPT: &str = "edit_prompt";
const MIN_ENTRIES: usize = 3;
const MIN_CLUSTER: usize = 2;
/// The folders of `.neo` that hold nothing but words for a model.
const EDITABLE: [&str; 5] = ["agents", "skills", "memory", "prompts", "phases"];

pub(super) fn evolve(project: &Project, agent: &mut Agent) -> Result<Finding, BoxError> {
    let brain = &project.brain;
    let text = brain.read(FRICTION);
    let is_open = |entry: &&str| friction_id(entry).is_some() && !entry.contains(ADDRESSED);
    let entries: Vec<&str> = markdown::bullets(&text).filter(is_open).collect();
    let mut clusters: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for entry in &entries {
        if let Some(component) = blamed(brain, entry) {
            clusters.entry(component).or_default().push(entry);
        }
    }
    let largest = clusters.into_iter().max_by_key(|(_, cited)| cited.len());
    let Some((component, cited)) =
        largest.filter(|(_, cited)| entries.len() >= MIN_ENTRIES && cited.len() >= MIN_CLUSTER)
    else {
        return Ok(Finding::Answer(format!(
            "FRICTION.md has {}. A change needs {MIN_ENTRIES}, of which {MIN_CLUSTER} blame the same prompt, skill or template.",
            count(entries.len(), "open entry", "open entries"),
        )));
    };
    let tool = EditPrompt {
        project: project.clone(),
        component: component.clone(),
        description: brain.prompt("tools/edit_prompt")?,
    };
    let facts = vec![
        ("component", format!(".neo/{component}")),
        ("cited-entries", cited.join("\n")),
        ("current-text", tool.text()?),
    ];
    lend(agent, tool, brain.own(&component));
    Ok(Finding::Facts(facts))
}

/// The editable file that an entry blames, as a path under `.neo`. Any way of naming it will do.
fn blamed(brain: &Brain, entry: &str) -> Option<String> {
    let (_, named) = entry.rsplit_once("component:").or_else(|| entry.rsplit_once("Component:"))?;
    let named =
        named.split_whitespace().next()?.trim_matches(['`', '*', ',']).trim_end_matches('.');
    let named = named.trim_start_matches("/neo:").trim_start_matches(".neo/");
    let stem = named.trim_end_matches("/SKILL.md").trim_end_matches(".md").rsplit('/').next()?;
    let guesses = [
        named.to_owned(),
        format!("skills/{stem}/SKILL.md"),
        format!("agents/{stem}.md"),
        format!("memory/commands/{stem}.md"),
        format!("memory/templates/{stem}.md"),
    ];
    guesses.into_iter().find(|path| {
        let is_editable = EDITABLE.iter().any(|folder| Path::new(path).starts_with(folder));
        is_editable
            && path.ends_with(".md")
            && !path.contains("..")
            && matches!(brain.defaults.find(path), Ok(Some(_)))
    })
}

struct EditPrompt {
    project: Project,
    component: String,
    description: String,
}

#[derive(Deserialize, JsonSchema)]
struct Edit {
    /// A passage that occurs once in the component, exactly as it stands
    before: String,
    after: String,
    /// The cited entries by id, the root cause, the expected effect and the risk
    case: String,
}

impl EditPrompt {
    fn text(&self) -> Result<String, BoxError> {
        Ok(self
            .project
            .brain
            .defaults
            .find(&self.component)?
            .map(|found| found.text)
            .unwrap_or_default())
    }

    fn edited(&self, Edit { before, after, .. }: &Edit) -> Result<String, BoxError> {
        let text = self.text()?;
        if before.is_empty() || text.matches(before.as_str()).count() != 1 {
            return Err("`before` must occur exactly once in the component.".into());
        }
        let edited = text.replacen(before.as_str(), after, 1);
        if rights(&edited) != rights(&text) {
            return Err(
                "Only the wording may change, not the frontmatter that grants tools or a model."
                    .into(),
            );
        }
        Ok(edited)
    }

    fn record_rejection(&self, case: &str) -> std::io::Result<u64> {
        let brain = &self.project.brain;
        let (path, id) = (brain.folder().join(FRICTION), next_friction_id(&brain.read(FRICTION)));
        let old = disk::bytes(&path, u64::MAX).unwrap_or_default();
        let end = if old.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
        let start = if old.last().is_none_or(|last| *last == b'\n') { "" } else { end };
        let (day, component, case) = (brain.now().date(), &self.component, one_line(case, 160));
        let entry = format!(
            "{start}- [F-{id:03}] {day} The user rejected an edit to {component} → cause: its case did not convince ({case}) → component: memory/commands/evolve.md{end}"
        );
        disk::append(&path, &entry).map(|()| id)
    }
}

/// The lines of a definition's frontmatter, but for its description.
fn rights(text: &str) -> Vec<&str> {
    let mut lines = text.trim_start().lines().map(str::trim_end);
    let has_frontmatter = lines.next() == Some("---");
    lines
        .take_while(|line| has_frontmatter && *line != "---")
        .filter(|line| !line.starts_with("description:"))
        .collect()
}

#[async_trait]
impl Tool for EditPrompt {
    type Input = Edit;

    fn name(&self) -> &str {
        EDIT_PROMPT
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn plan(&self, edit: &Edit) -> Result<Plan, BoxError> {
        self.edited(edit)?;
        let path = self.project.brain.own(&self.component);
        Ok(Plan {
            label: Label::new("evolve", &self.component),
            effects: vec![Effect::Write { path }],
        })
    }

    async fn run(&self, edit: Edit, context: &ToolContext) -> Result<ToolResult, BoxError> {
        let Edit { before, after, case } = &edit;
        let preview = Preview::Text(format!("Before:\n{before}\n\nAfter:\n{after}\n\n{case}"));
        if !approved(format!("Change .neo/{}?", self.component), preview, context).await {
            if context.link.is_cancelled() {
                return Ok(ToolResult::new(ToolStatus::Cancelled, "Cancelled. Nothing changed."));
            }
            let id = self.record_rejection(case)?;
            return Ok(ToolResult::new(
                ToolStatus::Denied,
                format!("The user rejected the edit, which is now on record as F-{id:03}."),
            ));
        }
        let edited = self.edited(&edit)?;
        write(&self.project.brain.own(&self.component), &edited)?;
        self.project.host.reload()?;
        let outcome = if self.text()? == edited {
            "and it reads back as approved"
        } else {
            "but it reads back differently"
        };
        Ok(ToolResult::ok(format!("Wrote .neo/{}, {outcome}.", self.component)))
    }
}
