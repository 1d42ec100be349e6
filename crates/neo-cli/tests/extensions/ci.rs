//! The CI watcher in a chat.

use crate::common::KEY;
use crate::*;

const GH: &str = r#"#!/bin/sh
case "$*" in
"run list"*) echo '[{"databaseId": 7, "workflowName": "Tests", "conclusion": "failure", "url": "u"}]' ;;
*--log-failed) echo "wrong total, key [$ANTHROPIC_API_KEY] or $(cat "$HOME/key")" ;;
esac
"#;

#[test]
fn a_failure_after_a_push_starts_a_turn() {
    let project = Project::repository();
    project.git(["init", "--quiet", "--bare", "../remote.git"]);
    project.git(["remote", "add", "origin", "../remote.git"]);
    project.commit("Start").install("gh", GH).write_home("key", KEY);
    let path = format!("{}/bin:{}", project.home.display(), std::env::var("PATH").unwrap());

    let replies = [vec![bash("git push origin main")], vec![say("Pushed.")], vec![say("On it.")]];
    let server = MockServer::new(replies);
    let mut command = neo(&project, &server);
    let mut terminal =
        Terminal::spawn(command.env("PATH", path).args(["--mode", "trusted"]), 100, 30);
    terminal.wait_for("% context").press("Push\r").wait_for("CI failed for").wait_for("On it.");
    assert_has(&last(&server).user_texts().concat(), "> wrong total, key [] or [REDACTED]");
}
