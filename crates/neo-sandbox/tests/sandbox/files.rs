//! What can be written, and what can be read.

use std::fs;
use std::os::unix::fs::{chown, symlink};
use std::path::Path;

use neo_core::{Exit, Launch, Launcher};

use crate::rig::*;

#[test]
fn the_workspace_added_folders_and_temp_can_be_written() {
    at(ALL, |mut rig| {
        fs::create_dir(rig.outside("docs")).unwrap();
        rig.policy.added.push(rig.outside("docs"));
        rig.ok("mkdir -p a/b && echo 1 > a/b/c && ln a/b/c d && ln -s d e && chmod +x d");
        rig.ok(&(perl(r#"rename "a/b", "f" or die $!"#) + " && rm -r a f && mkfifo g"));
        rig.ok("echo 1 > ../docs/a && mv d ../docs/ && echo 1 > /dev/null && echo 1 > /dev/stderr");
        let temp = rig.ok("cat <<< text > $TMPDIR/a && echo $TMPDIR");
        assert_eq!(rig.ok("cat $TMPDIR/a"), "text");
        rig.end_session();
        assert!(!Path::new(&temp).exists());
    });
}

#[test]
fn nothing_else_can_be_written() {
    at(ALL, |rig| {
        rig.project.write_home("notes", "mine");
        fs::create_dir(rig.outside("shop-old")).unwrap();
        rig.refuses(&[
            "echo x > ~/notes",
            "echo x > ~/new",
            "echo x > ../shop-old/x",
            "echo x > $TMPDIR/../x",
            "mkdir ../new",
            "rm ~/notes",
            "mv ~/notes .",
            "mv ../shop ../moved",
            "ln -s ~/notes link && echo x > link",
            "ln ~/notes hard && echo x > hard",
            "echo x > /proc/$PPID/root$HOME/notes",
        ]);
        if rig.ceiling.namespaces || rig.has_landlock(3) {
            rig.refuses(&[&perl(r#"truncate "$ENV{HOME}/notes", 0 or die $!"#)]);
        }
        assert_eq!(fs::read_to_string(rig.project.home.join("notes")).unwrap(), "mine");
    });
}

#[test]
fn modes_and_times_outside_cannot_be_changed() {
    at(FULL, |rig| {
        rig.project.write_home("notes", "mine");
        rig.refuses(&["chmod 777 ~/notes", "touch ~/notes"]);
    });
}

#[test]
fn caches_can_be_written_but_not_the_programs_and_settings_beside_them() {
    at(ALL, |mut rig| {
        let cargo = rig.outside("cargo");
        for folder in ["registry", "bin"] {
            fs::create_dir_all(cargo.join(folder)).unwrap();
        }
        fs::write(cargo.join("credentials.toml"), SECRET).unwrap();
        rig.project.write_home(".cargo/credentials.toml", SECRET);
        rig.set("CARGO_HOME", cargo);
        rig.ok("touch $CARGO_HOME/registry/a");
        rig.refuses(&["touch $CARGO_HOME/bin/cargo", "touch $CARGO_HOME/config.toml"]);
        rig.refuses(&["cat $CARGO_HOME/credentials.toml", "cat ~/.cargo/credentials.toml"]);
    });
}

#[test]
fn credentials_cannot_be_read() {
    at(ALL, |rig| {
        for file in [".ssh/id_ed25519", ".config/gh/hosts.yml", ".neo/auth.json", "dotfiles/netrc"]
        {
            rig.project.write_home(file, SECRET);
        }
        rig.project.write_home(".config/tool", "plain").write_home(".bashrc", "alias l=ls");
        rig.project.write_home(".npmrc", format!("//host/:_authToken={SECRET}"));
        rig.project.write_home(".m2/settings.xml", format!("<password>{SECRET}</password>"));
        symlink("dotfiles/netrc", rig.project.home.join(".netrc")).unwrap();
        rig.refuses(&[
            "cat ~/.ssh/id_ed25519",
            "cat ~/.config/gh/hosts.yml",
            "cat ~/.neo/auth.json",
            "cat ~/.npmrc",
            "cat ~/.m2/settings.xml",
            "cat ~/dotfiles/netrc",
            "ln -s ~/.ssh link && cat link/id_ed25519",
            "ln ~/.ssh/id_ed25519 hard && cat hard",
            "cat /proc/$PPID/root$HOME/.ssh/id_ed25519",
        ]);
        assert_eq!(rig.ok("cat ~/.config/tool ~/.bashrc"), "plainalias l=ls");
    });
}

#[test]
fn files_that_appear_later_fall_on_the_right_side() {
    at(ALL, |rig| {
        let waiting = rig.start("until [ -e go ]; do sleep 0.01; done; cat ~/.aws/credentials");
        rig.project
            .write_home(".aws/credentials", SECRET)
            .write_home("later", "fine")
            .write("go", "");
        let (exit, output) = rig.runtime.block_on(finish(waiting));
        assert!(exit != Exit::Code(0) && !output.contains(SECRET), "{output}");
        rig.refuses(&["cat ~/.aws/credentials"]);
        assert_eq!(rig.ok("cat ~/later"), "fine");
    });
}

#[test]
fn of_neos_folder_only_logs_and_skills_can_be_read() {
    at(ALL, |mut rig| {
        let (neo, linked) = (rig.project.home.join(".neo"), rig.project.root.join("skills"));
        rig.project.write_home(".neo/sessions/a", SECRET).write_home(".neo/skills/a", "skill");
        symlink(neo.join("sessions"), &linked).unwrap();
        rig.policy.readable = vec![neo.join("output"), neo.join("skills"), linked];
        assert_eq!(rig.ok("cat ~/.neo/skills/a"), "skill");
        rig.project.write_home(".neo/output/1/log", "log");
        assert_eq!(rig.ok("cat ~/.neo/output/1/log"), "log");
        rig.refuses(&["cat ~/.neo/sessions/a", "cat skills/a", "echo x > ~/.neo/skills/a"]);
    });
}

#[test]
fn credentials_stay_hidden_inside_a_writable_folder() {
    at(FULL, |mut rig| {
        rig.project.write_home(".ssh/key", SECRET).write_home(".netrc", SECRET);
        rig.project.write_home(".neo/config.yaml", "").write_home(".aws/config", "opened");
        rig.policy.added = vec![rig.project.home.clone(), rig.project.home.join(".aws")];
        assert!(!rig.run("cat ~/.ssh/key").1.contains(SECRET));
        rig.refuses(&["cat ~/.netrc", "mv ~/.ssh ~/moved", "echo x > ~/.neo/config.yaml"]);
        assert_eq!(rig.ok("cat ~/.aws/config"), "opened");
    });
}

#[test]
fn the_users_lists_add_to_the_built_in_ones_and_a_projects_do_not() {
    at(NEWEST, |rig| {
        let text = "\u{feff}# Mine\r\n\r\ncredentials:\r\n  - ~/vault\r\n";
        rig.project.write_home(".neo/sandbox.yaml", text);
        rig.project.write(".neo/sandbox.yaml", "caches: {bash: [~/]}");
        rig.project.write_home("vault", SECRET).write_home(".ssh/key", SECRET);
        rig.refuses(&["cat ~/vault", "cat ~/.ssh/key", "touch ~/new"]);

        rig.project.write_home(".neo/sandbox.yaml", "credential: [~/vault]");
        let error = rig.new_sandbox().level().unwrap_err().to_string();
        assert!(error.contains("sandbox.yaml") && error.contains("`credential`"), "{error}");
    });
}

#[test]
fn denied_files_in_the_workspace_cannot_be_read_or_moved() {
    at(FULL, |mut rig| {
        rig.policy.unreadable = [".env*", "/config/keys/", "*.PEM"].map(String::from).into();
        for file in [".env", "api/.env.local", "config/keys/a", "a b/c.pem", "real"] {
            rig.project.write(file, SECRET);
        }
        rig.project.write("api/main", "code").write("other/config/keys/a", "fine");
        symlink("real", rig.project.root.join(".env.link")).unwrap();
        rig.refuses(&[
            "cat .env",
            "cat api/.env.local",
            "cat config/keys/a",
            "cat 'a b/c.pem'",
            "cat real",
            "echo x > .env",
            "mv .env plain",
            "ln .env hard && cat hard",
            "mv config/keys open",
            "mv config open",
        ]);
        assert_eq!(rig.ok("cat other/config/keys/a"), "fine");
        rig.ok(&perl(r#"rename "api/main", "other/main" or die $!"#));
        assert!(!rig.run("grep -r s3cr .; git add -A; git diff --cached").1.contains(SECRET));
        assert_eq!(rig.project.read(".env").unwrap(), SECRET);
    });
}

#[test]
fn denied_files_are_covered_when_they_appear_or_are_replaced() {
    at(FULL, |mut rig| {
        rig.policy.unreadable = vec![".env".into(), "keys/*.txt".into()];
        let root = &rig.project.root;
        rig.project.write(".env", "old").write("plain/a.txt", SECRET);
        rig.ok("true");
        rig.project.write("new/deep/.env", SECRET).write("next", SECRET);
        fs::rename(root.join("next"), root.join(".env")).unwrap();
        fs::rename(root.join("plain"), root.join("keys")).unwrap();
        rig.refuses(&["cat .env", "cat new/deep/.env", "cat keys/a.txt"]);
        rig.project.write("keys/b.txt", SECRET);
        rig.refuses(&["cat keys/b.txt"]);
        fs::remove_dir_all(root.join("new")).unwrap();
        rig.ok("mkdir new && rmdir new");
    });
}

#[test]
fn deny_rules_ignore_letter_case() {
    at(FULL, |mut rig| {
        rig.policy.unreadable = ["keys/a.txt", "later/deep/*", "~/tax"].map(String::from).into();
        rig.project.write("Keys/A.txt", SECRET).write_home("Tax/a", SECRET);
        rig.refuses(&["cat Keys/A.txt", "cat ~/Tax/a"]);
        rig.project.write("LATER/Deep/a", SECRET);
        rig.refuses(&["cat LATER/Deep/a"]);
    });
}

#[test]
fn a_rule_that_covers_too_much_stops_the_launch() {
    at(&FULL[..1], |mut rig| {
        rig.policy.unreadable = vec!["data".into()];
        rig.project.write("data/0", "");
        let data = rig.project.root.join("data");
        (1..=10_000).for_each(|n| fs::hard_link(data.join("0"), data.join(n.to_string())).unwrap());
        let _runtime = rig.runtime.enter();
        let launch = Launch { sandboxed: true, ..bash("true", &rig.policy.cwd) };
        let error = rig.sandbox().launch(launch).err().unwrap().to_string();
        assert!(error.contains("more than 10000 files"), "{error}");
    });
}

#[test]
fn denied_files_outside_cannot_be_read() {
    at(ALL, |mut rig| {
        let absolute = format!("{}/diary", rig.project.home.display());
        rig.policy.unreadable = vec!["~/tax/**".into(), absolute, "~/*.key".into()];
        for file in ["tax/2026/a", "diary", "a.key"] {
            rig.project.write_home(file, SECRET);
        }
        rig.refuses(&["cat ~/tax/2026/a", "cat ~/diary"]);
        if rig.ceiling.namespaces {
            rig.refuses(&["cat ~/a.key"]);
        }
    });
}

#[test]
fn root_can_work_in_another_users_checkout() {
    at(ALL, |rig| {
        if is_root() {
            for path in [rig.project.root.clone(), rig.project.root.join("README.md")] {
                chown(path, Some(1234), Some(1234)).unwrap();
            }
            rig.ok("echo more >> README.md && touch new && chown 1234 new");
        }
    });
}
