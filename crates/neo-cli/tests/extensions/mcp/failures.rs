use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use neo_testkit::{HttpResponse, HttpServer};

use super::*;

fn mute() -> Fake {
    Fake::named(&[]).but(|_, _| Some(Step::Hang))
}

fn is_running(pid: &str) -> bool {
    let listed = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output();
    listed.unwrap().stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

#[test]
fn a_chat_works_while_a_server_never_answers() {
    let fake = mute();
    let mut server = fake.program("");
    server["start_seconds"] = 3600.into();
    let (project, model) = (project_with(json!({ "mute": server })), agreeable());
    let mut terminal = chat(&project, &model, &[]);
    wait_until(|| fake.count("initialize") == 1);
    terminal.wait_for("1 MCP server").press("hello\r").wait_for("Answer 1.");
    terminal.press("/mcp show mute\r").wait_for("starting");
    assert_eq!(terminal.press("\x04\x04").wait_for_exit(), 0);
}

#[test]
fn a_server_that_cannot_start_fails_with_its_last_words_and_alone() {
    let mut mute = mute().program("echo 'waiting for the database' >&2");
    mute["start_seconds"] = 2.into();
    let endless = Fake::named(&[]).but(|subject, _| {
        (subject == "tools/list").then(|| {
            Step::Answer(json!({ "tools": vec![tool("again", ""); 999], "nextCursor": "0" }))
        })
    });
    let project = project_with(json!({
        "crash": { "command": "sh", "args": ["-c", "read line; seq 30 >&2; exit 3"] },
        "endless": endless.program(""),
        "good": Fake::named(&["works"]).program(""),
        "missing": { "command": "no-such-program --stdio" },
        "mute": mute,
    }));
    let found = results(&project, &[], vec![search("crash endless good missing mute")]);
    insta::assert_snapshot!(found[0], @"
    good/works()
    [crash failed: it closed the connection (exit 3). Its error output ended with:
      21
      22
      23
      24
      25
      26
      27
      28
      29
      30]
    [endless failed: it lists more than 10000 tools or 1000 pages of them]
    [missing failed: cannot start `no-such-program --stdio`: no-such-program --stdio is not on PATH; arguments belong in `args`]
    [mute failed: it was not ready after 2s, its `start_seconds`. Its error output ended with:
      waiting for the database]
    ");
}

#[test]
fn a_list_of_tools_has_a_limit_across_its_pages() {
    let bloated = Fake::named(&[]).but(|subject, _| {
        let page = || json!({ "tools": [tool("big", &"x".repeat(6 << 20))], "nextCursor": "0" });
        (subject == "tools/list").then(|| Step::Answer(page()))
    });
    let project = project_with(json!({ "bloated": bloated.program("") }));
    assert_has(&offline(&project).finish(["mcp", "list"]).stderr, "larger than 16 MiB");
}

#[test]
fn a_flood_on_stderr_and_a_banner_on_stdout_reach_no_screen() {
    let noise = "echo 'NOISE v1 is listening'; yes NOISE | head -c 1000000 >&2";
    let project = project_with(json!({ "loud": Fake::named(&["hi"]).program(noise) }));
    let model = calling(vec![invoke("loud/hi", json!({}))]);
    let mut terminal = chat(&project, &model, &TRUSTED);
    terminal.press("go\r").wait_for("Done.");
    assert_eq!(last(&model).tool_results(), ["hi got {}"]);
    assert!(!terminal.emulator().received().contains("NOISE"));
}

#[test]
fn a_call_that_kills_or_hangs_its_server_fails_and_is_not_repeated() {
    let fake = Fake::named(&["die", "hang", "ok"]).but(|subject, _| match subject {
        "die" => Some(Step::Die),
        "hang" => Some(Step::Hang),
        _ => None,
    });
    let mut impatient = fake.program("");
    impatient["call_seconds"] = 1.into();
    let frail = fake.program("echo 'low on memory' >&2");
    let project = project_with(json!({ "frail": frail, "slow": impatient }));
    let calls = ["slow/hang", "frail/die", "frail/ok"].map(|name| invoke(name, json!({})));
    insta::assert_snapshot!(results(&project, &TRUSTED, calls.into()).join("\n----\n"), @"
    The call may or may not have taken effect, and was not repeated. The server slow gave no result: 1s passed, its `call_seconds`
    ----
    The call may or may not have taken effect, and was not repeated. The server frail gave no result: it closed the connection (exit 0). Its error output ended with:
      low on memory
    ----
    ok got {}
    ");
    assert_eq!([fake.count("tools/call"), fake.count("initialize")], [3, 3]);
    wait_until(|| fake.count("notifications/cancelled") == 1);
}

#[test]
fn an_http_server_that_breaks_off_a_call_is_connected_anew() {
    let fake = Fake::named(&["cut", "forgotten", "busy", "huge", "ok"]);
    let served = fake.clone();
    let site = HttpServer::new(move |request| {
        let answer = served.answer_http(&request);
        let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        match message["params"]["name"].as_str() {
            Some("cut") => HttpResponse::new(200, "id: 1\ndata:\n\n")
                .header("content-type", "text/event-stream"),
            Some("forgotten") => HttpResponse::new(400, "no such session"),
            Some("busy") => HttpResponse::new(429, ""),
            Some("huge") => HttpResponse::new(200, vec![b' '; 17 << 20])
                .header("content-type", "application/json"),
            _ if request.method == "GET" => HttpResponse::new(503, ""),
            _ => answer,
        }
    });
    let project = project_with(json!({ "s": { "url": site.url(), "call_seconds": 60 } }));
    let calls =
        ["s/cut", "s/forgotten", "s/huge", "s/busy", "s/ok"].map(|name| invoke(name, json!({})));
    insta::assert_snapshot!(results(&project, &TRUSTED, calls.into()).join("\n"), @"
    The call may or may not have taken effect, and was not repeated. The server s gave no result: it closed the connection
    The call may or may not have taken effect, and was not repeated. The server s gave no result: it answered HTTP 400 Bad Request: no such session
    The call may or may not have taken effect, and was not repeated. The server s gave no result: HTTP response body exceeded the maximum size of 16777216 bytes
    The call may or may not have taken effect, and was not repeated. The server s gave no result: it is getting too many requests
    ok got {}
    ");
    assert_eq!([fake.count("tools/call"), fake.count("initialize")], [5, 4]);
}

#[test]
fn escape_cancels_a_call_at_the_server_too() {
    let fake = Fake::named(&["hang"]).but(|subject, _| (subject == "hang").then_some(Step::Hang));
    let project = project_with(json!({ "s": fake.program("") }));
    let model = calling(vec![invoke("s/hang", json!({}))]);
    let mut terminal = chat(&project, &model, &TRUSTED);
    terminal.press("go\r");
    wait_until(|| fake.count("tools/call") == 1);
    terminal.press("\x1b");
    wait_until(|| fake.count("notifications/cancelled") == 1);
}

#[test]
fn nothing_of_a_wrapped_server_outlives_neo() {
    let wrapper = "trap '' TERM HUP; sleep 600 & echo $! > helper; echo $$ > wrapper";
    let project = project_with(json!({ "s": Fake::named(&["hi"]).program(wrapper) }));
    let pids = || ["helper", "wrapper"].map(|name| project.read(name).unwrap());
    assert_eq!(results(&project, &[], vec![search("s")]), ["s/hi()"]);
    wait_until(|| !pids().iter().any(|pid| is_running(pid)));

    let signals: &[_] = if cfg!(target_os = "linux") { &["TERM", "KILL"] } else { &["TERM"] };
    for signal in signals {
        let model = calling(vec![search("s")]);
        let mut terminal = chat(&project, &model, &[]);
        terminal.press("go\r").wait_for("Done.");
        assert!(pids().iter().all(|pid| is_running(pid)));
        terminal.signal(signal).wait_for_exit();
        wait_until(|| !pids().iter().any(|pid| is_running(pid)));
    }
}

#[test]
fn slash_mcp_shows_a_failure_and_reconnects() {
    let is_mended = AtomicBool::new(false);
    let fake = Fake::named(&["query", "explain"])
        .but(move |_, _| (!is_mended.swap(true, SeqCst)).then_some(Step::Die));
    let project = project_with(json!({ "db": fake.program("echo 'no licence' >&2") }));
    let model = agreeable();
    let mut terminal = chat(&project, &model, &[]);
    terminal.wait_for("MCP server db failed").wait_for("no licence");
    terminal.press("/mcp\r").wait_for("r reconnect").press("r");
    terminal.wait_for("MCP server db is ready, 2 tools");
    terminal.press("/mcp show db\r").wait_for("query, explain");
    terminal.press("/mcp reconnect db\r");
    wait_until(|| fake.count("initialize") == 3);
}
