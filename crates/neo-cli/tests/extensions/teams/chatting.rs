use super::*;

const LARGE: &str = "Build a wish list with a front end, a back end and a security review\r";

#[test]
fn a_large_task_draws_one_recommendation_and_starts_nothing() {
    let (project, server) = (shop(), agreeable());
    chat(&project, &server, &[])
        .press(LARGE)
        .wait_for("Answer 1.")
        .wait_for("the team fullstack-build");
    assert_has(&heard_by(&server, "leader"), "`fullstack-build` (stagger_seconds 0)");
    assert_eq!(server.requests().len(), 1);

    neo(&project, &server).finish(["run", LARGE]).success();
    assert!(!last(&server).contains("fullstack-build"));
    project.write_home(".neo/config.yaml", "features: {team_recommender: false}");
    chat(&project, &server, &[]).press(LARGE).wait_for("Answer 3.");
    assert!(!last(&server).contains("fullstack-build"));
}

#[test]
fn a_team_from_the_chat_asks_the_user_shares_a_grant_and_can_be_undone() {
    let project = shop();
    crew(
        &project,
        json!([{ "name": "ann", "worktree": true }, { "name": "bob", "worktree": true, "after": [1] }]),
    );
    let server = troupe([
        (
            "leader",
            vec![
                tell("crew", "", "Add a and b"),
                vec![write("c.txt", "c")],
                vec![say("All is in.")],
            ],
        ),
        ("ann", vec![vec![write("a.txt", "a")], done("Done.")]),
        ("bob", vec![vec![write("b.txt", "b")], done("Done.")]),
    ]);
    let mut terminal = chat(&project, &server, &[]);
    terminal
        .press("/team crew Add two files\r")
        .wait_for("Create a.txt?")
        .wait_for("ann: Do your part");
    // A question takes no key until the keyboard has been at rest.
    std::thread::sleep(Duration::from_millis(600));
    terminal.press("a").wait_for("All is in.");
    assert_has(&heard_by(&server, "leader"), "The goal: Add two files");
    let files = || ["a.txt", "b.txt", "c.txt"].map(|file| project.read(file).is_some());
    assert_eq!(files(), [true; 3]);
    terminal.wait_for("3 files").press("/undo\r").wait_for("Rewind to before").press("\r");
    poll(|| (files() == [false; 3]).then_some(())).unwrap();
}

#[test]
fn escape_stops_a_team_and_the_leader_learns_where_its_work_is() {
    let project = shop();
    crew(&project, json!([{ "name": "ann", "worktree": true }]));
    let server = troupe([
        ("leader", vec![tell("crew", "", "Go"), vec![say("It is on a branch.")]]),
        ("ann", vec![vec![write("half.txt", "half")], vec![Action::Stall]]),
    ]);
    let mut terminal = chat(&project, &server, &["--mode=trusted"]);
    terminal.press("/team crew Go\r");
    poll(|| (server.requests().len() == 3).then_some(())).unwrap();
    terminal.press("\x1b").wait_for("Unmerged work by ann");
    terminal.press("Where is it?\r").wait_for("It is on a branch.");
    assert_has(&heard_by(&server, "leader"), &team_branches(&project)[0]);
}

#[test]
fn a_member_is_told_the_leaders_phase() {
    let project = shop();
    crew(&project, json!([{ "name": "ann" }]));
    let server = troupe([("leader", vec![tell("crew", "", "Go"), vec![say("All is in.")]])]);
    chat(&project, &server, &["--mode=trusted"]).press("/build it\r").wait_for("All is in.");
    assert_has(&heard_by(&server, "ann").to_lowercase(), "- phase: build");
}
