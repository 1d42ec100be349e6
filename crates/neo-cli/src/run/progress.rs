//! What a run says on standard error while it works.

use neo_core::text::one_line;
use neo_core::{Event, Level, ToolStatus, ToolUse};
use neo_session::Undo;

const MAX_SUBJECT_CHARS: usize = 72;

/// The line for `event` that belongs in any log.
pub(super) fn problem(event: &Event) -> Option<String> {
    match event {
        Event::Notice { level: Level::Warning, text } => Some(format!("warning: {text}")),
        Event::CallFinished(used) if used.result.status == ToolStatus::Denied => {
            Some(format!("denied: {}: {}", describe(used), used.result.text))
        }
        Event::Retry(retry) => Some(format!(
            "{}; retry {} of {} in {:.1}s",
            retry.reason,
            retry.attempt,
            retry.max_attempts,
            retry.delay_ms as f64 / 1000.0
        )),
        _ => None,
    }
}

/// The line for `event` that only someone watching wants.
pub(super) fn activity(event: &Event) -> Option<String> {
    match event {
        Event::Notice { text, .. } => Some(text.clone()),
        Event::Indicator { name, value } if name == Undo::WAITING => value.clone(),
        Event::CallStarted(call) if !call.plan.only_reads() => {
            let label = &call.plan.label;
            Some(format!("› {} {}", label.verb, one_line(&label.subject, MAX_SUBJECT_CHARS)))
        }
        Event::CallFinished(used) => {
            let mark = if used.result.is_error() { '✗' } else { '✓' };
            let error =
                used.result.is_error().then(|| one_line(&used.result.text, MAX_SUBJECT_CHARS));
            let result = used.result.summary.clone().or(error).map(|result| format!(" · {result}"));
            Some(format!("{mark} {}{}", describe(used), result.unwrap_or_default()))
        }
        Event::Compacted { before, after } => {
            Some(format!("compacted the history from {before} to {after} tokens"))
        }
        _ => None,
    }
}

fn describe(used: &ToolUse) -> String {
    one_line(&used.label.to_string(), MAX_SUBJECT_CHARS)
}
