//! The GitHub Action's run, given what `action.yml` gives it.

use std::collections::BTreeMap;
use std::process::Command;

use neo_testkit::{MockServer, Project, Reply, say};

use crate::common::*;
use crate::in_repository;

#[allow(clippy::print_stderr)]
fn lacks_jq() -> bool {
    let version = Command::new("jq").arg("--version").output();
    version.inspect_err(|_| eprintln!("skipped: jq is not installed")).is_err()
}

fn run(project: &Project, server: &MockServer, prompt: &str, options: &str) -> Finished {
    let mut step = project.command(in_repository(".github/actions/neo/run.sh"));
    step.env("RUNNER_TEMP", &project.home).env("GITHUB_OUTPUT", project.root.join("outputs"));
    step.envs(server.environment());
    step.env("NEO_ACTION_BINARY", NEO).env("NEO_ACTION_PROMPT", prompt);
    step.env("NEO_ACTION_OPTIONS", options).finish([])
}

/// The outputs, as a runner reads them.
fn outputs(project: &Project) -> BTreeMap<String, String> {
    let (file, mut outputs) = (project.read("outputs").unwrap(), BTreeMap::new());
    let mut lines = file.lines();
    while let Some(line) = lines.next() {
        let (name, value) = match line.split_once("<<") {
            Some((name, end)) => (
                name,
                lines.by_ref().take_while(|line| *line != end).collect::<Vec<_>>().join("\n"),
            ),
            None => line.split_once('=').map(|(name, value)| (name, value.into())).unwrap(),
        };
        outputs.insert(name.into(), value);
    }
    outputs
}

#[test]
fn the_prompt_and_the_answer_stay_text() {
    if lacks_jq() {
        return;
    }
    let prompt = "--help \"$(touch made)\" `touch made`\n'; touch made; '";
    let answer = "Done.\n::error::not really\nEOF\nreport=elsewhere";
    let (project, server) = (Project::plain(), MockServer::new([vec![say(answer)]]));
    let options = "--mode readonly\r\n\n  --model=a model\n--allow bash(echo hi)\n";
    let log = run(&project, &server, prompt, options).success().stdout;
    assert_eq!(server.requests()[0].user_texts(), [prompt]);
    assert_eq!(project.read("made"), None);

    let outputs = outputs(&project);
    let report = std::fs::read_to_string(&outputs["report"]).unwrap();
    assert!(outputs["answer"] == answer && report.contains(r#""model": "a model""#), "{report}");
    let fence = log.lines().next().unwrap().strip_prefix("::stop-commands::").unwrap();
    assert!(log.ends_with(&format!("{answer}\n::{fence}::\n")), "{log}");
}

#[test]
fn an_unfinished_run_fails_the_step_and_still_has_a_report() {
    if lacks_jq() {
        return;
    }
    let project = Project::plain();
    let server = MockServer::new([Reply::error(400, "invalid_request_error", "no such model")]);
    let failed = run(&project, &server, "go", "--mode readonly");
    assert!(failed.code == 1 && failed.stdout.contains("no such model"), "{failed:?}");
    assert!(
        std::fs::read_to_string(&outputs(&project)["report"]).unwrap().contains(r#""ok": false"#)
    );
    for (prompt, options) in [("", ""), ("go", "mode readonly"), ("go", "--frobnicate")] {
        assert_eq!(run(&project, &server, prompt, options).code, 2, "{options}");
    }
}

#[test]
fn no_input_is_written_into_a_script() {
    let action = std::fs::read_to_string(in_repository(".github/actions/neo/action.yml")).unwrap();
    let action: serde_json::Value = serde_yaml::from_str(&action).unwrap();
    for step in action["runs"]["steps"].as_array().unwrap() {
        assert!(!step["run"].as_str().unwrap().contains("${{"), "{step}");
    }
}
