//! Asking `gh` about GitHub Actions runs.

use std::io;
use std::path::Path;
use std::time::Duration;

use neo_core::text::one_line;
use neo_core::{Exit, Launch, Launcher, Process, Streams};
use serde::Deserialize;
use tokio::io::{AsyncReadExt, copy, sink};
use tokio::time::timeout;

use crate::digest;

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// Of longer output, only the end is kept.
const KEPT_BYTES: usize = 2 << 20;
const LOG_LINES: usize = 50;
const MAX_LINE_BYTES: usize = 400;
const MAX_JOBS: usize = 10;
/// The variables that would have `gh` colour its JSON, whatever it writes to.
const PLAIN: [(&str, &str); 2] = [("CLICOLOR_FORCE", "0"), ("GH_FORCE_TTY", "")];

pub(super) struct GitHub<'a> {
    pub(super) launcher: &'a dyn Launcher,
    pub(super) root: &'a Path,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Run {
    database_id: u64,
    pub(super) workflow_name: String,
    conclusion: Conclusion,
    pub(super) url: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Conclusion {
    #[serde(rename = "")]
    NotYet,
    #[serde(alias = "skipped", alias = "neutral")]
    Success,
    #[serde(alias = "timed_out", alias = "startup_failure")]
    Failure,
    /// It was cancelled, or waits for a maintainer: nothing that a change to the code would mend.
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
struct Jobs {
    jobs: Vec<Job>,
}

#[derive(Deserialize)]
struct Job {
    name: String,
    conclusion: Conclusion,
}

impl Run {
    pub(super) fn is_over(&self) -> bool {
        self.conclusion != Conclusion::NotYet
    }

    pub(super) fn has_passed(&self) -> bool {
        self.conclusion == Conclusion::Success
    }

    pub(super) fn has_failed(&self) -> bool {
        self.conclusion == Conclusion::Failure
    }
}

impl GitHub<'_> {
    /// The runs for `commit`; none if `gh` has no answer now. It is an error if `gh` cannot start.
    pub(super) async fn runs(&self, commit: &str) -> io::Result<Vec<Run>> {
        let fields = "databaseId,workflowName,conclusion,url";
        let args = ["run", "list", "--commit", commit, "--limit", "100", "--json", fields];
        Ok(serde_json::from_slice(&self.ask(&args).await?).unwrap_or_default())
    }

    /// The workflow, the address, the jobs that failed and the end of their log.
    pub(super) async fn details(&self, run: &Run) -> String {
        let id = run.database_id.to_string();
        let jobs = self.ask(&["run", "view", &id, "--json", "jobs"]).await.unwrap_or_default();
        let log = self.ask(&["run", "view", &id, "--log-failed"]).await.unwrap_or_default();

        let name = |text: &str| one_line(text, MAX_LINE_BYTES);
        let mut text = format!("workflow: {}\nurl: {}\n", name(&run.workflow_name), name(&run.url));
        let Jobs { jobs } = serde_json::from_slice(&jobs).unwrap_or_default();
        for job in jobs.iter().filter(|job| job.conclusion == Conclusion::Failure).take(MAX_JOBS) {
            text += &format!("failed job: {}\n", name(&job.name));
        }
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<&str> = log.lines().rev().take(LOG_LINES).collect();
        let lines =
            lines.iter().rev().map(|line| &line[..line.floor_char_boundary(MAX_LINE_BYTES)]);
        let tail = digest(lines.collect::<Vec<_>>().join("\n").as_bytes());
        text + if tail.trim().is_empty() { "no log is available" } else { "end of the log:\n" }
            + &tail
    }

    /// What `gh` prints, or nothing if it fails.
    async fn ask(&self, args: &[&str]) -> io::Result<Vec<u8>> {
        let Process { mut stdout, stderr, mut group, stdin } = self.launcher.launch(Launch {
            program: "gh".into(),
            args: args.iter().map(Into::into).collect(),
            cwd: self.root.into(),
            env: PLAIN.map(|(name, value)| (name.into(), value.into())).into(),
            streams: Streams::Separate,
            sandboxed: false,
        })?;
        drop(stdin);
        let mut output = Vec::new();
        let read = async {
            while stdout.read_buf(&mut output).await.is_ok_and(|read| read > 0) {
                if output.len() > 2 * KEPT_BYTES {
                    output.drain(..output.len() - KEPT_BYTES);
                }
            }
        };
        let discard_errors = async { copy(&mut stderr?, &mut sink()).await.ok() };
        let ran = timeout(TIME_LIMIT, async { tokio::join!(read, discard_errors, group.wait()) });
        let has_succeeded = matches!(ran.await, Ok((_, _, Ok(Exit::Code(0)))));
        Ok(if has_succeeded { output } else { Vec::new() })
    }
}
