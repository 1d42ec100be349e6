//! Agent prompts: `agents/<name>.md`.

use std::collections::BTreeMap;

use neo_workspace::{Defaults, Source};

use crate::Problem;
use crate::catalogue;

/// What other agents' definitions call the same tools.
const TOOL_ALIASES: [(&str, &str); 9] = [
    ("read", "read_file"),
    ("write", "write_file"),
    ("edit", "edit_file"),
    ("multiedit", "edit_file"),
    ("ls", "glob"),
    ("task", "agent"),
    ("todowrite", "workflow"),
    ("webfetch", "web_fetch"),
    ("websearch", "web_search"),
];

/// An agent's own instructions, and what it works with.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AgentDefinition {
    /// Its name, in lower case.
    pub name: String,
    /// What it is for; may be empty.
    pub description: String,
    /// The only tools that it gets, or `None` for the usual ones.
    pub tools: Option<Vec<String>>,
    /// Its model.
    pub model: ModelChoice,
    /// Whether it does without the AGENTS.md files, as a subagent.
    pub skips_project_instructions: bool,
    /// What replaces the base instructions.
    pub prompt: String,
    /// Where it was found.
    pub source: Source,
}

/// The model that a definition asks for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum ModelChoice {
    /// Whichever would be used anyway.
    #[default]
    Inherit,
    /// The provider's quick and cheap one.
    Fast,
    /// The provider's middle one, for everyday coding.
    Mid,
    /// The provider's most capable one.
    Strong,
    /// This id.
    Id(String),
}

impl From<String> for ModelChoice {
    fn from(written: String) -> Self {
        match written.to_lowercase().as_str() {
            "inherit" => Self::Inherit,
            "fast" | "haiku" => Self::Fast,
            "mid" | "sonnet" => Self::Mid,
            "strong" | "opus" => Self::Strong,
            _ => Self::Id(written),
        }
    }
}

/// An agent that cannot be had.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UnknownAgent(String);

/// Every agent prompt in force.
#[derive(Debug, Default)]
pub struct Agents(BTreeMap<String, Result<AgentDefinition, Problem>>);

impl Agents {
    /// Reads the built-in definitions, the user's and the project's.
    pub fn load(defaults: &Defaults) -> Self {
        Self::from_sources(defaults, |_| true)
    }

    /// As [`load`](Self::load), without the built-in definitions.
    pub fn written(defaults: &Defaults) -> Self {
        Self::from_sources(defaults, |source| *source != Source::BuiltIn)
    }

    fn from_sources(defaults: &Defaults, wanted: fn(&Source) -> bool) -> Self {
        Self(catalogue::load(defaults, "agents", wanted, |name, source, document| {
            Ok(AgentDefinition {
                name: name.into(),
                description: document.prose("description")?.unwrap_or_default(),
                tools: document
                    .words("tools")?
                    .filter(|names| !names.iter().any(|name| name == "*"))
                    .map(|names| names.iter().map(|name| tool_name(name)).collect()),
                model: document.word("model")?.map(ModelChoice::from).unwrap_or_default(),
                skips_project_instructions: document.is_set("skip_project_instructions")?,
                prompt: document.body.into(),
                source: source.clone(),
            })
        }))
    }

    /// The definitions that loaded, by name.
    pub fn iter(&self) -> impl Iterator<Item = &AgentDefinition> {
        self.0.values().flatten()
    }

    /// The files that did not load.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.0.values().filter_map(|loaded| loaded.as_ref().err())
    }

    /// The definition called `name`, in any letter case.
    pub fn get(&self, name: &str) -> Result<&AgentDefinition, UnknownAgent> {
        let names = || self.iter().map(|agent| agent.name.as_str()).collect::<Vec<_>>().join(", ");
        match self.0.get(&name.to_lowercase()) {
            Some(Ok(definition)) => Ok(definition),
            Some(Err(problem)) => Err(format!("the agent `{name}` did not load: {problem}")),
            None if names().is_empty() => {
                Err(format!("there is no agent `{name}`; define one in .neo/agents/<name>.md"))
            }
            None => Err(format!("there is no agent `{name}`; the agents are: {}", names())),
        }
        .map_err(UnknownAgent)
    }
}

fn tool_name(written: &str) -> String {
    let name = written.trim().to_lowercase();
    TOOL_ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, ours)| (*ours).into())
}
