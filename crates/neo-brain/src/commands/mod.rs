//! The `/neo:` commands. Each gathers its facts here, and turns to the model only for judgement.

mod equip;
mod evolve;
mod init;
mod surveys;
mod train;

use std::path::PathBuf;
use std::sync::Arc;

use neo_core::text::clip_middle;
use neo_core::{
    Agent, AnyTool, BoxError, Call, Layer, Prompt, Response, SlashCommand, SlashContext, SlashSpec,
    Terms, Verdict, async_trait,
};

use crate::writes::written;
use crate::{Brain, Host};
pub(crate) use equip::INSTALL_SKILL;
pub(crate) use evolve::EDIT_PROMPT;
pub use init::Invitation;
pub(crate) use train::ADD_SKILL;

const MAX_FACT_BYTES: usize = 24_000;
const GLIMPSED_HITS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Init,
    Save,
    Status,
    Plan,
    Review,
    Map,
    Train,
    Gc,
    Recall,
    Evolve,
    Equip,
}

const LISTING: [(Kind, &str, &str, &str); 11] = [
    (Kind::Init, "init", "", "Give this project a memory"),
    (Kind::Save, "save", "", "Record this session's work in the brain"),
    (Kind::Status, "status", "", "Show the brain at a glance"),
    (Kind::Plan, "plan", "[request]", "Plan large work, and run it once you approve"),
    (Kind::Review, "review", "[scope]", "Have smith try to break a change"),
    (Kind::Map, "map", "", "Survey the code and rewrite ARCHITECTURE.md"),
    (Kind::Train, "train", "[name]", "Turn a repeated workflow into a skill"),
    (Kind::Gc, "gc", "", "Review stale lessons and decisions"),
    (Kind::Recall, "recall", "<question>", "Answer from the brain, plans and past runs"),
    (Kind::Evolve, "evolve", "", "Fix the prompt behind repeated friction"),
    (Kind::Equip, "equip", "[need]", "Find, audit and install a published skill"),
];

/// All eleven. They read nothing until they are run.
pub fn commands(brain: &Arc<Brain>, host: &Arc<dyn Host>) -> Vec<Arc<dyn SlashCommand>> {
    let command = |(kind, name, args, description)| {
        let project = Project { brain: brain.clone(), host: host.clone() };
        Arc::new(Command { kind, name, args, description, project }) as _
    };
    LISTING.map(command).into()
}

/// What commands and their tools work with.
#[derive(Clone)]
struct Project {
    brain: Arc<Brain>,
    host: Arc<dyn Host>,
}

struct Command {
    kind: Kind,
    name: &'static str,
    args: &'static str,
    description: &'static str,
    project: Project,
}

/// What a command has found.
enum Finding {
    /// All that there is to say.
    Answer(String),
    /// Facts for the model to act on, each under a tag.
    Facts(Vec<(&'static str, String)>),
}

#[async_trait]
impl SlashCommand for Command {
    fn spec(&self) -> SlashSpec {
        SlashSpec::new(format!("neo:{}", self.name), self.args, self.description)
    }

    async fn run(&self, args: &str, context: SlashContext<'_>) -> Result<Response, BoxError> {
        let facts = match self.find(args, context).await? {
            Finding::Answer(text) => return Ok(Response::Text(text)),
            Finding::Facts(facts) => facts,
        };
        let instructions = self.project.brain.prompt(&format!("commands/{}", self.name))?;
        let mut text = format!("<command name=\"/neo:{}\">\n{instructions}\n</command>", self.name);
        for (tag, fact) in facts.into_iter().chain([("arguments", args.into())]) {
            if !fact.trim().is_empty() {
                text += &format!(
                    "\n\n<{tag}>\n{}\n</{tag}>",
                    clip_middle(fact.trim_end(), MAX_FACT_BYTES)
                );
            }
        }
        Ok(Response::Prompt(Prompt::for_command(&format!("neo:{}", self.name), args, text)))
    }
}

impl Command {
    async fn find(&self, args: &str, mut context: SlashContext<'_>) -> Result<Finding, BoxError> {
        let project @ Project { brain, host } = &self.project;
        if self.kind != Kind::Init {
            brain.require()?;
        }
        if host.is_read_only()
            && !matches!(self.kind, Kind::Status | Kind::Recall | Kind::Review | Kind::Plan)
        {
            return Err(
                "this command writes, and the session is readonly; /permissions changes that"
                    .into(),
            );
        }
        let delegate = context.tools().iter().find(|tool| tool.name() == "agent").cloned();
        let needs_subagents =
            "this command needs subagents, which this agent or features.subagents rules out";
        let (link, args) = (context.link.clone(), args.to_owned());
        let mut made = Vec::new();
        if self.kind != Kind::Status {
            let agent = context.agent()?;
            // `neo brain init` leaves the interview to do.
            if self.kind == Kind::Init && !brain.is_blank() {
                made = brain.create()?;
            }
            // The brain may also have come from a shell or a checkout since the session began.
            host.clone().awaken(agent, delegate.clone())?;
        }
        match (self.kind, delegate) {
            (Kind::Init, _) => init::init(project, made, &link).await,
            (Kind::Status, _) => {
                let is_trusted = host.is_trusted();
                Ok(Finding::Answer(brain.aside(move |brain| brain.status(is_trusted)).await??))
            }
            (Kind::Recall, _) => {
                let found = brain.aside(move |brain| brain.recall(&args)).await??;
                link.inform(found.glimpse(GLIMPSED_HITS));
                Ok(Finding::Facts(vec![("hits", found.to_string())]))
            }
            (_, None) => Err(needs_subagents.into()),
            (Kind::Save, _) => Ok(brain.aside(surveys::changes).await?),
            (Kind::Plan, _) => Ok(brain.aside(surveys::grounds).await?),
            (Kind::Review, _) => {
                Ok(brain.aside(move |brain| surveys::review(brain, &args)).await?)
            }
            (Kind::Map, _) => Ok(brain.aside(surveys::layout).await?),
            (Kind::Gc, _) => Ok(brain.aside(surveys::stale).await??),
            (Kind::Train, _) => train::train(project, &args, context.agent()?),
            (Kind::Evolve, _) => evolve::evolve(project, context.agent()?),
            (Kind::Equip, Some(delegate)) => {
                equip::equip(project, delegate, context.agent()?).await
            }
        }
    }
}

/// Gives the agent a tool that only the user's command unlocks, as the one way to write `reserved`.
fn lend(agent: &mut Agent, tool: impl Into<AnyTool>, reserved: PathBuf) {
    let tool = tool.into();
    let layer = Arc::new(Reserved { path: reserved, tool: tool.name().into() });
    agent.amend(|agent| agent.tool(tool).layer(layer));
}

struct Reserved {
    path: PathBuf,
    tool: String,
}

#[async_trait]
impl Layer for Reserved {
    async fn judge(&self, call: &Call, _: &mut Terms) -> Verdict {
        let asks = crate::TOOLS_THAT_ASK.contains(&call.name.as_str());
        if !asks && written(call).is_some_and(|path| path.starts_with(&self.path)) {
            return Verdict::Deny(format!(
                "Denied: that file needs the user's approval. Use {}.",
                self.tool
            ));
        }
        Verdict::Allow
    }
}
