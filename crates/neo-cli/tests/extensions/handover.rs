//! Project state: what one chat leaves unfinished, the next is told.

use std::fs;
use std::path::PathBuf;

use insta::assert_snapshot;
use neo_testkit::Project;

use crate::*;

const SHOWN: &str = "An earlier chat left work unfinished";
const TOLD: &str = "An earlier chat in this project";

fn state_file(project: &Project) -> Option<PathBuf> {
    let folder = project.home.join(".neo/projects").read_dir().ok()?.next()?.ok()?.path();
    Some(folder.join("state.json")).filter(|file| file.exists())
}

fn state(project: &Project) -> Value {
    serde_json::from_slice(&fs::read(state_file(project).unwrap()).unwrap()).unwrap()
}

fn quit(terminal: &mut Terminal) {
    terminal.press("/quit\r").wait_for_exit();
}

/// Has a chat make `calls` in one turn of the build phase.
fn work(project: &Project, calls: Vec<Action>) {
    let server = MockServer::answering(
        move |index, _| if index == 0 { calls.clone() } else { vec![say("Done.")] },
    );
    let mut terminal = chat(project, &server, &["--mode", "trusted"]);
    quit(terminal.press("/build the export\r").wait_for("Done."));
}

fn half_done(project: &Project) {
    project.git(["commit", "--quiet", "--allow-empty", "-m", "Start"]);
    let fail = call("workflow", json!({ "action": "fail", "id": "2", "detail": "no access" }));
    let list = checklist(&["Encode rows", "Upload", "Write the docs"]);
    work(
        project,
        vec![
            list,
            write("csv.rs", "x"),
            bash("touch 'by shell.txt'"),
            steps("complete", "1"),
            fail,
        ],
    );
}

/// What a new chat's model is told of earlier work, which must be what its user is shown.
fn handed_over(project: &Project, args: &[&str]) -> Option<String> {
    let server = agreeable();
    let mut terminal = chat(project, &server, args);
    terminal.press("Hello\r").wait_for("Answer 1.");
    let is_shown = terminal.emulator().text().contains(SHOWN);
    quit(&mut terminal);
    let texts = last(&server).user_texts().concat();
    assert_eq!(is_shown, texts.contains(TOLD));
    is_shown.then_some(texts)
}

#[test]
fn unfinished_work_is_restored_until_other_work_replaces_it() {
    let project = Project::repository();
    half_done(&project);
    let mut saved = state(&project);
    assert!(saved["last_commit"].take().as_str().unwrap().ends_with(" Start"));
    assert!(saved["updated_at"].take().is_string());
    assert_snapshot!(saved, @r#"{"version":1,"phase":"build","active_files":["csv.rs","by shell.txt"],"last_commit":null,"blockers":["Upload (no access)"],"next_actions":["Write the docs"],"updated_at":null}"#);
    assert_eq!(project.git(["status", "--porcelain", "--", ".neo"]), "");

    assert_eq!(handed_over(&project, &["--continue"]), None);
    for _ in 0..2 {
        assert_has(&handed_over(&project, &[]).unwrap(), "- next actions:\n  - Write the docs\n");
    }
    let server = agreeable();
    neo(&project, &server).finish(["run", "Hello"]).success();
    assert!(!last(&server).contains("Write the docs"));

    work(&project, vec![write("docs.md", "x")]);
    assert_eq!(handed_over(&project, &[]), None);
}

#[test]
fn clear_drops_it() {
    let (project, server) = (Project::repository(), agreeable());
    half_done(&project);
    let mut terminal = chat(&project, &server, &[]);
    terminal.wait_for("next: Write the docs").press("/clear\r");
    poll(|| state_file(&project).is_none().then_some(())).unwrap();
    terminal.press("Hello\r").wait_for("Answer 1.");
    assert!(!last(&server).contains(TOLD));
}

#[test]
fn a_shell_command_before_the_first_message_loses_nothing() {
    let (project, server) = (Project::repository(), agreeable());
    half_done(&project);
    let mut terminal = chat(&project, &server, &["--mode", "trusted"]);
    terminal.press("!echo $((40 + 2))nd\r").wait_for("42nd");
    quit(&mut terminal);
    assert!(handed_over(&project, &[]).is_some());
}

#[test]
fn a_blocker_goes_once_the_same_chat_has_carried_on() {
    let (project, server) = (Project::plain(), calling(vec![write("a.txt", "x")]));
    let mut terminal = chat(&project, &server, &["--mode", "trusted", "--max-turns", "1"]);
    terminal.press("Add the export\r").wait_for("limit of 1");
    quit(terminal.press("Go on\r").wait_for("Done."));
    assert_eq!(handed_over(&project, &[]), None);
}

#[test]
fn a_turn_that_broke_off_is_a_blocker() {
    let (project, server) = (Project::plain(), calling(vec![write("a.txt", "x")]));
    let mut terminal = chat(&project, &server, &["--mode", "trusted", "--max-turns", "1"]);
    quit(terminal.press("Add the export\r").wait_for("limit of 1"));
    assert_has(&handed_over(&project, &[]).unwrap(), "  - \"Add the export\" broke off: ");
}

#[test]
fn an_old_corrupt_or_newer_file_is_ignored_and_a_hand_edited_one_is_read() {
    let project = Project::repository();
    half_done(&project);
    let (file, saved) = (state_file(&project).unwrap(), state(&project));
    let with = |key: &str, value: Value| {
        let mut changed = saved.clone();
        changed[key] = value;
        changed.to_string()
    };
    for (text, is_restored) in [
        (with("updated_at", json!("2020-01-01T00:00:00Z")), false),
        (with("version", json!(2)), false),
        ("{\"version\": 1, \"next_act".into(), false),
        (format!("\u{feff}\r\n{}\r\n", with("mine", json!(1))), true),
    ] {
        fs::write(&file, &text).unwrap();
        assert_eq!(handed_over(&project, &[]).is_some(), is_restored, "{text}");
    }
}

#[test]
fn a_corrupt_file_draws_a_warning_until_work_replaces_it() {
    let project = Project::repository();
    half_done(&project);
    fs::write(state_file(&project).unwrap(), "{\"version\": 1, \"next_act").unwrap();
    quit(chat(&project, &agreeable(), &[]).wait_for("Ignored ").wait_for("EOF"));
    work(&project, vec![write("a.txt", "x")]);
    assert_eq!(state(&project)["active_files"][0], "a.txt");
}

#[test]
fn a_brains_checkpoint_renders_the_same_record_and_the_model_is_told_it_once() {
    let project = Project::repository();
    offline(&project).finish(["brain", "init"]).success();
    project.write_home(".neo/config.yaml", "features: {orchestrator: false}");
    assert_eq!(handed_over(&project, &[]), None);
    half_done(&project);
    let checkpoint = project.read(".neo/CHECKPOINT.md").unwrap();
    assert_has(&checkpoint, "## Project state\n- phase: build\n");
    assert_has(&checkpoint, "- blockers:\n  - Upload (no access)\n");

    let server = agreeable();
    chat(&project, &server, &[]).press("Go on\r").wait_for("Answer 1.");
    let request = last(&server).body.to_string();
    assert_has(&request, "## Uncommitted files");
    assert_eq!(request.matches("Write the docs").count(), 1);
}

#[test]
fn it_can_be_switched_off() {
    let project = Project::repository();
    project.write_home(".neo/config.yaml", "features: {project_state: false}");
    half_done(&project);
    assert_eq!(state_file(&project), None);
}

#[test]
fn twenty_active_files_are_kept() {
    let project = Project::repository();
    let writes = (0..25).map(|number| write(&format!("{number}.txt"), ""));
    work(&project, writes.chain([bash("touch a b c")]).collect());
    assert_eq!(state(&project)["active_files"].as_array().unwrap().len(), 20);
}
