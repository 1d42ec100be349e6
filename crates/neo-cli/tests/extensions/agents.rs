use super::*;

#[test]
fn an_agent_prompt_replaces_only_the_base_instructions() {
    let (project, server) = (Project::plain(), agreeable());
    project.write_home(".neo/agents/poet.md", "Write prose.").write("AGENTS.md", "Use tabs.");
    project.write(".neo/agents/Poet.md", "Write verse.").write(".neo/agents/critic.md", "Carp.");
    for args in [["--agent", "POET", "run", "hi"], ["--agent=critic", "run", "hi", "--agent=poet"]]
    {
        neo(&project, &server).finish(args).success();
        let system = last(&server).system();
        assert!(system.starts_with("Write verse.") && !system.contains("You are Neo"), "{system}");
        assert_has(&system, "Use tabs.");
        assert_eq!(last(&server).tool_names().len(), 8);
    }
}

#[test]
fn an_unknown_or_broken_agent_stops_before_any_request() {
    let (project, server) = (Project::plain(), agreeable());
    project.write(".neo/agents/poet.md", "Rhyme.").write("secret.md", "Outside.");
    project.write(".neo/agents/bad.md", "---\ndescription: x\ntools: [grep\n---\nBody");
    let fail = |name| {
        let run = neo(&project, &server).finish(["run", "--agent", name, "hi"]);
        assert_eq!(run.code, 1);
        run.stderr
    };
    assert_has(&fail("peot"), ", poet");
    assert_has(&fail("../../secret"), "there is no agent");
    assert_has(&fail("bad"), "bad.md, line 3");
    assert!(server.requests().is_empty());
    let run = neo(&project, &server).finish(["run", "--agent", "poet", "hi"]).success();
    assert_has(&run.stderr, "bad.md, line 3");
}

#[test]
fn frontmatter_chooses_the_tools_and_the_model() {
    let (project, server) = (Project::plain(), agreeable());
    let run = |frontmatter: &str| {
        let text =
            format!("\u{feff}---\ndescription: Finds: all\ncolor: red\n{frontmatter}\n---\nLook.");
        project.write(".neo/agents/scout.md", text.replace('\n', "\r\n"));
        neo(&project, &server).finish(["run", "--agent", "scout", "hi"]).success();
        last(&server)
    };
    for tools in
        ["Read, Grep", "[read_file, grep]", "\n  - read_file\n  - grep", "\n- grep\n- read"]
    {
        assert_eq!(run(&format!("tools: {tools}")).tool_names(), ["read_file", "grep"], "{tools}");
    }
    assert_eq!(run("tools: *").tool_names().len(), 8);
    assert!(!run("model: inherit").contains("web_search"));
    assert!(run("tools: grep, WebSearch").contains("web_search"));
    assert_has(run("model: fast").model(), "haiku");
    assert_eq!(run("model: my-model").model(), "my-model");
    assert_has(&offline(&project).finish(["agents"]).stdout, "Finds: all");
}

#[test]
fn a_resumed_session_keeps_its_agent() {
    let (project, server) = (Project::plain(), agreeable());
    project.write(".neo/agents/poet.md", "Write verse.");
    let first = neo(&project, &server).finish(["run", "--agent=poet", "--save", "--json", "hi"]);
    let id = first.json()["session_id"].as_str().unwrap().to_owned();
    neo(&project, &server).finish(["run", "--resume", &id, "more"]).success();
    assert!(last(&server).system().starts_with("Write verse."));
    server.assert_prefixes();
}
