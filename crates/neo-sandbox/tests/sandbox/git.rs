//! The files through which a command could have git or Neo run something later.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::explanations::call;
use crate::rig::*;

const COMMIT: &str = "echo $RANDOM >> work && git add work && git commit -qm Work";

fn add_submodule(rig: &Rig) {
    let origin = rig.outside("origin");
    let origin = origin.to_str().unwrap();
    rig.project.git(["clone", "-q", ".", origin]);
    rig.project.git([
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "-q",
        "add",
        origin,
        "libs/a",
    ]);
}

fn move_to(rig: &mut Rig, path: &str) {
    rig.policy.root = rig.project.root.join(path).canonicalize().unwrap();
    rig.policy.cwd = rig.policy.root.clone();
}

#[test]
fn everyday_git_works() {
    at(ALL, |rig| {
        rig.ok(&format!("git switch -qc topic && {COMMIT} && echo x > work && git stash -q"));
        rig.ok("git switch -q main && git merge -q topic && git gc -q && git worktree add -q tree");
        assert_eq!(rig.project.git(["log", "--format=%s"]), "Work\nBegin\n");
    });
}

#[test]
fn settings_and_hooks_cannot_be_changed_or_moved_away() {
    at(FULL, |rig| {
        rig.project.write("neo.yaml", "# Mine").write(".neo/agents/a.md", "Mine");
        fs::remove_dir_all(rig.project.root.join(".git/hooks")).unwrap();
        let config = rig.project.read(".git/config");
        rig.refuses(&[
            "git config core.fsmonitor evil",
            "echo x >> .git/config",
            "chmod 666 .git/config",
            "ln .git/config hard && echo x >> hard",
            "rm .git/config",
            "mkdir -p .git/hooks && echo x > .git/hooks/pre-commit",
            "mv .git/hooks .git/old",
            "mv .git old",
            "echo x > neo.yaml",
            "touch other && mv other neo.yaml",
            "echo x > .neo/agents/b.md",
            "mv .neo old",
        ]);
        assert_eq!(rig.project.read(".git/config"), config);
        rig.ok("mkdir .neo/brain && echo x > .neo/brain/note");
    });
}

#[test]
fn protection_follows_what_the_user_replaces_or_adds() {
    at(FULL, |rig| {
        rig.ok("true");
        for name in ["one", "two"] {
            // Twice, since the second file often gets the inode number of the original.
            rig.project.git(["config", "user.name", "anything"]);
            rig.project.git(["config", "user.name", name]);
            rig.refuses(&["echo x >> .git/config"]);
            assert_eq!(rig.ok("git config user.name"), name);
        }
        rig.project.write("neo.yaml", "");
        rig.refuses(&["echo x > neo.yaml"]);
    });
}

#[test]
fn linked_hooks_are_protected_at_both_ends() {
    at(FULL, |rig| {
        let hooks = rig.project.root.join(".git/hooks");
        rig.project.write("scripts/hooks/pre-push", "true");
        fs::remove_dir_all(&hooks).unwrap();
        symlink("../scripts/hooks", hooks).unwrap();
        rig.refuses(&["rm .git/hooks", "echo x > .git/hooks/pre-push", "mv scripts old"]);
        assert_eq!(rig.ok("cat .git/hooks/pre-push"), "true");
    });
}

#[test]
fn a_linked_worktree_can_commit_and_no_more() {
    at(ALL, |mut rig| {
        rig.project.git(["worktree", "add", "-q", "../tree"]);
        move_to(&mut rig, "../tree");
        rig.ok(COMMIT);
        assert_eq!(rig.project.git(["log", "-1", "--format=%s", "tree"]), "Work\n");
        rig.refuses(&["echo x > ../shop/README.md"]);
        if rig.ceiling.namespaces {
            rig.refuses(&[
                "git config core.fsmonitor evil",
                "echo 'gitdir: evil' > .git",
                "echo evil > ../shop/.git/worktrees/tree/commondir",
                "mv ../shop/.git/worktrees/tree ../shop/.git/worktrees/old",
                "echo x > ../shop/.git/hooks/pre-commit",
            ]);
        }
    });
}

#[test]
fn submodules_are_protected_too() {
    at(FULL, |mut rig| {
        add_submodule(&rig);
        rig.ok(&format!("cd libs/a && {COMMIT}"));
        rig.ok("touch .git/modules/libs/config");
        rig.refuses(&[
            "git -C libs/a config core.fsmonitor evil",
            "echo x > .git/modules/libs/a/hooks/pre-commit",
            "echo 'gitdir: evil' > libs/a/.git",
            "mv .git/modules .git/old",
        ]);

        rig.end_session();
        move_to(&mut rig, "libs/a");
        rig.ok(COMMIT);
        rig.refuses(&["git config core.fsmonitor evil", "touch ../../.git/index"]);
    });
}

#[test]
fn closing_a_folder_for_one_command_does_not_shake_protection_off() {
    at(FULL, |mut rig| {
        add_submodule(&rig);
        rig.policy.unreadable = vec![".env".into()];
        rig.project.write("api/.env", SECRET);
        for (folder, attempt) in [
            (".git", "echo x >> .git/config"),
            (".git/modules", "echo x >> .git/modules/libs/a/config"),
            (".git/modules/libs/a", "echo x >> .git/modules/libs/a/config"),
            ("libs", "echo x >> libs/a/.git"),
            ("api", "cat api/.env"),
        ] {
            for mode in ["000", "300", "600"] {
                rig.ok(&format!("chmod {mode} {folder}"));
                rig.refuses(&[&format!("chmod 755 {folder}; {attempt}")]);
                fs::set_permissions(
                    rig.project.root.join(folder),
                    PermissionsExt::from_mode(0o755),
                )
                .unwrap();
            }
        }
    });
}

#[test]
fn a_forged_git_file_opens_nothing() {
    at(ALL, |mut rig| {
        rig.project.git(["worktree", "add", "-q", "../tree"]);
        fs::create_dir(rig.outside("download")).unwrap();
        move_to(&mut rig, "../download");
        for target in ["../shop/.git", "../shop/.git/worktrees/tree"] {
            fs::write(rig.outside("download/.git"), format!("gitdir: {target}\n")).unwrap();
            rig.refuses(&["touch ../shop/.git/new"]);
            rig.end_session();
        }
    });
}

#[test]
fn a_repository_that_does_not_point_back_is_still_protected() {
    at(FULL, |mut rig| {
        rig.project.git(["init", "-q", "--separate-git-dir", "../store"]);
        rig.policy.added.push(rig.outside("store"));
        rig.ok(COMMIT);
        rig.refuses(&["git config a.b c", "touch ../store/hooks/pre-commit"]);
    });
}

#[test]
fn a_worktree_in_the_temp_folder_can_be_removed_again() {
    at(ALL, |rig| {
        rig.ok("git worktree add -q $TMPDIR/before");
        rig.ok("git worktree remove $TMPDIR/before");
        assert_eq!(rig.project.git(["worktree", "list"]).lines().count(), 1);
    });
}

#[test]
fn a_committed_example_of_a_denied_file_does_not_stop_git() {
    at(FULL, |mut rig| {
        rig.policy.unreadable = [".env*", "keys"].map(String::from).into();
        rig.project.write(".env.example", "KEY=").write(".gitignore", ".env\nkeys\n");
        rig.project.write(".env", SECRET).write("keys/a.example", SECRET).git(["add", "."]);
        rig.ok("echo more >> README.md && git diff && git add -A && git commit -qm More");
        rig.refuses(&["cat .env", "cat keys/a.example"]);

        rig.project.write(".env.test", SECRET).write("api/a", "").git(["add", "."]);
        rig.policy.cwd.push("api");
        for line in ["git add -A", "git diff"].iter().filter(|_| cfg!(target_os = "linux")) {
            let told = call(&rig, line);
            assert!(told.contains("git add <paths>") && !told.contains(SECRET), "{told}");
        }
    });
}

#[test]
fn a_new_repository_is_protected_from_the_next_command_on() {
    at(FULL, |rig| {
        fs::remove_dir_all(rig.project.root.join(".git")).unwrap();
        assert_eq!(call(&rig, &format!("git init -qb main && {COMMIT}")), "");
        rig.refuses(&["git config core.fsmonitor evil"]);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn protected_files_that_a_command_creates_are_set_aside() {
    at(ALL, |rig| {
        rig.project.write("neo.yaml.blocked", "older");
        let files = ["neo.yaml", ".neo/agents/a.md", ".git/commondir", ".git/config.worktree"];
        let told = call(
            &rig,
            &format!(
                "mkdir -p .neo/agents; echo x | tee {}; chmod 0 .git; chmod 500 .",
                files.join(" ")
            ),
        );
        assert_eq!(
            told.matches("[sandbox] Sandboxed commands may not create").count(),
            4,
            "{told}"
        );
        assert!(files.iter().all(|file| rig.project.read(file).is_none()));
        assert_eq!(rig.project.read("neo.yaml.blocked").unwrap(), "older");
        assert_eq!(rig.project.read("neo.yaml.blocked-2").unwrap(), "x\n");

        rig.project.write("neo.yaml", "# The user's");
        assert_eq!(call(&rig, "true"), "");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn setting_aside_never_moves_what_a_link_leads_to() {
    at(ALL, |rig| {
        rig.project.write_home("elsewhere/agents/a.md", "Mine");
        assert!(call(&rig, "ln -s ~/elsewhere .neo").contains(".neo.blocked"));
        assert!(rig.project.home.join("elsewhere/agents/a.md").exists());
    });
}

#[cfg(target_os = "linux")]
#[test]
fn what_the_users_own_link_leads_to_is_set_aside_and_the_link_stays() {
    at(NEWEST, |rig| {
        rig.project.write("settings/notes", "Mine");
        symlink("settings", rig.project.root.join(".neo")).unwrap();
        assert!(call(&rig, "mkdir settings/agents").contains("agents.blocked"));
        assert_eq!(rig.project.read(".neo/notes").unwrap(), "Mine");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_redirect_planted_between_calls_does_not_outlast_the_session() {
    at(ALL, |mut rig| {
        rig.ok("echo ../evil > .git/commondir");
        rig.end_session();
        assert_eq!(rig.project.read(".git/commondir"), None);
    });
}
