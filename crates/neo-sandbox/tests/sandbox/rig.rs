//! A scratch project with a sandbox around it, and the ways that each test is repeated.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use neo_core::{Exit, Launch, Launcher, Process, Streams};
use neo_sandbox::{Ceiling, Environment, Level, Policy, Sandbox};
use neo_testkit::Project;
use tokio::io::AsyncReadExt;
use tokio::runtime::{Builder, Runtime};

pub const SECRET: &str = "s3cr3t-c0nt3nt-0f-4-f1l3";
const NOBODY: u32 = 65534;
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin";

const NEW: Ceiling = Ceiling { namespaces: true, landlock: u32::MAX };
/// Linux 6.8, before Landlock knew of signals and Unix sockets.
const OLD: Ceiling = Ceiling { namespaces: true, landlock: 4 };
pub const FULL: &[Ceiling] = &[NEW, OLD];
pub const REDUCED: &[Ceiling] =
    &[Ceiling { namespaces: false, ..NEW }, Ceiling { namespaces: false, ..OLD }];
pub const ALL: &[Ceiling] = &[FULL[0], FULL[1], REDUCED[0], REDUCED[1]];
pub const NEWEST: &[Ceiling] = &[FULL[0], REDUCED[0]];

/// Runs `test` at each of `levels`. As root, it then runs the calling test again as `nobody`.
pub fn at(levels: &[Ceiling], test: impl Fn(Rig)) {
    if !Sandbox::is_available() {
        return eprintln!("skipped: this kernel lacks Landlock or seccomp");
    }
    for &ceiling in levels {
        if ceiling.namespaces && !has_namespaces() {
            eprintln!("skipped: this system refuses user namespaces");
        } else if ceiling.namespaces || cfg!(target_os = "linux") {
            eprintln!("as uid {} under {ceiling:?}", rustix::process::geteuid().as_raw());
            test(Rig::new(ceiling));
        }
    }
    if is_root() {
        let output = this_test().uid(NOBODY).gid(NOBODY).output().unwrap();
        let [out, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        eprint!("{errors}");
        assert!(out.contains(" 1 passed"), "as an ordinary user:\n{out}");
    }
}

/// A command that runs the calling test alone, from a path that any user can reach.
pub fn this_test() -> Command {
    let linux = cfg!(target_os = "linux");
    let program = if linux { "/proc/self/exe".into() } else { env::current_exe().unwrap() };
    let mut command = Command::new(program);
    command.args(["--exact", "--nocapture", thread::current().name().unwrap()]);
    command.env_clear().env("PATH", SYSTEM_PATH).current_dir("/");
    command
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Asks another program, so that a fault in the sandbox cannot excuse its own tests.
fn has_namespaces() -> bool {
    let probe = || Command::new("unshare").args(["-Urnm", "true"]).output();
    cfg!(target_os = "macos") || probe().is_ok_and(|output| output.status.success())
}

pub struct Rig {
    pub policy: Policy,
    pub variables: Vec<(OsString, OsString)>,
    pub ceiling: Ceiling,
    sandbox: OnceLock<Sandbox>,
    pub runtime: Runtime,
    pub project: Project,
}

impl Rig {
    fn new(ceiling: Ceiling) -> Self {
        let project = Project::repository();
        project.write("README.md", "A shop\n").git(["add", "."]);
        project.git(["commit", "--quiet", "--message", "Begin"]);
        let temp = project.home.with_file_name("tmp");
        fs::create_dir(&temp).unwrap();
        let mut variables: Vec<_> =
            project.environment().into_iter().map(|(k, v)| (k.into(), v.into())).collect();
        variables.push(("TMPDIR".into(), temp.into()));
        let policy = Policy {
            root: project.root.clone(),
            cwd: project.root.clone(),
            home: Some(project.home.clone()),
            neo_home: Some(project.home.join(".neo")),
            ..Policy::default()
        };
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        Self { policy, variables, ceiling, sandbox: OnceLock::new(), runtime, project }
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.push((name.into(), value.into()));
    }

    /// A path beside the project and the home.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.project.root.with_file_name(name)
    }

    /// Whether Landlock has this version here, saying so if the kernel is what lacks it.
    pub fn has_landlock(&self, version: u32) -> bool {
        let kernel = landlock_version();
        if kernel < version {
            eprintln!("skipped: this kernel lacks version {version} of Landlock");
        }
        kernel.min(self.ceiling.landlock) >= version
    }

    pub fn new_sandbox(&self) -> Sandbox {
        let environment = Environment::new(self.variables.clone(), ["PROVIDER_KEY"]);
        Sandbox::below(self.ceiling, environment, self.policy.clone())
    }

    pub fn sandbox(&self) -> &Sandbox {
        self.sandbox.get_or_init(|| {
            let sandbox = self.new_sandbox();
            assert_eq!(sandbox.level().unwrap() == Level::Full, self.ceiling.namespaces);
            sandbox
        })
    }

    pub fn end_session(&mut self) {
        self.sandbox.take();
    }

    pub fn start(&self, line: &str) -> Process {
        let _runtime = self.runtime.enter();
        self.sandbox().launch(Launch { sandboxed: true, ..bash(line, &self.policy.cwd) }).unwrap()
    }

    pub fn run(&self, line: &str) -> (Exit, String) {
        self.runtime.block_on(finish(self.start(line)))
    }

    /// The output of a line that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let (exit, output) = self.run(line);
        assert_eq!(exit, Exit::Code(0), "`{line}` printed: {output}");
        output.trim_end().into()
    }

    /// Runs lines that must each be refused, and must not show [`SECRET`].
    #[track_caller]
    pub fn refuses(&self, lines: &[&str]) {
        let refusals = ["denied", "not permitted", "read-only", "busy", "unreachable", "refused"];
        for line in lines {
            let (exit, output) = self.run(line);
            let lowercase = output.to_lowercase();
            let refused = refusals.iter().chain(&["cross-device"]).any(|it| lowercase.contains(it));
            assert!(exit != Exit::Code(0) && refused, "`{line}` ended with {exit:?}: {output}");
            assert!(!output.contains(SECRET), "`{line}` printed: {output}");
        }
    }

    /// Whether a program runs here outside the sandbox, saying so if not.
    pub fn has(&self, line: &str) -> bool {
        let mut command = self.project.command("bash");
        let output = command.envs(self.variables.clone()).args(["-c", line]).output().unwrap();
        if !output.status.success() {
            eprintln!("skipped: `{line}` fails on this machine");
        }
        output.status.success()
    }
}

pub fn bash(line: &str, cwd: &Path) -> Launch {
    Launch {
        program: "bash".into(),
        args: vec!["-c".into(), line.into()],
        cwd: cwd.into(),
        env: Vec::new(),
        streams: Streams::Merged,
        sandboxed: false,
    }
}

/// A line that runs Perl, which comes with git and can make any system call.
pub fn perl(code: &str) -> String {
    format!("perl -MSocket -MIO::Socket -e '{code}'")
}

pub async fn finish(mut process: Process) -> (Exit, String) {
    let mut output = String::new();
    process.stdout.read_to_string(&mut output).await.unwrap();
    (process.group.wait().await.unwrap(), output)
}

pub async fn first_line(process: &mut Process) -> String {
    let mut line = String::new();
    loop {
        match process.stdout.read_u8().await.unwrap_or_else(|_| panic!("it printed: {line}")) {
            b'\n' => return line,
            byte => line.push(byte.into()),
        }
    }
}

pub fn is_alive(pid: &str) -> bool {
    assert!(pid.parse::<u32>().is_ok(), "not a pid: {pid}");
    if cfg!(target_os = "linux") {
        let status = fs::read_to_string(format!("/proc/{pid}/stat"));
        return status.is_ok_and(|status| !status.contains(") Z "));
    }
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    !matches!(state.first(), None | Some(b'Z'))
}

#[track_caller]
pub fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(5));
    }
}

fn landlock_version() -> u32 {
    let script = cfg!(target_os = "linux").then_some("print syscall(444, 0, 0, 1)");
    let output = Command::new("perl").args(["-e", script.unwrap_or("")]).output().unwrap();
    String::from_utf8_lossy(&output.stdout).parse().unwrap_or(0)
}
