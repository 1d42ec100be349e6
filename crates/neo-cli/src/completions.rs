//! `neo completions`: tab completion for the user's shell.

use std::io;

use clap::builder::PossibleValuesParser;
use clap_complete::Shell;
use neo_core::Effort;
use neo_permissions::Mode;

use crate::{Output, args};

pub(crate) fn print(shell: Shell, stdout: &mut Output) -> io::Result<()> {
    // These two parse themselves, in any letter case, so clap does not know their values.
    let modes = PossibleValuesParser::new(Mode::ALL.map(Mode::name));
    let efforts = PossibleValuesParser::new(Effort::ALL.map(Effort::name));
    let mut command = args::command()
        .mut_arg("mode", |arg| arg.value_parser(modes))
        .mut_arg("effort", |arg| arg.value_parser(efforts));
    // The generator panics if a write fails, as one to a closed pipe would.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "neo", &mut script);
    stdout.writer.write_all(&script)?;
    stdout.writer.flush()
}
