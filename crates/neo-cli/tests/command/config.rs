//! How config files are read and merged.

use insta::assert_snapshot;
use neo_testkit::{MockServer, Project};

use crate::agreeable;
use crate::common::*;

fn backend<const N: usize>(project: &Project, server: &MockServer, args: [&str; N]) -> String {
    let mut command = neo(project, server);
    command.env("OPENAI_API_KEY", KEY).env("OPENAI_BASE_URL", server.url() + "/v1");
    let report = command.args(["run", "--json", "go"]).finish(args).success().json();
    format!("{} {}", report["provider"], report["model"]).replace('"', "")
}

#[test]
fn each_source_outranks_the_last_and_a_model_stays_with_its_provider() {
    let (project, server) = (Project::repository(), agreeable());
    assert_eq!(backend(&project, &server, []), "anthropic claude-opus-5-6");
    project.write_home(".neo/config.yaml", "model: users\neffort: low");
    assert_eq!(backend(&project, &server, []), "anthropic users");
    project.write("neo.yaml", "provider: openai");
    assert_eq!(backend(&project, &server, []), "openai gpt-6.2-sol");
    assert_eq!(server.requests()[2].body["reasoning"]["effort"], "low");

    project.write("neo.yaml", "provider: OpenAI\nmodel: projects");
    assert_eq!(backend(&project, &server, ["--provider", "openai"]), "openai projects");
    assert_eq!(
        backend(&project, &server, ["--provider", "anthropic"]),
        "anthropic claude-opus-5-6"
    );
    assert_eq!(backend(&project, &server, ["--model", "flags"]), "openai flags");
    project.write("only.yaml", "effort: high");
    assert_eq!(backend(&project, &server, ["--config", "only.yaml"]), "anthropic claude-opus-5-6");
}

#[test]
fn an_untrusted_project_cannot_move_the_user_off_their_provider() {
    let (project, server) = (Project::repository(), agreeable());
    project.write_home(".neo/config.yaml", "provider: openai\nmodel: users");
    project.write("neo.yaml", "provider: anthropic\nmodel: projects");
    assert_eq!(backend(&project, &server, []), "openai users");
    offline(&project).finish(["trust"]).success();
    assert_eq!(backend(&project, &server, []), "anthropic projects");
}

#[test]
fn the_working_directorys_file_serves_before_the_roots_and_neo_home_moves_the_users() {
    let (project, server) = (Project::repository(), agreeable());
    project.write("neo.yaml", "model: root").write("a/neo.yaml", "model: near").write("b/file", "");
    project.write_home("moved/config.yaml", "effort: max");
    for folder in ["a", "b"] {
        let mut command = neo(&project, &server);
        command.current_dir(project.root.join(folder)).env("NEO_HOME", project.home.join("moved"));
        command.finish(["run", "go"]).success();
    }
    let requests = server.requests();
    assert_eq!([requests[0].model(), requests[1].model()], ["near", "root"]);
    assert_eq!(requests[0].body["output_config"]["effort"], "max");
}

#[test]
fn files_as_people_save_them_mean_the_same() {
    let (project, server) = (Project::repository(), agreeable());
    let utf16: Vec<u8> =
        "\u{feff}model: mine\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "MODEL: mine\nFeatures: {Prompt-Caching: true}",
        "\u{feff}model: mine\r\n\r\n",
        "---\n# hi\nmodel: 'mine'\npermissions:\nfeatures:\n",
    ];
    for content in texts.map(|text| text.as_bytes().to_vec()).into_iter().chain([utf16]) {
        project.write("neo.yaml", content);
        assert_eq!(backend(&project, &server, []), "anthropic mine");
    }
    project.write("neo.yaml", "# nothing yet\n").write_home(".neo/config.yaml", "");
    backend(&project, &server, []);
}

#[test]
fn an_unknown_key_warns_with_the_nearest_known_one() {
    let (project, server) = (Project::repository(), agreeable());
    project.write("neo.yaml", "modle: x\nfeatures: {skils: false}\nverbose: true\nmode: ask");
    assert_snapshot!(neo(&project, &server).finish(["run", "go"]).transcript(&project), @"
    exit 0
    ok
    warning: <root>/neo.yaml: unknown key `modle` is ignored; the nearest known key is `model`
    warning: <root>/neo.yaml: unknown key `features.skils` is ignored; the nearest known key is `features.skills`
    warning: <root>/neo.yaml: unknown key `verbose` is ignored; the nearest known key is `output.verbose`
    warning: <root>/neo.yaml: unknown key `mode` is ignored; the nearest known key is `permissions.mode`
    ");
}

#[test]
fn a_fault_that_cannot_be_seen_is_named() {
    let project = Project::repository();
    for (text, cause) in [
        ("permissions:\n\tmode: auto", "indent with spaces, not tabs"),
        ("model:\u{a0}x\neffort: high", "line 1 has a no-break space"),
    ] {
        project.write("neo.yaml", text);
        let told = offline(&project).finish(["run", "go"]).stderr;
        assert!(told.contains(cause), "{told}");
    }
}

#[test]
fn a_bad_file_stops_the_run_with_its_name_line_and_key() {
    let (project, server) = (Project::repository(), agreeable());
    let files = [
        "model: x\nfeatures:\n  skills: maybe",
        "permissions:\n  mode: yolo",
        "permissions:\n  deny: [bash(rm\n",
        "permissions:\n  deny: [rm]",
        "model: a\nmodel: b",
        "compaction:\n  context_window_tokens: 0",
        "just words",
        "model: 4.10",
        "provider: antropic",
    ];
    let transcripts = files.map(|text| {
        project.write("neo.yaml", text);
        neo(&project, &server).finish(["run", "go"]).transcript(&project)
    });
    assert_snapshot!(transcripts.concat(), @r#"
    exit 1
    error: bad config in <root>/neo.yaml: features.skills: invalid type: string "maybe", expected a boolean at line 3 column 11
    exit 1
    error: bad config in <root>/neo.yaml: permissions.mode: `yolo` is not a mode; use readonly, ask, auto or trusted at line 2 column 9
    exit 1
    error: bad config in <root>/neo.yaml: did not find expected ',' or ']' at line 3 column 1, while parsing a flow sequence at line 2 column 9
    exit 1
    error: the permission rule `rm` names no tool; write bash(rm) for a command, or one of: read_file, write_file, edit_file, grep, glob, bash, web_fetch, mcp, agent, workflow
    exit 1
    error: bad config in <root>/neo.yaml: duplicate entry with key "model"
    exit 1
    error: bad config in <root>/neo.yaml: compaction.context_window_tokens: invalid value: integer `0`, expected a nonzero u64 at line 2 column 26
    exit 1
    error: bad config in <root>/neo.yaml: invalid type: string "just words", expected lines of the form `key: value`
    exit 1
    error: bad config in <root>/neo.yaml: model: invalid type: floating point `4.1`, expected a string; text that looks like another type needs quotes
    exit 1
    error: unknown provider `antropic`; the providers are anthropic, openai, openai-codex, openrouter, google, deepseek, ollama, llamacpp, lmstudio
    "#);
    assert!(server.requests().is_empty());

    let missing = neo(&project, &server).finish(["run", "--json", "--config", "gone.yaml", "go"]);
    assert_eq!(
        (missing.code, missing.json()["error"].as_str()),
        (1, Some("there is no config file gone.yaml"))
    );
}

#[test]
fn yaml_that_would_cost_far_more_than_its_size_is_refused() {
    let nested = "[".repeat(1_000_000);
    let repeated = format!("[&a {}, {}]", "x".repeat(500_000), "*a, ".repeat(100_000));
    for (value, reason) in [(nested, "opening brackets"), (repeated, "aliases expand")] {
        let (project, server) = (Project::plain(), agreeable());
        project.write(".neo/skills/big/SKILL.md", format!("---\nname: {value}\n---\nHello."));
        let finished = neo(&project, &server).finish(["run", "go"]).success();
        assert!(finished.stderr.contains("line 2: the value of `name`"), "{finished:?}");

        project.write("neo.yaml", format!("tool_approvals: {value}"));
        let finished = neo(&project, &server).finish(["run", "go"]);
        assert!(finished.code == 1 && finished.stderr.contains(reason), "{finished:?}");
    }
    let project = Project::plain();
    project.write("neo.yaml", "tool_approvals: &both [grep]\npermissions: {deny: *both}");
    assert_eq!(neo(&project, &agreeable()).finish(["run", "go"]).success().stderr, "");
}

#[test]
fn a_long_file_may_have_fewer_brackets() {
    let project = Project::plain();
    project.write("neo.yaml", format!("a: {}{}", "[".repeat(1999), "x,".repeat(400_000)));
    let finished = neo(&project, &agreeable()).finish(["run", "go"]);
    assert!(finished.code == 1 && finished.stderr.contains("163 opening brackets"), "{finished:?}");
}

#[test]
fn a_config_file_that_is_not_read_is_named() {
    let project = Project::plain();
    project.write("neo.yml", "permissions: {deny: [bash]}");
    let finished = neo(&project, &agreeable()).finish(["run", "go"]).success();
    assert!(finished.stderr.contains("neo.yml is not read, so move it to"), "{finished:?}");
}

#[test]
fn endless_or_countless_unknown_keys_are_refused() {
    let countless: String = (0..20_000).map(|n| format!("Key{n}: 1\n")).collect();
    let endless = format!("? {}\n: 1", "k".repeat(900_000));
    for (config, reason) in [(countless, "20000 unknown keys"), (endless, "is too long")] {
        let project = Project::plain();
        project.write("neo.yaml", config);
        let Finished { code, stderr, .. } = neo(&project, &agreeable()).finish(["run", "go"]);
        assert!(code == 1 && stderr.contains(reason) && stderr.len() < 300, "{stderr}");
    }
}

#[test]
fn a_file_may_have_one_mib_and_no_more() {
    let project = Project::plain();
    for (extra, code) in [(0, 0), (1, 1)] {
        project.write("neo.yaml", "#".repeat((1 << 20) + extra));
        let finished = neo(&project, &agreeable()).finish(["run", "go"]);
        assert_eq!(
            (finished.code, finished.stderr.contains("larger than 1 MiB")),
            (code, code == 1)
        );
    }
}
