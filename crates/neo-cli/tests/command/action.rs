//! The GitHub Action's scripts, given what `action.yml` gives them.

use std::collections::BTreeMap;
use std::process::Command;

use neo_testkit::{HttpResponse, HttpServer, MockServer, Project, Reply, say};

use crate::common::*;
use crate::in_repository;

/// One of the action's scripts, as a step of a job.
fn step(project: &Project, script: &str) -> Command {
    let mut step = project.command(in_repository(".github/actions/neo").join(script));
    step.env("RUNNER_TEMP", &project.home).env("GITHUB_OUTPUT", project.root.join("outputs"));
    step
}

fn run(project: &Project, server: &MockServer, prompt: &str, options: &str) -> Finished {
    let mut step = step(project, "run.sh");
    step.env("ANTHROPIC_API_KEY", KEY).env("ANTHROPIC_BASE_URL", server.url());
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
fn the_release_is_the_one_asked_for_or_else_the_actions_own() {
    let server = HttpServer::new(|_| HttpResponse::new(404, ""));
    for (reference, asked, expected) in [("v1.2.3", "", "v1.2.3"), ("main", "v2.0.0", "v2.0.0")] {
        let project = Project::plain();
        let mut install = step(&project, "install.sh");
        install.env("NEO_ACTION_REPOSITORY", server.url()).env("NEO_ACTION_REF", reference);
        let failed = install.env("NEO_ACTION_VERSION", asked).finish([]);
        let reason = format!("cannot get release {expected} from {}", server.url());
        assert!(failed.code == 1 && failed.stderr.contains(&reason), "{failed:?}");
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
