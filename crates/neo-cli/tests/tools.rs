//! The tools, used through `neo run`.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod common;

use common::{Finish, neo};
use neo_testkit::terminal::Terminal;
use neo_testkit::{MockServer, Project, call, say};
use serde_json::json;

#[test]
fn a_model_finds_and_fixes_a_failing_check() {
    let project = Project::repository();
    project.write("tax.sh", "tax() {\n\techo 7\n}\n").write(
        "check.sh",
        ". ./tax.sh; seq 9000; [ $(tax) = 8 ] && exit; echo \"error: tax is $(tax)\"; seq 9000; exit 1",
    );
    let check = || call("bash", json!({"command": "sh check.sh >&2"}));
    let fix = json!({"path": "tax.sh", "old_string": "    echo 7", "new_string": "    echo 8"});
    let server = MockServer::new([
        vec![check(), call("grep", json!({"pattern": r"tax\(\)"}))],
        vec![call("read_file", json!({"path": "tax.sh"})), call("edit_file", fix), check()],
        vec![say("Fixed.")],
    ]);
    neo(&project, &server).finish(["run", "--mode", "trusted", "fix the check"]).success();

    let results = server.requests()[2].tool_results();
    assert!(results[0].contains("\nerror: tax is 7\n") && results[0].ends_with("[exit 1]"));
    assert!(results[0].len() < 6000);
    assert_eq!(results[1..3], ["tax.sh\n1:tax() {\n", "tax() {\n\techo 7\n}\n"]);
    assert!(!results[4].contains("[exit"));
    assert_eq!(project.read("tax.sh").unwrap(), "tax() {\n\techo 8\n}\n");
}

#[test]
fn jobs_and_their_logs_end_with_the_run() {
    let project = Project::repository();
    let job = "trap 'touch stopped; exit' TERM; echo serving; touch ready; sleep 300 & wait";
    let server = MockServer::answering(move |index, request| match index {
        0 => vec![
            call("bash", json!({"command": job, "background": true})),
            call("bash", json!({"command": "until [ -e ready ]; do sleep 0.01; done"})),
        ],
        1 => {
            let handle = request.tool_results().remove(0);
            let log = handle.split(' ').find(|word| word.ends_with(".log")).unwrap();
            vec![call("read_file", json!({ "path": log }))]
        }
        _ => vec![say("It runs.")],
    });
    neo(&project, &server).finish(["run", "--mode", "trusted", "serve"]).success();

    let results = server.requests()[2].tool_results();
    assert_eq!(results[2], "serving\n");
    assert!(project.read("stopped").is_some());
    let log = results[0].split(' ').find(|word| word.ends_with(".log")).unwrap();
    assert!(!std::path::Path::new(log).parent().unwrap().exists());
}

#[test]
fn no_command_can_reach_the_users_terminal() {
    let project = Project::repository();
    let line = "cat; read x || echo no input; cat /dev/tty || echo no terminal";
    for mode in
        ["trusted", "auto"].iter().take(1 + usize::from(neo_sandbox::Sandbox::is_available()))
    {
        let call = call("bash", json!({ "command": line }));
        let server = MockServer::new([vec![call], vec![say("Done.")]]);
        let mut command = neo(&project, &server);
        let mut terminal = Terminal::spawn(command.args(["run", "--mode", mode, "go"]), 80, 24);
        assert_eq!(terminal.wait_for_exit(), 0);
        let result = server.requests()[1].tool_results().remove(0);
        assert!(result.starts_with("no input\n") && result.ends_with("no terminal\n"), "{result}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn memory_stays_flat_through_a_flood_and_a_huge_line() {
    const BYTES: u64 = 64 << 20;
    let project = Project::plain();
    project.write("big.log", "an entry\n".repeat(3000));
    let log = std::fs::File::options().write(true).open(project.root.join("big.log")).unwrap();
    log.set_len(2 * BYTES).unwrap();
    let bash = |line: &str| vec![call("bash", json!({ "command": line }))];
    let peak = || bash("awk '/VmHWM/ { printf $2 }' /proc/$PPID/status");
    let server = MockServer::new([
        peak(),
        bash(&format!("head -c {BYTES} /dev/zero | tr '\\0' x")),
        vec![call("read_file", json!({"path": "big.log", "offset": 3001}))],
        peak(),
        vec![say("Done.")],
    ]);
    neo(&project, &server).finish(["run", "--mode", "trusted", "go"]).success();
    let results = server.requests()[4].tool_results();
    assert!(results[1].contains("[Shortened from") && results[2].contains("Line 3001 is cut"));
    let bytes = |result: &str| 1024 * result.trim().parse::<u64>().unwrap();
    assert!(bytes(&results[3]) - bytes(&results[0]) < BYTES / 2, "{} {}", results[0], results[3]);
}

#[test]
fn a_command_keeps_the_settings_for_git_that_neo_was_started_with() {
    let project = Project::repository();
    let line = "git config shop.name; git config sequence.editor";
    let server =
        MockServer::new([vec![call("bash", json!({ "command": line }))], vec![say("Ok.")]]);
    let mut command = neo(&project, &server);
    command.env("GIT_CONFIG_PARAMETERS", "'shop.name=Tea' 'sequence.editor=vi'");
    command.finish(["run", "--mode", "trusted", "go"]).success();
    assert_eq!(server.requests()[1].tool_results(), ["Tea\ntrue\n"]);
}
