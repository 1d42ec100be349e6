//! Secret files, protected paths and path rules.

use insta::assert_snapshot;
use neo_permissions::{Mode, Permissions, unreadable_patterns};
use neo_workspace::Defaults;

use crate::session::{Session, rules, start};

fn holding(mode: Mode, files: &[&str]) -> Session {
    let session = Session::new(mode);
    for file in files {
        session.project.write(file, "");
    }
    session
}

fn search_hides(session: &Session, path: &str) -> bool {
    session.judge(&session.read(".")).1.hides(&session.project.root.join(path))
}

#[test]
fn secret_files_ask_and_stay_out_of_searches() {
    let secret = [
        ".env",
        "api/.env.local",
        "web/.ENV",
        "prod.env",
        "tls/server.key",
        "a.PEM",
        "id_ed25519",
        "app.example/.env",
        "deploy/.ssh/config",
    ];
    let ordinary = [
        ".env.example",
        ".env.local.sample",
        "example.env",
        "id_rsa.pub",
        "env.rs",
        "keys.rs",
        "py/.env/lib/site.py",
    ];
    for mode in [Mode::Readonly, Mode::Ask, Mode::Auto] {
        let session = holding(mode, &[secret.as_slice(), &ordinary].concat());
        session.expect("ask", Session::read, &secret);
        session.expect("run", Session::read, &ordinary);
        assert!(secret.iter().all(|path| search_hides(&session, path)));
        assert!(!ordinary.iter().any(|path| search_hides(&session, path)));
    }
    let trusted = holding(Mode::Trusted, &secret);
    trusted.expect("run", Session::read, &secret);
    assert!(!search_hides(&trusted, ".env"));
}

#[test]
fn a_secret_is_one_under_either_name_of_a_link() {
    let session = holding(Mode::Auto, &["config/live", "config/test", "api/.env"]);
    session.link(".env", "config/live");
    session.link("web/.env", "../config/test");
    session.link("notes", "api/.env");
    session.expect("ask", Session::read, &[".env", "config/live", "web/.env", "notes"]);
    assert!(search_hides(&session, "config/live"));
}

#[test]
fn a_secret_file_can_be_created_but_not_changed_unasked() {
    let session = holding(Mode::Auto, &[".env"]);
    session.expect("run", Session::write, &["api/.env"]);
    assert_snapshot!(session.wording(&session.write(".env")), @"Edit .env? .env may hold secrets. [write_file(./.env)]");
    assert!(session.judge(&session.write(".env")).1.hides(&session.project.root.join(".env")));
}

#[test]
fn a_grant_for_a_secret_covers_that_file_alone() {
    let session = holding(Mode::Ask, &[".env", "api/.env", "[a].key", "a.key"]);
    let offers = [".env", "[a].key"].map(|path| session.always(&session.read(path)));
    for session in [
        session,
        holding(Mode::Ask, &[".env", "api/.env", "[a].key", "a.key"])
            .allow(&[&offers[0], &offers[1]]),
    ] {
        session.expect("run", Session::read, &[".env", "[a].key"]);
        session.expect("ask", Session::read, &["api/.env", "a.key"]);
        assert!(!search_hides(&session, ".env") && search_hides(&session, "api/.env"));
    }
}

#[test]
fn protected_paths_ask_even_when_edits_run() {
    let protected = [
        "neo.yaml",
        "api/neo.yaml",
        "NEO.YAML",
        ".git/hooks/pre-commit",
        ".GIT/config",
        "lib/.git",
        ".neo/agents/a.md",
        ".neo/s\u{212a}ills/a/SKILL.md",
        ".neo/prompts/system.md",
        ".neo/brain/.git/config",
        "src/../.git/config",
        "scripts/hooks/pre-push",
        ".zſhrc",
    ];
    for session in [Session::new(Mode::Auto), Session::new(Mode::Ask).allow(&["write_file"])] {
        session.link(".git/hooks", "../scripts/hooks");
        session.expect("ask", Session::write, &protected);
        session.expect(
            "run",
            Session::write,
            &[".gitignore", ".github/a.yml", ".neo/brain/INDEX.md"],
        );
        assert_eq!(session.offer(&session.write("neo.yaml")), None);
    }
    Session::new(Mode::Trusted).expect("run", Session::write, &protected);
}

#[test]
fn neos_own_folder_is_guarded_under_any_name() {
    let mut session = holding(Mode::Auto, &["state/auth.json"]);
    let defaults =
        Defaults { neo_home: Some(session.project.root.join("state")), project_root: None };
    session.layer = Permissions::new(session.settings.clone(), &defaults).unwrap();
    session.expect("ask", Session::write, &["state/config.yaml", "state/trust/a.json"]);
    session.expect("ask", Session::read, &["state/auth.json"]);
}

#[test]
fn only_a_rule_that_names_a_guarded_file_lifts_its_question() {
    let broad = ["read_file", "read_file(**)", "write_file(**)", "write_file(*.yaml)"];
    let session = holding(Mode::Ask, &[".env.local"]).allow(&broad);
    session.expect("ask", Session::read, &[".env.local"]);
    session.expect("ask", Session::write, &["neo.yaml"]);
    let session = session.allow(&["read_file(.env*)", "edit_file(.neo/agents/**)"]);
    session.expect("run", Session::read, &[".env.local"]);
    session.expect("run", Session::write, &[".neo/agents/a.md"]);
}

#[test]
fn writes_outside_the_workspace_are_denied_in_every_mode() {
    for mode in Mode::ALL {
        let session = Session::new(mode).allow(&["write_file", "write_file(../**)"]);
        session.link("away", &session.project.home);
        session.expect("deny", Session::write, &["../x", "../shop-old/x", "away/x"]);
    }
    let session = Session::new(Mode::Auto);
    let wider = session.settings.workspace.clone().with_dir(&session.project.home).unwrap();
    let session = session.with(|settings| settings.workspace = wider);
    session.expect("run", Session::write, &["../home/x"]);
    session.expect("ask", Session::write, &["../home/.bashrc", "../home/.neo/config.yaml"]);
}

#[test]
fn a_read_rule_binds_every_way_to_the_file() {
    for mode in Mode::ALL {
        let session =
            holding(mode, &[".env", "api/.env"]).allow(&["bash"]).deny(&["read_file(.env)"]);
        session.link("notes", ".env");
        session.expect("deny", Session::read, &[".env", "notes", "api/.env"]);
        session.expect("deny", Session::write, &[".env"]);
        assert!(search_hides(&session, ".env"));
        assert!(session.layer.hides(&session.project.root.join("notes")));
        session.lines(
            "deny",
            &[
                "cat .env",
                "echo $(cat .env)",
                "echo $(<.env)",
                "cat notes",
                "cat .e*v",
                "wc < .env",
                "cd api && cat .e??",
                "sh -c 'cat ./.env'",
                "git show HEAD:.env",
                "node --env-file=.env",
                "source .env",
            ],
        );
    }
    let session = Session::new(Mode::Trusted).deny(&["read_file(.env)"]);
    session.lines("run", &["echo .env >> .gitignore", "ls .env", "cat .env.example", "cat *"]);
}

#[test]
fn path_patterns_read_as_in_gitignore() {
    let rules =
        ["secrets/", "/data", "./top", "docs/*.md", "**/gen/*.rs", "~/notes", "*.{db,log}", "shop"];
    let rules = rules.map(|pattern| format!("read_file({pattern})"));
    let session = Session::new(Mode::Trusted).deny(&rules.each_ref().map(String::as_str));
    session.expect(
        "deny",
        Session::read,
        &[
            "secrets",
            "a/Secrets/b/c",
            "data/a",
            "top",
            "docs/a.md",
            "a/gen/b.rs",
            "../home/notes/a",
            "a/b.log",
        ],
    );
    session.expect(
        "run",
        Session::read,
        &["a/data", "a/top", "docs/a/b.md", "a/docs/b.md", "secrets.rs"],
    );
}

#[test]
fn the_sandbox_is_told_which_files_to_block() {
    let deny = rules(&["read_file(.env*)", "read_file(/data)", "write_file(a)", "read_file"]);
    assert_eq!(unreadable_patterns(&deny), [".env*", "/data"]);
}

#[test]
fn the_user_can_extend_the_lists_and_a_project_cannot() {
    let session = holding(Mode::Auto, &[".env", "a.tfvars", "test.pem"]);
    session.project.write(".neo/permissions.yaml", "secret_files: ['!.env']");
    for empty in ["", "# nothing yet\n", "secret_files:\n"] {
        session.project.write_home(".neo/permissions.yaml", empty);
        assert!(start(&session.project, session.settings.clone()).is_ok());
    }
    let lists = "\u{feff}secret_files:\r\n  - '*.tfvars'\r\n  - '!test.pem'\r\n";
    session.project.write_home(".neo/permissions.yaml", lists);
    let session = session.with(|_| {});
    session.expect("ask", Session::read, &[".env", "a.tfvars"]);
    session.expect("run", Session::read, &["test.pem"]);

    session.project.write_home(".neo/permissions.yaml", "\nsecret_files: ['[a']");
    let error = start(&session.project, session.settings.clone()).err().unwrap().to_string();
    assert!(error.contains("permissions.yaml") && error.contains("line 2"), "{error}");
}
