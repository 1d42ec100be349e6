use neo_core::{Choice, Menu, Shortcut};

use super::*;

fn choice(label: &str, detail: &str, command: &str) -> Choice {
    Choice {
        label: label.into(),
        detail: detail.into(),
        command: command.into(),
        ..Choice::default()
    }
}

fn tabs(names: &[&str], current: &str, command: &str) -> Vec<Choice> {
    let tab = |name: &&str| Choice {
        current: *name == current,
        ..choice(name, "", &format!("{command} {name}"))
    };
    names.iter().map(tab).collect()
}

fn models(effort: &str) -> Response {
    let model = |id: &str| Choice {
        current: id == "claude-opus-5",
        ..choice(id, "200k · $5 in, $25 out per million", &format!("/model {id} {effort}"))
    };
    Response::Menu(Menu {
        title: "Model".into(),
        choices: ["claude-haiku-4-5", "claude-opus-5", "claude-opus-4-8"].map(model).into(),
        tabs: tabs(&["low", "medium", "high"], effort, "/model --effort"),
        custom: Some("/model".into()),
        action: "use in this session".into(),
        tabs_label: "effort".into(),
    })
}

fn rewind() -> Response {
    let shortcut = |(key, label): (char, &str)| Shortcut {
        key,
        label: label.into(),
        command: format!("/rewind {key}"),
    };
    let turn = |(label, detail)| Choice {
        summary: "Restores src/refund.rs and drops 1 turn. Effects outside the project stay."
            .into(),
        shortcuts: [('f', "files only"), ('c', "chat only"), ('p', "preview")].map(shortcut).into(),
        ..choice(label, detail, "/rewind both")
    };
    let turns = [
        ("12m   Fix the failing cart test", "2 files +14 -3"),
        ("4m    Now do the same for refunds", "1 file +6 -2"),
    ];
    Response::Menu(Menu {
        title: "Rewind to before".into(),
        action: "files and chat".into(),
        choices: turns.map(turn).into(),
        ..Menu::default()
    })
}

/// Waits for the thread that searches the files.
async fn until_shown(chat: &mut Chat, text: &str) {
    while !chat.emulator.screen().contains(text) {
        let changed = tokio::time::timeout(Duration::from_secs(30), chat.app.completion.changed());
        changed.await.unwrap_or_else(|_| panic!("no {text:?} in:\n{}", chat.emulator.screen()));
        chat.draw();
    }
}

#[tokio::test(start_paused = true)]
async fn the_menus() {
    assert_pictures!("menus", async |chat: &mut Chat| {
        chat.write("/re").await.picture("› /re\n").press([DOWN, TAB]).await.picture("› /review");
        chat.press([Key::Ctrl('u')]).await.write("/mod\r").await.respond(models("high"));
        chat.write("opus").await.picture("Model").press([ESC]).await;

        let session = |n| Choice {
            summary: "last reply: The total now rounds once, after tax.".into(),
            ..choice(&format!("{n}d   Why is the cart page slow?"), "2 turns", "/sessions id")
        };
        let tabs = tabs(&["this folder", "all"], "this folder", "/sessions");
        let choices = (1..=11).map(session).collect();
        chat.respond(Response::Menu(Menu {
            title: "Sessions".into(),
            choices,
            tabs,
            action: "resume".into(),
            ..Menu::default()
        }));
        chat.write("cart").await.picture("Sessions").press([ESC, ESC, ESC]).await;
        assert_eq!(chat.sent(), [slash("model", ""), slash("rewind", "")]);
        chat.respond(rewind()).press([DOWN]).await.picture("Rewind to");
        chat.write("p").await.respond(Response::Diffs(vec![cart_diff()])).picture("src/cart.rs");
        chat.write("qf")
            .await
            .respond(Response::Draft("Now do the same".into()))
            .picture("Neo 1.0.0");
        assert_eq!(chat.sent(), [slash("rewind", "p"), slash("rewind", "f")]);

        let context = "Context  62k of 200k (31%) · compacts at 70%\n████████████░░░░░░░░░░░░░░░░│░░░░░░░░░░░\n  tool results 41k";
        chat.press([Key::Ctrl('u')])
            .await
            .write("/context\r")
            .await
            .respond(Response::Text(context.into()));
        chat.write("/nope\r")
            .await
            .respond(Response::Error("there is no /nope".into()))
            .picture("› /context");
    });
}

#[tokio::test(start_paused = true)]
async fn a_tab_keeps_the_filter_and_the_selection() {
    let mut chat = Chat::new();
    chat.respond(models("high")).write("opus").await.press([DOWN, Key::Bare(Named::Left)]).await;
    chat.respond(models("medium")).shows("[medium]").lacks("haiku").write("\r").await;
    assert_eq!(
        chat.sent(),
        [slash("model", "--effort medium"), slash("model", "claude-opus-4-8 medium")]
    );
}

#[tokio::test(start_paused = true)]
async fn text_that_matches_nothing_can_be_chosen() {
    let mut chat = Chat::new();
    assert_eq!(
        chat.respond(models("high")).write("qwen3\r").await.sent(),
        [slash("model", "qwen3")]
    );
}

#[tokio::test(start_paused = true)]
async fn commands_rank_by_match_and_then_by_use() {
    let mut chat = Chat::new();
    chat.write("/review\r/re\r/until\r").await.shows("› /until <command>");
    assert_eq!(chat.sent(), [slash("review", ""), slash("review", "")]);
}

#[tokio::test(start_paused = true)]
async fn only_what_looks_like_a_command_is_one() {
    let mut chat = Chat::new();
    let hidden = format!("!rm -r src{}", "\nmore".repeat(9));
    for text in ["/etc/hosts is wrong", "/* a comment */", " !important", &hidden] {
        assert_eq!(chat.paste(text).await.write("\r").await.sent(), [prompt(text.trim())]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_command_shows_and_can_be_stopped() {
    let mut chat = Chat::new();
    chat.write("/compact\r").await.hear(Event::Compacting).lacks("Compacting").wait(200).await;
    assert_eq!(
        chat.shows("Compacting").press([ESC]).await.sent(),
        [slash("compact", ""), Command::Cancel]
    );
}

#[tokio::test]
async fn files_rank_by_name_and_by_change_and_honour_ignore_files() {
    let project = Project::repository();
    for path in
        ["cart/notes.md", "src/cart.rs", "src/Cart view.rs", "src/scatter_t.rs", "build/cart.o"]
    {
        project.write(path, "old");
    }
    project.write(".gitignore", "build\n").git(["add", "."]);
    project.git(["commit", "-m", "Start"]);
    project.write("src/Cart view.rs", "changed");
    let project = Arc::new(project);
    let mut pictures = Vec::new();
    for width in [80, 40] {
        let mut chat = Chat::with(project.clone(), width, 24, |_| {});
        chat.write("Compare with @cart").await;
        until_shown(&mut chat, "modified").await;
        pictures.append(&mut chat.picture("Compare").pictures);
        chat.write("\r@notes\ra@b\r").await;
        assert_eq!(chat.sent(), [prompt("Compare with @\"src/Cart view.rs\" @cart/notes.md a@b")]);
    }
    insta::assert_snapshot!(pictures.join("\n"));
}

#[tokio::test(start_paused = true)]
async fn a_table_in_an_answer_wraps_within_its_last_column() {
    let table = "read_file  Read a text file, or view an image.\ngrep       Search.";
    Chat::sized(40, 24)
        .respond(Response::Text(table.into()))
        .shows("read_file  Read a text file, or view an\n           image.\ngrep       Search.");
}
