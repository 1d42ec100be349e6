//! What a release has stored must open in every later one.
//!
//! Never regenerate a sample. Each is a `~/.neo` as that release wrote it for the project
//! `/home/ada/shop`, with a placeholder wherever a name held a hash of that path.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use neo_testkit::terminal::Terminal;
use neo_testkit::{MockServer, Project, say};

use crate::common::{Finish, offline};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sessions/samples/0.1.0");

/// A project whose home holds the sample, moved to this project and to tomorrow.
fn upgraded() -> Project {
    let project = Project::repository();
    let root = project.root.to_str().unwrap();
    let (blake3, sha256) =
        (blake3::hash(root.as_bytes()).to_hex(), neo_workspace::sha256_hex(root));
    let tomorrow = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24);
    let tomorrow = tomorrow.strftime("%FT").to_string();
    let mut paths = vec![Path::new(SAMPLE).to_owned()];
    while let Some(path) = paths.pop() {
        let Ok(bytes) = fs::read(&path) else {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            continue;
        };
        let name = (path.to_str().unwrap().replace(SAMPLE, ".neo"))
            .replace("ROOT_BLAKE3_16", &blake3[..16])
            .replace("ROOT_BLAKE3_32", &blake3[..32])
            .replace("ROOT_SHA256", &sha256);
        let moved =
            |text: &str| text.replace("/home/ada/shop", root).replace("2027-01-04T", &tomorrow);
        project.write_home(&name, str::from_utf8(&bytes).map(moved).map_or(bytes, Vec::from));
    }
    project
}

#[test]
fn a_killed_turn_and_the_one_before_it_are_undone() {
    let project = upgraded();
    project.write("prices.txt", "tea 4\ncake 6\n");
    let prices = project.root.join("prices.txt");
    fs::set_permissions(prices, PermissionsExt::from_mode(0o644)).unwrap();
    offline(&project).finish(["undo", "--yes"]).success();
    assert_eq!(project.read("prices.txt").unwrap(), "tea 4\n");
    // The sample's link stays where links have another mode than on Linux, and that is an error.
    offline(&project).finish(["undo", "--yes"]);
    let files = ["prices.txt", "old/menu.txt"].map(|path| project.read(path).unwrap());
    assert_eq!(files, ["tea 3\n", "tea\n"]);
}

#[test]
fn a_chat_has_the_saved_key_and_the_unfinished_work() {
    let (project, server) = (upgraded(), MockServer::new([vec![say("Welcome back.")]]));
    let mut chat =
        Terminal::spawn(offline(&project).env("ANTHROPIC_BASE_URL", server.url()), 99, 24);
    chat.wait_for("next: Write the docs").press("Hello\r").wait_for("Welcome back.");
    let request = &server.requests()[0];
    assert_eq!(request.key(), Some("sk-ant-dummy-saved-0123456789"));
    for fact in ["Upload (no access)", "csv.txt", "Open the shop"] {
        assert!(request.contains(fact), "{fact}");
    }
}

#[test]
fn the_config_and_the_brain_are_still_trusted() {
    let project = upgraded();
    let config = "{hooks: {prompt: [command: 'true']}, permissions: {allow: [bash(cargo test)], mode: trusted}}";
    let servers = r#"{"mcpServers": {"db": {"command": "true", "args": ["-x"]}}}"#;
    project.write("neo.yaml", config).write(".mcp.json", servers).write(".neo/brain/BRIEF.md", "");
    let doctor = offline(&project).finish(["doctor"]).stdout;
    assert!(doctor.contains("neo.yaml with .mcp.json is trusted"), "{doctor}");
    let status = offline(&project).finish(["brain", "status"]).success().stdout;
    assert!(status.contains("when a chat ends"), "{status}");
}

#[test]
fn a_teams_replay_and_lessons_are_shown() {
    let project = upgraded();
    let views = [
        offline(&project).finish(["team", "replay", "622c"]),
        offline(&project).finish(["team", "lessons"]),
    ];
    let shown = views.map(|view| view.success().stdout).concat();
    for fact in [
        "crew · done",
        "2/2 tasks",
        "$0.02",
        "The list is in a.txt.",
        "\"b.txt\" was needed by ann",
    ] {
        assert!(shown.contains(fact), "no {fact:?} in:\n{shown}");
    }
}
