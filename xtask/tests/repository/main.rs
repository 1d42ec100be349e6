//! The installer, the release scripts and the crates' packaging.

#![allow(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod installer;
mod packages;
mod release;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A path in this repository.
fn ours(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// The exit code, and stdout followed by stderr.
fn finish(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let (code, text) = finish(command);
    assert_eq!(code, 0, "{text}");
    text
}

fn write_program(path: &Path, shell_lines: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{shell_lines}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}
