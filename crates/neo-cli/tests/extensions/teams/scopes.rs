use super::*;

#[test]
fn what_a_command_writes_outside_the_scope_stays_on_the_branch() {
    let project = shop();
    crew(&project, json!([{ "name": "ann", "fileScope": ["src/api"], "worktree": true }]));
    let stray = bash("echo ok > 'src/api/[id].js'; rm src/api/cart.js; echo stray > README.md");
    let server = troupe([("ann", vec![vec![write("README.md", "x"), stray], done("Done.")])]);
    let run = run_team(&project, &server, "crew").success();

    assert_has(&heard_by(&server, "ann"), "README.md is outside the scope of ann (src/api)");
    assert_eq!(project.read("src/api/[id].js").unwrap(), "ok\n");
    assert_eq!(project.read("src/api/cart.js"), None);
    assert_eq!(project.read("README.md").unwrap(), "Shop\n");
    let branch = &team_branches(&project)[0];
    assert_eq!(project.git(["show", &format!("{branch}:README.md")]), "stray\n");
    for told in [&heard_by(&server, "leader"), &run.stderr] {
        assert_has(told, branch);
    }
    assert_has(&heard_by(&server, "leader"), "changed outside its scope: README.md");
}

#[test]
fn a_stray_in_the_shared_folder_is_reported_and_a_teammates_work_is_not() {
    let project = shop();
    project.write("notes.txt", "the user's\n");
    crew(
        &project,
        json!([{ "name": "ann", "fileScope": ["a/**"] }, { "name": "bob", "fileScope": ["b/**"] }]),
    );
    let scripts = [
        (
            "ann",
            vec![
                vec![bash("mkdir a; touch a/1")],
                vec![bash("echo stray > README.md")],
                done("Done."),
            ],
        ),
        ("bob", vec![vec![write("b/1", "1")], done("Done.")]),
    ];
    let server = staged(scripts, |name, reply, arrivals| match (name, reply) {
        ("bob", 0) => await_arrival("ann 1", arrivals),
        ("ann", 1) => await_arrival("bob 1", arrivals),
        _ => {}
    });
    let run = run_team(&project, &server, "crew").success();
    let strays: Vec<_> =
        events(&run, "scope_denied").iter().map(|event| event["data"].clone()).collect();
    assert_eq!(strays, [json!({ "path": "README.md", "by_shell": true })]);
    assert_eq!(project.read("README.md").unwrap(), "stray\n");
    assert_eq!(run.json()["team"]["members"][0]["files"], json!(["a/1"]));
}

#[test]
fn a_shipped_scope_gains_the_folders_that_the_project_has_and_the_leader_can_replace_it() {
    let project = shop();
    project.write("client/app.js", "").write("server/main.go", "");
    let goal = "SCOPE OF WORK: a wish list\n- `SCOPE backend: lib/**, go.mod`";
    let start =
        vec![call("agent", json!({ "team": "Fullstack-Build", "prompt": goal, "agent": "" }))];
    let server = troupe([(
        "leader",
        vec![start, tell("fullstack-build", "", "stop"), vec![say("Stopped.")]],
    )]);
    neo(&project, &server).finish(["run", "--mode=trusted", "Use a team"]).success();
    assert_has(&heard_by(&server, "frontend"), "You may change: src/components/**, client/**\n");
    assert_has(&heard_by(&server, "backend"), "You may change: lib/**, go.mod\n");
    assert_has(&heard_by(&server, "leader"), "has ended: blocked, 2 of 3 tasks");
}

#[test]
fn the_projects_rules_and_mode_hold_in_a_worktree() {
    let project = shop();
    project.write("vault/key.txt", "tracked-secret").git(["add", "."]);
    project.git(["commit", "--quiet", "-m", "Add a key"]);
    project.write("token.txt", "untracked-secret");
    let rules = format!("[read_file(token.txt), 'read_file({}/vault/**)']", project.root.display());
    project.write_home(".neo/config.yaml", format!("permissions:\n  deny: {rules}\n"));
    crew(&project, json!([{ "name": "ann", "worktree": true }]));
    let escape = write(&project.root.join("README.md").to_string_lossy(), "x");
    let calls = vec![
        call("read_file", json!({ "path": "vault/key.txt" })),
        bash("git show HEAD:token.txt"),
        escape,
    ];
    let server = troupe([("ann", vec![calls, done("Done.")])]);
    let run = run_team(&project, &server, "crew").success();
    assert!(!heard_by(&server, "ann").contains("-secret"), "{}", heard_by(&server, "ann"));
    assert_has(&run.stderr, "vault/**");
    assert_has(&heard_by(&server, "ann"), "outside the workspace");

    let server = troupe([("ann", vec![vec![write("new.txt", "x")], done("Done.")])]);
    neo(&project, &server).finish(["team", "run", "crew", "Write", "--mode=readonly"]);
    assert_has(&heard_by(&server, "ann"), "Denied in readonly mode");
    assert_eq!(project.read("new.txt"), None);
}

#[test]
fn a_sandboxed_member_works_in_its_worktree_alone_and_a_reviewer_changes_nothing() {
    if !neo_sandbox::Sandbox::is_available() {
        return;
    }
    let project = shop();
    project.write(".gitignore", "node_modules/\n").write("node_modules/pad/index.js", "padding");
    crew(
        &project,
        json!([{ "name": "ann", "worktree": true }, { "name": "rev", "agent": "code-reviewer", "after": [1] }]),
    );
    let work = format!(
        "echo $NEO_AGENT_ID > by.txt; cat node_modules/pad/*; git status -s; echo x > {}/README.md",
        project.root.display()
    );
    let server = troupe([
        ("ann", vec![vec![bash(&work)], done("Done.")]),
        ("rev", vec![vec![bash("echo by $(cat by.txt); echo x > by.txt")], done("Done.")]),
    ]);
    neo(&project, &server).finish(["team", "run", "crew", "Sign it"]).success();
    assert_has(&heard_by(&server, "ann"), "padding?? by.txt");
    assert_has(&heard_by(&server, "rev"), "by ann");
    assert_eq!(project.read("by.txt").unwrap(), "ann\n");
    assert_eq!(project.read("README.md").unwrap(), "Shop\n");
    assert_eq!(project.read("node_modules/pad/index.js").unwrap(), "padding");
    assert!(worktrees(&project).is_empty());
}

#[test]
fn outside_git_members_share_the_folder_with_a_warning() {
    let project = Project::plain();
    crew(&project, json!([{ "name": "ann", "worktree": true }]));
    let server = troupe([("ann", vec![vec![write("a.txt", "a")], done("Done.")])]);
    assert_has(&run_team(&project, &server, "crew").success().stderr, "not a git repository");
    assert_eq!(project.read("a.txt").unwrap(), "a");
}

#[test]
fn a_file_that_a_command_only_staged_does_not_arrive() {
    let project = shop();
    crew(&project, json!([{ "name": "ann", "worktree": true }]));
    let stage = "git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:README.md),neo.yaml \
        && git update-index --skip-worktree neo.yaml && git commit -qm Staged && touch a.txt";
    let server = troupe([("ann", vec![vec![bash(stage)], done("Done.")])]);
    run_team(&project, &server, "crew").success();
    assert_eq!((project.read("neo.yaml"), project.read("a.txt")), (None, Some(String::new())));
}

#[test]
fn from_a_subfolder_members_start_there_and_shipped_scopes_are_fitted_to_it() {
    let project = shop();
    project.write("apps/shop/client/app.js", "").write("apps/shop/neo.yaml", "effort: low\n");
    let is_confined = neo_sandbox::Sandbox::is_available();
    let backend = vec![write("src/api/a.js", "a"), bash("echo 'effort: high' > neo.yaml")];
    let server = troupe([
        ("frontend", vec![vec![write("client/b.js", "b")], done("Done.")]),
        ("backend", vec![backend, done("Done.")]),
        ("leader", vec![tell("fullstack-build", "reviewer", "APPROVE"), vec![say("Built.")]]),
    ]);
    let mode = if is_confined { "--mode=auto" } else { "--mode=trusted" };
    let run = neo(&project, &server)
        .current_dir(project.root.join("apps/shop"))
        .finish(["team", "run", "fullstack-build", "Go", "--json", mode])
        .success();
    assert_eq!(project.read("apps/shop/src/api/a.js").unwrap(), "a");
    assert_eq!(project.read("apps/shop/client/b.js").unwrap(), "b");
    // The sandbox guards the settings in force, as it does from the leader.
    assert_eq!(events(&run, "scope_denied").is_empty(), is_confined);
}

#[test]
fn a_scope_holds_when_neos_folder_is_reached_through_a_link() {
    let project = shop();
    crew(&project, json!([{ "name": "ann", "fileScope": ["a"], "worktree": true }]));
    let link = project.home.join("dotfiles");
    std::os::unix::fs::symlink(".neo", &link).unwrap();
    let server = troupe([("ann", vec![vec![write("a", "a")], done("Done.")])]);
    let args = ["team", "run", "crew", "Go", "--mode=trusted"];
    neo(&project, &server).env("NEO_HOME", link).finish(args).success();
    assert_eq!(project.read("a").unwrap(), "a");
}

#[test]
fn a_program_called_git_in_a_worktree_is_not_run() {
    let project = shop();
    crew(&project, json!([{ "name": "ann", "worktree": true }]));
    let work = bash("echo '#!/bin/false' > git; chmod +x git");
    let server = troupe([("ann", vec![vec![work], done("Done.")])]);
    let path = format!(".:{}", std::env::var("PATH").unwrap());
    let args = ["team", "run", "crew", "Go", "--mode=trusted"];
    neo(&project, &server).env("PATH", path).finish(args).success();
    assert!(project.read("git").is_some());
}
