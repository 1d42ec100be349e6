//! One agent in a throwaway project, and the ways to time it there.

use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use neo_testkit::{Action, MockServer, Project, Received, Reply, say};

use super::agent::Agent;
use super::process;

/// The model's last word in every script.
pub(super) const FINISHED: &str = "FINISHED";

pub(super) struct Stage<'a> {
    pub(super) agent: &'a Agent,
    pub(super) project: Project,
}

/// A headless run that finished.
pub(super) struct Run {
    started: Instant,
    /// The requests that the script answered.
    pub(super) requests: Vec<Received>,
    /// From the last reply to the exit.
    ending: Duration,
}

impl<'a> Stage<'a> {
    /// A git repository with one commit.
    pub(super) fn new(agent: &'a Agent) -> Self {
        let project = Project::repository();
        project.write("notes.txt", "Nothing to note.\n").commit("Begin");
        Self { agent, project }
    }

    /// The agent's program, with no model to talk to.
    pub(super) fn offline(&self, args: &[&str]) -> Command {
        let mut command = self.project.command(&self.agent.program);
        command.args(args);
        command
    }

    /// Runs a task in which the model gives `replies` and then finishes.
    pub(super) fn run(&self, args: &[&str], replies: Vec<Reply>) -> anyhow::Result<Run> {
        self.run_watched(args, replies, |_| {})
    }

    /// As [`run`](Self::run), with the peak memory up to the last request.
    pub(super) fn weigh(&self, replies: Vec<Reply>) -> anyhow::Result<(Run, f64)> {
        let peak = Arc::new(OnceLock::new());
        let scales = peak.clone();
        let run = self.run_watched(&[], replies, move |pid| {
            scales.get_or_init(|| process::peak_megabytes(pid));
        })?;
        Ok((run, *peak.get().context("the script did not reach its end")?))
    }

    fn run_watched(
        &self,
        args: &[&str],
        replies: Vec<Reply>,
        before_finishing: impl Fn(u32) + Send + Sync + 'static,
    ) -> anyhow::Result<Run> {
        let (expected, replies) = (replies.len() + 1, std::sync::Mutex::new(replies.into_iter()));
        let pid = Arc::new(OnceLock::new());
        let running = pid.clone();
        let server = model(move |_| {
            replies.lock().ok().and_then(|mut replies| replies.next()).unwrap_or_else(|| {
                before_finishing(*running.wait());
                reply([say(FINISHED)])
            })
        });
        let mut command = self.agent.command(&self.project, &server);
        command.args(&self.agent.headless).args(args).arg("Do the task.");
        let started = Instant::now();
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        pid.get_or_init(|| child.id());
        let output = child.wait_with_output()?;
        let ending = server.responded().map(|at| at.elapsed()).unwrap_or_default();

        let requests = Vec::from_iter(server.requests().into_iter().filter(is_work));
        ensure!(
            String::from_utf8_lossy(&output.stdout).contains(FINISHED)
                && requests.len() == expected,
            "{} of {expected} requests came: {}",
            requests.len(),
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(Run { started, requests, ending })
    }

    /// The median time from the start to the first request.
    pub(super) fn start_up(&self, args: &[&str]) -> anyhow::Result<Duration> {
        median_of(15, || Ok(self.run(args, Vec::new())?.start_up()))
    }

    /// The median time that the agent takes to answer the calls that `call` numbers, and the last
    /// of its answers.
    pub(super) fn step(
        &self,
        args: &[&str],
        call: impl Fn(usize) -> Action,
    ) -> anyhow::Result<(Duration, String)> {
        let run = self.run(args, (0..7).map(|number| reply([call(number)])).collect())?;
        Ok((median(run.steps()), run.last_result()))
    }
}

impl Run {
    pub(super) fn start_up(&self) -> Duration {
        self.requests[0].http.arrived - self.started
    }

    /// The time from the end of each reply to the next request.
    pub(super) fn steps(&self) -> Vec<Duration> {
        self.requests[1..].iter().filter_map(|request| request.http.since_response).collect()
    }

    /// The whole run, less the time that the mock took.
    pub(super) fn total(&self) -> Duration {
        self.start_up() + self.steps().iter().sum::<Duration>() + self.ending
    }

    pub(super) fn last_result(&self) -> String {
        self.requests.last().and_then(|request| request.tool_results().pop()).unwrap_or_default()
    }

    /// Fails unless `text` reached the model, since a step that did no work would look quick.
    pub(super) fn require(&self, text: &str) -> anyhow::Result<()> {
        let arrived = self.requests.last().is_some_and(|request| request.contains(text));
        ensure!(arrived, "{text:?} never reached the model: {}", self.last_result());
        Ok(())
    }
}

/// A model that follows `script`, apart from side requests for titles and summaries.
pub(super) fn model(script: impl Fn(&Received) -> Reply + Send + Sync + 'static) -> MockServer {
    MockServer::lenient(move |_, request| match is_work(request) {
        true => script(request),
        false => reply([say("The work so far.")]),
    })
}

fn is_work(request: &Received) -> bool {
    request.tool_names().len() > 1
}

pub(super) fn reply(actions: impl IntoIterator<Item = Action>) -> Reply {
    Vec::from_iter(actions).into()
}

/// The time that `command` takes. It must print `expected`.
pub(super) fn time(command: &mut Command, expected: &str) -> anyhow::Result<Duration> {
    let started = Instant::now();
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let elapsed = started.elapsed();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(printed.contains(expected), "{command:?} printed no {expected:?}: {printed:.500}");
    Ok(elapsed)
}

pub(super) fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times.get(times.len() / 2).copied().unwrap_or_default()
}

/// The median of `runs` measurements that follow one to warm up.
pub(super) fn median_of(
    runs: usize,
    mut measure: impl FnMut() -> anyhow::Result<Duration>,
) -> anyhow::Result<Duration> {
    measure()?;
    (0..runs).map(|_| measure()).collect::<Result<_, _>>().map(median)
}
