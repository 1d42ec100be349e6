//! Logging in and out, the first run, and switching provider.

use std::io::Write;
use std::process::{Command, Stdio};

use insta::assert_snapshot;
use neo_testkit::terminal::Terminal;
use neo_testkit::{HttpResponse, HttpServer, MockServer, Project, call, say, think};
use serde_json::json;

use crate::agreeable;
use crate::common::*;

/// Lists one model, to the holder of `KEY` or to someone with no key.
fn doorman() -> HttpServer {
    HttpServer::new(|request| match request.header("authorization") {
        Some(key) if !key.ends_with(KEY) => {
            HttpResponse::json(401, &json!({"error": {"message": "bad key"}}))
        }
        _ => HttpResponse::json(200, &json!({"data": [{"id": "tiny"}]})),
    })
}

/// Points each local provider at `url`, so that a first run looks nowhere else.
fn place_local_servers(project: &Project, ollama: &str, others: &str) {
    let config = format!(
        "providers:\n  ollama: {{base_url: '{ollama}'}}\n  llamacpp: {{base_url: '{others}'}}\n  lmstudio: {{base_url: '{others}'}}"
    );
    project.write_home(".neo/config.yaml", config);
}

fn chat(command: &mut Command) -> Terminal {
    Terminal::spawn(command.env("TERM", "xterm-256color"), 100, 30)
}

#[test]
fn a_run_with_no_credential_says_in_two_lines_how_to_get_one() {
    let project = Project::plain();
    let transcripts = ["", "google", "openai-codex"].map(|name| {
        offline(&project).finish(["run", "--provider", name, "go"]).transcript(&project)
    });
    assert_snapshot!(transcripts.concat(), @"
    exit 1
    error: Neo has no credential for any model provider.
    Set ANTHROPIC_API_KEY or OPENAI_API_KEY, run `neo login [provider]`, or use a local server with --provider ollama.
    exit 1
    error: Neo has no credential for Google.
    Set GOOGLE_API_KEY, or run `neo login google`.
    exit 1
    error: Neo has no credential for ChatGPT.
    Run `neo login`.
    ");
}

#[test]
fn a_piped_key_is_checked_saved_used_and_removed() {
    let (project, doorman, model) = (Project::plain(), doorman(), agreeable());
    let login = |key: &str| {
        let mut command = offline(&project);
        command.env("ANTHROPIC_BASE_URL", doorman.url()).args(["login", "anthropic"]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        writeln!(child.stdin.take().unwrap(), "{key}\r").unwrap();
        Finished::from(child.wait_with_output().unwrap())
    };
    let run =
        || offline(&project).env("ANTHROPIC_BASE_URL", model.url()).finish(["run", "go"]).code;

    assert_eq!((login("sk-wrong").code, run()), (1, 1));
    assert!(login(KEY).success().stdout.contains("auth.json"));
    assert_eq!((run(), model.requests()[0].key()), (0, Some(KEY)));
    for _ in 0..2 {
        offline(&project).finish(["logout", "anthropic"]).success();
    }
    assert_eq!(run(), 1);
}

#[test]
fn a_device_login_serves_the_subscription_backend() {
    // The claims are {"https://api.openai.com/auth":{"chatgpt_account_id":"acct-1"}}.
    let token = "e30.eyJodHRwczovL2FwaS5vcGVuYWkuY29tL2F1dGgiOnsiY2hhdGdwdF9hY2NvdW50X2lkIjoiYWNjdC0xIn19.sig";
    let issuer = HttpServer::new(move |request| {
        HttpResponse::json(
            200,
            &match request.path() {
                "/api/accounts/deviceauth/usercode" => {
                    json!({"device_auth_id": "d", "user_code": "KQ7M", "interval": "1"})
                }
                "/api/accounts/deviceauth/token" => {
                    json!({"authorization_code": "a", "code_verifier": "v"})
                }
                _ => json!({"access_token": token, "refresh_token": "r", "expires_in": 3600}),
            },
        )
    });
    let (project, model) = (Project::plain(), agreeable());
    let config = format!(
        "provider: openai\nopenai_auth: subscription\nproviders: {{openai-codex: {{base_url: '{}/codex'}}}}",
        model.url()
    );
    project.write_home(".neo/config.yaml", config);
    let neo = || {
        let mut command = offline(&project);
        command.env("OPENAI_AUTH_BASE_URL", issuer.url());
        command
    };

    assert!(neo().finish(["login"]).success().stdout.contains("/codex/device and enter  KQ7M"));
    assert_eq!(neo().finish(["run", "--json", "go"]).success().json()["provider"], "openai-codex");
    assert_eq!(model.requests()[0].key(), Some(token));
    neo().finish(["logout"]).success();
    assert_eq!(neo().finish(["run", "go"]).code, 1);
}

#[test]
fn a_first_run_takes_a_key_and_ends_in_the_composer() {
    let (project, doorman, nobody) =
        (Project::repository(), doorman(), HttpServer::new(|_| HttpResponse::new(404, "")));
    place_local_servers(&project, &nobody.url(), &nobody.url());
    let mut terminal = chat(offline(&project).env("ANTHROPIC_BASE_URL", doorman.url()));
    terminal
        .wait_for("Where should it get a model?")
        .press("\x1b[B")
        .wait_for("› Anthropic")
        .press("\r");
    terminal
        .wait_for("Anthropic key")
        .paste("sk-wrong-0123456789")
        .press("\r")
        .wait_for("rejected this key");
    terminal.paste(KEY).press("\r").wait_for("Describe a task").wait_for("claude-opus-5-6");
    assert!(!terminal.emulator().received().contains(KEY));
}

#[test]
fn a_first_run_finds_a_local_server_and_the_next_remembers_it() {
    let (project, ollama, nobody) =
        (Project::repository(), doorman(), HttpServer::new(|_| HttpResponse::new(404, "")));
    place_local_servers(&project, &ollama.url(), &nobody.url());
    let mut terminal = chat(&mut offline(&project));
    terminal
        .wait_for("running on this computer · 1 model")
        .press("\x1b[A")
        .wait_for("› Ollama")
        .press("\r");
    terminal.wait_for("Describe a task").wait_for("tiny");
    chat(&mut offline(&project)).wait_for("Describe a task").wait_for("tiny");
}

#[test]
fn the_model_command_switches_provider_and_the_history_stays_valid() {
    let project = Project::repository();
    let anthropic = MockServer::new([
        vec![think("hm"), call("glob", json!({"pattern": "*"}))],
        vec![say("from Claude")],
    ]);
    let openai = MockServer::new([vec![say("from GPT")]]);
    let mut command = neo(&project, &anthropic);
    command
        .env("OPENAI_API_KEY", KEY)
        .env("OPENAI_BASE_URL", openai.url() + "/v1")
        .args(["chat", "one"]);
    let mut terminal = chat(&mut command);
    terminal
        .wait_for("Done in")
        .paste("/model openai gpt-6-luna")
        .press("\r")
        .wait_for("Now using");
    terminal.paste("two").press("\r").wait_for("from GPT");

    let request = &openai.requests()[0];
    assert!(
        request.model() == "gpt-6-luna"
            && request.contains("from Claude")
            && request.tool_results().len() == 1
    );
}
