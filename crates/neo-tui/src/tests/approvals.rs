use neo_core::Answer;

use super::*;

fn asked() -> Chat {
    let mut chat = Chat::new();
    chat.begin("Go").hear(Event::Question(may_run(7, "cargo test")));
    chat
}

fn answer(answer: Answer) -> Command {
    Command::Answer { id: 7, answer }
}

#[test]
fn the_panels() {
    let pictures = pictures(|chat| {
        let asker = "Check the refund path";
        chat.begin("Go").start(&call("agent", asker)).wait(9_000);
        chat.hear(Event::Question(Question {
            asker: Some(asker.into()),
            ..may_run(1, "cargo test -p refunds")
        }));
        let (title, reason) =
            ("Run this outside the sandbox?".into(), Some("It was refused network access.".into()));
        chat.hear(Event::Question(Question {
            title,
            reason,
            grant: None,
            ..may_run(2, "npm install")
        }));
        chat.picture("agent").press([ESC]).write("use pnpm").picture("outside the");
        chat.press([Key::Ctrl('u'), ESC]).end(Outcome::Cancelled);

        let (edit, preview) = (call("edit", "src/cart.rs"), Some(Preview::Diff(cart_diff())));
        let question = Question {
            title: "Edit src/cart.rs?".into(),
            call: Some(edit.clone()),
            preview,
            ..Question::default()
        };
        chat.begin("Edit").hear(Event::Question(question)).picture("Edit src");
        chat.wait(500).write("y").wait(250).run(&edit, edited(cart_diff())).picture("✓ edit");
    });
    assert_snapshot!("panels", pictures);
}

#[test]
fn a_lone_letter_answers_after_a_rest_on_both_sides() {
    for (letter, meaning) in [("y", Answer::Yes), ("a", Answer::Always), ("N", Answer::No)] {
        let mut chat = asked();
        assert_eq!(chat.wait(500).write(letter).wait(249).sent(), []);
        assert_eq!(chat.wait(1).lacks("Run this").sent(), [answer(meaning)]);
    }
}

#[test]
fn typing_yes_is_a_draft_at_any_pace_a_typist_has() {
    for (rest, pace) in [(0, 0), (499, 400), (5_000, 0), (5_000, 240)] {
        let mut chat = asked();
        chat.wait(rest);
        for letter in ["y", "e", "s"] {
            chat.write(letter).wait(pace);
        }
        assert_eq!(chat.wait(5_000).shows("› yes").shows("Run this").sent(), []);
    }
}

#[test]
fn neither_enter_nor_a_paste_approves() {
    let mut chat = asked();
    assert_eq!(chat.wait(500).write("\r").wait(500).sent(), []);
    for rest in [500, 0] {
        chat.wait(2_000).write("\r").wait(rest).write("y\r");
        assert_eq!(chat.wait(500).shows("Press y alone").lacks("› y").sent(), []);
    }
    assert_eq!(chat.paste("y").wait(500).sent(), []);
}

#[test]
fn a_draft_keeps_the_keys_until_tab() {
    let mut chat = Chat::new();
    chat.begin("Go").write("sa").hear(Event::Question(may_run(7, "make")));
    assert_eq!(chat.wait(900).write("y").wait(900).sent(), []);
    assert_eq!(chat.press([TAB]).write("y").wait(250).sent(), [answer(Answer::Yes)]);
    chat.write(" so").shows("› say so");
}

#[test]
fn sending_a_draft_steers_before_it_declines() {
    let mut chat = asked();
    assert_eq!(chat.write("use make\r").sent(), [prompt("use make"), answer(Answer::No)]);
}

#[test]
fn one_answer_never_reaches_the_next_question() {
    let mut chat = asked();
    chat.hear(Event::Question(may_run(8, "rm -r src"))).wait(500).write("y").wait(250);
    assert_eq!(chat.write("y").wait(900).shows("rm -r src").sent(), [answer(Answer::Yes)]);
}

#[test]
fn always_is_no_answer_where_nothing_can_be_granted() {
    let mut chat = Chat::new();
    chat.begin("Go").hear(Event::Question(Question { grant: None, ..may_run(7, "make") }));
    assert_eq!(chat.wait(500).write("a").wait(500).shows("› a").sent(), []);
}

#[test]
fn a_mode_change_explains_itself_and_answers_nothing() {
    let mut chat = asked();
    assert_eq!(chat.press([Key::Shifted(Named::Tab)]).sent(), [slash("permissions", "auto")]);
    chat.indicate("mode", "auto")
        .respond(Response::Text("auto: edits run".into()))
        .shows("auto: edits run");
    assert_eq!(chat.wait(2_000).lacks("edits run").shows("  auto · ").shows("Run this").sent(), []);
}

#[test]
fn a_long_command_says_how_much_is_hidden_and_the_pager_has_it() {
    let mut chat = Chat::new();
    chat.begin("Go").hear(Event::Question(may_run(7, &format!("ls{}rm -r src", "\n".repeat(40)))));
    chat.shows("Run this command?\n▌   ls").shows("lines hidden · ctrl+o").lacks("rm -r");
    chat.press([Key::Ctrl('o'), Key::Char('G')]).shows("rm -r src");
}

#[test]
fn subagents_keep_their_rows_while_one_asks_and_a_yes_is_noted() {
    let (first, second) = (call("agent", "First"), call("agent", "Second"));
    let mut chat = Chat::new();
    chat.begin("Go").start(&first).start(&second);
    chat.hear(Event::Question(Question { asker: Some("First".into()), ..may_run(7, "make") }));
    assert!(chat.app.deadline().is_some());
    chat.wait(500).shows("First · needs approval").shows("agent  Second");
    assert_eq!(chat.finish(&second, ToolResult::ok("")).app.deadline(), None);
    chat.write("y").wait(250).shows("run make · allowed once for \"First\"");
}
