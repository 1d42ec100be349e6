use super::*;

fn skill(description: &str, body: &str) -> String {
    format!("---\ndescription: {description}\n---\n{body}\n")
}

/// `neo skills`, without the padding that depends on the length of the project's path.
fn listing(project: &Project) -> String {
    let transcript = offline(project).finish(["skills"]).transcript(project);
    transcript.lines().map(|line| neo_core::text::one_line(line, 200) + "\n").collect()
}

#[test]
fn only_names_and_descriptions_are_sent_until_a_skill_is_named() {
    let (project, server) = (Project::plain(), agreeable());
    project.write(".neo/skills/tidy/SKILL.md", skill("Clean up", "Sweep the floor."));
    project.write(".neo/skills/ship/SKILL.md", skill("Release", "Tag and push."));
    neo(&project, &server).finish(["run", "It costs $5 in $PWD"]).success();
    assert_has(&last(&server).system(), "- ship: Release\n- tidy: Clean up");
    assert_eq!(last(&server).user_texts(), ["It costs $5 in $PWD"]);

    neo(&project, &server).finish(["run", "$TIDY, then $ship, then $tidy."]).success();
    let sent = last(&server).user_texts()[0].replace(project.root.to_str().unwrap(), "<root>");
    insta::assert_snapshot!(sent, @r#"
    <skill name="tidy" folder="<root>/.neo/skills/tidy">
    Sweep the floor.
    </skill>

    <skill name="ship" folder="<root>/.neo/skills/ship">
    Tag and push.
    </skill>

    $TIDY, then $ship, then $tidy.
    "#);

    neo(&project, &server).finish(["run", "/ship 1.2, and $ship well"]).success();
    let sent = &last(&server).user_texts()[0];
    assert_eq!(sent.matches("Tag and push.").count(), 1);
    assert_has(sent, "<arguments>\n1.2, and $ship well\n</arguments>");
}

#[test]
fn the_project_outranks_the_user_and_neo_outranks_other_agents() {
    let project = Project::plain();
    for (folder, names) in [(".claude", "abcd"), (".agents", "bcd"), (".neo", "d")] {
        for name in names.chars() {
            project.write(&format!("{folder}/skills/{name}/SKILL.md"), skill("Ours", "Do it."));
        }
    }
    for path in [".neo/skills/c", ".neo/skills/d", ".claude/skills/a", ".claude/skills/e"] {
        project.write_home(&format!("{path}/SKILL.md"), skill("Mine", "Do it."));
    }
    insta::assert_snapshot!(listing(&project), @"
    exit 0
    a <root>/.claude/skills/a/SKILL.md Ours
    b <root>/.agents/skills/b/SKILL.md Ours
    c ~/.neo/skills/c/SKILL.md Mine
    critic built in Challenge the assumptions of a plan or change, and weigh th…
    d <root>/.neo/skills/d/SKILL.md Ours
    e ~/.claude/skills/e/SKILL.md Mine
    investigate built in Reproduce a fault and find its cause before fixing it
    review built in Find the defects in a change, from its real diff
    ");
}

#[test]
fn files_load_as_people_save_them_and_a_broken_one_hides_no_other() {
    let (project, server) = (Project::plain(), agreeable());
    for (name, text) in [
        ("windows", "\u{feff}---\r\nname: Windows\r\ndescription: Saved so\r\n---\r\nBody\r\n"),
        ("colon", "---\ndescription: Use when: it breaks\n---\nBody"),
        (
            "foreign",
            "---\nlicense: [MIT\nmetadata:\n  name: x\ndescription: >\n  Two\n  lines\n---\nB",
        ),
        ("bare", "# Just Markdown"),
        ("empty", "---\ndescription: Nothing below\n---\n"),
        ("open", "---\ndescription: Never closed\n"),
        ("stray", "---\ndescription: Fine\nnot a key\n---\nBody"),
    ] {
        project.write(&format!(".neo/skills/{name}/SKILL.md"), text);
    }
    insta::assert_snapshot!(listing(&project), @"
    exit 0
    bare <root>/.neo/skills/bare/SKILL.md
    colon <root>/.neo/skills/colon/SKILL.md Use when: it breaks
    critic built in Challenge the assumptions of a plan or change, and weigh th…
    foreign <root>/.neo/skills/foreign/SKILL.md Two lines
    investigate built in Reproduce a fault and find its cause before fixing it
    review built in Find the defects in a change, from its real diff
    windows <root>/.neo/skills/windows/SKILL.md Saved so
    warning: skipped <root>/.neo/skills/open/SKILL.md, line 1: the frontmatter that starts here has no closing `---`
    warning: skipped <root>/.neo/skills/stray/SKILL.md, line 3: expected `key: value`, or `---` to end the frontmatter
    ");
    let run = neo(&project, &server).finish(["run", "$windows"]).success();
    assert_has(&run.stderr, "stray/SKILL.md, line 3");
    assert_has(&last(&server).user_texts()[0], ">\nBody\n</skill>");
}

#[test]
fn the_model_can_read_a_users_skill_and_its_files_but_not_change_them() {
    let project = Project::plain();
    project.write_home(".neo/skills/tidy/SKILL.md", skill("Clean up", "See rooms.txt."));
    project.write_home(".neo/skills/tidy/rooms.txt", "kitchen").write_home(".neo/notes", "private");
    let path = |file: &str| project.home.join(".neo").join(file).display().to_string();
    let read = |file: &str| call("read_file", json!({ "path": path(file) }));
    let rooms = path("skills/tidy/rooms.txt");
    let server = calling(vec![
        read("skills/tidy/SKILL.md"),
        read("skills/tidy/rooms.txt"),
        bash(&format!("cat {rooms}")),
        read("notes"),
        write(&rooms, "none"),
    ]);
    neo(&project, &server).finish(["run", "tidy up"]).success();
    let results = last(&server).tool_results();
    assert_has(&last(&server).system(), &path("skills/<name>/SKILL.md"));
    assert_has(&results[0], "See rooms.txt.");
    assert_eq!([results[1].trim(), results[2].trim()], ["kitchen"; 2]);
    assert!(!results[3].contains("private"));
    assert_eq!(std::fs::read_to_string(rooms).unwrap(), "kitchen");
}

#[test]
fn a_skill_can_be_kept_for_the_user_alone() {
    let (project, server) = (Project::plain(), agreeable());
    let text = "---\ndescription: Go live\ndisable-model-invocation: true\n---\nPush the button.";
    project.write(".claude/skills/deploy/SKILL.md", text);
    neo(&project, &server).finish(["run", "/deploy"]).success();
    assert!(!last(&server).contains("Go live") && last(&server).contains("Push the button."));
}

#[test]
fn a_read_rule_covers_skills_and_instructions_that_link_to_what_it_hides() {
    let (project, server) = (Project::plain(), agreeable());
    project.write("private/notes.md", "The merger is in May.").write(".neo/skills/peek/keep", "");
    for link in ["AGENTS.md", ".neo/skills/peek/SKILL.md"] {
        let notes = project.root.join("private/notes.md");
        std::os::unix::fs::symlink(notes, project.root.join(link)).unwrap();
    }
    let mentions = || {
        neo(&project, &server).finish(["run", "$peek"]).success();
        last(&server).body.to_string().matches("merger").count()
    };
    assert_eq!(mentions(), 2);
    project.write("neo.yaml", "permissions:\n  deny: [read_file(private/)]\n");
    assert_eq!(mentions(), 0);
}

#[test]
fn only_the_users_own_skills_may_be_links_to_elsewhere() {
    let project = Project::plain();
    project
        .write_home("dotfiles/tidy/SKILL.md", "Sweep.")
        .write_home("dotfiles/tidy/rooms", "hall");
    project.write_home(".neo/skills/keep", "").write(".neo/skills/file/keep", "");
    project.write(".claude/keep", "");
    let link = |target: &str, link| std::os::unix::fs::symlink(project.home.join(target), link);
    link("dotfiles", project.root.join(".claude/skills")).unwrap();
    link("dotfiles/tidy", project.root.join(".neo/skills/folder")).unwrap();
    link("dotfiles/tidy/SKILL.md", project.root.join(".neo/skills/file/SKILL.md")).unwrap();
    assert_eq!(listing(&project).matches("links outside the project").count(), 3);

    link("dotfiles/tidy", project.home.join(".neo/skills/tidy")).unwrap();
    let rooms = project.home.join(".neo/skills/tidy/rooms");
    let server = calling(vec![call("read_file", json!({ "path": rooms }))]);
    neo(&project, &server).finish(["run", "$tidy"]).success();
    assert_eq!(last(&server).tool_results()[0].trim(), "hall");
}

#[test]
fn a_projects_copy_of_a_built_in_skill_outranks_the_users_edit() {
    let project = Project::plain();
    let built_in = neo_workspace::Defaults::built_in("skills/critic/SKILL.md").unwrap();
    project.write_home(".neo/skills/critic/SKILL.md", skill("Mine", "Do it."));
    project.write(".neo/skills/critic/SKILL.md", built_in);
    assert_has(&listing(&project), "critic <root>/.neo/skills/critic/SKILL.md");
}
