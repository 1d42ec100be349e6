//! What `neo run` does, prints and exits with.

use insta::{assert_json_snapshot, assert_snapshot};
use neo_core::{Stop, Usage};
use neo_testkit::{Action, MockServer, Project, Reply, call, say, think};
use serde_json::{Value, json};

use crate::agreeable;
use crate::common::*;

#[test]
fn it_fixes_a_failing_test_over_each_protocol() {
    for provider in ["anthropic", "openai", "llamacpp", "google"] {
        let project = Project::repository();
        project
            .write("add.sh", "echo $(($1 - $2))\n")
            .write("test.sh", "[ $(sh add.sh 2 3) = 5 ] && echo passed\n");
        let run_tests = || call("bash", json!({"command": "sh test.sh"}));
        let server = MockServer::new([
            vec![think("Reproduce it."), run_tests(), call("grep", json!({"pattern": "echo \\$"}))],
            vec![say("Reading."), call("read_file", json!({"path": "add.sh"}))],
            vec![
                call(
                    "edit_file",
                    json!({"path": "add.sh", "old_string": " - ", "new_string": " + "}),
                ),
                run_tests(),
            ],
            vec![say("Fixed the sign.")],
        ]);
        let version = if matches!(provider, "openai" | "llamacpp") { "/v1" } else { "" };
        let config = format!(
            "providers: {{{provider}: {{base_url: '{}{version}', api_key_env: K}}}}",
            server.url()
        );
        project.write_home(".neo/config.yaml", config);

        let args = ["run", "--provider", provider, "--model", "m", "fix the failing test"];
        let finished = offline(&project).env("K", KEY).finish(args).success();
        assert_eq!(
            (finished.stdout.as_str(), finished.stderr.as_str()),
            ("Fixed the sign.\n", ""),
            "{provider}"
        );
        assert!(server.requests()[3].tool_results().last().unwrap().contains("passed"));
        assert!(!project.home.join(".neo/sessions").exists());
        server.assert_prefixes();
    }
}

#[test]
fn json_reports_the_last_answer_and_what_it_took() {
    let project = Project::repository();
    let server = MockServer::new([
        vec![
            say("Looking."),
            call("read_file", json!({"path": "gone"})),
            call("bash", json!({"command": "rm x"})),
        ],
        vec![say("Nothing there.")],
    ]);
    let finished =
        neo(&project, &server).finish(["run", "--json", "--mode", "ask", "look"]).success();
    assert_json_snapshot!(finished.json(), {".elapsed_ms" => 0, ".cost_usd" => "[cost]", ".usage.input_tokens" => "[tokens]"}, @r#"
    {
      "ok": true,
      "elapsed_ms": 0,
      "provider": "anthropic",
      "model": "claude-opus-5-6",
      "tool_calls": 2,
      "tool_errors": 2,
      "final": "Nothing there.",
      "requests": 2,
      "usage": {
        "input_tokens": "[tokens]",
        "output_tokens": 20,
        "cache_creation_tokens": 0,
        "cache_read_tokens": 0
      },
      "cost_usd": "[cost]",
      "denied": [
        {
          "tool": "bash",
          "subject": "rm x",
          "reason": "Denied: this needs approval, and nobody is here to ask. The user can allow it with --allow 'bash(rm x)'."
        }
      ]
    }
    "#);
    assert!(finished.stderr.starts_with("denied: run rm x: "), "{finished:?}");
}

#[test]
fn every_line_of_stream_json_is_json_and_the_last_is_the_result() {
    let project = Project::repository();
    project.write("neo.yaml", "modle: x");
    let busy = Reply::error(529, "overloaded_error", "busy").header("retry-after-ms", "1");
    let server = MockServer::new([
        busy,
        vec![call("glob", json!({"pattern": "*"}))].into(),
        vec![say("ok")].into(),
    ]);
    let finished =
        neo(&project, &server).finish(["run", "--stream-json", "--save", "go"]).success();

    let lines: Vec<Value> =
        finished.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        ["retry", "call_finished", "text"]
            .iter()
            .all(|kind| lines.iter().any(|line| line["type"] == *kind))
    );
    let last = lines.last().unwrap();
    assert_eq!(
        (&last["type"], &last["ok"], &last["requests"]),
        (&json!("result"), &json!(true), &json!(2))
    );
    assert!(last["session_id"].is_string() && last["usage"].is_object());
}

#[test]
fn a_run_that_did_not_finish_exits_1_and_says_why() {
    let project = Project::repository();
    let glob = || vec![call("glob", json!({"pattern": "*"}))];
    let overloaded = || Reply::error(529, "overloaded_error", "busy").header("retry-after-ms", "1");
    let cases: Vec<(&[&str], Vec<Reply>)> = vec![
        (&[], vec![Reply::error(401, "authentication_error", &format!("bad key {KEY}"))]),
        (&[], (0..5).map(|_| overloaded()).collect()),
        (&[], vec![vec![say("Half an ans"), Action::Stop(Stop::OutputLimit)].into()]),
        (&[], vec![vec![Action::Stop(Stop::Refused("not that".into()))].into()]),
        (&[], vec![vec![].into()]),
        (
            &["--mode", "readonly"],
            vec![vec![call("bash", json!({"command": "true"}))].into(), vec![].into()],
        ),
        (&["--max-turns", "2"], vec![glob().into(), glob().into()]),
        (
            &["--max-cost", "0.00001"],
            vec![
                [vec![Action::Usage(Usage { input_tokens: 1_000, ..Usage::default() })], glob()]
                    .concat()
                    .into(),
            ],
        ),
        (&["--max-cost", "1", "--model", "unpriced"], vec![glob().into()]),
    ];
    let transcripts = cases.into_iter().map(|(args, replies)| {
        neo(&project, &MockServer::new(replies))
            .args(args)
            .finish(["run", "go"])
            .transcript(&project)
    });
    assert_snapshot!(transcripts.collect::<String>(), @"
    exit 1
    error: Anthropic: bad key [REDACTED] (401). Check ANTHROPIC_API_KEY, or run `neo login anthropic`.
    exit 1
    busy (529); retry 1 of 4 in 0.0s
    busy (529); retry 2 of 4 in 0.0s
    busy (529); retry 3 of 4 in 0.0s
    busy (529); retry 4 of 4 in 0.0s
    error: Anthropic: busy (529). Try again later, or use another model.
    exit 1
    Half an ans
    error: the reply hit the model's output limit; ask it to continue
    exit 1
    error: the model declined: not that
    exit 1
    error: the model stopped without doing or saying anything
    exit 1
    denied: run true: Denied in readonly mode. The user can change that with /permissions or --mode.
    error: the model stopped without an answer after a call was denied
    exit 1
    error: stopped unfinished: the turn reached its limit of 2 requests
    exit 1
    error: stopped unfinished: the turn has cost $0.0040; its limit is $0.00001
    exit 1
    error: stopped unfinished: this model's cost is unknown, so the limit of $1 cannot be kept; remove the limit or give the model a price
    ");
}

#[test]
fn a_timeout_ends_a_stalled_reply() {
    let server = MockServer::new([vec![Action::Stall]]);
    let finished =
        neo(&Project::plain(), &server).finish(["run", "--json", "--timeout", "300ms", "go"]);
    assert_eq!(finished.code, 1);
    assert_eq!(finished.json()["error"], "timed out after 300ms; raise --timeout, or set it to 0");
}

#[test]
fn a_dead_server_gives_one_clear_error() {
    let project = Project::plain();
    project.write_home(".neo/config.yaml", "providers: {anthropic: {retries: 0}}");
    // Bound but not listening: it refuses, and no other test can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let finished = offline(&project)
        .env("ANTHROPIC_API_KEY", KEY)
        .env("ANTHROPIC_BASE_URL", &url)
        .finish(["run", "go"]);
    assert_eq!((finished.code, finished.stderr.lines().count()), (1, 1));
    assert!(finished.stderr.contains(&url), "{finished:?}");
}

#[test]
fn the_first_request_holds_the_surroundings_and_the_projects_instructions() {
    let (project, server) = (Project::repository(), agreeable());
    project.write("AGENTS.md", "Use tabs.").write("web/CLAUDE.md", "Use pnpm.");
    neo(&project, &server).current_dir(project.root.join("web")).finish(["run", "go"]).success();
    project.write("neo.yaml", "features: {agents_file: false, prompt_caching: false}");
    neo(&project, &server).finish(["run", "go"]).success();

    let [with, without] = &server.requests()[..] else { panic!("expected two requests") };
    let expected =
        ["Use tabs.", "Use pnpm.", "shop/web\\nProject root:", "Date: 20", "cache_control"];
    assert!(expected.iter().all(|text| with.body.to_string().contains(text)), "{}", with.system());
    assert!(!without.contains("Use tabs.") && !without.body.to_string().contains("cache_control"));
}

#[test]
fn a_key_that_a_tool_comes_across_reaches_neither_the_model_nor_the_output() {
    let project = Project::repository();
    let stored = "sk-stored-0123456789abcdef";
    project.write("keys.txt", format!("{KEY} {stored}"));
    project.write_home(".neo/auth.json", json!({"openai": {"api_key": stored}}).to_string());
    let server = MockServer::new([
        vec![call("bash", json!({"command": "cat keys.txt; env; sleep 0.3"}))],
        vec![say("ok")],
    ]);
    let finished = neo(&project, &server)
        .finish(["run", "--stream-json", "--mode", "trusted", "go"])
        .success();
    for text in [finished.stdout, server.requests()[1].body.to_string()] {
        assert!(
            text.contains("[REDACTED] [REDACTED]")
                && !text.contains(KEY)
                && !text.contains("ANTHROPIC_API_KEY")
        );
    }
}

#[test]
fn five_like_failures_end_a_run() {
    let server = MockServer::answering(|_, _| vec![call("read_file", json!({}))]);
    let finished = neo(&Project::plain(), &server).finish(["run", "go"]);
    assert_eq!((finished.code, server.requests().len()), (1, 5));
    assert!(finished.stderr.contains("failed 5 times in a row"), "{finished:?}");
}
