//! The workspace boundary, the resolver, private files and git.

#![allow(missing_docs, clippy::unwrap_used)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use neo_workspace::git::Git;
use neo_workspace::{PathError, Workspace, private, read_text_within, resolve};
use tempfile::TempDir;

fn scratch() -> (TempDir, PathBuf) {
    let scratch = tempfile::tempdir().unwrap();
    let base = scratch.path().canonicalize().unwrap();
    for folder in ["proj/.git", "proj/src/deep", "proj-old", "skills"] {
        fs::create_dir_all(base.join(folder)).unwrap();
    }
    (scratch, base)
}

#[test]
fn paths_resolve_as_the_system_would_follow_them() {
    let (_scratch, base) = scratch();
    symlink("proj/src/deep", base.join("link")).unwrap();
    symlink("proj-old/new", base.join("dangling")).unwrap();
    symlink("loop", base.join("loop")).unwrap();
    for (path, real) in [
        ("link/../x", "proj/src/x"),
        ("./link/new/file", "proj/src/deep/new/file"),
        ("missing/../link", "proj/src/deep"),
        ("dangling", "proj-old/new"),
    ] {
        assert_eq!(resolve(&base.join(path)).unwrap(), base.join(real));
    }
    assert!(resolve(&base.join("loop")).is_err());
}

#[test]
fn only_opened_folders_are_inside() {
    let (_scratch, base) = scratch();
    let workspace = Workspace::new(&base.join("proj/src")).unwrap();
    let workspace = workspace.with_read_only_dir(&base.join("skills")).unwrap();
    assert_eq!(workspace.writable("../a").unwrap(), base.join("proj/a"));
    assert!(workspace.readable("../../skills/a").is_ok());
    assert!(workspace.writable("../../skills/a").is_err());
    assert!(matches!(workspace.readable("../../proj-old/a"), Err(PathError::Outside(_))));
    for path in ["~/a", "$TMPDIR/a", "${HOME}/a"] {
        assert!(matches!(workspace.writable(path), Err(PathError::Unexpanded(_))), "{path}");
    }
    assert!(workspace.writable("$id.tsx").is_ok());
    assert!(workspace.clone().with_dir("../../missing".as_ref()).is_err());
    let wider = workspace.with_dir("../../proj-old".as_ref()).unwrap();
    assert!(wider.writable("../../proj-old/a").is_ok());
}

#[test]
fn paths_are_shown_from_the_working_directory() {
    let (_scratch, base) = scratch();
    let workspace = Workspace::new(&base.join("proj/src")).unwrap();
    for (path, shown) in [("proj/src/a", "a"), ("proj/src", "."), ("proj/b/c", "../b/c")] {
        assert_eq!(workspace.show(&base.join(path)), shown);
    }
    assert_eq!(Path::new(&workspace.show(&base.join("skills"))), base.join("skills"));
}

#[test]
fn a_private_file_is_private_and_may_be_a_link() {
    let (_scratch, base) = scratch();
    let (file, link) = (base.join("neo/auth.json"), base.join("link"));
    private::replace(&file, b"old").unwrap();
    symlink(&file, &link).unwrap();
    private::replace(&link, b"new").unwrap();
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&file), mode(&base.join("neo"))), (0o600, 0o700));
    assert_eq!(fs::read(&file).unwrap(), b"new");
    assert_eq!(fs::read_dir(base.join("neo")).unwrap().count(), 1);
}

#[test]
fn a_projects_file_links_only_to_its_own_kind_inside() {
    let (_scratch, base) = scratch();
    let root = base.join("proj");
    for (index, target) in
        ["src/NOTES.MD", ".env", ".git/config", "../skills/a.md"].iter().enumerate()
    {
        fs::write(root.join(target), "text").unwrap();
        let link = root.join(format!("{index}.md"));
        symlink(target, &link).unwrap();
        assert_eq!(read_text_within(&link, &root).is_ok(), index == 0, "{target}");
    }
}

#[test]
fn git_runs_no_filter_of_a_nested_repository() {
    let (_scratch, base) = scratch();
    let path = std::env::var("PATH").unwrap();
    let names =
        ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
    let git = Git::new(names.map(|name| (name, "me")).into_iter().chain([("PATH", &*path)]));
    let run = |folder: &str, subcommand, args: &[&str]| {
        git.at(&base.join(folder)).unwrap().run(subcommand, args).unwrap();
    };
    fs::create_dir_all(base.join("a/b/c")).unwrap();
    fs::write(base.join("a/b/c/.gitattributes"), "* filter=x").unwrap();
    for folder in ["a/b/c", "a/b", "a"] {
        run(folder, "init", &[]);
        run(folder, "add", &["."]);
        run(folder, "commit", &["-m", "Begin"]);
    }
    let marker = base.join("ran");
    run("a/b/c", "config", &["filter.x.clean", &format!("touch '{}'; cat", marker.display())]);
    fs::write(base.join("a/b/c/.gitattributes"), "*\tfilter=x").unwrap();
    run("a", "status", &[]);
    run("a", "add", &["--all"]);
    run("a", "commit", &["--all", "--allow-empty", "-m", "More"]);
    run("a", "checkout", &["HEAD"]);
    assert!(!marker.exists());
}
