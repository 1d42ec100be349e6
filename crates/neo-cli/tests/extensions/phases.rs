use super::*;

fn sent(project: &Project, prompt: &str) -> String {
    let server = agreeable();
    neo(project, &server).finish(["run", prompt]).success();
    last(&server).user_texts().remove(0)
}

#[test]
fn each_built_in_phase_leads_the_request() {
    let project = Project::plain();
    for name in ["design", "plan", "build", "review"] {
        let text = sent(&project, &format!("/{name} a cart"));
        assert!(text.starts_with(&format!("<phase name=\"{name}\"")), "{text}");
        assert!(text.ends_with("</phase>\n\na cart"), "{text}");
    }
    assert_eq!(sent(&project, "/etc/hosts is wrong"), "/etc/hosts is wrong");
}

#[test]
fn config_changes_a_phase_field_by_field_and_adds_new_ones() {
    let (project, server) = (Project::plain(), agreeable());
    let config =
        "phases:\n  plan:\n    description: Our way\n  audit:\n    prompt: Count it all.\n";
    project.write("neo.yaml", config);
    neo(&project, &server).finish(["run", "/plan"]).success();
    assert_has(&last(&server).system(), "/plan: Our way");
    assert_has(&last(&server).user_texts()[0], "Write numbered tasks");
    assert_has(&sent(&project, "/audit"), "Count it all.");

    for (phase, complaint) in [
        ("ship: { description: x }", "needs `phases.ship.prompt`"),
        ("help: { prompt: x }", "built-in command"),
        ("exit: { prompt: x }", "built-in command"),
        ("Two Words: { prompt: x }", "lower-case letters"),
    ] {
        project.write("neo.yaml", format!("phases:\n  {phase}\n"));
        let run = neo(&project, &server).finish(["run", "hi"]);
        assert_eq!(run.code, 1, "{run:?}");
        assert_has(&run.stderr, complaint);
    }
}

#[test]
fn a_bad_phase_file_is_named_and_stops_nothing() {
    let (project, server) = (Project::plain(), agreeable());
    project.write(".neo/phases/my notes.md", "x").write(".neo/phases/help.md", "x");
    project.write(".neo/phases/hollow.md", "---\ndescription: x\n---\n");
    project.write(".neo/phases/Audit.md", "\u{feff}Count it all.\r\n");
    let run = neo(&project, &server).finish(["run", "/audit"]);
    insta::assert_snapshot!(run.transcript(&project), @"
    exit 0
    Answer 1.
    warning: skipped <root>/.neo/phases/help.md: the phase `help` has the name of a built-in command; choose another
    warning: skipped <root>/.neo/phases/hollow.md: it has no prompt below its frontmatter
    warning: skipped <root>/.neo/phases/my notes.md: the phase `my notes` needs a name of lower-case letters, digits, `_` and `-`
    ");
    assert!(last(&server).contains("Count it all."));
}

#[test]
fn a_phase_outranks_a_skill_which_stays_within_reach() {
    let project = Project::plain();
    project.write(".neo/skills/review/SKILL.md", "Squint at it.");
    assert!(!sent(&project, "/review").contains("Squint"));
    assert_has(&sent(&project, "$review"), "Squint");
}

#[test]
fn a_phase_labels_its_own_turn_and_no_other() {
    let project = Project::plain();
    let turn = || [vec![look()], vec![say("Over.")]];
    let server = MockServer::new([turn(), turn()].concat());
    let mut terminal = chat(&project, &server, &[]);
    terminal.press("/plan a cart\r").wait_for("plan · ").wait_for("Done in").press("thanks\r");
    terminal.wait_until("two receipts", |screen| screen.text().matches("Done in").count() == 2);
    assert_eq!(terminal.emulator().text().matches("plan · ").count(), 1);
}
