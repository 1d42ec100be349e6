//! Intent bundles, and the built-in skills.

use neo_context::Bundles;
use neo_testkit::{Project, ordinary_prompts};
use neo_workspace::Defaults;

use crate::*;

fn bundles(project: &Project) -> Bundles {
    Bundles::load(&Defaults { neo_home: None, project_root: Some(project.root.clone()) })
}

fn chosen<'a>(bundles: &'a Bundles, message: &str) -> Option<&'a str> {
    bundles.for_message(message).map(|bundle| bundle.name.as_str())
}

#[test]
fn ordinary_prompts_load_nothing() {
    let bundles = Bundles::load(&Defaults::default());
    assert!(ordinary_prompts().count() >= 50);
    let fired: Vec<_> = ordinary_prompts().filter(|it| chosen(&bundles, it).is_some()).collect();
    assert_eq!(fired, [""; 0]);
    assert_eq!(chosen(&bundles, "Add a front end, a back end and a security review"), None);
    let paste = "a line of a log\n".repeat(200);
    assert_eq!(chosen(&bundles, &format!("Why?\n{paste}Please review this.\n{paste}")), None);
}

#[test]
fn a_request_for_a_review_loads_review_fix() {
    let bundles = Bundles::load(&Defaults::default());
    for message in [
        "review",
        "Review this code",
        "REVIEW src/cart.rs, please",
        "Can you review my changes?",
        "I'd like you to review the last commit",
        "I rewrote the parser. Review it.",
        "Let’s review what we have",
        "Do a code review of the branch",
        "code-review PR 12",
        "do a thorough review of the repo",
        "Audit the login flow for security holes",
        "Fix the typo and then review the whole file",
        "```\nfn main() {}\n```\nReview, please",
    ] {
        assert_eq!(chosen(&bundles, message), Some("review-fix"), "{message}");
    }
}

#[test]
fn most_hits_win_then_the_first_name_and_a_broken_file_hides_no_other() {
    let project = Project::plain();
    let write = |file: &str, text: &str| project.write(&format!(".neo/bundles/{file}"), text);
    write(
        "z.JSON",
        "\u{feff}{\"name\": \"Alpha\",\r\n\"triggers\": [\" SHIP \"], \"skills\": [\"a\"], \"agents\": null}",
    );
    write(
        "b.json",
        r#"{"name": "beta", "triggers": ["ship", "to prod", "发布"], "skills": ["b"], "new": 1}"#,
    );
    write("c.json", r#"{"name": "c", "triggers": ["ok", "?"], "skills": ["b"]}"#);
    write("d.json", r#"{"name": "d", "triggers": "ship"}"#);
    write("e.json", r#"{"name": "e", "triggers": ["ship"], "skils": ["b"]}"#);
    write("f.json", "{");
    let bundles = bundles(&project);
    let messages =
        ["Ship it", "ship it to  PROD!", "请发布它", "shipping to production", "Go to. Prod it"];
    assert_eq!(
        messages.map(|message| chosen(&bundles, message)),
        [Some("alpha"), Some("beta"), Some("beta"), None, None]
    );
    let problems = bundles.problems().map(|problem| problem.split_once("bundles/").unwrap().1);
    insta::assert_snapshot!(problems.collect::<Vec<_>>().join("\n"), @r#"
    c.json: triggers[1]: it needs a letter or a digit
    d.json: triggers: invalid type: string "ship", expected a sequence
    e.json: skills: list a skill, or an agent under `agents`
    f.json: EOF while parsing an object at line 1 column 1
    "#);
}

#[test]
fn a_chat_loads_a_bundles_skills_once_and_says_so() {
    let (project, server) = (Project::plain(), agreeable());
    project.write(".neo/skills/critic/SKILL.md", "Doubt everything.");
    let mut terminal = chat(&project, &server, &[]);
    terminal.press("Review my changes\r").wait_for("Answer 1.");
    terminal.wait_for("Using the bundle review-fix: review, investigate, critic");
    terminal.press("Review this too\r").wait_for("Answer 2.");

    let texts = last(&server).user_texts().concat();
    for once in [
        "<skill name=\"review\">",
        "<skill name=\"investigate\">",
        "Doubt everything.",
        "bundle: review-fix",
    ] {
        assert_eq!(texts.matches(once).count(), 1, "{once} in {texts}");
    }
    assert_eq!(terminal.emulator().text().matches("Using the bundle").count(), 1);
}

#[test]
fn a_missing_skill_is_skipped_with_a_warning() {
    let (project, server) = (Project::plain(), agreeable());
    let bundle = r#"{"name": "ship", "triggers": ["ship"], "skills": ["gone", "critic"], "agents": ["nobody"]}"#;
    project.write_home(".neo/bundles/ship.json", bundle);
    let mut terminal = chat(&project, &server, &[]);
    terminal.press("Ship it\r").wait_for("Answer 1.").wait_for("names the skill `gone`");
    assert!(last(&server).contains("skills: critic") && !last(&server).contains("nobody"));
}

#[test]
fn a_command_a_named_skill_a_switch_and_a_script_each_keep_bundles_out() {
    for (config, message) in [
        ("", "/plan Review my changes"),
        ("", "Review my changes with $critic"),
        ("features: {bundles: false}", "Review my changes"),
        ("features: {skills: false}", "Review my changes"),
    ] {
        let (project, server) = (Project::plain(), agreeable());
        project.write_home(".neo/config.yaml", config);
        chat(&project, &server, &[]).press(&format!("{message}\r")).wait_for("Answer 1.");
        assert!(!last(&server).contains("investigate"), "{config} {message}");
    }
    let (project, server) = (Project::plain(), agreeable());
    neo(&project, &server).finish(["run", "Review my changes"]).success();
    assert!(!last(&server).contains("investigate"));
    neo(&project, &server).finish(["run", "$investigate the crash"]).success();
    assert_has(
        &last(&server).user_texts()[0],
        "<skill name=\"investigate\">\nWhen something fails",
    );
}
