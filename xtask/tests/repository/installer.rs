//! `install.sh`, against a release on loopback. `uname` and `cargo` are stand-ins.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use neo_testkit::{HttpResponse, HttpServer, Project};

use crate::release::{PLATFORMS, release};
use crate::{finish, ours, succeed, write_program};

const ARCHIVE: &str = "neo_linux_amd64.tar.gz";
/// All that the installer may use, but for a downloader and a hasher.
const TOOLS: &str = "awk bash cat cut dirname git gzip install mkdir mktemp mv rm sed tail tar tr";
/// Notes how it was called, and installs a program under `--root`.
const CARGO: &str = r#"
root=$5; shift 5; echo "$NEO_BUILD_VERSION: $*" > "$HOME/cargo-was-given"
mkdir -p "$root/bin"; printf '#!/bin/sh\necho neo from source' > "$root/bin/neo""#;

struct Machine {
    project: Project,
    dist: PathBuf,
    server: HttpServer,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Machine {
    /// Linux on x86-64, and a repository whose only release is v1.0.0.
    fn new(platforms: &[&str]) -> Self {
        let (project, asked) = (Project::plain(), Arc::<Mutex<Vec<String>>>::default());
        let (files, log) = (project.root.join("dist"), asked.clone());
        let server = HttpServer::new(move |request| {
            log.lock().unwrap().push(request.path().into());
            if let Some(name) = request.path().strip_prefix("/releases/latest/download/") {
                let location = format!("/releases/download/v1.0.0/{name}");
                return HttpResponse::new(302, "").header("location", &location);
            }
            let name = request.path().strip_prefix("/releases/download/v1.0.0/");
            let file = name.and_then(|name| fs::read(files.join(name)).ok());
            file.map_or(HttpResponse::new(404, ""), |bytes| HttpResponse::new(200, bytes))
        });
        let dist = release(&project, &server.url(), platforms);
        let machine = Self { project, dist, server, asked };
        fs::create_dir(machine.project.home.join("tmp")).unwrap();
        machine.be("Linux", "x86_64");
        write_program(&machine.tool("cargo"), CARGO);
        TOOLS
            .split(' ')
            .chain(["curl", "shasum"])
            .for_each(|name| assert!(machine.add(name), "install {name}"));
        machine
    }

    fn tool(&self, name: &str) -> PathBuf {
        self.project.home.join("tools").join(name)
    }

    /// Offers the installer one of the real programs, if it exists.
    fn add(&self, name: &str) -> bool {
        let (code, found) =
            finish(self.project.command("sh").args(["-c", &format!("command -v {name}")]));
        code == 0 && symlink(found.trim(), self.tool(name)).is_ok()
    }

    fn be(&self, system: &str, processor: &str) {
        let uname = format!(
            "case $1 in -s) echo {system};; -m) echo {processor};; *) echo {system} {processor};; esac"
        );
        write_program(&self.tool("uname"), &uname);
    }

    fn bash(&self) -> Command {
        let mut bash = self.project.command(self.tool("bash"));
        bash.env("PATH", self.tool("")).env("TMPDIR", self.project.home.join("tmp"));
        bash
    }

    /// The release's own installer, piped into bash.
    fn install(&self, args: &[&str]) -> Command {
        let mut bash = self.bash();
        bash.args(["-s", "--"]).args(args).stdin(File::open(self.dist.join("install.sh")).unwrap());
        bash
    }

    /// What the installed `neo` says that it is. It must be all that the installer left behind.
    fn installed(&self) -> Option<String> {
        let files =
            |folder| self.project.home.join(folder).read_dir().into_iter().flatten().count();
        let neo = self.project.home.join(".local/bin/neo");
        assert_eq!((files("tmp"), files(".local/bin")), (0, usize::from(neo.exists())));
        neo.exists().then(|| succeed(&mut self.project.command(neo)).trim().into())
    }

    fn cargo_was_given(&self) -> Option<String> {
        Some(fs::read_to_string(self.project.home.join("cargo-was-given")).ok()?.trim().into())
    }

    #[track_caller]
    fn refuses(&self, args: &[&str], code: i32, reason: &str) {
        let before = self.installed();
        let (actual, text) = finish(&mut self.install(args));
        assert!(actual == code && text.contains(reason), "exit {actual}: {text}");
        assert_eq!((self.installed(), self.cargo_was_given()), (before, None));
    }
}

#[test]
fn each_platform_gets_its_own_archive_of_the_latest_release() {
    let machine = Machine::new(&PLATFORMS);
    let machines =
        [("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "x86_64"), ("Darwin", "arm64")];
    for ((system, processor), platform) in machines.into_iter().zip(PLATFORMS) {
        machine.be(system, processor);
        succeed(&mut machine.install(&[]));
        assert_eq!(machine.installed().unwrap(), format!("neo for {platform}"));
    }
    let neo = machine.project.home.join(".local/bin/neo").metadata().unwrap();
    assert_eq!((neo.permissions().mode() & 0o777, machine.cargo_was_given()), (0o755, None));
}

#[test]
#[allow(clippy::print_stderr)]
fn wget_and_sha256sum_will_do() {
    let machine = Machine::new(&PLATFORMS[..1]);
    fs::remove_file(machine.tool("curl")).unwrap();
    machine.refuses(&[], 1, "needs curl or wget");
    if !(machine.add("wget") && machine.add("sha256sum")) {
        return eprintln!("skipped: wget or sha256sum is not installed");
    }
    fs::remove_file(machine.tool("shasum")).unwrap();
    machine.refuses(&["--version", "v9"], 1, "cannot get release v9");
    succeed(&mut machine.install(&[]));
    assert_eq!(machine.installed().unwrap(), "neo for linux_amd64");
}

#[test]
fn a_version_and_a_folder_can_be_chosen() {
    let machine = Machine::new(&PLATFORMS[..1]);
    succeed(&mut machine.install(&["--version", "1.0.0", "--bin-dir", "my $(tools)"]));
    succeed(&mut machine.install(&["--version=v1.0.0", "--bin-dir=~/.local/bin"]));
    assert!(machine.project.read("my $(tools)/neo").is_some() && machine.installed().is_some());
    assert!(machine.asked.lock().unwrap().iter().all(|path| path.contains("/v1.0.0/")));
}

#[test]
fn an_archive_that_cannot_be_verified_installs_nothing() {
    let machine = Machine::new(&PLATFORMS[..2]);
    let (archive, checksums) = (machine.dist.join(ARCHIVE), machine.dist.join("checksums.txt"));
    let (genuine, listing) = (fs::read(&archive).unwrap(), fs::read_to_string(&checksums).unwrap());
    let swap = || fs::copy(machine.dist.join("neo_linux_arm64.tar.gz"), &archive).unwrap();
    swap();
    machine.refuses(&[], 1, "does not match its checksum");
    assert!(!machine.project.home.join(".local").exists());

    // As other tools write the list.
    fs::write(&archive, genuine).unwrap();
    fs::write(&checksums, listing.replace("  ", " *").replace('\n', "\r\n")).unwrap();
    succeed(&mut machine.install(&[]));
    swap();
    machine.refuses(&[], 1, "does not match its checksum");

    fs::write(&checksums, listing.replace(ARCHIVE, &format!("{ARCHIVE}.sig"))).unwrap();
    machine.refuses(&[], 1, "does not list");
    fs::write(&checksums, listing).unwrap();
    fs::remove_file(&archive).unwrap();
    machine.refuses(&[], 1, "cannot download");
    machine.refuses(&["--version", "v9"], 1, "cannot get release v9");
}

#[test]
fn cargo_builds_it_where_no_archive_fits() {
    let machine = Machine::new(&PLATFORMS[..1]);
    let expected = format!("v1.0.0: --git {} --tag v1.0.0 neo-cli", machine.server.url());
    let builds = |args: &[&str]| {
        succeed(machine.install(args).arg("--version=v1.0.0"));
        assert_eq!(machine.installed().unwrap(), "neo from source");
        assert_eq!(machine.cargo_was_given().unwrap(), expected);
        fs::remove_file(machine.project.home.join("cargo-was-given")).unwrap();
    };
    builds(&["--from-source"]);
    for (system, processor) in [("Linux", "riscv64"), ("FreeBSD", "amd64"), ("Darwin", "arm64")] {
        machine.be(system, processor);
        builds(&[]);
    }

    // As a binary fails that was built for another C library.
    machine.be("Linux", "x86_64");
    write_program(&machine.project.root.join("neo"), "exit 127");
    succeed(machine.project.command("tar").args(["-czf", &format!("dist/{ARCHIVE}"), "neo"]));
    release(&machine.project, &machine.server.url(), &[]);
    builds(&[]);

    write_program(&machine.tool("cargo"), "exit 101");
    machine.refuses(&["--version=v1.0.0"], 1, "the build failed");
    fs::remove_file(machine.tool("cargo")).unwrap();
    machine.refuses(&["--version=v1.0.0"], 1, "needs cargo");
}

#[test]
fn the_latest_source_is_the_highest_tag_that_is_no_prerelease() {
    let (machine, source) = (Machine::new(&PLATFORMS[..1]), Project::repository());
    let address = format!("file://{}", source.root.display());
    let build = || {
        succeed(&mut machine.install(&["--from-source", "--repository", &format!("{address}/")]));
        machine.cargo_was_given().unwrap()
    };
    source.git(["commit", "--allow-empty", "--message=Start"]);
    assert_eq!(build(), format!(": --git {address} neo-cli"));
    for tag in ["v0.9.0", "v0.10.0", "v1.0.0-rc.1"] {
        source.git(["tag", tag]);
    }
    assert_eq!(build(), format!("v0.10.0: --git {address} --tag v0.10.0 neo-cli"));
}

#[test]
fn the_copy_in_a_checkout_builds_that_checkout_and_knows_no_address() {
    let machine = Machine::new(&PLATFORMS[..1]);
    fs::copy(ours("install.sh"), machine.dist.join("install.sh")).unwrap();
    machine.refuses(&[], 2, "give --repository");
    succeed(machine.bash().arg(ours("install.sh")));
    let expected = format!(": --path {} neo-cli", ours("crates/neo-cli").display());
    assert_eq!(machine.cargo_was_given().unwrap(), expected);
    assert!(machine.installed().is_some() && machine.asked.lock().unwrap().is_empty());
}

#[test]
fn it_warns_of_what_would_keep_neo_from_working() {
    let machine = Machine::new(&PLATFORMS[..1]);
    let text = succeed(&mut machine.install(&[]));
    assert!(text.contains("is not on your PATH") && text.contains("no API key"), "{text}");

    let folders = [machine.tool(""), machine.project.home.join(".local/bin")];
    let path = std::env::join_paths(folders).unwrap();
    let with_key = succeed(machine.install(&[]).env("PATH", &path).env("GOOGLE_API_KEY", "dummy"));
    assert!(with_key.starts_with("Installed neo version for") && !with_key.contains("warning"));

    write_program(&machine.tool("neo"), "echo an older one");
    let text = succeed(machine.install(&["--no-api-key-check"]).env("PATH", &path));
    assert!(text.contains("`neo` still runs") && !text.contains("API key"), "{text}");
}

#[test]
fn mistakes_are_explained() {
    let machine = Machine::new(&PLATFORMS[..1]);
    assert!(succeed(&mut machine.install(&["--help"])).contains("--bin-dir <folder>"));
    machine.refuses(&["--frobnicate"], 2, "unknown option --frobnicate");
    machine.refuses(&["--version"], 2, "--version needs a value");
    machine.refuses(&["--bin-dir", "--from-source"], 2, "--bin-dir needs a value");
    machine.refuses(&["--version", "../v1"], 2, "is not a tag");
    machine.project.write("file", "").write("taken/neo/file", "");
    machine.refuses(&["--bin-dir", "file/bin"], 1, "cannot write to");
    machine.refuses(&["--bin-dir", "taken"], 1, "is a folder");
}

#[test]
fn the_action_installs_the_release_asked_for_or_its_own_release_or_its_own_source() {
    let machine = Machine::new(&PLATFORMS[..1]);
    let (project, released) = (&machine.project, "neo for linux_amd64\n");
    let cases =
        [("v1.0.0", "", released), ("v9", "latest", released), ("main", "", "neo from source\n")];
    for (reference, asked, expected) in cases {
        let mut step = machine.bash();
        step.arg(ours(".github/actions/neo/install.sh")).env("RUNNER_TEMP", &project.root);
        step.env("GITHUB_OUTPUT", "outputs").env("NEO_ACTION_REPOSITORY", machine.server.url());
        let log = succeed(step.env("NEO_ACTION_REF", reference).env("NEO_ACTION_VERSION", asked));
        let outputs = project.read("outputs").unwrap();
        let binary = outputs.lines().last().unwrap().strip_prefix("binary=").unwrap();
        assert_eq!(succeed(&mut project.command(binary)), expected);
        assert!(!log.contains("warning"), "{log}");
    }
}
