//! `neo completions`.

use neo_testkit::Project;

use crate::common::*;

#[test]
fn bash_completes_commands_flags_and_their_values() {
    let project = Project::plain();
    project.write("neo.bash", offline(&project).finish(["completions", "bash"]).success().stdout);
    let complete = |before: &str, previous: &str, word: &str| {
        let line = format!(
            ". ./neo.bash; COMP_WORDS=({before} {previous} {word}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _neo neo {word} {previous}; echo ${{COMPREPLY[*]}}"
        );
        project.command("bash").finish(["-c", &line]).success().stdout
    };
    assert_eq!(complete("", "neo", "doct"), "doctor\n");
    assert_eq!(complete("neo", "run", "--stream"), "--stream-json\n");
    assert_eq!(complete("neo run", "--mode", "a"), "ask auto\n");
    assert_eq!(complete("neo", "--effort", "m"), "medium max\n");
}

#[test]
fn other_shells_get_a_script_and_an_unknown_one_gets_the_list() {
    let project = Project::plain();
    for shell in ["zsh", "fish"] {
        let script = offline(&project).finish(["completions", shell]).success().stdout;
        assert!(script.contains("stream-json"), "{script}");
    }
    let unknown = offline(&project).finish(["completions", "csh"]);
    assert!(unknown.code == 2 && unknown.stderr.contains("zsh"), "{unknown:?}");
}
