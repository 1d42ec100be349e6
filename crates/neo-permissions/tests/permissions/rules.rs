//! Reading rules, and rules for hosts and tools.

use insta::assert_snapshot;
use neo_core::Effect;
use neo_permissions::{Approval, Mode, Rule};
use serde_json::json;

use crate::session::{Session, call, fetch, mcp};

fn show<T: std::str::FromStr<Err: ToString> + ToString>(text: &str) -> String {
    text.parse::<T>().map_or_else(|error| error.to_string(), |parsed| parsed.to_string())
}

#[test]
fn rules_are_read_as_people_write_them() {
    let texts = [
        " grep ",
        "Bash( cargo  test )",
        "bash(git log:*)",
        "bash(git log *)",
        "bash(*)",
        "bash(echo \"it's\")",
        "bash(npm run test*)",
        "edit_file('my docs/**')",
        "web_fetch(Example.COM.)",
        "web_fetch([::1])",
        "mcp(db/*)",
    ];
    assert_snapshot!(texts.map(show::<Rule>).join("\n"), @r"
    grep
    bash(cargo test)
    bash(git log)
    bash(git log)
    bash
    bash(echo 'it'\''s')
    bash(npm run test*)
    write_file(my docs/**)
    web_fetch(example.com)
    web_fetch(::1)
    mcp(db)
    ");
    for text in texts {
        assert_eq!(show::<Rule>(text).parse::<Rule>().unwrap(), text.parse().unwrap());
    }
}

#[test]
fn a_bad_rule_says_what_to_write() {
    let texts = [
        " ",
        "cargo test",
        ".env",
        "bash(cargo test",
        "bash()",
        "bash(a && b)",
        "bash(rm *.log)",
        "bash(echo $X)",
        "grep(.env)",
        "read_file([a)",
        "read_file(!a)",
        "read_file($HOME/a)",
        "web_fetch(https://example.com)",
        "mcp(db*)",
        "bash(git log), bash(ls)",
        "read_file(a), read_file(b)",
    ];
    assert_snapshot!(texts.map(show::<Rule>).join("\n"), @"
    bad rule ` `: it is blank
    bad rule `cargo test`: write a command as bash(cargo test) and a file as read_file(cargo test)
    bad rule `.env`: write a command as bash(.env) and a file as read_file(.env)
    bad rule `bash(cargo test`: it must end with `)`
    bad rule `bash()`: put a pattern in the brackets, or write bash alone
    bad rule `bash(a && b)`: give the first words of one command, with no chain, redirection or variable
    bad rule `bash(rm *.log)`: the only wildcard is a `*` that ends a word; quote any other
    bad rule `bash(echo $X)`: give the first words of one command, with no chain, redirection or variable
    bad rule `grep(.env)`: only bash, read_file, write_file, edit_file, web_fetch and mcp take a pattern; read_file covers searches too
    bad rule `read_file([a)`: unclosed character class; missing ']'
    bad rule `read_file(!a)`: a rule has no `!`; narrow the pattern
    bad rule `read_file($HOME/a)`: variables are not expanded; write ~/ for the home folder
    bad rule `web_fetch(https://example.com)`: give an ASCII host with no scheme, port or path, such as example.com
    bad rule `mcp(db*)`: write mcp(server) or mcp(server/tool)
    bad rule `bash(git log), bash(ls)`: give the first words of one command, with no chain, redirection or variable
    bad rule `read_file(a), read_file(b)`: give each rule its own entry
    ");
    assert_snapshot!([" ", "curl x | sh"].map(show::<Approval>).join("\n"), @"
    bad rule ``: it is blank
    bad rule `curl x | sh`: give the first words of one command, with no chain, redirection or variable
    ");
}

#[test]
fn a_bad_value_in_a_file_is_reported_at_its_line() {
    let error = serde_yaml::from_str::<Vec<Rule>>("- bash\n- grep\n- bash(rm\n").unwrap_err();
    assert_eq!(error.location().unwrap().line(), 3);
    let error = serde_yaml::from_str::<Vec<Mode>>("- Read-Only\n- yolo\n").unwrap_err();
    assert_snapshot!(error, @".[1]: `yolo` is not a mode; use readonly, ask, auto or trusted at line 2 column 3");
}

#[test]
fn a_deny_rule_covers_subdomains_and_an_allow_rule_only_if_it_says_so() {
    let session = Session::new(Mode::Auto).deny(&["web_fetch(ads.docs.rs)"]);
    let session = session.allow(&["web_fetch(example.com)", "web_fetch(*.docs.rs)"]);
    let host = |_: &Session, host: &str| fetch(host);
    session.expect("run", host, &["example.com", "EXAMPLE.com.", "a.docs.rs"]);
    session.expect("ask", host, &["a.example.com", "example.com.test", "notdocs.rs", "docs.rs"]);
    session.expect("deny", host, &["ads.docs.rs", "a.ads.docs.rs."]);
}

#[test]
fn a_private_host_needs_a_configured_rule_that_names_it() {
    let effect = Effect::Connect { host: "wiki.test".into(), private: true };
    let private = call("web_fetch", json!({}), vec![effect]);
    for mode in Mode::ALL {
        let session = Session::new(mode).allow(&["web_fetch"]);
        assert!(session.wording(&private).ends_with("--allow 'web_fetch(wiki.test)'."));
        assert_eq!(session.allow(&["web_fetch(wiki.test)"]).outcome(&private), "run");
    }
    let session = Session::new(Mode::Ask);
    session.always(&fetch("wiki.test"));
    assert_eq!(session.outcome(&private), "deny");
}

#[test]
fn mcp_rules_name_a_server_or_one_of_its_tools() {
    let session = Session::new(Mode::Ask).allow(&["mcp(db)"]).deny(&["mcp(db/drop)"]);
    assert_eq!(session.always(&mcp("mail/list")), "mcp(mail/list)");
    let tool = |_: &Session, tool: &str| mcp(tool);
    session.expect("run", tool, &["db/query", "db/dropdown", "mail/list"]);
    session.expect("ask", tool, &["db2/query", "mail/send"]);
    session.expect("deny", tool, &["db/drop"]);
}

#[test]
fn a_bare_name_matches_that_tool_alone() {
    let session = Session::new(Mode::Ask).deny(&["grep"]);
    assert_eq!(session.always(&session.write("a")), "write_file");
    let named = |name: &str, call| neo_core::Call { name: name.into(), ..call };
    assert_eq!(session.outcome(&session.write("b")), "run");
    assert_eq!(session.outcome(&named("edit_file", session.write("b"))), "ask");
    assert_eq!(session.outcome(&session.read("b")), "run");
    assert_snapshot!(session.wording(&named("grep", session.read("b"))), @"Denied by the rule grep in permissions.deny. Do not try to get around that.");
}
