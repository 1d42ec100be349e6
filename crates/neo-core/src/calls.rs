//! Judging and running the calls of one reply, while it still streams.
//!
//! Calls are taken strictly in order. Reads run side by side; anything else runs alone. A call
//! starts before the reply is complete only if it could do no lasting harm should the reply fail.

use std::borrow::Cow;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::stream::{FuturesOrdered, StreamExt};
use tokio::sync::{mpsc, watch};

use crate::gate::{Gate, Objection, cancelled, uninterrupted};
use crate::reply::Ending;
use crate::{
    AnyTool, Call, Entry, Event, Label, Layer, Link, Stop, ToolCall, ToolContext, ToolResult,
    ToolStatus, ToolUse, text,
};

const MAX_PARALLEL_READS: usize = 8;
const MAX_RESULT_BYTES: usize = 256 * 1024;
/// How long a cancelled tool has to return what it has before it is dropped.
const CANCEL_GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Scheduler<'a> {
    pub(crate) tools: &'a [AnyTool],
    pub(crate) layers: &'a [Arc<dyn Layer>],
    pub(crate) link: &'a Link,
    /// How the reply ended, once it has.
    pub(crate) ending: watch::Receiver<Option<Ending>>,
    /// Puts on record that a call is about to change something.
    pub(crate) journal: &'a (dyn Fn(&Entry) + Sync),
}

/// A call that the layers have seen and not denied.
struct Judged<'a> {
    tool: &'a AnyTool,
    context: ToolContext,
    objections: Vec<Objection>,
}

impl Judged<'_> {
    fn may_start_early(&self) -> bool {
        let ToolContext { call, terms, .. } = &self.context;
        self.objections.is_empty() && (call.plan.only_reads() || terms.sandboxed || terms.undoable)
    }

    fn may_run_beside_others(&self) -> bool {
        self.objections.is_empty() && self.context.call.plan.only_reads()
    }
}

impl<'a> Scheduler<'a> {
    /// Answers `calls` in order. If the reply breaks off, only those that had started are answered.
    pub(crate) async fn run(&self, mut calls: mpsc::UnboundedReceiver<ToolCall>) -> Vec<ToolUse> {
        let mut in_flight = InFlight { running: FuturesOrdered::new(), results: Vec::new() };
        while let Some(call) = in_flight.alongside(calls.recv()).await {
            let (label, judged) = in_flight.alongside(self.judge(&call)).await;
            if !judged.as_ref().is_ok_and(Judged::may_start_early) {
                in_flight.alongside(self.ending.clone().wait_for(Option::is_some).map(drop)).await;
            }
            let shares = judged.as_ref().is_ok_and(Judged::may_run_beside_others);
            in_flight.until_at_most(if shares { MAX_PARALLEL_READS - 1 } else { 0 }).await;
            if self.ending.borrow().as_ref().is_some_and(|ending| !ending.is_whole()) {
                break;
            }
            in_flight.running.push_back(self.answer(call, label, judged));
            if !shares {
                in_flight.until_at_most(0).await;
            }
        }
        in_flight.until_at_most(0).await;
        in_flight.results
    }

    async fn judge(&self, call: &ToolCall) -> (Label, Result<Judged<'a>, ToolResult>) {
        let (tool, call) = match self.plan(call) {
            Ok(planned) => planned,
            Err(reason) => return (Label::new(&call.name, ""), Err(ToolResult::failed(reason))),
        };
        let label = call.plan.label.clone();
        let judge = async {
            uninterrupted(self.link)?;
            let gate = Gate(self.layers.into());
            let (terms, objections) = gate.judge(&call, self.link).await?;
            let context = ToolContext { call, terms, link: self.link.clone(), gate };
            Ok(Judged { tool, context, objections })
        };
        (label, judge.await)
    }

    fn plan(&self, call: &ToolCall) -> Result<(&'a AnyTool, Call), String> {
        let ToolCall { id, name, input, .. } = call.clone();
        let Some(tool) = self.tools.iter().find(|tool| tool.name() == name) else {
            let names: Vec<&str> = self.tools.iter().map(AnyTool::name).collect();
            return Err(format!("There is no tool `{name}`. The tools are: {}.", names.join(", ")));
        };
        if !input.is_object() {
            return Err("The arguments are not a valid JSON object. Send the call again.".into());
        }
        let plan = tool.plan(&input).map_err(|error| error.to_string())?;
        Ok((tool, Call { id, name, input, plan }))
    }

    async fn answer(
        &self,
        call: ToolCall,
        label: Label,
        judged: Result<Judged<'a>, ToolResult>,
    ) -> ToolUse {
        let attempt = async { self.execute(&call, judged?).await };
        let mut result = attempt.await.unwrap_or_else(|not_run| not_run);
        let hit_limit = matches!(*self.ending.borrow(), Some(Ending::Stopped(Stop::OutputLimit)));
        if hit_limit && !call.input.is_object() {
            result.text = "Your reply hit the output limit inside this call, so nothing was done. \
                Send it in smaller pieces, such as a short file that you then extend with edits."
                .into();
        }
        if let Cow::Owned(clipped) = text::clip_middle(&result.text, MAX_RESULT_BYTES) {
            result.text = clipped;
        }
        let used = ToolUse { call, label, result };
        self.layers.iter().for_each(|layer| layer.on_result(&used, self.link));
        self.link.emit(Event::CallFinished(Box::new(used.clone())));
        used
    }

    async fn execute(&self, call: &ToolCall, judged: Judged<'a>) -> Result<ToolResult, ToolResult> {
        let Judged { tool, context, objections } = judged;
        uninterrupted(self.link)?;
        if !objections.is_empty() {
            let preview = match tool.0.preview(&call.input).await {
                Ok(preview) => preview,
                // The error could quote a file that the model may not see unasked.
                Err(_) if context.call.plan.paths().any(|path| context.terms.hides(path)) => None,
                Err(error) => return Err(ToolResult::failed(error.to_string())),
            };
            context.gate.ask(objections, &context.call, preview, self.link).await?;
        }
        for layer in self.layers {
            let ready = self.link.unless_cancelled(layer.before_call(&context.call, self.link));
            ready.await.ok_or_else(cancelled)?;
        }
        if !context.call.plan.only_reads() {
            let label = context.call.plan.label.clone();
            (self.journal)(&Entry::Started { call: call.clone(), label });
        }
        self.link.emit(Event::CallStarted(context.call.clone()));
        let given_up = self.link.cancelled().then(|()| tokio::time::sleep(CANCEL_GRACE));
        let mut result = tokio::select! {
            biased;
            ran = AssertUnwindSafe(tool.run(&context)).catch_unwind() => match ran {
                Ok(ran) => ran.unwrap_or_else(|error| ToolResult::failed(error.to_string())),
                Err(_) => ToolResult::failed("The tool crashed; its work may be half done."),
            },
            () = given_up => {
                ToolResult::new(ToolStatus::Cancelled, "Cancelled; its work may be half done.")
            }
        };
        for layer in self.layers {
            layer.after_call(&context.call, &context.terms, &mut result).await;
        }
        Ok(result)
    }
}

/// The calls in flight, and the results so far in call order.
struct InFlight<F: Future<Output = ToolUse>> {
    running: FuturesOrdered<F>,
    results: Vec<ToolUse>,
}

impl<F: Future<Output = ToolUse>> InFlight<F> {
    /// Waits for `work` while the calls in flight make progress.
    async fn alongside<T>(&mut self, work: impl Future<Output = T>) -> T {
        tokio::pin!(work);
        loop {
            tokio::select! {
                biased;
                Some(result) = self.running.next() => self.results.push(result),
                output = &mut work => return output,
            }
        }
    }

    async fn until_at_most(&mut self, count: usize) {
        while self.running.len() > count {
            self.results.extend(self.running.next().await);
        }
    }
}
