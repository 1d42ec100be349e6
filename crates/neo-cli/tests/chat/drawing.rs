use super::*;

#[test]
fn each_finished_line_is_written_once_and_the_scrollback_is_left_alone() {
    let lines: Vec<String> = (1..=500).map(|number| format!("line {number}.")).collect();
    let pace =
        |lines: &[String]| [say(lines.join("\n") + "\n"), Action::Pause(Duration::from_millis(3))];
    let (project, server) =
        (Project::plain(), MockServer::new([lines.chunks(5).flat_map(pace).collect::<Vec<_>>()]));
    let mut terminal = open(&project, &server, &["chat", "count"]);
    terminal.wait_for("line 500.").wait_for(READY);
    let emulator = terminal.emulator();
    assert!(
        emulator.text().contains(&format!("› count\n\n{}\n\n{READY}", lines.join("\n"))),
        "{}",
        emulator.text()
    );
    let received = emulator.received();
    assert!(lines.iter().all(|line| received.matches(&format!("{line}\r\n")).count() == 1));
    for sequence in [
        "\x1b[2J",
        "\x1b[3J",
        "\x1b[?1049h",
        "\x1b[?1000h",
        "\x1b[?1002h",
        "\x1b[?1003h",
        "\x1b[6n",
    ] {
        assert!(!received.contains(sequence), "{sequence:?}");
    }
}

#[test]
fn a_long_command_in_a_code_block_is_copied_whole() {
    let command = format!("cargo test {}end", "--flag \"a b\" ".repeat(15));
    let reply = format!("1. Run:\n   ```sh\n   {command}\n   ```\nThat is all.");
    let (project, server) = (Project::plain(), MockServer::new([vec![say(reply)]]));
    let mut terminal = open(&project, &server, &["chat", "how"]);
    assert!(
        terminal
            .wait_for("That is all.")
            .emulator()
            .text()
            .contains(&format!("\nsh\n{command}\nThat"))
    );
}

#[test]
fn escape_sequences_cannot_hide_text_or_set_the_clipboard() {
    let evil = "\x1b]52;c;aGk=\x07\x1b[8mhidden\rcover";
    let mut first = bash(&format!("cat evil; exit 1 # {evil}"));
    first.insert(0, say(evil));
    let (project, server) = (Project::plain(), MockServer::new([first, vec![say("Over.")]]));
    project.write("evil", evil);
    let mut terminal = open(&project, &server, &["chat", "go"]);
    answer(&mut terminal, "▌   cat evil; exit 1 # ␛]52;c;aGk=␇␛[8mhidden␍cover", "y");
    let received = terminal.wait_for("Over.").emulator().received();
    assert!(["\x1b]52", "\x1b[8m", "\rcover"].iter().all(|sequence| !received.contains(sequence)));
}

#[test]
fn the_live_tail_of_a_command_shows_no_key() {
    let tail = bash("cat secrets; until [ -e go ]; do sleep 0.02; done");
    let (project, server) = (Project::plain(), MockServer::new([tail]));
    project.write("secrets", format!("key={}\n", common::KEY));
    let mut terminal = open(&project, &server, &["chat", "--mode", "trusted", "go"]);
    assert!(!terminal.wait_for("│ key=[REDACTED]").emulator().received().contains(common::KEY));
}

#[cfg(target_os = "linux")]
#[test]
fn an_idle_chat_draws_nothing_writes_nothing_and_never_wakes() {
    let (project, server) = (Project::plain(), MockServer::new([vec![say("Hi.")]]));
    let mut terminal = open(&project, &server, &["chat", "hello"]);
    terminal.wait_for("Hi.").wait_for(READY);
    let activity = || {
        let threads = std::fs::read_dir(format!("/proc/{}/task", terminal.id())).unwrap().flatten();
        let states =
            threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("status")).ok());
        let switches = |state: String| {
            state.lines().filter(|line| line.contains("ctxt_switches")).collect::<String>()
        };
        (states.map(switches).collect::<Vec<_>>(), terminal.emulator().received())
    };
    // No thread was switched to at all, so none can have drawn or written.
    let quiet_spell = poll(|| {
        let before = activity();
        std::thread::sleep(Duration::from_millis(1500));
        (activity() == before).then_some(())
    });
    assert!(quiet_spell.is_some());
}

#[test]
fn without_a_terminal_chat_points_to_run() {
    let finished = neo(&Project::plain(), &silent()).finish(["chat"]);
    assert!(finished.code == 2 && finished.stderr.contains("neo run"), "{finished:?}");
}

#[test]
fn the_pager_has_the_whole_response_of_a_failed_request_without_the_key() {
    let message = format!("no good: {}", MockServer::KEY);
    let server = MockServer::new([neo_testkit::Reply::error(400, "odd_kind_error", &message)]);
    let project = Project::plain();
    let mut terminal = open(&project, &server, &["chat", "go"]);
    terminal.wait_for("no good: [REDACTED]");
    assert!(!terminal.emulator().text().contains("odd_kind_error"));
    terminal.press("\x0f").wait_for("The server's response:").wait_for("odd_kind_error");
    assert!(!terminal.emulator().received().contains(MockServer::KEY));
}
