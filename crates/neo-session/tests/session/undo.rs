//! Taking turns back.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use neo_core::{Answer, Command, Event, Response};
use neo_session::{Limits, Undo};
use neo_testkit::{Action, Project, say};
use serde_json::json;

use crate::harness::{Chat, log_path, sessions, shell, write};

/// The mode and content of everything under `folder`.
fn tree(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, metadata) = (entry.path(), entry.metadata().unwrap());
        let content = match fs::read_link(&path) {
            Ok(target) => target.into_os_string().into_encoded_bytes(),
            Err(_) => fs::read(&path).unwrap_or_default(),
        };
        if metadata.is_dir() {
            all.extend(tree(&path));
        }
        all.insert(path, (metadata.permissions().mode(), content));
    }
    all
}

fn read(project: &Project, paths: &str) -> String {
    let texts = paths.split(' ').map(|path| project.read(path).unwrap_or("-".into()));
    texts.map(|text| text.trim().to_owned()).collect::<Vec<_>>().join(" ")
}

fn indicators(chat: &Chat) -> Vec<Option<&str>> {
    let values = chat.events.iter().filter_map(|event| match event {
        Event::Indicator { name, value } if name == "changes" => Some(value.as_deref()),
        _ => None,
    });
    values.collect()
}

fn results(chat: &Chat) -> Vec<&str> {
    let texts = chat.events.iter().filter_map(|event| match event {
        Event::CallFinished(used) => Some(used.result.text.as_str()),
        _ => None,
    });
    texts.collect()
}

#[tokio::test]
async fn undo_takes_back_tools_and_commands_and_redo_takes_back_undo() {
    let project = Project::plain();
    project.write("a", "old\n").write("c", "untracked\n");
    let mut chat = Chat::new(&project);
    chat.turn("Change things", [write("a", "new\nmore\n"), write("b", "b\n"), shell("rm c")]).await;
    assert_eq!(indicators(&chat), [Some("3 files +3 -2")]);
    let after = tree(&project.root);

    assert_eq!(chat.slash("/undo both").await, Response::Draft("Change things".into()));
    assert_eq!(chat.notices(), "↶ Rewound to before \"Change things\"");
    assert_eq!(read(&project, "a b c"), "old - untracked");

    chat.slash("/redo").await;
    assert_eq!(chat.notices(), "↷ Took back the last undo, rewind or clear");
    assert_eq!(tree(&project.root), after);
    assert_eq!(chat.next_request().await.len(), 6);
    assert_eq!(indicators(&chat), [None]);
    assert!(matches!(chat.slash("/redo").await, Response::Error(_)));
}

#[tokio::test]
async fn a_later_change_of_the_users_is_kept_unless_they_agree() {
    let project = Project::plain();
    project.write("a", "old").write("d", "old");
    let mut chat = Chat::new(&project);
    chat.turn("go", [shell("echo new > a; echo new > b")]).await;
    project.write("a", "mine").write("d", "mine");

    chat.slash("/undo both").await;
    assert!(chat.notices().ends_with("Kept a: it has changed since."));
    assert_eq!(read(&project, "a b d"), "mine - mine");
    chat.slash("/redo").await;
    chat.answer = Answer::Yes;
    chat.slash("/undo both").await;
    assert_eq!(read(&project, "a b d"), "old - mine");
    chat.slash("/redo").await;
    assert_eq!(read(&project, "a b d"), "mine new mine");
}

#[tokio::test]
async fn a_change_of_the_users_between_two_turns_is_a_conflict_too() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    chat.turn("one", [write("a", "1")]).await;
    project.write("a", "mine").write("d", "mine");
    chat.turn("two", [shell("echo 2 >> a")]).await;
    let Response::Menu(menu) = chat.slash("/rewind").await else { panic!() };
    chat.slash(&menu.choices[1].command).await;
    assert_eq!(read(&project, "a d"), "mine2 mine");
}

#[tokio::test]
async fn what_the_user_does_beside_a_turn_is_not_part_of_it() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    chat.turn("go", [write("a", "1")]).await;
    let input = json!({ "line": "echo mine > d" });
    chat.client.send(Command::Call { name: "shell".into(), input });
    chat.until(|event| matches!(event, Event::TurnEnded(_))).await;
    chat.slash("/undo both").await;
    assert_eq!(read(&project, "a d"), "- mine");
}

/// Changes files at a time that their stamps can tell from what comes before and after.
fn meanwhile(change: impl FnOnce()) {
    std::thread::sleep(Duration::from_millis(30));
    change();
    std::thread::sleep(Duration::from_millis(30));
}

#[tokio::test]
async fn what_the_user_saves_while_the_model_thinks_is_kept_unless_they_agree() {
    let project = Project::plain();
    project.write("a", "old").write("b", "old").write("c", "old").write("moved", "old");
    let mut chat = Chat::new(&project);
    let thinking = vec![say("Hm."), Action::Pause(Duration::from_millis(20)), write("c", "new")];
    chat.script([Ok(vec![shell("echo new > a; mv moved there")]), Ok(thinking)]);
    chat.client.send(Command::Prompt("go".into()));
    chat.until(|event| matches!(event, Event::Text { .. })).await;
    meanwhile(|| _ = project.write("b", "mine").write("c", "mine").write("d", "mine"));
    chat.until(|event| matches!(event, Event::TurnEnded(_))).await;

    chat.slash("/undo both").await;
    assert_eq!(read(&project, "a b c d moved there"), "old mine new mine old -");
    chat.slash("/redo").await;
    chat.answer = Answer::Yes;
    chat.slash("/undo both").await;
    assert_eq!(read(&project, "a b c d"), "old old old -");
}

#[tokio::test]
async fn a_turn_in_which_the_process_died_can_be_undone_whatever_follows_it() {
    for (sequel, undos) in [("", 1), ("a turn", 2), ("/clear", 1)] {
        let project = Project::plain();
        project
            .write(".gitignore", ".env")
            .write(".env", "old")
            .write("a", "old")
            .write("c", "old");
        let mut chat = Chat::new(&project);
        let actions = [write(".env", "new"), shell("echo new > a; rm c"), shell("hang")];
        chat.script(actions.map(|action| Ok(vec![action])));
        chat.client.send(Command::Prompt("go".into()));
        chat.until(
            |event| matches!(event, Event::CallStarted(call) if call.input["line"] == "hang"),
        )
        .await;
        let at_death = tree(&project.home);
        chat.close().await;
        let kept = at_death.into_iter().filter(|(path, _)| !path.is_dir());
        kept.for_each(|(path, (_, content))| fs::write(path, content).unwrap());
        assert!(!fs::read_to_string(log_path(&project)).unwrap().contains("{\"changes\""));
        meanwhile(|| _ = project.write("d", "mine"));

        let mut chat = Chat::resume(&project);
        match sequel {
            "a turn" => chat.turn("more", [shell("echo newer > a")]).await,
            "/clear" => drop([chat.slash("/clear").await, chat.slash("/redo").await]),
            _ => {}
        }
        for _ in 0..undos {
            chat.slash("/undo both").await;
        }
        assert_eq!(read(&project, ".env a c d"), "old old old mine", "{sequel}");
    }
}

#[tokio::test]
async fn a_long_wait_for_the_snapshot_is_explained_until_it_ends() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    chat.turn("one", [shell("true")]).await;
    let store = fs::read_dir(project.home.join(".neo/snapshots")).unwrap().next().unwrap();
    let lock = fs::File::open(store.unwrap().path().join("lock")).unwrap();
    lock.lock().unwrap();
    let waiting = |is_shown| {
        move |event: &Event| {
            matches!(event, Event::Indicator { name, value }
                if name == Undo::WAITING && value.is_some() == is_shown)
        }
    };

    chat.script([Ok(vec![shell("true")])]);
    chat.client.send(Command::Prompt("two".into()));
    chat.until(waiting(true)).await;
    chat.client.send(Command::Cancel);
    chat.until(waiting(false)).await;
}

#[tokio::test]
async fn the_repository_and_ignored_files_are_left_exactly_as_they_were() {
    let project = Project::repository();
    project.write(".gitignore", "*.log\n.env\n").write("a", "1").write("forced.log", "1");
    project.write(".gitattributes", "* text eol=lf\n").write("crlf", "a\r\n");
    project.git(["add", "--force", "."]);
    project.git(["commit", "-m", "first"]);
    project.write("a", "2").git(["stash"]);
    project.write("a", "staged").git(["add", "a"]);
    project.write("a", "unstaged").write("build.log", "noise").write(".env", "KEY=1");
    let before = tree(&project.root);

    let mut chat = Chat::new(&project);
    chat.turn("go", [shell("rm a crlf forced.log"), write(".env", "KEY=2")]).await;
    assert_eq!(results(&chat)[1], "undoable: true");
    chat.slash("/undo both").await;
    assert_eq!(tree(&project.root), before);
}

#[tokio::test]
async fn a_file_that_stops_being_ignored_is_not_mistaken_for_a_new_one() {
    let project = Project::plain();
    project.write(".gitignore", ".env\ndata/\n").write(".env", "KEY").write("data/rows", "1");
    project.write("notes", "old");
    let before = tree(&project.root);
    let mut chat = Chat::new(&project);
    chat.turn("go", [shell("echo notes > .gitignore; echo new > notes")]).await;
    chat.slash("/undo both").await;
    assert_eq!(tree(&project.root), before);
}

#[tokio::test]
async fn ignore_files_are_read_as_git_reads_them() {
    let project = Project::plain();
    project.write(".gitignore", b"\xef\xbb\xbf*.log\r\n# caf\xe9\r\n\r\n[\r\n/out/\r\n");
    project.write("sub/.gitignore", "!kept.log");
    let mut chat = Chat::new(&project);
    let line = "mkdir out sub/out; touch a.log out/a sub/a.log sub/kept.log sub/out/a";
    chat.turn("go", [shell(line)]).await;
    let Response::Diffs(diffs) = chat.slash("/diff").await else { panic!() };
    let paths: Vec<String> = diffs.into_iter().map(|diff| diff.path).collect();
    assert_eq!(paths, ["sub/kept.log", "sub/out/a"]);
}

#[tokio::test]
async fn modes_links_folders_and_nested_repositories_come_back() {
    let project = Project::repository();
    project.git(["init", "--quiet", "inner"]);
    project
        .write("inner/a", "1")
        .write("key", "secret")
        .write("run.sh", "")
        .write("dir/sub/f", "f");
    project.write("odd \n\"name\" é", [0, 159, 146]).write("flat", "file");
    project.write_home("elsewhere/sub/f", "outside");
    fs::set_permissions(project.root.join("key"), Permissions::from_mode(0o600)).unwrap();
    fs::create_dir(project.root.join("empty")).unwrap();
    symlink("key", project.root.join("link")).unwrap();
    let (before, outside) = (tree(&project.root), tree(&project.home.join("elsewhere")));

    let mut chat = Chat::new(&project);
    let line = "echo 2 > inner/a; rm -r key odd* dir flat link empty; chmod +x run.sh
        ln -s ~/elsewhere dir; mkdir -p flat/deep; touch flat/deep/f link";
    chat.turn("go", [shell(line), write("new/deep/file", "x")]).await;
    let after = tree(&project.root);
    chat.slash("/undo both").await;
    assert_eq!(chat.notices(), "↶ Rewound to before \"go\"");
    assert_eq!(tree(&project.root), before);
    chat.slash("/redo").await;
    assert_eq!(tree(&project.root), after);
    assert_eq!(tree(&project.home.join("elsewhere")), outside);
}

#[tokio::test]
async fn nothing_is_restored_through_a_link_that_the_user_made() {
    let project = Project::plain();
    project.write("dir/f", "old").write_home("elsewhere/f", "outside");
    let mut chat = Chat::new(&project);
    chat.turn("go", [shell("rm dir/f")]).await;
    fs::remove_dir(project.root.join("dir")).unwrap();
    symlink(project.home.join("elsewhere"), project.root.join("dir")).unwrap();
    chat.slash("/undo both").await;
    assert!(chat.notices().contains("Cannot restore dir/f"));
    assert_eq!(read(&project, "dir/f"), "outside");
}

#[tokio::test]
async fn what_cannot_be_restored_is_listed_and_left() {
    let project = Project::plain();
    project.write("big", "x".repeat(200)).write(".gitignore", ".env").write(".env", "KEY");
    let mut chat = Chat::limited(&project, Limits { file_bytes: 100, ..Limits::default() });
    let actions = [shell("rm .env; cp big huge"), write("big", "small"), write("../home/out", "x")];
    chat.turn("go", actions).await;
    assert_eq!(results(&chat)[1..], ["undoable: false"; 2]);
    chat.slash("/undo both").await;
    insta::assert_snapshot!(chat.notices(), @r#"
    ↶ Rewound to before "go"
    Cannot restore .env: no copy is kept of what git ignores.
    Cannot restore big: no copy is kept, as it was too large, unreadable or too long ago.
    Cannot restore huge: it is too large or unreadable, so this could not be taken back.
    "#);
    assert_eq!(read(&project, "big"), "small");
}

#[tokio::test]
async fn without_a_snapshot_undo_says_so_and_restores_nothing_older() {
    let project = Project::plain();
    let mut chat = Chat::limited(&project, Limits { tree_files: 3, ..Limits::default() });
    chat.turn("one", [shell("echo 1 > a")]).await;
    project.write("b", "").write("c", "").write("d", "");
    chat.turn("two", [shell("echo 2 > a")]).await;
    insta::assert_snapshot!(chat.notices(), @"Undo is unavailable for this turn: the workspace has over 3 files; add the generated ones to .gitignore.");
    chat.turn("three", [write("b", "3")]).await;

    chat.slash("/undo both").await;
    assert_eq!(read(&project, "a b"), "2 ");
    chat.slash("/undo both").await;
    assert!(chat.notices().contains("Undo is unavailable"));
    assert_eq!(read(&project, "a"), "2");
}

#[tokio::test]
async fn a_store_that_cannot_be_written_does_not_stop_the_turn() {
    let project = Project::plain();
    project.write("a", "old").write_home(".neo/snapshots", "a file where the folder belongs");
    let mut chat = Chat::new(&project);
    chat.turn("go", [write("a", "new")]).await;
    assert_eq!(results(&chat), ["undoable: false"]);
    assert!(chat.notices().starts_with("Undo is unavailable for this turn: a could not be copied"));
}

#[tokio::test]
async fn an_undo_that_cannot_be_saved_changes_nothing_and_can_be_tried_again() {
    let project = Project::plain();
    project.write("a", "old").write_home(".neo/sessions", "a file where the folder belongs");
    let mut chat = Chat::new(&project);
    chat.turn("go", [write("a", "new")]).await;
    assert!(matches!(chat.slash("/undo both").await, Response::Error(_)));
    assert_eq!(read(&project, "a"), "new");
    fs::remove_file(project.home.join(".neo/sessions")).unwrap();
    chat.slash("/undo both").await;
    assert_eq!(read(&project, "a"), "old");
}

#[tokio::test]
async fn the_home_folder_gets_no_snapshot() {
    let mut project = Project::plain();
    project.root = project.home.clone();
    let mut chat = Chat::new(&project);
    chat.turn("go", [write("a", "1"), shell("touch b")]).await;
    assert_eq!(
        chat.notices(),
        "Undo is unavailable for this turn: the home folder is not a project."
    );
    assert!(!project.home.join(".neo/snapshots").exists());
}

#[tokio::test]
async fn disk_use_is_capped_and_the_latest_turn_stays_undoable() {
    let mut project = Project::plain();
    let limits = Limits { total_bytes: 400_000, ..Limits::default() };
    project.write("other", "x".repeat(300_000));
    Chat::limited(&project, limits).turn("elsewhere", [shell("true")]).await;
    project.root = project.root.join("second");
    project.write("a", "0");
    for turn in 1..=20 {
        project.write(&format!("old{turn}"), format!("{turn}th"));
    }

    let mut chat = Chat::limited(&project, limits);
    for turn in 1..=20 {
        chat.turn("grow", [shell(&format!("printf %40000d {turn} > a; rm -f old{turn}"))]).await;
        chat.slash("/undo both").await;
        assert_eq!(read(&project, &format!("old{turn} a")), format!("{turn}th {}", turn - 1));
        chat.slash("/redo").await;
        let kept = tree(&project.home.join(".neo/snapshots"));
        assert!(kept.values().map(|(_, content)| content.len()).sum::<usize>() < 401_000);
    }
    chat.slash("/undo both").await;
    assert_eq!(read(&project, "a"), "19");
    let Response::Menu(menu) = chat.slash("/rewind").await else { panic!() };
    chat.slash(&menu.choices.last().unwrap().command).await;
    assert!(chat.notices().contains("Cannot restore a: no copy is kept"));
    assert_eq!(read(&project, "a"), "19");
}

#[tokio::test]
async fn the_model_is_told_when_files_and_conversation_part() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    chat.turn("one", [write("a", "1")]).await;
    assert_eq!(chat.slash("/undo files").await, Response::Text(String::new()));
    chat.turn("two", [write("b", "2")]).await;
    chat.slash("/undo chat").await;
    assert_eq!(read(&project, "a b"), "- 2");
    chat.close().await;
    insta::assert_snapshot!(Chat::resume(&project).next_request().await.join("\n"), @"
    user: one
    neo: [Ok]
    neo: Done.
    note: The user undid the recent changes to a. Read a file again before you rely on it.
    note: The user took back some turns, but their changes remain in b. Read a file again before you rely on it.
    user: next
    ");
}

#[tokio::test]
async fn the_menu_shows_consequences_and_spend_outlives_a_rewind() {
    let project = Project::plain();
    let mut chat = Chat::new(&project);
    chat.turn("Fix the cart", [write("cart.rs", "a\nb\n"), write("tax.rs", "t\n")]).await;
    chat.turn("Now refunds", [write("cart.rs", "a\nc\n")]).await;
    chat.turn("Thanks", [say("Welcome.")]).await;
    let Response::Menu(menu) = chat.slash("/rewind").await else { panic!() };
    let rows = menu
        .choices
        .iter()
        .map(|it| format!("{} | {} | {}", &it.label[6..], it.detail, it.summary));
    insta::assert_snapshot!(rows.collect::<Vec<_>>().join("\n"), @"
    Thanks |  | Drops 1 turn. Effects outside the project stay.
    Now refunds | 1 file +1 -1 | Restores cart.rs and drops 2 turns. Effects outside the project stay.
    Fix the cart | 2 files +3 -0 | Restores cart.rs, tax.rs and drops 3 turns. Effects outside the project stay.
    ");

    let Response::Diffs(latest) = chat.slash("/diff").await else { panic!() };
    assert_eq!(latest[0].hunks, "@@ -1,2 +1,2 @@\n a\n-b\n+c\n");
    let all = chat.slash("/diff all").await;
    assert!(matches!(&all, Response::Diffs(diffs) if diffs.len() == 2));
    assert_eq!(chat.slash(&menu.choices[2].shortcuts[2].command).await, all);

    chat.slash(&menu.choices[2].command).await;
    assert_eq!(read(&project, "cart.rs tax.rs"), "- -");
    chat.close().await;
    let resumed = sessions(&project).open(&crate::harness::only_id(&project)).unwrap();
    assert_eq!(
        (resumed.conversation.messages().len(), resumed.conversation.spend().requests),
        (0, 6)
    );
}

#[tokio::test]
async fn any_run_of_undos_and_redos_lands_on_a_state_that_was() {
    for mut seed in 1..=6u64 {
        let mut random = |below: u64| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) % below
        };
        let project = Project::plain();
        let mut chat = Chat::new(&project);
        let (mut past, mut undone) = (Vec::new(), Vec::new());
        for step in 0..30 {
            let now = tree(&project.root);
            let (from, to, line) = match random(4) {
                0 if !past.is_empty() => (&mut past, &mut undone, "/undo both"),
                1 if !undone.is_empty() => (&mut undone, &mut past, "/redo"),
                _ => {
                    let name = random(3);
                    let line = match random(4) {
                        0 => format!("rm -rf {name}"),
                        1 => format!("rm -rf {name}; echo {step} > {name}"),
                        2 => format!("rm -rf {name}; ln -s {step}x {name}"),
                        _ => format!(
                            "test -d {name} || rm -f {name}; mkdir -p {name}; echo {step} > {name}/{}",
                            random(2)
                        ),
                    };
                    chat.turn("change", [shell(&line)]).await;
                    past.push(now);
                    undone.clear();
                    continue;
                }
            };
            chat.slash(line).await;
            assert_eq!(tree(&project.root), from.pop().unwrap(), "{}", chat.notices());
            to.push(now);
        }
    }
}

#[tokio::test]
async fn a_project_with_too_many_bytes_gets_no_snapshot() {
    let project = Project::plain();
    project.write("a", vec![b'x'; 600_000]).write("b", vec![b'y'; 600_000]);
    let mut chat = Chat::limited(&project, Limits { tree_bytes: 1 << 20, ..Limits::default() });
    chat.turn("go", [shell("rm a")]).await;
    insta::assert_snapshot!(chat.notices(), @"Undo is unavailable for this turn: the workspace holds over 1 MiB; add what is generated to .gitignore.");
}
