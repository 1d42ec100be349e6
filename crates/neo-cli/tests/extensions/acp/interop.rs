//! With acpx, a client that we did not write. `just interop` installs it and runs these.

use std::path::Path;
use std::process::Command;

use neo_testkit::terminal::poll;
use neo_testkit::{MockServer, Project, say, think};

use super::edit;
use crate::common::{Finish, NEO};
use crate::{assert_has, bash, calling, checklist, last};

fn acpx(project: &Project, server: &MockServer) -> Command {
    let target = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target");
    let mut command = project.command(target.join("interop/node_modules/.bin/acpx"));
    command.envs(server.environment());
    command.args(["--agent", &format!("'{NEO}' acp"), "--timeout=60", "--ttl=1"]);
    command
}

#[test]
#[ignore = "needs `just interop`"]
fn acpx_shows_a_turn_and_approves_its_calls() {
    let project = Project::plain();
    project.write("a.txt", "old\n");
    let calls = [checklist(&["Rename it"]), edit("a.txt", "old", "new"), bash("echo $((6 * 7))")];
    let script = move |index, _: &_| match index {
        0 => [think("A small change.")].into_iter().chain(calls.clone()).collect(),
        _ => vec![say("All done.")],
    };
    let server = MockServer::answering(script);
    let run = acpx(&project, &server).finish(["--approve-all", "exec", "Go"]).success();
    assert_eq!(project.read("a.txt").unwrap(), "new\n");
    let shown =
        ["A small change.", "Rename it", "edit a.txt", "diff", "42", "All done.", "end_turn"];
    shown.iter().for_each(|part| assert_has(&run.stdout, part));
    assert_eq!(run.stderr, "");
}

#[test]
#[ignore = "needs `just interop`"]
fn acpx_denies_a_call() {
    let (project, server) = (Project::plain(), calling(vec![bash("touch made")]));
    acpx(&project, &server).finish(["--deny-all", "exec", "Go"]);
    assert_eq!(project.read("made"), None);
    assert_has(&last(&server).tool_results()[0], "declined");
}

#[test]
#[ignore = "needs `just interop`"]
fn acpx_keeps_a_session_across_processes() {
    let (project, server) = (Project::plain(), crate::agreeable());
    let acpx = || acpx(&project, &server);
    // acpx keeps Neo running for a second after each prompt.
    let prompt = |text| {
        let printed = acpx().finish(["prompt", text]).success().stdout;
        let status = || acpx().finish(["--format=json", "status"]).success().json();
        poll(|| (!status()["pid"].is_number()).then_some(())).unwrap();
        printed
    };
    acpx().finish(["sessions", "new"]).success();
    prompt("Remember hats");
    assert_has(&prompt("What was it?"), "Answer 2.");
    assert!(last(&server).contains("Remember hats"));
    acpx().finish(["set-mode", "readonly"]).success();
    assert_has(&acpx().finish(["sessions", "list"]).success().stdout, "Remember hats");
    acpx().finish(["sessions", "close"]).success();
}
