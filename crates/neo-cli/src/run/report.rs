//! The result of a run, as `--json` prints it.

use neo_core::{Event, Outcome, ToolStatus, TurnEnd, Usage};
use neo_team::{Ending, Replay};
use serde::Serialize;

#[derive(Default, Serialize)]
pub(super) struct Report {
    pub(super) ok: bool,
    pub(super) elapsed_ms: u128,
    provider: String,
    model: String,
    tool_calls: u64,
    tool_errors: u64,
    #[serde(rename = "final", skip_serializing_if = "String::is_empty")]
    pub(super) answer: String,
    requests: u64,
    usage: Usage,
    cost_usd: Option<f64>,
    denied: Vec<Denial>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    team: Option<Replay>,
    #[serde(skip)]
    is_unsaved: bool,
}

#[derive(Serialize)]
struct Denial {
    tool: String,
    subject: String,
    reason: String,
}

impl Report {
    pub(super) fn take_in(&mut self, event: &Event) {
        match event {
            Event::Status(status) => {
                self.provider.clone_from(&status.origin.provider);
                self.model.clone_from(&status.origin.model);
                self.session_id = status.session_id.clone().filter(|_| !self.is_unsaved);
            }
            // The checks of `--until` are Neo's own, not calls by the model.
            Event::CallFinished(used) if used.call.name != "until" => {
                self.tool_calls += 1;
                self.tool_errors += u64::from(used.result.is_error());
                if used.result.status == ToolStatus::Denied {
                    let (tool, subject) = (used.call.name.clone(), used.label.subject.clone());
                    self.denied.push(Denial { tool, subject, reason: used.result.text.clone() });
                }
            }
            Event::Unsaved { error } => {
                self.is_unsaved = true;
                self.fail(format!("the session was not saved: {error}"));
            }
            Event::TurnEnded(end) => self.conclude(end),
            _ => {}
        }
    }

    /// The run has finished only if the team that it was to start has.
    pub(super) fn take_in_team(&mut self, team: Option<Replay>) {
        match &team {
            Some(team) if team.outcome == Some(Ending::Done) => {}
            Some(Replay { id, .. }) => {
                self.fail(format!("the team did not finish; see `neo team replay {id}`"))
            }
            None => self.fail("the team did not start".into()),
        }
        self.team = team;
    }

    /// The result for a person to read.
    pub(super) fn text(&self, columns: usize) -> String {
        let Some(team) = &self.team else { return self.answer.clone() };
        format!("{}\n\n{}", crate::team::frame(team, columns), self.answer).trim_end().into()
    }

    /// Marks the run as failed. The first reason is the one that counts.
    pub(super) fn fail(&mut self, reason: String) {
        self.ok = false;
        self.error.get_or_insert(reason);
    }

    fn conclude(&mut self, TurnEnd { outcome, answer, spend }: &TurnEnd) {
        self.answer.clone_from(answer);
        (self.requests, self.usage) = (spend.requests, spend.usage);
        // Sums of floats end in noise.
        self.cost_usd = spend.cost_usd.map(|cost| (cost * 1e9).round() / 1e9);
        match outcome {
            Outcome::Done if answer.is_empty() && !self.denied.is_empty() => {
                self.fail("the model stopped without an answer after a call was denied".into());
            }
            Outcome::Done if answer.is_empty() && self.tool_calls == self.tool_errors => {
                self.fail("the model stopped without doing or saying anything".into());
            }
            Outcome::Done => self.ok = self.error.is_none(),
            Outcome::Cancelled => self.fail("the run was cancelled".into()),
            Outcome::Refused(reason) => self.fail(format!("the model declined: {reason}")),
            Outcome::Halted(reason) => self.fail(format!("stopped unfinished: {reason}")),
            Outcome::Failed(reason) => self.fail(reason.clone()),
        }
    }
}
