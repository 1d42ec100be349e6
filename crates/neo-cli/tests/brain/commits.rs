//! The commit at the end of a chat.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use neo_testkit::Project;

use crate::common::{Finish, neo, offline};
use crate::harness::*;

/// Changes the brain, opens and closes a chat, and says whether a commit came of it.
fn syncs(project: &Project) -> bool {
    project
        .write(".neo/brain/topics/tea.md", "Oolong.\n")
        .write(".neo/brain/LESSONS.md", "- Warm the pot\n");
    Chat::open(project, &Model::new(), "ask").close();
    project.git(["log", "--all", "--reflog", "--format=%s"]).contains("neo: brain sync")
}

fn trusted() -> Project {
    let project = project();
    trust(&project);
    project
}

#[test]
fn only_the_brain_is_committed_and_staged_work_stays_staged() {
    let project = trusted();
    project.write("shop.txt", "staged\n").git(["add", "shop.txt"]);
    project.write("shop.txt", "staged\nand not\n");
    project.write(".git/hooks/post-commit", "#!/bin/sh\ntouch hooked\n");
    fs::set_permissions(
        project.root.join(".git/hooks/post-commit"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    assert!(syncs(&project));
    let expected =
        format!("neo: brain sync {}\n\n.neo/brain/LESSONS.md\n.neo/brain/topics/tea.md\n", today());
    assert_eq!(project.git(["show", "--name-only", "--format=%s"]), expected);
    assert_eq!(project.git(["status", "--short"]), "MM shop.txt\n");
    assert_eq!(project.git(["show", ":shop.txt"]), "staged\n");
}

#[test]
fn nothing_is_committed_during_a_rebase_a_merge_or_on_a_detached_head() {
    for interrupt in [
        &["rebase", "other"][..],
        &["merge", "other"],
        &["cherry-pick", "other"],
        &["checkout", "--detach"],
        &["bisect", "start"],
    ] {
        let project = trusted();
        project.git(["checkout", "--quiet", "-b", "other"]);
        commit(project.write("shop.txt", "theirs\n"));
        project.git(["checkout", "--quiet", "main"]);
        commit(project.write("shop.txt", "ours\n"));
        project.command("git").args(interrupt).output().unwrap();
        let index = fs::read(project.root.join(".git/index")).unwrap();
        assert!(!syncs(&project), "{interrupt:?}");
        assert_eq!(fs::read(project.root.join(".git/index")).unwrap(), index);
    }
}

#[test]
fn a_commit_that_fails_leaves_the_index_as_it_was() {
    let project = trusted();
    project.write("shop.txt", "staged\n").git(["add", "shop.txt"]);
    project.write_home(".gitconfig", "[user]\nuseConfigOnly = true\n");
    let index = fs::read(project.root.join(".git/index")).unwrap();
    assert!(!syncs(&project));
    assert_eq!(fs::read(project.root.join(".git/index")).unwrap(), index);
}

#[test]
fn it_needs_trust_and_a_chat_and_can_be_turned_off() {
    let project = project();
    assert!(!syncs(&project));
    trust(&project);
    neo(&project, &Model::new().server).finish(["run", "Hello"]).success();
    assert!(!syncs(project.write(".neo/no-auto-commit", "")));
    fs::remove_file(project.root.join(".neo/no-auto-commit")).unwrap();
    offline(&project).finish(["trust", "--revoke"]).success();
    assert!(!syncs(&project));
    trust(&project);
    assert!(syncs(&project));
}
