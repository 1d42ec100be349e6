//! Undo and sessions with a person at the keyboard.

use neo_testkit::terminal::Terminal;
use neo_testkit::{MockServer, Project, say};

use crate::common::{neo, offline};
use crate::{bash, saved_turn};

#[test]
fn undo_asks_again_before_it_overwrites_a_later_change() {
    let project = Project::plain();
    saved_turn(&project, "Write it", bash("echo 1 > a"));
    project.write("a", "mine");
    let mut terminal = Terminal::spawn(offline(&project).arg("undo"), 80, 24);
    terminal.wait_for("Go ahead?").press("y\r");
    terminal.wait_for("Overwrite the 1 file changed since?").press("y\r");
    assert_eq!((terminal.wait_for_exit(), project.read("a")), (0, None));
}

#[test]
fn chat_switches_to_a_session_and_rewinds_it() {
    let project = Project::plain();
    saved_turn(&project, "Make a cart", bash("echo 1 > cart.txt"));
    let server = MockServer::new([vec![say("Made anew.")]]);
    let mut terminal = Terminal::spawn(&neo(&project, &server), 80, 24);
    terminal.wait_for("% context").press("/sessions\r").wait_for("last reply: Done.");
    terminal.press("\r").wait_for("Resumed \"Make a cart\"");
    terminal.press("/rewind\r").wait_for("Restores cart.txt and drops 1 turn.");
    terminal.press("\r").wait_for("↶ Rewound to before \"Make a cart\"");
    assert_eq!(project.read("cart.txt"), None);

    let is_drafted = |screen: &str| screen.rsplit('↶').next().unwrap().contains("› Make a cart");
    terminal.wait_until("the draft", |emulator| is_drafted(&emulator.screen()));
    terminal.press(" again\r").wait_for("Made anew.");
    assert_eq!(server.requests()[0].user_texts(), ["Make a cart again"]);
}
