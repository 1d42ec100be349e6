use super::*;

#[test]
fn a_whole_task_from_the_first_key_to_undo() {
    let edit = json!({ "path": "cart.txt", "old_string": "old", "new_string": "new" });
    let server = MockServer::new([
        vec![say("Looking."), call("read_file", json!({ "path": "cart.txt" }))],
        vec![call("edit_file", edit)],
        bash("grep new cart.txt"),
        vec![say("It is **fixed**.")],
    ]);
    let project = Project::repository();
    project.write("cart.txt", "total: old\n");
    let mut terminal = open(&project, &server, &[]);
    terminal.press("Fix @car").wait_for("› cart.txt").press("\t\r");
    answer(&mut terminal, "▌   1 + total: new", "y");
    answer(&mut terminal, "▌   grep new cart.txt", "y");
    terminal.wait_for("1 file +1 -1 · grep new cart.txt passed after the last edit · /diff /undo");
    assert_eq!(project.read("cart.txt").unwrap(), "total: new\n");
    terminal.press("/diff\r").wait_for("cart.txt · +1 -1").press("q/undo\r");
    terminal.wait_for("Restores cart.txt").press("\r");
    terminal.wait_for("› Fix @cart.txt\n  ask");
    assert_eq!(project.read("cart.txt").unwrap(), "total: old\n");
    assert_eq!(terminal.emulator().text().matches("It is fixed.").count(), 1);
    server.assert_prefixes();
}

#[test]
fn a_message_sent_while_a_tool_runs_follows_its_result() {
    let (project, server) =
        (Project::plain(), MockServer::new([held(), vec![say("Noted.")], vec![say("Next done.")]]));
    let mut terminal = open(&project, &server, &["chat", "--mode", "trusted", "go"]);
    terminal
        .wait_for("│ holding")
        .press("be brief\rthen this\x18\r")
        .wait_for("after this turn: then this");
    project.write("go", "");
    terminal.wait_for("Next done.");
    let requests = server.requests();
    let body = requests[1].body.to_string();
    assert!(
        body.rfind("released").unwrap() < body.find("be brief").unwrap()
            && !body.contains("then this")
    );
    assert!(requests[2].contains("then this"));
}

#[test]
fn an_interrupt_returns_waiting_messages_to_the_composer() {
    let (project, server) = (Project::plain(), MockServer::new([held()]));
    let mut terminal = open(&project, &server, &["chat", "--mode", "trusted", "go"]);
    terminal.wait_for("│ holding").press("steer\rqueue\x18\rdraft").wait_for("› draft");
    terminal.press(ESC).wait_for("■ Stopped").wait_for("› steer\n  queue\n  draft");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_shell_line_obeys_the_mode_and_stays_from_the_model() {
    let (project, server) = (Project::plain(), MockServer::new([vec![say("Hi.")]]));
    let mut terminal = open(&project, &server, &["chat", "--mode", "readonly"]);
    terminal
        .press("!touch ran\r")
        .wait_for("denied")
        .wait_for(READY)
        .press("\x1b[Z")
        .wait_for("\n  ask");
    answer(terminal.press("!expr 6000 + 42\r"), "Run this command?", "y");
    terminal.wait_for("│ 6042").wait_for(READY).press("hello\r").wait_for("Hi.");
    assert!(!server.requests()[0].contains("6042") && project.read("ran").is_none());
}

#[test]
fn the_engines_commands_answer_in_the_chat() {
    let (project, server) = (Project::plain(), silent());
    let mut terminal = open(&project, &server, &[]);
    terminal.press("/tools\r").wait_for("read_file").press("/nope\r").wait_for("there is no /nope");
    terminal
        .press("/permissions\r")
        .wait_for("esc close")
        .press("read\r")
        .wait_for("\n  readonly · ");
    assert!(server.requests().is_empty());
}

#[test]
fn keys_and_the_file_picker_work_while_words_keep_coming() {
    let pause = Action::Pause(Duration::from_millis(5));
    let words = (0..20_000).flat_map(|number| [say(format!("word{number} ")), pause.clone()]);
    let (project, server) = (Project::plain(), MockServer::new([Vec::from_iter(words)]));
    project.write("teapot.txt", "");
    let mut terminal = open(&project, &server, &["chat", "go"]);
    terminal.wait_for("word30 ").press("see @teap").wait_for("teapot.txt");
    terminal.press("\t").wait_for("› see @teapot.txt");
    terminal.press(ESC).wait_for("■ Stopped");
}
