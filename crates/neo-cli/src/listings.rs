//! `neo agents`, `neo skills` and `neo models`.

use neo_context::{Agents, Skills};
use neo_core::text::one_line;
use neo_llm::{Endpoint, ModelInfo, Vendor};
use serde_json::json;

use crate::dispatch::Invocation;
use crate::models::describe;
use crate::table::{headed, table};

const MAX_DESCRIPTION_CHARS: usize = 60;

pub(crate) fn agents(invocation: &mut Invocation) -> anyhow::Result<()> {
    let places = invocation.places()?;
    let agents = Agents::load(&places.defaults());
    agents.problems().for_each(|problem| invocation.stderr.warn(problem));
    let rows = agents.iter().map(|agent| {
        let source = agent.source.path().map_or("built in".into(), |path| places.show(path));
        [agent.name.clone(), source, one_line(&agent.description, MAX_DESCRIPTION_CHARS)]
    });
    Ok(invocation.stdout.line(table(rows))?)
}

pub(crate) fn skills(invocation: &mut Invocation) -> anyhow::Result<()> {
    let places = invocation.places()?;
    let skills = Skills::load(&places.defaults(), places.home.as_deref())?;
    skills.problems().iter().for_each(|problem| invocation.stderr.warn(problem));
    let rows = skills.iter().map(|skill| {
        [
            skill.name.clone(),
            skill.path.as_ref().map_or("built in".into(), |path| places.show(path)),
            one_line(&skill.description, MAX_DESCRIPTION_CHARS),
        ]
    });
    Ok(invocation.stdout.line(table(rows))?)
}

/// The whole model table; or, for one provider, what it serves now.
pub(crate) async fn models(json: bool, invocation: &mut Invocation) -> anyhow::Result<()> {
    let setup = invocation.setup()?;
    let mut listed: Vec<(String, ModelInfo)> = Vec::new();
    let mut add = |vendor: &Vendor, models: Vec<ModelInfo>| {
        listed.extend(models.into_iter().map(|model| (vendor.name.clone(), model)));
    };
    match setup.models.backend(setup.args.provider.as_deref(), None).provider {
        None => {
            setup.models.catalog.vendors().for_each(|vendor| add(vendor, vendor.models.clone()))
        }
        Some(name) => {
            let vendor = setup.models.vendor(&name)?;
            let endpoint = setup.models.endpoint(Some(&name));
            let endpoint = endpoint
                .unwrap_or_else(|_| Endpoint::new(vendor.clone(), setup.models.http.clone()));
            add(vendor, endpoint.models().await?);
        }
    }
    let listed = listed.into_iter();
    Ok(invocation.stdout.line(if json {
        let entry = |(provider, ModelInfo { id, context_window, price, .. })| {
            json!({ "provider": provider, "model": id, "context_window": context_window, "price": price })
        };
        serde_json::to_string_pretty(&listed.map(entry).collect::<Vec<_>>())?
    } else {
        let row = |(provider, model): (String, ModelInfo)| {
            let [window, price] = describe(&model);
            [provider, model.id, window, price]
        };
        headed(["PROVIDER", "MODEL", "WINDOW", "PRICE"], listed.map(row))
    })?)
}
