//! DEEP work.

use neo_core::Answer::{No, Yes};
use neo_core::Preview;
use neo_testkit::{Action, call, say};
use serde_json::{Value, json};

use crate::harness::*;

const HELD: &str = "nothing changes or runs until the user approves a plan";

fn plan(open_questions: &[&str]) -> Action {
    let task = |name: &str, files: Value, blocked_by: &[u8]| json!({ "title": name, "files": files, "do": "Write it.", "verify": "cat it", "blocked_by": blocked_by });
    let tasks = [
        task("Tea", json!(["tea.txt"]), &[]),
        task("Cake", json!(["cake"]), &[]),
        task("Menu", json!(["menu.txt"]), &[1]),
        task("Icing", json!(["./cake/icing.txt"]), &[]),
    ];
    call(
        "propose_plan",
        json!({ "title": "A new menu!", "goal": "Sell more.", "tasks": tasks, "open_questions": open_questions }),
    )
}

fn wave(tasks: &[u8]) -> Action {
    let contracts = tasks
        .iter()
        .map(|task| json!({ "task": task, "done_when": format!("Part {task} exists.") }));
    call("run_wave", json!({ "contracts": Vec::from_iter(contracts) }))
}

/// Ends only if the other task is running at the same time.
fn meet(own: &str, other: &str) -> Action {
    bash(&format!("touch .git/{own}; until [ -e .git/{other} ]; do sleep 0.02; done"))
}

#[test]
fn a_deep_request_goes_from_interview_through_approval_waves_and_a_block_to_the_save() {
    let (project, model) = (project(), Model::new());
    let mut chat = Chat::open(&project, &model, "trusted");
    let inspect =
        |name, prompt| call("agent", json!({ "agent": name, "prompt": prompt, "mode": "inspect" }));
    model
        .then(
            MAIN,
            [
                say("Feature, DEEP."),
                call("planning", json!({ "on": true })),
                write("early.txt", ""),
                inspect("", "Scout."),
            ],
        )
        .then(MAIN, [say("Cake too? I would.")]);
    let interview = chat.send("Build a new menu");
    assert_has(interview.result(1), HELD);
    assert_has(interview.result(2), "The subagent finished.");

    model
        .then(MAIN, [plan(&[])])
        .then(MAIN, [inspect("trinity", "Draft contracts."), inspect("smith", "Judge contracts.")])
        .then("Judge contracts.", [say("They will do.")])
        .then(MAIN, [wave(&[3]), wave(&[1, 2])])
        .then(
            "TASK: Tea",
            [meet("tea", "cake"), write("tea.txt", "tee\n"), write("menu.txt", "mine")],
        )
        .then("TASK: Cake", [meet("cake", "tea"), write("cake/sponge.txt", "sponge\n")])
        .then(MAIN, [wave(&[3, 4])])
        .then("TASK: Menu", [write("menu.txt", "tea, cake\n")])
        .then(MAIN, [agent("smith", "Review.")])
        .then("Review.", [say("VERDICT: BLOCK\nBLOCKING: tea.txt:1 is misspelt")])
        .then(MAIN, [agent("trinity", "Fix tea.txt.")])
        .then("Fix tea.txt.", [edit("tea.txt", "tee", "tea")])
        .then(MAIN, [agent("smith", "Review again.")])
        .then("Review again.", [bash("grep -x tea tea.txt")])
        .then("Review again.", [say("VERDICT: APPROVE")])
        .then(MAIN, [agent("neo-shadow", "Save.")])
        .then(SHADOW, [edit(".neo/brain/PROGRESS.md", "-->", "-->\n- Added the menu")]);
    let work = chat.answering("Yes, cake too", &[Yes]);

    assert_eq!(work.titles(), ["Approve this plan of 4 tasks in 2 waves?"]);
    let file = project.read(&format!(".neo/plans/{}-a-new-menu.md", today())).unwrap();
    assert!(
        matches!(&work.questions[0].preview, Some(Preview::Text(shown)) if file.starts_with(shown))
    );
    insta::assert_snapshot!(file);
    let results = model.last(MAIN).tool_results().join("\n");
    assert_has(&results, "one contract for each of these tasks: 1, 2.");
    assert_has(&results, "> VERDICT: BLOCK");
    assert_has(&results, "> VERDICT: APPROVE");
    let tea = model.last("TASK: Tea");
    assert!(!tea.tool_results()[0].contains("timed out"));
    assert_has(&tea.tool_results()[2], "menu.txt is not among this task's files");
    for label in
        ["EXPECTED OUTCOME: Part 1 exists.", "TOOLS:", "MUST DO:", "MUST NOT DO:", "CONTEXT:"]
    {
        assert_has(&tea.user_texts()[0], label);
    }
    let texts = ["early.txt", "tea.txt", "cake/sponge.txt", "menu.txt"]
        .map(|file| project.read(file).unwrap_or_default());
    assert_eq!(texts, ["", "tea\n", "sponge\n", "tea, cake\n"]);
    assert_has(project.read(".neo/brain/PROGRESS.md").unwrap(), "- Added the menu");
    assert!(!model.last(MAIN).contains("the brain knows nothing of it"));
}

#[test]
fn only_the_users_yes_lifts_the_hold() {
    let (project, model) = (project(), Model::new());
    project.write(".neo/brain/DECISIONS.md", "## No coffee\n");
    let mut chat = Chat::open(&project, &model, "trusted");
    let changes =
        || [write("a.txt", ""), bash("touch b.txt"), agent("trinity", "Go."), wave(&[1, 2])];
    let off = || call("planning", json!({ "on": false }));
    model
        .then(MAIN, changes())
        .then(MAIN, [plan(&["Which tea?"])])
        .then(MAIN, [plan(&[])])
        .then(MAIN, [off()])
        .then(MAIN, changes());
    let exchange = chat.answering("/neo:plan a menu", &[No, No]);
    assert!(model.requests(MAIN)[0].contains("## No coffee"));
    assert_has(exchange.result(4), "It cannot run with open questions.");
    for first in [0, 7] {
        (first..first + 3).for_each(|index| assert_has(exchange.result(index), HELD));
        assert_has(exchange.result(first + 3), "No plan has been approved");
    }
    assert_eq!(std::fs::read_dir(project.root.join(".neo/plans")).unwrap().count(), 1);

    chat.send("/compact");
    model.then(MAIN, [write("a.txt", "")]).then(MAIN, [off()]).then(MAIN, [write("a.txt", "free")]);
    assert_has(chat.answering("I approve, honestly", &[Yes]).result(0), HELD);
    assert_eq!(project.read("a.txt").unwrap(), "free");
}

#[test]
fn the_hold_belongs_to_its_conversation() {
    let (project, model) = (project(), Model::new());
    let mut chat = Chat::open(&project, &model, "trusted");
    chat.send("/neo:plan a menu");
    chat.send("/clear");
    chat.send("/redo");
    model.then(MAIN, [write("a.txt", "")]);
    assert_has(chat.send("Write").result(0), HELD);
    chat.send("/clear");
    model.then(MAIN, [write("a.txt", "")]);
    assert_has(chat.send("Write").result(0), "Created");
}

#[test]
fn in_ask_mode_a_plan_is_one_question_and_a_hand_edited_draft_is_kept() {
    let (project, model) = (project(), Model::new());
    let mut chat = Chat::open(&project, &model, "ask");
    model.then(MAIN, [plan(&[])]);
    chat.answering("Plan", &[No]);
    let draft = format!(".neo/plans/{}-a-new-menu.md", today());
    project.write(&draft, "Ada's version");
    model.then(MAIN, [plan(&[])]);
    assert_has(chat.answering("Again", &[Yes]).result(0), "a-new-menu-2.md");
    assert_eq!(project.read(&draft).unwrap(), "Ada's version");
}

#[test]
fn the_hold_lets_a_save_through_but_no_team_in_its_name() {
    let (project, model) = (project(), Model::new());
    let save =
        |team| call("agent", json!({ "agent": "neo-shadow", "team": team, "prompt": "Go." }));
    model.then(MAIN, [save(""), save("migration")]);
    let exchange = Chat::open(&project, &model, "trusted").send("/neo:plan a menu");
    assert_has(exchange.result(0), "The subagent finished.");
    assert_has(exchange.result(1), HELD);
}

#[test]
fn no_way_into_planning_changes_what_was_already_sent() {
    let (project, model) = (project(), Model::new());
    let mut chat = Chat::open(&project, &model, "auto");
    for line in ["Hello", "/plan a cart", "/neo:plan a cart", "/permissions readonly", "Go on"] {
        chat.send(line);
    }
    assert_eq!(model.requests(MAIN).len(), 4);
    model.server.assert_prefixes();
}
