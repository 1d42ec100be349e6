//! Starting and stopping processes, with no confinement.

use std::io::ErrorKind;

use neo_core::{Exit, Launch, Launcher, Process, Streams};
use neo_sandbox::{Environment, Unconfined};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::rig::*;

fn launcher(variables: &[(&str, &str)]) -> Unconfined {
    let variables = variables.iter().map(|(name, value)| (name.into(), value.into()));
    Unconfined::new(Environment::new(variables, ["PROVIDER_KEY", "LOCAL_KEY"]))
}

fn start(line: &str) -> Process {
    launcher(&[]).launch(bash(line, "/".as_ref())).unwrap()
}

#[tokio::test]
async fn exits_and_signals_are_told_apart() {
    assert_eq!(finish(start("echo a; echo b >&2; cat")).await, (Exit::Code(0), "a\nb\n".into()));
    assert_eq!(finish(start("exit 3")).await.0, Exit::Code(3));
    let mut process = start("kill -9 $$");
    for _ in 0..2 {
        assert_eq!(process.group.wait().await.unwrap(), Exit::Signal(9));
    }
}

#[tokio::test]
async fn many_processes_can_be_awaited_at_once() {
    let tasks: Vec<_> =
        (0..40).map(|n| tokio::spawn(finish(start(&format!("exit {n}"))))).collect();
    for (n, task) in (0..).zip(tasks) {
        assert_eq!(task.await.unwrap().0, Exit::Code(n));
    }
}

#[tokio::test]
async fn separate_streams_each_have_a_pipe() {
    let launch = bash("read line; echo $line; echo oh >&2", "/".as_ref());
    let mut process =
        launcher(&[]).launch(Launch { streams: Streams::Separate, ..launch }).unwrap();
    process.stdin.take().unwrap().write_all(b"hello\n").await.unwrap();
    let mut errors = String::new();
    process.stderr.take().unwrap().read_to_string(&mut errors).await.unwrap();
    assert_eq!((&*errors, &*finish(process).await.1), ("oh\n", "hello\n"));
}

#[tokio::test]
async fn provider_keys_are_withheld_under_any_name() {
    let variables =
        [("PROVIDER_KEY", SECRET), ("COPY", SECRET), ("LOCAL_KEY", "x"), ("OTHER", "x")];
    let launch = bash("echo $PROVIDER_KEY,$COPY,$LOCAL_KEY,$OTHER,$EXTRA,$HOME", "/".as_ref());
    let launch = Launch { env: vec![("EXTRA".into(), "y".into())], ..launch };
    assert_eq!(finish(launcher(&variables).launch(launch).unwrap()).await.1, ",,,x,y,\n");
}

#[tokio::test]
async fn what_cannot_start_is_an_error() {
    let error = |launch| launcher(&[]).launch(launch).err().unwrap();
    let launch = || bash("true", "/".as_ref());
    let unknown = error(Launch { program: "no-such-program".into(), ..launch() });
    assert_eq!(unknown.to_string(), "no-such-program is not on PATH");
    assert!(error(Launch { cwd: "/no/such".into(), ..launch() }).to_string().contains("/no/such"));
    let plain_file = error(Launch { program: "/etc/passwd".into(), ..launch() });
    assert_eq!(plain_file.kind(), ErrorKind::PermissionDenied);
    assert_eq!(error(bash("a\0b", "/".as_ref())).kind(), ErrorKind::InvalidInput);
    assert_eq!(error(Launch { sandboxed: true, ..launch() }).kind(), ErrorKind::Unsupported);
}

#[tokio::test]
async fn stopping_asks_first_and_then_kills() {
    let mut polite = start("trap 'exit 7' TERM; echo ready; while :; do sleep 0.01; done");
    first_line(&mut polite).await;
    polite.group.stop().await;
    assert_eq!(polite.group.wait().await.unwrap(), Exit::Code(7));

    let mut stubborn = start("trap '' TERM; sleep 300 & echo $!; wait");
    let child = first_line(&mut stubborn).await;
    stubborn.group.stop().await;
    assert_eq!(stubborn.group.wait().await.unwrap(), Exit::Signal(9));
    eventually(|| !is_alive(&child));
}

#[tokio::test]
async fn a_group_runs_on_after_its_leader_until_it_is_dropped() {
    let mut process = start("sleep 300 & echo $!");
    let child = first_line(&mut process).await;
    process.group.wait().await.unwrap();
    assert!(process.group.is_running() && is_alive(&child));
    drop(process);
    eventually(|| !is_alive(&child));

    let unwatched = start("true");
    eventually(|| !unwatched.group.is_running());
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;
    use std::time::Duration;
    use std::{env, fs};

    use neo_sandbox::conceal_environment;

    use super::*;

    #[tokio::test]
    async fn a_child_starts_with_a_clean_slate() {
        let _inheritable = rustix::io::dup(fs::File::open("/").unwrap()).unwrap();
        assert_eq!(finish(start("ls /proc/$$/fd; true")).await.1, "0\n1\n2\n");
        let signals = finish(start("exec grep -E '^Sig(Blk|Ign)' /proc/self/status")).await.1;
        assert_eq!(signals.matches("0000000000000000").count(), 2, "{signals}");

        let process = start("cut -d' ' -f5-7 /proc/$$/stat");
        let id = process.group.id();
        assert_eq!(
            finish(process).await.1,
            format!("{id} {id} 0\n"),
            "group, session and terminal"
        );
    }

    #[tokio::test]
    async fn groups_that_a_command_splits_off_end_with_it() {
        let line = "timeout 300 sh -c 'trap \"\" TERM; echo $$; exec sleep 300' | cat";
        for stops in [true, false] {
            let mut process = start(line);
            let inner = first_line(&mut process).await;
            if stops {
                process.group.stop().await;
            } else {
                drop(process);
            }
            eventually(|| !is_alive(&inner));
        }
    }

    #[tokio::test]
    async fn a_dropped_leader_leaves_no_zombie() {
        let id = start("sleep 300").group.id();
        eventually(|| !fs::exists(format!("/proc/{id}")).unwrap());
    }

    #[tokio::test]
    async fn background_children_die_when_their_launcher_is_killed() {
        if env::var_os("BE_THE_LAUNCHER").is_some() {
            let mut process = start("trap '' HUP TERM IO; sleep 300 & echo $!");
            eprintln!("{}", first_line(&mut process).await);
            return tokio::time::sleep(Duration::from_secs(300)).await;
        }
        let mut command = this_test();
        command.env("BE_THE_LAUNCHER", "1").stdout(Stdio::null()).stderr(Stdio::piped());
        let mut launcher = command.spawn().unwrap();
        let child =
            BufReader::new(launcher.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        assert!(is_alive(&child));
        launcher.kill().unwrap();
        launcher.wait().unwrap();
        eventually(|| !is_alive(&child));
    }

    #[tokio::test]
    async fn an_exit_is_heard_though_its_signal_was_blocked_and_its_thread_is_gone() {
        if env::var_os("IS_BLOCKED").is_none() {
            let block = "sigprocmask SIG_BLOCK, POSIX::SigSet->new(SIGCHLD); alarm 120; exec @ARGV";
            let mut perl = std::process::Command::new("perl");
            perl.args(["-MPOSIX", "-e", block]).arg(env::current_exe().unwrap());
            let output = perl.args(this_test().get_args()).env("IS_BLOCKED", "1").output().unwrap();
            return assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"));
        }
        let runtime = tokio::runtime::Handle::current();
        let starter = std::thread::spawn(move || runtime.block_on(async { start("sleep 0.2") }));
        assert_eq!(starter.join().unwrap().group.wait().await.unwrap(), Exit::Code(0));
    }

    #[tokio::test]
    async fn a_concealed_environment_is_not_in_proc() {
        if env::var_os("PROVIDER_KEY").is_none() {
            let output = this_test().env("PROVIDER_KEY", SECRET).output().unwrap();
            return assert!(
                String::from_utf8_lossy(&output.stdout).contains(" 1 passed"),
                "{output:?}"
            );
        }
        let peek = async || finish(start("cat /proc/$PPID/environ")).await.1;
        assert!(peek().await.contains(SECRET));
        conceal_environment();
        assert!(!peek().await.contains(SECRET));
        assert_eq!(env::var("PROVIDER_KEY").unwrap(), SECRET);
    }
}
