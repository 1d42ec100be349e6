//! What only a real terminal can show. Each test runs its own first half in a pseudo-terminal.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream;
use neo_core::Agent;
use neo_testkit::terminal::Terminal;
use neo_testkit::{Project, ScriptedProvider};
use neo_tui::{Dialog, Item, Look, Options, Waiting};

const LOOK: Look = Look { colour: true, utf8: true, links: false, rewraps: false };

/// Runs `program` in a second copy of this test, where this gives `None`.
fn in_terminal(
    project: &Project,
    width: u16,
    program: impl Future<Output = ()>,
) -> Option<Terminal> {
    if std::env::var_os("IS_IN_TERMINAL").is_some() {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
            .block_on(program);
        return None;
    }
    let mut command = project.command(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env("IS_IN_TERMINAL", "1");
    Some(Terminal::spawn(&command, width, 24))
}

/// Waits until the test has made this file in the project.
async fn cue(name: &str) {
    while !std::path::Path::new(name).exists() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// The rows of the panel on show.
fn picture(terminal: &Terminal) -> String {
    let screen = terminal.emulator().screen();
    let rows = screen.lines().filter(|row| row.starts_with('▌'));
    rows.map(|row| row.replace(|mark| ('⠀'..='⣿').contains(&mark), "⠹") + "\n").collect()
}

#[test]
fn a_panic_restores_the_terminal_keeps_the_draft_and_says_why() {
    let project = Project::plain();
    let program = async {
        let options = Options {
            version: "1.0.0".into(),
            cwd: ".".into(),
            home: None,
            loaded: Vec::new(),
            warnings: Vec::new(),
            verbose: false,
            look: LOOK,
            editor: None,
            environment: Vec::new(),
            history_file: Some("./history".into()),
            first_message: None,
            load_image: Arc::new(|_| Err("no images".into())),
            redact: Arc::new(|text| text.into()),
        };
        let crash = async || {
            cue("crash").await;
            panic!("on cue");
        };
        neo_tui::chat(Agent::new(ScriptedProvider::new([])).start(), options, crash).await.unwrap();
    };
    let Some(mut terminal) = in_terminal(&project, 80, program) else { return };
    terminal.wait_for("Describe a task").press("unsent\x0f").wait_for("q close");
    assert!(!terminal.is_restored());
    project.write("crash", "");
    assert_ne!(terminal.wait_for_exit(), 0);
    assert!(terminal.is_restored());
    assert!(terminal.emulator().text().contains("the chat crashed (on cue)"));
    assert!(project.read("history").unwrap().contains("unsent"));
}

async fn set_up() {
    let item = |label: &str, detail: &str| Item {
        label: label.into(),
        detail: detail.into(),
        value: label.to_owned(),
    };
    let mut dialog = Dialog::open(LOOK).unwrap();
    let known = vec![
        item("ChatGPT", "log in with your subscription"),
        item("Anthropic", "paste an API key"),
    ];
    let late = stream::once(async {
        cue("found").await;
        item("Ollama", "running on this computer · 3 models · no key needed")
    });
    let chosen = dialog.choose("Welcome to Neo. Where should it get a model?", known, late).await;
    assert_eq!(chosen.unwrap().unwrap(), "Anthropic");

    let rejected = Some("Anthropic rejected this key (401). Paste another, or esc to go back.");
    let key = dialog
        .secret("Anthropic key", rejected, "A working key is saved in your system keyring.")
        .await;
    assert_eq!(key.unwrap().unwrap(), "sk-ant-0123456789abcdef7f3a");

    let waiting = Waiting {
        text: "Open https://example.com/device and enter".into(),
        activity: "Waiting for you".into(),
        code: Some("KQ7M-2XPD".into()),
        limit: Some(Duration::ZERO),
    };
    assert_eq!(dialog.wait(waiting, std::future::pending::<()>()).await.unwrap(), None);
    dialog.say("Back again.").unwrap();
    let interrupted = dialog.secret("Key", None, "").await.unwrap_err();
    assert_eq!(interrupted.kind(), std::io::ErrorKind::Interrupted);
}

#[test]
fn the_first_run_panels() {
    let mut pictures = Vec::new();
    for width in [80, 40] {
        let project = Project::plain();
        let Some(mut terminal) = in_terminal(&project, width, set_up()) else { return };
        terminal.wait_for("› ChatGPT").press("\x1b[B").wait_for("› Anthropic");
        project.write("found", "");
        pictures.push(picture(terminal.wait_for("Ollama")));
        terminal.press("\r").wait_for("Anthropic key").paste(" sk-ant-0123456789abcdef7f3a\n");
        pictures.push(picture(terminal.wait_for("7f3a")));
        pictures.push(picture(terminal.press("\r").wait_for("KQ7M-2XPD")));
        terminal
            .press("c")
            .wait_for("copied")
            .press("\x1b")
            .wait_for("Back again.\n▌ Key")
            .press("\x03");
        assert_eq!(terminal.wait_for_exit(), 0);
        assert!(terminal.is_restored());
        let received = terminal.emulator().received();
        assert!(received.contains("\x1b]52;c;S1E3TS0yWFBE") && !received.contains("0123456789"));
    }
    insta::assert_snapshot!(pictures.join("\n"));
}
