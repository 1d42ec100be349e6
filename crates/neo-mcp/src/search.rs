//! The `search` action.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use neo_core::ToolResult;
use neo_core::text::count;
use tokio::time::timeout;

use crate::catalogue::Query;
use crate::connection::Connection;
use crate::introductions::Introductions;
use crate::server::{Server, State};

/// How long a search waits for a server that it does not name.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) async fn search(
    servers: &[Server],
    query: &str,
    introductions: &Introductions,
) -> ToolResult {
    let query = Query::new(query);
    let reached = join_all(servers.iter().map(|server| reach(server, &query))).await;
    let (mut ready, mut notes) = (Vec::new(), Vec::new());
    for (Server { name, .. }, reached) in servers.iter().zip(reached) {
        match reached {
            Ok(connection) => ready.push((name.as_str(), connection.tools(), connection)),
            Err(note) => notes.push(format!("[{name} {note}]")),
        }
    }
    let tools: Vec<_> =
        ready.iter().flat_map(|(name, tools, _)| tools.iter().map(|tool| (*name, tool))).collect();

    let (mut lines, found) = query.best(&tools);
    let mut summary = count(found, "match", "matches");
    if query.is_empty() {
        lines.extend(ready.iter().map(|(server, tools, _)| {
            let names: Vec<&str> = tools.iter().map(|tool| tool.name.as_str()).collect();
            format!(
                "{server}/: {}",
                if names.is_empty() { "no tools".into() } else { names.join(", ") }
            )
        }));
        summary = count(tools.len(), "tool", "tools");
    } else if found == 0 {
        lines.push("No tool matches. Search without a query to list all their names.".into());
    } else if found > lines.len() {
        lines.push(format!("[The best {} of {found} matches.]", lines.len()));
    }
    for (server, _, connection) in &ready {
        let prefix = format!("{server}/");
        if lines.iter().any(|line| line.starts_with(&prefix)) {
            notes.extend(introductions.first(server, connection));
        }
    }
    lines.extend(notes);
    ToolResult::ok(lines.join("\n")).with_summary(summary)
}

/// A server that is broken or slow holds up only a search that names it.
async fn reach(server: &Server, query: &Query) -> Result<Arc<Connection>, String> {
    let connect = async {
        let connection =
            server.connect().await.map_err(|reason| State::Failed(reason).to_string())?;
        if connection.take_change() {
            timeout(PATIENCE, connection.list_tools()).await.ok();
        }
        Ok(connection)
    };
    match server.state() {
        _ if query.names(&server.name) => connect.await,
        failed @ State::Failed(_) => Err(failed.to_string()),
        _ => timeout(PATIENCE, connect).await.unwrap_or_else(|_| {
            Err("is still starting. Put its name in the query to wait for it.".into())
        }),
    }
}
