//! Neo's whole coding agent, at work in the current folder: `cargo run --example coding_agent`.

#![allow(clippy::print_stdout, clippy::print_stderr)]

use std::env;

use neo_cli::{AgentArgs, Audience, Saving, Setup, assemble};

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let args = AgentArgs { mode: Some("readonly".parse()?), ..AgentArgs::default() };
    let mut setup = Setup::load(&env::current_dir()?, env::vars_os().collect(), args)?;
    let mut agent = assemble(&mut setup, Audience::Script, Saving::Unsaved).await?.agent.start();
    setup.take_warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));

    let end = agent.run("What does this project do?").await;
    println!("{:?}: {}", end.outcome, end.answer);
    agent.close().await;
    Ok(())
}

#[test]
fn reads_the_project_and_changes_nothing() {
    use neo_testkit::{Example, MockServer, call, say};
    use serde_json::json;

    let example = Example::of(main);
    example.project.write("README.md", "A shop for hats.");
    let read = call("read_file", json!({"path": "README.md"}));
    let write = call("write_file", json!({"path": "notes.md", "content": "hats"}));
    let server = MockServer::new([vec![read, write], vec![say("It sells hats.")]]);
    assert_eq!(example.run_against(&server), "Done: It sells hats.\n");
    assert!(server.requests()[1].contains("A shop for hats."));
    assert_eq!(example.project.read("notes.md"), None);
}
