use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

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
    insta::assert_snapshot!(found[0], @"");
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
    insta::assert_snapshot!(results(&project, &TRUSTED, calls.into()).join("\n----\n"), @"");
    assert_eq!([fake.count("tools/call"), fake.count("initialize")], [3, 3]);
    wait_until(|| fake.count("notifications/cancelled") == 1);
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
