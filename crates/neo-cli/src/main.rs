//! The `neo` binary.

use std::process::ExitCode;

fn main() -> ExitCode {
    neo_sandbox::conceal_environment();
    ExitCode::from(neo_cli::dispatch(neo_cli::Host::of_this_process()))
}
