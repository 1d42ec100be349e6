use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use insta::assert_snapshot;
use neo_testkit::Project;
use serde_json::json;

use crate::harness::Bench;

fn repository(cwd: &str) -> Bench {
    let project = Project::repository();
    project
        .write(".gitignore", "dist/\n/out/*\n")
        .write(".git/notes.yml", "needle\n")
        .write(".github/ci.yml", "run: needle\n")
        .write("dist/app.js", "bundled\n")
        .write("out/app.js", "bundled\n")
        .write("src/a.rs", "one\r\nfn total()\r\nthree\r\nfour\r\nfive\r\nTotal\r\n")
        .write("src/deep/b.rs", "total --help\n")
        .write("top.rs", "");
    Bench::with(project, cwd, |agent| agent)
}

#[tokio::test]
async fn hidden_files_are_searched_but_not_gits_own() {
    let mut bench = repository(".");
    assert_eq!(
        bench.ok("grep", json!({"pattern": "needle"})).await,
        ".github/ci.yml\n1:run: needle\n"
    );
    assert_eq!(bench.ok("glob", json!({"pattern": "**/*.yml"})).await, ".github/ci.yml\n");
}

#[tokio::test]
async fn ignored_files_are_searched_only_when_named() {
    let mut bench = repository(".");
    assert!(
        bench
            .ok("grep", json!({"pattern": "bundled"}))
            .await
            .contains("Git-ignored files are skipped")
    );
    assert!(
        bench
            .ok("glob", json!({"pattern": "**/*.js"}))
            .await
            .contains("Git-ignored files are skipped")
    );
    for path in ["dist/app.js", "dist", "out"] {
        let found = bench.ok("grep", json!({"pattern": "bundled", "path": path})).await;
        assert!(found.ends_with("app.js\n1:bundled\n"), "{path}: {found}");
    }
    assert_eq!(bench.ok("glob", json!({"pattern": "out/*.js"})).await, "out/app.js\n");
}

#[tokio::test]
async fn grep_options() {
    let mut bench = repository(".");
    let result = bench
        .call("grep", json!({"pattern": "total", "ignore_case": true, "context_lines": 1}))
        .await;
    assert_eq!(result.summary.unwrap(), "3 matches in 2 files");
    assert_snapshot!(result.text, @"
    src/a.rs
    1-one
    2:fn total()
    3-three
    5-five
    6:Total
    src/deep/b.rs
    1:total --help
    ");
    for (glob, files) in [
        ("*.rs", "src/a.rs\nsrc/deep/b.rs\n"),
        ("src/*.rs", "src/a.rs\n"),
        ("!a.*", "src/deep/b.rs\n"),
    ] {
        assert_eq!(
            bench.ok("grep", json!({"pattern": "total", "glob": glob, "files_only": true})).await,
            files
        );
    }
    assert_eq!(bench.ok("grep", json!({"pattern": "^four$"})).await, "src/a.rs\n4:four\n");
    let first = bench.ok("grep", json!({"pattern": "total", "max_matches": 1})).await;
    assert!(first.starts_with("src/a.rs\n2:fn total()\n[The first 1 of 2 matches"), "{first}");
}

#[tokio::test]
async fn greps_glob_takes_folders_lists_and_any_kind_of_path() {
    let mut bench = repository("src/deep");
    let absolute = format!("{}/src/*.rs", bench.project.root.display());
    for (glob, files) in [
        (&*absolute, "../a.rs\n"),
        ("../*.rs", "../a.rs\n"),
        ("deep", "b.rs\n"),
        ("deep/", "b.rs\n"),
        ("!deep", "../a.rs\n"),
        ("!src/deep/", "../a.rs\n"),
        ("a.*, *.yml", "../a.rs\n"),
        ("src/a.rs,src/deep/*", "../a.rs\nb.rs\n"),
        ("dist/*.js", "../../dist/app.js\n"),
    ] {
        let input = json!({"pattern": "total|bundled", "glob": glob, "files_only": true});
        assert_eq!(bench.ok("grep", input).await, files, "{glob}");
    }
}

#[tokio::test]
async fn brackets_also_match_themselves() {
    let mut bench = repository(".");
    for file in ["app/[id]/page.tsx", "app/[post-id]/page.tsx", "app/[[...all]]/page.tsx"] {
        bench.project.write(file, "page");
        let grep = json!({"pattern": "page", "glob": file, "files_only": true});
        assert_eq!(bench.ok("grep", grep).await.trim(), file);
        assert_eq!(bench.ok("glob", json!({"pattern": file})).await.trim(), file);
    }
}

#[tokio::test]
async fn glob_patterns() {
    let mut bench = repository(".");
    let absolute = format!("{}/src/*.rs", bench.project.root.display());
    for (pattern, path, files) in [
        ("*.rs", None, "top.rs\n"),
        ("./**/?.{rs,py}", None, "src/a.rs\nsrc/deep/b.rs\n"),
        ("*/*/[a-c].rs", None, "src/deep/b.rs\n"),
        ("*.rs", Some("src"), "src/a.rs\n"),
        ("src/*.rs", Some("src"), "src/a.rs\n"),
        ("src/deep/", None, "src/deep/b.rs\n"),
        (&absolute, None, "src/a.rs\n"),
    ] {
        assert_eq!(
            bench.ok("glob", json!({"pattern": pattern, "path": path})).await,
            files,
            "{pattern}"
        );
    }
    assert!(bench.fails("glob", json!({"pattern": "[a"})).await.starts_with("Invalid glob"));
    assert!(bench.fails("glob", json!({"pattern": "../*"})).await.contains("--add-dir"));
}

#[tokio::test]
async fn from_a_subfolder_every_result_is_a_path_that_works() {
    let mut bench = repository("src");
    assert_eq!(
        bench.ok("glob", json!({"pattern": "**/*.rs"})).await,
        "a.rs\ndeep/b.rs\n../top.rs\n"
    );
    for path in ["deep", "src/deep"] {
        let found =
            bench.ok("grep", json!({"pattern": "total", "path": path, "files_only": true})).await;
        assert_eq!(found, "deep/b.rs\n");
    }
    bench.ok("read_file", json!({"path": "../top.rs"})).await;
    assert!(
        bench.fails("read_file", json!({"path": "src/a.rs"})).await.ends_with("Did you mean a.rs?")
    );
}

#[tokio::test]
async fn a_pattern_is_only_ever_a_pattern() {
    let mut bench = repository(".");
    assert!(bench.fails("grep", json!({"pattern": "foo("})).await.contains("unclosed group"));
    assert_eq!(
        bench.ok("grep", json!({"pattern": "--help"})).await,
        "src/deep/b.rs\n1:total --help\n"
    );
}

#[tokio::test]
async fn many_matches_are_capped_in_a_stable_order() {
    let mut bench = Bench::new();
    for file in 0..250 {
        bench.project.write(&format!("{}/{file:03}", file % 5), "hit\n".repeat(400));
    }
    let first = bench.ok("grep", json!({"pattern": "hit"})).await;
    assert!(first.starts_with("0/000\n1:hit\n"));
    assert!(first.contains("\n200:hit\n[The first 200 of 100000 matches in 250 files."), "{first}");
    let by_bytes = bench.ok("grep", json!({"pattern": "hit", "max_matches": 1_000_000})).await;
    assert!((49_000..50_200).contains(&by_bytes.len()));
    assert_eq!(
        bench.ok("grep", json!({"pattern": "hit", "max_matches": 1_000_000})).await,
        by_bytes
    );
    assert!(
        bench
            .ok("glob", json!({"pattern": "**"}))
            .await
            .contains("\n3/248\n[The first 200 of 250 files.")
    );
}

#[tokio::test]
async fn a_minified_line_is_excerpted_and_binary_files_are_skipped() {
    let mut bench = Bench::new();
    let filler = "日".repeat(500_000);
    bench.project.write("app.js", format!("{filler}needle{filler}")).write("blob", "needle\n\0");
    let found = bench.ok("grep", json!({"pattern": "needle"})).await;
    assert!(found.starts_with("app.js\n1:…日") && found.ends_with("日…\n"), "{found}");
    assert!(found.contains("日needle日") && found.len() < 1100);
}

#[tokio::test]
async fn loops_pipes_closed_folders_and_links_out_do_not_stop_or_widen_a_search() {
    let mut bench = Bench::new();
    bench
        .project
        .write("a/found", "needle\n")
        .write("closed/x", "")
        .write_home("private", "needle\n");
    symlink("..", bench.path("a/loop")).unwrap();
    symlink(&bench.project.home, bench.path("home")).unwrap();
    symlink(bench.project.home.join("private"), bench.path("private")).unwrap();
    bench.bash("mkfifo pipe").await;
    fs::set_permissions(bench.path("closed"), PermissionsExt::from_mode(0o000)).unwrap();
    let found = bench.ok("grep", json!({"pattern": "needle"})).await;
    assert_eq!(found.split('[').next(), Some("a/found\n1:needle\n"));
    fs::set_permissions(bench.path("closed"), PermissionsExt::from_mode(0o700)).unwrap();
}
