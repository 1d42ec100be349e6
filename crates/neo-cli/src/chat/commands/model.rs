//! `/model` and `/effort`.

use std::sync::Arc;

use neo_context::ModelChoice;
use neo_core::{
    BoxError, Choice, Effort, Menu, Response, SlashCommand, SlashContext, SlashSpec, Status,
    async_trait,
};
use neo_llm::{Auth, ModelInfo, Vendor};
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
        let mut status = link.status();
        let current = status.origin.provider.clone();
        let (provider, model) = match args.split_whitespace().collect::<Vec<_>>()[..] {
            [] => (current.as_str(), None),
            ["--effort", level] => {
                status.effort = effort(level)?;
                context.agent()?.set_effort(status.effort);
                (current.as_str(), None)
            }
            [word] if self.0.vendor(word).is_ok() => (word, None),
            [id] => (current.as_str(), Some(id)),
            [provider, id] => (provider, Some(id)),
            _ => return Err("write /model <id>, or /model <provider> <id>".into()),
        };
        let vendor = self.0.vendor(provider)?;
        let Some(model) = model else {
            let menu = link.unless_cancelled(self.menu(vendor, status)).await;
            return Ok(Response::Menu(menu.ok_or("cancelled")??));
        };
        let agent = context.agent()?;
        let backend = Backend { provider: Some(vendor.name.clone()), model: Some(model.into()) };
        let chosen = link.unless_cancelled(self.0.provider(&backend, &ModelChoice::Inherit)).await;
        agent.set_provider(chosen.ok_or("cancelled")??);

        let mut text = format!("Now using {model} at {}", vendor.title);
        // The id is used as written, since a gateway may serve another maker's models.
        let lists = |vendor: &&Vendor| vendor.models.iter().any(|listed| listed.id == model);
        let is_foreign = !vendor.models.is_empty() && !lists(&vendor);
        if let Some(maker) = self.0.catalog.vendors().find(lists).filter(|_| is_foreign) {
            let Vendor { name, title, .. } = maker;
            text += &format!("\nTo get it from {title} instead: /model {name} {model}");
        }
        Ok(Response::Text(text))
    }
}

impl ModelCommand {
    /// The models of `vendor`, and below them the way to each other provider.
    async fn menu(&self, vendor: &Vendor, status: Status) -> Result<Menu, BoxError> {
        let provider = &vendor.name;
        let endpoint = self.0.endpoint(Some(provider))?;
        let current = Some(&status.origin.model).filter(|_| status.origin.provider == *provider);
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
        let tabs = current.map(|_| effort_choices("/model --effort", status.effort));
        Ok(Menu {
            title: format!("{} model", vendor.title),
            choices: models.iter().map(model_choice).chain(self.others(vendor)).collect(),
            action: "use in this session".into(),
            tabs_label: "effort".into(),
            tabs: tabs.unwrap_or_default(),
            custom: Some(format!("/model {provider} ")),
        })
    }

    /// Every provider but `shown`, those with a credential first.
    fn others(&self, shown: &Vendor) -> impl Iterator<Item = Choice> {
        let others = self.0.catalog.vendors().filter(|other| other.name != shown.name);
        let mut others: Vec<_> =
            others.map(|other| (self.0.endpoint(Some(&other.name)).is_err(), other)).collect();
        others.sort_by_key(|(is_locked, other)| (*is_locked, other.local));
        others.into_iter().map(|(is_locked, Vendor { name, title, auth, local, models, .. })| {
            Choice {
                label: format!("{title}…"),
                detail: match auth {
                    Auth::Subscription if is_locked => "not logged in · neo login".into(),
                    _ if is_locked => format!("no key · neo login {name}"),
                    _ if *local => "if it runs on this computer".into(),
                    _ => "show its models".into(),
                },
                command: format!("/model {name}"),
                keywords: models.iter().fold(name.clone(), |words, model| words + " " + &model.id),
                ..Choice::default()
            }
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
        if args.is_empty() {
            let choices = effort_choices("/effort", context.link.status().effort);
            return Ok(Response::Menu(Menu { title: "Effort".into(), choices, ..Menu::default() }));
        }
        let effort = effort(args)?;
        context.agent()?.set_effort(effort);
        Ok(Response::Text(format!("Effort is now {}", effort_name(effort))))
    }
}

/// Every level, after the one that leaves it to the model.
fn efforts() -> impl Iterator<Item = Option<Effort>> {
    [None].into_iter().chain(Effort::ALL.map(Some))
}

fn effort_name(effort: Option<Effort>) -> String {
    effort.map_or("default".into(), |effort| effort.to_string())
}

fn effort(name: &str) -> Result<Option<Effort>, String> {
    efforts().find(|effort| effort_name(*effort).eq_ignore_ascii_case(name)).ok_or_else(|| {
        let names: Vec<_> = efforts().map(effort_name).collect();
        format!("unknown effort `{name}`; the levels are {}", names.join(", "))
    })
}

fn effort_choices(command: &str, current: Option<Effort>) -> Vec<Choice> {
    let choice = |effort| Choice {
        label: effort_name(effort),
        current: current == effort,
        command: format!("{command} {}", effort_name(effort)),
        ..Choice::default()
    };
    efforts().map(choice).collect()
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
