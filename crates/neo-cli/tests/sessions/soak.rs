//! One session, worked hard while everything around it goes wrong.

use std::collections::BTreeSet;
use std::fs;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use neo_sandbox::Sandbox;
use neo_testkit::terminal::poll;
use neo_testkit::{Action, Dice, MockServer, Project, Received, Reply, call, say, think};
use serde_json::json;

use crate::bash;
use crate::common::{Finish, Finished, KEY, NEO, offline};

const MEMORY_CAP_KB: u64 = 256 * 1024;
const MAX_GROWTH_KB: u64 = 2048;
const PROVIDERS: [(&str, &str); 4] =
    [("anthropic", ""), ("openai", "/v1"), ("llamacpp", "/v1"), ("google", "")];

#[test]
fn two_hundred_steps_among_faults() {
    soak(200, 1);
}

#[test]
#[ignore = "takes a few minutes"]
fn two_thousand_steps_among_faults() {
    soak(2000, 2);
}

/// Half of the steps are spread over processes that are stopped, and half are one process's.
fn soak(steps: usize, seed: u64) {
    let project = Project::repository();
    project.write(".gitignore", "ran\n").write("ran/once/.keep", "").write("ran/again/.keep", "");
    let world = Arc::new(Mutex::new(World { dice: Dice(seed), ..World::default() }));
    let mut session = None;
    for index in 0.. {
        let (done, length) = {
            let mut world = world.lock().unwrap();
            (world.steps, 1 + world.dice.below(steps / 50 + 10))
        };
        let is_last = done >= steps / 2;
        let signal = ["KILL", "INT", "KILL", "TERM", "HUP"][index % 5];
        let until = if is_last { steps } else { done + length };
        let episode = Episode { until, signal: (index > 0 && !is_last).then_some(signal) };
        let finished = episode.run(&project, &world, PROVIDERS[index / 3 % 4], session.as_deref());
        session = session.or_else(|| finished.json()["session_id"].as_str().map(String::from));
        assert!(poll(|| processes_in(&project).is_empty().then_some(())).is_some(), "{finished:?}");
        if is_last {
            assert!(finished.stderr.contains("File too large"), "{finished:?}");
            break;
        }
    }

    let world = world.lock().unwrap();
    let names = |folder| {
        let entries = project.root.join("ran").join(folder).read_dir().unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter_map(|name| marks(&name).next()).collect::<BTreeSet<_>>()
    };
    let ran = names("once");
    assert_eq!(names("again"), BTreeSet::new(), "these calls ran twice");
    assert!(ran.len() > steps / 2, "only {} calls ran", ran.len());
    assert_eq!(Vec::from_iter(ran.difference(&world.told)), [&0; 0], "the model lost these");
    let export = offline(&project).finish(["sessions", "export", &session.unwrap()]).success();
    let saved = marks(&export.stdout).collect();
    assert_eq!(Vec::from_iter(ran.difference(&saved)), [&0; 0], "the log lost these");
    assert!(world.compactions > 0);

    let (early, late) = world.memory[world.memory.len() / 3..].split_at(world.memory.len() / 3);
    let [early, late] = [early, late].map(|kilobytes| *kilobytes.iter().max().unwrap());
    assert!(late <= early + MAX_GROWTH_KB, "memory grew from {early} to {late} kB");
}

/// The life of one process.
#[derive(Clone, Copy)]
struct Episode {
    /// The step at which it ends.
    until: usize,
    /// What ends it, if the model does not.
    signal: Option<&'static str>,
}

impl Episode {
    fn run(
        self,
        project: &Project,
        world: &Arc<Mutex<World>>,
        (provider, path): (&'static str, &str),
        session: Option<&str>,
    ) -> Finished {
        let shared = world.clone();
        let server =
            MockServer::answering(move |_, request| shared.lock().unwrap().answer(self, request));
        let config = json!({
            "providers": {provider: {"base_url": server.url() + path, "api_key_env": "K"}},
            "compaction": {"context_window_tokens": 16_000},
        });
        project.write_home(".neo/config.yaml", config.to_string());

        // With its signal ignored, a limit on file size fails writes as a full disk does.
        let limits = format!("trap '' XFSZ; ulimit -d {MEMORY_CAP_KB}; exec \"$@\"");
        let mode = if Sandbox::is_available() { "--mode=auto" } else { "--mode=trusted" };
        let mut neo = project.command("sh");
        neo.env("K", KEY).env("TMPDIR", &project.home).args(["-c", &limits, "sh", NEO]);
        neo.args(["run", mode, "--json", "--save", "--timeout=0", "--max-turns=9999", "Work"]);
        neo.args(["--model=m", "--provider", provider]);
        neo.args(session.iter().flat_map(|id| ["--resume", id]));
        let child = {
            let mut world = world.lock().unwrap();
            let child = neo.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            world.begin(&child, provider);
            child
        };
        let finished = Finished::from(child.wait_with_output().unwrap());
        // A request that it sent as it died must not be taken for the next process's.
        poll(|| (server.open_connections() == 0).then_some(())).unwrap();

        assert_eq!(server.rejections(), [""; 0], "{provider}");
        assert!(!finished.stderr.contains("panicked"), "{finished:?}");
        let code = match self.signal {
            None => 0,
            Some("HUP") => 129,
            Some("INT") => 130,
            Some("TERM") => 143,
            Some(_) => -1,
        };
        assert_eq!(finished.code, code, "{provider}: {finished:?}");
        finished
    }
}

/// The model, the faults, and what they have seen.
#[derive(Default)]
struct World {
    dice: Dice,
    steps: usize,
    next_mark: usize,
    pid: u32,
    provider: &'static str,
    /// The last request, unless an epoch may have begun since.
    previous: Option<Received>,
    /// The marks that have come back in a request.
    told: BTreeSet<usize>,
    compactions: usize,
    failed_last: bool,
    /// The disk is full until this step, and is written again in the one after.
    full_until: usize,
    is_signalled: bool,
    /// The process's own memory at each of its requests, in kB.
    memory: Vec<u64>,
}

impl World {
    fn begin(&mut self, child: &Child, provider: &'static str) {
        self.previous.take_if(|_| self.provider != provider);
        (self.pid, self.provider, self.is_signalled) = (child.id(), provider, false);
        self.memory.clear();
    }

    fn answer(&mut self, episode: Episode, request: &Received) -> Reply {
        self.told.extend(marks(&String::from_utf8_lossy(&request.http.body)));
        if request.tool_names().is_empty() {
            (self.previous, self.compactions) = (None, self.compactions + 1);
            return vec![say("Marks were made.")].into();
        }
        if let Some(previous) = self.previous.replace(request.clone()) {
            previous.assert_prefix_of(request);
        }
        if self.is_signalled {
            return vec![Action::Stall].into();
        }
        self.memory.extend(own_memory(self.pid));
        if self.steps == self.full_until {
            self.limit_files("unlimited");
        }

        let mut actions = self.work();
        if self.steps >= episode.until && self.steps > self.full_until {
            let Some(signal) = episode.signal else { return vec![say("Done.")].into() };
            let (pid, delay) = (self.pid, self.dice.below(40));
            self.is_signalled = true;
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_millis(delay as u64));
                run("kill", &[&format!("-{signal}"), &pid.to_string()]);
            });
            return actions.into();
        }
        // Never two in a row, so that the retries cannot run out.
        if !std::mem::take(&mut self.failed_last) && self.dice.below(8) == 0 {
            self.failed_last = true;
            actions.truncate(self.dice.below(actions.len() + 1));
            return match self.dice.below(6) {
                0 => Reply::from([actions, vec![Action::Cut]].concat()),
                1 | 2 => Reply::error_after(actions, "overloaded_error", "try again in 1ms"),
                3 => Reply::error(503, "api_error", "down").header("retry-after-ms", "1"),
                _ => Reply::error(429, "rate_limit_error", "slow").header("retry-after-ms", "1"),
            };
        }
        self.steps += 1;
        if self.steps.is_multiple_of(37) {
            self.full_until = self.steps + 1 + self.dice.below(4);
            let bytes = self.dice.below(4096);
            self.limit_files(&bytes.to_string());
        }
        actions.into()
    }

    /// A reply whose commands each leave a mark. A folder needs no room on a full disk.
    fn work(&mut self) -> Vec<Action> {
        let mut actions = vec![think("Next."), say("Marking.")];
        for _ in 0..=self.dice.below(2) {
            self.next_mark += 1;
            let mark = format!("mark-{}-", self.next_mark);
            let more = match self.dice.below(30) {
                0 => "sleep 600 &",
                1 => "seq 20000",
                2 => "sleep 0.03 | cat",
                3 => "exit 3",
                _ => "",
            };
            actions.push(bash(&format!("cd ran; mkdir once/{mark} || mkdir again/{mark}; {more}")));
            actions.push(Action::Pause(Duration::from_millis(self.dice.below(3) as u64)));
        }
        let (path, content) = (format!("{}.txt", self.dice.below(5)), self.steps.to_string());
        match self.dice.below(4) {
            0 => actions.push(call("write_file", json!({"path": path, "content": content}))),
            1 => actions.push(call("grep", json!({"pattern": content}))),
            _ => {}
        }
        actions
    }

    fn limit_files(&self, bytes: &str) {
        run("prlimit", &[&format!("--pid={}", self.pid), &format!("--fsize={bytes}:")]);
    }
}

fn run(program: &str, args: &[&str]) {
    assert!(std::process::Command::new(program).args(args).status().unwrap().success());
}

fn marks(text: &str) -> impl Iterator<Item = usize> {
    text.split("mark-").skip(1).filter_map(|rest| rest.split_once('-')?.0.parse().ok())
}

fn own_memory(pid: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok()
}

fn processes_in(project: &Project) -> Vec<fs::DirEntry> {
    let is_inside = |process: &fs::DirEntry| {
        fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd.starts_with(&project.root))
    };
    fs::read_dir("/proc").unwrap().flatten().filter(is_inside).collect()
}
