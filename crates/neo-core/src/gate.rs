//! Putting a call before the layers, and their questions before the user.

use std::sync::Arc;

use crate::{Answer, Call, Layer, Link, Preview, Question, Terms, ToolResult, ToolStatus, Verdict};

/// A question, and the layer that asks it.
pub(crate) type Objection = (Arc<dyn Layer>, Question);

/// The layers that decide whether a call runs. Each error is the result of a call that must not.
#[derive(Clone, Default)]
pub(crate) struct Gate(pub(crate) Arc<[Arc<dyn Layer>]>);

impl Gate {
    pub(crate) async fn judge(
        &self,
        call: &Call,
        link: &Link,
    ) -> Result<(Terms, Vec<Objection>), ToolResult> {
        let mut terms = Terms::default();
        let mut objections = Vec::new();
        for layer in self.0.iter() {
            match link
                .unless_cancelled(layer.judge(call, &mut terms))
                .await
                .ok_or_else(cancelled)?
            {
                Verdict::Allow => {}
                Verdict::Ask { title, reason, grant } => {
                    let question = Question { title, reason, grant, ..Question::default() };
                    objections.push((Arc::clone(layer), question));
                }
                Verdict::Deny(reason) => return Err(ToolResult::new(ToolStatus::Denied, reason)),
            }
        }
        Ok((terms, objections))
    }

    pub(crate) async fn ask(
        &self,
        objections: Vec<Objection>,
        call: &Call,
        preview: Option<Preview>,
        link: &Link,
    ) -> Result<(), ToolResult> {
        for (layer, question) in objections {
            let offers_grant = question.grant.is_some();
            let question =
                Question { call: Some(call.clone()), preview: preview.clone(), ..question };
            match link.ask(question).await {
                Answer::Always if offers_grant => layer.grant(call).await,
                Answer::Yes | Answer::Always => {}
                Answer::No => {
                    uninterrupted(link)?;
                    let denial = "The user declined this call. Do not try to get around that.";
                    return Err(ToolResult::new(ToolStatus::Denied, denial));
                }
            }
        }
        Ok(())
    }
}

/// Fails once the user has stepped in, after which no call may start.
pub(crate) fn uninterrupted(link: &Link) -> Result<(), ToolResult> {
    if link.is_cancelled() {
        return Err(cancelled());
    }
    if link.is_steered() {
        let skipped = "Skipped, because the user sent a new message before it started.";
        return Err(ToolResult::new(ToolStatus::Skipped, skipped));
    }
    Ok(())
}

pub(crate) fn cancelled() -> ToolResult {
    ToolResult::new(ToolStatus::Cancelled, "Cancelled before it started.")
}
