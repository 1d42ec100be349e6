use neo_core::{Message, Part, Step};

use super::*;

const PAGER: Key = Key::Ctrl('o');

fn exchange(number: usize) -> [Message; 2] {
    let parts = vec![
        Part::Tool(used(&call("read", "a.rs"), ToolResult::ok("text"))),
        Part::text(format!("answer {number}")),
    ];
    let step = Step { origin: Origin::default(), parts, context_tokens: None };
    [Message::User(format!("question {number}").into()), Message::Step(step)]
}

#[test]
fn resuming_prints_three_turns_and_rewinding_none() {
    let mut chat = Chat::sized(80, 40);
    let turns =
        |count: usize| Event::History { messages: (1..=count).flat_map(exchange).collect() };
    chat.hear(turns(5)).shows("… 2 earlier turns · ctrl+o").lacks("answer 2").shows("answer 3");
    let printed = chat.emulator.text();
    assert_eq!(chat.hear(turns(4)).emulator.text(), printed);
    chat.press([PAGER]).shows("question 1").shows("answer 4").lacks("answer 5");
    chat.hear(turns(0)).press([PAGER]).lacks("question");
}

#[test]
fn the_pager_unfolds_searches_and_leaves_no_trace() {
    let mut chat = Chat::sized(80, 12);
    chat.begin("First")
        .hear(Event::Thinking { text: "private musing".into() })
        .say("One.")
        .end(Outcome::Done);
    let agent = call("agent", "Audit");
    chat.begin("Second")
        .start(&agent)
        .output(&agent, "read tax.rs")
        .finish(&agent, ToolResult::ok("Fine."));
    chat.run(&call("run", "cargo test"), ToolResult::failed(test_log()));
    let before = chat.emulator.text();
    chat.press([PAGER]).shows("✗ run    cargo test\n    │ test cart::case_0 ");
    assert!(chat.emulator.is_alternate());
    chat.write("/CASE_7\r").shows("case_7 ").write("n").shows("case_70 ").lacks("case_69");
    chat.write("N").shows("case_7 ").write("[").shows("› Second").shows("│ read tax.rs");
    chat.write("g").shows("private musing").write("e").shows("case_0 ");
    chat.write("/nowhere\r").shows("no match").write("G").shows("120 passed");
    assert_eq!(chat.write("q").emulator.text(), before);

    chat.press([PAGER, Key::Char('G')]).say("While you read.\n").shows("While you read.");
    chat.hear(Event::Question(may_run(1, "make"))).shows("needs your approval").wait(1_000);
    assert_eq!(chat.write("y").wait(1_000).sent(), []);
    chat.press([ESC]).shows("While you read.").shows("Run this command?");
}

#[test]
fn a_search_finds_all_that_is_shown_wherever_the_rows_break() {
    let mut chat = Chat::sized(40, 6);
    let output = format!("{}straddling\n", "-".repeat(30));
    chat.begin("First").say("The **total** now rounds once, and only after the tax is added.");
    chat.run(&call("run", "make"), ToolResult::ok(output).with_summary("exit 0"));
    chat.run(&call("edit", "src/cart.rs"), edited(cart_diff())).end(Outcome::Done);
    chat.begin("Second").say(&"Filler.\n".repeat(9)).end(Outcome::Done).press([PAGER]);
    for (query, row) in [
        ("TOTAL NOW", "The total now"),
        ("only after", "and only\nafter"),
        ("straddling", "-stra\n"),
        ("make · exit", "make · exit 0"),
        ("cart.rs:41", "cart.rs:41"),
        ("1.0 + tax", "1.0 + tax"),
    ] {
        for end in ["g", "G"] {
            chat.write(&format!("{end}/{query}\r")).shows(row).shows("q close");
        }
    }
    chat.write("g/rounds total\r").shows("no match");
}

#[test]
fn a_command_that_its_receipt_cuts_short_is_whole_in_the_pager() {
    let command = "cargo test --workspace --features slow -- refunds";
    let (mut chat, run) = (Chat::new(), call("run", command));
    chat.begin("Go").hear(Event::Question(may_run(1, command))).wait(500).write("y").wait(250);
    chat.start(&run).wait(6_400).finish(&run, ToolResult::failed("").with_summary("exit 101"));
    chat.shows("run    cargo test --workspace --features").lacks(command);
    chat.press([PAGER]).shows(command);
}

#[test]
fn the_pager_follows_the_calls_in_flight() {
    let (mut chat, run, agent) = (Chat::new(), call("run", "make"), call("agent", "Audit"));
    chat.begin("Go").start(&run).start(&agent).output(&run, "1\n2\n3\n4\n5\n").press([PAGER]);
    chat.output(&agent, "read tax.rs").output(&agent, "read cart.rs");
    chat.shows("make · running\n    │ 1\n").shows("│ read tax.rs\n    │ read cart.rs");
    chat.write("/tax.rs\r").shows("q close");
    chat.finish(&run, ToolResult::ok("Made.")).shows("✓ run    make").lacks("make · running");
}
