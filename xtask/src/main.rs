//! Development tasks: `cargo xtask <task>`.

mod docs;
mod layout;
mod links;
mod reference;

use std::path::Path;

use anyhow::Context;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Write the reference pages under docs/developer from the code and defaults/
    Docs {
        /// Write nothing, and fail if a page is stale or a link is broken
        #[arg(long)]
        check: bool,
    },
    /// Rewrite the list of start-up functions that the linker keeps together; needs valgrind
    Layout,
}

fn main() -> anyhow::Result<()> {
    let root =
        Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask has no parent folder")?;
    match Task::parse() {
        Task::Docs { check: false } => docs::write(root),
        Task::Docs { check: true } => docs::check(root),
        Task::Layout => layout::write(root),
    }
}
