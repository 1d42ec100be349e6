//! `NEO_LOG`.

use std::os::unix::fs::PermissionsExt;

use neo_testkit::{MockServer, Project, call, say};
use serde_json::{Value, json};

use crate::agreeable;
use crate::common::*;

fn logged(verbose: &str) -> String {
    let project = Project::repository();
    project.write("notes.txt", "private words, Bearer abc.def and sk-someone-elses");
    let read = call("read_file", json!({"path": "notes.txt", "password": "hunter2"}));
    let server = MockServer::new([vec![read], vec![say("ok")]]);
    let path = project.home.join("logs/neo.jsonl");
    let mut command = neo(&project, &server);
    command
        .env("NEO_LOG", &path)
        .env("NEO_LOG_VERBOSE", verbose)
        .finish(["run", &format!("my key is {KEY}")])
        .success();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    std::fs::read_to_string(path).unwrap()
}

#[test]
fn the_log_covers_the_run_and_holds_payloads_only_as_hashes() {
    let log = logged("");
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().all(|line| line["time"].is_string() && line["level"].is_string()));
    for message in [
        "startup",
        "request",
        "response",
        "event turn_started",
        "event call_finished",
        "event turn_ended",
    ] {
        assert!(lines.iter().any(|line| line["msg"] == message), "{message} is not in {log}");
    }
    assert!(log.contains("sha256") && !log.contains("private words") && !log.contains("my key"));
}

#[test]
fn a_verbose_log_shows_payloads_and_still_no_secret() {
    let log = logged("Yes");
    assert!(log.contains("private words") && log.contains("my key is [REDACTED]"));
    assert!(
        ![KEY, "abc.def", "someone-elses", "hunter2"].iter().any(|secret| log.contains(secret)),
        "{log}"
    );
}

#[test]
fn a_log_that_cannot_be_opened_is_only_a_warning() {
    let (project, server) = (Project::plain(), agreeable());
    let finished =
        neo(&project, &server).env("NEO_LOG", &project.root).finish(["run", "go"]).success();
    assert!(finished.stderr.starts_with("warning: cannot open NEO_LOG"));
}
