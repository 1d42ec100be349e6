//! Commands that run on after their call has returned.

use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use neo_core::text::{count, one_line};
use neo_core::{
    BoxError, Choice, Fact, Layer, Link, Menu, Response, Shortcut, SlashCommand, SlashContext,
    SlashSpec, async_trait,
};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::logs::{Log, Logs};
use super::{Ending, PlainText, Running};

const MAX_RUNNING: usize = 32;
/// How many jobs that have ended are remembered, with their logs.
const MAX_ENDED: usize = 8;
const SHOWN_BYTES: u64 = 4096;

/// An agent's background jobs.
///
/// As a [`Layer`] it keeps the model and the front end told of them, and stops them all when the
/// agent closes. As a [`SlashCommand`] it is `/jobs`.
pub struct Jobs {
    pub(super) logs: Logs,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    jobs: Vec<Job>,
    link: Link,
}

#[derive(Clone)]
struct Job {
    pid: u32,
    command: String,
    log: PathBuf,
    ending: Option<Ending>,
    /// Asks the job's task to stop it, and closes once that task is done.
    stop: mpsc::Sender<()>,
}

impl Job {
    fn state(&self) -> String {
        self.ending.map_or("running".into(), |ending| ending.to_string())
    }

    fn last_lines(&self) -> Result<String, BoxError> {
        let mut file = fs::File::open(&self.log)?;
        let start =
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(SHOWN_BYTES)))?;
        let mut bytes = Vec::new();
        file.take(SHOWN_BYTES).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let whole_lines = text.split_once('\n').filter(|_| start > 0).map(|(_, rest)| rest);
        Ok(whole_lines.unwrap_or(&text).into())
    }
}

impl Jobs {
    pub(crate) fn new(logs: Logs) -> Self {
        Self { logs, state: Mutex::default() }
    }

    /// The log for one more job, if there may be one.
    pub(super) fn admit(&self) -> Result<Log, BoxError> {
        if self.state.lock().running() >= MAX_RUNNING {
            return Err(format!("{MAX_RUNNING} jobs are running already; stop one first.").into());
        }
        self.logs.for_job().map_err(|error| format!("Cannot create the job's log: {error}.").into())
    }

    /// Looks after a line until all of it has ended. Returns what the model should know.
    pub(super) fn adopt(
        self: &Arc<Self>,
        mut running: Running,
        command: &str,
        mut log: Log,
    ) -> String {
        let (pid, (stop, mut stopped)) = (running.pid(), mpsc::channel(1));
        let handle = format!(
            "job {pid}. Read {} for its output; `kill {pid}` stops it.",
            log.path.display()
        );
        let job =
            Job { pid, command: one_line(command, 100), log: log.path.clone(), ending: None, stop };
        self.update(|jobs| jobs.push(job));
        let jobs = Arc::downgrade(self);
        tokio::spawn(async move {
            let stop = async {
                stopped.recv().await;
                Ending::Stopped
            };
            let write = &mut |lines: &str, plain: &PlainText| log.write(lines, &plain.unfinished());
            let ending = running.follow_all(stop, write).await.unwrap_or(Ending::Stopped);
            if let Some(jobs) = jobs.upgrade() {
                jobs.update(|jobs| record_end(jobs, pid, ending));
            }
        });
        handle
    }

    /// Stops the job with this pid and all its processes. Says whether it was running.
    pub(super) async fn stop(&self, pid: u32) -> bool {
        let Some(job) = self.find(pid).filter(|job| job.ending.is_none()) else { return false };
        job.stop.try_send(()).ok();
        job.stop.closed().await;
        true
    }

    fn find(&self, pid: u32) -> Option<Job> {
        self.state.lock().jobs.iter().rfind(|job| job.pid == pid).cloned()
    }

    fn update(&self, change: impl FnOnce(&mut Vec<Job>)) {
        let mut state = self.state.lock();
        change(&mut state.jobs);
        let running = state.running();
        let value = (running > 0).then(|| count(running, "job", "jobs"));
        state.link.indicate("jobs", value);
    }

    fn menu(&self) -> Response {
        let choice = |job: &Job| {
            let command = format!("/jobs stop {}", job.pid);
            let stop = Shortcut { key: 'x', label: "stop".into(), command };
            Choice {
                label: job.command.clone(),
                detail: format!("{} · pid {}", job.state(), job.pid),
                command: format!("/jobs show {}", job.pid),
                shortcuts: job.ending.is_none().then_some(stop).into_iter().collect(),
                ..Choice::default()
            }
        };
        let choices: Vec<Choice> = self.state.lock().jobs.iter().rev().map(choice).collect();
        if choices.is_empty() {
            return Response::Text("No background jobs.".into());
        }
        Response::Menu(Menu { title: "Background jobs".into(), choices, ..Menu::default() })
    }
}

impl State {
    fn running(&self) -> usize {
        self.jobs.iter().filter(|job| job.ending.is_none()).count()
    }
}

fn record_end(jobs: &mut Vec<Job>, pid: u32, ending: Ending) {
    let ended = jobs.iter().filter(|job| job.ending.is_some());
    if ended.count() >= MAX_ENDED
        && let Some(oldest) = jobs.iter().position(|job| job.ending.is_some())
    {
        fs::remove_file(jobs.remove(oldest).log).ok();
    }
    if let Some(job) = jobs.iter_mut().rfind(|job| job.pid == pid) {
        job.ending = Some(ending);
    }
}

#[async_trait]
impl Layer for Jobs {
    fn on_start(&self, link: &Link) {
        self.state.lock().link = link.clone();
    }

    fn facts(&self) -> Vec<Fact> {
        let line = |job: &Job| {
            format!(
                "\n- pid {}, {}: `{}`, log {}",
                job.pid,
                job.state(),
                job.command,
                job.log.display()
            )
        };
        let lines: String = self.state.lock().jobs.iter().map(line).collect();
        let fact = || Fact::new("background jobs", format!("Background jobs:{lines}"));
        (!lines.is_empty()).then(fact).into_iter().collect()
    }

    async fn on_close(&self) {
        let jobs = self.state.lock().jobs.clone();
        for job in &jobs {
            job.stop.try_send(()).ok();
        }
        for job in &jobs {
            job.stop.closed().await;
        }
        self.logs.remove();
    }
}

#[async_trait]
impl SlashCommand for Jobs {
    fn spec(&self) -> SlashSpec {
        SlashSpec::new("jobs", "[show|stop <pid>]", "Show or stop background jobs")
    }

    async fn run(&self, args: &str, _context: SlashContext<'_>) -> Result<Response, BoxError> {
        let job = |pid: &str| {
            let job = pid.parse().ok().and_then(|pid| self.find(pid));
            job.ok_or_else(|| format!("there is no job {pid}; /jobs lists them"))
        };
        let text = match args.split_whitespace().collect::<Vec<_>>()[..] {
            [] => return Ok(self.menu()),
            ["show", pid] => {
                let job = job(pid)?;
                format!(
                    "{} · {} · {}\n{}",
                    job.command,
                    job.state(),
                    job.log.display(),
                    job.last_lines()?
                )
            }
            ["stop", pid] => {
                let job = job(pid)?;
                let was_running = self.stop(job.pid).await;
                let outcome = if was_running { "Stopped" } else { "Already ended" };
                format!("{outcome}: {}", job.command)
            }
            _ => return Err("use /jobs, /jobs show <pid> or /jobs stop <pid>".into()),
        };
        Ok(Response::Text(text))
    }
}
