use super::*;

#[test]
fn a_faulty_template_names_its_file_and_field_and_hides_no_other() {
    let project = shop();
    let faults = [
        ("/name", json!("../up")),
        ("/stagger_seconds", json!(-1)),
        ("/members/0/agent", json!("nobody")),
        ("/members/1/name", json!("ANN")),
        ("/members/1/name", json!("leader")),
        ("/members/0/fileScope", json!(["src/[a"])),
        ("/members/0/fileScope", json!(["../other"])),
        ("/members/0/worktree", json!("maybe")),
        ("/tasks", json!([])),
        ("/tasks/0/owner", json!("cy")),
        ("/tasks/0/blockedBy", json!(["3"])),
        ("/tasks/0/blockedBy", json!([2])),
        ("/tasks/0/blockedBy", json!(["first"])),
    ];
    for ((field, value), letter) in faults.into_iter().zip('a'..) {
        let mut template = json!({
            "name": letter, "stagger_seconds": 1, "colour": "red",
            "members": [
                { "name": "ann", "agent": "researcher", "fileScope": [], "worktree": true },
                { "name": "bob", "agent": "researcher" }],
            "tasks": [
                { "subject": "A", "owner": "ann", "blockedBy": [] },
                { "subject": "B", "owner": "bob", "blockedBy": ["1"] }]
        });
        *template.pointer_mut(field).unwrap() = value;
        project.write(&format!(".neo/team-templates/{letter}.json"), template.to_string());
    }
    project.write(".neo/team-templates/z.json", "{\n\"name\": \"z\",\n}");
    crew(
        &project,
        json!([{ "name": "ann", "fileScope": ["src/**"] }, { "name": "bob", "fileScope": ["src/api/*.js"] }]),
    );
    insta::assert_snapshot!(team(&project, ["list"]).transcript(&project));

    let server = troupe([]);
    assert_has(&run_team(&project, &server, "j").stderr, "j.json: tasks[0].owner");
    assert!(server.requests().is_empty());
}

#[test]
fn the_projects_template_wins_by_name_however_it_was_saved() {
    let project = shop();
    let text = r#"{"name": "Migration", "description": "Ours",
        "members": [{"name": "Ann", "agent": "Researcher", "fileScope": null, "worktree": null}],
        "tasks": [{"subject": "Look", "owner": "ann", "blockedBy": null}]}"#;
    project
        .write(".neo/team-templates/Ours.JSON", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let list = team(&project, ["list"]);
    assert_eq!(list.stderr, "");
    assert_has(&list.stdout, "migration        1 member   Ours");
}

#[test]
fn every_shipped_template_runs_to_its_end() {
    for (template, planner) in [("migration", ""), ("review-panel", ""), ("debug-hunt", "fixer")] {
        let mut leader =
            Vec::from_iter((!planner.is_empty()).then(|| tell(template, planner, "APPROVE")));
        leader.push(vec![say("Over.")]);
        let run = run_team(&shop(), &troupe([("leader", leader)]), template).success();
        assert_eq!(run.stderr, "");
    }
}
