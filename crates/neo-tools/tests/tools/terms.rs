//! What the tools tell the layers, and how they keep to what the layers decide.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Arc;

use neo_core::{
    Answer, AnyTool, Call, Command, Event, Layer, Link, Preview, Terms, Verdict, async_trait,
};
use neo_testkit::Project;
use serde_json::json;

use crate::harness::{Bench, edit, toolkit};

struct Judge(fn(&mut Terms) -> Verdict);

#[async_trait]
impl Layer for Judge {
    async fn judge(&self, _: &Call, terms: &mut Terms) -> Verdict {
        self.0(terms)
    }
}

fn judged(judge: fn(&mut Terms) -> Verdict) -> Bench {
    Bench::with(Project::plain(), ".", |agent| agent.layer(Arc::new(Judge(judge))))
}

#[test]
fn the_specs_stay_small() {
    let specs: Vec<_> = toolkit(&Project::plain(), ".").tools.iter().map(AnyTool::spec).collect();
    assert!(specs.iter().all(|spec| !spec.description.is_empty()));
    let size = serde_json::to_string(&specs).unwrap().len();
    assert!(size <= 2900, "{size} bytes");
}

#[tokio::test]
async fn plans_name_what_is_really_touched() {
    let mut bench = Bench::new();
    bench.project.write("src/real", "a");
    symlink("src/real", bench.path("link")).unwrap();
    bench.ok("read_file", json!({"path": "src/../link"})).await;
    bench.ok("edit_file", edit("link", "a", "b")).await;
    bench.ok("write_file", json!({"path": "new", "content": ""})).await;
    bench.ok("grep", json!({"pattern": "b", "path": "src"})).await;
    bench.ok("glob", json!({"pattern": "src/*"})).await;
    bench.ok("bash", json!({"command": "true", "unsandboxed": true})).await;
    let plans = bench.events.iter().filter_map(|event| match event {
        Event::CallStarted(Call { plan, .. }) => {
            Some(format!("{} {}: {:?}\n", plan.label.verb, plan.label.subject, plan.effects))
        }
        _ => None,
    });
    let plans = plans.collect::<String>().replace(bench.project.root.to_str().unwrap(), "ROOT");
    insta::assert_snapshot!(plans, @r#"
    read src/real: [Read { path: "ROOT/src/real" }]
    edit src/real: [Write { path: "ROOT/src/real" }, Read { path: "ROOT/src/real" }]
    write new: [Write { path: "ROOT/new" }]
    grep "b" in src: [Read { path: "ROOT/src" }]
    glob src/*: [Read { path: "ROOT/src" }]
    run true: [Run { command: "true", cwd: "ROOT", unsandboxed: true }]
    "#);
}

#[tokio::test]
async fn nothing_outside_the_workspace_is_reached() {
    let mut bench = Bench::new();
    bench.project.write_home("private", "a");
    symlink(&bench.project.home, bench.path("link")).unwrap();
    symlink(bench.project.home.join("new"), bench.path("dangling")).unwrap();
    for path in ["../home/private", "link/private", "dangling", "../shop-old/x", "missing/../../x"]
    {
        let input = json!({"path": path, "pattern": "a", "content": "b", "old_string": "a", "new_string": "b"});
        for tool in ["read_file", "write_file", "edit_file", "grep", "glob"] {
            assert!(bench.fails(tool, input.clone()).await.contains("--add-dir"), "{tool} {path}");
        }
    }
}

/// Puts a link in place of a file or folder, between the check and the call.
struct Swap {
    place: PathBuf,
    target: &'static str,
}

#[async_trait]
impl Layer for Swap {
    async fn before_call(&self, _: &Call, _: &Link) {
        fs::rename(&self.place, self.place.with_extension("old")).unwrap();
        symlink(self.target, &self.place).unwrap();
    }
}

#[tokio::test]
async fn a_link_swapped_in_after_the_check_gains_nothing() {
    for (place, target) in [("open/f", "../closed/f"), ("open", "closed"), ("open", "../home")] {
        for tool in ["read_file", "write_file", "edit_file", "grep"] {
            let project = Project::plain();
            project.write("open/f", "a").write("closed/f", "a secret").write_home("f", "a secret");
            let swap = Swap { place: project.root.join(place), target };
            let mut bench = Bench::with(project, ".", |agent| agent.layer(Arc::new(swap)));
            let input = json!({"path": "open/f", "pattern": "a", "content": "b", "old_string": "a", "new_string": "b"});
            let result = bench.call(tool, input).await;
            assert!(!result.text.contains("secret"), "{tool}");
            assert_eq!([bench.bytes("closed/f"), bench.bytes("../home/f")], [b"a secret"; 2]);
        }
    }
}

#[tokio::test]
async fn grep_leaves_hidden_files_out_and_says_so() {
    let mut bench = judged(|terms| {
        terms.hide(|path| path.ends_with(".env"));
        Verdict::Allow
    });
    bench.project.write(".env", "KEY=secret\n").write("a", "KEY\n");
    let found = bench.ok("grep", json!({"pattern": "KEY"})).await;
    assert_eq!(found, "a\n1:KEY\n[Skipped 1 file that the user's rules do not let you read.]");
}

#[tokio::test]
async fn a_command_that_must_be_confined_never_runs_free() {
    let mut bench = judged(|terms| {
        terms.sandboxed = true;
        Verdict::Allow
    });
    for background in [false, true] {
        bench.fails("bash", json!({"command": "touch m", "background": background})).await;
    }
    assert!(!bench.path("m").exists());
}

#[tokio::test]
async fn a_preview_shows_the_change_without_making_it() {
    let mut bench = judged(|_| Verdict::Ask { title: "May I?".into(), reason: None, grant: None });
    bench.project.write("f", "a\n");
    for (tool, input, expected) in [
        ("edit_file", edit("f", "a", "b"), "@@ -1,1 +1,1 @@\n-a\n+b\n"),
        ("write_file", json!({"path": "f", "content": "a\nc\n"}), "@@ -1,1 +1,2 @@\n a\n+c\n"),
        ("bash", json!({"command": "rm f"}), "rm f"),
    ] {
        bench.begin(tool, input);
        let question = bench.until(|event| match event {
            Event::Question(question) => Some(question.clone()),
            _ => None,
        });
        let question = question.await;
        match question.preview.unwrap() {
            Preview::Diff(diff) => assert_eq!(diff.hunks, expected),
            other => assert_eq!(other, Preview::Command(expected.into())),
        }
        bench.client.send(Command::Answer { id: question.id, answer: Answer::No });
        bench.result().await;
    }
    assert_eq!(bench.bytes("f"), b"a\n");
}
