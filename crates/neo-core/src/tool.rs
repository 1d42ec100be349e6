//! Things that the model can do.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::gate::Gate;
use crate::{BoxError, Call, Event, Label, Link, Preview, Terms, ToolResult, schema};

/// Something that the model can call.
///
/// An error from [`plan`](Self::plan) or [`run`](Self::run) goes to the model as a failed result,
/// and the turn goes on.
#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// The arguments. The model reads the doc comments of its fields.
    type Input: DeserializeOwned + JsonSchema + Send + Sync;

    /// The name that the model calls it by: letters, digits, `_` and `-`.
    fn name(&self) -> &str;

    /// What the model is told about it.
    fn description(&self) -> &str;

    /// What the call would do, without doing it. Earlier calls that change anything have finished
    /// by now. The default admits to an unknown effect, so the call runs alone.
    fn plan(&self, _input: &Self::Input) -> Result<Plan, BoxError> {
        let effect = Effect::Other { name: self.name().into() };
        Ok(Plan { label: Label::new(self.name(), ""), effects: vec![effect] })
    }

    /// What to show a user who is asked to approve the call. An error fails the call unasked.
    async fn preview(&self, _input: &Self::Input) -> Result<Option<Preview>, BoxError> {
        Ok(None)
    }

    /// Does it. A slow tool should return what it has soon after [`Link::cancelled`].
    async fn run(&self, input: Self::Input, context: &ToolContext) -> Result<ToolResult, BoxError>;
}

/// A tool as the model sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolSpec {
    /// Its name.
    pub name: String,
    /// What it does and when to use it.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: Value,
}

/// What a call would do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    /// The call in a few words.
    pub label: Label,
    /// All that it would touch. Layers and the scheduler judge these, never the tool's name.
    pub effects: Vec<Effect>,
}

impl Plan {
    /// Whether the call only looks, and so may run beside others like it.
    pub fn only_reads(&self) -> bool {
        self.effects.iter().all(|effect| matches!(effect, Effect::Read { .. }))
    }

    /// Whether the call only looks, at files or at the web.
    pub fn changes_nothing(&self) -> bool {
        self.effects
            .iter()
            .all(|effect| matches!(effect, Effect::Read { .. } | Effect::Connect { .. }))
    }

    /// The paths that the call writes.
    pub fn writes(&self) -> impl Iterator<Item = &Path> {
        self.effects.iter().filter_map(|effect| match effect {
            Effect::Write { path } => Some(path.as_path()),
            _ => None,
        })
    }

    /// The paths that the call reads or writes.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.effects.iter().filter_map(|effect| match effect {
            Effect::Read { path } | Effect::Write { path } => Some(path.as_path()),
            _ => None,
        })
    }
}

/// One thing that a call touches. Paths are absolute, with `..` and symlinks resolved.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Effect {
    /// Reads a file, or the files under a directory.
    Read {
        /// The file or directory.
        path: PathBuf,
    },
    /// Creates or changes a file.
    Write {
        /// The file.
        path: PathBuf,
    },
    /// Runs a shell line.
    Run {
        /// The line, in bash syntax.
        command: String,
        /// Where it starts.
        cwd: PathBuf,
        /// Whether the model asked to run it outside the sandbox.
        unsandboxed: bool,
    },
    /// Reaches a host over the network.
    Connect {
        /// Its name or address.
        host: String,
        /// Whether it is, or resolves to, a loopback or private address.
        private: bool,
    },
    /// Hands work to another agent, which may change things. Its own calls are judged one by one.
    Delegate,
    /// Does something that cannot be described more closely.
    Other {
        /// What rules call it.
        name: String,
    },
}

/// What a running tool is given.
#[derive(Clone)]
pub struct ToolContext {
    /// The call, with the plan that was approved.
    pub call: Call,
    /// The conditions that the layers set.
    pub terms: Terms,
    /// The way to the front end.
    pub link: Link,
    pub(crate) gate: Gate,
}

impl ToolContext {
    /// A context for running a tool outside an agent, where no layer objects to anything.
    pub fn new(call: Call, terms: Terms, link: Link) -> Self {
        Self { call, terms, link, gate: Gate::default() }
    }

    /// Has the layers judge something that the plan could not foresee, such as a redirect. The
    /// error is the result to return if it is refused.
    pub async fn permit(&self, plan: Plan) -> Result<(), ToolResult> {
        let call = Call { plan, ..self.call.clone() };
        let (_, questions) = self.gate.judge(&call, &self.link).await?;
        self.gate.ask(questions, &call, None, &self.link).await
    }

    /// Shows the user output of a call that is still running.
    pub fn show(&self, text: impl Into<String>) {
        self.link.emit(Event::CallOutput { id: self.call.id.clone(), text: text.into() });
    }
}

/// A [`Tool`] of any type, cheap to clone, so that tools can share a list.
#[derive(Clone)]
pub struct AnyTool(pub(crate) Arc<dyn JsonTool>);

impl AnyTool {
    /// The tool's name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The tool as the model sees it.
    pub fn spec(&self) -> ToolSpec {
        self.0.spec()
    }

    /// [`Tool::plan`], for arguments in JSON.
    pub fn plan(&self, input: &Value) -> Result<Plan, BoxError> {
        self.0.plan(input)
    }

    /// [`Tool::run`], for the call in `context`. No layer is consulted.
    pub async fn run(&self, context: &ToolContext) -> Result<ToolResult, BoxError> {
        self.0.run(context).await
    }
}

impl<T: Tool> From<T> for AnyTool {
    fn from(tool: T) -> Self {
        Self(Arc::new(tool))
    }
}

#[async_trait]
pub(crate) trait JsonTool: Send + Sync {
    fn name(&self) -> &str;
    fn spec(&self) -> ToolSpec;
    fn plan(&self, input: &Value) -> Result<Plan, BoxError>;
    async fn preview(&self, input: &Value) -> Result<Option<Preview>, BoxError>;
    async fn run(&self, context: &ToolContext) -> Result<ToolResult, BoxError>;
}

#[async_trait]
impl<T: Tool> JsonTool for T {
    fn name(&self) -> &str {
        Tool::name(self)
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: Tool::name(self).into(),
            description: self.description().trim().into(),
            input_schema: schema::for_input::<T::Input>(),
        }
    }

    fn plan(&self, input: &Value) -> Result<Plan, BoxError> {
        Tool::plan(self, &parse(input)?)
    }

    async fn preview(&self, input: &Value) -> Result<Option<Preview>, BoxError> {
        Tool::preview(self, &parse(input)?).await
    }

    async fn run(&self, context: &ToolContext) -> Result<ToolResult, BoxError> {
        Tool::run(self, parse(&context.call.input)?, context).await
    }
}

fn parse<T: DeserializeOwned>(input: &Value) -> Result<T, BoxError> {
    serde_path_to_error::deserialize(input)
        .map_err(|error| format!("Invalid arguments: {error}.").into())
}
