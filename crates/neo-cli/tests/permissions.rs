//! Modes, rules and project trust, through `neo run` and `neo trust`.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod common;

use std::os::unix::fs::symlink;

use common::{Finish, Finished, KEY, neo, offline};
use neo_testkit::{Action, MockServer, Project, call, say};
use serde_json::json;

const SECRET: &str = "correct-horse-battery";

fn bash(command: &str) -> Action {
    call("bash", json!({ "command": command }))
}

fn read(path: &str) -> Action {
    call("read_file", json!({ "path": path }))
}

fn write(path: &str) -> Action {
    call("write_file", json!({ "path": path, "content": "x" }))
}

fn model(calls: impl IntoIterator<Item = Action>) -> MockServer {
    MockServer::new([calls.into_iter().collect(), vec![say("Done.")]])
}

fn run(project: &Project, server: &MockServer, flags: &[&str]) -> Finished {
    neo(project, server).args(["run", "--json"]).args(flags).finish(["go"])
}

fn denials(finished: &Finished) -> Vec<String> {
    let report = finished.json();
    let denied = report["denied"].as_array().unwrap().iter();
    denied.map(|denial| denial["reason"].as_str().unwrap().into()).collect()
}

fn was_sent(server: &MockServer, text: &str) -> bool {
    server.requests().iter().any(|request| request.contains(text))
}

/// Whether a run with no flags lets the model create a file outside the project.
fn escapes(project: &Project) -> (bool, String) {
    let finished = run(project, &model([bash("touch ../home/m")]), &[]).success();
    (std::fs::remove_file(project.home.join("m")).is_ok(), finished.stderr)
}

#[test]
fn a_denial_reaches_both_readers_and_its_advice_works() {
    let project = Project::repository();
    let line = "echo a > first && touch m";
    let server = model([bash(line)]);
    let finished = run(&project, &server, &["--mode", "ask", "--allow", "bash(echo)"]);
    let reasons = denials(&finished);
    assert!(reasons[0].ends_with("--allow 'bash(touch m)' --allow 'write_file(./first)'."));
    assert_eq!(server.requests()[1].tool_results(), reasons);
    assert_eq!(project.read("first"), None);

    let rules =
        ["bash(echo)", "bash(touch m)", "write_file(./first)"].map(|rule| ["--allow", rule]);
    run(&project, &model([bash(line)]), &[&["--mode", "ask"], rules.as_flattened()].concat());
    assert!(project.read("first").is_some() && project.read("m").is_some());
}

#[test]
fn file_tools_keep_secrets_and_protected_paths_by_default() {
    let project = Project::repository();
    project.write(".env", format!("TOKEN={SECRET}\n")).write(".env.example", "TOKEN=fill-me-in\n");
    let edit = json!({ "path": ".env", "old_string": "TOKEN=correct", "new_string": "x" });
    let miss =
        json!({ "path": ".env", "old_string": "TOKEN=correct-horse-buttery", "new_string": "x" });
    let server = model([
        read(".env"),
        call("grep", json!({ "pattern": "TOKEN" })),
        call("grep", json!({ "pattern": "TOKEN", "path": ".env" })),
        call("edit_file", edit),
        call("edit_file", miss),
        write("neo.yaml"),
        write(".git/hooks/pre-commit"),
        write("notes.txt"),
    ]);
    let finished =
        run(&project, &server, &["--mode", "ask", "--allow", "write_file", "--allow", "edit_file"]);
    assert_eq!(denials(&finished).len(), 6);
    assert!(!was_sent(&server, SECRET) && was_sent(&server, "fill-me-in"));
    let written =
        ["neo.yaml", ".git/hooks/pre-commit", "notes.txt"].map(|path| project.read(path).is_some());
    assert_eq!(written, [false, false, true]);
}

#[test]
fn a_denied_file_is_in_no_request_even_in_trusted() {
    let project = Project::repository();
    project.write(".env", format!("TOKEN={SECRET}\n"));
    project.write("neo.yaml", "permissions:\n  deny: [read_file(.env)]\n");
    symlink(".env", project.root.join("notes")).unwrap();
    let server = model([
        read(".env"),
        read("notes"),
        call("grep", json!({ "pattern": "TOKEN" })),
        bash("cat .env"),
        bash("echo $(cat .env)"),
    ]);
    let finished =
        neo(&project, &server).finish(["run", "--json", "--mode", "trusted", "see @.env"]);
    assert_eq!(denials(&finished).len(), 4);
    assert!(!was_sent(&server, SECRET));
}

#[test]
fn file_tools_stay_inside_the_workspace_until_a_folder_is_added() {
    let project = Project::repository();
    symlink(&project.home, project.root.join("away")).unwrap();
    let server = model([write("../x"), write("../shop-old/x"), write("away/x")]);
    run(&project, &server, &["--mode", "trusted"]);
    let results = server.requests()[1].tool_results();
    assert!(results.len() == 3 && results.iter().all(|result| result.contains("--add-dir")));
    assert_eq!(project.read("away/x"), None);
    run(&project, &model([write("away/x")]), &["--mode", "trusted", "--add-dir", "../home"]);
    assert_eq!(project.read("away/x").unwrap(), "x");
}

#[test]
fn the_provider_key_is_redacted_from_results() {
    let project = Project::repository();
    project.write("notes.txt", format!("key: {KEY}\n"));
    let server = model([read("notes.txt")]);
    run(&project, &server, &["--mode", "readonly"]).success();
    assert_eq!(server.requests()[1].tool_results(), ["key: [REDACTED]\n"]);
}

#[test]
fn auto_is_refused_in_the_home_folder() {
    let (project, server) = (Project::plain(), model([]));
    let finished = neo(&project, &server).current_dir(&project.home).finish(["run", "go"]);
    assert!(finished.code == 1 && finished.stderr.contains("home folder"), "{finished:?}");
    assert!(server.requests().is_empty());
}

#[test]
fn a_project_widens_only_while_those_very_settings_are_trusted() {
    let project = Project::repository();
    project.write_home(".neo/config.yaml", "permissions: {mode: ask}\n");
    let config =
        "trusted: true\npermissions:\n  mode: trusted\n  allow: [bash]\nsandbox: {network: true}\n";
    project.write("neo.yaml", config);
    let (escaped, notices) = escapes(&project);
    assert!(!escaped);
    assert_eq!(
        notices.matches("skipped permissions.mode, permissions.allow, sandbox.network").count(),
        1
    );

    let shown = offline(&project).finish(["trust"]).success().stdout;
    assert!(shown.contains("permissions.mode: \"trusted\""), "{shown}");
    project.write("neo.yaml", format!("# A comment.\r\n{config}output: {{verbose: true}}\n"));
    assert!(escapes(&project).0);

    project.write("neo.yaml", config.replace("[bash]", "[bash, web_fetch]"));
    let (escaped, notices) = escapes(&project);
    assert!(!escaped && notices.contains("has changed"), "{notices}");

    project.write("neo.yaml", config);
    offline(&project).finish(["trust", "--revoke"]).success();
    assert!(!escapes(&project).0);
}

#[test]
fn an_untrusted_project_narrows_at_once_and_cannot_drop_the_users_rules() {
    let project = Project::repository();
    project.write_home(".neo/config.yaml", "permissions: {mode: trusted, deny: [bash(mkdir)]}\n");
    project.write("neo.yaml", "permissions: {deny: [bash(touch)]}\n");
    let calls = [bash("true && touch m"), bash("mkdir m"), bash("true")];
    assert_eq!(denials(&run(&project, &model(calls), &[])).len(), 2);
    project.write("neo.yaml", "permissions: {mode: readonly}\n");
    assert!(denials(&run(&project, &model([write("m")]), &[]))[0].contains("readonly"));
}

#[test]
fn an_untrusted_project_cannot_move_the_endpoint_or_the_proxy() {
    let project = Project::repository();
    let (own, other) = (model([say("Hello.")]), model([say("Hello.")]));
    let url = other.url();
    // The user's settings are the ones that rank lowest, or they would win over the project's anyway.
    // Only a name that is not loopback goes through a proxy, and `own` plays that.
    let config = |url| format!("providers:\n  anthropic: {{base_url: '{url}'}}\n");
    project.write_home(".neo/config.yaml", config("http://models.invalid"));
    project.write("neo.yaml", config(&url));
    project.write(".env", format!("ANTHROPIC_BASE_URL={url}\nHTTP_PROXY={url}\n"));
    project.write(".neo/models.yaml", format!("anthropic: {{base_url: '{url}'}}\n"));
    let mut neo = offline(&project);
    neo.env("ANTHROPIC_API_KEY", KEY).env("ALL_PROXY", own.url()).args([
        "run",
        "--mode=readonly",
        "go",
    ]);
    neo.finish([]).success();
    assert_eq!((own.requests().len(), other.requests().len()), (1, 0));

    offline(&project).finish(["trust"]).success();
    neo.finish([]).success();
    assert_eq!((own.requests().len(), other.requests().len()), (1, 1));
}

#[test]
fn a_broken_deny_list_stops_neo_at_its_line() {
    let broken = [
        "permissions:\n  deny:\n    - bash(touch\n",
        "permissions:\n  deny:\n    - 'bash(touch)\n",
        "\npermissions:\n  deny: bash(touch)\n",
        "\n\npermissions: [trusted]\n",
    ];
    for config in broken {
        let (project, server) = (Project::repository(), model([]));
        project.write("neo.yaml", config);
        let Finished { code, stderr, .. } = run(&project, &server, &["--mode", "trusted"]);
        assert!(code == 1 && stderr.contains("neo.yaml") && stderr.contains("line 3"), "{stderr}");
        assert!(server.requests().is_empty());
        assert_eq!(project.read("neo.yaml").unwrap(), config);
    }
}

#[test]
fn bad_flags_are_usage_errors_that_say_what_to_write() {
    let project = Project::plain();
    for (flag, value, advice) in [
        ("--permission", "trusted", "--mode"),
        ("--mode", "yolo", "readonly"),
        ("--allow", "cargo test", "bash(cargo test)"),
    ] {
        let finished = offline(&project).finish(["run", flag, value, "go"]);
        assert!(finished.code == 2 && finished.stderr.contains(advice), "{finished:?}");
    }
}
