//! Phases: ways of working for one turn, chosen with `/name`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use neo_core::text::one_line;
use neo_core::{
    BoxError, Fact, Layer, Link, Prompt, Response, SlashCommand, SlashContext, SlashSpec, Turn,
    async_trait,
};
use neo_workspace::{Defaults, ReadError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Problem, catalogue};

/// What config says of one phase.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct PhaseSettings {
    /// What the phase is for, as `/help` lists it.
    pub description: Option<String>,
    /// What the model is told. A new phase must have one.
    pub prompt: Option<String>,
}

/// Phases that cannot be set up.
#[derive(Debug, thiserror::Error)]
pub enum PhaseError {
    /// The name cannot be typed as a command.
    #[error("the phase `{0}` needs a name of lower-case letters, digits, `_` and `-`")]
    BadName(String),
    /// The name belongs to a built-in command.
    #[error("the phase `{0}` has the name of a built-in command; choose another")]
    Reserved(String),
    /// A new phase says nothing.
    #[error("the phase `{0}` is new, so it needs `phases.{0}.prompt`")]
    NoPrompt(String),
    /// A prompt cannot be read.
    #[error(transparent)]
    Unreadable(#[from] ReadError),
}

struct Phase {
    name: String,
    description: String,
    prompt: String,
    /// Whether the turn about to begin is this phase's.
    is_chosen: AtomicBool,
}

/// Every phase in force. As a layer it names them to the model.
pub struct Phases {
    phases: Vec<Arc<Phase>>,
    problems: Vec<Problem>,
    preface: String,
    is_labelled: AtomicBool,
}

impl Phases {
    /// Reads `phases/<name>.md`, and lays `settings` over them field by field.
    pub fn load(
        defaults: &Defaults,
        settings: &BTreeMap<String, PhaseSettings>,
        reserved: &[&str],
    ) -> Result<Self, PhaseError> {
        let files = catalogue::load(
            defaults,
            "phases",
            |_| true,
            |_, source, document| {
                let (description, prompt) = (document.prose("description")?, document.body.into());
                let path = source.path().map(PathBuf::from).unwrap_or_default();
                Ok((path, PhaseSettings { description, prompt: Some(prompt) }))
            },
        );
        let (mut merged, mut problems) = (settings.clone(), Vec::new());
        for (name, file) in files {
            // Unlike a slip in the config, one bad file stops nothing else.
            let file = file.and_then(|(path, file)| {
                check_name(&name, reserved)
                    .map(|()| file)
                    .map_err(|error| Problem::unusable(&path, error))
            });
            match file {
                Ok(file) => {
                    let PhaseSettings { description, prompt } = merged.entry(name).or_default();
                    *description = description.take().or(file.description);
                    *prompt = prompt.take().or(file.prompt);
                }
                Err(problem) => problems.push(problem),
            }
        }
        let phases = merged
            .into_iter()
            .map(|(name, settings)| Phase::new(name, settings, reserved).map(Arc::new));
        Ok(Self {
            phases: phases.collect::<Result<_, _>>()?,
            problems,
            preface: defaults.text("prompts/phases.md")?,
            is_labelled: AtomicBool::new(false),
        })
    }

    /// A `/name` command for each phase.
    pub fn commands(&self) -> impl Iterator<Item = Arc<dyn SlashCommand>> {
        self.phases.iter().map(|phase| Arc::clone(phase) as _)
    }
}

#[async_trait]
impl Layer for Phases {
    fn on_start(&self, link: &Link) {
        self.problems.iter().for_each(|problem| link.warn(problem.to_string()));
    }

    fn facts(&self) -> Vec<Fact> {
        let entries =
            self.phases.iter().map(|phase| format!("\n/{}: {}", phase.name, phase.description));
        vec![Fact::new("phases", self.preface.clone() + &entries.collect::<String>())]
    }

    /// The label stays until the next turn begins, since it belongs on this one's receipt too.
    async fn before_turn(&self, turn: Turn<'_>) {
        let chosen =
            self.phases.iter().find(|phase| phase.is_chosen.swap(false, Ordering::Relaxed));
        let value = chosen.map(|phase| phase.name.clone());
        if self.is_labelled.swap(value.is_some(), Ordering::Relaxed) || value.is_some() {
            turn.link.indicate("phase", value);
        }
    }
}

impl Phase {
    fn new(name: String, settings: PhaseSettings, reserved: &[&str]) -> Result<Self, PhaseError> {
        check_name(&name, reserved)?;
        let Some(prompt) = settings.prompt.filter(|prompt| !prompt.trim().is_empty()) else {
            return Err(PhaseError::NoPrompt(name));
        };
        let description = one_line(&settings.description.unwrap_or_default(), usize::MAX);
        Ok(Self { name, description, prompt, is_chosen: AtomicBool::new(false) })
    }
}

fn check_name(name: &str, reserved: &[&str]) -> Result<(), PhaseError> {
    let is_plain = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    if !name.starts_with(is_plain) || !name.chars().all(|c| is_plain(c) || matches!(c, '_' | '-')) {
        return Err(PhaseError::BadName(name.into()));
    }
    if reserved.contains(&name) {
        return Err(PhaseError::Reserved(name.into()));
    }
    Ok(())
}

#[async_trait]
impl SlashCommand for Phase {
    fn spec(&self) -> SlashSpec {
        let description = format!("{} · phase", self.description);
        SlashSpec::new(&self.name, "[request]", description)
    }

    async fn run(&self, args: &str, mut context: SlashContext<'_>) -> Result<Response, BoxError> {
        context.agent()?;
        let Self { name, prompt, is_chosen, .. } = self;
        is_chosen.store(true, Ordering::Relaxed);
        let request = if args.is_empty() { "Apply this to the work at hand." } else { args };
        let text = format!(
            "<phase name=\"{name}\" lasts=\"this turn\">\n{}\n</phase>\n\n{request}",
            prompt.trim()
        );
        Ok(Response::Prompt(Prompt::for_command(name, args, text)))
    }
}
