//! The manual's examples.

use std::fs;

use neo_testkit::{MockServer, Project, call, say};
use serde_json::json;

use crate::common::*;
use crate::in_repository;

/// Each YAML block, with the name of its page.
fn yaml_examples() -> Vec<(String, String)> {
    let mut examples = Vec::new();
    for folder in ["", "docs", "docs/developer"].map(in_repository) {
        let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        for page in files.filter(|file| file.extension().is_some_and(|ending| ending == "md")) {
            let text = fs::read_to_string(&page).unwrap().replace("```yml", "```yaml");
            let blocks =
                text.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next());
            examples.extend(blocks.map(|block| (page.display().to_string(), block.to_owned())));
        }
    }
    examples
}

/// An example is config unless it begins with a comment that is just the name of another file.
#[test]
fn every_yaml_example_loads_with_no_warning() {
    let examples = yaml_examples();
    assert!(examples.len() > 5, "the examples were not found");
    for (page, example) in examples {
        let named = example.lines().next().and_then(|line| line.trim().strip_prefix("# "));
        let file = named.filter(|name| !name.contains(' ')).unwrap_or("neo.yaml");
        let project = Project::repository();
        let fault = if file.ends_with("neo.yaml") || file.ends_with("config.yaml") {
            // Unlike a run, the doctor starts no hook or server that the example names.
            project.write_home(".neo/config.yaml", &example);
            let config = offline(&project).finish(["doctor", "--json"]).json()["checks"][0].take();
            (config["status"] != "pass").then(|| config.to_string())
        } else if let Some(path) = file.strip_prefix("~/") {
            project.write_home(path, &example);
            let command = vec![call("bash", json!({ "command": "true" }))];
            let run =
                neo(&project, &MockServer::new([command, vec![say("ok")]])).finish(["run", "go"]);
            let name = path.rsplit('/').next().unwrap();
            (run.code != 0 || run.stderr.contains(name)).then_some(run.stderr)
        } else {
            serde_yaml::from_str::<serde_yaml::Value>(&example).err().map(|error| error.to_string())
        };
        assert_eq!(fault, None, "in {page}:\n{example}");
    }
}
