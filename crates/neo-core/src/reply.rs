//! Reading one attempt at a reply off a provider's stream.

use std::collections::HashSet;

use futures_util::StreamExt;

use crate::{
    Conversation, Event, Link, Origin, Part, ProviderError, ProviderErrorKind, ReplyStream, Retry,
    Spend, Step, Stop, StreamEvent, ToolCall, ToolUse,
};

/// How an attempt ended.
#[derive(Debug, Clone)]
pub(crate) enum Ending {
    Stopped(Stop),
    Retry(Retry),
    Failed(ProviderError),
    Cancelled,
}

impl Ending {
    /// Whether the model stands behind the reply, so that all of its calls are answered.
    pub(crate) fn is_whole(&self) -> bool {
        matches!(self, Self::Stopped(stop) if !matches!(stop, Stop::Refused(_)))
    }
}

/// What one attempt has sent so far.
#[derive(Default)]
pub(crate) struct Reply {
    parts: Vec<Part<ToolCall>>,
    /// Text that is not in a finished part yet.
    open_text: String,
    /// The calls as the provider sent them, before any id was replaced.
    sent_calls: Vec<ToolCall>,
    ids: HashSet<String>,
    pub(crate) spend: Spend,
}

impl Reply {
    /// Takes in `stream` until the attempt ends. What there is to show goes to `show`, and each
    /// call to `on_call` as soon as it is whole.
    pub(crate) async fn read(
        &mut self,
        stream: &mut ReplyStream,
        conversation: &Conversation,
        link: &Link,
        show: impl Fn(Event),
        on_call: impl Fn(ToolCall),
    ) -> Ending {
        loop {
            let event = match link.unless_cancelled(stream.next()).await {
                Some(Some(Ok(event))) => event,
                Some(Some(Err(error))) => return Ending::Failed(error),
                Some(None) => {
                    let message = "the model's reply ended before it was complete";
                    return Ending::Failed(ProviderError::new(ProviderErrorKind::Other, message));
                }
                None => return Ending::Cancelled,
            };
            match event {
                StreamEvent::Text(text) => {
                    self.open_text.push_str(&text);
                    show(Event::Text { text });
                }
                StreamEvent::Thinking(text) => show(Event::Thinking { text }),
                StreamEvent::Drafting(name) => show(Event::Drafting { name }),
                StreamEvent::Part(Part::Tool(call)) => {
                    if let Some(call) = self.identify(call, conversation) {
                        self.parts.push(Part::Tool(call.clone()));
                        on_call(call);
                    }
                }
                StreamEvent::Part(part) => {
                    if matches!(part, Part::Text { .. }) {
                        self.open_text.clear();
                    }
                    self.parts.push(part);
                }
                StreamEvent::Usage { usage, cost_usd } => {
                    self.spend = Spend { requests: 0, usage, cost_usd };
                }
                StreamEvent::Warning(text) => link.warn(text),
                StreamEvent::Retry(retry) => return Ending::Retry(retry),
                StreamEvent::Stop(stop) => {
                    if self.spend.usage.prompt_tokens() == 0 {
                        // A finished reply was paid for, even if the server did not say how much.
                        self.spend.cost_usd = None;
                    }
                    return Ending::Stopped(stop);
                }
            }
        }
    }

    /// Gives a call an id that the conversation has not used, or drops it as a mere repeat.
    fn identify(&mut self, mut call: ToolCall, conversation: &Conversation) -> Option<ToolCall> {
        let sent = ToolCall::new(&call.id, &call.name, call.input.clone());
        if !call.id.is_empty() && self.sent_calls.contains(&sent) {
            return None;
        }
        self.sent_calls.push(sent);
        let mut serial = self.ids.len();
        while call.id.is_empty() || self.ids.contains(&call.id) || conversation.has_call(&call.id) {
            call.id = format!("call_{}_{serial}", conversation.spend().requests);
            serial += 1;
        }
        self.ids.insert(call.id.clone());
        Some(call)
    }

    /// Joins the reply with `results`, which answer its first calls in order. Any other call is
    /// dropped.
    pub(crate) fn into_step(self, origin: Origin, ending: &Ending, results: Vec<ToolUse>) -> Step {
        let mut results = results.into_iter().peekable();
        let mut parts = Vec::new();
        for part in self.parts {
            // Of a broken reply only text is kept past the last started call: reasoning and ids
            // are valid only together with all that came after them.
            let intact = ending.is_whole() || results.peek().is_some();
            match part {
                Part::Text { text, replay } if intact => parts.push(Part::Text { text, replay }),
                Part::Text { text, .. } => parts.push(Part::text(text)),
                Part::Thinking { text, replay } if intact => {
                    parts.push(Part::Thinking { text, replay });
                }
                Part::Thinking { .. } => {}
                Part::Tool(_) => parts.extend(results.next().map(Part::Tool)),
            }
        }
        if !self.open_text.is_empty() {
            parts.push(Part::text(self.open_text));
        }
        let usage = self.spend.usage;
        let context_tokens = (usage.prompt_tokens() > 0).then(|| usage.total_tokens());
        Step { origin, parts, context_tokens }
    }
}
