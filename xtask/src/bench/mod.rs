//! `cargo xtask bench`: Neo's binary on a scripted model, beside its peers and on large inputs.
//!
//! `docs/performance.md` has the method and the figures.

#![allow(clippy::print_stdout, clippy::print_stderr, reason = "this task's job is to print")]

mod agent;
mod chat;
mod duel;
mod extensions;
mod files;
mod logs;
mod process;
mod sessions;
mod stage;
mod table;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};

use agent::Agent;
use stage::Stage;
use table::{Column, Table};

/// A guard against growth. The aim is 16 MB, and `docs/performance.md` says what stands in its way.
const MAX_BINARY_BYTES: u64 = 21_000_000;

/// A scene that Neo plays alone, with its input's size multiplied by the number.
type Solo = fn(&Stage, usize, &mut Column) -> anyhow::Result<()>;

const SOLOS: [(&str, Solo); 11] = [
    ("files", files::large_files),
    ("logs", logs::digests),
    ("sessions", sessions::store),
    ("compaction", sessions::compaction),
    ("pager", sessions::pager),
    ("undo", files::undo),
    ("picker", files::picker),
    ("skills", extensions::skills),
    ("brain", extensions::brain),
    ("mcp", extensions::mcp),
    ("teams", extensions::teams),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Play only these scenes
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(scene_names()))]
    scenes: Vec<String>,
    /// Also time the other agents that are on PATH
    #[arg(long)]
    peers: bool,
    /// Time this binary, in place of a fresh release build
    #[arg(long, value_name = "FILE")]
    neo: Option<PathBuf>,
    /// The real tree to search [default: the sources in cargo's registry]
    #[arg(long, value_name = "FOLDER")]
    tree: Option<PathBuf>,
}

fn scene_names() -> impl Iterator<Item = &'static str> {
    duel::SCENES
        .map(|(name, _)| name)
        .into_iter()
        .chain(SOLOS.map(|(name, _)| name))
        .chain(["search"])
}

pub(crate) fn run(root: &Path, options: Options) -> anyhow::Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmark reads /proc, and so needs Linux");
    let mut agents = Agent::all()?;
    let mut neo = agents.remove(0);
    neo.program = match options.neo {
        Some(file) => file.canonicalize().context("cannot use --neo")?,
        None => build(root)?,
    };
    agents.retain(|peer| options.peers && is_installed(&peer.program));
    let is_wanted =
        |name: &str| options.scenes.is_empty() || options.scenes.iter().any(|scene| scene == name);

    let mut failures = Vec::new();
    let mut play =
        |scene: &str, agent: &Agent, act: &mut dyn FnMut(&mut Stage) -> anyhow::Result<()>| {
            if !is_wanted(scene) {
                return;
            }
            eprintln!("{scene}: {}", agent.name());
            if let Err(error) = act(&mut Stage::new(agent)) {
                eprintln!("  failed: {error:#}");
                failures.extend(std::ptr::eq(agent, &neo).then(|| scene.to_owned()));
            }
        };

    let players = Vec::from_iter([&neo].into_iter().chain(&agents));
    let mut columns = Vec::from_iter(players.iter().map(|agent| Column::new(agent.name())));
    for (name, scene) in duel::SCENES {
        for (agent, column) in players.iter().zip(&mut columns) {
            play(name, agent, &mut |stage| scene(stage, column));
        }
    }
    println!("{}", Table(&columns));

    let mut columns = ["As stated", "Ten times that"].map(Column::new);
    for (name, scene) in SOLOS {
        for (scale, column) in [1, 10].into_iter().zip(&mut columns) {
            play(name, &neo, &mut |stage| scene(stage, scale, column));
        }
    }
    println!("{}", Table(&columns));

    let registry = std::env::var_os("CARGO_HOME").map(|home| Path::new(&home).join("registry/src"));
    let tree = options.tree.or(registry);
    let mut columns = ["neo", "rg"].map(Column::new);
    play("search", &neo, &mut |stage| {
        files::search(stage, tree.as_ref().context("name a folder with --tree")?, &mut columns)
    });
    println!("{}", Table(&columns));

    let bytes = neo.program.metadata()?.len();
    println!("The binary is {:.1} MB.", bytes as f64 / 1e6);
    ensure!(bytes < MAX_BINARY_BYTES, "the binary must stay under {MAX_BINARY_BYTES} bytes");
    ensure!(failures.is_empty(), "Neo failed in: {}", failures.join(", "));
    Ok(())
}

fn build(root: &Path) -> anyhow::Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--package=neo-cli"]).current_dir(root);
    ensure!(cargo.status()?.success(), "the build failed");
    Ok(root.join("target/release/neo"))
}

fn is_installed(program: impl AsRef<Path>) -> bool {
    neo_workspace::find_program(program, &std::env::var_os("PATH").unwrap_or_default()).is_some()
}
