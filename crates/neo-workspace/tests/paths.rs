//! The workspace boundary, the resolver and private files.

#![allow(missing_docs, clippy::unwrap_used)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use neo_workspace::{PathError, Workspace, atomic, resolve};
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
    assert!(matches!(workspace.writable("~/a"), Err(PathError::Tilde(_))));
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
    atomic::replace_private(&file, b"old").unwrap();
    symlink(&file, &link).unwrap();
    atomic::replace_private(&link, b"new").unwrap();
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&file), mode(&base.join("neo"))), (0o600, 0o700));
    assert_eq!(fs::read(&file).unwrap(), b"new");
    assert_eq!(fs::read_dir(base.join("neo")).unwrap().count(), 1);
}
