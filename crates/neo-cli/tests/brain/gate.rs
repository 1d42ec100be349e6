//! The stop gate.

use neo_testkit::{Action, Project};

use crate::common::{Finish, neo};
use crate::harness::*;

const REMINDER: &str = "the brain knows nothing of it";

fn reminders(model: &Model) -> usize {
    model.last(MAIN).user_texts().iter().filter(|text| text.contains(REMINDER)).count()
}

fn reminds(project: &Project, work: impl IntoIterator<Item = Action>) -> bool {
    let model = Model::new();
    model.then(MAIN, work);
    Chat::open(project, &model, "trusted").send("Go");
    reminders(&model) > 0
}

#[test]
fn edits_new_files_deletions_and_commits_are_all_work() {
    for command in [
        "echo cake >> shop.txt",
        "mkdir -p a/b; touch a/b/c",
        "rm shop.txt",
        "echo cake >> shop.txt; git commit -qam Cake",
    ] {
        assert!(reminds(&project(), [bash(command)]), "{command}");
    }
}

#[test]
fn older_changes_and_saved_work_pass() {
    let project = project();
    project.write("old.txt", "").git(["rm", "--quiet", "shop.txt"]);
    age(&project, "old.txt", 1);
    assert!(!reminds(&project, [bash("ls")]));
    assert!(!reminds(
        &project,
        [write("new.txt", "new"), write(".neo/brain/topics/tea.md", "Saved.")]
    ));
}

#[test]
fn it_stands_down_without_git_or_a_marker_in_an_ignored_brain_and_in_a_script() {
    let work = || [write("new.txt", "new")];
    assert!(!reminds(Project::plain().write(".neo/brain/BRIEF.md", "Tea."), work()));
    assert!(!reminds(&project(), [bash("touch new.txt; rm .neo/.session")]));
    assert!(!reminds(
        Project::repository().write(".neo/brain/BRIEF.md", "Tea.").write(".gitignore", ".neo\n"),
        work()
    ));

    let (project, model) = (project(), Model::new());
    model.then(MAIN, work());
    neo(&project, &model.server).finish(["run", "Go"]).success();
    assert_eq!(reminders(&model), 0);
}

#[test]
fn it_sends_the_agent_back_once_for_the_same_work_and_never_in_readonly() {
    let (project, model) = (project(), Model::new());
    model.then(MAIN, [write("one.txt", "1")]);
    let mut chat = Chat::open(&project, &model, "auto");
    chat.send("Go");
    chat.send("A question");
    assert_eq!(reminders(&model), 1);
    model.then(MAIN, [write("two.txt", "2")]);
    chat.send("More");
    assert_eq!(reminders(&model), 2);

    chat.send("/permissions readonly");
    project.write("three.txt", "3");
    chat.send("Look");
    assert_eq!(reminders(&model), 2);
}
