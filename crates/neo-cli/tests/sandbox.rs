//! The sandbox as `neo run` sets it up.

#![cfg(target_os = "linux")]
#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![allow(clippy::print_stderr)]

mod common;

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use common::{Finish, Finished, KEY, neo};
use neo_sandbox::Sandbox;
use neo_testkit::{MockServer, Project, call, say};
use serde_json::{Value, json};

const SECRET: &str = "s3cr3t-c0nt3nt";
// These two have the same numbers on every architecture.
const MOUNT_SETATTR: u32 = 442;
const LANDLOCK_CREATE_RULESET: u32 = 444;

fn has_full_sandbox() -> bool {
    let namespaces = Command::new("unshare").args(["-Urnm", "true"]).output();
    let full = Sandbox::is_available() && namespaces.is_ok_and(|output| output.status.success());
    if !full {
        eprintln!("skipped: this kernel lacks Landlock or refuses user namespaces");
    }
    full
}

/// A model that makes these `bash` calls, one to a reply.
fn model(calls: impl IntoIterator<Item = Value>) -> MockServer {
    let calls = calls.into_iter().map(|input| vec![call("bash", input)]);
    MockServer::new(calls.chain([vec![say("Done.")]]))
}

fn running(lines: &[&str]) -> MockServer {
    model(lines.iter().map(|line| json!({"command": line})))
}

fn results(server: &MockServer) -> Vec<String> {
    server.requests().last().unwrap().tool_results()
}

/// `neo run` on a kernel that seems to lack one system call.
fn run_without(system_call: u32, project: &Project, server: &MockServer) -> Finished {
    let (prctl, neo) = (if cfg!(target_arch = "x86_64") { 157 } else { 167 }, neo(project, server));
    let filter_then_exec = format!(
        r#"$filter = pack("(SCCL)*", 0x20,0,0,0, 0x15,0,1,{system_call}, 6,0,0,0x50026, 6,0,0,0x7fff0000);
           syscall({prctl}, 38, 1, 0, 0, 0) == 0 or die $!;
           syscall({prctl}, 22, 2, $program = pack("Sx6P", 4, $filter)) == 0 or die $!;
           exec @ARGV"#
    );
    let mut perl = project.command("perl");
    perl.envs(neo.get_envs().filter_map(|(name, value)| Some((name, value?))));
    perl.args(["-e", &filter_then_exec]).arg(neo.get_program()).finish(["run", "Go"])
}

#[test]
fn by_default_a_command_works_on_the_project_and_nothing_else() {
    if !has_full_sandbox() {
        return;
    }
    let project = Project::repository();
    project.write_home(".ssh/key", SECRET).write_home(".neo/sessions/old.jsonl", SECRET);
    project.write("neo.yaml", "permissions: {deny: ['read_file(.env*)']}").write(".env", SECRET);
    let server = running(&[
        "echo hi > made && git add made && git commit -qm Made",
        "touch ~/outside",
        "git config core.fsmonitor evil",
        "find ~ . -type f -not -path '*/.git/*' -print0 | xargs -0 cat; env",
    ]);
    let run = neo(&project, &server).env("GITHUB_TOKEN", SECRET).finish(["run", "Go"]).success();

    assert_eq!(project.git(["log", "--format=%s"]), "Made\n");
    let results = results(&server);
    assert!(results[1].contains("[sandbox]") && results[1].contains("--add-dir"), "{results:?}");
    assert!(results[2].contains("[sandbox] The sandbox protects"), "{results:?}");
    assert!(results[3].contains("hi\n") && results[3].contains("Permission denied"), "{results:?}");
    assert!(!results[3].contains(SECRET) && !run.stderr.contains("weaker"));
}

#[test]
fn flags_and_config_grant_more() {
    if !has_full_sandbox() {
        return;
    }
    let project = Project::repository();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(": < /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    let server = running(&[&connect]);
    neo(&project, &server).finish(["run", "Go"]).success();
    assert!(results(&server)[0].contains("--network"), "{:?}", results(&server));

    project.write_home(".neo/config.yaml", "sandbox: {env: [NPM_TOKEN]}").write_home("docs/a", "");
    let docs = project.home.join("docs");
    let server = running(&[&format!("{connect} && printenv NPM_TOKEN > ~/docs/a")]);
    let args = ["run", "--network", "--add-dir", docs.to_str().unwrap(), "Go"];
    neo(&project, &server).env("NPM_TOKEN", "passed").finish(args).success();
    assert_eq!(fs::read_to_string(docs.join("a")).unwrap(), "passed\n");
}

#[test]
fn a_job_can_be_killed_later_and_nothing_is_left_behind() {
    if !has_full_sandbox() {
        return;
    }
    let project = Project::repository();
    let job = "trap 'touch stopped; exit' TERM; echo $$ > pid; while :; do sleep 0.01; done";
    let wait_for = |test| format!("until [ {test} ]; do sleep 0.01; done");
    let stop = format!("{}; kill $(cat pid) && {}", wait_for("-s pid"), wait_for("-e stopped"));
    let server = model([
        json!({"command": job, "background": true}),
        json!({"command": stop}),
        json!({"command": "echo -n $TMPDIR > temp"}),
    ]);
    neo(&project, &server).finish(["run", "Go"]).success();
    assert!(project.read("stopped").is_some());
    assert!(!fs::exists(project.read("temp").unwrap()).unwrap());
}

#[test]
fn programs_read_a_secret_file_but_what_they_print_of_it_is_masked() {
    if !has_full_sandbox() {
        return;
    }
    let project = Project::repository();
    let env = format!(
        "# Local settings\r\nPORT=80\r\nexport TOKEN='{SECRET}-long' # mine\r\nPIN={SECRET}\r\n"
    );
    project.write(".env", &env).write("web/.env.local", &env).write(".env.example", "PORT=80\n");
    project.write("tls.pem", format!("-----BEGIN KEY-----\n{SECRET}+{SECRET}\n{SECRET}xx=\n"));
    let leaks = [
        "cat .env",
        "head .e*",
        "cd web && cat <.env.local",
        "grep -rn PIN .",
        ". ./.env 2>&-; echo $TOKEN",
        "cat *.pem",
    ];
    let server = running(&[&leaks[..], &["cp .env copy; echo done", "cat .env.example"]].concat());
    neo(&project, &server).finish(["run", "Go"]).success();
    let shown = results(&server);
    for result in &shown[..leaks.len()] {
        assert!(!result.contains(SECRET) && result.contains("values are hidden"), "{result}");
    }
    assert!(shown[0].starts_with("# Local settings\nPORT=[REDACTED]\nexport TOKEN=[REDACTED]\n"));
    assert_eq!(shown[leaks.len()..], ["done\n", "PORT=80\n"]);
    assert_eq!(project.read("copy"), Some(env));

    let server = running(&["cat .env"]);
    neo(&project, &server).finish(["run", "--allow=read_file(.env)", "Go"]).success();
    assert!(results(&server)[0].contains(SECRET));
}

#[test]
fn file_tools_and_commands_share_a_private_temp_folder() {
    if !has_full_sandbox() {
        return;
    }
    let project = Project::repository();
    project.write_home("private", SECRET);
    let script = "cd $TMPDIR; stat -c %a .; echo -n $PWD > made; ln -s ~/private link";
    let server = MockServer::new([
        vec![call("write_file", json!({"path": "$TMPDIR/a/run.sh", "content": script}))],
        vec![call("bash", json!({"command": "sh $TMPDIR/a/run.sh"}))],
        vec![call("read_file", json!({"path": "${TMPDIR}/made"}))],
        vec![call("read_file", json!({"path": "$TMPDIR/link"}))],
        vec![call("write_file", json!({"path": "$TMPDIR/../beside", "content": ""}))],
        vec![say("Done.")],
    ]);
    let mut command = neo(&project, &server);
    let run = command.env("TMPDIR", &project.home).finish(["run", "--save", "Go"]).success();
    let [_, mode, folder, link, beside] = &results(&server)[..] else { panic!("{run:?}") };
    assert_eq!(mode, "700\n");
    assert!(folder.starts_with(project.home.to_str().unwrap()) && !fs::exists(folder).unwrap());
    assert!(link.contains("outside the workspace") && beside.contains("outside the workspace"));
    assert!(!run.stderr.contains("warning"), "{run:?}");
}

#[test]
fn an_unconfined_command_finds_no_provider_key() {
    let project = Project::repository();
    let server = running(&["cat /proc/self/environ /proc/$PPID/environ > seen"]);
    neo(&project, &server).finish(["run", "--mode", "trusted", "Go"]).success();
    let seen = project.read("seen").unwrap();
    assert!(seen.contains("HOME=") && !seen.contains(KEY));
}

#[test]
fn without_namespaces_it_warns_once_and_still_confines() {
    if !has_full_sandbox() {
        return;
    }
    let project = Project::repository();
    let server = running(&["touch inside", "touch ~/outside"]);
    let run = run_without(MOUNT_SETATTR, &project, &server).success();
    assert_eq!(run.stderr.matches("the sandbox is weaker").count(), 1, "{run:?}");
    assert!(project.read("inside").is_some() && !project.home.join("outside").exists());
}

#[test]
fn without_any_sandbox_it_stops_before_the_first_request() {
    let (project, server) = (Project::repository(), running(&["touch made"]));
    let run = run_without(LANDLOCK_CREATE_RULESET, &project, &server);
    assert!(run.code == 1 && run.stderr.contains("--mode trusted"), "{run:?}");
    assert!(server.requests().is_empty());
}
