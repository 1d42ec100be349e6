//! Other processes, terminals, privileges and variables.

use neo_core::{Exit, Launch, Launcher};

use crate::rig::*;

#[test]
fn secret_variables_are_removed_unless_listed() {
    at(NEWEST, |mut rig| {
        let secret = ["PROVIDER_KEY", "GITHUB_TOKEN", "db_password", "AWS_SECRET_ACCESS_KEY"];
        let kept = ["NPM_TOKEN", "MY_API_KEY", "TOKENIZERS_PARALLELISM", "GIT_AUTHOR_NAME"];
        for name in secret.into_iter().chain(kept) {
            rig.set(name, "value");
        }
        rig.policy.env = ["NPM_TOKEN", "MY_*", "PROVIDER_KEY"].map(String::from).into();
        let inside = rig.ok("env");
        assert!(secret.iter().all(|name| !inside.contains(name)), "{inside}");
        assert!(kept.iter().all(|name| inside.contains(name)), "{inside}");

        let launch = Launch { sandboxed: false, ..bash("env", &rig.policy.cwd) };
        let run = async { finish(rig.sandbox().launch(launch).unwrap()).await.1 };
        let outside = rig.runtime.block_on(run);
        assert!(outside.contains("GITHUB_TOKEN") && !outside.contains("PROVIDER_KEY"));
    });
}

#[test]
fn addresses_in_variables_lose_their_logins() {
    at(NEWEST, |mut rig| {
        rig.set("REDIS_URL", "redis://:p@ss@db:1/0");
        rig.set("INDEXES", "https://token@a/x https://me:pass@b ssh://git@c https://d/@e");
        rig.set("https_proxy", "http://me:pass@proxy");
        let show = "echo $REDIS_URL $INDEXES";
        assert_eq!(rig.ok(show), "redis://db:1/0 https://a/x https://b ssh://git@c https://d/@e");
        assert_eq!(rig.ok("echo $https_proxy"), "http://proxy");

        rig.end_session();
        (rig.policy.network, rig.policy.env) = (true, vec!["REDIS_URL".into()]);
        let passed = rig.ok("echo $REDIS_URL $https_proxy");
        assert_eq!(passed, "redis://:p@ss@db:1/0 http://me:pass@proxy");
    });
}

#[test]
fn a_later_command_can_kill_a_background_job() {
    at(ALL, |rig| {
        for sign in ["", "-"] {
            let job = rig.start("exec sleep 300");
            rig.ok(&format!("kill -- {sign}{}", job.group.id()));
            assert_eq!(rig.runtime.block_on(finish(job)).0, Exit::Signal(15));
        }
    });
}

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::c_long;

    use super::*;

    fn system_call(number: c_long, arguments: &str) -> String {
        perl(&format!("$b = \"x\" x 256; syscall({number}, {arguments}) >= 0 or die $!"))
    }

    #[test]
    fn outside_processes_cannot_be_inspected_or_signalled() {
        at(ALL, |rig| {
            let mut sleeper = rig.project.command("sleep");
            let mut sleeper = sleeper.arg("60").env("KEY", SECRET).spawn().unwrap();
            let pid = sleeper.id();
            rig.refuses(&[
                &format!("cat /proc/{pid}/environ"),
                &format!("cat /proc/{pid}/mem"),
                "cat /proc/$PPID/environ",
                "cat $(dirname $(grep -l sandbox /proc/$PPID/task/*/comm 2>/dev/null))/../*/environ",
                &system_call(libc::SYS_ptrace, &format!("{}, {pid}, 0, 0", libc::PTRACE_SEIZE)),
                &system_call(libc::SYS_prlimit64, &format!("{pid}, 0, $b, 0")),
            ]);
            if rig.has_landlock(6) {
                rig.refuses(&[&format!("kill {pid}"), "kill -0 $PPID"]);
            }
            assert!(sleeper.try_wait().unwrap().is_none());
            sleeper.kill().unwrap();
            sleeper.wait().unwrap();
        });
    }

    #[test]
    fn the_thread_that_starts_commands_cannot_be_signalled() {
        at(ALL, |rig| {
            let find = "export T=$(grep -lw $$ /proc/$PPID/task/*/children | cut -d/ -f5) P=$PPID";
            let aim = |line: String| format!("{find}; {line}");
            let (thread, process) = ("$ENV{T} + 0", "$ENV{P} + 0");
            if rig.has("test -e /proc/$$/task/$$/children") {
                rig.refuses(&[
                    &aim("kill -0 $T".into()),
                    &aim(system_call(libc::SYS_tkill, &format!("{thread}, 0"))),
                    &aim(system_call(libc::SYS_tgkill, &format!("{process}, {thread}, 0"))),
                    &aim(system_call(libc::SYS_fcntl, &format!("1, {}, {thread}", libc::F_SETOWN))),
                ]);
            }
            rig.ok(&system_call(libc::SYS_fcntl, &format!("1, {}, $$ + 0", libc::F_SETOWN)));
        });
    }

    #[test]
    fn the_confinement_cannot_be_shed() {
        at(ALL, |rig| {
            let unshare = |flag: i32| system_call(libc::SYS_unshare, &flag.to_string());
            rig.refuses(&[
                &unshare(libc::CLONE_NEWUSER),
                &unshare(libc::CLONE_NEWNS),
                &perl(&format!(
                    r#"$p = ".git/config"; syscall({}, $p, 2) == 0 or die $!"#,
                    libc::SYS_umount2
                )),
                &system_call(libc::SYS_keyctl, "0, -1, 0"),
                "mknod null c 1 3",
            ]);
            assert!(
                rig.run(&system_call(libc::SYS_io_uring_setup, "1, $b"))
                    .1
                    .contains("not implemented")
            );
            let status = rig.ok("grep -E '^(CapPrm|NoNewPrivs)' /proc/self/status");
            let (capabilities, rest) = status["CapPrm:\t".len()..].split_once('\n').unwrap();
            let allowed = if is_root() { 0x4cb } else { 0 };
            assert_eq!(u64::from_str_radix(capabilities, 16).unwrap() & !allowed, 0);
            assert_eq!(rest, "NoNewPrivs:\t1");
        });
    }

    #[test]
    fn a_command_has_terminals_and_shared_memory_but_cannot_type() {
        at(ALL, |rig| {
            let (unlock, number) = (libc::TIOCSPTLCK, libc::TIOCGPTN);
            // Opening the terminal in a new session makes it the controlling one, as typing needs.
            let open = format!(
                r#"open(M, "+<", "/dev/ptmx") or die $!; $n = pack("i", 0);
                   ioctl(M, {unlock}, $n) and ioctl(M, {number}, $n) or die $!;
                   open(T, "+<", "/dev/pts/" . unpack("i", $n)) or die $!; $SIG{{HUP}} = "IGNORE";"#
            );
            rig.ok(&perl(&open));
            let typing = format!(r#"{open} $c = "x"; ioctl(T, {}, $c) or die $!"#, libc::TIOCSTI);
            rig.refuses(&[&perl(&typing)]);
            rig.ok("file=$(mktemp -p /dev/shm) && rm $file");
        });
    }

    #[test]
    fn the_users_terminals_are_out_of_sight() {
        at(FULL, |rig| {
            let _terminal = std::fs::File::open("/dev/ptmx").unwrap();
            assert_eq!(rig.ok("ls /dev/pts"), "ptmx");
        });
    }

    #[test]
    fn devices_off_the_list_cannot_be_opened() {
        at(ALL, |rig| {
            if let Ok(stand_in) = tempfile::NamedTempFile::new_in("/dev") {
                rig.refuses(&[&format!("cat {}", stand_in.path().display())]);
            }
        });
    }

    #[test]
    fn a_daemon_ends_with_the_session() {
        at(FULL, |mut rig| {
            let daemon = rig.ok("setsid bash -c 'echo $$; exec sleep 60 &>/dev/null' &");
            assert!(is_alive(&daemon));
            rig.end_session();
            eventually(|| !is_alive(&daemon));
        });
    }
}
