//! What the model is told of its project.

#![allow(missing_docs, clippy::unwrap_used)]

use std::os::unix::fs::symlink;
use std::sync::Arc;

use neo_context::{ProjectInstructions, instructions};
use neo_core::{Agent, Event, Layer, Message};
use neo_testkit::{Project, ScriptedProvider, say};
use neo_workspace::Defaults;

fn defaults(project: &Project) -> Defaults {
    Defaults { neo_home: Some(project.home.join(".neo")), project_root: Some(project.root.clone()) }
}

fn load(project: &Project, cwd: &str) -> ProjectInstructions {
    ProjectInstructions::load(&defaults(project), &project.root.join(cwd)).unwrap()
}

fn bodies(instructions: &ProjectInstructions) -> Vec<String> {
    let body = |text: &str| text.split_once(">\n").unwrap().1.replace("\n</instructions>", "");
    instructions.facts().iter().skip(1).map(|fact| body(&fact.text)).collect()
}

#[test]
fn files_apply_from_the_user_down_to_the_working_directory() {
    let project = Project::plain();
    project.write_home(".neo/AGENTS.md", "user").write("../AGENTS.md", "above the root");
    project.write("AGENTS.md", "root").write("CLAUDE.md", "shadowed");
    project.write("a/AGENTS.md", " \n").write("a/CLAUDE.md", "fallback");
    project.write("a/b/agents.md", "\u{feff}one\r\ntwo\r\n").write("a/b/c/AGENTS.md", "below");
    assert_eq!(bodies(&load(&project, "a/b")), ["user", "root", "fallback", "one\ntwo"]);
}

#[test]
fn a_project_without_instructions_adds_nothing() {
    assert_eq!(load(&Project::plain(), "").facts(), []);
}

#[tokio::test]
async fn a_file_that_cannot_be_used_is_skipped_with_one_warning() {
    let project = Project::plain();
    project
        .write_home("secret", "private")
        .write("a/AGENTS.md", b"caf\xe9")
        .write("a/b/AGENTS.md", "fine");
    symlink(project.home.join("secret"), project.root.join("AGENTS.md")).unwrap();
    let layer = Arc::new(load(&project, "a/b"));
    assert_eq!(bodies(&layer), ["fine"]);

    let mut warnings = Vec::new();
    let mut client = Agent::new(ScriptedProvider::new([vec![say("ok")]])).layer(layer).start();
    let collect = |event: &Event| {
        if let Event::Notice { text, .. } = event {
            warnings.push(text.clone());
        }
    };
    client.run_with("go", collect).await;
    assert_eq!(warnings.len(), 2);
    assert!(warnings[0].contains("links outside") && warnings[1].contains("UTF-8"), "{warnings:?}");
}

#[tokio::test]
async fn an_edit_is_appended_and_leaves_the_system_prompt_alone() {
    let project = Project::plain();
    project.write("AGENTS.md", "Use tabs.");
    let provider = ScriptedProvider::answering(|_, _| Ok(vec![say("ok")]));
    let mut client = Agent::new(provider.clone()).layer(Arc::new(load(&project, ""))).start();
    client.run("one").await;
    project.write("AGENTS.md", "Use spaces.");
    client.run("two").await;

    let [first, second] = &provider.requests()[..] else { unreachable!() };
    assert!(first.system == second.system && first.system[0].contains("Use tabs."));
    assert!(
        matches!(second.messages.last(), Some(Message::Note(note)) if note.text.contains("Use spaces."))
    );
}

#[test]
fn the_project_overrides_the_user_who_overrides_the_built_in_prompt() {
    let project = Project::plain();
    let opening = || instructions(&defaults(&project), None).unwrap()[..11].to_owned();
    assert_eq!(opening(), "You are Neo");
    project.write_home(".neo/prompts/system.md", "From a user");
    assert_eq!(opening(), "From a user");
    project.write(".neo/prompts/system.md", "The project");
    assert_eq!(opening(), "The project");
}
