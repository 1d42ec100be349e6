use std::fs::File;

use insta::assert_snapshot;
use serde_json::json;

use crate::harness::Bench;

async fn read(content: impl AsRef<[u8]>) -> String {
    let mut bench = Bench::new();
    bench.project.write("f", content);
    bench.ok("read_file", json!({"path": "f"})).await
}

#[tokio::test]
async fn text_comes_as_it_is() {
    assert_eq!(read("\t\ttwo tabs\n  end").await, "\t\ttwo tabs\n  end");
    assert_eq!(read("\u{feff}a\n").await, "a\n");
    assert_eq!(read(b"\xff\xfea\0\n\0").await, "a\n");
    assert_eq!(read("a").await, "a");
    assert_eq!(
        read(b"caf\xe9").await,
        "caf\u{fffd}\n[Bytes that are not UTF-8 are shown as \u{fffd}.]"
    );
}

#[tokio::test]
async fn following_the_notes_gives_every_line_once() {
    for width in [1, 99] {
        let mut bench = Bench::new();
        let content: String = (0..4500).map(|n| format!("{n:width$}\n")).collect();
        bench.project.write("f", &content);
        let (mut seen, mut offset) = (String::new(), 1);
        loop {
            let page = bench.ok("read_file", json!({"path": "f", "offset": offset})).await;
            let Some((text, note)) = page.split_once("\n[") else { break seen += &page };
            assert!(text.len() <= 50_000 && text.lines().count() <= 2000);
            assert!(note.contains(" of 4500. "), "{note}");
            seen += text;
            offset = note.split(['=', '.']).nth(2).unwrap().parse().unwrap();
        }
        assert_eq!(seen, content);
    }
}

#[tokio::test]
async fn offsets_limits_and_their_edges() {
    let mut bench = Bench::new();
    bench.project.write("f", "a\nb\nc").write("empty", "");
    let middle = bench.ok("read_file", json!({"path": "f", "offset": 2, "limit": 1})).await;
    assert_eq!(middle, "b\n\n[Lines 2-2 of 3. Continue with offset=3.]");
    let past = bench.fails("read_file", json!({"path": "f", "offset": 9})).await;
    assert_eq!(past, "The offset is past the end: the file has 3 lines.");
    assert_eq!(
        bench.ok("read_file", json!({"path": "empty"})).await,
        "[The file is empty: 0 lines.]"
    );
}

#[tokio::test]
async fn a_huge_line_is_cut_between_characters() {
    let page = read(format!("{}\nnext\n", "日".repeat(1_700_000))).await;
    let (text, note) = page.split_once('\n').unwrap();
    assert_eq!(text, "日".repeat(16_666));
    assert_snapshot!(note, @"[Line 1 is cut after 49998 of its 5100001 bytes; grep or `cut -b` reaches the rest. Lines 1-1 of 2. Continue with offset=2.]");
}

#[tokio::test]
async fn a_huge_file_gives_its_first_page_without_being_read_through() {
    let mut bench = Bench::new();
    bench.project.write("big.log", "an entry\n".repeat(3000));
    File::options().write(true).open(bench.path("big.log")).unwrap().set_len(2 << 30).unwrap();
    let page = bench.ok("read_file", json!({"path": "big.log"})).await;
    assert!(page.ends_with("[Lines 1-2000 of a 2147483648-byte file. Continue with offset=2001.]"));
}

#[tokio::test]
async fn what_is_not_text_is_explained_in_a_line() {
    let mut bench = Bench::new();
    bench.project.write("dir/program", b"\x7fELF\x02\x01\x01\0\0\0");
    bench.bash("mkfifo pipe").await;
    let mut reasons = Vec::new();
    for path in ["pipe", "dir", "dir/program", "dir/program/x", "nothing"] {
        reasons.push(bench.fails("read_file", json!({ "path": path })).await);
    }
    assert_snapshot!(reasons.join("\n"), @"
    Cannot read pipe: it is a pipe, socket or device, not a regular file.
    Cannot read dir: it is a directory; glob lists the files in one.
    Cannot read dir/program: it is a binary file of 10 bytes.
    Cannot read dir/program/x: Not a directory (os error 20).
    nothing does not exist.
    ");
}

#[tokio::test]
async fn a_near_name_is_suggested() {
    let mut bench = Bench::new();
    bench.project.write("Shot 9.41\u{202f}AM.txt", "").write("README.md", "");
    let reason = bench.fails("read_file", json!({"path": "Shot 9.41 AM.txt"})).await;
    assert!(reason.ends_with("Did you mean Shot 9.41\u{202f}AM.txt?"), "{reason}");
    assert!(bench.fails("read_file", json!({"path": "readme.mdx"})).await.contains("README.md?"));
}
