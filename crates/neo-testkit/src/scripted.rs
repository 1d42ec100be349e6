//! A provider that plays a script in process.

use std::sync::{Arc, Mutex};

use futures_util::stream::{self, StreamExt};
use neo_core::{
    Message, Model, Origin, Part, Provider, ProviderError, ReplyStream, Request, Retry, Stop,
    StreamEvent, ToolCall, ToolSpec, Usage,
};
use serde_json::json;

use crate::Action;

/// A request as the provider received it.
#[derive(Debug, Clone, PartialEq)]
pub struct SeenRequest {
    /// The sections of the system prompt.
    pub system: Vec<String>,
    /// The tools on offer.
    pub tools: Vec<ToolSpec>,
    /// The history.
    pub messages: Vec<Message>,
}

type Script = dyn Fn(usize, &SeenRequest) -> Result<Vec<Action>, ProviderError> + Send + Sync;

/// Answers each request from a script, and remembers the requests.
///
/// Each reply costs a cent. [`Action::Cut`] fails the attempt, and the actions after it are the retry.
pub struct ScriptedProvider {
    model: Model,
    script: Box<Script>,
    requests: Mutex<Vec<SeenRequest>>,
}

impl ScriptedProvider {
    /// Plays `replies` in order.
    pub fn new(replies: impl IntoIterator<Item = Vec<Action>>) -> Arc<Self> {
        let replies: Vec<_> = replies.into_iter().collect();
        Self::answering(move |index, _| Ok(replies.get(index).expect("script too short").clone()))
    }

    /// Answers each request, numbered from 0, with what `script` returns.
    pub fn answering(
        script: impl Fn(usize, &SeenRequest) -> Result<Vec<Action>, ProviderError>
        + Send
        + Sync
        + 'static,
    ) -> Arc<Self> {
        let origin = Origin { provider: "scripted".into(), model: "script-1".into() };
        let model = Model { origin, context_window: Some(200_000) };
        Arc::new(Self { model, script: Box::new(script), requests: Mutex::default() })
    }

    /// The requests so far.
    pub fn requests(&self) -> Vec<SeenRequest> {
        self.requests.lock().unwrap().clone()
    }
}

impl Provider for ScriptedProvider {
    fn model(&self) -> &Model {
        &self.model
    }

    fn stream(&self, request: Request<'_>) -> ReplyStream {
        let Request { system, tools, messages, .. } = request;
        let seen =
            SeenRequest { system: system.into(), tools: tools.into(), messages: messages.into() };
        let mut requests = self.requests.lock().unwrap();
        let index = requests.len();
        let reply = (self.script)(index, &seen);
        requests.push(seen);
        let actions = match reply {
            Ok(actions) => actions,
            Err(error) => return stream::iter([Err(error)]).boxed(),
        };
        let tokens = messages.iter().map(Message::tokens).sum::<u64>() + 1;
        let usage = Usage { input_tokens: tokens, output_tokens: 10, ..Usage::default() };
        let actions = [Action::Usage(usage)].into_iter().chain(actions);
        stream::iter(actions.chain([Action::Stop(Stop::Finished)]).enumerate())
            .then(move |(position, action)| play(action, format!("id_{index}_{position}")))
            .flat_map(|events| stream::iter(events.into_iter().map(Ok)))
            .boxed()
    }
}

async fn play(action: Action, fresh_id: String) -> Vec<StreamEvent> {
    match action {
        Action::Say(text) => {
            vec![StreamEvent::Text(text.clone()), StreamEvent::Part(Part::text(text))]
        }
        Action::Think(text) => vec![
            StreamEvent::Thinking(text.clone()),
            StreamEvent::Part(Part::Thinking {
                text,
                replay: Some(json!({ "signature": fresh_id })),
            }),
        ],
        Action::Call { id, name, input } => vec![
            StreamEvent::Drafting(name.clone()),
            StreamEvent::Part(Part::Tool(ToolCall::new(id.unwrap_or(fresh_id), name, input))),
        ],
        Action::Pause(duration) => {
            tokio::time::sleep(duration).await;
            Vec::new()
        }
        Action::Stall => std::future::pending().await,
        Action::Cut => {
            let reason = "the connection broke".into();
            vec![StreamEvent::Retry(Retry { reason, attempt: 1, max_attempts: 4, delay_ms: 0 })]
        }
        Action::Usage(usage) => vec![StreamEvent::Usage { usage, cost_usd: Some(0.01) }],
        Action::Stop(stop) => vec![StreamEvent::Stop(stop)],
    }
}
