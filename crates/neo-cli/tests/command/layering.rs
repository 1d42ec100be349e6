//! Which crate may depend on which.

use std::process::Command;

use serde_json::Value;

use crate::common::{Finish, Finished};

fn cargo<const N: usize>(args: [&str; N]) -> Finished {
    Command::new(env!("CARGO")).arg("--offline").finish(args).success()
}

#[test]
fn a_library_depends_on_the_core_and_the_workspace_and_on_no_other_sibling() {
    let metadata = cargo(["metadata", "--format-version=1", "--no-deps"]).json();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let mut edges = Vec::new();
    for package in list(&metadata["packages"]) {
        let siblings = list(&package["dependencies"]).into_iter();
        let siblings = siblings.filter(|used| used["path"].is_string() && used["kind"] != "dev");
        edges.extend(siblings.map(|used| [package["name"].clone(), used["name"].clone()]));
    }
    assert!(edges.iter().any(|edge| *edge == ["neo-cli", "neo-core"]));
    edges.retain(|edge| match edge.each_ref().map(|name| name.as_str().unwrap()) {
        ["xtask", _] => false,
        ["neo-core", _] | [_, "neo-testkit"] => true,
        ["neo-cli", _] | [_, "neo-core" | "neo-workspace"] => false,
        _ => true,
    });
    assert!(edges.is_empty(), "{edges:?}");
}

#[test]
fn the_core_pulls_in_no_http_tls_or_terminal() {
    // Any other crate of those kinds reaches the system through one of the last group.
    const FOREIGN: &str = "http hyper reqwest h2 ureq  rustls ring openssl native-tls  \
        crossterm ratatui ratatui-core termion anstream  libc mio nix rustix socket2";
    let tree = cargo(["tree", "--package=neo-core", "--edges=normal", "--prefix=none"]).stdout;
    let used: Vec<&str> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(used.contains(&"tokio"), "{tree}");
    let foreign: Vec<_> = FOREIGN.split_whitespace().filter(|name| used.contains(name)).collect();
    assert!(foreign.is_empty(), "{foreign:?} in:\n{tree}");
}
