use std::fs::{self, File};
use std::process::Command;
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::harness::{Bench, edit};

fn write(path: &str, content: &str) -> Value {
    json!({ "path": path, "content": content })
}

#[tokio::test]
async fn a_new_file_gets_its_folders_and_the_usual_mode() {
    let mut bench = Bench::new();
    let result = bench.call("write_file", write("a/b/c.txt", "hi\n")).await;
    assert_eq!(result.text, "Created a/b/c.txt (3 bytes).");
    assert_eq!(result.diff.unwrap().hunks, "@@ -0,0 +1,1 @@\n+hi\n");
    bench.project.write("usual", "");
    let mode = |path| bench.path(path).metadata().unwrap().permissions();
    assert_eq!(mode("a/b/c.txt"), mode("usual"));
    assert!(bench.fails("write_file", write("a/b", "")).await.contains("directory"));
    assert!(bench.fails("write_file", write("new/", "")).await.contains("directory"));
}

#[tokio::test]
async fn overwriting_keeps_one_byte_order_mark_and_the_line_ends() {
    let mut bench = Bench::new();
    bench.project.write("marked", "\u{feff}a\r\n").write("plain", "a\n");
    for content in ["b\nc\n", "\u{feff}b\nc\n"] {
        bench.ok("write_file", write("marked", content)).await;
        bench.ok("write_file", write("plain", content)).await;
        assert_eq!(bench.bytes("marked"), "\u{feff}b\r\nc\r\n".as_bytes());
        assert_eq!(bench.bytes("plain"), b"b\nc\n");
    }
}

#[tokio::test]
async fn staleness_is_judged_by_content() {
    let mut bench = Bench::new();
    bench.project.write("f", "a\nb\n");
    bench.ok("read_file", json!({"path": "f", "limit": 1})).await;
    File::open(bench.path("f")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    bench.ok("edit_file", edit("f", "a", "c")).await;
    bench.ok("edit_file", edit("f", "b", "d")).await;
    bench.ok("write_file", write("f", "mine\n")).await;
}

#[tokio::test]
async fn a_change_by_the_user_is_never_overwritten_unseen() {
    let mut bench = Bench::new();
    bench.project.write("f", "a\n");
    bench.ok("read_file", json!({"path": "f"})).await;
    bench.project.write("f", "a\nthe user's line\n");
    assert!(bench.fails("write_file", write("f", "mine")).await.contains("Read it again"));
    bench.ok("edit_file", edit("f", "a\n", "b\n")).await;
    bench.fails("write_file", write("f", "mine")).await;
    assert_eq!(bench.bytes("f"), b"b\nthe user's line\n");
    bench.ok("read_file", json!({"path": "f"})).await;
    bench.ok("write_file", write("f", "mine")).await;
}

/// The limit on file size is process-wide, so the test runs itself again under one.
#[tokio::test]
async fn a_write_that_fails_halfway_leaves_no_trace() {
    if std::env::var_os("FILES_ARE_LIMITED").is_none() {
        let limited = "trap '' XFSZ; ulimit -f 64; FILES_ARE_LIMITED=1 exec \"$0\" fails_halfway";
        let this = std::env::current_exe().unwrap();
        let run = Command::new("bash").args(["-c", limited]).arg(this).output().unwrap();
        let report = String::from_utf8_lossy(&run.stdout);
        return assert!(report.contains("1 passed"), "{report}");
    }
    let mut bench = Bench::new();
    bench.project.write("alone", "old").write("linked", "old");
    fs::hard_link(bench.path("linked"), bench.path("twin")).unwrap();
    for name in ["alone", "linked", "new"] {
        let reason = bench.fails("write_file", write(name, &"x".repeat(200_000))).await;
        assert!(reason.starts_with(&format!("Cannot write {name}: ")), "{reason}");
    }
    assert_eq!([bench.bytes("alone"), bench.bytes("linked")], [b"old"; 2]);
    assert_eq!(fs::read_dir(&bench.project.root).unwrap().count(), 3);
}

#[tokio::test]
async fn a_file_over_64_mib_is_refused() {
    let mut bench = Bench::new();
    File::create(bench.path("f")).unwrap().set_len((64 << 20) + 1).unwrap();
    for (tool, input) in [("write_file", write("f", "a")), ("edit_file", edit("f", "a", "b"))] {
        assert!(bench.fails(tool, input).await.contains("larger than 64 MiB"));
    }
}

#[tokio::test]
async fn agents_can_create_files_in_one_new_folder_at_once() {
    let (mut first, mut second) = (Bench::new(), Bench::new());
    let tools = crate::harness::toolkit(&first.project, ".").tools;
    second.client =
        neo_core::Agent::new(neo_testkit::ScriptedProvider::new([])).tools(tools).start();
    for round in 0..20 {
        let file =
            |name| json!({ "path": format!("{round}/{}{name}", "a/".repeat(40)), "content": "" });
        tokio::join!(first.ok("write_file", file("one")), second.ok("write_file", file("two")));
    }
}
