//! Layers that stop a turn which has gone wrong.

use async_trait::async_trait;

use crate::{Halt, Layer, Message, Turn, text};

/// Halts a turn in which the model keeps making the same failing calls.
#[derive(Debug, Clone, Copy)]
pub struct RepeatGuard;

const MAX_REPEATS: usize = 5;

#[async_trait]
impl Layer for RepeatGuard {
    async fn before_request(&self, turn: Turn<'_>) -> Result<(), Halt> {
        if turn.spend.requests < MAX_REPEATS as u64 {
            return Ok(());
        }
        let steps = turn.conversation.messages().iter().rev().map_while(|message| match message {
            Message::Step(step) if step.tool_uses().all(|used| used.result.is_error()) => {
                let calls = step.tool_uses();
                Some(calls.map(|used| (&used.call.name, &used.call.input, &used.result.text)))
            }
            _ => None,
        });
        let failures: Vec<Vec<_>> = steps.take(MAX_REPEATS).map(Iterator::collect).collect();
        if failures.len() == MAX_REPEATS
            && failures.iter().all(|failure| *failure == failures[0])
            && let Some((name, _, error)) = failures[0].first()
        {
            let error = text::one_line(error, 200);
            let reason =
                format!("the same `{name}` call failed {MAX_REPEATS} times in a row: {error}");
            return Err(Halt(reason));
        }
        Ok(())
    }
}

/// Halts a turn that has cost this many US dollars. The request that crosses the limit is paid for.
#[derive(Debug, Clone, Copy)]
pub struct CostLimit(pub f64);

#[async_trait]
impl Layer for CostLimit {
    async fn before_request(&self, turn: Turn<'_>) -> Result<(), Halt> {
        let limit = self.0;
        match turn.spend.cost_usd {
            Some(cost) if cost < limit => Ok(()),
            Some(cost) => Err(Halt(format!("the turn has cost ${cost:.4}; its limit is ${limit}"))),
            None => Err(Halt(format!(
                "this model's cost is unknown, so the limit of ${limit} cannot be kept; \
                 remove the limit or give the model a price"
            ))),
        }
    }
}
