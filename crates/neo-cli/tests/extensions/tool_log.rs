//! The tool-call log.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use insta::assert_snapshot;
use neo_testkit::Project;

use crate::common::KEY;
use crate::*;

fn lines(project: &Project) -> Vec<Value> {
    let files = project.home.join(".neo/logs").read_dir().into_iter().flatten();
    let mut files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    files.sort();
    let mut lines = Vec::new();
    for file in files {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        for line in fs::read_to_string(&file).unwrap().lines() {
            let line: Value = serde_json::from_str(line).unwrap();
            let date = &line["ts"].as_str().unwrap()[..10];
            assert!(file.ends_with(format!("session-{date}.jsonl")), "{file:?}");
            lines.push(line);
        }
    }
    lines
}

#[test]
fn every_call_of_every_agent_is_one_line_without_secrets() {
    let project = Project::repository();
    let secrets = format!("{}{KEY}", "-".repeat(60));
    let leader = vec![
        vec![
            write("a.txt", &secrets),
            write("long.txt", &"é".repeat(9000)),
            bash("echo 'bearer abc.def' task-list sk-other"),
            write("../outside.txt", "x"),
            call("nonsense", json!({ "password": "hunter2" })),
            delegate("Name yourself", "work"),
        ],
        vec![say("Done.")],
    ];
    let child = vec![vec![bash("echo $NEO_AGENT_ID")], vec![say("Said.")]];
    let server = cast([("Go", leader), ("Name yourself", child)]);
    let run = neo(&project, &server).finish(["run", "--mode", "trusted", "--save", "--json", "Go"]);
    let session = &run.success().json()["session_id"];
    assert_eq!(last_of(&server, "Name yourself").tool_results()[0].trim(), "subagent");

    let lines = lines(&project);
    let keys: Vec<_> = lines[0].as_object().unwrap().keys().collect();
    assert_eq!(
        keys,
        ["ts", "agent_id", "tool", "input_summary", "session_id", "ok", "duration_ms"]
    );
    assert!(lines.iter().all(|line| line["session_id"] == *session));
    assert_eq!(lines[0]["ts"].as_str().unwrap().len(), "2026-05-02T14:07:31Z".len());
    let row = |line: &Value| {
        let [agent, tool, input] =
            ["agent_id", "tool", "input_summary"].map(|key| line[key].as_str().unwrap());
        format!("{agent} {tool} {} {input}", line["ok"])
    };
    assert_snapshot!(lines.iter().map(row).collect::<Vec<_>>().join("\n"), @r#"
    leader write_file true {"path":"a.txt","content":"------------------------------------------------------------[REDACTED]"}
    leader write_file true {"path":"long.txt","content":"éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé
    leader bash true {"command":"echo '[REDACTED]' task-list [REDACTED]"}
    leader write_file false {"path":"../outside.txt","content":"x"}
    leader nonsense false {"password":"[REDACTED]"}
    subagent bash true {"command":"echo $NEO_AGENT_ID"}
    leader agent true {"prompt":"Name yourself","mode":"work"}
    "#);
}

#[test]
fn a_script_can_name_its_agent_and_only_the_user_can_switch_the_log_off() {
    let project = Project::plain();
    let run = || {
        let server = calling(vec![look()]);
        neo(&project, &server).env("NEO_AGENT_ID", "nightly").finish(["run", "Go"]).success();
        lines(&project)
    };
    project.write("neo.yaml", "features: {tool_log: false}");
    assert_eq!(run()[0]["agent_id"], "nightly");
    project.write_home(".neo/config.yaml", "features: {tool_log: false}");
    assert_eq!(run().len(), 1);
}

#[test]
fn a_log_that_cannot_be_written_fails_no_turn_and_doctor_says_why() {
    let (project, server) = (Project::plain(), calling(vec![look()]));
    project.write_home(".neo/logs", "a file");
    assert_eq!(neo(&project, &server).finish(["run", "Go"]).success().stdout, "Done.\n");
    assert_has(&neo(&project, &server).finish(["doctor"]).stdout, "cannot write in ~/.neo/logs");
}
