//! Stamps the version from git.

use std::process::Command;

fn main() {
    // A copy that was unpacked inside someone else's repository must not take its version.
    let is_tracked = git(&["ls-files", "--error-unmatch", "build.rs"]).is_some();
    let version = is_tracked.then(|| git(&["describe", "--tags", "--always", "--dirty"])).flatten();
    println!("cargo::rustc-env=NEO_VERSION={}", version.as_deref().unwrap_or("dev"));
    println!("cargo::rerun-if-changed=src");
    for moved_by_commits_and_tags in ["logs/HEAD", "refs/tags"] {
        let path = git(&["rev-parse", "--git-path", moved_by_commits_and_tags]);
        if let Some(path) = path.filter(|path| std::path::Path::new(path).exists()) {
            println!("cargo::rerun-if-changed={path}");
        }
    }
}

fn git(args: &[&str]) -> Option<String> {
    let output = Command::new("git").args(args).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
