use std::process::Command;

use super::*;

fn is_alive(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    !matches!(state.trim_ascii().first(), None | Some(b'Z'))
}

#[test]
fn quitting_leaves_one_line_and_resuming_shows_the_conversation() {
    let (project, server) = (Project::plain(), MockServer::new([vec![say("The answer.")]]));
    let mut terminal = open(&project, &server, &["chat", "the question"]);
    quit(terminal.wait_for("The answer.").wait_for(READY));
    let text = terminal.emulator().text();
    let (_, id) =
        text.split_once("The answer.\n\nSaved · ").unwrap().1.split_once("neo resume ").unwrap();
    for args in [&["resume", id][..], &["--continue"]] {
        quit(open(&project, &server, args).wait_for("› the question\n\nThe answer."));
    }
    open(&project, &server, &["resume"])
        .wait_for("the question")
        .press("\r")
        .wait_for("\nThe answer.");
}

#[test]
fn a_terminate_signal_restores_the_terminal_and_keeps_the_draft() {
    let (project, server) = (Project::plain(), silent());
    let mut terminal = open(&project, &server, &[]);
    terminal
        .press("unsent ")
        .paste(&"line\n".repeat(20))
        .wait_for("20 lines]")
        .press("\x0f")
        .wait_for("q close");
    assert_eq!(terminal.signal("TERM").wait_for_exit(), 143);
    assert!(terminal.is_restored());
    open(&project, &server, &[]).press("\x1b[A").wait_for("› unsent [paste 1 · 20 lines]");
}

#[test]
fn suspending_restores_the_terminal_until_the_chat_is_resumed() {
    let (project, server) = (Project::plain(), silent());
    let chat = neo(&project, &server);
    let mut shell = project.command("bash");
    shell.envs(chat.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.args(["-c", "set -m; \"$0\"; echo paused; read; fg", common::NEO]);
    let mut terminal = Terminal::spawn(&shell, 80, 24);
    terminal.wait_for(READY).press("draft\x1a").wait_for("paused");
    assert!(terminal.is_restored());
    terminal.press("\r").wait_for("› draft").press(" on").wait_for("› draft on");
    quit(terminal.press("\x15"));
}

#[test]
fn closing_the_terminal_ends_neo_and_its_children_with_the_session_saved() {
    let (project, server) = (Project::plain(), MockServer::new([held()]));
    let mut terminal = open(&project, &server, &["chat", "--mode", "trusted", "the task"]);
    terminal.wait_for("│ holding").hang_up().wait_for_exit();
    let child = project.read("pid").unwrap();
    assert!(poll(|| (!is_alive(&child)).then_some(())).is_some());
    open(&project, &server, &["--continue"]).wait_for("› the task").wait_for("stopped");
}

#[test]
fn quitting_mid_turn_denies_the_question_and_saves() {
    let (project, server) = (Project::plain(), MockServer::new([bash("touch ran")]));
    let mut terminal = open(&project, &server, &["chat", "go"]);
    quit(terminal.wait_for("Run this command?"));
    assert!(terminal.emulator().text().contains("Saved · ") && project.read("ran").is_none());
}
