//! The one `mcp` tool.

use std::sync::Arc;

use neo_core::text::one_line;
use neo_core::{
    BoxError, Effect, Label, Layer, Plan, Preview, Tool, ToolContext, ToolResult, ToolStatus,
    async_trait,
};
use neo_workspace::threads::try_blocking;
use neo_workspace::{Defaults, ReadError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::time::timeout;

use crate::catalogue::RemoteTool;
use crate::connection::{CallError, Connection};
use crate::introductions::Introductions;
use crate::search::search;
use crate::server::Server;
use crate::{Fitter, Servers, content};

/// With this cap the tool adds under 1 kB to a request, however many servers there are.
const MAX_NAME_CHARS: usize = 240;

/// Searches, describes and calls the tools of all [`Servers`]. Each agent has its own.
pub struct McpTool {
    servers: Arc<Servers>,
    fitter: Arc<dyn Fitter>,
    description: String,
    introductions: Arc<Introductions>,
}

/// The arguments of [`McpTool`].
#[derive(Deserialize, JsonSchema)]
pub struct McpInput {
    action: Action,
    /// For search: keywords. Omit to list every tool's name.
    query: Option<String>,
    /// For describe and call: server/tool
    tool: Option<String>,
    /// For call: the tool's own arguments
    #[schemars(with = "Option<Map<String, Value>>")]
    arguments: Option<Value>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Search,
    Describe,
    Call,
}

impl McpInput {
    fn arguments(&self) -> Result<Map<String, Value>, &'static str> {
        match &self.arguments {
            None => Some(Map::new()),
            Some(Value::Object(arguments)) => Some(arguments.clone()),
            // Models often quote an object whose schema they were not given.
            Some(Value::String(quoted)) => serde_json::from_str(quoted).ok(),
            Some(_) => None,
        }
        .ok_or("`arguments` must be a JSON object.")
    }
}

impl McpTool {
    /// The tool, described by `tools/mcp.md` and the names of the servers.
    pub fn new(
        servers: Arc<Servers>,
        fitter: Arc<dyn Fitter>,
        defaults: &Defaults,
    ) -> Result<Self, ReadError> {
        let names = one_line(&servers.names(), MAX_NAME_CHARS);
        let description = defaults.text("tools/mcp.md")?.replace("{servers}", &names);
        Ok(Self { servers, fitter, description, introductions: Arc::default() })
    }

    /// Goes with the tool. It has servers' instructions shown again once the model has lost them.
    pub fn layer(&self) -> Arc<dyn Layer> {
        self.introductions.clone()
    }

    /// The server, and the tool's name there. Only this exact spelling is ever called, since rules
    /// are matched against it.
    fn route<'a>(&'a self, input: &'a McpInput) -> Result<(&'a Server, &'a str), String> {
        let named = input.tool.as_deref().and_then(|name| name.trim().split_once('/'));
        let (server, tool) = named.ok_or("Give `tool` as server/tool, the way search lists it.")?;
        Ok((self.servers.named(server)?, tool))
    }

    async fn act(&self, input: &McpInput) -> Result<ToolResult, BoxError> {
        if matches!(input.action, Action::Search) {
            let query = input.query.as_deref().unwrap_or_default();
            return Ok(search(&self.servers.all, query, &self.introductions).await);
        }
        let (server, name) = self.route(input)?;
        let connection = server.connect().await;
        let connection =
            connection.map_err(|why| format!("The server {} failed: {why}", server.name))?;
        // Not every server announces a new tool.
        if connection.take_change() || !connection.tools().iter().any(|tool| tool.name == name) {
            timeout(server.settings.start_limit(), connection.list_tools()).await.ok();
        }
        let tools = connection.tools();
        let tool = tools.iter().find(|tool| tool.name == name).ok_or_else(|| {
            format!("The server {} has no tool `{name}`. Search for the right name.", server.name)
        })?;
        if matches!(input.action, Action::Call) {
            return self.call(server, &connection, tool, input.arguments()?).await;
        }
        let advice = self.introductions.first(&server.name, &connection);
        let parts: Vec<_> =
            [Some(tool.in_full(&server.name)), advice].into_iter().flatten().collect();
        Ok(ToolResult::ok(parts.join("\n")))
    }

    async fn call(
        &self,
        server: &Server,
        connection: &Connection,
        tool: &RemoteTool,
        arguments: Map<String, Value>,
    ) -> Result<ToolResult, BoxError> {
        let (limit, is_incomplete) =
            (server.settings.call_limit(), tool.lacks_required(&arguments));
        let unknown = |why: String| {
            let name = &server.name;
            format!(
                "The call may or may not have taken effect, and was not repeated. The server {name} gave no result: {why}"
            )
        };
        let mut result = match timeout(limit, connection.call(&tool.name, arguments)).await {
            Ok(Ok(result)) => {
                let fitter = self.fitter.clone();
                try_blocking(move || Ok(content::read(result, &*fitter))).await?
            }
            Ok(Err(CallError::Refused(reason))) => ToolResult::failed(reason),
            Ok(Err(CallError::Unknown(reason))) => Err(unknown(server.secrets().conceal(&reason)))?,
            Ok(Err(CallError::Broken(reason))) => Err(unknown(server.abandon(reason).await))?,
            Err(_) => Err(unknown(format!("{}s passed, its `call_seconds`", limit.as_secs())))?,
        };
        if result.is_error() && is_incomplete {
            result.text += &format!("\n{}", tool.arguments());
        }
        Ok(result)
    }
}

#[async_trait]
impl Tool for McpTool {
    type Input = McpInput;

    fn name(&self) -> &str {
        "mcp"
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn plan(&self, input: &McpInput) -> Result<Plan, BoxError> {
        let full_name =
            || self.route(input).map(|(server, tool)| format!("{}/{tool}", server.name));
        let (label, effects) = match input.action {
            Action::Search => {
                (Label::new("mcp search", input.query.as_deref().unwrap_or_default()), Vec::new())
            }
            Action::Describe => (Label::new("mcp describe", full_name()?), Vec::new()),
            Action::Call => {
                let name = full_name()?;
                input.arguments()?;
                (Label::new("mcp", &name), vec![Effect::Other { name: format!("mcp:{name}") }])
            }
        };
        Ok(Plan { label, effects })
    }

    async fn preview(&self, input: &McpInput) -> Result<Option<Preview>, BoxError> {
        let arguments = input.arguments().ok().filter(|arguments| !arguments.is_empty());
        Ok(arguments.map(|arguments| Preview::Text(format!("{:#}", Value::Object(arguments)))))
    }

    async fn run(&self, input: McpInput, context: &ToolContext) -> Result<ToolResult, BoxError> {
        let Some(result) = context.link.unless_cancelled(self.act(&input)).await else {
            return Ok(ToolResult::new(ToolStatus::Cancelled, "Cancelled; it may be half done."));
        };
        let (result, servers, fitter) = (result?, self.servers.clone(), self.fitter.clone());
        let fit = move |text| fitter.text(servers.redact(text));
        try_blocking(move || Ok(ToolResult { text: fit(result.text), ..result })).await
    }
}
