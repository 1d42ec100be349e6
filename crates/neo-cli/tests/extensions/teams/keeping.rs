//! However a run ends, no work is lost.

use std::process::Child;

use super::*;

#[test]
fn a_conflict_keeps_the_branch_and_holds_back_dependents_until_the_leader_settles_it() {
    let project = shop();
    let members = json!([{ "name": "ann", "worktree": true }, { "name": "bob", "worktree": true }, { "name": "cy", "after": [1, 2] }]);
    crew(&project, members);
    let readme = project.root.join("README.md");
    let scripts = [
        ("ann", vec![vec![bash("echo Ann > README.md")], done("Done.")]),
        ("bob", vec![vec![bash("echo Bob > README.md; echo b > b.txt")], done("Done.")]),
        (
            "leader",
            vec![
                vec![bash("cat README.md; ls")],
                tell("crew", "bob", "DONE"),
                vec![say("Settled.")],
            ],
        ),
    ];
    let server = staged(scripts, move |name, reply, arrivals| match (name, reply) {
        ("ann", 0) => await_arrival("bob", arrivals),
        ("bob", 1) => poll(|| (std::fs::read(&readme).ok()? == b"Ann\n").then_some(())).unwrap(),
        ("leader", 1) => assert!(!arrivals.lock().unwrap().contains("cy")),
        _ => {}
    });
    let run = run_team(&project, &server, "crew").success();
    let (branch, told) = (&team_branches(&project)[0], heard_by(&server, "leader"));
    for part in
        ["its work conflicts with other changes to README.md", branch, "Ann\nREADME.md\nsrc"]
    {
        assert_has(&told, part);
    }
    assert_eq!(
        project.git(["show", &format!("{branch}:README.md"), &format!("{branch}:b.txt")]),
        "Bob\nb\n"
    );
    assert_eq!(events(&run, "merge")[1]["data"]["conflicts"], json!(["README.md"]));
    assert!(has_started(&server, "cy"));
}

#[test]
fn what_the_user_saves_during_a_run_is_merged_with_or_left_alone() {
    for (saved, expected, code) in [
        ("mine\n2\n3\n4\n5\n6\n7\n8\n9\n", "mine\n2\n3\n4\n5\n6\n7\n8\nann\n", 0),
        ("mine\n", "mine\n", 1),
    ] {
        let project = shop();
        crew(&project, json!([{ "name": "ann", "worktree": true }]));
        let (file, edit) =
            (project.root.join("src/api/cart.js"), bash("(seq 8; echo ann) > src/api/cart.js"));
        let server = staged([("ann", vec![vec![edit], done("Done.")])], move |name, reply, _| {
            if (name, reply) == ("ann", 1) {
                std::fs::write(&file, saved).unwrap();
            }
        });
        assert_eq!(run_team(&project, &server, "crew").code, code);
        assert_eq!(project.read("src/api/cart.js").unwrap(), expected);
        assert_eq!(team_branches(&project).len(), code as usize);
    }
}

#[test]
fn commits_ignored_files_and_binary_files_all_arrive_even_before_the_first_commit() {
    let project = Project::repository();
    project
        .write(".gitignore", "*.local\n")
        .write(".venv/.gitignore", "*")
        .write(".venv/bin/py", "");
    crew(&project, json!([{ "name": "ann", "worktree": true }]));
    let work = bash(
        r"printf 'a\0\r\n' > é.bin; chmod +x é.bin; git add .; git commit -qm Mine; git checkout -qb other; ln -s é.bin link",
    );
    let server = troupe([("ann", vec![vec![work, write("app.local", "port")], done("Done.")])]);
    run_team(&project, &server, "crew").success();
    assert_eq!(project.read("link").unwrap(), "a\0\r\n");
    assert_eq!(project.read("app.local").unwrap(), "port");
    assert!(worktrees(&project).is_empty());
}

#[test]
fn a_repository_made_inside_a_worktree_is_kept() {
    let project = shop();
    crew(&project, json!([{ "name": "ann", "worktree": true }]));
    let server = troupe([(
        "ann",
        vec![vec![bash("git init -q app; echo a > app/a; echo b > b")], done("Done.")],
    )]);
    let run = run_team(&project, &server, "crew");
    assert_eq!(project.read("b").unwrap(), "b\n");
    assert!(worktrees(&project)[0].join("app/a").exists());
    assert_has(&run.stderr, "Unmerged work by ann is kept");
}

#[test]
fn a_blocked_member_holds_back_its_dependents_only_and_its_work_is_kept() {
    let project = shop();
    crew(
        &project,
        json!([{ "name": "ann", "worktree": true }, { "name": "bob", "worktree": true }, { "name": "cy", "after": ["1"] }]),
    );
    let server = troupe([
        (
            "ann",
            vec![vec![write("half.txt", "half")], vec![say("**STATUS: BLOCKED** - no database")]],
        ),
        ("bob", vec![vec![write("b.txt", "b")], done("Done.")]),
    ]);
    let run = run_team(&project, &server, "crew");
    assert_eq!((run.code, &run.json()["team"]["outcome"]), (1, &json!("blocked")));
    assert_has(&heard_by(&server, "leader"), "ann (task 1) is blocked: \"no database\"");
    assert!(!has_started(&server, "cy"));
    assert_eq!((project.read("half.txt"), project.read("b.txt")), (None, Some("b".into())));
    assert_eq!(project.git(["show", &format!("{}:half.txt", team_branches(&project)[0])]), "half");
    assert_has(&team(&project, ["dashboard"]).stdout, "waits for 1");
}

#[test]
fn a_worktree_that_cannot_be_made_fails_the_task() {
    let project = shop();
    project.git(["branch", "neo-team"]);
    crew(&project, json!([{ "name": "ann", "worktree": true }]));
    let server = troupe([]);
    assert_eq!(run_team(&project, &server, "crew").code, 1);
    assert_has(&heard_by(&server, "leader"), "got no worktree");
    assert!(!has_started(&server, "ann"));
}

/// A run in which `ann` has written a file and waits for the model, and `bob` waits for `ann`.
fn half_way(project: &Project) -> (Child, MockServer) {
    crew(project, json!([{ "name": "ann", "worktree": true }, { "name": "bob", "after": [1] }]));
    let server = troupe([("ann", vec![vec![write("half.txt", "half")], vec![Action::Stall]])]);
    let mut command = neo(project, &server);
    command
        .args(["team", "run", "crew", "Go", "--mode=trusted"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let child = command.spawn().unwrap();
    poll(|| team(project, ["replay", "last"]).stdout.contains("writes half.txt").then_some(()))
        .unwrap();
    (child, server)
}

#[test]
fn a_cancel_stops_every_member_and_finalises_the_replay() {
    let project = shop();
    let (child, server) = half_way(&project);
    assert_has(&team(&project, ["dashboard", "crew"]).stdout, "crew · running");
    project.command("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    let run = Finished::from(child.wait_with_output().unwrap());
    assert_eq!(run.code, 130);
    let branch = &team_branches(&project)[0];
    assert_has(&run.stderr, branch);
    assert_eq!(project.git(["show", &format!("{branch}:half.txt")]), "half");
    assert_has(&team(&project, ["replay"]).stdout, "canceled");
    assert!(!has_started(&server, "bob"));
}

#[test]
fn a_killed_run_shows_as_interrupted_and_says_where_its_work_is() {
    let project = shop();
    let (mut child, _server) = half_way(&project);
    let mut dashboard = Terminal::spawn(offline(&project).args(["team", "dashboard"]), 200, 30);
    dashboard.wait_for("crew · running");
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(dashboard.wait_for("crew · interrupted").wait_for_exit(), 0);

    run_team(&project, &troupe([]), "crew").success();
    let worktree = &worktrees(&project)[0];
    assert_eq!(std::fs::read_to_string(worktree.join("half.txt")).unwrap(), "half");
    let id = worktree.parent().unwrap().file_name().unwrap().to_str().unwrap();
    let replay = team(&project, ["replay", id]).stdout;
    assert_has(&replay, "crew · interrupted");
    assert_has(&replay, worktree.to_str().unwrap());
    assert_has(&team(&project, ["compare"]).stdout, "50%");
}
