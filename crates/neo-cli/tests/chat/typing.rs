use super::*;

#[test]
fn a_huge_paste_is_one_draft_and_its_tabs_reach_the_model() {
    let (project, server) = (Project::plain(), MockServer::new([vec![say("Read it.")]]));
    let mut terminal = open(&project, &server, &[]);
    terminal
        .paste(&"a\tb\r\n".repeat(5000))
        .press("!\x01see ")
        .wait_for("› see [paste 1 · 5000 lines]!");
    assert!(server.requests().is_empty());
    terminal.press("\r").wait_for("Read it.").wait_for("lines hidden");
    assert!(server.requests()[0].user_texts().contains(&format!("see {}!", "a\tb\n".repeat(5000))));
}

#[test]
fn a_burst_of_keys_arrives_whole() {
    let (project, server) = (Project::plain(), silent());
    open(&project, &server, &[])
        .press(&format!("{}end", "word ".repeat(1000)))
        .wait_for("word end");
}

#[test]
fn each_newline_key_works_and_the_hint_names_one_that_always_does() {
    let (project, server) = (Project::plain(), MockServer::new([vec![say("Four lines.")]]));
    let mut terminal = open(&project, &server, &[]);
    terminal.press("?").wait_for("ctrl+j       new line");
    terminal.press("a\x1b[13;2ub\nc\x1b\rd\r").wait_for("Four lines.");
    assert!(server.requests()[0].user_texts().contains(&"a\nb\nc\nd".into()));
}

#[test]
fn the_cursor_follows_wide_and_joined_characters_over_the_edge() {
    let (project, server) = (Project::plain(), MockServer::new([vec![say("Got it.")]]));
    let mut terminal = open(&project, &server, &[]);
    let (_, row) = terminal.emulator().cursor().unwrap();
    let fill = "x".repeat(74);
    let steps = [
        (&*fill, (76, row)),
        ("한", (78, row)),
        ("글", (4, row + 1)),
        ("👩‍👩‍👧", (6, row + 1)),
        ("\x7f", (4, row + 1)),
        ("\x7f", (78, row)),
    ];
    for (keys, caret) in steps {
        terminal.press(keys).wait_until(keys, |screen| screen.cursor() == Some(caret));
    }
    terminal.press("\r").wait_for("Got it.");
    assert!(server.requests()[0].user_texts().contains(&format!("{fill}한")));
}

#[test]
fn the_editor_changes_the_draft_but_never_sends_it() {
    let (project, server) = (Project::plain(), silent());
    project.write(
        "edit.sh",
        "for file; do :; done\nprintf ' edited\\r\\n' >> \"$file\"\n[ ! -e fail ]",
    );
    let mut terminal =
        Terminal::spawn(neo(&project, &server).env("VISUAL", "sh edit.sh --wait"), 80, 24);
    terminal.wait_for(READY).press("draft\x07").wait_for("› draft edited");
    project.write("fail", "");
    terminal
        .press("\x18\x05")
        .wait_for("The draft is unchanged")
        .press("!")
        .wait_for("› draft edited!");
    assert!(server.requests().is_empty());
}

#[test]
fn ctrl_c_in_the_editor_is_the_editors_own() {
    let (project, server) = (Project::plain(), silent());
    let script = "[ -e tough ] && trap 'echo \" kept\" >> \"$1\"; exit 0' INT";
    project.write("edit.sh", format!("{script}\necho editing $(ls); while :; do sleep 0.02; done"));
    let mut terminal = Terminal::spawn(neo(&project, &server).env("EDITOR", "sh edit.sh"), 80, 24);
    terminal.wait_for(READY).press("draft\x07").wait_for("editing");
    terminal.press("\x03").wait_for("The draft is unchanged").wait_for("› draft");
    project.write("tough", "");
    terminal.press("\x07").wait_for("tough").press("\x03").wait_for("› draft kept");
    assert_eq!(terminal.signal("INT").wait_for_exit(), 130);
    assert!(terminal.is_restored());
}

#[test]
fn the_trust_question_explains_why_enter_does_not_answer_it() {
    let (project, server) = (Project::plain(), silent());
    project.write("neo.yaml", "permissions: {mode: trusted}");
    let mut terminal = Terminal::spawn(&neo(&project, &server), 80, 24);
    terminal.wait_for("y yes").press("y\r");
    answer(&mut terminal, "Press y alone, without enter", "y");
    terminal.wait_for("\n  trusted · ");
}

#[test]
fn typing_yes_does_not_answer_an_approval() {
    let (project, server) =
        (Project::plain(), MockServer::new([bash("touch ran"), vec![say("Understood.")]]));
    let mut terminal = open(&project, &server, &["chat", "go"]);
    terminal.wait_for("Run this command?");
    std::thread::sleep(Duration::from_millis(600));
    terminal.press("yes").wait_for("› yes").wait_for("tab to answer");
    terminal.press(", but later\r").wait_for("skipped").wait_for("Understood.");
    assert!(server.requests()[1].contains("yes, but later"));
    assert_eq!(project.read("ran"), None);
}

#[test]
fn typing_does_not_trust_a_project_but_a_lone_y_does() {
    let (project, server) = (Project::plain(), silent());
    project.write("neo.yaml", "permissions:\n  mode: trusted\n");
    let start = || {
        let mut terminal = Terminal::spawn(&neo(&project, &server), 80, 24);
        terminal.wait_for("trusted").wait_for("y yes · n no");
        std::thread::sleep(Duration::from_millis(600));
        terminal
    };
    start().press("yes\r").paste("y").press(ESC).wait_for("\n  ask · ");
    start().press("y").wait_for("\n  trusted · ").press("still typing").wait_for("› still typing");
    open(&project, &server, &[]).wait_for("\n  trusted · ");
}
