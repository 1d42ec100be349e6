use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use neo_core::{Command, Event, ToolStatus};
use neo_testkit::Project;
use serde_json::json;

use crate::harness::{Bench, eventually, is_alive, log_in, logs};

#[tokio::test]
async fn each_way_of_ending_reads_differently() {
    let mut bench = Bench::new();
    for (command, status, text) in [
        ("true", ToolStatus::Ok, "[exit 0, no output]"),
        ("echo out; echo err >&2; printf end", ToolStatus::Ok, "out\nerr\nend\n"),
        ("echo why; exit 3", ToolStatus::Failed, "why\n[exit 3]"),
        ("kill -9 $$", ToolStatus::Failed, "[killed by signal 9]"),
    ] {
        let result = bench.bash(command).await;
        assert_eq!((result.status, result.text.as_str()), (status, text));
    }
    assert!(!logs(&bench.project).exists());
}

#[tokio::test]
async fn nothing_waits_for_a_person() {
    let mut bench = Bench::with(Project::repository(), ".", |agent| agent);
    assert!(!bench.bash("cat").await.is_error());
    assert!(bench.bash("read x").await.is_error());
    assert!(bench.bash("cat /dev/tty").await.is_error());
    let commit = bench.bash("git commit --allow-empty").await;
    assert!(commit.text.contains("empty commit message"), "{}", commit.text);
    assert!(
        bench
            .bash("git commit -q --allow-empty -m first && git -p log")
            .await
            .text
            .contains("first")
    );
    let environment = bench.bash("env").await.text;
    assert!(environment.contains("\nPAGER=cat\n") && !environment.contains("dummy-key"));
}

#[tokio::test]
async fn a_rebase_opens_no_configured_editor_but_runs_the_one_that_the_command_names() {
    let mut bench = Bench::with(Project::repository(), ".", |agent| agent);
    bench.project.git(["commit", "--quiet", "--allow-empty", "-m", "First"]);
    bench.project.git(["config", "sequence.editor", "touch opened"]);
    for line in [
        "git rebase -i --root",
        "git -c sequence.editor='touch by-flag' rebase -i --root",
        "GIT_SEQUENCE_EDITOR='touch by-variable' git rebase -i --root",
    ] {
        bench.ok("bash", json!({ "command": line })).await;
    }
    let marks = ["opened", "by-flag", "by-variable"].map(|name| bench.path(name).exists());
    assert_eq!(marks, [false, true, true]);
}

#[tokio::test]
async fn a_timeout_ends_the_whole_group_even_if_it_resists() {
    let mut bench = Bench::new();
    let command = "trap '' TERM; echo partial; sh -c 'echo $$ >pid; exec sleep 300' | cat";
    let result = bench.call("bash", json!({"command": command, "timeout": 1})).await;
    assert_eq!(result.text, "partial\n[timed out after 1s; raise timeout, or set background]");
    let pid = bench.pid_in("pid").await;
    eventually(|| !is_alive(pid)).await;
}

#[tokio::test]
async fn output_shows_live_and_survives_a_cancel() {
    let mut bench = Bench::new();
    bench.begin("bash", json!({"command": "sleep 300 & echo $! >pid; echo partial; wait"}));
    let shown = bench.until(|event| match event {
        Event::CallOutput { text, .. } => Some(text.clone()),
        _ => None,
    });
    assert_eq!(shown.await, "partial\n");
    bench.client.send(Command::Cancel);
    let result = bench.result().await;
    assert_eq!(
        (result.status, result.text.as_str()),
        (ToolStatus::Cancelled, "partial\n[cancelled by the user]")
    );
    let pid = bench.pid_in("pid").await;
    eventually(|| !is_alive(pid)).await;
}

#[tokio::test]
async fn long_output_is_saved_privately_for_the_other_tools() {
    let mut bench = Bench::new();
    let text = bench.bash("seq 20000").await.text;
    let log = log_in(&text);
    let line = bench.ok("read_file", json!({"path": log, "offset": 12345, "limit": 1})).await;
    assert!(line.starts_with("12345\n"));
    assert!(
        bench.ok("grep", json!({"pattern": "^777$", "path": log})).await.ends_with("777:777\n")
    );
    assert!(
        bench.fails("write_file", json!({"path": log, "content": ""})).await.contains("outside")
    );
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(log.as_ref()), mode(Path::new(log).parent().unwrap())), (0o600, 0o700));
    bench.client.close().await;
    assert_eq!(fs::read_dir(logs(&bench.project)).unwrap().count(), 0);
}

#[tokio::test]
async fn only_abandoned_log_folders_are_swept() {
    let mut bench = Bench::new();
    let [abandoned, in_use, foreign] = ["logs-1", "logs-2", "other"].map(|name| {
        let path = logs(&bench.project).join(name);
        fs::create_dir_all(&path).unwrap();
        fs::File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        path
    });
    let lock = fs::File::open(&in_use).unwrap();
    lock.lock().unwrap();
    bench.bash("seq 20000").await;
    assert_eq!([abandoned.exists(), in_use.exists(), foreign.exists()], [false, true, true]);
}

#[tokio::test]
async fn a_flood_is_bounded_in_the_result_on_screen_and_on_disk() {
    let mut bench = Bench::new();
    let flood = format!("yes {} | head -c 20000000", "x".repeat(99));
    let text =
        bench.bash(&format!("echo first; {flood}; seq 150000 >&2; echo last; exit 7")).await.text;
    assert!(text.starts_with("first\n") && text.len() < 6000);
    assert!(
        text.contains("\nlast\n[Shortened from 350002 lines, 20938906 bytes.")
            && text.ends_with("[exit 7]")
    );
    let log = fs::read_to_string(log_in(&text)).unwrap();
    assert!(log.starts_with("first\n") && log.ends_with("\nlast\n") && log.len() < 17 << 20);
    let is_long =
        |event: &Event| matches!(event, Event::CallOutput { text, .. } if text.len() > 20_000);
    assert!(!bench.events.iter().any(is_long));
}

#[tokio::test]
async fn a_command_gets_two_minutes_unless_it_asks_and_an_hour_at_most() {
    for (asked, given) in [(None, 120), (Some(0), 120), (Some(u64::MAX), 3600)] {
        let mut bench = Bench::new();
        bench.begin("bash", json!({"command": "echo $$ > pid; exec sleep 9000", "timeout": asked}));
        bench.pid_in("pid").await;
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(given)).await;
        tokio::time::resume();
        let text = bench.result().await.text;
        assert!(text.contains(&format!("timed out after {given}s")), "{text}");
    }
}

#[tokio::test]
async fn only_the_latest_32_logs_are_kept() {
    let mut bench = Bench::new();
    let mut paths = Vec::new();
    for _ in 0..33 {
        paths.push(log_in(&bench.bash("printf %33000d 1").await.text).to_owned());
    }
    assert_eq!([0, 1].map(|index| Path::new(&paths[index]).exists()), [false, true]);
}
