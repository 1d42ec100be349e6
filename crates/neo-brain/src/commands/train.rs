//! `/neo:train`: from a workflow to a skill.

use std::path::PathBuf;

use neo_core::text::one_line;
use neo_core::{
    Agent, BoxError, Effect, Label, Plan, Preview, Tool, ToolContext, ToolResult, ToolStatus,
    async_trait,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Finding, Project, lend};
use crate::brain::write;
use crate::delegation::approved;

pub(crate) const ADD_SKILL: &str = "add_skill";

pub(super) fn train(project: &Project, name: &str, agent: &mut Agent) -> Result<Finding, BoxError> {
    let workflows = project.brain.workflows();
    let chosen = workflows.iter().find(|workflow| match name {
        "" => workflow.is_proposed,
        name => workflow.name.eq_ignore_ascii_case(name),
    });
    let state = |is_proposed| if is_proposed { "proposed" } else { "candidate" };
    let listing: String = workflows
        .iter()
        .map(|workflow| format!("\n  {} ({})", workflow.name, state(workflow.is_proposed)))
        .collect();
    let Some(workflow) = chosen else {
        return Ok(Finding::Answer(match name {
            _ if workflows.is_empty() => "No workflow is waiting to become a skill.".into(),
            "" => {
                format!("None has been seen three times yet. Name one to train it anyway:{listing}")
            }
            name => format!("There is no workflow `{name}`. These are waiting:{listing}"),
        }));
    };
    let tool = AddSkill {
        project: project.clone(),
        description: project.brain.prompt("tools/add_skill")?,
    };
    lend(agent, tool, project.brain.own("skills"));
    Ok(Finding::Facts(vec![("workflow", workflow.entry.clone()), ("waiting", listing)]))
}

struct AddSkill {
    project: Project,
    description: String,
}

#[derive(Deserialize, JsonSchema)]
struct Draft {
    /// In kebab-case
    name: String,
    /// When it applies, in one sentence
    description: String,
    /// The steps, in Markdown
    body: String,
}

#[async_trait]
impl Tool for AddSkill {
    type Input = Draft;

    fn name(&self) -> &str {
        ADD_SKILL
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn plan(&self, draft: &Draft) -> Result<Plan, BoxError> {
        let path = self.project.skill_path(&draft.name)?;
        Ok(Plan { label: Label::new("skill", &draft.name), effects: vec![Effect::Write { path }] })
    }

    async fn run(
        &self,
        Draft { name, description, body }: Draft,
        context: &ToolContext,
    ) -> Result<ToolResult, BoxError> {
        // A JSON string is a YAML string, whatever it holds.
        let description = serde_json::json!(one_line(&description, 1024));
        let text =
            format!("---\nname: {name}\ndescription: {description}\n---\n\n{}\n", body.trim());
        self.project.offer_skill(&name, &text, context).await
    }
}

impl Project {
    pub(super) fn skill_path(&self, name: &str) -> Result<PathBuf, BoxError> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        if name.len() > 64
            || !name.starts_with(is_plain)
            || !name.chars().all(|c| is_plain(c) || "-_".contains(c))
        {
            return Err("A skill's name is up to 64 lower-case letters, digits and hyphens.".into());
        }
        Ok(self.brain.own(&format!("skills/{name}/SKILL.md")))
    }

    /// Shows the user a skill's whole text and its path, and on a yes writes it and puts it to use.
    pub(super) async fn offer_skill(
        &self,
        name: &str,
        text: &str,
        context: &ToolContext,
    ) -> Result<ToolResult, BoxError> {
        let path = self.skill_path(name)?;
        let (verb, shown) =
            (if path.exists() { "Replace" } else { "Create" }, self.brain.show(&path));
        if !approved(format!("{verb} {shown}?"), Preview::Text(text.into()), context).await {
            return Ok(ToolResult::new(
                ToolStatus::Denied,
                "The user declined the skill. Nothing was written.",
            ));
        }
        write(&path, text)?;
        self.host.reload()?;
        Ok(ToolResult::ok(format!("Wrote {shown}. It is in use now.")))
    }
}
