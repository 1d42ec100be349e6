//! However a run ends, no work is lost.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Child;
use std::sync::Barrier;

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
    // Git would refuse if the worktree's index or files differed from its branch.
    project.git(["worktree", "remove", worktrees(&project)[0].to_str().unwrap()]);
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
pub(super) fn half_way(project: &Project) -> (Child, MockServer) {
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

/// A run in which `ann` does `work` in a worktree, and reports it done.
fn solo(project: &Project, work: Vec<Action>) -> Finished {
    crew(project, json!([{ "name": "ann", "worktree": true }]));
    run_team(project, &troupe([("ann", vec![work, done("Done.")])]), "crew")
}

#[test]
fn an_ignored_file_or_folder_in_the_way_is_a_conflict_that_changes_nothing() {
    for (mine, theirs) in [("out/log", "out"), ("out", "out/log")] {
        let project = shop();
        project.write(".gitignore", "/out\n").write(mine, "mine");
        project.write("src/api/cart.js", "uncommitted\n");
        let edit = bash("echo Ann | tee -a README.md src/api/cart.js");
        let run = solo(&project, vec![write(theirs, "ann"), edit]);
        assert_eq!(events(&run, "merge")[0]["data"]["conflicts"], json!([theirs]));
        let files = [mine, "README.md", "src/api/cart.js"].map(|file| project.read(file).unwrap());
        assert_eq!(files, ["mine", "Shop\n", "uncommitted\n"]);
    }
}

#[test]
fn a_write_that_fails_half_way_loses_none_of_the_users_files() {
    let project = shop();
    project.write("src/api/cart.js", "uncommitted\n");
    // Git cannot write `a.big` in the project, where this filter fails.
    let filter = "[filter \"big\"]\nclean = cat\nsmudge = false\nrequired = true\n";
    project.write_home(".gitconfig", filter).write(".gitattributes", "*.big filter=big\n");
    let run = solo(&project, vec![bash("echo Ann | tee -a a.big src/api/cart.js")]);
    assert_eq!((run.code, team_branches(&project).len()), (1, 1));
    assert_has(&run.stdout, "only a part may have arrived");
    assert_eq!(project.read("src/api/cart.js").unwrap(), "uncommitted\n");
}

#[test]
fn renames_modes_and_a_folder_that_becomes_a_link_arrive_and_a_private_file_stays_private() {
    let project = shop();
    project.write("src/api/cart.js", "uncommitted\n").write("run.sh", "");
    let mode = |file| project.root.join(file).metadata().unwrap().permissions().mode();
    std::fs::set_permissions(project.root.join("README.md"), Permissions::from_mode(0o600))
        .unwrap();
    let work = bash("mv src lib; ln -s lib src; chmod +x run.sh; echo more >> README.md");
    solo(&project, vec![work]).success();
    assert!(project.root.join("src").is_symlink());
    assert_eq!(project.read("src/api/cart.js").unwrap(), "uncommitted\n");
    assert_eq!([mode("README.md") & 0o777, mode("run.sh") & 0o100], [0o600, 0o100]);
}

#[test]
fn work_in_a_submodule_or_a_new_repository_is_kept_and_named_and_the_rest_arrives() {
    for (work, file) in [
        (vec![bash("echo a > lib/a")], "lib/a"),
        (vec![write("lib/a", "a")], "lib/a"),
        (vec![bash("git init -q app; echo a > app/a"), write("app/b", "b")], "app/a"),
    ] {
        let project = shop();
        project.git(["clone", "--quiet", ".", "lib"]);
        project.git(["add", "lib"]);
        project.git(["config", "status.showUntrackedFiles", "no"]);
        let run = solo(&project, [work, vec![write("b", "b")]].concat()).success();
        assert_eq!(project.read("b").unwrap(), "b");
        assert!(worktrees(&project)[0].join(file).exists());
        assert_has(&run.stdout, &format!("as part of another repository: {}", &file[..3]));
        assert_has(&run.stderr, "Unmerged work by ann is kept");
    }
}

#[test]
fn work_arrives_during_a_merge_and_in_a_sparse_checkout_and_leaves_the_index_alone() {
    let merging = "git checkout -qb f; echo f > README.md; git commit -qam f; git checkout -q -; \
        echo m > README.md; git commit -qam m; ! git merge f";
    let sparse =
        "mkdir far; touch far/away; git add .; git commit -qm Far; git sparse-checkout set src";
    for setup in [merging, sparse] {
        let project = shop();
        assert!(project.command("sh").args(["-ec", setup]).output().unwrap().status.success());
        let index = project.git(["ls-files", "--stage", "-t"]);
        let run = solo(&project, vec![bash("mkdir new; echo Ann | tee README.md new/a")]).success();
        assert_eq!(events(&run, "merge")[0]["data"]["files"], json!(["README.md", "new/a"]));
        assert_eq!(project.read("README.md").unwrap(), "Ann\n");
        assert_eq!(project.git(["ls-files", "--stage", "-t"]), index);
    }
}

#[test]
fn a_later_task_sees_and_can_change_an_ignored_file_of_an_earlier_one() {
    let project = shop();
    project.write(".gitignore", "*.local\n");
    let bob = json!({ "name": "bob", "worktree": true, "after": [1] });
    crew(&project, json!([{ "name": "ann", "worktree": true }, bob]));
    let server = troupe([
        ("ann", vec![vec![write("app.local", "ann\n")], done("Done.")]),
        ("bob", vec![vec![bash("echo bob >> app.local")], done("Done.")]),
    ]);
    run_team(&project, &server, "crew").success();
    assert_eq!(project.read("app.local").unwrap(), "ann\nbob\n");
}

#[test]
fn two_runs_at_once_both_arrive() {
    let project = shop();
    crew(&project, json!([{ "name": "ann", "worktree": true }]));
    let both = Arc::new(Barrier::new(2));
    let run = |edit: &str| {
        let both = both.clone();
        let work = bash(&format!("sed '{edit}' src/api/cart.js > new; mv new src/api/cart.js"));
        let server = staged([("ann", vec![vec![work], done("Done.")])], move |name, reply, _| {
            if (name, reply) == ("ann", 1) {
                both.wait();
            }
        });
        run_team(&project, &server, "crew").success();
    };
    std::thread::scope(|threads| {
        threads.spawn(|| run("s/1/one/"));
        run("s/9/nine/");
    });
    assert_eq!(project.read("src/api/cart.js").unwrap(), "one\n2\n3\n4\n5\n6\n7\n8\nnine\n");
}

#[test]
fn an_ignored_file_that_a_command_made_is_kept_and_named_unless_a_build_would_make_it_again() {
    let output = "mkdir -p dist src/__pycache__ node_modules/pad; \
                  touch dist/a.js src/__pycache__/a.pyc node_modules/pad/a.js run.log";
    let secret = "echo KEY > .env";
    for (line, is_kept) in [
        (format!("{output}; touch a"), false),
        (format!("{output}; {secret}; touch a"), true),
        (format!("{secret}; git add -f .env; git commit -qm Key"), true),
    ] {
        let project = shop();
        project.write(".gitignore", ".env\ndist/\n__pycache__/\nnode_modules/\n*.log\n");
        let run = solo(&project, vec![bash(&line)]).success();
        assert_eq!(project.read("a").is_some(), line.ends_with("touch a"));
        assert_eq!(worktrees(&project).len(), usize::from(is_kept), "{line}");
        if is_kept {
            assert!(worktrees(&project)[0].join(".env").exists());
            assert_has(&run.stdout, "as git ignores them: .env\"");
            assert_has(&run.stderr, "Unmerged work by ann is kept");
        }
    }
}

#[test]
fn a_worktree_starts_from_the_users_branch_and_a_commit_left_behind_in_it_is_kept() {
    let project = shop();
    project.git(["checkout", "--quiet", "-b", "feature"]);
    project.git(["commit", "--quiet", "--allow-empty", "-m", "Feature"]);
    let line = "echo a > a; git add a; git commit -qm Mine; git checkout -q --detach HEAD~";
    let run = solo(&project, vec![bash(line)]).success();
    let branch = &team_branches(&project)[0];
    assert_has(&project.git(["log", "--topo-order", "--format=%s", branch]), "Mine\nFeature\n");
    assert_has(&run.stderr, branch);
}
