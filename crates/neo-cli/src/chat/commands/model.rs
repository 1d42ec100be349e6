//! `/model` and `/effort`.

use std::sync::Arc;

use neo_context::ModelChoice;
use neo_core::{
    BoxError, Choice, Effort, Menu, Response, SlashCommand, SlashContext, SlashSpec, Status,
    async_trait,
};
use neo_llm::ModelInfo;
use neo_session::OnResume;

use crate::Setup;
use crate::config::Backend;
use crate::models::{Models, describe};

pub(super) struct ModelCommand(pub(super) Arc<Models>);

#[async_trait]
impl SlashCommand for ModelCommand {
    fn spec(&self) -> SlashSpec {
        SlashSpec::new("model", "[provider] [id]", "Switch model or provider")
    }

    async fn run(&self, args: &str, mut context: SlashContext<'_>) -> Result<Response, BoxError> {
        let link = context.link.clone();
        let agent = context.agent()?;
        let current = agent.status().origin.provider;
        let is_provider = |word: &str| self.0.catalog.vendor(word).is_ok();
        let (provider, model) = match args.split_whitespace().collect::<Vec<_>>()[..] {
            [] => (current.as_str(), None),
            ["--effort", level] => {
                agent.set_effort(Some(level.parse()?));
                (current.as_str(), None)
            }
            [word] if is_provider(word) => (word, None),
            [id] => (current.as_str(), Some(id)),
            [provider, id] => (provider, Some(id)),
            _ => return Err("write /model <id>, or /model <provider> <id>".into()),
        };
        let Some(model) = model else {
            let menu = link.unless_cancelled(self.menu(provider, agent.status())).await;
            return Ok(Response::Menu(menu.ok_or("cancelled")??));
        };
        let backend = Backend { provider: Some(provider.into()), model: Some(model.into()) };
        let chosen = link.unless_cancelled(self.0.provider(&backend, &ModelChoice::Inherit)).await;
        agent.set_provider(chosen.ok_or("cancelled")??);
        Ok(Response::Text(format!("Now using {model} at {provider}")))
    }
}

impl ModelCommand {
    /// The models of `provider`, and below them the way to each other provider.
    async fn menu(&self, provider: &str, status: Status) -> Result<Menu, BoxError> {
        let endpoint = self.0.endpoint(Some(provider))?;
        let vendor = endpoint.vendor();
        let current = Some(&status.origin.model).filter(|_| status.origin.provider == provider);
        let mut models = match (endpoint.models().await, current.or(vendor.default_model.as_ref()))
        {
            (Ok(models), _) => models,
            (Err(_), Some(id)) => vec![vendor.model(id)],
            (Err(error), None) => return Err(error.into()),
        };
        if let Some(id) = current.filter(|id| !models.iter().any(|model| model.id == **id)) {
            models.insert(0, vendor.model(id));
        }
        let model_choice = |model: &ModelInfo| Choice {
            label: model.id.clone(),
            detail: describe(model).join(" · "),
            current: current == Some(&model.id),
            command: format!("/model {provider} {}", model.id),
            ..Choice::default()
        };
        let others =
            self.0.catalog.vendors().filter(|other| other.name != provider).map(|other| Choice {
                label: format!("{}…", other.name),
                detail: format!("models of {}", other.title),
                command: format!("/model {}", other.name),
                ..Choice::default()
            });
        Ok(Menu {
            title: "Model".into(),
            choices: models.iter().map(model_choice).chain(others).collect(),
            tabs: if current.is_some() {
                effort_choices("/model --effort", status.effort)
            } else {
                Vec::new()
            },
            custom: Some(format!("/model {provider} ")),
        })
    }
}

pub(super) struct EffortCommand;

#[async_trait]
impl SlashCommand for EffortCommand {
    fn spec(&self) -> SlashSpec {
        SlashSpec::new("effort", "[level]", "Choose how hard the model thinks")
    }

    async fn run(&self, args: &str, mut context: SlashContext<'_>) -> Result<Response, BoxError> {
        let agent = context.agent()?;
        if args.is_empty() {
            let choices = effort_choices("/effort", agent.status().effort);
            return Ok(Response::Menu(Menu { title: "Effort".into(), choices, ..Menu::default() }));
        }
        let effort: Effort = args.parse()?;
        agent.set_effort(Some(effort));
        Ok(Response::Text(format!("Effort is now {effort}")))
    }
}

fn effort_choices(command: &str, current: Option<Effort>) -> Vec<Choice> {
    let choice = |effort: Effort| Choice {
        label: effort.to_string(),
        current: current == Some(effort),
        command: format!("{command} {effort}"),
        ..Choice::default()
    };
    Effort::ALL.map(choice).into()
}

/// Brings a session's model back when `/sessions` resumes it.
pub(crate) fn restore_model(setup: &Setup) -> OnResume {
    let models = setup.models.clone();
    Arc::new(move |saved, agent| {
        agent.set_effort(saved.effort);
        if saved.origin != agent.status().origin
            && let Backend { provider: Some(provider), model: Some(model) } =
                models.saved_backend(&saved.origin)?
        {
            agent.set_provider(models.endpoint(Some(&provider))?.provider(&model));
        }
        Ok(())
    })
}
