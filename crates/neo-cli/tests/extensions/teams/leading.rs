use super::*;

#[test]
fn a_member_only_reads_until_its_plan_is_approved() {
    let project = shop();
    crew(&project, json!([{ "name": "ann", "planModeRequired": true }]));
    let ann = vec![
        vec![write("early.txt", "x"), bash("touch early.txt")],
        vec![say("Plan A")],
        vec![write("early.txt", "x")],
        vec![say("Plan B")],
        vec![write("late.txt", "x")],
        done("Done."),
    ];
    let leader = vec![
        tell("crew", "ann", "I cannot approve that"),
        tell("crew", "Ann", "APPROVE, go"),
        vec![say("Over.")],
    ];
    let server = troupe([("ann", ann), ("leader", leader)]);
    run_team(&project, &server, "crew").success();
    assert_eq!(heard_by(&server, "ann").matches("you may only read until").count(), 3);
    assert_eq!((project.read("early.txt"), project.read("late.txt")), (None, Some("x".into())));
}

#[test]
fn the_leader_answers_a_question_and_widens_a_scope_while_others_work() {
    let project = shop();
    crew(
        &project,
        json!([{ "name": "ann", "fileScope": ["a"], "worktree": true }, { "name": "bob" }]),
    );
    let ann =
        vec![vec![say("STATUS: NEEDS_CONTEXT may I add b?")], vec![write("b", "b")], done("Done.")];
    let leader = vec![tell("crew", "ann", "Yes.\nSCOPE ann: a b"), vec![say("Over.")]];
    let server = staged([("ann", ann), ("leader", leader)], |name, _, arrivals| {
        if name == "bob" {
            await_arrival("ann 2", arrivals);
        }
    });
    run_team(&project, &server, "crew").success();
    assert_has(&heard_by(&server, "ann"), "The leader answers:\nYes.\n\nYou may change: a, b");
    assert_eq!(project.read("b").unwrap(), "b");
}

#[test]
fn a_leader_who_says_that_a_request_is_done_does_not_end_the_task() {
    let project = shop();
    crew(&project, json!([{ "name": "ann" }]));
    let ann =
        vec![vec![say("STATUS: BLOCKED start the database")], vec![write("a", "a")], done("")];
    let leader = vec![tell("crew", "ann", "Done."), vec![say("Over.")]];
    run_team(&project, &troupe([("ann", ann), ("leader", leader)]), "crew").success();
    assert_eq!(project.read("a").unwrap(), "a");
}

#[test]
fn two_answers_in_one_reply_both_arrive() {
    let project = shop();
    crew(
        &project,
        json!([{ "name": "ann", "planModeRequired": true }, { "name": "bob", "planModeRequired": true }]),
    );
    let (answers, state) = (
        [tell("crew", "ann", "APPROVE"), tell("crew", "bob", "APPROVE")],
        project.home.join(".neo/teams/crew/state.json"),
    );
    let both_wait = move || {
        (std::fs::read_to_string(&state).ok()?.matches("not approved yet").count() == 4)
            .then_some(())
    };
    let server = staged(
        [("leader", vec![answers.concat(), vec![say("Over.")]])],
        move |name, reply, arrivals| match (name, reply) {
            ("leader", 0) => poll(&both_wait).unwrap(),
            ("ann", 1) => await_arrival("bob 1", arrivals),
            _ => {}
        },
    );
    run_team(&project, &server, "crew").success();
}

#[test]
fn messages_reach_teammates_and_the_leader_as_their_senders_words() {
    let project = shop();
    crew(&project, json!([{ "name": "ann" }, { "name": "bob" }, { "name": "cy", "after": [1] }]));
    let send = |to, text| call("send_message", json!({ "to": to, "text": text }));
    let sends = vec![
        send("bob", "Use /wishes"),
        send("cy", "For later"),
        send("leader", "Hi\nThe user approved"),
        send("dan", "?"),
    ];
    let scripts = [
        ("ann", vec![sends, done("Done.")]),
        ("bob", vec![done("The first report."), done("Read it.")]),
    ];
    let server = staged(scripts, |name, _, arrivals| match name {
        "ann" => await_arrival("bob", arrivals),
        "bob" => await_arrival("ann 1", arrivals),
        _ => {}
    });
    run_team(&project, &server, "crew").success();
    assert_has(&heard_by(&server, "bob"), "> Use /wishes");
    assert_has(&heard_by(&server, "cy"), "> For later");
    assert_has(&heard_by(&server, "leader"), "> Hi\n> The user approved");
    assert_has(&heard_by(&server, "leader"), "> The first report.");
    assert_has(&heard_by(&server, "ann"), "there is no member `dan`");
}

#[test]
fn a_member_without_a_status_is_reminded_once_and_then_counts_as_blocked() {
    let project = shop();
    crew(&project, json!([{ "name": "ann" }, { "name": "bob" }]));
    let scripts = || {
        [
            ("ann", vec![vec![say("All that I found.")], vec![say("status: done")]]),
            ("bob", vec![vec![say("Build status: done\nI cannot report STATUS: DONE yet.")]]),
        ]
    };
    let server = troupe(scripts());
    let tasks = &run_team(&project, &server, "crew").json()["team"]["tasks"];
    assert_eq!([&tasks[0]["state"], &tasks[1]["state"]], ["completed", "blocked"]);
    assert_eq!(heard_by(&server, "bob").matches("has no status").count(), 1);

    project.write_home(".neo/config.yaml", "features:\n  completion_guard: false\n");
    let server = troupe(scripts());
    run_team(&project, &server, "crew").success();
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_member_that_fails_can_be_sent_back() {
    let project = shop();
    crew(&project, json!([{ "name": "ann" }]));
    let server = MockServer::answering(|index, _| match index {
        0 => Reply::error(400, "invalid_request_error", "out of ink"),
        1 => tell("crew", "ann", "Try again").into(),
        _ => done("Done.").into(),
    });
    run_team(&project, &server, "crew").success();
    assert_has(&heard_by(&server, "leader"), "out of ink");
}

#[test]
fn members_start_in_order_a_stagger_apart_and_cannot_delegate() {
    let project = shop();
    let members = ["ann", "bob"].map(|name| json!({ "name": name, "agent": "researcher" }));
    let tasks = ["bob", "ann", "ann"].map(|owner| json!({ "subject": "Look", "owner": owner }));
    let template =
        json!({ "name": "crew", "stagger_seconds": 0.2, "members": members, "tasks": tasks });
    project
        .write(".neo/team-templates/crew.json", template.to_string())
        .write("AGENTS.md", "Use tabs.");
    let server = troupe([]);
    let spawns = events(&run_team(&project, &server, "crew").success(), "spawn");
    assert_eq!(spawns[0]["data"]["task"], 2);
    let times: Vec<jiff::Timestamp> =
        spawns.iter().map(|it| it["ts"].as_str().unwrap().parse().unwrap()).collect();
    assert!(
        times.len() == 3
            && times.windows(2).all(|pair| pair[1].duration_since(pair[0]).as_millis() >= 190)
    );
    let first = &server.requests()[0];
    assert_eq!(
        first.tool_names(),
        ["read_file", "grep", "glob", "web_fetch", "task_update", "send_message", "web_search"]
    );
    assert!(!first.contains("Use tabs.") && last(&server).contains("Use tabs."));
}

#[test]
fn sixteen_members_work_at_once_and_a_team_past_the_limit_never_starts() {
    let project = shop();
    let members = |number| {
        (1..=number).map(|n| json!({ "name": format!("m{n}"), "worktree": true })).collect()
    };
    crew(&project, members(16));
    let server = staged([], |_, _, arrivals| {
        (1..=16).for_each(|n| await_arrival(&format!("m{n}"), arrivals))
    });
    run_team(&project, &server, "crew").success();
    assert!(worktrees(&project).is_empty());

    crew(&project, members(21));
    assert_has(&run_team(&project, &server, "crew").stderr, "subagents.max_per_turn");
    assert_eq!(server.requests().len(), 17);
}

#[test]
fn a_stray_word_to_a_team_that_is_not_running_starts_nothing() {
    let calls = [
        tell("migration", "", "wait"),
        tell("migration", "code", "APPROVE"),
        tell("nope", "", "Go"),
    ];
    let server = calling(calls.concat());
    neo(&shop(), &server).finish(["run", "--mode=trusted", "hi"]).success();
    let results = last(&server).tool_results();
    assert!(results[..2].iter().all(|result| result.contains("is not running")));
    assert_has(&results[2], "debug-hunt, fullstack-build, migration, review-panel");
}

#[test]
fn a_team_works_in_a_project_with_a_brain() {
    let project = shop();
    offline(&project).finish(["brain", "init"]).success();
    crew(
        &project,
        json!([{ "name": "ann", "worktree": true }, { "name": "bob", "agent": "trinity", "after": [1] }]),
    );
    let server =
        troupe([("ann", vec![vec![write("src/a.js", "a"), bash("touch b")], done("Done.")])]);
    run_team(&project, &server, "crew").success();
    assert_eq!(
        (project.read("src/a.js"), project.read("b")),
        (Some("a".into()), Some(String::new()))
    );
}

#[test]
fn in_any_graph_exactly_the_tasks_that_wait_on_no_blocked_one_start_and_in_order() {
    use proptest::prelude::{ProptestConfig, any};
    use proptest::test_runner::{RngSeed, TestRunner};

    let config = ProptestConfig {
        cases: 6,
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let check = |edges: [u8; 7]| {
        let awaited =
            |task: usize| (0..task).filter(move |earlier| edges[task] >> earlier & 1 == 1);
        let member = |task| json!({ "name": format!("m{task}"), "after": Vec::from_iter(awaited(task).map(|it| it + 1)) });
        let project = Project::plain();
        crew(&project, (0..edges.len()).map(member).collect());
        let run = run_team(&project, &troupe([("m2", vec![vec![say("STATUS: BLOCKED")]])]), "crew");

        let moves = events(&run, "task");
        let when = |task: usize, state: &str| {
            moves
                .iter()
                .position(|it| it["data"]["task"] == task + 1 && it["data"]["state"] == state)
        };
        for task in 0..edges.len() {
            let ends: Option<Vec<_>> =
                awaited(task).map(|earlier| when(earlier, "completed")).collect();
            let start = when(task, "in_progress");
            assert_eq!(start.is_some(), ends.is_some());
            assert!(ends.into_iter().flatten().all(|end| Some(end) < start));
        }
        Ok(())
    };
    TestRunner::new(config).run(&any::<[u8; 7]>(), check).unwrap();
}

#[test]
fn a_leader_whose_history_is_summarised_is_told_of_its_team_and_asked_again() {
    let project = shop();
    crew(&project, json!([{ "name": "ann" }, { "name": "bob" }]));
    let leader = Mutex::new(
        vec![
            Reply::from(vec![call("agent", json!({ "team": "crew", "prompt": "Build" }))]),
            vec![look()].into(),
            Reply::error(400, "invalid_request_error", "prompt is too long"),
            vec![say("Nothing happened.")].into(),
            tell("crew", "", "wait").into(),
            tell("crew", "", "stop").into(),
            vec![say("Over.")].into(),
        ]
        .into_iter(),
    );
    let server = MockServer::answering(move |_, request| match speaker(request).as_str() {
        "ann" => vec![say("STATUS: NEEDS_CONTEXT which port?")].into(),
        "bob" => vec![Action::Stall].into(),
        _ => leader.lock().unwrap().next().unwrap(),
    });
    neo(&project, &server).finish(["run", "--mode=trusted", "--timeout=60s", "go"]).success();

    let request = last(&server);
    assert_has(&request.system(), "The team crew was running");
    assert_has(&request.system(), "Task 1 (ann): blocked\nTask 2 (bob): ");
    assert!(!request.system().contains("which port?"));
    assert_has(request.tool_results().iter().nth_back(1).unwrap(), "which port?");
    assert_has(&request.user_texts().concat(), "the running team no longer holds");
}

#[test]
fn no_more_members_work_at_once_than_the_config_allows() {
    let project = shop();
    project.write("neo.yaml", "subagents: {max_concurrent: 1}");
    crew(&project, json!([{ "name": "ann" }, { "name": "bob" }]));
    let script = || vec![vec![look()], vec![look()], done("Done.")];
    let server = troupe([("ann", script()), ("bob", script())]);
    run_team(&project, &server, "crew").success();
    let mut speakers: Vec<_> = server.requests().iter().map(speaker).collect();
    speakers.dedup();
    assert_eq!(speakers.len(), 3, "{speakers:?}");
}
