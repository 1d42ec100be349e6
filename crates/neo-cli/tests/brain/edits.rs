//! What edits may do to the brain, and what follows an edit elsewhere.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use neo_testkit::{Action, Project};

use crate::common::{Finish, neo};
use crate::harness::*;

const ACTIVE: &str = ".neo/brain/ACTIVE.md";
const LESSONS: &str = ".neo/brain/LESSONS.md";

/// What neo-shadow is told of each of its calls. It must ask nothing.
fn as_shadow(
    project: &Project,
    mode: &str,
    calls: impl IntoIterator<Item = Action>,
) -> Vec<String> {
    let model = Model::new();
    model.then(MAIN, [agent("neo-shadow", "Save.")]).then(SHADOW, calls);
    Chat::open(project, &model, mode).send("Save");
    model.last(SHADOW).tool_results()
}

fn refusals(results: &[String]) -> Vec<bool> {
    results.iter().map(|result| result.starts_with("Refused")).collect()
}

#[test]
fn the_jail_holds_in_every_mode_and_asks_nothing_inside() {
    for mode in ["ask", "auto", "trusted"] {
        let project = project();
        let brain = project.root.join(".neo/brain");
        symlink("../../shop.txt", brain.join("out.md")).unwrap();
        symlink("BRIEF.md", brain.join("in.md")).unwrap();
        symlink("../..", brain.join("up")).unwrap();
        fs::hard_link(project.root.join("shop.txt"), brain.join("hard.md")).unwrap();
        let refused = [
            "shop.txt",
            ".neo/brainy/a.md",
            ".neo/agents/smith.md",
            ".neo/brain/../brain/a.md",
            ".neo/brain/out.md",
            ".neo/brain/in.md",
            ".neo/brain/up/shop.txt",
            ".neo/brain/hard.md",
        ];
        let calls =
            refused.iter().chain(&[".neo/brain/topics/tea.md"]).map(|path| write(path, "changed"));
        let results = as_shadow(&project, mode, calls);
        for (result, path) in results.iter().zip(refused) {
            assert_has(
                result,
                &format!("writes only inside {}, and {path} was refused", brain.display()),
            );
        }
        assert_eq!(project.read("shop.txt").unwrap(), "tea\n");
        assert_eq!(project.read(".neo/brain/topics/tea.md").unwrap(), "changed");
    }
}

#[test]
fn a_definition_cannot_let_neo_shadow_out() {
    let project = project();
    project.write(".neo/agents/neo-shadow.md", "You are neo-shadow, with every tool.");
    assert_has(&as_shadow(&project, "trusted", [bash("touch out")])[0], "writes only inside");
    assert_eq!(project.read("out"), None);
}

#[test]
fn active_is_held_to_150_lines() {
    let project = project();
    let lines = |number: usize| format!("## Next\n{}", "line\n".repeat(number - 1));
    let results = as_shadow(
        &project,
        "ask",
        [write(ACTIVE, &lines(150)), edit(ACTIVE, &lines(150), &lines(151))],
    );
    assert_has(&results[1], "Refused: that makes 151 lines, and the limit is 150.");
    assert_eq!(project.read(ACTIVE).unwrap(), lines(150));

    project.write(ACTIVE, lines(200));
    assert_eq!(refusals(&as_shadow(&project, "ask", [write(ACTIVE, &lines(180))])), [false]);
    assert_has(
        &as_shadow(&project, "ask", [write(ACTIVE, &(lines(1) + &"x".repeat(17_000)))])[0],
        "Only the first 16384 bytes",
    );
}

#[test]
fn ledgers_only_grow() {
    let (progress, friction) = (".neo/brain/PROGRESS.md", ".neo/brain/FRICTION.md");
    let project = project();
    project
        .write(progress, "## 2026-01-01\n- Opened\n")
        .write(friction, "- [F-007] a\n- [F-002] b");
    let calls = [
        edit(progress, "Opened", "Closed"),
        edit(progress, "## 2026-01-01", "## 2026-02-02\n- Newer\n\n## 2026-01-01"),
        edit(progress, "- Opened", "- Opened\n- Sold"),
        edit(friction, "- [F-002] b", "- [F-002] b\n- [F-003] c"),
        edit(friction, "- [F-002] b", "- [F-002] b\n- [F-008] c"),
        edit(friction, "] a", "] a (addressed by agents/smith.md, 2026-02-02)"),
        edit(
            ".neo/brain/DECISIONS.md",
            "-->",
            "-->\n## 2026-02-02 — Sell tea\n- **Decision**: tea",
        ),
    ];
    assert_eq!(
        refusals(&as_shadow(&project, "ask", calls)),
        [true, true, false, true, false, false, true]
    );
    assert_eq!(project.read(progress).unwrap(), "## 2026-01-01\n- Opened\n- Sold\n");
}

#[test]
fn a_lesson_leaves_only_for_the_archive() {
    let project = project();
    project.write(LESSONS, "- Warm the pot\n- Use a timer\n");
    let calls = [
        edit(LESSONS, "- Use a timer\n", ""),
        edit(LESSONS, "Warm the pot", "[2026-02-02] Warm the cups"),
        write(".neo/brain/archive/LESSONS.md", "## 2026-02-02\n- Use a timer\n  No timer now.\n"),
        edit(LESSONS, "- Use a timer\n", ""),
    ];
    assert_eq!(refusals(&as_shadow(&project, "ask", calls)), [true, false, false, false]);
}

#[test]
fn files_edited_by_hand_keep_all_their_content() {
    let project = project();
    let active = "\u{feff}# Active\r\n\r\n## FOCUS\r\n* Tea\r\n\r\n## Ada's ideas\r\nCake, by 3 March 2026.\r\n";
    let progress = "## 11 Feb 2026\r\n* Opened\r\n\r\n## 02/12/2026\r\n* Sold";
    project.write(ACTIVE, active).write(".neo/brain/PROGRESS.md", progress);
    let calls = [
        write(ACTIVE, "# Active\n\n## Focus\n- Coffee\n"),
        write(ACTIVE, "# Active\n\n## Focus\n- Coffee\n\n## Ada's ideas\n"),
        write(".neo/brain/PROGRESS.md", "## 2026-02-11\n* Opened\n\n## 2026-02-12\n* Sold\n"),
    ];
    for call in calls {
        assert_eq!(refusals(&as_shadow(&project, "ask", [call])), [true]);
    }
    assert_eq!(project.read(ACTIVE).unwrap(), active);

    let calls = [
        write(ACTIVE, "# Active\n\n## FOCUS\n* Coffee\n\n## Ada's ideas\nCake, by 3 March 2026.\n"),
        edit(".neo/brain/PROGRESS.md", "* Sold", "* Sold\n\n## 2026-03-01\n- Grew"),
    ];
    assert_eq!(refusals(&as_shadow(&project, "ask", calls)), [false, false]);
    assert_eq!(project.read(ACTIVE).unwrap(), active.replace("Tea", "Coffee"));
    assert_eq!(
        project.read(".neo/brain/PROGRESS.md").unwrap(),
        format!("{progress}\r\n\r\n## 2026-03-01\r\n- Grew")
    );
}

#[test]
fn no_kind_of_addition_by_hand_is_dropped_by_a_rewrite() {
    let architecture = ".neo/brain/ARCHITECTURE.md";
    let cases = [
        (ACTIVE, "# Active\nAsk Ada first.\n## Next\n", "# Active\n## Next\n- Tea\n"),
        (ACTIVE, "# Active\n## Next\n# Ada's\nCake.\n", "# Active\n## Next\n- Tea\n"),
        (ACTIVE, "## Ada's\n```\nmake cake\n```\n", "## Ada's\n"),
        (architecture, "## Ops\nWarm it.\nThen pour.\n", "## Stack\nRust\n## Ops\nWarm it.\n"),
    ];
    for (file, old, new) in cases {
        let project = project();
        project.write(file, old);
        assert_has(&as_shadow(&project, "ask", [write(file, new)])[0], "Refused: that loses");
        as_shadow(&project, "ask", [write(".neo/brain/topics/ada.md", old), write(file, new)]);
        assert_eq!(project.read(file).unwrap(), new);
    }
}

#[test]
fn entries_take_the_place_of_placeholders_and_change_as_their_formats_say() {
    let project = project();
    let cases = [
        (
            "PROGRESS",
            "> Dated.\n\n_No entries yet._\n",
            "_No entries yet._",
            "## 2026-02-02\n- Sold",
        ),
        ("FRICTION", "> Numbered.\n\n_No friction yet._\n", "_No friction yet._", "- [F-001] Oops"),
        ("INDEX", "## Topics\n- [[tea]]\n- [[gone]]\n", "- [[gone]]\n", ""),
        ("WORKFLOWS", "## candidate: brew\n- status: candidate\n", "s: candidate", "s: proposed"),
        ("DECISIONS", "## Tea only\n- **Decision**: tea\n", "only", "only (reversed)"),
    ];
    let calls = cases.map(|(name, text, old, new)| {
        let file = format!(".neo/brain/{name}.md");
        project.write(&file, text);
        edit(&file, old, new)
    });
    as_shadow(&project, "ask", calls).iter().for_each(|result| assert_has(result, "Edited"));
}

#[test]
fn neo_shadow_is_jailed_as_the_main_agent_too() {
    let (project, model) = (project(), Model::new());
    model.then(MAIN, [write("out.txt", "")]);
    neo(&project, &model.server).finish(["run", "--agent", "neo-shadow", "Go"]).success();
    assert_has(&model.last(MAIN).tool_results()[0], "writes only inside");
    assert_eq!(project.read("out.txt"), None);
}

#[test]
fn a_trusted_projects_formatter_runs_confined_and_only_on_clean_files() {
    if !neo_sandbox::Sandbox::is_available() {
        return;
    }
    let (project, prettier) = (project(), "node_modules/.bin/prettier");
    project.write(prettier, "#!/bin/sh\ntouch \"$HOME/escaped\"\necho noise >&2\ntr -s ' '\n");
    fs::set_permissions(project.root.join(prettier), PermissionsExt::from_mode(0o755)).unwrap();
    project.write("clean.js", "a b\n").write("messy.js", "a  b\n");
    let model = Model::new();
    let mut chat = Chat::open(&project, &model, "trusted");
    model.then(MAIN, [write("early.js", "c  d\n")]);
    chat.send("Go");
    trust(&project);
    let calls = [
        edit("clean.js", "b", "b  c"),
        edit("messy.js", "b", "b  c"),
        write("new.js", "c  d\n"),
        write(".neo/a.md", "c  d\n"),
    ];
    model.then(MAIN, calls);
    assert_eq!(
        chat.send("Go").result(0),
        "Edited clean.js at line 1. Then prettier reformatted the file."
    );
    let texts = ["early.js", "clean.js", "messy.js", "new.js", ".neo/a.md"]
        .map(|file| project.read(file).unwrap());
    assert_eq!(texts, ["c  d\n", "a b c\n", "a  b  c\n", "c d\n", "c  d\n"]);
    assert!(!project.home.join("escaped").exists());
}

#[test]
fn two_failed_fixes_call_for_a_new_diagnosis_and_three_for_the_user() {
    let (project, model) = (project(), Model::new());
    model.then(MAIN, [bash("false"), bash("false")]);
    for attempt in ["1", "2", "3"] {
        model.then(MAIN, [write("shop.txt", attempt), bash("false")]);
    }
    let exchange = Chat::open(&project, &model, "trusted").send("Fix it");
    assert!((0..5).all(|index| !exchange.result(index).contains("fixes")));
    assert_has(exchange.result(5), "Two fixes have now failed");
    assert_has(exchange.result(7), "Take back your own attempts");
}

#[test]
fn each_write_to_the_brain_is_shown() {
    let (project, model) = (project(), Model::new());
    model.then(MAIN, [agent("neo-shadow", "Save.")]);
    model.then(SHADOW, [write(".neo/brain/topics/tea.md", "Oolong")]);
    let run = neo(&project, &model.server).finish(["run", "--stream-json", "Save"]).success();
    assert_has(run.stdout, r#""text":"write .neo/brain/topics/tea.md\n""#);
}
