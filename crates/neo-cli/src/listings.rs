//! `neo agents` and `neo skills`.

use neo_context::{Agents, Skills};
use neo_core::text::one_line;

use crate::dispatch::Invocation;
use crate::places::Places;
use crate::table::table;

const MAX_DESCRIPTION_CHARS: usize = 60;

pub(crate) fn agents(invocation: &mut Invocation) -> anyhow::Result<()> {
    let places = invocation.places()?;
    let agents = Agents::load(&places.defaults());
    agents.problems().for_each(|problem| invocation.stderr.warn(problem));
    let rows = agents.iter().map(|agent| {
        let source = agent.source.path().map_or("built in".into(), |path| places.show(path));
        [agent.name.clone(), source, one_line(&agent.description, MAX_DESCRIPTION_CHARS)]
    });
    Ok(invocation.stdout.line(or_where_to_add(table(rows), &places, "agents", "<name>.md"))?)
}

pub(crate) fn skills(invocation: &mut Invocation) -> anyhow::Result<()> {
    let places = invocation.places()?;
    let skills = Skills::load(&places.defaults(), places.home.as_deref())?;
    skills.problems().iter().for_each(|problem| invocation.stderr.warn(problem));
    let rows = skills.iter().map(|skill| {
        [
            skill.name.clone(),
            places.show(&skill.path),
            one_line(&skill.description, MAX_DESCRIPTION_CHARS),
        ]
    });
    Ok(invocation.stdout.line(or_where_to_add(
        table(rows),
        &places,
        "skills",
        "<name>/SKILL.md",
    ))?)
}

fn or_where_to_add(listing: String, places: &Places, kind: &str, file: &str) -> String {
    if !listing.is_empty() {
        return listing;
    }
    let files: Vec<_> =
        places.defaults().folders(kind).map(|folder| places.show(&folder.join(file))).collect();
    format!("no {kind} yet; create {}", files.join(" or "))
}
