//! The roster, the reviewer's copy and the run ledger.

use std::fs;

use neo_sandbox::Sandbox;
use neo_testkit::{Project, call, say};
use serde_json::json;

use crate::common::{Finish, offline};
use crate::harness::*;

#[test]
fn each_specialist_has_its_own_tools_and_model_and_none_can_delegate() {
    let (project, model) = (project(), Model::new());
    project.write("AGENTS.md", "Be kind.").write_home(
        ".neo/config.yaml",
        "model: claude-fable-5-2\nsubagents: {model: claude-haiku-5-5}",
    );
    model.then(MAIN, ["neo-shadow", "trinity", "smith", "neo"].map(|name| agent(name, "Go.")));
    assert_has(
        Chat::open(&project, &model, "auto").send("Go").result(3),
        "There is no agent `neo`",
    );
    let roster = [SHADOW, TRINITY, SMITH].map(|speaker| {
        let request = model.last(speaker);
        assert!(request.contains("Be kind.") && !request.contains("A tea shop."));
        format!("{}: {}", request.model(), request.tool_names().join(" "))
    });
    let shell = if Sandbox::is_available() { " bash" } else { "" };
    let expected = [
        "claude-fable-5-2: read_file write_file edit_file grep glob".to_owned(),
        "claude-sonnet-5-6: read_file write_file edit_file grep glob bash".to_owned(),
        format!("claude-opus-5-6: read_file grep glob{shell}"),
    ];
    assert_eq!(roster, expected);
    assert_has(offline(&Project::plain()).finish(["agents"]).success().stdout, "neo-shadow");
}

#[test]
fn smith_works_in_a_copy_that_has_the_uncommitted_work_and_cannot_reach_the_original() {
    if !Sandbox::is_available() {
        return;
    }
    let (project, model) = (project(), Model::new());
    project
        .write(".gitignore", "node_modules/\n")
        .write("private.txt", "the safe's code")
        .write("gone.txt", "");
    project.write("neo.yaml", "permissions: {deny: [read_file(private.txt)]}");
    commit(&project);
    project
        .write("shop.txt", "cake\n")
        .write("new.txt", "scones\n")
        .write("node_modules/kettle/index.js", "boil\n");
    fs::remove_file(project.root.join("gone.txt")).unwrap();
    let (root, status) = (project.root.display(), project.git(["status", "--short"]));
    let calls = [
        bash(
            "git status --short -- '*.txt' ':!private.txt'; git log --format=%s; cat new.txt node_modules/kettle/index.js",
        ),
        bash("echo spoilt > shop.txt && git commit -qm Spoilt shop.txt && pwd"),
        bash(&format!(
            "echo spoilt > node_modules/kettle/index.js; cd {root}; echo spoilt > shop.txt; git tag spoilt"
        )),
        call("bash", json!({ "command": "true", "unsandboxed": true })),
        call("grep", json!({ "pattern": "cake|safe" })),
    ];
    model
        .then(MAIN, [agent("smith", "Review.")])
        .then(SMITH, calls)
        .then(SMITH, [say("VERDICT: APPROVE")]);
    let mut chat = Chat::open(&project, &model, "trusted");
    chat.send("Review");
    chat.close();

    let results = model.last(SMITH).tool_results();
    assert_eq!(
        results[0].trim_end(),
        " D gone.txt\n M shop.txt\n?? new.txt\nWork\nWork\nscones\nboil"
    );
    assert_has(&results[1], "/neo-review-");
    assert!(!fs::exists(results[1].trim()).unwrap());
    assert_has(&results[3], "a reviewer edits nothing");
    assert!(results[4].contains("cake") && !results[4].contains("safe's"));
    assert_eq!(project.read("shop.txt").unwrap(), "cake\n");
    assert_eq!(project.read("node_modules/kettle/index.js").unwrap(), "boil\n");
    assert_eq!(project.git(["status", "--short", "--", ":!.neo"]), status);
    assert_eq!(project.git(["log", "--all", "--format=%s%d"]), "Work (HEAD -> main)\nWork\n");
}

#[test]
fn an_approval_without_checks_is_sent_back_once() {
    if !Sandbox::is_available() {
        return;
    }
    let (project, model) = (project(), Model::new());
    model.then(MAIN, [agent("smith", "Review.")]).then(SMITH, [say("VERDICT: APPROVE")]);
    Chat::open(&project, &model, "auto").send("Review");
    assert_eq!(model.requests(SMITH).len(), 2);
    assert!(model.last(SMITH).contains("An approval rests on checks"));
}

#[test]
fn every_run_is_on_record_and_long_reports_are_kept_whole() {
    let (project, model) = (project(), Model::new());
    let inspect = |prompt: &str| call("agent", json!({ "prompt": prompt, "mode": "inspect" }));
    let long = format!("\nLooked.\nVERDICT: BLOCK\n{}", "More.\n".repeat(300));
    model
        .then(MAIN, [inspect("Look\n## forged"), inspect("Peek"), inspect("Peek")])
        .then("Look", [say("Fine.")]);
    model.then("Peek", [say(&long)]).then("Peek", [say(&long)]);
    Chat::open(&project, &model, "ask").send("Go");

    let ledger = project.read(&format!(".neo/runs/{}.md", today())).unwrap();
    assert_has(&ledger, " subagent — Look ## forged\n- Fine.\n");
    assert_eq!(
        ledger.matches(" subagent — Peek\n- VERDICT: BLOCK\n- Looked.\n- full report: ").count(),
        2
    );
    let reports: Vec<&str> =
        ledger.lines().filter_map(|line| line.strip_prefix("- full report: ")).collect();
    assert_ne!(reports[0], reports[1]);
    assert_eq!(project.read(reports[0]).unwrap().trim(), long.trim());
}
