use std::num::NonZeroU32;
use std::sync::Arc;

use neo_core::{Agent, Command, Event, Outcome, ToolResult};
use neo_testkit::{Project, ScriptedProvider, say};
use neo_tools::{Checker, Until};
use neo_workspace::Defaults;

use crate::harness::{eventually, is_alive, launcher};

/// The result of a turn's one check, and why that turn was halted.
async fn failing_check(command: &str, is_sandboxed: bool) -> (ToolResult, String) {
    let project = Project::plain();
    let checker = Checker {
        launcher: Arc::new(launcher(&project)),
        cwd: project.root.clone(),
        is_sandboxed: Box::new(move || is_sandboxed),
        layers: Vec::new(),
    };
    let until = Until::new(checker, NonZeroU32::MIN, &Defaults::default()).unwrap();
    until.set(command);
    let mut client = Agent::new(ScriptedProvider::new([vec![say("Done.")]])).layer(until).start();
    client.send(Command::Prompt("Go".into()));
    let mut result = None;
    loop {
        match client.next_event().await.unwrap() {
            Event::CallFinished(used) => result = Some(used.result),
            Event::TurnEnded(end) => {
                let Outcome::Halted(reason) = end.outcome else { panic!("{end:?}") };
                return (result.expect("the check never finished"), reason);
            }
            _ => {}
        }
    }
}

#[tokio::test]
async fn a_check_leaves_nothing_behind() {
    let (result, _) = failing_check("sleep 300 & echo $!; exit 2", false).await;
    let pid = result.text.strip_suffix("\n[exit 2]").unwrap();
    eventually(|| !is_alive(pid.parse().unwrap())).await;
}

#[tokio::test]
async fn a_check_that_cannot_start_is_still_finished() {
    let (result, reason) = failing_check("true", true).await;
    assert_eq!(reason, "cannot run `true`: there is no sandbox to run it in");
    assert!(result.is_error() && result.text == reason);
}
