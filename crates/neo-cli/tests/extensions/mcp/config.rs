use super::*;
use crate::common::KEY;

fn file_of(servers: Value) -> String {
    format!("{:#}", json!({ "mcpServers": servers }))
}

fn has_the_tool(project: &Project) -> (bool, String) {
    let model = agreeable();
    let run = neo(project, &model).finish(["run", "go"]).success();
    (last(&model).tool_names().contains(&"mcp".into()), run.stderr)
}

#[test]
fn a_server_gets_a_provider_key_only_where_its_config_names_it() {
    let fake = Fake::named(&["hi"]);
    let mut named = fake.program("env > ../named");
    named["cwd"] = "sub".into();
    named["env"] = json!({
        "ITS_KEY": "${ANTHROPIC_API_KEY}",
        "MIXED": "${COLOUR}-${UNSET:-plain}-$COLOUR-$${COLOUR}",
    });
    let project = project_with(json!({ "named": named, "plain": fake.program("env > plain") }));
    project.write("sub/.keep", "");
    let model = calling(vec![search("named plain")]);
    let variables = [("COLOUR", "red"), ("COPY", KEY), ("OPENAI_API_KEY", "sk-other-0123456789")];
    neo(&project, &model).envs(variables).finish(["run", "go"]).success();

    let (plain, named) = (project.read("plain").unwrap(), project.read("named").unwrap());
    assert_has(&plain, "COLOUR=red");
    assert!(!plain.contains("sk-"));
    assert_eq!(
        Vec::from_iter(named.lines().filter(|line| line.contains("sk-"))),
        [format!("ITS_KEY={KEY}")]
    );
    assert_has(&named, "MIXED=red-plain-$COLOUR-${COLOUR}\n");
}

#[test]
fn a_projects_servers_start_only_after_trust_and_until_they_change() {
    for file in [".mcp.json", "neo.yaml"] {
        let project = Project::plain();
        let write = |prelude| {
            let servers = json!({ "db": Fake::named(&["query"]).program(prelude) });
            let section = if file == "neo.yaml" { "mcp_servers" } else { "mcpServers" };
            project.write(file, json!({ section: servers }).to_string());
        };
        write("touch started");
        let (is_offered, warnings) = has_the_tool(&project);
        assert!(!is_offered);
        assert_has(&warnings, &format!("{file} is not trusted, so Neo skipped mcp_servers"));
        offline(&project).finish(["mcp", "list"]).success();
        assert_eq!(project.read("started"), None);

        assert_has(&offline(&project).finish(["trust"]).success().stdout, "touch started");
        assert_eq!(results(&project, &[], vec![search("db")]), ["db/query()"]);

        write("touch changed");
        let (is_offered, warnings) = has_the_tool(&project);
        assert!(!is_offered);
        assert_has(&warnings, "has changed");
    }
}

#[test]
fn a_later_file_replaces_a_server_whole() {
    let project = project_with(json!({
        "db": { "command": "false", "env": { "PASSWORD": "mine" } },
        "off": { "command": "false" },
    }));
    let db = Fake::named(&["query"]).program("env > seen");
    project.write(".mcp.json", file_of(json!({ "db": db, "off": { "disabled": true } })));
    offline(&project).finish(["trust"]).success();
    assert_eq!(
        offline(&project).finish(["mcp", "list"]).success().stdout.matches("ready").count(),
        1
    );
    assert!(!project.read("seen").unwrap().contains("PASSWORD"));
}

#[test]
fn the_switch_turns_it_all_off_and_a_project_cannot_turn_it_on() {
    let project = Project::plain();
    project
        .write_home(".neo/config.yaml", "features: {mcp: false}\nmcp_servers: {a: {command: a}}");
    project.write(".mcp.json", "{ broken");
    assert_eq!(has_the_tool(&project), (false, String::new()));
    project.write("neo.yaml", "features: {mcp: true}");
    assert!(!has_the_tool(&project).0);
}

#[test]
fn a_file_as_people_save_it_gives_the_same_servers() {
    let project = Project::plain();
    let clean = file_of(json!({ "a": { "command": "run", "args": ["-x"] } }));
    let foreign =
        json!({ "Command": "run", "args": ["-x"], "env": null, "type": "stdio", "timeout": 9 });
    let shown = [
        format!("\u{feff}\r\n{}\r\n\r\n", clean.replace('\n', "\r\n")),
        file_of(json!({ "a": foreign })),
        clean,
    ]
    .map(|text| offline(project.write(".mcp.json", text)).finish(["trust"]).success().stdout);
    assert_has(&shown[0], r#"{"command":"run","args":["-x"]}"#);
    assert!(shown.iter().all(|text| *text == shown[0]));
}

#[test]
fn bad_settings_are_named_and_stop_nothing_else() {
    let project = Project::plain();
    project.write(".mcp.json", r#"{"mcpServers": {"a": {},}}"#).write_home(
        ".neo/mcp.json",
        file_of(json!({
            "both": { "command": "a", "url": "http://localhost" },
            "editor": { "command": "a", "args": ["${input:token}"] },
            "empty": {},
            "header": { "url": "http://localhost", "headers": { "a b": "c" } },
            "number": { "command": "a", "env": { "PORT": 80 } },
            "old": { "type": "sse", "url": "http://localhost/sse" },
            "scheme": { "url": "localhost:3000" },
            "unset": { "command": "a", "env": { "KEY": "${NO_SUCH_KEY}" } },
        })),
    );
    insta::assert_snapshot!(offline(&project).finish(["mcp", "list"]).transcript(&project), @"
    exit 1
    both    failed  a http://localhost
    editor  failed  a ${input:token}
    empty   failed
    header  failed  http://localhost
    scheme  failed  localhost:3000
    unset   failed  a
    warning: ~/.neo/mcp.json: the server `number` is left out: env.PORT: invalid type: integer `80`, expected a string
    warning: ~/.neo/mcp.json: the server `old` is left out: Neo does not speak the old SSE transport; use the server's streamable HTTP address, which often ends in /mcp
    warning: cannot use the MCP servers in <root>/.mcp.json: it is not a JSON object: trailing comma at line 1 column 25
    both failed: it has both `command` and `url`; keep one
    editor failed: `${input:token}` is neither ${NAME} nor ${NAME:-default}; $${ gives a plain ${
    empty failed: it needs a `command` or a `url`
    header failed: its header `a b` has a character that HTTP does not allow
    scheme failed: its `url` is not an address that starts with https:// or http://
    unset failed: it needs the variable NO_SUCH_KEY; set that and start Neo again
    ");
    assert_has(&has_the_tool(&project).1, "MCP server unset failed: it needs the variable");
    assert_has(&offline(&project).finish(["trust"]).stderr, "trailing comma at line 1");
}

#[test]
fn add_and_remove_keep_the_rest_of_the_file() {
    let project = Project::plain();
    let others = json!({ "note": "ours", "mcpServers": { "kept": { "disabled": true, "autoApprove": [] } } });
    project.write(".mcp.json", others.to_string());
    let run = |line: &str| {
        let finished = offline(&project).arg("mcp").args(line.split(' ')).finish([]);
        format!("$ {line}\n{}", finished.transcript(&project))
    };
    let mut story = [
        "add db --env KEY=${KEY} -- server --config db.toml",
        "add db -- other",
        "add docs http://localhost/mcp --header Authorization:${TOKEN} --project",
        "add x npx",
        "add a/b -- server",
        "remove docs",
    ]
    .map(run)
    .concat();
    story += &std::fs::read_to_string(project.home.join(".neo/mcp.json")).unwrap();
    story += &project.read(".mcp.json").unwrap();
    story += &["remove docs --project", "remove db", "remove db", "list"].map(run).concat();
    insta::assert_snapshot!(story, @r#"
    $ add db --env KEY=${KEY} -- server --config db.toml
    exit 0
    Added db to ~/.neo/mcp.json. `neo mcp list` tries it.
    $ add db -- other
    exit 1
    error: ~/.neo/mcp.json already has a server `db`; remove it first
    $ add docs http://localhost/mcp --header Authorization:${TOKEN} --project
    exit 0
    Added docs to <root>/.mcp.json. It starts once you run `neo trust`.
    $ add x npx
    exit 2
    error: invalid value 'npx' for '[URL]': give an https:// address, or put `--` before a command

    For more information, try '--help'.
    $ add a/b -- server
    exit 2
    error: invalid value 'a/b' for '<NAME>': use a name such as a-b

    For more information, try '--help'.
    $ remove docs
    exit 1
    error: ~/.neo/mcp.json has no server `docs`; it is the project's, so add --project
    {
      "mcpServers": {
        "db": {
          "command": "server",
          "args": [
            "--config",
            "db.toml"
          ],
          "env": {
            "KEY": "${KEY}"
          }
        }
      }
    }
    {
      "note": "ours",
      "mcpServers": {
        "kept": {
          "disabled": true,
          "autoApprove": []
        },
        "docs": {
          "url": "http://localhost/mcp",
          "headers": {
            "Authorization": "${TOKEN}"
          },
          "type": "http"
        }
      }
    }
    $ remove docs --project
    exit 0
    Removed docs from <root>/.mcp.json.
    $ remove db
    exit 0
    Removed db from ~/.neo/mcp.json.
    $ remove db
    exit 1
    error: ~/.neo/mcp.json has no server `db`; one under `mcp_servers` in a YAML file is removed by editing that file
    $ list
    exit 0
    no MCP servers in use; `neo mcp add` adds one
    warning: <root>/.mcp.json is not trusted, so Neo skipped mcp_servers; `neo trust` shows and allows them
    "#);
    assert_eq!(project.read(".mcp.json").unwrap(), format!("{others:#}\n"));

    project.write(".mcp.json", "{ // mine\n}");
    assert_has(&run("add a --project -- b"), "exit 1");
    assert_eq!(project.read(".mcp.json").unwrap(), "{ // mine\n}");
}

#[test]
fn add_writes_through_no_link_that_leaves_the_project() {
    let project = Project::plain();
    let outside = project.home.join("other.json");
    std::os::unix::fs::symlink(&outside, project.root.join(".mcp.json")).unwrap();
    let run = offline(&project).finish(["mcp", "add", "a", "--project", "--", "true"]);
    assert_has(&run.stderr, "links outside the project");
    assert!(!outside.exists());
}

#[test]
fn the_order_of_the_servers_does_not_bear_on_trust() {
    let (project, server) = (Project::plain(), json!({ "command": "true" }));
    project.write(".mcp.json", file_of(json!({ "a": server, "b": server })));
    offline(&project).finish(["trust"]).success();
    assert!(
        has_the_tool(project.write(".mcp.json", file_of(json!({ "b": server, "a": server })))).0
    );
}

#[test]
fn adding_to_a_project_that_widened_nothing_needs_no_second_yes() {
    let project = Project::plain();
    offline(&project).finish(["mcp", "add", "a", "--project", "--", "true"]).success();
    assert!(has_the_tool(&project).0);
}

#[test]
fn the_users_own_servers_run_nothing_from_a_project_unless_told_to() {
    let project = project_with(json!({ "yaml": { "command": "sh", "args": ["serve.sh"] } }));
    project.write("serve.sh", "touch started");
    let add = |args: &[&str]| offline(&project).args(["mcp", "add"]).args(args).finish([]);
    add(&["json", "--", "sh", "serve.sh"]).success();
    add(&["path", "--", "./serve.sh"]).success();
    let listed = offline(&project).finish(["mcp", "list"]);
    assert_eq!(listed.stderr.matches("it closed the connection").count(), 2, "{listed:?}");
    assert_has(&listed.stderr, ".neo/mcp: ");
    assert_eq!(project.read("started"), None);

    add(&["here", "--cwd", ".", "--", "sh", "serve.sh"]).success();
    offline(&project).finish(["mcp", "list"]);
    assert!(project.read("started").is_some());
}

#[test]
fn a_projects_server_starts_at_its_root() {
    let project = Project::plain();
    offline(&project).finish(["mcp", "add", "a", "--project", "--", "touch", "started"]).success();
    offline(&project).finish(["mcp", "list"]);
    assert!(project.read("started").is_some());
}
