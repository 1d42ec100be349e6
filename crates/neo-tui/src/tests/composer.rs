use proptest::prelude::*;

use super::Key::{Alt, Bare, Char, Ctrl};
use super::*;
use crate::composer::Composer;

/// The draft after `keys`, with `|` at the caret.
fn after(draft: &str, keys: &[Key]) -> String {
    let mut composer = Composer::default();
    composer.paste(draft);
    keys.iter().chain(&[Char('|')]).for_each(|key| composer.press(*key));
    composer.raw().into()
}

fn sent_prompt(chat: &mut Chat) -> neo_core::Prompt {
    match chat.sent().pop() {
        Some(Command::Prompt(prompt)) => prompt,
        other => panic!("{other:?}"),
    }
}

#[test]
fn readline_keys() {
    let cases: [(&str, &[Key], &str); 13] = [
        ("one\ntwo", &[Ctrl('a')], "one\n|two"),
        ("one two", &[Ctrl('a'), Ctrl('f'), Ctrl('e'), Ctrl('b')], "one tw|o"),
        ("a src/cart.rs", &[Alt('b'), Alt('b')], "a src/|cart.rs"),
        ("one, two", &[Ctrl('a'), Alt('f'), Alt('f')], "one, two|"),
        ("a src/cart.rs ", &[Ctrl('w')], "a |"),
        ("a src/cart", &[Key::AltAnd(Named::Backspace)], "a src/|"),
        ("one two", &[Ctrl('a'), Alt('d'), Ctrl('d')], "|two"),
        ("one two", &[Alt('b'), Ctrl('k'), Ctrl('a'), Ctrl('y')], "two|one "),
        ("a b c", &[Ctrl('w'), Ctrl('w'), Ctrl('y'), Ctrl('y')], "a b cb c|"),
        ("old new", &[Ctrl('w'), Ctrl('b'), Ctrl('u'), Ctrl('y'), Alt('y')], "new| "),
        ("teh", &[Ctrl('t')], "the|"),
        ("keep", &[Ctrl('u'), Char('x'), Char('y'), Ctrl('_'), Ctrl('_')], "keep|"),
        ("e\u{301}👩‍👩‍👧", &[Bare(Named::Backspace), Ctrl('b')], "|e\u{301}"),
    ];
    for (draft, keys, expected) in cases {
        assert_eq!(after(draft, keys), expected, "{keys:?}");
    }
}

#[test]
fn every_way_to_a_new_line() {
    let mut chat = Chat::new();
    for key in [Ctrl('j'), Key::Shifted(Named::Enter), Key::AltAnd(Named::Enter)] {
        chat.write("a").press([key]);
    }
    assert_eq!(chat.write("b\\\rc\r").sent(), [prompt("a\na\na\nb\nc")]);
}

#[test]
fn the_draft_scrolls_within_eight_rows_and_arrows_stay_in_it() {
    let mut chat = Chat::sized(40, 30);
    for number in 1..=12 {
        chat.write(&format!("row {number}.")).press([Ctrl('j')]);
    }
    chat.lacks("row 5.").shows("row 6.").press([UP; 12]).shows("› row 1.").lacks("row 9.");
    assert_eq!(chat.emulator.cursor(), Some((2, 3)));
}

#[test]
fn a_long_paste_is_one_character_until_pasted_again() {
    let mut chat = Chat::new();
    let text = "a\tb\r\n".repeat(200);
    chat.write("see ").paste(&text).shows("› see [paste 1 · 200 lines]");
    chat.press([Bare(Named::Backspace)]).lacks("[paste").press([Ctrl('_')]).write("\r");
    assert_eq!(chat.sent(), [prompt(&format!("see {}", "a\tb\n".repeat(200)))]);
    chat.begin("x").end(Outcome::Done).press([UP]).shows("see [paste 1 · 200 lines]");
    assert_eq!(chat.paste(&text).lacks("[paste").shows("a    b").sent(), []);
}

#[test]
fn history_keeps_the_draft_and_outlives_the_chat() {
    let mut first = Chat::new();
    first.write("run the tests\rfix the cart\r/model \rfix the tax\runsent").app.keep_drafts();
    let torn =
        std::fs::read_to_string(first.project.home.join("history/shop")).unwrap() + "\n{\"te";
    first.project.write_home("history/shop", torn);

    let mut chat = Chat::with(first.project, 80, 24, |_| {});
    chat.write("draft").press([UP]).shows("› unsent").press([UP; 3]).shows("› fix the cart");
    chat.press([DOWN; 5]).shows("› draft").press([Ctrl('r')]).write("FIX").shows("› fix the tax");
    chat.press([Ctrl('r')]).shows("› fix the cart").press([Ctrl('r')]).shows("no match");
    chat.press([ESC]).shows("› draft").press([Ctrl('r')]).write("run\r");
    assert_eq!(chat.shows("› run the tests").lacks("search").sent(), []);
    assert_eq!(chat.write("\r").shows("› draft").sent(), [prompt("run the tests")]);
}

#[test]
fn images_attach_however_their_path_is_written() {
    let mut chat = Chat::new();
    chat.project.write("my shot.PNG", "pixels");
    let url = format!("file://{}/my%20shot.PNG", chat.project.root.display());
    for path in ["'my shot.PNG'", "\"my shot.PNG\"", "my\\ shot.PNG", "~/shop/my\\ shot.PNG", &url]
    {
        chat.write(&format!("it's in {path}, isn't it\r"));
        let typed = sent_prompt(&mut chat);
        assert_eq!(
            (&*typed.text, typed.images.len()),
            ("it's in [image 1 · my shot.PNG], isn't it", 1)
        );
        chat.paste(path).shows(" · my shot.PNG]").write("look\r");
        assert_eq!(sent_prompt(&mut chat).images[0].base64, "pixels");
    }
}

#[test]
fn only_usable_images_that_the_user_named_attach() {
    let mut chat = Chat::new();
    chat.project.write("empty.png", "").write("logo.png", "pixels");
    chat.write("empty.png gone.png ").paste(&"wrote logo.png\n".repeat(9)).write("\r");
    let prompt = sent_prompt(&mut chat);
    assert!(
        prompt
            .text
            .starts_with("[empty.png was not attached: it is empty] gone.png wrote logo.png")
    );
    assert_eq!(prompt.images, []);
}

#[test]
fn a_returned_message_keeps_its_images() {
    let mut chat = Chat::new();
    chat.project.write("a.png", "pixels");
    chat.begin("Go").write("see a.png\r");
    let prompt = sent_prompt(&mut chat);
    chat.hear(Event::Returned { prompts: vec![prompt.clone()] }).write("\r");
    assert_eq!(sent_prompt(&mut chat), prompt);
}

fn any_input() -> impl Strategy<Value = Input> {
    use Named::*;
    let named = [Enter, Esc, Tab, Backspace, Delete, Up, Down, Left, Right, Home, End, PageDown];
    let from = |letters: &str| prop::sample::select(letters.chars().collect::<Vec<_>>());
    prop_oneof![
        4 => from("ay /!?q[]n'\\한\u{301}\u{200d}👩\u{108000}").prop_map(|letter| Input::Key(Char(letter))),
        3 => from("abcdefjkortuwxy_").prop_map(|letter| Input::Key(Ctrl(letter))),
        1 => from("bdfy").prop_map(|letter| Input::Key(Alt(letter))),
        3 => prop::sample::select(named.to_vec()).prop_map(|key| Input::Key(Bare(key))),
        1 => "[a \t\n\r한\u{1b}]{0,40}".prop_map(Input::Paste),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

    #[test]
    fn no_input_at_any_size_breaks_the_chat(
        inputs in prop::collection::vec(any_input(), 0..80),
        width in 2_u16..50,
        height in 2_u16..14,
    ) {
        let mut chat = Chat::sized(width, height);
        chat.begin("Go").run(&call("edit", "한글.rs"), edited(cart_diff()));
        chat.hear(Event::Question(may_run(1, "make"))).say("| a |\n|-|\n| b");
        for input in inputs {
            chat.input(input);
        }
    }
}

#[test]
fn a_recalled_message_keeps_its_changes_through_a_walk() {
    let mut chat = Chat::new();
    chat.write("one\rtwo\r").end(Outcome::Done).press([UP]).write(" and more");
    chat.press([UP]).shows("› one").press([DOWN]).shows("› two and more");
    chat.press([DOWN]).lacks("and more").press([UP]).shows("› two and more");
}

#[test]
fn a_key_costs_the_terminal_no_more_after_a_thousand_turns() {
    let mut chat = Chat::new();
    let bytes_for_a_key = |chat: &mut Chat| {
        let before = chat.write("a").emulator.received().len();
        chat.write("b").press([Ctrl('u')]).emulator.received().len() - before
    };
    let at_first = bytes_for_a_key(&mut chat);
    for _ in 0..1000 {
        chat.begin("Go").say("Gone.").end(Outcome::Done);
    }
    assert_eq!(bytes_for_a_key(&mut chat), at_first);
}
