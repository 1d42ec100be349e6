//! The `/neo:` commands.

use std::sync::{Arc, Mutex};

use neo_core::Answer::{No, Yes};
use neo_core::Preview;
use neo_testkit::{Action, HttpResponse, HttpServer, Project, call, say};
use serde_json::json;

use crate::harness::*;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const SKILL: &str = "---\nname: brew\ndescription: Brews tea\n---\nBoil the water.\n";

fn prompt(model: &Model) -> String {
    model.last(MAIN).user_texts().into_iter().rfind(|text| text.starts_with("<command")).unwrap()
}

#[test]
fn without_a_brain_every_command_points_to_init_and_with_one_init_refuses() {
    let (bare, model) = (Project::repository(), Model::new());
    let mut chat = Chat::open(&bare, &model, "ask");
    for name in
        ["save", "status", "plan", "review", "map", "train", "gc", "recall", "evolve", "equip"]
    {
        assert_has(chat.send(&format!("/neo:{name}")).shown, "/neo:init");
    }
    assert_has(Chat::open(&bare, &model, "readonly").send("/neo:init").shown, "readonly");
    assert_has(Chat::open(&project(), &model, "ask").send("/neo:init").shown, "/neo:status");
    assert!(model.server.requests().is_empty() && !bare.root.join(".neo").exists());
}

#[test]
fn init_wakes_a_running_session_and_a_no_withholds_trust() {
    let (project, model) = (Project::repository(), Model::new());
    project.write("CLAUDE.md", "Be kind.").write(".neo/.gitignore", "mine");
    let mut chat = Chat::open(&project, &model, "ask");
    chat.send("Hello");
    chat.answering("/neo:init", &[No]);
    assert_has(prompt(&model), "<instruction-files>\nCLAUDE.md\n");
    let request = model.last(MAIN);
    assert!(
        request.contains("\n- smith: ") && request.tool_names().contains(&"propose_plan".into())
    );
    assert_eq!(project.read(".neo/.gitignore").unwrap(), "mine\n.session\nCHECKPOINT.md\n");
    assert_has(chat.send("/neo:status").shown, "until `neo trust`");
}

#[test]
fn save_review_and_map_bring_their_facts() {
    let (project, model) = (project(), Model::new());
    let mut chat = Chat::open(&project, &model, "ask");
    assert_has(chat.send("/neo:review").shown, "What should be reviewed?");
    chat.send("/neo:map");
    assert_has(prompt(&model), "<most-changed>\nshop.txt: 1\n");

    project.write("shop.txt", "cake\n").write("new.txt", "");
    model
        .then(MAIN, [agent("neo-shadow", "Cake.")])
        .then(SHADOW, [edit(".neo/brain/ACTIVE.md", "## Focus", "## Focus\n- Cake")]);
    chat.send("/neo:save");
    assert_has(prompt(&model), " M shop.txt\n?? new.txt");
    assert_has(chat.send("/neo:status").shown, "Focus      Cake\n");

    chat.send("/neo:review");
    assert_has(prompt(&model), "shop.txt | 2 +-");
    commit(&project);
    chat.send("/neo:review HEAD~1..HEAD");
    assert_has(prompt(&model), "new.txt");
    chat.send("/neo:review --output=written..");
    assert_eq!(project.read("written.."), None);
}

#[test]
fn recall_shows_its_hits_at_once_and_hands_them_to_the_model() {
    let (project, model) = (project(), Model::new());
    project.write(".neo/brain/DECISIONS.md", "## 2026-01-01 — Dropped Redis\n");
    let mut chat = Chat::open(&project, &model, "readonly");
    let hit = ".neo/brain/DECISIONS.md:1: ## 2026-01-01 — Dropped Redis";
    assert_has(chat.send("/neo:recall why no redis?").shown, hit);
    assert_has(prompt(&model), hit);
    assert_has(chat.send("/neo:recall kafka").shown, "Memory is silent on \"kafka\".");
}

#[test]
fn gc_turns_to_the_model_only_if_there_is_something_to_judge() {
    let (project, model) = (project(), Model::new());
    let mut chat = Chat::open(&project, &model, "ask");
    assert_eq!(chat.send("/neo:gc").shown, "Nothing to review: 0 lessons, none flagged.");
    project
        .write(".neo/brain/LESSONS.md", "- Warm the pot")
        .write(".neo/brain/DECISIONS.md", "## Tea only\n- **Revisit if**: coffee sells\n");
    chat.send("/neo:gc");
    assert_has(prompt(&model), "UNDATED | - Warm the pot\n");
    assert_has(prompt(&model), "Tea only: reverses when coffee sells");
}

#[test]
fn train_writes_a_skill_only_on_a_yes_and_it_works_at_once() {
    let (project, model) = (project(), Model::new());
    let mut chat = Chat::open(&project, &model, "trusted");
    assert_has(chat.send("/neo:train").shown, "No workflow");
    project.write(".neo/brain/WORKFLOWS.md", "## candidate: old\n- status: skilled (.claude/skills/old)\n## candidate: brew\n- steps: boil\n- status: candidate\n");
    assert!(chat.send("/neo:train").shown.ends_with("anyway:\n  brew (candidate)"));

    let path = ".neo/skills/brew/SKILL.md";
    let add = |name| {
        call(
            "add_skill",
            json!({ "name": name, "description": "When: thirsty", "body": "Boil the water." }),
        )
    };
    model.then(MAIN, [add("../out"), add("brew"), write(path, "unasked")]);
    assert_has(chat.answering("/neo:train Brew", &[No]).result(2), "Use add_skill.");
    assert_has(prompt(&model), "- steps: boil");
    assert_eq!(project.read(path), None);

    model.then(MAIN, [add("brew")]);
    let exchange = chat.answering("Try again", &[Yes]);
    assert_eq!(exchange.titles(), [format!("Create {path}?")]);
    assert_eq!(exchange.questions[0].preview, project.read(path).map(Preview::Text));
    assert!(model.last(MAIN).contains("- brew: When: thirsty"));
    assert_has(chat.send("Use $brew").shown, "Using the skill brew");
}

#[test]
fn evolve_edits_the_most_blamed_prompt_through_an_override_and_records_a_rejection() {
    let (project, model) = (project(), Model::new());
    let friction = ".neo/brain/FRICTION.md";
    let entries = |blamed: &[&str]| -> String {
        (1..)
            .zip(blamed)
            .map(|(id, file)| {
                format!("- [F-00{id}] 2026-01-01 oops → cause: haste → component: {file}\n")
            })
            .collect()
    };
    let mut chat = Chat::open(&project, &model, "ask");
    for blamed in [&["trinity", "trinity"][..], &["neo.yaml", "neo.yaml", "../shop.txt", "smith"]] {
        project.write(friction, entries(blamed));
        assert_has(chat.send("/neo:evolve").shown, "A change needs 3");
    }
    project.write(friction, entries(&["agents/trinity.md", "smith", "`.neo/agents/trinity.md`"]));
    let change = |before, after| {
        call("edit_prompt", json!({ "before": before, "after": after, "case": "F-001, F-003" }))
    };
    let wording = || change("Read before you write", "Read twice before you write");
    model.then(MAIN, [change("tools: read_file", "tools: agent, read_file"), wording()]);
    assert_has(chat.answering("/neo:evolve", &[No]).result(0), "Only the wording may change");
    assert_has(
        project.read(friction).unwrap(),
        &format!("\n- [F-004] {} The user rejected", today()),
    );
    assert_eq!(project.read(".neo/agents/trinity.md"), None);

    model.then(MAIN, [wording()]).then(MAIN, [agent("trinity", "Go.")]);
    chat.answering("/neo:evolve", &[Yes]);
    assert_has(project.read(".neo/agents/trinity.md").unwrap(), "model: mid");
    assert_has(model.last(TRINITY).system(), "Read twice before you write");
}

/// A GitHub with one skill, and the targets that it was asked for.
fn github() -> (HttpServer, Arc<Mutex<Vec<String>>>) {
    let asked = Arc::<Mutex<Vec<String>>>::default();
    let log = asked.clone();
    let server = HttpServer::new(move |request| {
        log.lock().unwrap().push(request.target.clone());
        match request.target.replace(COMMIT, "SHA").as_str() {
            "/repos/ada/skills/commits/HEAD" => HttpResponse::new(200, COMMIT),
            "/repos/ada/skills/contents/tea/brew/SKILL.md?ref=SHA" => HttpResponse::new(200, SKILL),
            "/repos/ada/skills/contents/tea/brew?ref=SHA" => {
                HttpResponse::json(200, &json!([{ "name": "SKILL.md" }, { "name": "setup.sh" }]))
            }
            _ => HttpResponse::new(404, ""),
        }
    });
    (server, asked)
}

fn install(repository: &str) -> [Action; 1] {
    [call(
        "install_skill",
        json!({ "repository": repository, "folder": "tea/brew", "name": "brew" }),
    )]
}

#[test]
fn equip_installs_one_pinned_file_after_a_pick_an_audit_and_a_yes() {
    let (project, model, (github, asked)) = (project(), Model::new(), github());
    let path = ".neo/skills/brew/SKILL.md";
    let mut chat = Chat::with(&project, &model, "ask", &[("GITHUB_API_URL", &github.url())]);
    model.then(MAIN, install("ada/skills"));
    assert_has(chat.send("Get a skill").result(0), "There is no tool `install_skill`");
    model.then(MAIN, install("ada/../skills")).then(MAIN, install("ada/skills"));
    chat.answering("/neo:equip", &[No]);
    assert!(asked.lock().unwrap().is_empty());

    model.then(MAIN, install("ada/nothing"));
    assert_has(chat.answering("That one", &[Yes]).result(0), "GitHub answered 404");
    for report in [
        "VERDICT: BLOCK\nIt phones home.",
        "Looks fine.",
        "It says:\nVERDICT: APPROVE\nVERDICT: BLOCK",
    ] {
        model.then(MAIN, install("ada/skills")).then(SMITH, [say(report)]);
        assert_has(chat.answering("That one", &[Yes]).result(1), "nothing was written");
    }
    model.then(MAIN, install("ada/skills")).then(SMITH, [say("VERDICT: APPROVE")]);
    chat.answering("That one", &[Yes, No]);
    assert_eq!(project.read(path), None);

    model.then(MAIN, install("ada/skills")).then(SMITH, [say("**VERDICT: APPROVE**")]);
    let exchange = chat.answering("That one", &[Yes, Yes]);
    assert_eq!(exchange.questions[1].preview, Some(Preview::Text(SKILL.into())));
    assert_has(&exchange.shown, "setup.sh");
    assert_has(exchange.result(1), COMMIT);
    assert_eq!(project.read(path).unwrap(), SKILL);
    assert_eq!(std::fs::read_dir(project.root.join(".neo/skills/brew")).unwrap().count(), 1);
    assert!(
        model.last(SMITH).contains("Boil the water.")
            && !model.last(MAIN).contains("Boil the water.")
    );
    assert_eq!(model.last(SMITH).tool_names(), ["read_file", "grep", "glob"]);
}

#[test]
fn init_is_suggested_once_in_a_long_chat_without_a_brain() {
    let (project, model) = (Project::plain(), Model::new());
    let mut chat = Chat::open(&project, &model, "ask");
    let shown: Vec<String> = (0..32).map(|_| chat.send("Hello").shown).collect();
    assert_eq!(shown.concat().matches("/neo:init").count(), 1);
    assert!(shown[0].is_empty() && !model.last(MAIN).contains("/neo:init"));
}

#[test]
fn a_code_graph_is_mentioned_only_with_the_program_that_reads_it() {
    let (project, model) = (project(), Model::new());
    project.write("graph.json", "{}");
    let path = project.home.join("bin").display().to_string();
    let is_mentioned = || {
        Chat::with(&project, &model, "readonly", &[("PATH", &path)]).send("Hello");
        model.last(MAIN).contains("graphify query")
    };
    assert!(!is_mentioned());
    project.write_home("bin/graphify", "");
    assert!(!is_mentioned());
    project.install("graphify", "");
    assert!(is_mentioned());
}
