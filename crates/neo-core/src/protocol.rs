//! What front ends and the engine say to each other.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Call, Checklist, Diff, Effort, Message, Origin, Prompt, Response, Retry, SlashSpec, Spend,
    ToolUse,
};

/// Something that a front end asks of the engine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Command {
    /// Starts a turn. During one it steers: calls that have not started are skipped, and the
    /// message follows their results.
    Prompt(Prompt),
    /// Takes back steering that the model has not seen yet, as a `returned` event.
    Unsteer,
    /// Starts a turn with no new message, to carry on after a failure.
    Continue,
    /// Runs a tool for the user as a turn of its own, under the same layers. The model never
    /// sees it.
    Call {
        /// The tool's name.
        name: String,
        /// Its arguments.
        input: Value,
    },
    /// Runs a slash command. Exactly one `response` event answers it.
    Slash {
        /// Its name, without the slash.
        name: String,
        /// The rest of the line.
        args: String,
    },
    /// Answers a `question` event.
    Answer {
        /// The question's id.
        id: u64,
        /// The answer.
        answer: Answer,
    },
    /// Stops the turn or slash command in progress.
    Cancel,
    /// Says that a prompt is likely to come soon.
    WarmUp,
    /// Cancels, saves and ends the event stream. If saving fails, an `unsaved` event follows and
    /// the engine stays.
    Quit,
}

/// Something that happened in the engine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// The model, the context or the spend changed. Also sent at the start.
    Status(Status),
    /// A layer's short status changed, such as `mode` or `jobs`.
    Indicator {
        /// Which one.
        name: String,
        /// Its text, or nothing to remove it.
        value: Option<String>,
    },
    /// The slash commands on offer. Sent at the start.
    Commands {
        /// The commands.
        commands: Vec<SlashSpec>,
    },
    /// The conversation is now this one: it was resumed, rewound or cleared.
    History {
        /// Its messages, with those that were compacted in place of their summary.
        messages: Vec<Message>,
    },
    /// A turn began.
    TurnStarted,
    /// A message from the user entered the conversation.
    Prompt {
        /// The message as typed.
        text: String,
    },
    /// A request went to the model.
    Request,
    /// More of the reply.
    Text {
        /// The new text.
        text: String,
    },
    /// More of the model's reasoning.
    Thinking {
        /// The new text.
        text: String,
    },
    /// The model began to write a tool call.
    Drafting {
        /// The tool's name.
        name: String,
    },
    /// The request failed and will be sent again. The text since `request` is void.
    Retry(Retry),
    /// The engine waits for an `answer` command, until the turn ends.
    Question(Question),
    /// A tool began to run.
    CallStarted(Call),
    /// More output of a running tool.
    CallOutput {
        /// The call's id.
        id: String,
        /// The new text.
        text: String,
    },
    /// A call has its result. One that never ran has no `call_started`.
    CallFinished(Box<ToolUse>),
    /// The checklist changed.
    Checklist(Checklist),
    /// The history is being summarised.
    Compacting,
    /// The history was summarised.
    Compacted {
        /// Its size before, in tokens.
        before: u64,
        /// Its estimated size now.
        after: u64,
    },
    /// Something for the user to know.
    Notice {
        /// How much it matters.
        level: Level,
        /// What to show.
        text: String,
    },
    /// What the provider's server sent for the request that is about to fail the turn. It may quote
    /// the request, so `neo run` leaves it out.
    ErrorResponse {
        /// The body, as it came.
        text: String,
    },
    /// Messages that never reached the model, to hand back to the user.
    Returned {
        /// The messages, in the order sent.
        prompts: Vec<Prompt>,
    },
    /// The conversation could not be saved. The next save tries again.
    Unsaved {
        /// Why.
        error: String,
    },
    /// A slash command's answer.
    Response {
        /// The answer.
        response: Response,
    },
    /// The turn ended.
    TurnEnded(TurnEnd),
}

/// The state of an agent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    /// The provider and model.
    #[serde(flatten)]
    pub origin: Origin,
    /// The effort, if one was chosen.
    pub effort: Option<Effort>,
    /// About how many tokens the next request holds.
    pub context_tokens: u64,
    /// How many it may hold, if known.
    pub context_window: Option<u64>,
    /// The size at which the history is summarised, if it ever is.
    pub compact_at: Option<u64>,
    /// What the whole conversation has spent.
    pub spend: Spend,
    /// The id under which the conversation is saved, once it is.
    pub session_id: Option<String>,
}

/// How much a notice matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// All is well.
    Info,
    /// Something did not go as the user would expect.
    Warning,
}

/// A yes-or-no question for the user.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    /// What the answer must quote. [`Link::ask`](crate::Link::ask) sets it.
    pub id: u64,
    /// The question, such as `Run this command?`.
    pub title: String,
    /// Why it is asked, where that is not obvious.
    pub reason: Option<String>,
    /// What "always" would allow; `None` if that answer is not on offer.
    pub grant: Option<String>,
    /// The call that waits for the answer, if one does.
    pub call: Option<Call>,
    /// The task of the child agent that asks, if it is not the main agent.
    pub asker: Option<String>,
    /// What would happen on a yes.
    pub preview: Option<Preview>,
}

/// What a user sees before approving.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Preview {
    /// A shell line.
    Command(String),
    /// A change to a file.
    Diff(Diff),
    /// Anything else.
    Text(String),
}

/// The user's answer to a [`Question`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// Yes, this once.
    Yes,
    /// Yes, and to all that the question's `grant` covers.
    Always,
    /// No.
    No,
}

/// The end of a turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TurnEnd {
    /// How it ended.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The text of the turn's last reply: the answer, or what there was of it.
    pub answer: String,
    /// What the turn spent.
    pub spend: Spend,
}

/// How a turn ended. Only `Done` means that the model finished its work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "outcome", content = "reason", rename_all = "snake_case")]
pub enum Outcome {
    /// The model finished.
    Done,
    /// The user stopped it.
    Cancelled,
    /// The model declined.
    Refused(String),
    /// A limit or a layer stopped it.
    Halted(String),
    /// Something went wrong.
    Failed(String),
}
