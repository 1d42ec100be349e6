//! The text of each generated page.

use std::path::Path;
use std::process::Command;

use anyhow::Context;
use neo_cli::{AgentArgs, Audience, Config, Key, Saving, Setup, assemble};
use serde_json::Value;

use crate::markdown::table;

pub(crate) fn cli() -> String {
    let neo = neo_cli::command();
    let mut page = format!("# Command line\n\n```text\n{}```\n", neo.clone().render_help());
    page += "\nThe agent options go with any command, before or after it.\n";
    neo.get_subcommands().for_each(|command| describe_command("neo", command, &mut page));
    page
}

fn describe_command(parent: &str, command: &clap::Command, page: &mut String) {
    let name = format!("{parent} {}", command.get_name());
    let help = command.clone().bin_name(&name).render_help();
    *page += &format!("\n## {name}\n\n```text\n{help}```\n");
    command.get_subcommands().for_each(|inner| describe_command(&name, inner, page));
}

pub(crate) fn config(defaults: &Value) -> String {
    // A provider's keys have a page of their own.
    let is_listed = |key: &Key| !key.description.is_empty() && !key.path.starts_with("providers.");
    let rows = Config::keys().into_iter().filter(is_listed).map(|key| {
        let default = defaults.pointer(&format!("/{}", key.path.replace('.', "/")));
        let default = default.map(|value| format!("`{}`", value.to_string().trim_matches('"')));
        [format!("`{}`", key.path), default.unwrap_or_default(), key.description]
    });
    let intro =
        "[Configuration](../configuration.md) says where these go and how files are merged.";
    format!("# Config keys\n\n{intro}\n\n{}", table(["Key", "Default", "Meaning"], rows))
}

/// The tools of a chat, exactly as the model is given them.
pub(crate) fn tools() -> anyhow::Result<String> {
    let scratch = tempfile::tempdir()?;
    // The `mcp` tool is offered only with a server. This one is never started.
    let config = scratch.path().join("neo.yaml");
    std::fs::write(&config, "mcp_servers: {example: {command: example}}")?;
    let args = AgentArgs { config: Some(config), ..AgentArgs::default() };
    let env = [
        ("NEO_HOME", scratch.path().join("neo").into_os_string()),
        ("ANTHROPIC_API_KEY", "unused".into()),
    ];
    let mut setup = Setup::load(scratch.path(), env.into_iter().collect(), args)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let assembled = runtime.block_on(assemble(&mut setup, Audience::Person, Saving::Unsaved))?;

    let mut page =
        "# Tools\n\nEach tool as the model reads it. [Tools](../tools.md) says how they behave.\n"
            .to_owned();
    for tool in assembled.agent.next_epoch().tools {
        let schema = &tool.input_schema;
        let rows =
            schema["properties"].as_object().into_iter().flatten().map(|(name, parameter)| {
                let is_required = schema["required"]
                    .as_array()
                    .is_some_and(|names| names.contains(&name.as_str().into()));
                let kind = parameter
                    .get("enum")
                    .unwrap_or(&parameter["type"])
                    .to_string()
                    .replace('"', "")
                    .replace(',', ", ");
                let description = parameter["description"].as_str().unwrap_or_default().into();
                [
                    format!("`{name}`"),
                    kind,
                    if is_required { "yes" } else { "" }.into(),
                    description,
                ]
            });
        let parameters = table(["Parameter", "Type", "Required", "Description"], rows);
        page += &format!("\n## {}\n\n{}\n\n{parameters}", tool.name, tool.description);
    }
    Ok(page)
}

pub(crate) fn crates(root: &Path) -> anyhow::Result<String> {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version", "1"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(root).output()?;
    let metadata: Value =
        serde_json::from_slice(&output.stdout).context("cargo metadata failed")?;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let row = |package: &Value| {
        let dependencies = package["dependencies"].as_array().into_iter().flatten();
        let ours = dependencies.filter(|other| other["kind"].is_null() && !other["path"].is_null());
        let names: Vec<String> = ours.map(|other| text(&other["name"])).collect();
        [format!("`{}`", text(&package["name"])), text(&package["description"]), names.join(", ")]
    };
    let mut rows: Vec<_> = metadata["packages"].as_array().into_iter().flatten().map(row).collect();
    rows.sort();
    Ok(format!("# Crates\n\n{}", table(["Crate", "What it is", "Depends on"], rows)))
}
