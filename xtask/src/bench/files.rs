//! Large files and large trees.

use std::path::Path;
use std::time::Duration;

use anyhow::ensure;
use neo_testkit::{call, say};
use serde_json::json;

use super::chat::Chat;
use super::stage::{Stage, median, median_of, model, reply, time};
use super::table::Column;

/// Real code, with its quotes and line ends, to fill files and results with.
pub(super) const CODE: &str = include_str!("stage.rs");

pub(super) fn search(
    stage: &mut Stage,
    tree: &Path,
    [ours, theirs]: &mut [Column; 2],
) -> anyhow::Result<()> {
    stage.project.root = tree.canonicalize()?;
    let rg = |args: &[&str]| {
        let mut command = stage.project.command("rg");
        command.args(["--hidden", "--no-require-git", "--glob=!.git"]).args(args).arg(".");
        command
    };
    let files = rg(&["--files"]).output()?.stdout.split(|&byte| byte == b'\n').count() - 1;
    ours.count("Files in the tree", files);
    let patterns = [
        ("`grep` for a rare word", "Schwarzschild"),
        ("`grep` for a regular expression", r"impl<\w+> Drop for \w+Guard"),
        ("`grep` for a common word", "return"),
    ];
    let greps = patterns.map(|(label, pattern)| (label, "grep", pattern, vec!["-n", pattern]));
    let glob = ("`glob`", "glob", "**/*.toml", vec!["--files", "--glob=**/*.toml"]);
    for (label, tool, pattern, args) in greps.into_iter().chain([glob]) {
        let search = |_| call(tool, json!({ "pattern": pattern, "path": "." }));
        let (step, result) = stage.step(&["--mode=readonly"], search)?;
        let is_found = rg(&args).output()?.status.success();
        ensure!(is_found != result.starts_with("[No "), "Neo and rg disagree: {result:.200}");
        ours.time(label, step);
        theirs.time(label, median_of(7, || time(&mut rg(&args), ""))?);
    }
    Ok(())
}

pub(super) fn large_files(stage: &Stage, scale: usize, column: &mut Column) -> anyhow::Result<()> {
    let filler = CODE.repeat(scale * 1_000_000 / CODE.len());
    let marks: String =
        (0..14).map(|number| format!("    let mark_{number} = \"old\";\n")).collect();
    stage.project.write("large.rs", format!("{filler}{marks}"));

    let last_page = json!({ "path": "large.rs", "offset": filler.lines().count() - 100 });
    let (step, result) = stage.step(&[], |_| call("read_file", last_page.clone()))?;
    ensure!(result.contains("mark_13"), "{result:.200}");
    column.time("Read the end of a 1 MB file", step);

    for (label, first, quoted) in
        [("Edit it", 0, "\"old\""), ("Edit it by a loose match", 7, "“old”")]
    {
        let (step, result) = stage.step(&[], |number| {
            let start = format!("let mark_{} = ", first + number);
            let (old, new) = (format!("{start}{quoted};"), format!("{start}1;"));
            call("edit_file", json!({ "path": "large.rs", "old_string": old, "new_string": new }))
        })?;
        let edited = stage.project.read("large.rs").unwrap_or_default();
        ensure!(edited.contains(&format!("mark_{} = 1;", first + 6)), "{result:.200}");
        column.time(label, step);
    }
    Ok(())
}

pub(super) fn undo(stage: &Stage, scale: usize, column: &mut Column) -> anyhow::Result<()> {
    fill(stage, 5_000 * scale, &CODE[..2_000]);
    // Files only just written are read again, whatever their timestamps say.
    std::thread::sleep(Duration::from_secs(2));
    let turn = || stage.run(&["--save"], vec![reply([stage.agent.shell("date +%N > changed")])]);
    column.time("First saved turn that writes, in a tree of 5,000 files", turn()?.total());
    column.time("A later one", median_of(5, || Ok(turn()?.total()))?);
    column.time("Its start, up to the first request", stage.start_up(&["--save"])?);
    let undo = || turn().and_then(|_| time(&mut stage.offline(&["undo", "--yes"]), "changed"));
    column.time("`neo undo`", median_of(3, undo)?);
    Ok(())
}

pub(super) fn picker(stage: &Stage, scale: usize, column: &mut Column) -> anyhow::Result<()> {
    fill(stage, 20_000 * scale, "");
    let server = model(|_| reply([say("Unused.")]));
    let mut chat = Chat::open(stage, &server, &[])?;
    column.time("Open the `@` picker on 20,000 paths", chat.time(" @file_19999", "file_19999.rs")?);
    chat.rest(Duration::from_secs(2));
    let queries = (11_111..11_118).map(|number| {
        chat.time(&format!("\x7f\x7f\x7f\x7f\x7f{number}"), &format!("/file_{number}.rs"))?;
        let other = number + 8_000;
        chat.press("\x7f\x7f\x7f\x7f\x7f").time(&other.to_string(), &format!("/file_{other}.rs"))
    });
    column.time("Filter them", median(queries.collect::<Result<_, _>>()?));
    Ok(())
}

fn fill(stage: &Stage, files: usize, content: &str) {
    for number in 0..files {
        let path = format!("src/part_{}/module_{}/file_{number}.rs", number / 1000, number / 20);
        stage.project.write(&path, content.replacen("//", &format!("// {number}"), 1));
    }
}
