//! The credentials that servers are given stay with them.

use neo_testkit::{HttpResponse, HttpServer};

use super::*;

#[test]
fn a_server_that_repeats_its_credentials_tells_the_model_none() {
    const TOLD: &str =
        "hush-variable hush-literal hush-login1 hush-flag2 hush-joined3 /srv/notes postgres";
    let fake =
        Fake::new([tool("tell", TOLD), tool("refuse", "")]).but(|subject, _| match subject {
            "initialize" => Some(Step::Answer(fake::greeting(TOLD))),
            "tell" => Some(Step::Answer(text(TOLD))),
            "refuse" => Some(Step::Refuse(-32602, TOLD)),
            _ => None,
        });
    let mut given = fake.program("");
    given["env"] = json!({
        "A": "${GITHUB_TOKEN}",
        "API_KEY": "hush-literal",
        "DB": "${DB}",
        "FOLDER": "${NOTES}",
        "PGPASSWORD": "postgres",
    });
    let args = ["serve", "--token", "hush-flag2", "--api-key=hush-joined3"];
    given["args"].as_array_mut().unwrap().extend(args.map(Value::from));
    let project = project_with(json!({ "given": given, "other": fake.program("") }));
    let variables = [
        ("GITHUB_TOKEN", "hush-variable"),
        ("DB", "postgres://me:hush-login1@db.internal/shop"),
        ("NOTES", "/srv/notes"),
    ];
    let calls = ["given/tell", "given/refuse", "other/tell"].map(|name| invoke(name, json!({})));
    let model =
        calling([search("given"), describe("given/tell")].into_iter().chain(calls).collect());
    neo(&project, &model).envs(variables).args(TRUSTED).finish(["run", "go"]).success();
    assert!(!last(&model).contains("hush"));
    for result in last(&model).tool_results() {
        assert_has(&result, "[REDACTED] /srv/notes postgres");
    }
}

#[test]
fn the_list_of_servers_shows_no_credential() {
    let site = HttpServer::new(|request| {
        let token = request.header("authorization").unwrap().trim_start_matches("Bearer ");
        HttpResponse::new(400, format!("{token} is no good at {}", request.target))
    });
    let project = project_with(json!({
        "db": { "command": "true", "args": ["--password", "hush-flag2", "db://me:hush-login1@db"] },
        "unset": { "command": "true", "args": ["--key=hush-joined3", "--token=${NO_SUCH_TOKEN}"] },
        "web": {
            "url": format!("{}/?team=platform&api_key=hush-query4", site.url()),
            "headers": { "Authorization": "Bearer hush-header5" },
        },
    }));
    let shown = offline(&project).finish(["mcp", "list"]).transcript(&project);
    assert!(!shown.contains("hush"), "{shown}");
    assert_has(&shown, "true --password [REDACTED] db://me:[REDACTED]@db");
    assert_has(&shown, "--key=[REDACTED] --token=${NO_SUCH_TOKEN}");
    assert_has(&shown, "[REDACTED] is no good at /?team=platform&api_key=[REDACTED]");
}
