//! Using the `agent` tool, and asking the user, from inside another tool.

use neo_core::{
    Answer, AnyTool, BoxError, Call, Event, Preview, Question, ToolContext, ToolResult,
};
use serde_json::Value;

/// Runs the `agent` tool as a part of the call in `context`. It is judged and shown like any call.
pub(crate) async fn delegate(
    agent: &AnyTool,
    input: Value,
    part: &str,
    context: &ToolContext,
) -> Result<ToolResult, BoxError> {
    let (id, plan) = (format!("{}/{part}", context.call.id), agent.plan(&input)?);
    let mut inner = context.clone();
    inner.call = Call { id, name: agent.name().into(), input, plan: plan.clone() };
    let result = match inner.permit(plan).await {
        Ok(()) => {
            context.link.emit(Event::CallStarted(inner.call.clone()));
            agent.run(&inner).await.unwrap_or_else(|error| ToolResult::failed(error.to_string()))
        }
        Err(refusal) => refusal,
    };
    context.link.emit(inner.call.finished(result.clone()));
    Ok(result)
}

/// Asks the user. Only an explicit yes is one.
pub(crate) async fn approved(title: String, preview: Preview, context: &ToolContext) -> bool {
    let question = Question {
        title,
        call: Some(context.call.clone()),
        preview: Some(preview),
        ..Question::default()
    };
    context.link.ask(question).await != Answer::No
}
