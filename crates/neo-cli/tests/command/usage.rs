//! Arguments, and mistakes in them.

use insta::assert_snapshot;
use neo_testkit::Project;

use crate::agreeable;
use crate::common::*;

#[test]
fn version_and_help_have_three_spellings_each() {
    let project = Project::plain();
    for spelling in ["version", "-v", "--version"] {
        assert!(offline(&project).finish([spelling]).success().stdout.starts_with("neo version "));
    }
    for spelling in ["help", "-h", "--help"] {
        let help = offline(&project).finish([spelling]).success().stdout;
        assert!(
            ["run", "--agent", "ANTHROPIC_API_KEY", "neo.yaml"]
                .iter()
                .all(|word| help.contains(word)),
            "{help}"
        );
    }
}

#[test]
fn bad_usage_exits_2_with_one_reason_and_no_output() {
    let project = Project::plain();
    let mistakes: [&[&str]; 10] = [
        &["frobnicate"],
        &["run", "--jsno", "hi"],
        &["run", "--json"],
        &["run", "hi", "--agent"],
        &["run", "hi", "--timeout", "soon"],
        &["run", "hi", "--effort", "huge"],
        &["run", "hi", "--max-cost", "NaN"],
        &["run", "--permission", "trusted", "hi"],
        &["sessions", "search"],
        &["chat"],
    ];
    let first_lines = mistakes.map(|args| {
        let finished = offline(&project).args(args).finish([]);
        assert_eq!((finished.code, finished.stdout.as_str()), (2, ""), "{args:?}");
        finished.stderr.lines().next().unwrap().to_owned()
    });
    assert_snapshot!(first_lines.join("\n"), @r#"
    unknown command: frobnicate
    error: unexpected argument '--jsno' found
    error: there is no prompt; give one, as in `neo run "fix the failing test"`, or pipe it in
    error: a value is required for '--agent <NAME>' but none was supplied
    error: invalid value 'soon' for '--timeout <DURATION>': write it with units, such as 90s, 10m or 1h30m
    error: invalid value 'huge' for '--effort <LEVEL>': unknown variant `huge`, expected one of `low`, `medium`, `high`, `xhigh`, `max`
    error: invalid value 'NaN' for '--max-cost <USD>': write an amount above zero, such as 2.50
    error: --permission is now --mode, which takes readonly, ask, auto or trusted
    error: the following required arguments were not provided:
    error: a chat needs a terminal; for scripts and pipes, use `neo run "<prompt>"`
    "#);
}

#[test]
fn an_unknown_command_gets_the_likely_next_step() {
    let project = Project::plain();
    let mistakes: [&[&str]; 3] = [&["fix the test"], &["docter"], &["brain", "stats"]];
    let told = mistakes.map(|args| offline(&project).args(args).finish([]).stderr);
    assert_snapshot!(told.join("---\n"), @r#"
    unknown command: fix the test

    Usage: neo [OPTIONS] [COMMAND]

    To give Neo a task, use `neo chat "<task>"` or `neo run "<task>"`.
    --help lists the commands.
    ---
    unknown command: docter

    Usage: neo [OPTIONS] [COMMAND]

    Similar commands: doctor
    To give Neo a task, use `neo chat "<task>"` or `neo run "<task>"`.
    --help lists the commands.
    ---
    unknown command: stats

    Usage: neo brain [OPTIONS] <COMMAND>

    Similar commands: status
    --help lists the commands.
    "#);
}

#[test]
fn options_go_anywhere_in_any_spelling_and_the_last_one_wins() {
    let (project, server) = (Project::plain(), agreeable());
    let args = [
        "--model",
        "first",
        "run",
        "fix",
        "-model=second",
        "it",
        "-json",
        "-timeout",
        "1h30m",
        "--",
        "-json",
    ];
    assert_eq!(neo(&project, &server).finish(args).success().json()["model"], "second");
    assert_eq!(server.requests()[0].user_texts(), ["fix it -json"]);
}

#[test]
fn one_dash_also_serves_a_command_below_another() {
    let finished = offline(&Project::plain()).finish(["team", "run", "-json", "nope", "go"]);
    assert!(finished.stderr.contains("there is no team `nope`"), "{finished:?}");
}
