//! Ordinary tools, which must work with no configuration.

use std::env;
use std::path::Path;

use crate::rig::*;

#[test]
fn cargo_builds_and_tests() {
    at(NEWEST, |mut rig| {
        let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
        rig.set("PATH", format!("{toolchain}:{}", env::var("PATH").unwrap()));
        if rig.has("cargo --version") {
            let manifest = "[package]\nname = 'shop'\nedition = '2021'\n[lib]\ndoctest = false";
            rig.project.write("Cargo.toml", manifest).write("src/lib.rs", "#[test] fn works() {}");
            assert!(rig.ok("cargo build --offline && cargo test --offline").contains("1 passed"));
        }
    });
}

#[test]
fn python_makes_environments_and_processes() {
    at(ALL, |mut rig| {
        rig.set("PATH", "/usr/local/bin:/usr/bin:/bin");
        if rig.has("python3 -c 'import venv'") {
            let pool =
                "import multiprocessing as m; print(m.get_context('fork').Pool(2).map(abs, [-1]))";
            let line = format!("python3 -m venv --without-pip env && env/bin/python -c \"{pool}\"");
            assert_eq!(rig.ok(&line), "[1]");
            if rig.ceiling.namespaces || rig.has_landlock(9) {
                let manager = "import multiprocessing as m; print(m.Manager().list([1]))";
                assert_eq!(rig.ok(&format!("python3 -c '{manager}'")), "[1]");
            }
        }
    });
}

#[test]
fn npm_runs_tests() {
    at(NEWEST, |mut rig| {
        rig.set("npm_config_update_notifier", "false");
        if rig.has("command -v npm node") {
            rig.project.write("package.json", r#"{"scripts": {"test": "node check.js"}}"#);
            let check = "console.log(require('child_process').execSync('echo passed') + '')";
            rig.project.write("check.js", check);
            assert!(rig.ok("npm test").ends_with("passed"));
        }
    });
}

#[test]
fn java_makes_temporary_files() {
    at(&FULL[..1], |rig| {
        if rig.has("javac --version") {
            let main = "java.io.File.createTempFile(\"made\", null);";
            let class = format!(
                "class A {{ public static void main(String[] a) throws Exception {{ {main} }} }}"
            );
            rig.project.write("A.java", class);
            rig.ok("java A.java && ls $TMPDIR/made*");
        }
    });
}
