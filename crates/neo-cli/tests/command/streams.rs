//! Pipes, terminals and signals around `neo run`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};

use neo_testkit::terminal::{Terminal, poll};
use neo_testkit::{MockServer, Project, call, say};
use serde_json::json;

use crate::agreeable;
use crate::common::*;

fn piped(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn finish(child: Child) -> Finished {
    child.wait_with_output().unwrap().into()
}

#[test]
fn piped_input_goes_before_the_arguments() {
    let (project, server) = (Project::plain(), agreeable());
    for args in [&["run"][..], &["run", "then", "this"]] {
        let mut child = piped(neo(&project, &server).args(args));
        child.stdin.take().unwrap().write_all("\u{feff}first\n".as_bytes()).unwrap();
        finish(child).success();
    }
    let prompts: Vec<_> =
        server.requests().iter().flat_map(|request| request.user_texts()).collect();
    assert_eq!(prompts, ["first", "first then this"]);
}

#[test]
fn a_silent_pipe_is_named_and_late_input_is_used() {
    let (project, server) = (Project::plain(), agreeable());
    let mut child = piped(neo(&project, &server).args(["run", "go"]));
    let mut hint = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut hint).unwrap();
    assert!(hint.contains("--no-stdin"), "{hint}");
    child.stdin.take().unwrap().write_all(b"late").unwrap();
    finish(child).success();
    assert_eq!(server.requests()[0].user_texts(), ["late go"]);
}

#[test]
fn a_pipe_that_stays_open_yields_to_the_timeout_and_to_no_stdin() {
    let (project, server) = (Project::plain(), agreeable());
    for (flag, code) in [("--timeout=200ms", 1), ("--no-stdin", 0)] {
        let mut child = piped(neo(&project, &server).args(["run", flag, "go"]));
        let _held_open = child.stdin.take();
        assert_eq!(finish(child).code, code);
    }
}

#[test]
fn endless_input_is_refused() {
    let (project, server) = (Project::plain(), agreeable());
    let mut child = piped(neo(&project, &server).arg("run"));
    let mut stdin = child.stdin.take().unwrap();
    while stdin.write_all(&[b'y'; 1 << 16]).is_ok() {}
    assert!(finish(child).stderr.contains("larger than 16 MiB"));
}

#[test]
fn a_long_answer_arrives_whole_and_a_reader_may_leave_early() {
    let project = Project::plain();
    let answer = "a line of the answer\n".repeat(50_000);
    let reply = answer.clone();
    let server = MockServer::answering(move |_, _| vec![say(&reply)]);
    assert!(neo(&project, &server).finish(["run", "go"]).success().stdout.starts_with(&answer));

    for flag in ["--no-stdin", "--stream-json"] {
        let mut child = piped(neo(&project, &server).args(["run", flag, "go"]));
        drop(child.stdin.take());
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let finished = finish(child);
        assert!(finished.stderr.is_empty() && finished.code < 2, "{finished:?}");
    }
}

#[test]
fn a_signal_stops_the_tool_and_leaves_a_session_that_resumes() {
    for (signal, code) in [("-INT", 130), ("-TERM", 143)] {
        let project = Project::repository();
        let sleep = call("bash", json!({"command": "echo $$ > pid; exec sleep 300"}));
        let server = MockServer::new([vec![sleep], vec![say("ok")]]);
        let child =
            piped(neo(&project, &server).args(["run", "--no-stdin", "--json", "--save", "go"]));
        let tool = poll(|| project.read("pid").filter(|pid| pid.ends_with('\n'))).unwrap();
        project.command("kill").finish([signal, &child.id().to_string()]).success();

        let finished = finish(child);
        assert_eq!(finished.code, code, "{finished:?}");
        assert_ne!(project.command("kill").finish(["-0", tool.trim()]).code, 0);
        let report = finished.json();
        neo(&project, &server)
            .finish(["run", "--resume", report["session_id"].as_str().unwrap(), "on"])
            .success();
    }
}

#[test]
fn progress_shows_on_a_terminal_where_the_models_text_is_inert() {
    let project = Project::repository();
    let script =
        || [vec![call("bash", json!({"command": "exit 3"}))], vec![say("done\x1b]52;c;aGk=\x07")]];
    let server = MockServer::new(script());
    let mut terminal = Terminal::spawn(neo(&project, &server).args(["run", "go"]), 80, 24);
    terminal.wait_for("✗ run exit 3 · exit 3").wait_for("done␛]52");
    assert_eq!(terminal.wait_for_exit(), 0);

    let server = MockServer::new(script());
    assert_eq!(neo(&project, &server).env("TERM", "dumb").finish(["run", "go"]).stderr, "");
}

#[test]
fn streams_that_come_non_blocking_lose_nothing_to_a_slow_peer() {
    let project = Project::plain();
    let answer = "a line of the answer\n".repeat(50_000);
    let server = MockServer::new([vec![say(&answer)]]);
    let (stdin, mut to_neo) = std::io::pipe().unwrap();
    let (mut from_neo, mut stdout) = std::io::pipe().unwrap();
    rustix::io::ioctl_fionbio(&stdin, true).unwrap();
    rustix::io::ioctl_fionbio(&stdout, true).unwrap();
    // So Neo meets an empty input and a full output.
    while stdout.write(&[b' '; 4096]).is_ok() {}
    let mut child = neo(&project, &server)
        .arg("run")
        .stdin(stdin)
        .stdout(stdout)
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();

    let mut hint = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut hint).unwrap();
    assert!(hint.contains("--no-stdin"), "{hint}");
    to_neo.write_all(b"go").unwrap();
    drop(to_neo);
    let (mut received, mut piece) = (Vec::new(), [0; 16]);
    while let length @ 1.. = from_neo.read(&mut piece).unwrap() {
        received.extend(&piece[..length]);
    }
    finish(child).success();
    assert!(received.trim_ascii() == answer.trim().as_bytes());
}

#[test]
fn a_signal_ends_a_run_whose_short_answer_finds_the_pipe_full() {
    let (project, server) = (Project::plain(), agreeable());
    let (_unread, mut stdout) = std::io::pipe().unwrap();
    rustix::io::ioctl_fionbio(&stdout, true).unwrap();
    while stdout.write(&[b' '; 4096]).is_ok() {}
    let mut run = neo(&project, &server);
    let mut child = run.args(["run", "--json", "--no-stdin", "go"]).stdout(stdout).spawn().unwrap();
    poll(|| server.responded()).unwrap();

    let status = poll(|| {
        project.command("kill").finish(["-TERM", &child.id().to_string()]);
        child.try_wait().unwrap()
    });
    child.kill().ok();
    assert_eq!(status.and(child.wait().unwrap().code()), Some(143));
}
