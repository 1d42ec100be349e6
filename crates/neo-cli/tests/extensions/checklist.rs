use super::*;

const OPEN: &str = "Your checklist:\ndone\t1\tFind it\npending\t2\tFix it";

/// A model that leaves one of two steps open, and from then on only talks.
fn half_done() -> MockServer {
    MockServer::answering(|index, _| match index {
        0 => vec![checklist(&["Find it", "Fix it"]), look(), steps("complete", "1")],
        _ => vec![say(format!("Answer {index}."))],
    })
}

#[test]
fn mistakes_are_explained_and_change_nothing() {
    let twins = json!([{ "id": "a", "text": "One" }, { "id": "a", "text": "Two" }]);
    let server = calling(vec![
        steps("start", "1"),
        checklist(&["Find\tit", "Fix\nit"]),
        call("workflow", json!({ "action": "complete", "id": 1 })),
        steps("start", "9"),
        steps("finish", "2"),
        checklist(&[]),
        call("workflow", json!({ "action": "create", "items": twins })),
    ]);
    let project = Project::plain();
    chat(&project, &server, &["--mode", "readonly"]).press("go\r").wait_for("Done.");
    insta::assert_snapshot!(last(&server).tool_results().join("\n"), @"
    There is no checklist. Create one first.
    ok
    ok
    `id` must name a step: 1, 2.
    Invalid arguments: action: unknown variant `finish`, expected one of `create`, `start`, `complete`, `fail`, `skip`, `clear`.
    `items` must hold 1 to 100 steps.
    Step 2 needs a text and an id of its own.
    ");
    assert!(last(&server).contains(OPEN));
    server.assert_prefixes();
}

#[test]
fn an_unfinished_list_outlives_compaction_and_resume_but_not_clear() {
    let (project, server) = (Project::plain(), half_done());
    let mut terminal = chat(&project, &server, &[]);
    terminal.press("go\r").wait_for("1/2 steps").press("\x04\x04").wait_for_exit();

    let mut terminal = chat(&project, &server, &["--continue"]);
    terminal.wait_for("Answer 1.").press("\t").wait_for("○ Fix it");
    terminal.press("/compact\r").wait_for("ompacted").press("\x04\x04").wait_for_exit();

    let mut terminal = chat(&project, &server, &["--continue"]);
    terminal.press("more\r").wait_for("Answer 3.");
    assert_has(&last(&server).system(), OPEN);

    terminal.press("/clear\r").press("anew\r").wait_for("Answer 4.");
    assert!(!last(&server).contains("Fix it"));
}

#[test]
fn a_change_made_just_before_an_interrupt_is_kept() {
    let project = Project::plain();
    let first = vec![checklist(&["Find it", "Fix it"]), steps("complete", "1"), bash("sleep 600")];
    let server = MockServer::new([first, vec![look(), steps("complete", "2")], vec![say("Over.")]]);
    let mut terminal = chat(&project, &server, &["--mode", "trusted"]);
    terminal.press("go\r").wait_for("sleep 600").wait_for("2/2 Fix it").press("\x1b");
    terminal.wait_for("Stopped after").press("carry on\r").wait_for("2/2 steps");
    assert!(server.requests()[1].contains(OPEN));
    server.assert_prefixes();
}
