//! Stamps the version from git, and prepares the default config and the binary's layout for a
//! light start.

use std::error::Error;
use std::fs;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=startup.ld");
    // A stamp in debug builds would have every commit rebuild the binary and all its tests.
    let is_release = variable("PROFILE") == "release";
    let version = given_version().or_else(|| is_release.then(version_from_git).flatten());
    println!("cargo::rustc-env=NEO_VERSION={}", version.as_deref().unwrap_or("dev"));
    if is_release {
        tune_linker();
    }
    // JSON is far quicker to parse than YAML.
    // Called `neo.yaml`, the link would be this folder's config.
    println!("cargo::rerun-if-changed=defaults.yaml");
    let config: serde_json::Value = serde_yaml::from_str(&fs::read_to_string("defaults.yaml")?)?;
    Ok(fs::write(variable("OUT_DIR") + "/neo.json", config.to_string())?)
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

/// Only with rustc's own linker, as some others do not read linker scripts.
fn tune_linker() {
    let is_own_linker = variable("RUSTC_LINKER").is_empty()
        && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if !is_own_linker || variable("TARGET") != "x86_64-unknown-linux-gnu" {
        return;
    }
    println!("cargo::rustc-link-arg-bins=-T{}/startup.ld", variable("CARGO_MANIFEST_DIR"));
    // Loading the unwinder as a library of its own would be a thirtieth of a short run.
    println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive");
    // Packing spares every start a megabyte of relocations, but an older loader cannot unpack them.
    if glibc_minor_version().is_some_and(|minor| minor >= 36) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_minor_version() -> Option<u32> {
    let version = output("getconf", &["GNU_LIBC_VERSION"])?;
    version.strip_prefix("glibc 2.")?.split('.').next()?.parse().ok()
}

/// For sources that came without their tags, such as a tarball or cargo's own checkout.
fn given_version() -> Option<String> {
    println!("cargo::rerun-if-env-changed=NEO_BUILD_VERSION");
    Some(variable("NEO_BUILD_VERSION")).filter(|version| !version.is_empty())
}

fn version_from_git() -> Option<String> {
    // A copy that was unpacked inside someone else's repository must not take its version.
    git(&["ls-files", "--error-unmatch", "build.rs"])?;
    println!("cargo::rerun-if-changed=src");
    for moved_by_commits_and_tags in ["logs/HEAD", "refs/tags"] {
        let path = git(&["rev-parse", "--git-path", moved_by_commits_and_tags]);
        if let Some(path) = path.filter(|path| std::path::Path::new(path).exists()) {
            println!("cargo::rerun-if-changed={path}");
        }
    }
    git(&["describe", "--tags", "--always", "--dirty"])
}

fn git(args: &[&str]) -> Option<String> {
    output("git", args)
}

fn output(program: &str, args: &[&str]) -> Option<String> {
    let output = Command::new(program).args(args).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
