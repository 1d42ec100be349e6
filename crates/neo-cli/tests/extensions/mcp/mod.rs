//! MCP servers: the tool, their failures, their config, and the reference servers.

mod calls;
mod config;
#[cfg(feature = "acp")]
mod editors;
mod failures;
mod fake;
mod interop;
mod limits;
mod secrets;

use fake::{Fake, Step, text, tool};

use super::*;

const TRUSTED: [&str; 2] = ["--mode", "trusted"];

fn search(query: &str) -> Action {
    call("mcp", json!({ "action": "search", "query": query }))
}

fn describe(tool: &str) -> Action {
    call("mcp", json!({ "action": "describe", "tool": tool }))
}

fn invoke(tool: &str, arguments: Value) -> Action {
    call("mcp", json!({ "action": "call", "tool": tool, "arguments": arguments }))
}

/// A project whose user has these `servers`.
fn project_with(servers: Value) -> Project {
    let project = Project::plain();
    project.write_home(".neo/config.yaml", json!({ "mcp_servers": servers }).to_string());
    project
}

/// What the model gets for `calls` in a run with `flags`.
fn results(project: &Project, flags: &[&str], calls: Vec<Action>) -> Vec<String> {
    let model = calling(calls);
    neo(project, &model).args(flags).finish(["run", "go"]).success();
    last(&model).tool_results()
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    assert!(poll(|| condition().then_some(())).is_some(), "it never came about");
}
