//! What the release workflow's scripts make.

use std::path::PathBuf;

use neo_testkit::Project;

use crate::{finish, ours, succeed, write_program};

const ADDRESS: &str = "https://example.com/ada/neo";
pub const PLATFORMS: [&str; 4] = ["linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64"];

/// Makes the files of a release in `dist`. Each archive's `neo` says its platform and arguments.
pub fn release(project: &Project, address: &str, platforms: &[&str]) -> PathBuf {
    let script = |name: &str| project.command(ours(".github/release").join(name));
    for platform in platforms {
        write_program(&project.root.join("built"), &format!("echo neo \"$@\" for {platform}"));
        succeed(script("archive.sh").args(["built", platform, "dist"]));
    }
    succeed(script("complete.sh").args(["dist", address]));
    project.root.join("dist")
}

#[test]
fn an_archive_holds_the_binary_its_papers_and_its_completions() {
    let project = Project::plain();
    release(&project, ADDRESS, &["linux_amd64"]);
    let listing = succeed(project.command("tar").args(["-xvzf", "dist/neo_linux_amd64.tar.gz"]));
    for file in ["neo", "neo.1", "LICENSE", "README.md", "CHANGELOG.md"] {
        assert!(project.read(file).is_some(), "no {file} in {listing}");
    }
    assert_eq!(
        project.read("completions/neo.zsh").unwrap(),
        "neo completions zsh for linux_amd64\n"
    );
}

#[test]
fn the_formula_has_each_archives_checksum_or_is_not_written() {
    let formula = |project: &Project| {
        let mut script = project.command(ours(".github/release/formula.sh"));
        finish(script.args(["dist/checksums.txt", ADDRESS, "v1.2.3"]))
    };
    let project = Project::plain();
    release(&project, ADDRESS, &PLATFORMS[1..]);
    let (code, text) = formula(&project);
    assert!(code != 0 && text.contains("does not list neo_linux_amd64") && !text.contains("class"));

    release(&project, ADDRESS, &PLATFORMS[..1]);
    let (code, text) = formula(&project);
    assert_eq!(code, 0, "{text}");
    for archive in PLATFORMS.map(|platform| format!("neo_{platform}.tar.gz")) {
        let sum =
            succeed(project.command("shasum").args(["-a", "256", &format!("dist/{archive}")]));
        let url = format!("{ADDRESS}/releases/download/v1.2.3/{archive}");
        assert!(
            text.contains(&format!("url \"{url}\"\n      sha256 \"{}\"", &sum[..64])),
            "{text}"
        );
    }
}

#[test]
fn the_notes_are_the_tags_section_of_the_changelog() {
    let project = Project::plain();
    let changelog = "# Log\n\n## 1.2.30\nLater.\n## 1.2.3 (2027-01-04)\nSee [a](docs/a.md#b), [c](https://c.example).\n\
                     ### Fixed\nMore.\n## 1.2.2\nEarlier.\n";
    project.write("log.md", changelog.replace('\n', "\r\n"));
    let notes = |tag| {
        finish(project.command(ours(".github/release/notes.sh")).args(["log.md", ADDRESS, tag]))
    };
    let expected = format!(
        "See [a]({ADDRESS}/blob/v1.2.3/docs/a.md#b), [c](https://c.example).\n### Fixed\nMore.\n\n## Install\n"
    );
    let (code, text) = notes("v1.2.3");
    assert!(code == 0 && text.starts_with(&expected), "{text}");
    assert_eq!(
        notes("v2.0.0"),
        (1, "error: log.md has no section \"## 2.0.0\"; write one and tag again\n".into())
    );
}
