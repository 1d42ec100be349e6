//! The modes, the command that switches them, and runs with nobody to ask.

use insta::assert_snapshot;
use neo_core::{Agent, Answer, Client, Command, Effect, Event, Layer, Response, Tool, ToolContext};
use neo_core::{BoxError, Message, ToolResult, ToolStatus, async_trait};
use neo_permissions::{Mode, SetupError};
use neo_testkit::{ScriptedProvider, say};
use neo_workspace::Workspace;
use serde_json::{Value, json};

use crate::session::{Session, call, fetch, mcp, start};

fn row(session: &Session) -> String {
    let calls = [
        session.read("a.txt"),
        session.write("a.txt"),
        session.bash("make"),
        session.unsandboxed("make"),
        fetch("example.com"),
        mcp("db/query"),
        call("agent", json!({}), vec![Effect::Delegate]),
    ];
    calls.map(|call| format!("{:8}", session.outcome(&call))).concat().trim_end().into()
}

fn table(session: impl Fn(Mode) -> Session) -> String {
    let rows = Mode::ALL.map(|mode| format!("{mode:9}{}", row(&session(mode))));
    format!("mode     read    write   bash    outside fetch   mcp     agent\n{}", rows.join("\n"))
}

#[test]
fn each_mode_has_its_row() {
    assert_snapshot!(table(Session::new), @"
    mode     read    write   bash    outside fetch   mcp     agent
    readonly run     deny    deny    deny    ask     ask     deny
    ask      run     ask     ask     ask     ask     ask     run
    auto     run     run     sandbox ask     ask     ask     run
    trusted  run     run     run     run     run     run     run
    ");
}

#[test]
fn with_nobody_to_ask_questions_become_denials() {
    assert_snapshot!(table(|mode| Session::new(mode).unattended()), @"
    mode     read    write   bash    outside fetch   mcp     agent
    readonly run     deny    deny    deny    deny    deny    deny
    ask      run     deny    deny    deny    deny    deny    run
    auto     run     run     sandbox deny    deny    deny    run
    trusted  run     run     run     run     run     run     run
    ");
}

#[test]
fn allow_rules_skip_questions_but_lift_neither_readonly_nor_the_sandbox() {
    let everything = ["bash", "bash(make)", "write_file", "web_fetch", "mcp", "agent"];
    assert_snapshot!(table(|mode| Session::new(mode).allow(&everything)), @"
    mode     read    write   bash    outside fetch   mcp     agent
    readonly run     deny    deny    deny    run     run     deny
    ask      run     run     run     run     run     run     run
    auto     run     run     sandbox ask     run     run     run
    trusted  run     run     run     run     run     run     run
    ");
}

#[test]
fn a_read_only_child_changes_nothing_in_any_mode() {
    let child = |mode| {
        let session = Session::new(mode);
        Session { layer: session.layer.read_only_child().child(), ..session }
    };
    assert_snapshot!(table(child), @"
    mode     read    write   bash    outside fetch   mcp     agent
    readonly run     deny    deny    deny    ask     ask     deny
    ask      run     deny    deny    deny    ask     ask     deny
    auto     run     deny    deny    deny    ask     ask     deny
    trusted  run     deny    deny    deny    run     ask     deny
    ");
}

#[test]
fn a_child_shares_its_parents_grants() {
    let mut session = Session::new(Mode::Ask);
    let child = session.layer.child();
    session.always(&session.bash("cargo test"));
    session.layer = child;
    session.lines("run", &["cargo test"]);
    session.lines("ask", &["cargo build"]);
}

#[test]
fn an_unanswerable_question_names_the_way_to_allow_it() {
    let (ask, auto) = (Session::new(Mode::Ask).unattended(), Session::new(Mode::Auto).unattended());
    auto.project.write(".env", "KEY=1");
    let denials = [
        ask.wording(&ask.bash("cargo test foo | tail -5 > log")),
        ask.wording(&ask.bash("echo $HOME")),
        ask.wording(&ask.write("a.txt")),
        auto.wording(&auto.read(".env")),
        auto.wording(&auto.write("neo.yaml")),
        auto.wording(&auto.bash("git reset --hard HEAD~1")),
        auto.wording(&auto.unsandboxed("npm install")),
        auto.wording(&fetch("Example.com")),
        auto.wording(&mcp("db/query")),
    ];
    assert_snapshot!(denials.join("\n"), @"
    Denied: this needs approval, and nobody is here to ask. It writes log. The user can allow it with --allow 'bash(cargo test)' --allow 'bash(tail -5)' --allow 'write_file(./log)'.
    Denied: this needs approval, and nobody is here to ask. The user can allow it with --mode auto.
    Denied: this needs approval, and nobody is here to ask. The user can allow it with --allow write_file.
    Denied: this needs approval, and nobody is here to ask. .env may hold secrets. The user can allow it with --allow 'read_file(./.env)'.
    Denied: this needs approval, and nobody is here to ask. neo.yaml can change what Neo, git or a shell runs. The user can allow it with --allow 'write_file(./neo.yaml)'.
    Denied: this needs approval, and nobody is here to ask. It can throw away work that is saved nowhere else. The user can allow it with --allow 'bash(git reset --hard)'.
    Denied: this needs approval, and nobody is here to ask. The user can widen the sandbox with --network or --add-dir, or lift it with --mode trusted.
    Denied: this needs approval, and nobody is here to ask. The user can allow it with --allow 'web_fetch(example.com)'.
    Denied: this needs approval, and nobody is here to ask. The user can allow it with --allow 'mcp(db/query)'.
    ");
}

#[test]
fn auto_is_refused_in_the_home_folder_and_above() {
    let Session { project, mut settings, .. } = Session::new(Mode::Auto);
    for root in [&project.home, project.home.parent().unwrap()] {
        settings.workspace = Workspace::new(root).unwrap();
        assert!(matches!(start(&project, settings.clone()), Err(SetupError::NotAProject(_))));
    }
}

#[tokio::test]
async fn without_a_sandbox_auto_says_so_once_and_asks_for_commands() {
    let session = Session::new(Mode::Auto).with(|settings| settings.sandbox_available = false);
    assert_snapshot!(row(&session), @"run     run     ask     ask     ask     ask     run");
    let mut notices = Vec::new();
    let mut client = agent(&session, ScriptedProvider::new([vec![say("hi")]]));
    let collect = |event: &Event| {
        if let Event::Notice { text, .. } = event {
            notices.push(text.clone());
        }
    };
    client.run_with("hi", collect).await;
    assert_snapshot!(notices.join("\n"), @"In auto mode edits run, but commands ask first, as this system has no sandbox.");

    let Session { project, mut settings, .. } = session;
    settings.attended = false;
    assert!(start(&project, settings).err().unwrap().to_string().contains("--mode trusted"));
}

#[test]
fn the_model_hears_the_mode_in_a_few_words() {
    for mode in Mode::ALL {
        let facts = Session::new(mode).layer.facts();
        assert!(matches!(facts.as_slice(), [fact] if (50..250).contains(&fact.text.len())));
    }
}

/// A tool with an effect that cannot be described, which therefore asks.
struct Deploy;

#[async_trait]
impl Tool for Deploy {
    type Input = Value;

    fn name(&self) -> &str {
        "deploy"
    }

    fn description(&self) -> &str {
        "Deploys."
    }

    async fn run(&self, _: Value, _: &ToolContext) -> Result<ToolResult, BoxError> {
        Ok(ToolResult::ok("deployed"))
    }
}

fn agent(session: &Session, provider: std::sync::Arc<ScriptedProvider>) -> Client {
    let layer = session.layer.clone();
    Agent::new(provider).tool(Deploy).layer(layer.clone()).command(layer).start()
}

async fn next<T>(client: &mut Client, pick: impl Fn(Event) -> Option<T>) -> T {
    loop {
        if let Some(picked) = pick(client.next_event().await.unwrap()) {
            return picked;
        }
    }
}

async fn slash(client: &mut Client, args: &str) -> Response {
    client.send(Command::Slash { name: "permissions".into(), args: args.into() });
    next(
        client,
        |event| if let Event::Response { response } = event { Some(response) } else { None },
    )
    .await
}

#[tokio::test]
async fn the_command_offers_a_menu_and_keeps_the_mode_on_an_error() {
    let session = Session::new(Mode::Ask);
    let home = Workspace::new(&session.project.home).unwrap();
    let session = session.with(|settings| settings.workspace = home);
    let mut client = agent(&session, ScriptedProvider::new([]));
    for (args, cause) in [("yolo", "is not a mode"), ("auto", "home folder")] {
        let response = slash(&mut client, args).await;
        assert!(matches!(response, Response::Error(error) if error.contains(cause)));
    }
    let Response::Menu(menu) = slash(&mut client, "").await else { panic!("no menu") };
    let rows =
        menu.choices.iter().map(|row| format!("{} {}: {}", row.current, row.command, row.detail));
    assert_snapshot!(rows.collect::<Vec<_>>().join("\n"), @"
    false /permissions readonly: reads and searches only
    true /permissions ask: edits and commands ask first
    false /permissions auto: edits run, and commands run in the sandbox
    false /permissions trusted: everything runs, with no sandbox
    ");
}

#[tokio::test]
async fn a_switch_in_mid_turn_leaves_the_open_question_and_governs_the_next_call() {
    let session = Session::new(Mode::Ask);
    let deploy = |step| vec![neo_testkit::call("deploy", json!({ "step": step }))];
    let provider = ScriptedProvider::new([deploy(1), deploy(2), vec![say("done")]]);
    let mut client = agent(&session, provider.clone());
    let indicator = |event| if let Event::Indicator { value, .. } = event { value } else { None };
    assert_eq!(next(&mut client, indicator).await, "ask");
    client.send(Command::Prompt("go".into()));
    let id =
        next(
            &mut client,
            |event| if let Event::Question(asked) = event { Some(asked.id) } else { None },
        )
        .await;

    client.send(Command::Slash { name: "permissions".into(), args: "trusted".into() });
    assert_eq!(next(&mut client, indicator).await, "trusted");
    client.send(Command::Answer { id, answer: Answer::No });

    let status =
        |event| if let Event::CallFinished(used) = event { Some(used.result.status) } else { None };
    assert_eq!(next(&mut client, status).await, ToolStatus::Denied);
    assert_eq!(next(&mut client, status).await, ToolStatus::Ok);
    let requests = provider.requests();
    assert_eq!(requests[0].system, requests[1].system);
    let last = requests[1].messages.last();
    assert!(matches!(last, Some(Message::Note(note)) if note.text.contains("no sandbox")));
}
