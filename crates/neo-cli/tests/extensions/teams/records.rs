use super::*;

/// A finished run of 200 seconds.
fn recorded(project: &Project) {
    let at = |second: i64| jiff::Timestamp::from_second(1_800_000_000 + second).unwrap();
    let member = |name: &str, tokens: u64, activity: &str| {
        let spend = json!({ "requests": 3, "usage": { "input_tokens": tokens }, "cost_usd": tokens as f64 / 1e5 });
        json!({ "name": name, "agent": "parallel-worker", "spend": spend, "activity": activity })
    };
    let replay = json!({
        "version": 1, "id": "20270115-080000-abcd", "template": "crew", "team": "crew",
        "goal": "Add a wish list", "cwd": "/shop", "started_at": at(0), "ended_at": at(200), "outcome": "blocked",
        "members": [member("ann", 12_000, "edit a.js"), member("bob", 48_000, "run npm test"), member("cy", 0, "")],
        "tasks": [
            { "subject": "Draw it", "owner": "ann", "state": "completed", "spans": [{ "from": at(0), "to": at(45) }] },
            { "subject": "Serve it", "owner": "bob", "state": "blocked", "detail": "is blocked", "kept": "in /kept", "spans": [{ "from": at(50), "to": at(200) }] },
            { "subject": "Check it", "owner": "cy", "blocked_by": [1, 2] }],
        "events": [
            { "ts": at(0), "agent_id": "ann", "kind": "spawn", "data": { "task": 1, "planning": false } },
            { "ts": at(9), "agent_id": "ann", "kind": "file_write", "data": { "path": "a.js" } },
            { "ts": at(70), "agent_id": "bob", "kind": "file_write", "data": { "path": "a.js" } },
            { "ts": at(200), "agent_id": "bob", "kind": "merge", "data": { "task": 2, "files": [], "conflicts": ["a.js"] } }]
    });
    for file in [".neo/replays/crew/run.json", ".neo/teams/crew/state.json"] {
        project.write_home(file, replay.to_string());
    }
}

#[test]
fn the_views_of_a_run() {
    let project = Project::plain();
    assert_eq!(team(&project, ["dashboard"]).code, 1);
    recorded(&project);
    project.write_home(".neo/replays/crew/torn.json", "{\"id\":");
    let views = [
        team(&project, ["replay", "abcd"]),
        team(&project, ["replay"]),
        team(&project, ["compare"]),
        team(&project, ["dashboard", "other", "--once"]),
        team(&project, ["replay", "other"]),
    ];
    insta::assert_snapshot!(views.map(|view| view.transcript(&project)).join("\n"));
}

fn stray_run(project: &Project, home: &Project) -> MockServer {
    let server = troupe([("ann", vec![vec![write("b.txt", "b")], done("Done.")])]);
    let mut command = neo(project, &server);
    command
        .env("NEO_HOME", home.home.join(".neo"))
        .finish(["team", "run", "crew", "Go", "--mode=trusted"])
        .success();
    server
}

#[test]
fn lessons_add_up_keep_to_their_project_and_can_be_cleared() {
    let project = shop();
    let worker = |name| json!({ "name": name, "fileScope": [name] });
    crew(
        &project,
        json!([worker("ann"), worker("bob"), worker("cy"), { "name": "reviewer", "after": [1, 2, 3] }]),
    );
    stray_run(&project, &project);
    assert_has(&heard_by(&stray_run(&project, &project), "bob"), "\"b.txt\" was needed by ann");
    assert_has(&team(&project, ["lessons"]).stdout, "crew      2     \"b.txt\"");

    let elsewhere = heard_by(&stray_run(&shop(), &project), "bob");
    assert!(
        !elsewhere.contains("b.txt") && elsewhere.contains("three or more tasks"),
        "{elsewhere}"
    );
    assert_eq!(team(&project, ["lessons", "crew", "--clear"]).stdout, "forgot 3 lessons\n");
    assert_eq!(team(&project, ["lessons"]).stdout, "no lessons yet\n");
}

#[test]
fn each_behaviour_has_a_switch() {
    let project = shop();
    crew(&project, json!([{ "name": "ann", "fileScope": ["a"] }]));
    project.write_home(
        ".neo/config.yaml",
        "features: {context_bridge: false, replay: false, team_memory: false}",
    );
    assert!(!heard_by(&stray_run(&project, &project), "ann").contains("Open the shop"));
    assert!(
        !["replays", "team-memory"].iter().any(|name| project
            .home
            .join(".neo")
            .join(name)
            .exists())
    );
    assert_has(&team(&project, ["dashboard"]).stdout, "crew · done");

    project.write_home(".neo/config.yaml", "features: {teams: false}");
    assert_has(&run_team(&project, &troupe([]), "crew").stderr, "features.teams");
}

#[test]
fn no_record_holds_the_key() {
    let project = shop();
    crew(&project, json!([{ "name": "ann" }]));
    neo(&project, &troupe([]))
        .finish(["team", "run", "crew", "Use", common::KEY, "--mode=trusted"])
        .success();
    let state = std::fs::read_to_string(project.home.join(".neo/teams/crew/state.json")).unwrap();
    assert!(state.contains("\"goal\": \"Use ") && !state.contains(common::KEY));
}

#[test]
fn the_dashboard_fits_a_small_terminal_and_redraws_in_place() {
    let project = shop();
    recorded(&project);
    let mut once = Terminal::spawn(offline(&project).args(["team", "dashboard", "--once"]), 40, 24);
    once.wait_for("/kept").wait_for_exit();
    insta::assert_snapshot!(once.emulator().text());

    let project = shop();
    let (mut run, _server) = keeping::half_way(&project);
    let mut live = Terminal::spawn(offline(&project).args(["team", "dashboard"]), 40, 6);
    live.wait_until("two frames", |it| it.received().matches("running").count() > 1);
    run.kill().unwrap();
    run.wait().unwrap();
    live.wait_for("its unmerged work").wait_for_exit();
    assert_eq!(live.emulator().text().matches("crew ·").count(), 1);
}
