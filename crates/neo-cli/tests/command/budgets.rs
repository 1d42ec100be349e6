//! What may not stand before the first request.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::process::Command;

use neo_testkit::terminal::Terminal;
use neo_testkit::{MockServer, Project};

use crate::agreeable;
use crate::common::*;

/// A machine on which git, the keyring and the certificate authorities would never answer.
struct Stuck {
    project: Project,
    keyring: UnixListener,
}

impl Stuck {
    fn new() -> Self {
        let project = Project::repository();
        project.write("AGENTS.md", "Be brief.").write(".neo/skills/tidy/SKILL.md", "Sweep up.");
        let git = "#!/bin/sh\n: > \"$0.ran\"\nwhile [ -e \"$0\" ]; do sleep 0.1; done\n";
        project.write("bin/git", git);
        let at = |name| project.root.join(name);
        fs::set_permissions(at("bin/git"), PermissionsExt::from_mode(0o755)).unwrap();
        assert!(project.command("mkfifo").arg("roots.pem").status().unwrap().success());
        let keyring = UnixListener::bind(at("bus")).unwrap();
        keyring.set_nonblocking(true).unwrap();
        Self { project, keyring }
    }

    fn neo(&self, server: &MockServer) -> Command {
        let root = self.project.root.display();
        let mut command = neo(&self.project, server);
        command
            .env("PATH", format!("{root}/bin:/usr/bin:/bin"))
            .env("SSL_CERT_FILE", format!("{root}/roots.pem"))
            .env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={root}/bus"))
            .env("NEO_KEYRING", "on")
            .env("TMPDIR", &self.project.home);
        command
    }
}

#[test]
fn a_bare_run_starts_no_git_asks_no_keyring_reads_no_roots_and_writes_nothing() {
    let (machine, server) = (Stuck::new(), agreeable());
    let home = &machine.project.home;
    let changed = || home.metadata().unwrap().modified().unwrap();
    let before = changed();
    machine.neo(&server).finish(["run", "--timeout=60s", "Hello"]).success();
    assert_eq!(machine.project.read("bin/git.ran"), None);
    assert!(machine.keyring.accept().is_err());
    assert_eq!(changed(), before, "something was created in the home or temp folder");
    assert_eq!(server.requests()[0].http.connection, 0);
}

#[test]
fn a_chat_waits_for_none_of_them_before_its_first_answer() {
    let (machine, server) = (Stuck::new(), MockServer::new([vec![neo_testkit::say("Hi there.")]]));
    let mut terminal = Terminal::spawn(&machine.neo(&server), 80, 24);
    terminal.wait_for("% context").press("Hello").wait_for("› Hello").press("\r");
    terminal.wait_for("Hi there.");
    assert!(machine.keyring.accept().is_err());
}
