//! The record of trusted projects.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use neo_permissions::Trust;
use neo_permissions::TrustStatus::{Changed, Trusted, Unknown};
use neo_testkit::Project;

fn trust(project: &Project, folder: &str) -> Trust {
    let folder = project.root.join(folder);
    fs::create_dir_all(&folder).unwrap();
    Trust::new(&project.home, &folder).unwrap()
}

fn record_file(project: &Project) -> PathBuf {
    project.home.join("trust").read_dir().unwrap().next().unwrap().unwrap().path()
}

#[test]
fn trust_holds_for_one_content_until_revoked() {
    let project = Project::plain();
    let trust = trust(&project, ".");
    assert_eq!(trust.status("hook: a").unwrap(), Unknown);
    trust.record("hook: a").unwrap();
    assert_eq!(trust.status("hook: a").unwrap(), Trusted);
    assert_eq!(trust.status("hook: b").unwrap(), Changed);
    assert!(project.root.read_dir().unwrap().next().is_none());
    assert_eq!([trust.revoke().unwrap(), trust.revoke().unwrap()], [true, false]);
    assert_eq!(trust.status("hook: a").unwrap(), Unknown);
}

#[test]
fn trust_follows_the_real_path_and_is_not_inherited() {
    let project = Project::plain();
    trust(&project, "a").record("x").unwrap();
    symlink("a", project.root.join("link")).unwrap();
    let statuses =
        ["link", "a/inner", "b"].map(|folder| trust(&project, folder).status("x").unwrap());
    assert_eq!(statuses, [Trusted, Unknown, Unknown]);
}

#[test]
fn writers_side_by_side_lose_nothing() {
    let project = Project::plain();
    let records = ["a", "b", "c", "a", "b", "c"].map(|folder| trust(&project, folder));
    std::thread::scope(|scope| {
        for trust in &records {
            scope.spawn(|| trust.record("x").unwrap());
        }
    });
    assert!(records.iter().all(|trust| trust.status("x").unwrap() == Trusted));
}

#[test]
fn a_first_version_record_is_read_and_a_damaged_or_newer_one_grants_nothing() {
    let project = Project::plain();
    let trust = trust(&project, ".");
    trust.record("other").unwrap();
    let abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let record =
        |version| format!(r#"{{"version":{version},"project":"","settings_sha256":"{abc}"}}"#);
    for (text, status) in [(record(1), Trusted), (record(2), Unknown), ("{".into(), Unknown)] {
        fs::write(record_file(&project), text).unwrap();
        assert_eq!(trust.status("abc").unwrap(), status);
    }
}
