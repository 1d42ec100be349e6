//! Git, in a repository whose config names programs.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use neo_testkit::Project;
use neo_workspace::git::Git;

#[test]
fn nothing_that_a_repository_configures_is_run() {
    let project = Project::repository();
    project.write("a.txt", "1\n").write(".gitattributes", "*.txt filter=x=y diff=x\n");
    project.git(["add", "."]);
    project.git(["commit", "-m", "first"]);
    let marker = project.home.join("ran");
    let script = project.root.join(".git/hooks/pre-commit");
    project.write(".git/hooks/pre-commit", format!("#!/bin/sh\ntouch {}\n", marker.display()));
    fs::set_permissions(&script, Permissions::from_mode(0o755)).unwrap();
    let keys = "core.fsmonitor diff.external diff.x.command diff.x.textconv filter.x=y.clean \
        filter.x=y.smudge gpg.program";
    for key in keys.split_whitespace() {
        project.git(["config", "--file", ".git/more", key, script.to_str().unwrap()]);
    }
    project.git(["config", "include.path", "more"]);
    project.git(["config", "commit.gpgSign", "true"]);
    project.git(["config", "filter.x=y.required", "true"]);
    project.write("a.txt", "2\n");

    let stray = [("GIT_DIR".to_owned(), "/nowhere".to_owned())];
    let git = Git::new(project.environment().into_iter().chain(stray)).at(&project.root).unwrap();
    assert_eq!(git.run("status", ["--porcelain"]).unwrap(), b" M a.txt\n");
    assert!(git.run("diff", ["a.txt"]).unwrap().ends_with(b"-1\n+2\n"));
    git.run("commit", ["--all", "-m", "second"]).unwrap();
    git.run("checkout", ["HEAD~", "--", "a.txt"]).unwrap();
    assert!(git.run("show", ["nothing"]).unwrap_err().to_string().contains("unknown revision"));
    assert!(!marker.exists());

    project.git(["status"]);
    assert!(marker.exists(), "plain git runs it");
}
