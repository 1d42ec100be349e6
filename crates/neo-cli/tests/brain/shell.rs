//! `neo brain`, which needs no model.

use neo_testkit::Project;

use crate::common::{Finish, offline};
use crate::harness::*;

fn brain<const N: usize>(project: &Project, args: [&str; N]) -> String {
    offline(project).arg("brain").finish(args).transcript(project)
}

#[test]
fn init_lays_out_a_brain_once() {
    let project = Project::plain();
    let transcript =
        [["status"], ["init"], ["init"], ["status"], ["gc"]].map(|args| brain(&project, args));
    insta::assert_snapshot!(transcript.concat());
    assert!(project.root.join(".neo/plans").is_dir());

    let at_home = offline(&project).current_dir(&project.home).finish(["brain", "init"]);
    assert_has(at_home.stderr, "is Neo's own folder");
}

#[test]
fn status_flags_what_wants_doing() {
    let project = project();
    project.write(".neo/brain/ACTIVE.md", format!("## Current focus\r\n* Tea\r\n## NEXT STEPS\r\n1. Cake\r\n2. Scones\r\n## Session notes{}", "\r\n.".repeat(150)));
    project
        .write(".neo/brain/ARCHITECTURE.md", ".\n".repeat(501))
        .write(".neo/brain/LESSONS.md", "- Undated\n");
    project.write("shop.txt", "cake\n").git(["commit", "--quiet", "-m", "Cake", "shop.txt"]);
    project.write("new.txt", "");
    let status = brain(&project, ["status"]);
    for part in [
        "Focus      Tea\nNext       1. Cake\n           2. Scones\nQuestions  none\n",
        "ACTIVE is over 150",
        "ARCHITECTURE is over 500",
        "ago; 1 later commit and 1 uncommitted file; /neo:save",
        "/neo:gc",
    ] {
        assert_has(&status, part);
    }
}

#[test]
fn gc_flags_lessons_however_their_dates_are_spelt() {
    let project = project();
    let lessons = "# Lessons\n<!--\n- an example\n-->\n\
        - [2999-01-01] [observed] Fresh. (shop.txt:12) (seen: 2, first 2020-01-01)\n\
        - [2999-01-01] Not an anchor (see the docs.)\n\
        - [2999-01-01] Moved. (src/gone.rs:3) (seen: 2, first 2020-01-01)\n\
        - [2020-02-11] Old and moved. (`gone.md`)\n  - nested, and no lesson\n\
        * [11 Feb 2020] Old.\n- [February 11, 2020] Old.\n- 2020/2/11: Old.\n- [25.02.2020] Old.\n\
        - [01/02/2020] Either of two days.\n- No date, and no newline";
    project.write(".neo/brain/LESSONS.md", lessons);
    let scan = brain(&project, ["gc"]);
    insta::assert_snapshot!(scan);
    project.write(".neo/brain/LESSONS.md", format!("\u{feff}{}", lessons.replace('\n', "\r\n")));
    assert_eq!(brain(&project, ["gc"]), scan);
    let with_days =
        |days| offline(&project).env("NEO_GC_MAX_AGE_DAYS", days).finish(["brain", "gc"]);
    assert_has(with_days("99999").stdout, " 0 aged");
    assert_has(with_days("90d").stderr, "must be a whole number of days");
}

#[test]
fn recall_prefers_identifiers_and_the_newest_and_stops_at_forty_hits_a_term() {
    let project = project();
    project
        .write(".neo/brain/topics/prices.md", "Intro\nPRICE_TABLE is in cents\n")
        .write(".neo/plans/2026-01-01-a.md", "price_table (a.*b)");
    project
        .write(".neo/runs/2026-01-01.md", "price_table, older\n")
        .write(".neo/runs/2026-01-02.md", "price_table, newer\n".repeat(50));
    let found = brain(
        &project,
        ["recall", "Why does the extraordinarily complicated, unmaintainable price_table exist?"],
    );
    assert!(
        found.starts_with(
            "exit 0\n.neo/brain/topics/prices.md:2: PRICE_TABLE is in cents\n.neo/plans/"
        ),
        "{found}"
    );
    assert!(found.ends_with("2026-01-02.md:50: price_table, newer\n40 lines on \"price_table\", \"extraordinarily\", \"unmaintainable\".\n"), "{found}");
    assert_has(brain(&project, ["recall", "\"(a.*b)\""]), "1 line on");
}

#[test]
fn recall_finds_an_accent_however_it_is_spelt() {
    let project = project();
    project.write(".neo/brain/topics/people.md", "Zoë owns billing\nAsk Zoe\u{308} first\n");
    for name in ["Zoë", "Zoe\u{308}"] {
        assert_has(brain(&project, ["recall", name]), "2 lines on \"Zoë\"");
    }
}

#[test]
fn recall_over_many_files_keeps_the_newest_of_a_common_term_and_finds_a_rare_one() {
    let project = project();
    for run in 0..300 {
        project.write(&format!(".neo/runs/{run:03}.md"), "Oolong\n");
    }
    project.write(".neo/runs/001.md", "Oolong\r\nSencha\r\n");
    let newest: String =
        (260..300).rev().map(|run| format!(".neo/runs/{run}.md:1: Oolong\n")).collect();
    let rest = ".neo/runs/001.md:2: Sencha\n41 lines on \"oolong\", \"sencha\".\n";
    assert_eq!(brain(&project, ["recall", "oolong sencha"]), format!("exit 0\n{newest}{rest}"));
}
