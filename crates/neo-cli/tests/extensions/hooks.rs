use super::*;

/// A project whose user has these hooks, each as its event and the inside of its `{ }`.
fn hooked(hooks: &[(&str, &str)]) -> Project {
    let project = Project::plain();
    project.write_home(".neo/config.yaml", config(hooks));
    project
}

fn config(hooks: &[(&str, &str)]) -> String {
    let lines = hooks.iter().map(|(event, hook)| format!("  {event}: [{{ {hook} }}]\n"));
    format!("hooks:\n{}", lines.collect::<String>())
}

fn at_every_event(hook: &str) -> Project {
    let events = ["session_start", "prompt", "before_tool", "after_tool", "stop"];
    hooked(&events.map(|event| (event, hook)))
}

#[test]
fn each_event_arrives_as_json_and_output_becomes_context() {
    let project = at_every_event("command: 'cat >> events; wc -l < events | xargs echo seen'");
    let server = calling(vec![bash("echo hi")]);
    neo(&project, &server).finish(["run", "go"]).success();
    let events = project.read("events").unwrap().replace(project.root.to_str().unwrap(), "<root>");
    insta::assert_snapshot!(events, @r#"
    {"event":"session_start","resumed":false,"cwd":"<root>","session_id":null}
    {"event":"prompt","prompt":"go","cwd":"<root>","session_id":null}
    {"event":"before_tool","tool":"bash","input":{"command":"echo hi"},"effects":[{"type":"run","command":"echo hi","cwd":"<root>","unsandboxed":false}],"cwd":"<root>","session_id":null}
    {"event":"after_tool","tool":"bash","input":{"command":"echo hi"},"effects":[{"type":"run","command":"echo hi","cwd":"<root>","unsandboxed":false}],"status":"ok","output":"hi\n","cwd":"<root>","session_id":null}
    {"event":"stop","answer":"Done.","blocked":0,"cwd":"<root>","session_id":null}
    "#);
    let request = last(&server);
    insta::assert_snapshot!([request.user_texts(), request.tool_results()].concat().join("\n"), @"
    go
    <neo-note>
    The session_start hook says: seen 1
    </neo-note>
    <neo-note>
    The prompt hook says: seen 2
    </neo-note>
    hi

    [hook] The before_tool hook says: seen 3

    [hook] The after_tool hook says: seen 4
    ");
    server.assert_prefixes();
}

#[test]
fn a_guard_that_objects_breaks_or_hangs_denies_the_call() {
    for (hook, reason) in [
        ("command: 'echo Not on Fridays >&2; exit 2'", "objects: Not on Fridays"),
        ("command: no-such-guard", "failed (exit 127)"),
        ("command: 'kill -9 $$'", "killed by signal 9"),
        ("command: sleep 600, timeout: 1", "timed out after 1s"),
    ] {
        let project = hooked(&[("before_tool", &format!("match: 'Bash|write_file', {hook}"))]);
        // More input than a pipe holds, which none of them reads.
        let big = write("a.txt", &"x".repeat(200_000));
        let server = calling(vec![big, look()]);
        let run = neo(&project, &server).finish(["run", "--json", "--mode", "trusted", "go"]);
        assert_eq!(project.read("a.txt"), None);
        assert_has(&last(&server).tool_results()[0], reason);
        assert_eq!(run.json()["denied"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn any_other_hook_that_breaks_is_only_a_warning() {
    let project = hooked(&["prompt", "after_tool", "stop"].map(|event| (event, "command: exit 1")));
    let run = neo(&project, &calling(vec![bash("true")])).finish(["run", "go"]);
    insta::assert_snapshot!(run.transcript(&project), @"
    exit 0
    Done.
    warning: `exit 1`: The prompt hook failed (exit 1).
    warning: `exit 1`: The after_tool hook failed (exit 1).
    warning: `exit 1`: The stop hook failed (exit 1).
    ");
}

#[test]
fn exit_2_keeps_a_prompt_back_and_marks_a_finished_call() {
    let objection = "command: 'echo Too rude >&2; exit 2'";
    for event in ["session_start", "prompt"] {
        let server = agreeable();
        let run = neo(&hooked(&[(event, objection)]), &server).finish(["run", "go"]);
        assert_eq!((run.code, server.requests().len()), (1, 0));
        assert_has(&run.stderr, "objects: Too rude");
    }
    let (project, server) = (hooked(&[("after_tool", objection)]), calling(vec![write("a", "x")]));
    let run = neo(&project, &server).finish(["run", "--json", "go"]).success();
    assert_eq!((project.read("a").unwrap(), &run.json()["tool_errors"]), ("x".into(), &json!(1)));
    assert_has(&last(&server).tool_results()[0], "objects: Too rude");
}

#[test]
fn a_stop_hook_sends_the_model_back_but_not_for_ever() {
    let project = hooked(&[("stop", "command: 'test -e log || { echo Keep a log >&2; exit 2; }'")]);
    let server = agreeable();
    let run = neo(&project, &server).finish(["run", "go"]);
    assert_eq!((run.code, server.requests().len()), (1, 6));
    assert_has(&run.stderr, "sent back 5 times");

    let server = MockServer::new([vec![say("Done.")], vec![write("log", "x")], vec![say("Now.")]]);
    assert_eq!(neo(&project, &server).finish(["run", "go"]).success().stdout, "Now.\n");
    assert!(server.requests()[1].contains("objects: Keep a log"));
}

#[test]
fn hooks_run_unconfined_in_the_root_without_provider_keys() {
    let project = Project::repository();
    let hook = "command: 'env > ~/env; echo left behind; pwd > ~/pwd; sleep 600 &'";
    project.write_home(".neo/config.yaml", config(&[("before_tool", hook)])).write("src/a", "");
    let server = calling(vec![bash("true")]);
    neo(&project, &server).current_dir(project.root.join("src")).finish(["run", "go"]).success();
    let saved = |name: &str| std::fs::read_to_string(project.home.join(name)).unwrap();
    assert!(saved("env").contains("HOME=") && !saved("env").contains(common::KEY));
    assert_eq!(saved("pwd").trim(), project.root.to_str().unwrap());
}

#[test]
fn a_child_gets_the_tool_hooks_and_no_others() {
    let project = at_every_event("command: cat >> events");
    let parent = vec![vec![delegate("Help", "work")], vec![say("Done.")]];
    let server = cast([("go", parent), ("Help", vec![vec![bash("true")], vec![say("Helped.")]])]);
    neo(&project, &server).finish(["run", "go"]).success();
    let name = |line: &str| {
        let event: Value = serde_json::from_str(line).unwrap();
        format!("{} {}", event["event"], event["tool"])
    };
    let names: Vec<_> = project.read("events").unwrap().lines().map(name).collect();
    insta::assert_snapshot!(names.join("\n"), @r#"
    "session_start" null
    "prompt" null
    "before_tool" "agent"
    "before_tool" "bash"
    "after_tool" "bash"
    "after_tool" "agent"
    "stop" null
    "#);
}

#[test]
fn session_start_runs_once_for_each_conversation() {
    let (project, server) =
        (hooked(&[("session_start", "command: echo x >> starts")]), agreeable());
    let mut terminal = chat(&project, &server, &[]);
    terminal.press("one\r").wait_for("Answer 1.").press("two\r").wait_for("Answer 2.");
    assert_eq!(project.read("starts").unwrap(), "x\n");
    terminal.wait_until("rest", |screen| !screen.screen().contains("esc "));
    terminal.press("/clear\r").press("three\r").wait_for("Answer 3.");
    assert_eq!(project.read("starts").unwrap(), "x\nx\n");
}

#[test]
fn a_projects_hooks_run_only_while_trusted_and_add_to_the_users() {
    let (project, server) = (hooked(&[("prompt", "command: echo x >> mine")]), agreeable());
    let run = || neo(&project, &server).finish(["run", "--mode", "trusted", "go"]).success();
    project.write("neo.yaml", config(&[("prompt", "command: touch m")]));
    assert_eq!(run().stderr.matches("skipped hooks").count(), 1);
    assert_eq!(project.read("m"), None);

    offline(&project).finish(["trust"]).success();
    assert_eq!(run().stderr, "");
    assert!(project.read("m").is_some());

    project.write("neo.yaml", config(&[("prompt", "command: touch n")]));
    assert_has(&run().stderr, "has changed since you trusted it");
    assert_eq!(project.read("n"), None);

    project.write("neo.yaml", "features:\n  hooks: false\n");
    run();
    assert_eq!(project.read("mine").unwrap(), "x\n".repeat(4));
}

#[test]
fn a_hook_that_could_never_do_its_job_stops_neo() {
    let server = agreeable();
    let complaints = [
        ("beforeTool", "command: x"),
        ("before_tool", "matcher: bash, command: x"),
        ("before_tool", "match: Write, command: x"),
        ("before_tool", "match: bash"),
        ("before_tool", "command: ' '"),
        ("stop", "match: bash, command: x"),
        ("stop", "command: x, timeout: 0"),
    ]
    .map(|hook| {
        let project = hooked(&[hook]);
        neo(&project, &server).finish(["run", "go"]).transcript(&project)
    });
    assert!(server.requests().is_empty());
    insta::assert_snapshot!(complaints.concat(), @"
    exit 1
    error: bad config in ~/.neo/config.yaml: hooks: unknown field `beforeTool`, expected one of `session_start`, `prompt`, `before_tool`, `after_tool`, `stop` at line 2 column 3
    exit 1
    error: bad config in ~/.neo/config.yaml: hooks.before_tool[0]: unknown field `matcher`, expected one of `match`, `command`, `timeout` at line 2 column 19
    exit 1
    error: a hook matches `write`, which is no tool; the tools are: read_file, write_file, edit_file, grep, glob, bash, web_fetch, mcp, agent, workflow
    exit 1
    error: bad config in ~/.neo/config.yaml: hooks.before_tool[0]: missing field `command` at line 2 column 17
    exit 1
    error: bad config in ~/.neo/config.yaml: hooks.before_tool[0]: a hook's `command` is empty at line 2 column 17
    exit 1
    error: bad config in ~/.neo/config.yaml: hooks: `match` picks tools, so only before_tool and after_tool take it at line 2 column 3
    exit 1
    error: bad config in ~/.neo/config.yaml: hooks.stop[0].timeout: invalid value: integer `0`, expected a nonzero u32 at line 2 column 33
    ");
}
