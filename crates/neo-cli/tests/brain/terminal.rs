//! A project's first days, in the real chat.

use std::time::Duration;

use neo_testkit::terminal::Terminal;
use neo_testkit::{Project, say};

use crate::common::{Finish, neo};
use crate::harness::*;

#[test]
fn what_is_saved_after_init_work_and_the_stop_gate_opens_the_next_session() {
    let (project, model) = (Project::repository(), Model::new());
    model
        .then(
            MAIN,
            [
                write(".neo/brain/BRIEF.md", "# Brief\n\n## What\nA tea shop.\n"),
                write("AGENTS.md", "Be kind.\n"),
            ],
        )
        .then(MAIN, [say("The brain is ready.")])
        .then(MAIN, [write("prices.txt", "oolong 4\n")])
        .then(MAIN, [say("Prices are in.")])
        .then(MAIN, [agent("neo-shadow", "Prices were added.")])
        .then(SHADOW, [edit(".neo/brain/ACTIVE.md", "## Next", "## Next\n- Price the sencha")])
        .then(MAIN, [say("All remembered.")]);
    let mut terminal =
        Terminal::spawn(neo(&project, &model.server).args(["--mode", "auto"]), 100, 40);
    terminal
        .wait_for("% context")
        .press("/neo:init")
        .wait_for("Give this project a memory")
        .press("\r");
    terminal.wait_for("Let Neo do these in this project?");
    // A question takes a letter only from a keyboard at rest.
    std::thread::sleep(Duration::from_millis(600));
    terminal.press("y").wait_for("The brain is ready.");
    terminal.wait_until("the turn's end", |screen| !screen.screen().contains("esc "));
    terminal.paste("Add prices").wait_for("Add prices").press("\r").wait_for("All remembered.");
    terminal.wait_until("the turn's end", |screen| !screen.screen().contains("esc "));
    let shown = terminal.emulator().text();
    assert_has(shown.split_once("Prices are in.").unwrap().1, "not in the brain yet");
    assert_eq!(terminal.press("\x04\x04").wait_for_exit(), 0);

    let requests = model.requests(MAIN);
    assert_has(requests[0].system(), "## Size up each message");
    let is_reminded =
        requests.iter().map(|request| request.contains("the brain knows nothing of it"));
    assert_eq!(Vec::from_iter(is_reminded), [false, false, false, false, true, true]);
    assert_eq!(project.git(["log", "--format=%s"]), format!("neo: brain sync {}\n", today()));
    assert_has(project.git(["status", "--short"]), "?? prices.txt");

    let next = Model::new();
    neo(&project, &next.server).finish(["run", "What is next?"]).success();
    assert_has(next.last(MAIN).system(), "A tea shop.");
    assert_has(next.last(MAIN).system(), "- Price the sencha");
}
