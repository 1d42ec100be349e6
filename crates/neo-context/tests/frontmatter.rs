//! Frontmatter, as agent definitions use it.

#![allow(missing_docs, clippy::unwrap_used)]

use neo_context::Agents;
use neo_testkit::{Dice, Project};
use neo_workspace::Defaults;

const VALUES: &[&str] = &[
    "a", "é", " ", ": ", ",", "#", "\"", "'", "\\", "[", "]", "{", "}", "|", ">", "&a ", "*a", "!",
    "\t", "\u{85}", "\u{2028}", "\n  ", "\n- ", "\n\n  ",
];

fn load(project: &Project, text: &str) -> Agents {
    project.write(".neo/agents/one.md", text);
    Agents::written(&Defaults { neo_home: None, project_root: Some(project.root.clone()) })
}

#[test]
fn any_values_load_with_the_body_whole_or_are_refused_at_a_line() {
    let (mut dice, project) = (Dice(7), Project::plain());
    for _ in 0..1000 {
        let key = *dice.pick(&["description", "tools", "model", "theirs"]);
        let text = format!("---\n{key}:{}\n---\nBody\n---\nmore\n", dice.text(VALUES, 8));
        let loaded = load(&project, &text).get("one").cloned().map_err(|error| error.to_string());
        match &loaded {
            Ok(agent) => assert_eq!(agent.prompt, "Body\n---\nmore", "{text:?}"),
            Err(error) => assert!(key != "theirs" && error.contains("line 2"), "{text:?}: {error}"),
        }
        let resaved = load(&project, &format!("\u{feff}{}", text.replace('\n', "\r\n")));
        let resaved = resaved.get("one").map_err(|error| error.to_string());
        assert_eq!(format!("{resaved:?}"), format!("{loaded:?}"));
    }
}
