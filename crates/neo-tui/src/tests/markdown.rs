use proptest::prelude::*;

use super::*;
use crate::markdown::Markdown;
use crate::rows::{Line, text_of};

const SAMPLE: &str = "## 1. What changed

The **total** now rounds *once*, in `total()`; see [the notes](https://example.com/notes) and <Item>.

- a first point that is long enough to need wrapping on a narrow terminal
  - a nested one with snake_case_name
10. a numbered one

> Quoted, and also long enough to need wrapping on a narrow terminal.

| File | Lines | Why |
|---|--:|---|
| `cart.rs` | 12 | rounds once, after the tax is added |
| 한글.rs | 3 | a \\| b<br>c |

---
1. Run it:
   ```sh
   cargo test  # all of them
   ```
| not a table

    let __init__ = 1;
";

fn plain_text(lines: &[Line]) -> String {
    lines.iter().map(text_of).collect::<Vec<_>>().join("\n")
}

fn streamed(text: &str, chunk: usize, width: usize) -> Vec<Line> {
    let (mut markdown, mut out) = (Markdown::default(), Vec::new());
    for piece in text.chars().collect::<Vec<_>>().chunks(chunk) {
        markdown.push(&String::from_iter(piece), width, &mut out);
        markdown.settle(width, &mut out);
        markdown.preview(width, 4);
    }
    markdown.finish(width, &mut out);
    out
}

#[test]
fn a_reply() {
    let pictures = pictures(|chat| {
        chat.begin("Explain").say(SAMPLE).end(Outcome::Done).picture("What changed");
    });
    assert_snapshot!("reply", pictures);
}

#[test]
fn windows_line_ends_change_nothing() {
    let crlf = streamed(&SAMPLE.replace('\n', "\r\n"), 1, 80);
    assert_eq!(plain_text(&crlf), plain_text(&Markdown::render(SAMPLE, 80)));
}

#[test]
fn code_has_keywords_strings_and_comments_coloured() {
    let code = "```rust\nfn f<'a>(x: &'a str) { g(\"a \\\" // b\", '\"').match } // c\n/* d\ne */ let\n```\n\
        ```Python\nif x: y = 'if' # z\n```\n```sh\necho $# don't\n```\n```diff\n-a\n+b\n```";
    let show = |span: &crate::rows::Span| match (span.style.fg, span.style.add_modifier.is_empty())
    {
        (Some(colour), _) => format!("<{colour}:{}>", span.content),
        (None, false) => format!("<Dim:{}>", span.content),
        (None, true) => span.content.to_string(),
    };
    let lines = Markdown::render(code, 80);
    let lines: Vec<String> =
        lines.iter().map(|line| line.spans.iter().map(show).collect()).collect();
    assert_snapshot!(lines.join("\n"));
}

#[test]
fn a_long_paragraph_can_be_read_from_its_start_while_it_streams() {
    let mut chat = Chat::sized(40, 12);
    chat.begin("Go").say("First. ");
    for _ in 0..200 {
        chat.say("more **words** ");
    }
    assert!(chat.emulator.text().contains("First. more words"));
}

#[test]
fn copy_offers_the_reply_and_its_code() {
    let mut chat = Chat::new();
    chat.write("/copy\r").shows("no reply to copy");
    chat.begin("Go").say("Just **words**.").end(Outcome::Done).write("/copy\r");
    assert_eq!(chat.effects(), [Effect::Copy("Just **words**.".into())]);
    chat.begin("Go")
        .say("Run:\n```make\nall:\n\tcc a.c\n```\n")
        .end(Outcome::Done)
        .write("/copy\r");
    chat.shows("whole reply").write("make\r").shows("Copied 2 lines");
    assert_eq!(chat.effects(), [Effect::Copy("all:\n\tcc a.c".into())]);
    assert_eq!(chat.sent(), []);
}

#[test]
fn an_endless_line_without_spaces_is_broken_in_the_same_places_however_it_comes() {
    let text = "日*a*".repeat(8000);
    let whole = plain_text(&Markdown::render(&text, 80));
    assert_eq!(plain_text(&streamed(&text, 20_001, 80)), whole);
}

#[test]
fn a_long_heading_is_not_repeated_in_full_for_each_record() {
    let text = format!("|{}|\n|-|\n{}", "word ".repeat(2000), "|a|\n".repeat(100));
    assert!(plain_text(&Markdown::render(&text, 80)).len() < 2 * text.len());
}

#[test]
fn emphasis_that_later_markup_undoes_loses_and_repeats_no_letter() {
    let words = "some words ".repeat(30);
    for (open, close) in [("`", "`"), ("[", "](u)")] {
        let text = format!("**{words}{open}a** {words}{close} {words}");
        assert_eq!(plain_text(&streamed(&text, 400, 40)), plain_text(&Markdown::render(&text, 40)));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(300) })]

    #[test]
    fn how_a_reply_is_cut_into_pieces_makes_no_difference(
        text in "(word |a |longer_word |한글|\\*\\*|\\*|`|_|\\[|\\]\\(u\\) |~~|\n|\n- |\n# |\n> |\n```rust\n|\n\\|a\\|\n\\|-\\||\"|é){0,60}(word |a |longer_word |한글 |\\*\\*b\\*\\* |`c d` |\\*e |\\[f |g\\]\\(u\\) |h\\* ){0,90}",
        chunk in 1_usize..12,
        width in 1_usize..40,
    ) {
        prop_assert_eq!(plain_text(&streamed(&text, chunk, width)), plain_text(&Markdown::render(&text, width)));
    }
}
