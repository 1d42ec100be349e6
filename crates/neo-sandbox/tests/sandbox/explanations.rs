//! What the model and the user are told.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use neo_core::{Call, Effect, Exit, Label, Layer, Link, Plan, Terms, ToolResult};
use neo_sandbox::Level;

use crate::rig::*;

/// Runs a line as the engine would, and returns what the model is told.
pub fn call(rig: &Rig, line: &str) -> String {
    around(rig, line, true, || match rig.run(line) {
        (Exit::Code(0), output) => ToolResult::ok(output),
        (_, output) => ToolResult::failed(output),
    })
}

fn around(rig: &Rig, line: &str, sandboxed: bool, run: impl Fn() -> ToolResult) -> String {
    let layer = rig.sandbox().clone();
    let effect =
        Effect::Run { command: line.into(), cwd: rig.policy.cwd.clone(), unsandboxed: false };
    let plan = Plan { label: Label::new("bash", line), effects: vec![effect] };
    let call = Call { id: "1".into(), name: "bash".into(), input: serde_json::Value::Null, plan };
    let mut terms = Terms::default();
    terms.sandboxed = sandboxed;
    rig.runtime.block_on(layer.before_call(&call, &Link::default()));
    let mut result = run();
    rig.runtime.block_on(layer.after_call(&call, &terms, &mut result));
    result.text
}

#[track_caller]
fn assert_tells(told: &str, words: &[&str]) {
    let note = told.split_once("[sandbox]").unwrap_or_default().1;
    assert!(words.iter().all(|word| note.contains(word)), "{told}");
}

#[test]
fn a_blocked_write_names_the_path_and_the_grants() {
    at(ALL, |rig| {
        let path = rig.project.home.join("new file").display().to_string();
        for line in
            ["touch ~/'new file'", "echo x > ~/'new file'; echo done", "mkdir '../home/new file'"]
        {
            assert_tells(&call(&rig, line), &["unsandboxed", "--add-dir", "$TMPDIR"]);
        }
        assert_tells(&call(&rig, "touch ~/'new file'"), &[&path]);
    });
}

#[test]
fn a_cause_is_read_with_the_line_above_it() {
    at(FULL, |rig| {
        let told = |folder: &str| {
            let cause = "Caused by:\n  Read-only file system (os error 30)";
            let output = format!("error: failed to create directory `{folder}`\n\n{cause}");
            around(&rig, "cargo new", true, || ToolResult::failed(&output))
        };
        assert_tells(&told("../new"), &["--add-dir"]);
        assert!(!told("inside").contains("[sandbox]"));
    });
}

#[test]
fn a_commit_that_cannot_be_signed_is_explained() {
    at(NEWEST, |rig| {
        if rig.has("mkdir ~/.ssh && ssh-keygen -q -N '' -t ed25519 -f ~/.ssh/key") {
            let sign = "git -c gpg.format=ssh -c user.signingKey=~/.ssh/key commit -S";
            let told = call(&rig, &format!("{sign} --allow-empty -m Signed"));
            assert_tells(&told, &["keys", "unsandboxed"]);
        }
    });
}

#[test]
fn hidden_and_protected_files_are_explained() {
    at(FULL, |mut rig| {
        rig.policy.unreadable = vec![".env".into()];
        rig.project.write(".env", SECRET).write_home(".ssh/key", SECRET);
        assert_tells(&call(&rig, "cat .env"), &["hides", ".env"]);
        assert_tells(&call(&rig, "cat ~/.ssh/key | wc -c"), &["hides", ".ssh/key"]);
        for line in ["git config a.b c", "touch .git/hooks/a", "mv .git old"] {
            assert_tells(&call(&rig, line), &["protects", ".git", "unsandboxed"]);
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn blocked_connections_are_explained() {
    use crate::network::{connect_tcp, connect_unix};
    at(ALL, |rig| {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let _socket = std::os::unix::net::UnixListener::bind(rig.outside("socket")).unwrap();
        let port = server.local_addr().unwrap().port();
        let python =
            || ToolResult::failed("ConnectionRefusedError: [Errno 111] Connection refused");
        assert_tells(
            &around(&rig, &format!("get localhost:{port}/a"), true, python),
            &["--network"],
        );
        assert!(!around(&rig, "get localhost:1/a", true, python).contains("[sandbox]"));
        for line in [connect_tcp(port), connect_unix("../socket")] {
            assert_tells(&call(&rig, &line), &["unsandboxed", "--network"]);
        }
    });
}

#[test]
fn a_failed_lookup_is_the_sandboxs_doing_only_when_it_blocks_the_network() {
    at(NEWEST, |mut rig| {
        let told = |rig: &Rig, sandboxed| {
            let output = "curl: (6) Could not resolve host: example.com";
            around(rig, "curl example.com", sandboxed, || ToolResult::failed(output))
        };
        assert_tells(&told(&rig, true), &["--network"]);
        assert!(!told(&rig, false).contains("[sandbox]"));
        rig.end_session();
        rig.policy.network = true;
        assert!(!told(&rig, true).contains("[sandbox]"));
    });
}

#[test]
fn ordinary_failures_are_left_alone() {
    at(ALL, |rig| {
        rig.project.write("script.sh", "true").write("locked", "");
        rig.project.write("log", "Error: Network is unreachable\n");
        rig.project.write("code.js", "  if (error.code === 'EAI_AGAIN') retry('/x: EROFS');\n");
        fs::set_permissions(rig.project.root.join("locked"), PermissionsExt::from_mode(0o0))
            .unwrap();
        let mut lines = vec![
            "./script.sh",
            "/bin/sh -c ./script.sh",
            "cat locked",
            "cat ~/.ssh/missing",
            "cat log",
            "cat code.js | head",
            "grep -r unreachable . | head",
            "echo 'git@example.com: Permission denied (publickey).'; exit 128",
            "echo 'FAILED test_auth: Permission denied'; exit 1",
            "echo 'connect 127.0.0.1:1: Connection refused'; exit 1",
            "kill 4194305",
        ];
        if !is_root() {
            lines.push("echo 'touch: /usr/new: Read-only file system, Permission denied'; exit 1");
        }
        for line in lines {
            let told = call(&rig, line);
            assert!(!told.contains("[sandbox]"), "`{line}`: {told}");
        }
    });
}

#[test]
fn the_reduced_level_names_what_it_loses() {
    at(REDUCED, |rig| {
        let Level::Reduced(notice) = rig.sandbox().level().unwrap() else { panic!() };
        assert!(notice.contains(".git/config") && notice.contains("loopback"), "{notice}");
        assert_eq!(notice.contains("signal"), !rig.has_landlock(6));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn another_agents_call_with_the_same_id_excuses_nothing() {
    at(NEWEST, |rig| {
        let told = around(&rig, "touch neo.yaml", true, || {
            assert_eq!(call(&rig, "true"), "");
            ToolResult::ok(rig.ok("touch neo.yaml"))
        });
        assert_tells(&told, &["neo.yaml.blocked"]);
        assert_eq!(rig.project.read("neo.yaml"), None);
    });
}
