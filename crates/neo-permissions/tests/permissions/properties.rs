//! Generated shell lines, with bash itself as the judge of what they do.

use std::os::unix::fs::PermissionsExt;

use neo_permissions::Mode;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestRunner};

use crate::session::Session;

/// Ways to run a second command, `%`, from a line that begins with `echo`.
const CARRIERS: &[&str] = &[
    "echo && %",
    "echo || %",
    "echo; %",
    "echo | %",
    "echo |& %",
    "echo & %",
    "echo\n%",
    "echo #\n%",
    "echo \\\\\n%",
    "echo $( % )",
    "echo \"a$( % )\"",
    "echo `%`",
    "echo <( % )",
    "echo > >( % )",
    "echo ${x:-$( % )}",
    "echo $((1 + $( % )))",
    "echo <<< $( % )",
    "echo <<END\n$( % )\nEND\n:",
    "echo; ( % )",
    "echo; { %; }",
    "echo; if echo; then %; fi",
    "echo; x=$( % ) echo",
    "echo; ! %",
    "echo; time %",
    "echo; env %",
    "echo; echo() { %; }",
];

/// Pieces on which a parser and bash could disagree.
const PIECES: &[&str] = &[
    "echo", "echo ", " ", " ", "mark", " mark", ";mark", "\nmark", "a", "-", "=", "1", "é", ";",
    "&", "|", "\n", "\r", "\t", "\u{b}", "\u{a0}", "\\", "\\\n", "\\ ", "'", "''", "\"", "\"\"",
    "`", "$", "$(", "(", ")", "{", "}", "${", "[", "]", "#", " #", "!", "*", ",", "<", ">", "2>&1",
    ">&-", "<<a\n", "\na\n", "==", "=~", "$'", "time ", "env ", "x=",
];

fn check<S: Strategy>(cases: u32, lines: S, test: impl Fn(S::Value) -> Result<(), TestCaseError>) {
    let defaults = Config::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { defaults.cases } else { cases };
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..defaults };
    TestRunner::new(config).run(&lines, test).unwrap();
}

fn soup() -> impl Strategy<Value = String> {
    let pieces = |most| prop::collection::vec(select(PIECES), 0..most).prop_map(|all| all.concat());
    (pieces(6), pieces(3)).prop_map(|(before, after)| format!("echo {before}mark{after}"))
}

/// Whether bash starts the program `mark` when it runs `line`.
fn runs_mark(session: &Session, line: &str) -> bool {
    let project = &session.project;
    let (program, trace) = (project.home.join("mark"), project.home.join("marked"));
    if !program.exists() {
        project.write_home("mark", "#!/bin/sh\n: > \"$HOME/marked\"\n");
        std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:/usr/bin:/bin", project.home.display());
    project.command("/bin/bash").env("PATH", path).args(["-c", line]).output().unwrap();
    std::fs::remove_file(trace).is_ok()
}

#[test]
fn no_second_command_passes_on_a_rule_for_the_first() {
    let allowing = Session::new(Mode::Ask).allow(&["bash(echo)"]);
    let denying = Session::new(Mode::Trusted).deny(&["bash(mark)"]);
    let second = select(
        ["mark", "mark a", "'mark'", "\\mark", "./mark", "CI=1 mark", "sh -c mark"].as_slice(),
    );
    check(1000, (second, prop::collection::vec(select(CARRIERS), 1..5)), |(second, carriers)| {
        let line =
            carriers.iter().fold(second.to_owned(), |inner, carrier| carrier.replace('%', &inner));
        prop_assert_eq!(allowing.outcome(&allowing.bash(&line)), "ask", "{}", line);
        if denying.outcome(&denying.bash(&line)) == "run" {
            prop_assert!(!runs_mark(&denying, &line), "{line:?}");
        }
        Ok(())
    });
}

#[test]
fn whatever_passes_runs_nothing_else_in_bash() {
    let allowing = Session::new(Mode::Ask).allow(&["bash(echo)"]);
    let denying = Session::new(Mode::Trusted).deny(&["bash(mark)"]);
    assert!(runs_mark(&allowing, "echo; mark"));
    check(1000, soup(), |line| {
        if allowing.outcome(&allowing.bash(&line)) == "run" {
            prop_assert!(!runs_mark(&allowing, &line), "allowed: {line:?}");
            prop_assert!(allowing.project.root.read_dir()?.next().is_none(), "wrote: {line:?}");
        } else if denying.outcome(&denying.bash(&line)) == "run" {
            prop_assert!(!runs_mark(&denying, &line), "not denied: {line:?}");
        }
        Ok(())
    });
}

#[test]
fn any_text_is_a_rule_or_an_error() {
    let heads = select(["bash", "read_file", "web_fetch", "mcp"].as_slice());
    check(1000, (heads, prop::collection::vec(select(PIECES), 0..5)), |(head, pieces)| {
        if let Ok(rule) = format!("{head}({})", pieces.concat()).parse::<neo_permissions::Rule>()
            && head == "bash"
        {
            prop_assert_eq!(rule.to_string().parse::<neo_permissions::Rule>().ok(), Some(rule));
        }
        Ok(())
    });
}
