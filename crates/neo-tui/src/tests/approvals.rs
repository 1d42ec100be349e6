use neo_core::Answer;

use super::*;

async fn asked() -> Chat {
    let mut chat = Chat::new();
    chat.begin("Go").hear(Event::Question(may_run(7, "cargo test")));
    chat
}

fn answer(answer: Answer) -> Command {
    Command::Answer { id: 7, answer }
}

#[tokio::test(start_paused = true)]
async fn the_panels() {
    assert_pictures!("panels", async |chat: &mut Chat| {
        let asker = "Check the refund path";
        chat.begin("Go").start(&call("agent", asker)).wait(9_000).await;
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
        chat.picture("agent").press([ESC]).await.write("use pnpm").await.picture("outside the");
        chat.press([Key::Ctrl('u'), ESC]).await.end(Outcome::Cancelled);

        let (edit, preview) = (call("edit", "src/cart.rs"), Some(Preview::Diff(cart_diff())));
        let question = Question {
            title: "Edit src/cart.rs?".into(),
            call: Some(edit.clone()),
            preview,
            ..Question::default()
        };
        chat.begin("Edit").hear(Event::Question(question)).picture("Edit src");
        chat.wait(500)
            .await
            .write("y")
            .await
            .wait(250)
            .await
            .run(&edit, edited(cart_diff()))
            .picture("✓ edit");
    });
}

#[tokio::test(start_paused = true)]
async fn a_lone_letter_answers_after_a_rest_on_both_sides() {
    for (letter, meaning) in [("y", Answer::Yes), ("a", Answer::Always), ("N", Answer::No)] {
        let mut chat = asked().await;
        assert_eq!(chat.wait(500).await.write(letter).await.wait(249).await.sent(), []);
        assert_eq!(chat.wait(1).await.lacks("Run this").sent(), [answer(meaning)]);
    }
}

#[tokio::test(start_paused = true)]
async fn typing_yes_is_a_draft_at_any_pace_a_typist_has() {
    for (rest, pace) in [(0, 0), (499, 400), (5_000, 0), (5_000, 240)] {
        let mut chat = asked().await;
        chat.wait(rest).await;
        for letter in ["y", "e", "s"] {
            chat.write(letter).await.wait(pace).await;
        }
        assert_eq!(chat.wait(5_000).await.shows("› yes").shows("Run this").sent(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn neither_enter_nor_a_paste_approves() {
    let mut chat = asked().await;
    assert_eq!(chat.wait(500).await.write("\r").await.wait(500).await.sent(), []);
    for rest in [500, 0] {
        chat.wait(2_000).await.write("\r").await.wait(rest).await.write("y\r").await;
        assert_eq!(chat.wait(500).await.shows("Press y alone").lacks("› y").sent(), []);
    }
    assert_eq!(chat.paste("y").await.wait(500).await.sent(), []);
}

#[tokio::test(start_paused = true)]
async fn a_draft_keeps_the_keys_until_tab() {
    let mut chat = Chat::new();
    chat.begin("Go").write("sa").await.hear(Event::Question(may_run(7, "make")));
    assert_eq!(chat.wait(900).await.write("y").await.wait(900).await.sent(), []);
    assert_eq!(
        chat.press([TAB]).await.write("y").await.wait(250).await.sent(),
        [answer(Answer::Yes)]
    );
    chat.write(" so").await.shows("› say so");
}

#[tokio::test(start_paused = true)]
async fn sending_a_draft_steers_before_it_declines() {
    let mut chat = asked().await;
    assert_eq!(chat.write("use make\r").await.sent(), [prompt("use make"), answer(Answer::No)]);
}

#[tokio::test(start_paused = true)]
async fn one_answer_never_reaches_the_next_question() {
    let mut chat = asked().await;
    chat.hear(Event::Question(may_run(8, "rm -r src")))
        .wait(500)
        .await
        .write("y")
        .await
        .wait(250)
        .await;
    assert_eq!(
        chat.write("y").await.wait(900).await.shows("rm -r src").sent(),
        [answer(Answer::Yes)]
    );
}

#[tokio::test(start_paused = true)]
async fn always_is_no_answer_where_nothing_can_be_granted() {
    let mut chat = Chat::new();
    chat.begin("Go").hear(Event::Question(Question { grant: None, ..may_run(7, "make") }));
    assert_eq!(chat.wait(500).await.write("a").await.wait(500).await.shows("› a").sent(), []);
}

#[tokio::test(start_paused = true)]
async fn a_mode_change_explains_itself_and_answers_nothing() {
    let mut chat = asked().await;
    assert_eq!(chat.press([Key::Shifted(Named::Tab)]).await.sent(), [slash("permissions", "auto")]);
    chat.indicate("mode", "auto")
        .respond(Response::Text("auto: edits run".into()))
        .shows("auto: edits run");
    assert_eq!(
        chat.wait(2_000).await.lacks("edits run").shows("  auto · ").shows("Run this").sent(),
        []
    );
}

#[tokio::test(start_paused = true)]
async fn a_long_command_says_how_much_is_hidden_and_the_pager_has_it() {
    let mut chat = Chat::new();
    chat.begin("Go").hear(Event::Question(may_run(7, &format!("ls{}rm -r src", "\n".repeat(40)))));
    chat.shows("Run this command?\n▌   ls").shows("lines hidden · ctrl+o").lacks("rm -r");
    chat.press([Key::Ctrl('o'), Key::Char('G')]).await.shows("rm -r src");
}

#[tokio::test(start_paused = true)]
async fn subagents_keep_their_rows_while_one_asks_and_a_yes_is_noted() {
    let (first, second) = (call("agent", "First"), call("agent", "Second"));
    let mut chat = Chat::new();
    chat.begin("Go").start(&first).start(&second);
    chat.hear(Event::Question(Question { asker: Some("First".into()), ..may_run(7, "make") }));
    assert!(chat.app.deadline().is_some());
    chat.wait(500).await.shows("First · needs approval").shows("agent  Second");
    assert_eq!(chat.finish(&second, ToolResult::ok("")).app.deadline(), None);
    chat.write("y").await.wait(250).await.shows("run make · allowed once for \"First\"");
}
