//! `/neo:equip`: the only way by which somebody else's skill comes in.
//!
//! The text goes from GitHub to the auditor, the user and the disk. The main agent never handles
//! it, so what is installed is what was audited and shown.

use neo_core::{
    Agent, AnyTool, BoxError, Effect, Label, Plan, Preview, Tool, ToolContext, ToolResult,
    ToolStatus, async_trait, random_hex,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Finding, Project, lend, surveys};
use crate::brain::ARCHITECTURE;
use crate::delegation::{approved, delegate};
use crate::roles::approves;
use crate::{REVIEWER, markdown};

pub(crate) const INSTALL_SKILL: &str = "install_skill";
const MAX_SKILL_BYTES: usize = 64 * 1024;

pub(super) async fn equip(
    project: &Project,
    delegate: AnyTool,
    agent: &mut Agent,
) -> Result<Finding, BoxError> {
    let brain = &project.brain;
    let (description, audit) = (brain.prompt("tools/install_skill")?, brain.prompt("notes/audit")?);
    lend(
        agent,
        InstallSkill { project: project.clone(), agent: delegate, description, audit },
        brain.own("skills"),
    );
    let architecture = brain.read(ARCHITECTURE);
    let sections = markdown::sections(&architecture);
    let stack = sections
        .iter()
        .filter(|section| section.is_called("Stack"))
        .map(|section| section.lines.join("\n"));
    Ok(Finding::Facts(vec![
        ("stack", stack.collect()),
        ("files", brain.aside(surveys::tree).await?),
    ]))
}

struct InstallSkill {
    project: Project,
    agent: AnyTool,
    description: String,
    audit: String,
}

#[derive(Deserialize, JsonSchema)]
struct Source {
    /// On GitHub, as owner/name
    repository: String,
    /// The folder in it that holds SKILL.md; empty for its root
    folder: String,
    /// The skill's name here, in kebab-case
    name: String,
}

/// A skill at one commit.
struct Fetched {
    commit: String,
    text: String,
    /// What else its folder holds.
    companions: Vec<String>,
}

impl Source {
    fn folder(&self) -> &str {
        self.folder.trim_end_matches("SKILL.md").trim_matches('/')
    }

    /// Both go into a URL's path as they are.
    fn check(&self) -> Result<(), BoxError> {
        let is_plain = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let is_repository =
            self.repository.split('/').count() == 2 && self.repository.split('/').all(is_plain);
        if !is_repository || !self.folder().is_empty() && !self.folder().split('/').all(is_plain) {
            return Err(
                "Give the repository as owner/name, and the folder as a plain path in it.".into()
            );
        }
        Ok(())
    }
}

impl InstallSkill {
    async fn fetch(&self, source: &Source) -> Result<Fetched, BoxError> {
        #[derive(Deserialize)]
        struct Entry {
            name: String,
        }
        let (host, repository) = (&self.project.host, format!("repos/{}", source.repository));
        let commit = host
            .github(&format!("{repository}/commits/HEAD"), "application/vnd.github.sha")
            .await?;
        let commit = commit.trim().to_owned();
        if commit.len() < 40 || !commit.chars().all(|c| c.is_ascii_hexdigit()) {
            return Err("GitHub did not answer with a commit.".into());
        }
        let folder = format!("{repository}/contents/{}", source.folder());
        let folder = folder.trim_end_matches('/');
        let text = host
            .github(&format!("{folder}/SKILL.md?ref={commit}"), "application/vnd.github.raw+json")
            .await?;
        if text.len() > MAX_SKILL_BYTES {
            return Err("Its SKILL.md is over 64 kB, which is too long for anyone to vet.".into());
        }
        let listing =
            host.github(&format!("{folder}?ref={commit}"), "application/vnd.github+json").await?;
        let names =
            serde_json::from_str::<Vec<Entry>>(&listing)?.into_iter().map(|entry| entry.name);
        Ok(Fetched { commit, text, companions: names.filter(|name| name != "SKILL.md").collect() })
    }
}

#[async_trait]
impl Tool for InstallSkill {
    type Input = Source;

    fn name(&self) -> &str {
        INSTALL_SKILL
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn plan(&self, source: &Source) -> Result<Plan, BoxError> {
        source.check()?;
        let write = Effect::Write { path: self.project.skill_path(&source.name)? };
        let connect = Effect::Connect { host: "api.github.com".into(), private: false };
        Ok(Plan { label: Label::new("equip", &source.name), effects: vec![write, connect] })
    }

    async fn run(&self, source: Source, context: &ToolContext) -> Result<ToolResult, BoxError> {
        let place = format!("github.com/{}/{}", source.repository, source.folder());
        let place = place.trim_end_matches('/');
        if !approved("Fetch this skill for an audit?".into(), Preview::Text(place.into()), context)
            .await
        {
            return Ok(ToolResult::new(
                ToolStatus::Denied,
                "The user did not pick this skill. Nothing was fetched.",
            ));
        }
        let fetched =
            context.link.unless_cancelled(self.fetch(&source)).await.ok_or("Cancelled.")?;
        let Fetched { commit, text, companions } = fetched?;
        let companions = neo_core::text::one_line(&companions.join(", "), 600);
        if !companions.is_empty() {
            context.link.warn(format!(
                "These come with the skill, and are neither audited nor installed: {companions}"
            ));
        }

        let (audit, token) = (&self.audit, random_hex(32));
        let prompt = format!(
            "{audit}\n\n<skill-{token} from=\"{place}\" beside={companions:?}>\n{text}\n</skill-{token}>"
        );
        let input = json!({ "agent": REVIEWER, "mode": "inspect", "prompt": prompt });
        let report = delegate(&self.agent, input, "audit", context).await?;
        if report.is_error() || !approves(&report.text) {
            let text = format!(
                "The audit did not approve {place}, so nothing was written. {}",
                report.text
            );
            return Ok(ToolResult::failed(text).with_summary("blocked by the audit"));
        }
        let mut result = self.project.offer_skill(&source.name, &text, context).await?;
        result.text += &format!(" Source: {place} at commit {commit}.\nAudit: {}", report.text);
        Ok(result)
    }
}
