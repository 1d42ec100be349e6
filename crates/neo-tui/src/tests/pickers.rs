use futures_util::FutureExt;
use neo_core::{Choice, Level, Menu, Shortcut};
use neo_testkit::terminal::poll;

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

/// Waits for the threads that list the files.
fn until_shown(chat: &mut Chat, texts: &[&str]) {
    let shown = poll(|| {
        chat.app.completion.changed().now_or_never();
        let screen = chat.draw().emulator.screen();
        texts.iter().all(|text| screen.contains(text)).then_some(())
    });
    assert!(shown.is_some(), "no {texts:?} in:\n{}", chat.emulator.screen());
}

#[test]
fn the_menus() {
    let pictures = pictures(|chat| {
        chat.write("/re").picture("› /re\n").press([DOWN, TAB]).picture("› /review");
        chat.press([Key::Ctrl('u')]).write("/mod\r").respond(models("high"));
        chat.write("opus").picture("Model").press([ESC]);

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
        chat.write("cart").picture("Sessions").press([ESC, ESC, ESC]);
        assert_eq!(chat.sent(), [slash("model", ""), slash("rewind", "")]);
        chat.respond(rewind()).press([DOWN]).picture("Rewind to");
        chat.write("p").respond(Response::Diffs(vec![cart_diff()])).picture("src/cart.rs");
        chat.write("qf")
            .hear(Event::Notice {
                level: Level::Info,
                text: "↶ Rewound to before \"Now do the same\"".into(),
            })
            .respond(Response::Draft("Now do the same".into()))
            .picture("Neo 1.0.0");
        assert_eq!(chat.sent(), [slash("rewind", "p"), slash("rewind", "f")]);

        let context = "Context  62k of 200k (31%) · compacts at 70%\n\
            ████████████░░░░░░░░░░░░░░░░│░░░░░░░░░░░\n  \
            tool results 41k · conversation 12k · tools 5k · instructions 4k\n  \
            largest: cargo test 18k · src/cart.rs 6k · /compact frees about 40k";
        chat.press([Key::Ctrl('u')]).write("/context\r").respond(Response::Text(context.into()));
        chat.write("/nope\r")
            .respond(Response::Error("there is no /nope".into()))
            .picture("› /context");
    });
    assert_snapshot!("menus", pictures);
}

#[test]
fn a_tab_keeps_the_filter_and_the_selection() {
    let mut chat = Chat::new();
    chat.respond(models("high")).write("opus").press([DOWN, Key::Bare(Named::Left)]);
    chat.respond(models("medium")).shows("[medium]").lacks("haiku").write("\r");
    assert_eq!(
        chat.sent(),
        [slash("model", "--effort medium"), slash("model", "claude-opus-4-8 medium")]
    );
}

#[test]
fn text_that_matches_nothing_can_be_chosen() {
    let mut chat = Chat::new();
    assert_eq!(chat.respond(models("high")).write("qwen3\r").sent(), [slash("model", "qwen3")]);
}

#[test]
fn commands_rank_by_match_and_then_by_use() {
    let mut chat = Chat::new();
    chat.write("/review\r/re\r/until\r").shows("› /until <command>");
    assert_eq!(chat.sent(), [slash("review", ""), slash("review", "")]);
}

#[test]
fn only_what_looks_like_a_command_is_one() {
    let mut chat = Chat::new();
    let hidden = format!("!rm -r src{}", "\nmore".repeat(9));
    for text in ["/etc/hosts is wrong", "/* a comment */", " !important", &hidden] {
        assert_eq!(chat.paste(text).write("\r").sent(), [prompt(text.trim())]);
    }
}

#[test]
fn a_slow_command_shows_and_can_be_stopped() {
    let mut chat = Chat::new();
    chat.write("/compact\r").hear(Event::Compacting).lacks("Compacting").wait(200);
    assert_eq!(
        chat.shows("Compacting").press([ESC]).sent(),
        [slash("compact", ""), Command::Cancel]
    );
}

#[test]
fn files_rank_by_name_and_by_change_and_honour_ignore_files() {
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
        chat.write("Compare with @cart");
        until_shown(&mut chat, &["modified", "src/cart.rs", "notes.md", "scatter_t.rs"]);
        pictures.append(&mut chat.picture("Compare").pictures);
        chat.write("\r@notes\ra@b\r");
        assert_eq!(chat.sent(), [prompt("Compare with @\"src/Cart view.rs\" @cart/notes.md a@b")]);
    }
    assert_snapshot!(pictures.join("\n"));
}

#[test]
fn a_table_in_an_answer_wraps_within_its_last_column() {
    let table = "read_file  Read a text file, or view an image.\ngrep       Search.";
    Chat::sized(40, 24)
        .respond(Response::Text(table.into()))
        .shows("read_file  Read a text file, or view an\n           image.\ngrep       Search.");
}

#[test]
fn an_ignore_file_above_the_project_hides_nothing() {
    let mut chat = Chat::new();
    chat.project.write("../.gitignore", "*\n").write("cart.rs", "");
    until_shown(chat.write("@cart"), &["› cart.rs"]);
}

#[test]
fn enter_sends_a_name_that_no_file_has() {
    let mut chat = Chat::new();
    until_shown(chat.write("thank @ada"), &["no file matches"]);
    assert_eq!(chat.write("\r").sent(), [prompt("thank @ada")]);
}
