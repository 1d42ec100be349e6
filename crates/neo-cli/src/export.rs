//! `neo defaults`: writing the built-in definitions out for editing.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use clap::ValueEnum;
use neo_core::text::count;
use neo_workspace::{Defaults, private};

use crate::dispatch::Invocation;

#[derive(clap::Subcommand)]
pub(crate) enum DefaultsCommand {
    /// Copy built-in definitions to ~/.neo for editing; a file that exists is left alone
    Export {
        /// Which ones, separated by commas [default: all]
        #[arg(long, value_name = "LIST", value_delimiter = ',', num_args = 1.., ignore_case = true)]
        modules: Vec<Module>,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Module {
    Agents,
    Skills,
    Phases,
    Bundles,
    #[value(alias = "team-templates")]
    Templates,
    Prompts,
    Hooks,
}

impl Module {
    /// Its files and folders under `defaults/`.
    fn paths(self) -> &'static [&'static str] {
        match self {
            Self::Agents => &["agents"],
            Self::Skills => &["skills"],
            Self::Phases => &["phases"],
            Self::Bundles => &["bundles"],
            Self::Templates => &["team-templates"],
            Self::Prompts => &["prompts", "tools", "memory", "team"],
            // What Neo does by itself is code, and only what it then tells the model can be edited.
            Self::Hooks => {
                &["prompts/unfinished.md", "prompts/ci-failed.md", "prompts/bundle.md", "team"]
            }
        }
    }
}

pub(crate) fn run(command: DefaultsCommand, invocation: &mut Invocation) -> anyhow::Result<()> {
    let DefaultsCommand::Export { modules } = command;
    let places = invocation.places()?;
    let modules = if modules.is_empty() { Module::value_variants() } else { &modules };
    let is_wanted = |file: &Path| {
        modules.iter().flat_map(|module| module.paths()).any(|path| file.starts_with(path))
    };
    // The files come first, so that a reader who closes the pipe cannot cut the export short.
    let (mut lines, mut written) = (Vec::new(), 0);
    for (file, contents) in
        Defaults::built_in_files().into_iter().filter(|(file, _)| is_wanted(file))
    {
        let path = places.neo_home.join(file);
        let shown = places.show(&path);
        let is_new = create(&path, contents).with_context(|| format!("cannot write {shown}"))?;
        lines.push(format!("{} {shown}", if is_new { "wrote" } else { "kept " }));
        written += usize::from(is_new);
    }
    let (written, kept) = (count(written, "file", "files"), lines.len() - written);
    lines.push(format!(
        "Wrote {written} and kept {kept}. A copy outlasts upgrades, so delete those that you do not edit."
    ));
    Ok(invocation.stdout.line(lines.join("\n"))?)
}

/// Writes a file unless one has its name, in any letter case, and says whether it did.
fn create(path: &Path, contents: &[u8]) -> io::Result<bool> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    private::create_dir(folder)?;
    if folder.read_dir()?.flatten().any(|entry| entry.file_name().eq_ignore_ascii_case(name)) {
        return Ok(false);
    }
    File::create_new(path)?.write_all(contents).map(|()| true)
}
