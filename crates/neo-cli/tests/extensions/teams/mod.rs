mod chatting;
mod keeping;
mod leading;
mod records;
mod scopes;
mod templates;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::*;

/// Those who have asked the model anything.
type Arrivals = Arc<Mutex<HashSet<String>>>;
type Script = Vec<Vec<Action>>;

fn done(report: &str) -> Vec<Action> {
    vec![say(format!("{report}\nSTATUS: DONE"))]
}

fn tell(team: &str, member: &str, prompt: &str) -> Vec<Action> {
    vec![call("agent", json!({ "team": team, "agent": member, "prompt": prompt }))]
}

fn speaker(request: &Received) -> String {
    let first = &request.user_texts()[0];
    let member = first.strip_prefix("You are ").and_then(|rest| rest.split_once(" in the team"));
    member.map_or("leader", |(name, _)| name).into()
}

/// A model with a script for each member and the leader, whose last reply repeats.
fn troupe<const N: usize>(scripts: [(&'static str, Script); N]) -> MockServer {
    staged(scripts, |_, _, _| {})
}

/// As [`troupe`], calling `cue` with the speaker and the reply's number before each reply.
fn staged<const N: usize>(
    scripts: [(&'static str, Script); N],
    cue: impl Fn(&str, usize, &Arrivals) + Send + Sync + 'static,
) -> MockServer {
    let arrivals = Arrivals::default();
    MockServer::answering(move |_, request| {
        let (name, reply) = (speaker(request), replies(request));
        arrivals.lock().unwrap().extend([name.clone(), format!("{name} {reply}")]);
        cue(&name, reply, &arrivals);
        let script = scripts.iter().find(|(known, _)| *known == name);
        script.map_or(done("Fine."), |(_, script)| script[reply.min(script.len() - 1)].clone())
    })
}

fn await_arrival(name: &str, arrivals: &Arrivals) {
    poll(|| arrivals.lock().unwrap().contains(name).then_some(())).expect(name);
}

fn heard_by(server: &MockServer, name: &str) -> String {
    let request = server.requests().into_iter().rfind(|request| speaker(request) == name);
    let request = request.unwrap_or_else(|| panic!("{name} never started"));
    [request.user_texts(), request.tool_results()].concat().join("\n")
}

fn has_started(server: &MockServer, name: &str) -> bool {
    server.requests().iter().any(|request| speaker(request) == name)
}

/// A repository with one commit.
fn shop() -> Project {
    let project = Project::repository();
    project.write("src/api/cart.js", "1\n2\n3\n4\n5\n6\n7\n8\n9\n").write("README.md", "Shop\n");
    project.commit("Open the shop");
    project
}

/// Defines the team `crew` of workers, each with one task. `after` on a member is its `blockedBy`.
fn crew(project: &Project, mut members: Value) {
    let mut tasks = Vec::new();
    for member in members.as_array_mut().unwrap() {
        member.as_object_mut().unwrap().entry("agent").or_insert("parallel-worker".into());
        let after = member.get("after").cloned().unwrap_or(json!([]));
        tasks.push(
            json!({ "subject": "Do your part", "owner": member["name"], "blockedBy": after }),
        );
    }
    let template =
        json!({ "name": "crew", "stagger_seconds": 0, "members": members, "tasks": tasks });
    project.write_home(".neo/team-templates/crew.json", template.to_string());
}

fn run_team(project: &Project, server: &MockServer, template: &str) -> Finished {
    neo(project, server).finish([
        "team",
        "run",
        template,
        "Add a wish list",
        "--json",
        "--mode=trusted",
    ])
}

fn team<const N: usize>(project: &Project, args: [&str; N]) -> Finished {
    offline(project).arg("team").finish(args)
}

fn events(run: &Finished, kind: &str) -> Vec<Value> {
    let events = run.json()["team"]["events"].as_array().unwrap().clone();
    events.into_iter().filter(|event| event["kind"] == kind).collect()
}

fn team_branches(project: &Project) -> Vec<String> {
    let branches = project.git(["branch", "--list", "--format=%(refname:short)", "neo-team/*"]);
    branches.lines().map(Into::into).collect()
}

fn worktrees(project: &Project) -> Vec<PathBuf> {
    let listing = project.git(["worktree", "list", "--porcelain"]);
    listing
        .lines()
        .filter_map(|line| line.strip_prefix("worktree "))
        .skip(1)
        .map(Into::into)
        .collect()
}

#[test]
fn fullstack_build_runs_two_workers_at_once_then_a_reviewer_and_learns_from_it() {
    let project = shop();
    project
        .write("src/api/cart.js", "mine\n2\n3\n4\n5\n6\n7\n8\n9\n")
        .write("notes.txt", "untracked\n");
    project.write("README.md", "Staged\n").git(["add", "README.md"]);
    let users_own = || {
        [["diff", "--cached"], ["rev-parse", "HEAD"], ["stash", "list"]].map(|it| project.git(it))
    };
    let before = users_own();

    let read = |path| call("read_file", json!({ "path": path }));
    let edit = json!({ "path": "src/api/cart.js", "old_string": "9", "new_string": "wishes" });
    let progress = call("task_update", json!({ "progress": "The list renders" }));
    let frontend =
        vec![write("src/components/List.js", "list\n"), write("src/api/sly.js", "no"), progress];
    let scripts = [
        ("frontend", vec![frontend, done("Made the list.")]),
        (
            "backend",
            vec![vec![read("src/api/cart.js"), call("edit_file", edit)], done("Made the API.")],
        ),
        (
            "reviewer",
            vec![
                vec![say("I will read both halves.")],
                vec![read("src/components/List.js"), read("src/api/cart.js")],
                done("They fit."),
            ],
        ),
        ("leader", vec![tell("fullstack-build", "reviewer", "APPROVE"), vec![say("It is built.")]]),
    ];
    let server = staged(scripts, |name, _, arrivals| match name {
        "frontend" => await_arrival("backend", arrivals),
        "backend" => await_arrival("frontend", arrivals),
        _ => {}
    });
    let run = run_team(&project, &server, "fullstack-build").success();

    assert_eq!(project.read("src/components/List.js").unwrap(), "list\n");
    assert_eq!(project.read("src/api/cart.js").unwrap(), "mine\n2\n3\n4\n5\n6\n7\n8\nwishes\n");
    assert_eq!(project.read("notes.txt").unwrap(), "untracked\n");
    assert_eq!(project.read("src/api/sly.js"), None);
    assert_eq!(users_own(), before);
    assert_eq!((team_branches(&project), worktrees(&project)), (vec![], vec![]));

    assert_has(&heard_by(&server, "backend"), "mine\n2");
    for seen in [
        "Add a wish list",
        "Open the shop",
        "  - notes.txt",
        "> Made the list.",
        "> Made the API.",
        "list\n",
        "8\nwishes",
    ] {
        assert_has(&heard_by(&server, "reviewer"), seen);
    }
    for seen in [
        "> I will read both halves.",
        "done, 3 of 3 tasks",
        "it changed src/api/cart.js",
        "> They fit.",
    ] {
        assert_has(&heard_by(&server, "leader"), seen);
    }

    let id = run.json()["team"]["id"].as_str().unwrap().to_owned();
    let file = project.home.join(format!(".neo/replays/fullstack-build/{id}.json"));
    let replay: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    assert_eq!((&replay["outcome"], replay["ended_at"].is_string()), (&json!("done"), true));
    assert_eq!(replay["events"], run.json()["team"]["events"]);
    let counts = ["spawn", "message", "file_write", "scope_denied", "status", "merge"];
    assert_eq!(counts.map(|kind| events(&run, kind).len()), [3, 2, 2, 1, 3, 2]);
    assert_eq!(run.json()["requests"], server.requests().len());

    let lesson = "\"src/api/sly.js\" was needed by frontend, outside its scope";
    assert!(!heard_by(&server, "backend").contains(lesson));
    let server = troupe([(
        "leader",
        vec![tell("fullstack-build", "reviewer", "Approved."), vec![say("Again.")]],
    )]);
    run_team(&project, &server, "fullstack-build").success();
    for name in ["frontend", "backend", "reviewer", "leader"] {
        assert_has(&heard_by(&server, name), lesson);
    }
}
