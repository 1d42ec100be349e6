//! `/tokens`, `/context` and `/compact`.

use neo_core::text::{one_line, tokens};
use neo_core::{
    BoxError, Message, Response, SlashCommand, SlashContext, SlashSpec, Spend, Status, async_trait,
};

use crate::table::table;

const BAR_CELLS: u64 = 40;
const LARGEST_SHOWN: usize = 2;

pub(super) struct Tokens;

#[async_trait]
impl SlashCommand for Tokens {
    fn spec(&self) -> SlashSpec {
        SlashSpec::new("tokens", "", "Show this session's tokens and cost")
    }

    async fn run(&self, _: &str, context: SlashContext<'_>) -> Result<Response, BoxError> {
        let Spend { requests, usage, cost_usd } = context.link.status().spend;
        let rows = [
            ("requests", requests.to_string()),
            ("input", usage.input_tokens.to_string()),
            ("output", usage.output_tokens.to_string()),
            ("cache write", usage.cache_creation_tokens.to_string()),
            ("cache read", usage.cache_read_tokens.to_string()),
            ("cost", cost_usd.map_or("unknown".into(), |cost| format!("${cost:.4}"))),
        ];
        Ok(Response::Text(table(rows.map(|(name, value)| [name.into(), value]))))
    }
}

pub(super) struct Compact;

#[async_trait]
impl SlashCommand for Compact {
    fn spec(&self) -> SlashSpec {
        SlashSpec::new("compact", "[what to keep]", "Summarise the older part of the conversation")
    }

    async fn run(&self, args: &str, mut context: SlashContext<'_>) -> Result<Response, BoxError> {
        context.agent()?.compact(Some(args).filter(|focus| !focus.is_empty())).await?;
        Ok(Response::Text(String::new()))
    }
}

pub(super) struct Context;

#[async_trait]
impl SlashCommand for Context {
    fn spec(&self) -> SlashSpec {
        SlashSpec::new("context", "", "Show what fills the model's window")
    }

    /// During a turn there is only the total, as the history is the loop's.
    async fn run(&self, _: &str, mut context: SlashContext<'_>) -> Result<Response, BoxError> {
        let mut status = context.link.status();
        let Ok(agent) = context.agent() else { return Ok(Response::Text(gauge(&status))) };
        let epoch = agent.conversation().epoch().cloned().unwrap_or_else(|| agent.next_epoch());
        let messages = agent.conversation().messages();
        let steps = agent.conversation().steps();
        let mut results: Vec<_> = steps
            .flat_map(|step| step.tool_uses())
            .map(|used| (used.result.tokens(), &used.label.subject))
            .collect();
        results.sort_by_key(|(size, _)| std::cmp::Reverse(*size));

        let of_results: u64 = results.iter().map(|(size, _)| size).sum();
        let shares = [
            ("tool results", of_results),
            ("conversation", messages.iter().map(Message::tokens).sum::<u64>() - of_results),
            ("tools", epoch.tool_tokens()),
            ("instructions", epoch.system_tokens()),
        ];
        // The parts are estimates; the provider's count of the whole is the better one.
        let estimated: u64 = shares.iter().map(|(_, size)| size).sum();
        if agent.conversation().epoch().is_none() {
            status.context_tokens = estimated;
        }
        let show = |name: &str, size: u64| {
            format!(
                "{name} {}",
                tokens(size.saturating_mul(status.context_tokens) / estimated.max(1))
            )
        };
        let mut lines = vec![
            gauge(&status),
            format!("  {}", shares.map(|(name, size)| show(name, size)).join(" · ")),
        ];
        if !results.is_empty() {
            let largest = results
                .iter()
                .take(LARGEST_SHOWN)
                .map(|(size, subject)| show(&one_line(subject, 24), *size));
            let largest = largest.collect::<Vec<_>>().join(" · ");
            let freed = show("/compact frees about", agent.compactable_tokens());
            lines.push(format!("  largest: {largest} · {freed}"));
        }
        Ok(Response::Text(lines.join("\n")))
    }
}

fn gauge(status: &Status) -> String {
    let used = status.context_tokens;
    let Some(window) = status.context_window.filter(|&window| window > 0) else {
        return format!("Context  {} of an unknown window", tokens(used));
    };
    let share = |part: u64, whole: u64| part.saturating_mul(whole) / window;
    let limit = status.compact_at.map(|at| format!(" · compacts at {}%", share(at + 1, 100)));
    let cell = |index| match index {
        _ if status.compact_at.is_some_and(|at| share(at + 1, BAR_CELLS) == index) => '│',
        _ if index < share(used, BAR_CELLS) => '█',
        _ => '░',
    };
    let bar: String = (0..BAR_CELLS).map(cell).collect();
    let (percent, limit) = (share(used, 100), limit.unwrap_or_default());
    format!("Context  {} of {} ({percent}%){limit}\n{bar}", tokens(used), tokens(window))
}
