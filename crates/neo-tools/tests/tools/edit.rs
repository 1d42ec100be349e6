use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use insta::assert_snapshot;
use neo_core::Agent;
use neo_testkit::{Project, ScriptedProvider, call, say};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use crate::harness::{Bench, edit, toolkit};

async fn check(before: impl AsRef<[u8]>, old: &str, new: &str, after: impl AsRef<[u8]>) -> String {
    let mut bench = Bench::new();
    bench.project.write("f", before);
    let report = bench.ok("edit_file", edit("f", old, new)).await;
    let shown = |bytes: &[u8]| bytes.escape_ascii().to_string();
    assert_eq!(shown(&bench.bytes("f")), shown(after.as_ref()));
    report
}

async fn refusal(before: impl AsRef<[u8]>, old: &str, new: &str) -> String {
    let mut bench = Bench::new();
    bench.project.write("f", &before);
    let reason = bench.fails("edit_file", edit("f", old, new)).await;
    assert_eq!(bench.bytes("f"), before.as_ref());
    reason
}

#[tokio::test]
async fn an_exact_match_wins_over_loose_ones() {
    let report = check("say “a”\nsay \"a\"\n", "say \"a\"", "done", "say “a”\ndone\n").await;
    assert_eq!(report, "Edited f at line 2.");
}

#[tokio::test]
async fn line_ends_follow_the_file() {
    let report = check("a\r\nb\r\n", "a\nb", "a\nc", "a\r\nc\r\n").await;
    assert!(report.contains("the file's own style was kept"));
    check("a\r\nb\r\n", "b", "b\nc", "a\r\nb\r\nc\r\n").await;
    check("a\r\nb", "b", "b\nc", "a\r\nb\r\nc").await;
    check("a\r\nb\r\n", "\nb", "\nx\nb", "a\r\nx\r\nb\r\n").await;
    check("a\r\nb\r\nc\r\n", "\nb", "", "a\r\nc\r\n").await;
    check("a\r\nb\r\nc\r\n", "b\n", "", "a\r\nc\r\n").await;
    check("a\nb\n", "a\r\nb", "a\r\nc\r\nd", "a\nc\nd\n").await;
    check("a\r\nb\r\n", "a\r\nb\r\n", "a\nb\n", "a\nb\n").await;
}

#[tokio::test]
async fn mixed_line_ends_and_a_missing_last_one_survive() {
    check("a\nb\r\nc\nd\r\ne", "c", "C", "a\nb\r\nC\nd\r\ne").await;
    check("a\nb\r\nc\nd\r\ne", "a\nb\nc\nd", "a\nb\nC\nd", "a\nb\r\nC\nd\r\ne").await;
    check("a\nb", "b\n", "c\nd\n", "a\nc\nd").await;
}

#[tokio::test]
async fn indentation_follows_the_file() {
    let tabs = "f() {\n\tif a {\n\t\tb\n\t}\n}\n";
    let deeper = "f() {\n\tif a {\n\t\tif c {\n\t\t\tb\n\t\t}\n\t}\n}\n";
    for unit in ["    ", "  ", "        "] {
        let spaced = |text: &str| text.replace('\t', unit);
        let (old, new) = ("\tif a {\n\t\tb\n", "\tif a {\n\t\tif c {\n\t\t\tb\n\t\t}\n");
        check(tabs, &spaced(old), &spaced(new), deeper).await;
        check(spaced(tabs), old, new, spaced(deeper)).await;
        check(tabs, &spaced("\t\tb"), &spaced("\t\tif c {\n\t\t\tb\n\t\t}"), deeper).await;
    }
    let python = "class A:\n    def f():\n        x\n";
    let after = "class A:\n    def f():\n        if y:\n            x\n\n    def g(): pass\n";
    check(python, "def f():\n    x", "def f():\n    if y:\n        x\n\ndef g(): pass", after)
        .await;
    check(
        "\t/*\n\t * a\n\t */\n",
        "    /*\n     * a",
        "    /*\n     * a\n     * b",
        "\t/*\n\t * a\n\t * b\n\t */\n",
    )
    .await;
}

#[tokio::test]
async fn an_exact_match_puts_no_spaces_among_tabs() {
    let tabs = "f() {\n\ta\n}\n";
    for unit in ["    ", "  "] {
        let new = "if b {\n\t\ta\n\t}".replace('\t', unit);
        let report = check(tabs, "a", &new, "f() {\n\tif b {\n\t\ta\n\t}\n}\n").await;
        assert!(report.contains("indented with tabs"));
    }
    check(tabs, "a", "    a", "f() {\n\t\ta\n}\n").await;
    check(tabs, "{", "{\n    /*\n     */", "f() {\n\t/*\n\t */\n\ta\n}\n").await;
    check("a:\r\n\tb\r\n", "b", "b\n    c", "a:\r\n\tb\r\n\tc\r\n").await;
}

#[tokio::test]
async fn spaces_that_are_meant_stay_spaces() {
    check("\ta\n", "\ta", "    a", "    a\n").await;
    check("\ta\n", "a", "`\n  b: c`\n\td", "\t`\n  b: c`\n\td\n").await;
    check("\ta\n  b\n", "a", "a\n  c", "\ta\n  c\n  b\n").await;
    check("x = a\n\nb:\n\tc\n", "a", "a \\\n  d", "x = a \\\n  d\n\nb:\n\tc\n").await;
    check("\tx = 1\n", "1", "  2", "\tx =   2\n").await;
}

#[tokio::test]
async fn a_near_match_hides_no_true_one_that_overlaps_it() {
    check("aaa\n", "aa ", "b", "ab\n").await;
}

#[tokio::test]
async fn a_long_passage_that_nearly_matches_everywhere_is_a_quick_miss() {
    let old = format!(" a\n{}", "ba\n".repeat(100_000));
    assert!(refusal("ba\n".repeat(200_000), &old, "c").await.contains("is not in f"));
}

#[tokio::test]
async fn a_change_of_indentation_alone_lands_in_the_files_style() {
    check("if a:\n\tb\n\tc\n", "if a:\n    b\n    c", "if a:\n    b\nc", "if a:\n\tb\nc\n").await;
    check(
        "\ta\n\tb\n",
        "    a\n    b",
        "    if x {\n        a\n        b\n    }",
        "\tif x {\n\t\ta\n\t\tb\n\t}\n",
    )
    .await;
}

#[tokio::test]
async fn a_block_quoted_without_its_indentation_keeps_it() {
    check("{\n    a\n    b\n}\n", "a\nb", "z\na\nb", "{\n    z\n    a\n    b\n}\n").await;
    check("{\n    a\n    b\n    c\n}\n", "a\nb", "b", "{\n    b\n    c\n}\n").await;
    check("{\n    a\n    b\n    c\n}\n", "a\nb\n", "", "{\n    c\n}\n").await;
}

#[tokio::test]
async fn typographic_quotes_and_trailing_space_stay() {
    check("a — ‘b’  \nsay “hi”\nc \n", "say \"hi\"", "say \"bye\"", "a — ‘b’  \nsay “bye”\nc \n")
        .await;
    check("it’s  \nold\t\nend", "it's\nold\nend", "it's\nnew\nend", "it’s  \nnew\nend").await;
    check("p(\"a\")\n", "p(“a”)", "p(“b”)", "p(\"b\")\n").await;
}

#[tokio::test]
async fn indented_text_does_not_match_the_end_of_a_word() {
    assert!(refusal("max = 1\n", "  x = 1", "  x = 2").await.contains("not in f"));
}

#[tokio::test]
async fn encodings_are_kept() {
    check("\u{feff}a\nb\n", "a", "c", "\u{feff}c\nb\n").await;
    check("\u{feff}a\n", "\u{feff}a", "\u{feff}c", "\u{feff}c\n").await;
    check("a\n", "a", "\u{feff}c", "c\n").await;
    check(b"a\ncaf\xe9\n", "a\n", "b\n", b"b\ncaf\xe9\n").await;
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16 = |text: &str| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
        check(utf16("\u{feff}é\r\n😀\r\n"), "é\n", "ü\n", utf16("\u{feff}ü\r\n😀\r\n")).await;
    }
    assert!(refusal(b"a\ncaf\xe9\n", "a\n", "caf\u{fffd}\n").await.contains("not UTF-8"));
}

#[tokio::test]
async fn several_matches_are_refused_with_their_lines() {
    assert_snapshot!(refusal("x\na\nx\n", "x", "y").await, @"old_string occurs 2 times in f, at lines 1, 3. Quote more of the text around the one you mean, or set replace_all.");
    assert!(refusal("aaa", "aa", "b").await.contains("2 times"));
    assert!(refusal("\ta\n\tb\n  a\n  b\n", "a\nb", "c").await.contains("lines 1, 3"));
}

#[tokio::test]
async fn replace_all_changes_every_match() {
    let mut bench = Bench::new();
    bench.project.write("f", "a\r\nb\r\n-\r\na\r\nb\r\n");
    let input =
        json!({"path": "f", "old_string": "a\nb", "new_string": "c\nd", "replace_all": true});
    assert!(bench.ok("edit_file", input).await.starts_with("Edited f in 2 places, at lines 1, 4."));
    assert_eq!(bench.bytes("f"), b"c\r\nd\r\n-\r\nc\r\nd\r\n");
}

#[tokio::test]
async fn a_miss_shows_the_nearest_lines() {
    let file = "use std::io;\n\nfn tax() {}\n\nfn total(items: &[Item]) -> u32 {\n\titems.len()\n}\n\nfn main() {}\n";
    let miss = refusal(file, "fn totl(items: &[Item]) -> u64 {\n    items.size()", "x").await;
    assert_snapshot!(miss, @"
    old_string is not in f. The nearest text, from line 4:

    fn total(items: &[Item]) -> u32 {
    	items.len()
    }
    ");
    assert!(refusal(file, "zebra crossing", "x").await.contains("Nothing there is close"));
}

#[tokio::test]
async fn a_miss_that_cannot_be_seen_is_explained() {
    assert!(refusal("a\rb\r", "a\nb", "c").await.contains("bare carriage return"));
    assert!(refusal(b"caf\xe9", "caf\u{fffd}", "tea").await.contains("not UTF-8"));
}

#[tokio::test]
async fn pointless_edits_are_refused() {
    assert!(refusal("a", "", "b").await.contains("empty"));
    assert!(refusal("a", "a", "a").await.contains("the same"));
}

#[tokio::test]
async fn the_result_carries_a_diff() {
    let mut bench = Bench::new();
    bench.project.write("f", (1..=20).map(|n| format!("line {n}\r\n")).collect::<String>());
    let result = bench.call("edit_file", edit("f", "line 10\n", "ten\nTEN\n")).await;
    assert_eq!(result.summary.as_deref(), Some("+2 -1"));
    assert_snapshot!(result.diff.unwrap().hunks, @"
    @@ -7,7 +7,8 @@
     line 7
     line 8
     line 9
    -line 10
    +ten
    +TEN
     line 11
     line 12
     line 13
    ");
}

#[tokio::test]
async fn the_diff_of_scattered_edits_is_the_one_git_would_apply() {
    let mut bench = Bench::with(Project::repository(), ".", |agent| agent);
    let before: String = (0..20).map(|gap| format!("{}old\n", "same\n".repeat(gap))).collect();
    bench.project.write("f", &before);
    let input =
        json!({"path": "f", "old_string": "old", "new_string": "a\nb", "replace_all": true});
    let diff = bench.call("edit_file", input).await.diff.unwrap();
    assert_eq!((diff.added, diff.removed), (40, 20));
    assert!(diff.hunks.ends_with("@@ -207,4 +226,5 @@\n same\n same\n same\n-old\n+a\n+b\n"));
    bench.project.write("patch", format!("--- a/f\n+++ b/f\n{}", diff.hunks));
    bench.project.git(["apply", "--reverse", "patch"]);
    assert_eq!(bench.project.read("f").unwrap(), before);
}

#[tokio::test]
async fn two_edits_in_one_reply_both_land_in_order() {
    let project = Project::plain();
    project.write("f", "50 75\n");
    let edits = [("50", "51"), ("75", "76"), ("51 76", "both")];
    let edits = edits.map(|(old, new)| call("edit_file", edit("f", old, new)));
    let provider = ScriptedProvider::new([edits.into(), vec![say("Done.")]]);
    Agent::new(provider).tools(toolkit(&project, ".").tools).start().run("go").await;
    assert_eq!(project.read("f").unwrap(), "both\n");
}

#[tokio::test]
async fn links_mode_and_group_are_kept() {
    let mut bench = Bench::new();
    bench.project.write("real", "a").write("first", "a");
    symlink("real", bench.path("link")).unwrap();
    fs::hard_link(bench.path("first"), bench.path("second")).unwrap();
    for (edited, other) in [("link", "real"), ("first", "second")] {
        fs::set_permissions(bench.path(other), PermissionsExt::from_mode(0o755)).unwrap();
        // Only root may do this; for anyone else the group stays their own.
        std::os::unix::fs::chown(bench.path(other), None, Some(4321)).ok();
        let has_tag = xattr::set(bench.path(other), "user.tag", b"red").is_ok();
        let before = bench.path(other).metadata().unwrap();
        bench.ok("edit_file", edit(edited, "a", "longer")).await;
        bench.ok("edit_file", edit(edited, "longer", "b")).await;
        let after = bench.path(other).metadata().unwrap();
        assert_eq!(bench.bytes(other), b"b");
        assert_eq!(matches!(xattr::get(bench.path(other), "user.tag"), Ok(Some(_))), has_tag);
        assert_eq!((after.mode(), after.gid()), (before.mode(), before.gid()));
    }
    assert!(bench.path("link").is_symlink());
}

#[tokio::test]
async fn a_read_only_file_is_refused() {
    let mut bench = Bench::new();
    bench.project.write("f", "a");
    fs::set_permissions(bench.path("f"), PermissionsExt::from_mode(0o444)).unwrap();
    assert_eq!(
        bench.fails("edit_file", edit("f", "a", "b")).await,
        "Cannot edit f: it is marked read-only."
    );
    bench.fails("write_file", json!({"path": "f", "content": "b"})).await;
    assert_eq!(bench.bytes("f"), b"a");
}

/// Runs `test` on generated cases, against one agent.
fn for_all<S: Strategy>(cases: S, test: impl AsyncFn(&mut Bench, S::Value)) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let bench = std::cell::RefCell::new(runtime.block_on(async { Bench::new() }));
    let config = Config {
        cases: 400,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    };
    let run = |case| {
        runtime.block_on(test(&mut bench.borrow_mut(), case));
        Ok(())
    };
    TestRunner::new(config).run(&cases, run).unwrap();
}

fn text(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

const AWKWARD: &[&str] = &["a", "é", " ", "  ", "\t", "\n", "\r\n", "\r", "“", "”", "’", "\"", "'"];

#[test]
fn an_edit_changes_no_byte_outside_its_span() {
    let outside = || {
        const BYTES: &[&[u8]] =
            &[b"a", b" ", b"\t", b"\n", b"\r\n", b"\xe9", b"\0", "“".as_bytes()];
        prop::collection::vec(prop::sample::select(BYTES), 0..12).prop_map(|pieces| pieces.concat())
    };
    let new = text(&["b", " ", "\t", "\n", "\r\n", "\""], 10);
    let cases = (outside(), text(AWKWARD, 10), outside(), new, any::<bool>());
    for_all(cases, async |bench, (before, middle, after, new, misquoted)| {
        let span = format!("<{middle}>");
        bench.project.write("f", [&before, span.as_bytes(), &after].concat());
        let sloppy = span.replace("\r\n", "\n").replace("\n\t", "\n    ").replace(" \n", "\n");
        let old = if misquoted { sloppy.replace(['“', '”'], "\"") } else { span };
        bench.ok("edit_file", edit("f", &old, &new)).await;
        let edited = bench.bytes("f");
        let written = edited.strip_prefix(&before[..]).unwrap().strip_suffix(&after[..]).unwrap();
        let words =
            |text: &str| text.replace(['“', '”'], "\"").split_whitespace().collect::<String>();
        assert_eq!(words(str::from_utf8(written).unwrap()), words(&new));
    });
}

#[test]
fn any_edit_lands_or_changes_nothing() {
    let cases = (text(AWKWARD, 30), text(AWKWARD, 5), text(AWKWARD, 6), any::<bool>());
    for_all(cases, async |bench, (file, old, new, all)| {
        bench.project.write("f", &file);
        let input = json!({"path": "f", "old_string": old, "new_string": new, "replace_all": all});
        let result = bench.call("edit_file", input).await;
        assert!(!result.text.contains("panic"), "{}", result.text);
        assert_eq!(result.is_error(), bench.project.read("f").unwrap() == file);
    });
}
