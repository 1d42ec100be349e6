use neo_testkit::Dice;
use neo_tools::digest;

fn chatter(lines: std::ops::Range<usize>) -> String {
    lines.map(|n| format!("test error_handling::case_{n} ... ok\n")).collect()
}

fn sent_bytes(text: &str) -> usize {
    serde_json::to_string(text).unwrap().len()
}

#[test]
fn short_output_is_whole() {
    let output = "0123456789\n".repeat(2900);
    assert_eq!(digest(output.as_bytes()), output);
}

#[test]
fn terminal_output_becomes_plain() {
    let progress: String = (1..=20_000).map(|n| format!("\r\x1b[K\x1b[32m{n}%\x1b[0m")).collect();
    let output = format!("\x1b]0;title\x07a\r\n{progress}\r\x1b[K\nb\0c\n");
    assert_eq!(digest(output.as_bytes()), "a\n20000%\nb␀c\n");
}

#[test]
fn no_cut_splits_a_character() {
    for shift in ["", "a", "ab"] {
        for line_length in [100, 100_000] {
            let lines = format!("{}\n", "日".repeat(line_length)).repeat(300_000 / line_length);
            let short = digest(format!("{shift}{lines}").as_bytes());
            assert!(short.contains('日') && !short.contains('\u{fffd}') && short.len() < 6000);
        }
    }
    assert!(digest(&[0xff; 200_000]).starts_with('\u{fffd}'));
}

#[test]
fn the_size_holds_whatever_must_be_escaped() {
    let lines: String =
        ('a'..='z').map(|c| format!("error: {c}{}\n", "\"\\\t".repeat(40))).collect();
    assert!(sent_bytes(&digest(lines.repeat(100).as_bytes())) < 6000);
}

#[test]
fn a_failure_is_kept_wherever_it_falls_with_its_line_numbers() {
    for before in (1000..4000).step_by(173) {
        let output = chatter(0..before) + "cause\nerror: it broke\neffect\n" + &chatter(0..2000);
        let short = digest(output.as_bytes());
        assert!(short.contains("\ncause\nerror: it broke\neffect\n"), "{short}");
        assert!(short.contains(&format!("-{before} cut]\ncause")), "{short}");
    }
}

#[test]
fn repeated_noise_does_not_crowd_out_the_one_real_error() {
    let noise: String =
        (0..3000).map(|n| format!("ERROR retry {n} failed\nerror: port {n} busy\n")).collect();
    let short = digest(format!("{noise}a.c:4:1: error: unknown type\n{noise}").as_bytes());
    assert!(short.contains("a.c:4:1: error: unknown type"));
}

#[test]
fn the_reports_of_common_tools_are_kept_whole() {
    for report in [
        "error[E0308]: mismatched types\n --> src/lib.rs:2:5\n  |\n1 | fn f() -> u32 {\n  |           --- expected\n2 |     \"a\"\n  |     ^^^ expected `u32`\n",
        "---- adds stdout ----\n\nthread 'adds' (7) panicked at src/lib.rs:9:5:\nassertion `left == right` failed\n  left: 1\n right: 2\n",
        "    def test_tax():\n>       assert tax(1) == 2\nE       assert 1 == 2\n\ntest_cart.py:4: AssertionError\n",
        "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n    d['k']\nKeyError: 'k'\n",
        "    cart_test.go:9: got 1, want 2\n--- FAIL: TestTax (0.00s)\n",
        "not ok 7 - adds tax\n  ---\n  duration_ms: 1.2\n  location: 'cart.test.js:3:1'\n",
        "src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.\n",
        "npm error code ELIFECYCLE\n",
    ] {
        let short = digest((chatter(0..1500) + report + &chatter(0..1500)).as_bytes());
        assert!(short.contains(report), "{short}");
        assert!(sent_bytes(&short) < 6000);
    }
}

#[test]
fn any_output_becomes_plain_bounded_text_that_ends_as_it_did() {
    const PIECES: &[&str] = &[
        "a", "日", "\"", " ", "\n", "\n", "\r", "\r\n", "\0", "\x1b[31m", "\x1b]0;", "\x1b",
        "\x07", "error: ", "\nE  ", "FAILED", "✗", " ... ok", "7",
    ];
    let mut dice = Dice(7);
    for _ in 0..60 {
        let stretch = |_| dice.text(PIECES, 12).repeat(dice.below(3000));
        let output = (0..4).map(stretch).collect::<String>() + "\nthe end\n";
        let short = digest(output.as_bytes());
        assert!(short.lines().rev().take(2).any(|line| line == "the end"), "{short}");
        assert!(!short.contains(|c: char| c < ' ' && c != '\n'));
        let is_whole = !short.contains("[Shortened from");
        assert!(if is_whole { short.len() <= 32_000 } else { sent_bytes(&short) < 6000 });
    }
}
