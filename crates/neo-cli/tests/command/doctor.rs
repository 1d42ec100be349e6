//! `neo doctor` and `neo models`.

use insta::assert_snapshot;
use neo_testkit::{HttpResponse, HttpServer, Project};
use serde_json::json;

use crate::agreeable;
use crate::common::*;

/// Every row but the sandbox's, whose status depends on the machine.
fn statuses(finished: &Finished) -> String {
    let report = finished.json();
    let rows = report["checks"].as_array().unwrap().iter().filter(|row| row["check"] != "sandbox");
    let rows = rows.map(|row| format!("{}={}", row["check"], row["status"]).replace('"', ""));
    format!("exit {}: {}", finished.code, rows.collect::<Vec<_>>().join(" "))
}

#[test]
fn doctor_names_where_the_key_is_without_showing_it_or_using_it() {
    let (project, server) = (Project::repository(), agreeable());
    let report = neo(&project, &server).finish(["doctor"]).success().stdout;
    assert!(report.starts_with("STATUS  CHECK ") && report.contains("sandbox"), "{report}");
    assert!(report.contains("from ANTHROPIC_API_KEY") && !report.contains(KEY));
    assert!(server.requests().is_empty() && !project.home.join(".neo").exists());
}

#[test]
fn doctor_fails_only_for_what_would_stop_a_run() {
    let (project, server) = (Project::plain(), agreeable());
    let mut reports = vec![statuses(&offline(&project).finish(["doctor", "--json"]))];
    project.write("neo.yaml", "sandbox: {network: true}").write_home(".neo/sessions/x", "");
    reports.push(statuses(&neo(&project, &server).finish(["doctor", "--json"])));
    project.write("neo.yaml", "model: [");
    reports.push(statuses(&neo(&project, &server).env("PATH", "").finish(["doctor", "--json"])));
    assert_snapshot!(reports.join("\n"), @"
    exit 1: config=pass provider=warn credentials=fail model=warn sessions=warn git=pass workspace=warn trust=pass agents=pass skills=pass bundles=pass templates=pass hooks=pass logs=pass
    exit 0: config=pass provider=pass credentials=pass model=pass sessions=pass git=pass workspace=warn trust=warn agents=pass skills=pass bundles=pass templates=pass hooks=pass logs=pass
    exit 1: config=fail provider=warn credentials=warn model=warn sessions=pass git=fail workspace=warn trust=warn agents=pass skills=pass bundles=pass templates=pass hooks=warn logs=warn
    ");
}

#[test]
fn doctor_names_config_files_that_are_not_read() {
    let project = Project::repository();
    project.write("neo.yml", "").write(".neo/config.yaml", "").write_home(".neo/neo.yaml", "");
    let config = offline(&project).finish(["doctor", "--json"]).json()["checks"][0].take();
    assert_eq!(config["status"], "warn");
    let detail = config["detail"].as_str().unwrap().replace(project.root.to_str().unwrap(), "");
    for advice in [
        "/neo.yml is not read, so move it to /neo.yaml",
        "/.neo/config.yaml is not read, so move it to /neo.yaml",
        "~/.neo/neo.yaml is not read, so move it to ~/.neo/config.yaml",
    ] {
        assert!(detail.contains(advice), "{detail}");
    }
}

#[test]
fn doctor_says_what_the_home_folder_lacks_as_a_workspace() {
    let project = Project::repository();
    project.write(".neo/config.yaml", "");
    let report = offline(&project).env("HOME", &project.root).finish(["doctor"]).stdout;
    assert!(report.contains("~ is or holds your home folder, so `neo run` needs --mode"));
    assert!(!report.contains("is not read"), "{report}");
}

#[test]
fn models_lists_the_table_or_what_one_provider_serves() {
    let project = Project::plain();
    let table = offline(&project).finish(["models"]).success().stdout;
    assert!(
        table.lines().any(|row| row.contains("claude-opus-5-6")
            && row.contains("1M")
            && row.contains("$4 in"))
    );

    let server = HttpServer::new(|_| HttpResponse::json(200, &json!({"data": [{"id": "tiny"}]})));
    project.write_home(
        ".neo/config.yaml",
        format!("providers: {{ollama: {{base_url: '{}/v1'}}}}", server.url()),
    );
    assert_snapshot!(offline(&project).finish(["models", "--provider", "ollama"]).transcript(&project), @"
    exit 0
    PROVIDER  MODEL  WINDOW          PRICE
    ollama    tiny   unknown window  free
    ");
}

#[test]
fn doctor_names_each_definition_that_is_broken_or_refers_to_nothing() {
    let project = Project::plain();
    project
        .write(".neo/agents/poet.md", "---\ntools: quill\n---\nRhyme.")
        .write(".neo/skills/tidy/SKILL.md", "---\nname: '!'\n---\nSweep.")
        .write(".neo/bundles/a.json", r#"{"name": "a", "triggers": []}"#)
        .write(".neo/bundles/b.json", r#"{"name": "b", "triggers": ["b"], "skills": ["x"], "agents": ["y"]}"#)
        .write(".neo/team-templates/t.json", r#"{"name": "t", "members": [{"name": "m", "agent": "y"}], "tasks": [{"subject": "s", "owner": "m"}]}"#)
        .write_home(".neo/config.yaml", "features: {ci_watcher: false}\nhooks: {stop: [command: make]}");
    let report = offline(&project).finish(["doctor", "--json"]).json();
    let rows =
        report["checks"].as_array().unwrap().iter().skip_while(|row| row["check"] != "agents");
    // How many are built in is not this test's business.
    let rows = rows.map(|row| {
        let [status, check, detail] =
            ["status", "check", "detail"].map(|key| row[key].as_str().unwrap());
        format!("{status} {check}: {}\n", detail.split("available; ").last().unwrap())
    });
    assert_snapshot!(rows.collect::<String>().replace(project.root.to_str().unwrap(), ""), @"
    warn agents: the agent poet lists `quill`, which is no tool of Neo's
    warn skills: skipped /.neo/skills/tidy/SKILL.md, line 2: `name` needs a letter or a digit
    warn bundles: /.neo/bundles/a.json: triggers: list at least one word or phrase; the bundle b names the skill `x`, which `neo skills` does not list; the bundle b names the agent `y`, which `neo agents` does not list
    warn templates: /.neo/team-templates/t.json: members[0].agent: there is no agent `y`; `neo agents` lists them
    pass hooks: 1 hook of your own; switched off: ci_watcher
    pass logs: ~/.neo/logs
    ");
}
