//! The README's picture: the real binary in a chat, fixing a real project. Only the model is scripted.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use neo_testkit::terminal::Terminal;
use neo_testkit::{Action, MockServer, Project, call, say};
use serde_json::json;

use crate::svg;

const PICTURE: &str = "docs/screenshot.svg";
const COLUMNS: u16 = 84;
const ROWS: u16 = 60;
const TASK: &str = "Carts are a cent short at checkout. Find out why and fix it.";

const MANIFEST: &str = "[package]\nname = 'shop'\nedition = '2024'\n[lib]\ndoctest = false\n";
const CART: &str = "\
mod tax;

pub fn total(prices: &[u64]) -> u64 {
    let subtotal = prices.iter().sum();
    subtotal + tax::on(subtotal)
}

#[test]
fn tax_is_rounded() {
    assert_eq!(total(&[1999, 500]), 2699);
}
";
const TAX: &str = "\
const RATE: f64 = 0.08;

pub fn on(cents: u64) -> u64 {
    (cents as f64 * RATE) as u64
}
";

fn script() -> [Vec<Action>; 3] {
    let read = |path| call("read_file", json!({ "path": path }));
    let (old, new) = ("RATE) as u64", "RATE).round() as u64");
    let edit = json!({ "path": "src/tax.rs", "old_string": old, "new_string": new });
    let answer = "The cast in `tax::on` cut 199.92 cents down to 199. It now **rounds**.";
    [
        vec![
            say("I'll look at how the total is worked out."),
            read("src/lib.rs"),
            read("src/tax.rs"),
        ],
        vec![call("edit_file", edit), call("bash", json!({ "command": "cargo test" }))],
        vec![say(answer)],
    ]
}

pub(crate) fn write(root: &Path, neo: &Path) -> anyhow::Result<()> {
    let neo = root.join(neo);
    ensure!(neo.is_file(), "there is no {}; run `cargo build --release` first", neo.display());
    let project = Project::repository();
    project.write("Cargo.toml", MANIFEST).write("src/lib.rs", CART).write("src/tax.rs", TAX);
    project.write(".gitignore", "target\nCargo.lock\n").commit("Open the shop");

    // rustup's stand-in for cargo finds no toolchain in the empty home folder.
    let toolchain = Path::new(env!("CARGO")).parent().context("cargo has no folder")?;
    let server = MockServer::new(script());
    let mut chat = project.command(neo);
    chat.arg("--mode=auto").env("PATH", format!("{}:/usr/bin:/bin", toolchain.display()));
    chat.env("HOME", project.root.parent().context("the project has no parent folder")?);
    let mut terminal = Terminal::spawn(chat.envs(server.environment()), COLUMNS, ROWS);
    terminal.wait_for("% context").paste(TASK).wait_for(TASK).press("\r");
    terminal.wait_for("passed after the last edit");

    let mut parser = vt100::Parser::new(ROWS.try_into()?, COLUMNS.try_into()?, 0);
    parser.process(terminal.emulator().received().as_bytes());
    let picture = svg::of(parser.screen(), "Neo fixes a failing test, on a scripted model");
    fs::write(root.join(PICTURE), picture).with_context(|| format!("cannot write {PICTURE}"))
}
