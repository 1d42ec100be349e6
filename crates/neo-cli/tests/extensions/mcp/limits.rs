//! What holds the tool back: modes, rules, hooks and agents' lists of tools.

use super::*;

fn ping(server: &str) -> Action {
    invoke(&format!("{server}/ping"), json!({}))
}

#[test]
fn a_deny_rule_holds_however_it_spells_the_server() {
    let fake = Fake::named(&["ping"]);
    let names = ["GitHub", "@acme/db", "my notes", "github-pages"];
    let project = project_with(names.into_iter().map(|name| (name, fake.program(""))).collect());
    let rules = ["mcp(github)", "mcp(@acme/db/ping)", "mcp(My Notes/*)"];
    project.write("neo.yaml", json!({ "permissions": { "deny": rules } }).to_string());
    let calls = ["GitHub", "-acme-db", "my-notes", "github-pages"].map(ping);
    let results = results(&project, &TRUSTED, calls.into());
    results[..3].iter().for_each(|denial| assert_has(denial, "Denied"));
    assert_eq!((results[3].as_str(), fake.count("tools/call")), ("ping got {}", 1));
}

#[test]
fn an_approval_holds_however_it_spells_the_server() {
    let fake = Fake::named(&["ping"]);
    let project = project_with(json!({ "GitHub": fake.program("") }));
    project.write("neo.yaml", "tool_approvals: [mcp(github)]");
    let model = calling(vec![ping("GitHub")]);
    chat(&project, &model, &TRUSTED).press("go\r").wait_for("It matches tool_approvals.");
    assert_eq!(fake.count("tools/call"), 0);
}

#[test]
fn readonly_mode_a_hook_and_an_agents_list_each_keep_a_call_back() {
    let fake = Fake::named(&["ping"]);
    let hook = json!({ "match": "mcp", "command": "grep -o db/ping >&2; exit 2" });
    let config =
        json!({ "mcp_servers": { "db": fake.program("") }, "hooks": { "before_tool": [hook] } });
    let project = project_with(config["mcp_servers"].clone());
    let result = |flags: &[&str]| results(&project, flags, vec![ping("db")]).remove(0);
    assert_has(&result(&["--mode", "readonly"]), "--allow 'mcp(db/ping)'");

    project.write(".neo/agents/reader.md", "---\ntools: [read_file]\n---\nRead.");
    let model = agreeable();
    neo(&project, &model).finish(["run", "--agent", "reader", "go"]).success();
    assert_eq!(last(&model).tool_names(), ["read_file"]);

    project.write_home(".neo/config.yaml", config.to_string());
    assert_has(&result(&TRUSTED), "db/ping");
    assert_eq!(fake.count("tools/call"), 0);
}
