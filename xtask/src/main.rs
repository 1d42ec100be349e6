//! Development tasks: `cargo xtask <task>`.

mod bench;
mod config_schema;
mod docs;
mod examples;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod layout;
mod links;
mod man;
mod markdown;
mod reference;
mod screenshot;
mod shapes;
mod svg;

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time the release binary on a scripted model; needs Linux and ripgrep
    Bench(bench::Options),
    /// Write the reference pages, the man page and the config schema from the code and defaults/
    Docs {
        /// Write nothing, and fail if a page is stale or a link is broken
        #[arg(long)]
        check: bool,
    },
    /// Rewrite the list of start-up functions that the linker keeps together
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    Layout,
    /// Redraw the README's picture from a chat with a scripted model
    Screenshot {
        /// The binary to run
        #[arg(default_value = "target/release/neo")]
        neo: PathBuf,
    },
}

fn main() -> anyhow::Result<()> {
    let root =
        Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask has no parent folder")?;
    match Task::parse() {
        Task::Bench(options) => bench::run(root, options),
        Task::Docs { check: false } => docs::write(root),
        Task::Docs { check: true } => docs::check(root),
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        Task::Layout => layout::write(root),
        Task::Screenshot { neo } => screenshot::write(root, &neo),
    }
}
