use super::*;
use crate::rows::text_of;

const CTRL_C: Key = Key::Ctrl('c');
const CTRL_D: Key = Key::Ctrl('d');

#[test]
fn ctrl_c_closes_then_stops_then_clears_then_offers_to_quit() {
    let mut chat = Chat::new();
    chat.indicate("jobs", "1 job").begin("Go").write("draft").press([Key::Ctrl('o'), CTRL_C]);
    assert_eq!(chat.shows("› draft").press([CTRL_C]).shows("› draft").sent(), [Command::Cancel]);
    chat.end(Outcome::Cancelled)
        .wait(1_000)
        .press([CTRL_C])
        .lacks("draft")
        .shows("up brings it back");
    chat.wait(1_000).press([CTRL_C]).shows("ctrl+c again to quit · 1 job will be stopped");
    chat.press([UP]).lacks("again to quit").shows("› draft").press([Key::Ctrl('u'), CTRL_C]);
    assert_eq!(chat.wait(2_000).press([CTRL_C]).sent(), []);
    assert_eq!(chat.press([CTRL_C]).sent(), [Command::Quit]);
    let farewell = chat.app.farewell(true);
    assert_eq!(
        text_of(farewell.last().unwrap()),
        "Saved · $0.42 · neo resume sess_0a1b2c3d4e5f6071"
    );
}

#[test]
fn hammering_ctrl_c_only_stops_the_turn() {
    let mut chat = Chat::new();
    chat.begin("Go").write("draft").press([CTRL_C]).end(Outcome::Cancelled);
    for _ in 0..20 {
        chat.wait(900).press([CTRL_C]);
    }
    assert_eq!(chat.shows("› draft").sent(), [Command::Cancel]);
}

#[test]
fn hammering_esc_only_stops_the_turn() {
    let mut chat = Chat::new();
    chat.begin("Go").press([ESC]).end(Outcome::Cancelled);
    for _ in 0..5 {
        chat.wait(300).press([ESC]);
    }
    assert_eq!(chat.sent(), [Command::Cancel]);
    assert_eq!(chat.wait(1_000).press([ESC, ESC]).sent(), [slash("rewind", "")]);
}

#[test]
fn quitting_mid_turn_waits_unless_asked_again() {
    let mut chat = Chat::new();
    chat.begin("Go").hear(Event::Question(may_run(1, "make"))).press([CTRL_D, CTRL_D]);
    assert_eq!(chat.shows("Stopping").lacks("Run this").sent(), [Command::Cancel, Command::Quit]);
    assert_eq!(chat.effects(), []);
    assert_eq!(chat.press([CTRL_D]).effects(), [Effect::Abandon]);
}

#[test]
fn a_failed_save_keeps_the_chat_open_and_never_traps_the_user() {
    let mut chat = Chat::new();
    for advice in ["Quit again to retry", "leave without saving"] {
        assert_eq!(chat.write("/quit\r").sent(), [Command::Quit]);
        assert_eq!(chat.hear(Event::Unsaved { error: "full".into() }).shows(advice).effects(), []);
    }
    assert_eq!(chat.write("/quit\r").effects(), [Effect::Abandon]);
}
