//! `neo chat` through a pseudo-terminal.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod commands;
#[path = "../common/mod.rs"]
mod common;
mod drawing;
mod leaving;
mod resizing;
mod typing;
mod working;

use std::time::Duration;

use neo_testkit::terminal::{Terminal, poll};
use neo_testkit::{Action, MockServer, Project, call, say};
use serde_json::json;

use crate::common::{Finish, neo};

const READY: &str = "› Describe a task";
const ESC: &str = "\x1b";

fn open(project: &Project, server: &MockServer, args: &[&str]) -> Terminal {
    let mut terminal = Terminal::spawn(neo(project, server).args(args), 80, 24);
    terminal.wait_for("% context");
    terminal
}

fn silent() -> MockServer {
    MockServer::new(Vec::<Vec<Action>>::new())
}

fn bash(command: &str) -> Vec<Action> {
    vec![call("bash", json!({ "command": command }))]
}

/// A command that runs until the project has a file called `go`.
fn held() -> Vec<Action> {
    bash("echo $$ > pid; echo holding; until [ -e go ]; do sleep 0.02; done; echo released")
}

/// Answers `question` as a person would, with the keyboard at rest first.
fn answer(terminal: &mut Terminal, question: &str, letter: &str) {
    terminal.wait_for(question);
    std::thread::sleep(Duration::from_millis(600));
    terminal.press(letter).wait_until("an answer", |screen| !screen.screen().contains("n deny"));
}

fn quit(terminal: &mut Terminal) {
    assert_eq!(terminal.press("\x04\x04").wait_for_exit(), 0);
    assert!(terminal.is_restored());
}
