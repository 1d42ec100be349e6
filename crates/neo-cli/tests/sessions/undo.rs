//! `neo undo`.

use neo_testkit::{MockServer, Project, call, say};
use serde_json::json;

use crate::common::{Finish, offline};
use crate::{bash, resume, saved_turn, start};

#[test]
fn it_shows_what_it_will_do_and_needs_a_yes() {
    let project = Project::repository();
    project.write("a", "old\n").write("c", "untracked\n");
    let edit = call("edit_file", json!({ "path": "a", "old_string": "old", "new_string": "new" }));
    let server = MockServer::new([vec![edit, bash("touch b; rm c")], vec![say("Done.")]]);
    let id = start(&project, &server, "Change things");
    let files = || ["a", "b", "c"].map(|path| project.read(path));
    let after = files();

    insta::assert_snapshot!(offline(&project).finish(["undo"]).transcript(&project), @r#"
    exit 1
    Going back to before "Change things":
      restore  a
      delete   b
      restore  c
    error: nothing was changed, as there is nobody to ask; add --yes to go ahead
    "#);
    assert_eq!(files(), after);
    offline(&project).finish(["undo", "--yes"]).success();
    assert_eq!(files(), [Some("old\n".into()), None, Some("untracked\n".into())]);
    insta::assert_snapshot!(offline(&project).finish(["undo", "--yes"]).transcript(&project), @"
    exit 1
    error: there is no saved turn to undo in this folder; `neo run` saves one only with --save
    ");

    insta::assert_snapshot!(offline(&project).finish(["undo", "--redo", "-y"]).transcript(&project), @"
    exit 0
    Going back to before the last undo, rewind or clear:
      restore  a
      restore  b
      delete   c
    Rewound the conversation and 3 files.
    ");
    assert_eq!(files(), after);
    let server = MockServer::new([vec![say("Yes.")]]);
    resume(&project, &server, &id, "Still there?");
    assert_eq!(server.requests()[0].tool_results().len(), 2);
}

#[test]
fn yes_never_overwrites_a_later_change() {
    let project = Project::plain();
    saved_turn(&project, "Write both", bash("echo 1 > a; echo 1 > b"));
    project.write("a", "mine");
    insta::assert_snapshot!(offline(&project).finish(["undo", "--yes"]).transcript(&project), @r#"
    exit 1
    Going back to before "Write both":
      delete   a (changed since)
      delete   b
    Rewound the conversation and 1 file. `neo undo --redo` takes this back.
    warning: Kept a: it has changed since.
    error: not everything went back
    "#);
    assert_eq!([project.read("a"), project.read("b")], [Some("mine".into()), None]);
}

#[test]
fn it_walks_back_through_this_projects_sessions_from_any_of_its_folders() {
    let mut project = Project::repository();
    project.write("src/a", "0\n");
    saved_turn(&project, "one", bash("echo 1 > src/a"));
    saved_turn(&project, "two", bash("echo 2 > src/a; echo 'broken: [' > neo.yaml"));
    let root = project.root.clone();
    project.write_home("other/a", "");
    project.root = project.home.join("other");
    saved_turn(&project, "elsewhere", bash("echo 3 > a"));

    project.root = root.join("src");
    for (redo, expected) in [(false, "1\n"), (false, "0\n"), (true, "1\n"), (true, "2\n")] {
        offline(&project)
            .args(["undo", "--yes"])
            .args(redo.then_some("--redo"))
            .finish([])
            .success();
        assert_eq!(project.read("a").unwrap(), expected);
    }
}

#[test]
fn a_session_that_goes_on_in_a_renamed_project_is_the_one_undone_there() {
    let mut project = Project::plain();
    let id = saved_turn(&project, "one", bash("echo 1 > a"));
    let renamed = project.root.with_file_name("renamed");
    std::fs::rename(std::mem::replace(&mut project.root, renamed), &project.root).unwrap();
    saved_turn(&project, "another", bash("echo 1 > b"));
    resume(&project, &MockServer::new([vec![bash("echo 2 > a")], vec![say("Done.")]]), &id, "two");
    offline(&project).finish(["undo", "--yes"]).success();
    assert_eq!(["a", "b"].map(|path| project.read(path).unwrap()), ["1\n", "1\n"]);
}

/// A session whose second turn ends in SIGKILL.
fn killed_in_a_turn() -> Project {
    let project = Project::plain();
    let id = saved_turn(&project, "one", bash("echo 1 > a; echo 1 > c"));
    let last_call = bash("sleep 0.05; echo 2 > b; rm c; kill -9 $PPID");
    let server = MockServer::new([vec![bash("echo 2 > a")], vec![last_call]]);
    crate::common::neo(&project, &server).finish(["run", "--mode=trusted", "--resume", &id, "two"]);
    project
}

#[test]
fn a_killed_turn_goes_back_except_for_what_may_be_the_users() {
    let project = killed_in_a_turn();
    insta::assert_snapshot!(offline(&project).finish(["undo", "--yes"]).transcript(&project), @r#"
    exit 1
    Going back to before "two":
      restore  a
      delete   b (changed since)
      restore  c
    Rewound the conversation and 2 files. `neo undo --redo` takes this back.
    warning: Kept b: it has changed since.
    error: not everything went back
    "#);
    assert_eq!(["a", "b", "c"].map(|path| project.read(path).unwrap()), ["1\n", "2\n", "1\n"]);
}

#[test]
fn a_turn_without_a_snapshot_is_refused_and_nothing_older_is_undone() {
    let project = killed_in_a_turn();
    std::fs::remove_dir_all(project.home.join(".neo/snapshots")).unwrap();
    insta::assert_snapshot!(offline(&project).finish(["undo", "--yes"]).transcript(&project), @"
    exit 1
    error: nothing was undone. Undo is unavailable for some changes: Neo stopped before it could note the changes.
    ");
    assert_eq!(project.read("a").unwrap(), "2\n");
}
