//! `neo defaults export`.

use std::fs;

use insta::assert_snapshot;
use neo_testkit::Project;

use crate::agreeable;
use crate::common::*;

#[test]
fn the_chosen_modules_are_written_and_nothing_is_overwritten() {
    let project = Project::plain();
    project
        .write_home(".neo/skills/review/SKILL.md", "Mine.")
        .write_home(".neo/skills/critic/skill.md", "Mine.");
    let exported = offline(&project).finish(["defaults", "export", "--modules", "Skills,bundles"]);
    assert_snapshot!(exported.transcript(&project), @"
    exit 0
    wrote ~/.neo/bundles/review-fix.json
    kept  ~/.neo/skills/critic/SKILL.md
    wrote ~/.neo/skills/investigate/SKILL.md
    kept  ~/.neo/skills/review/SKILL.md
    Wrote 2 files and kept 2. A copy outlasts upgrades, so delete those that you do not edit.
    ");
    assert_eq!(
        fs::read_to_string(project.home.join(".neo/skills/review/SKILL.md")).unwrap(),
        "Mine."
    );

    let refused = offline(&project).finish(["defaults", "export", "--modules", "agents,widgets"]);
    assert!(refused.code == 2 && refused.stderr.contains("templates"), "{refused:?}");
    assert!(!project.home.join(".neo/agents").exists());
}

#[test]
fn an_export_changes_nothing_until_a_copy_is_edited() {
    let (project, server) = (Project::plain(), agreeable());
    project.write_home(".claude/skills/review/SKILL.md", "My own way.");
    let request = || {
        neo(&project, &server).finish(["run", "$review it"]).success();
        let request = server.requests().pop().unwrap();
        (request.system(), request.user_texts(), request.body["tools"].clone())
    };
    let before = request();
    offline(&project).finish(["defaults", "export"]).success();
    assert_eq!(request(), before);
    assert!(offline(&project).finish(["defaults", "export"]).stdout.contains("Wrote 0 files"));

    let copy = project.home.join(".neo/prompts/system.md");
    fs::write(&copy, fs::read_to_string(&copy).unwrap() + "Be jolly.").unwrap();
    assert!(request().0.contains("Be jolly."));
}
