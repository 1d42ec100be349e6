//! The helpers for untrusted text.

use neo_core::Words;
use neo_core::text::{clip_middle, inert, one_line};

#[test]
fn clipping_keeps_both_ends_and_whole_characters() {
    assert_eq!(clip_middle("short", 5), "short");
    assert_eq!(clip_middle("日本語のテキスト", 8), "日\n[18 of 24 bytes cut here]\nト");
}

#[test]
fn one_line_collapses_and_shortens() {
    assert_eq!(one_line("  a\n\tb  c ", 5), "a b c");
    assert_eq!(one_line("añb cde", 5), "añb …");
}

#[test]
fn inert_text_cannot_drive_a_terminal() {
    assert_eq!(inert("a\x1b[2J\rb\r\n\tc\u{9b}\u{202e}"), "a␛[2J␍b\n\tc��");
}

#[test]
fn words_are_whole_and_outside_code() {
    let words = Words::of("Fix the Front-End (src/a.rs), not `the back` end. Then TEST it!");
    assert!(["front-end", "src/a.rs", "^then test", "test it"].iter().all(|it| words.has(it)));
    assert!(
        !["front", "back", "not end", "end then", "^test", "", "^"].iter().any(|it| words.has(it))
    );
}

#[test]
fn an_accent_matches_however_it_is_spelt() {
    assert!(Words::of("Pru\u{308}fe das Cafe\u{301}").has("prüfe das café"));
    assert!(Words::of("Prüfe das Café").has("pru\u{308}fe das cafe\u{301}"));
}
