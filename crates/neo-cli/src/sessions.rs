//! `neo sessions`.

use neo_session::{Listed, Listing, Sessions};

use crate::dispatch::{BadUsage, Invocation};
use crate::table::headed;

#[derive(clap::Args)]
pub(crate) struct SessionsArgs {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the list as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the sessions whose messages or tool results hold some text
    Search {
        /// The text, in any letter case
        #[arg(required = true)]
        query: Vec<String>,
    },
    /// Print a session as Markdown
    Export {
        /// The session's id, or a unique start of it
        id: String,
    },
    /// Delete a session for good
    Delete {
        /// The session's id, or a unique start of it
        id: String,
    },
}

pub(crate) fn run(args: SessionsArgs, invocation: &mut Invocation) -> anyhow::Result<()> {
    let places = invocation.places()?;
    let sessions = Sessions::new(&places.neo_home);
    let text = match args.action {
        None => show(sessions.list()?, "no saved sessions", args.json, invocation)?,
        Some(Action::Search { query }) => {
            let query = query.join(" ");
            if query.trim().is_empty() {
                Err(BadUsage("the query is blank; give some text to search for"))?;
            }
            show(sessions.search(query.trim())?, "no matching sessions", args.json, invocation)?
        }
        Some(_) if args.json => Err(BadUsage("--json goes with listing and searching only"))?,
        Some(Action::Export { id }) => sessions.export(&sessions.find(&id)?)?,
        Some(Action::Delete { id }) => {
            let id = sessions.find(&id)?;
            match sessions.delete(&id)?.map(|original| places.show(&original)) {
                Some(original) => format!("deleted {id}; its start remains in {original}"),
                None => format!("deleted {id}"),
            }
        }
    };
    Ok(invocation.stdout.line(text.trim_end())?)
}

fn show(
    Listing { sessions, skipped }: Listing,
    if_empty: &str,
    as_json: bool,
    invocation: &mut Invocation,
) -> anyhow::Result<String> {
    skipped.iter().for_each(|error| invocation.stderr.warn(error));
    if as_json {
        return Ok(serde_json::to_string_pretty(&sessions)?);
    }
    let Some(first) = sessions.first() else { return Ok(if_empty.into()) };
    let last_column = if first.hit.is_some() { "MATCH" } else { "" };
    let header = ["ID", "UPDATED", "MODEL", "CWD", "TITLE", last_column];
    let (places, zone) = (invocation.places()?, invocation.env.time_zone());
    let rows = sessions.into_iter().map(|Listed { id, summary, hit }| {
        let updated = zone.to_datetime(summary.updated_at).strftime("%Y-%m-%d %H:%M").to_string();
        let (cwd, title) = (places.show(&summary.cwd), summary.name().to_owned());
        [id.to_string(), updated, summary.origin.model, cwd, title, hit.unwrap_or_default()]
    });
    Ok(headed(header, rows))
}
