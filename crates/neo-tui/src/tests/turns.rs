use neo_core::{Checklist, ChecklistItem, ItemState, Level, Retry, ToolStatus};

use super::*;

fn checklist(states: [ItemState; 3]) -> Event {
    let texts = ["Reproduce the failure", "Fix the rounding", "Run the whole suite"];
    let item = |(text, state): (&str, _)| ChecklistItem {
        id: text.into(),
        text: text.into(),
        state,
        detail: None,
    };
    Event::Checklist(Checklist {
        title: None,
        items: texts.into_iter().zip(states).map(item).collect(),
    })
}

#[test]
fn the_opening_screen() {
    let pictures = pictures(|chat| {
        chat.indicate("jobs", "1 job").picture("Neo 1.0.0");
        chat.write("?").picture("Describe");
        chat.write("/help\r").picture("› /help");
    });
    assert_snapshot!("opening", pictures);
}

#[test]
fn the_footer_drops_whole_items_in_order() {
    let mut chat = Chat::new();
    chat.indicate("jobs", "1 job");
    let mut footers: Vec<String> = (20..=80)
        .rev()
        .map(|width| chat.resize(width, 24).emulator.screen().lines().last().unwrap().into())
        .collect();
    footers.dedup();
    let spend = Spend { cost_usd: None, ..Spend::default() };
    chat.resize(80, 24).hear(Event::Status(Status { context_tokens: 124_000, spend, ..status() }));
    footers.extend(chat.emulator.screen().lines().last().map(String::from));
    assert_snapshot!(footers.join("\n"));
}

#[test]
fn a_working_turn() {
    let pictures = pictures(|chat| {
        let thought = "The test name mentions tax.\nSo the rounding is the first suspect, and the cast after it.";
        chat.begin("Fix the failing cart test").hear(Event::Thinking { text: thought.into() });
        chat.wait(6_000).picture("Fix the failing");
        chat.say("I'll reproduce it first, then check who else depends on the rounding.");
        for file in ["src/cart.rs", "src/tax.rs", "README.md"] {
            chat.run(&call("read", file), ToolResult::ok("text"));
        }
        chat.run(
            &call("grep", "\"fn total\""),
            ToolResult::ok("hits").with_summary("4 matches in 2 files"),
        );
        let test = call("run", "cargo test");
        chat.start(&test).wait(6_400);
        chat.finish(&test, ToolResult::failed(test_log()).with_summary("exit 101"));
        chat.run(&call("steps", "set"), ToolResult::ok("Set."));
        chat.hear(checklist([ItemState::Done, ItemState::Running, ItemState::Pending]));

        let (refunds, audit) =
            (call("run", "cargo test -p refunds"), call("agent", "Audit tax callers"));
        chat.hear(Event::Request)
            .say("The cast drops the tax before rounding, so every line loses");
        chat.start(&refunds)
            .start(&audit)
            .output(&audit, "grep tax")
            .output(&audit, "read src/invoice.rs");
        chat.output(
            &refunds,
            &"test refund::partial ... ok\ntest refund::twice ... ok\n".repeat(42),
        );
        chat.wait(12_000).press([TAB]).write("keep the public signature\r");
        chat.picture("thought for");
        chat.wait(30_000).shows("quiet for");
    });
    assert_snapshot!("working", pictures);
}

#[test]
fn closing_receipts() {
    let pictures = pictures(|chat| {
        let reason = "Anthropic is rate limiting (429)".into();
        chat.begin("Fix it").hear(Event::Retry(Retry {
            reason,
            attempt: 2,
            max_attempts: 4,
            delay_ms: 9_000,
        }));
        chat.wait(2_000).picture("Fix it").wait(70_000);
        chat.run(&call("edit", "src/cart.rs"), edited(cart_diff()));
        chat.run(&call("run", "cargo test"), ToolResult::ok(test_log()));
        chat.hear(checklist([ItemState::Done; 3])).indicate("changes", "2 files +14 -3");
        chat.say("Fixed.").end(Outcome::Done).picture("Fix it");

        chat.begin("Again").run(&call("edit", "src/cart.rs"), edited(cart_diff())).wait(18_000);
        chat.press([ESC]).shows("Stopping").indicate("changes", "1 file +1 -1");
        chat.end(Outcome::Cancelled).picture("Stopped");
        chat.begin("Hello").say("Hi.").end(Outcome::Done).picture("Hello");
        let failure = Outcome::Failed("Anthropic is overloaded (529) after 4 retries".into());
        chat.indicate("phase", "review").indicate("round", "round 3").begin("Once more").wait(200);
        chat.picture("Once more").end(failure).picture("Once more").sent();
        assert_eq!(chat.write("\r").sent(), [Command::Continue]);
    });
    assert_snapshot!("closing", pictures);
}

#[test]
fn diffs_show_spacing_and_fold() {
    let pictures = pictures(|chat| {
        let diff = |hunks: String| Diff { hunks, ..cart_diff() };
        let spacing = "@@ -1,7 +1,7 @@\n far\n a\n b\n-\tx = 1 \n+    x = 1\n c\n d\n far\n@@ -99 +99 @@\n-end\r\n+end\n";
        chat.begin("Tidy").run(&call("edit", "src/cart.rs"), edited(diff(spacing.into())));
        let long = (1..=30)
            .fold("@@ -0,0 +1,30 @@\n".to_owned(), |hunks, n| format!("{hunks}+line {n}\n"));
        let path = "crates/storefront/src/checkout/payment/providers/regional/europe/settings.rs";
        chat.run(&call("edit", path), edited(Diff { added: 30, removed: 0, ..diff(long) }))
            .picture("Tidy");
    });
    assert_snapshot!("diffs", pictures);
    let mut chat = Chat::new();
    chat.begin("Fix").run(&call("edit", "src/cart.rs"), edited(cart_diff()));
    assert!(
        chat.emulator.received().contains("\x1b[1;32m(\x1b[m\x1b[32msubtotal"),
        "changed words are bold"
    );
}

#[test]
fn calls_that_did_not_run_say_why() {
    let mut chat = Chat::new();
    chat.begin("Go");
    chat.finish(
        &call("run", "rm -rf x"),
        ToolResult::new(ToolStatus::Denied, "A deny rule covers rm."),
    );
    chat.finish(&call("run", "make"), ToolResult::new(ToolStatus::Skipped, "Skipped."));
    chat.run(&call("run", "sleep 9"), ToolResult::new(ToolStatus::Cancelled, "Cancelled."));
    chat.finish(&call("steps", ""), ToolResult::failed("There is no step 9."));
    chat.hear(Event::Notice { level: Level::Warning, text: "The server cut the context.".into() });
    chat.hear(Event::Compacted { before: 150_000, after: 21_000 });
    assert_snapshot!(chat.picture("Go").pictures[0]);
}

#[test]
fn verbose_shows_every_result() {
    let mut chat = Chat::with(Arc::new(Project::plain()), 80, 40, |options| options.verbose = true);
    chat.begin("Look").run(&call("read", "a.rs"), ToolResult::ok("fn main() {}"));
    chat.run(&call("run", "cargo test"), ToolResult::ok(test_log()));
    chat.shows("│ fn main() {}").shows("case_10 ... ok\n    │ … 112 lines hidden");
}

#[test]
fn fast_tools_never_flash_and_an_idle_chat_never_wakes() {
    let mut chat = Chat::new();
    assert_eq!(chat.app.deadline(), None);
    chat.begin("Go").start(&call("run", "true")).wait(100).lacks("run    true");
    chat.wait(100).shows("run    true").end(Outcome::Cancelled);
    let drawn = chat.emulator.received();
    assert_eq!(chat.wait(60_000).app.deadline(), None);
    assert_eq!(chat.emulator.received(), drawn);
}

#[test]
fn the_live_area_keeps_to_half_the_screen() {
    let mut chat = Chat::new();
    chat.begin("Go");
    for number in 1..=11 {
        chat.start(&call("agent", &format!("task {number}")));
    }
    chat.wait(200).shows("task 7").shows("+4 more").lacks("task 8");
    assert_eq!(
        chat.emulator.screen().lines().skip_while(|row| !row.contains("task 1")).count(),
        12
    );
    chat.resize(18, 24).lacks("task").lacks("ask ·").shows("Working");
}

#[test]
fn a_retry_drops_text_that_was_not_final() {
    let retry =
        Retry { reason: "the connection broke".into(), attempt: 1, max_attempts: 4, delay_ms: 0 };
    let mut chat = Chat::new();
    chat.begin("Go")
        .say("half a li")
        .hear(Event::Retry(retry.clone()))
        .lacks("half")
        .lacks("broke off");
    chat.say("```sh\nls\npw").hear(Event::Retry(retry)).shows("ls\n\n  ↶ The reply broke off");
    chat.say("**whole**").end(Outcome::Done).shows("\nwhole\n");
}

#[test]
fn a_retry_voids_a_reply_that_had_moved_on_to_a_call() {
    let retry = Retry { reason: "cut".into(), attempt: 1, max_attempts: 4, delay_ms: 0 };
    let mut chat = Chat::new();
    chat.begin("Go").say("Kept.").hear(Event::Request).say("Voided.");
    chat.hear(Event::Drafting { name: "bash".into() }).hear(Event::Retry(retry));
    chat.shows("Voided.\n  ↶ The reply broke off").say("Again.").end(Outcome::Done);
    let pager = chat.press([Key::Ctrl('o')]).shows("Kept.").shows("Again.").emulator.screen();
    assert!(!pager.contains("Voided."));
}

#[test]
fn a_note_about_a_message_follows_it() {
    let note = |text: &str| Event::Notice { level: neo_core::Level::Info, text: text.into() };
    let mut chat = Chat::new();
    chat.hear(Event::TurnStarted)
        .hear(note("Using tidy"))
        .hear(Event::Prompt { text: "Go".into() });
    chat.shows("› Go\n\n  Using tidy").end(Outcome::Done);
    chat.hear(Event::TurnStarted).hear(note("Blocked")).end(Outcome::Cancelled).shows("Blocked");
}

#[test]
fn a_turn_that_only_kept_the_checklist_closes_with_its_tally() {
    let mut chat = Chat::new();
    chat.begin("Go").run(&call("steps", ""), ToolResult::ok(""));
    chat.hear(checklist([ItemState::Done, ItemState::Pending, ItemState::Pending]));
    chat.end(Outcome::Done).shows("Done in 0.0s · 1/3 steps · $");
}

#[test]
fn a_key_is_redacted_wherever_output_or_a_file_is_shown() {
    let diff = Diff { hunks: format!("@@ -1 +1 @@\n-{SECRET}\n+none\n"), ..cart_diff() };
    let (mut chat, cat) = (Chat::new(), call("run", "cat .env"));
    chat.begin("Go").start(&cat).output(&cat, &format!("tail {SECRET}\n")).wait(200);
    chat.shows("tail [REDACTED]").respond(Response::Text(format!("log {SECRET}")));
    let preview = Some(Preview::Diff(diff.clone()));
    chat.shows("log [REDACTED]").hear(Event::Question(Question { preview, ..may_run(1, "") }));
    chat.shows("- [REDACTED]").respond(Response::Diffs(vec![diff])).shows("- [REDACTED]");
    assert!(!chat.emulator.received().contains(SECRET));
}

#[test]
fn esc_keeps_the_queue_back_even_when_the_turn_had_just_succeeded() {
    let mut chat = Chat::new();
    chat.begin("Go").write("next").press([Key::CtrlAnd(Named::Enter), ESC]);
    assert_eq!(chat.end(Outcome::Done).shows("› next").sent(), [Command::Cancel]);
}

#[test]
fn steering_and_the_queue_come_back_ahead_of_the_draft() {
    let mut chat = Chat::new();
    chat.begin("Go").write("steer\rlater").press([Key::Ctrl('x'), ENTER]);
    chat.write("second").press([Key::CtrlAnd(Named::Enter)]).shows("queued already");
    assert_eq!(chat.press([ESC]).sent(), [prompt("steer"), Command::Cancel]);
    chat.hear(Event::Returned { prompts: vec!["steer".into()] }).end(Outcome::Cancelled);
    assert_eq!(chat.shows("› steer\n  later\n  second").lacks("↳").sent(), []);
}

#[test]
fn the_queue_is_sent_only_after_a_saved_success() {
    let mut chat = Chat::new();
    chat.begin("Go").write("next").press([Key::CtrlAnd(Named::Enter)]);
    assert_eq!(chat.shows("after this turn: next").end(Outcome::Done).sent(), [prompt("next")]);
    chat.begin("next").write("more").press([Key::CtrlAnd(Named::Enter)]);
    chat.hear(Event::Unsaved { error: "disk full".into() }).end(Outcome::Done);
    assert_eq!(chat.shows("not saved: disk full").shows("› more").sent(), []);
}

#[test]
fn up_takes_back_unsent_steering() {
    let mut chat = Chat::new();
    chat.begin("Go").write("oops\r").press([UP]);
    assert_eq!(chat.sent(), [prompt("oops"), Command::Unsteer]);
}

#[test]
fn a_shell_line_shows_its_output_and_cannot_be_steered() {
    let mut chat = Chat::new();
    chat.write("!\r").shows("Type a command").write("ls -a\r");
    assert_eq!(
        chat.sent(),
        [Command::Call { name: "bash".into(), input: json!({ "command": "ls -a" }) }]
    );
    assert_eq!(chat.hear(Event::TurnStarted).write("hi\r").shows("cannot be steered").sent(), []);
    chat.run(&call("run", "ls -a"), ToolResult::ok("cart.rs\n")).end(Outcome::Done);
    chat.shows("│ cart.rs").shows("› hi").lacks("Done");
}

#[test]
fn the_title_and_the_bell_call_back_a_user_who_is_away() {
    let mut chat = Chat::new();
    chat.begin("Go").hear(Event::Question(may_run(1, "make"))).wait(31_000).end(Outcome::Done);
    let titles = ["neo", "working", "needs you", "done"]
        .map(|state| Effect::Title(format!("{state} · shop")));
    assert_eq!(chat.app.effects, titles);
    chat.input(Input::Focus(false)).begin("Quick").end(Outcome::Done);
    assert_eq!(chat.effects(), []);
    chat.begin("Slow").hear(Event::Question(may_run(2, "make"))).wait(31_000).end(Outcome::Done);
    assert_eq!(chat.effects(), [Effect::Ring, Effect::Ring]);
}

#[test]
fn escape_sequences_are_inert_wherever_they_appear() {
    let evil = "a\x1b]52;c;aGk=\x07\x1b[8m\rb\u{9b}2J\u{202e}";
    let mut chat =
        Chat::with(Arc::new(Project::plain()), 80, 40, |options| options.look.links = true);
    let run = call("run", evil);
    chat.begin(evil).hear(Event::Thinking { text: evil.into() }).indicate("round", evil);
    chat.say(&format!("{evil} &#27;[8m `{evil}` https://x/{evil}\n```{evil}\n{evil}\n```\n|{evil}|\n|-|\n|{evil}|\n"));
    chat.start(&run)
        .output(&run, evil)
        .wait(200)
        .finish(&run, ToolResult::failed(evil).with_summary(evil));
    chat.run(
        &call("edit", evil),
        edited(Diff { hunks: format!("@@ -1 +1 @@\n-{evil}\n+{evil}x\n"), ..cart_diff() }),
    );
    chat.hear(Event::Question(Question { reason: Some(evil.into()), ..may_run(1, evil) }));
    chat.shows("▌   a␛]52;c;aGk=␇␛[8m␍b").paste(evil).press([Key::Ctrl('o')]).write("gq");
    chat.end(Outcome::Failed(evil.into())).respond(Response::Text(evil.into()));
    let received = chat.emulator.received();
    for sequence in ["\x1b]52", "\x1b[8m", "\rb", "\x07", "\u{9b}", "\u{202e}"] {
        assert!(!received.contains(sequence), "{sequence:?} reached the terminal");
    }
}

#[test]
fn a_plain_terminal_gets_ascii_and_no_colour() {
    let look = Look::detect(|name| ["NO_COLOR", "LANG"].contains(&name).then(|| "C".into()));
    let mut chat = Chat::with(Arc::new(Project::plain()), 80, 40, |options| options.look = look);
    chat.begin("Go").say("- `item`\n").run(&call("edit", "a.rs"), edited(cart_diff()));
    chat.run(&call("run", "cargo test"), ToolResult::failed(test_log())).wait(300);
    chat.hear(Event::Question(may_run(1, "make")))
        .end(Outcome::Cancelled)
        .shows("x run    cargo test");
    let received = chat.emulator.received();
    assert!(received.is_ascii());
    assert!((31..=36).all(|colour| !received.contains(&format!("{colour}m"))));
}

#[test]
fn paths_and_urls_are_links_where_the_terminal_has_them() {
    let mut chat =
        Chat::with(Arc::new(Project::plain()), 80, 24, |options| options.look.links = true);
    chat.project.write("my cart.rs", "");
    chat.begin("Go").run(&call("read", "my cart.rs"), ToolResult::ok(""));
    chat.say("See https://example.com/a, or [this](https://example.com/b).\n");
    for target in ["/shop/my%20cart.rs", ";;https://example.com/a", ";;https://example.com/b"] {
        assert!(chat.emulator.received().contains(&format!("{target}\x1b\\")), "{target}");
    }
}
