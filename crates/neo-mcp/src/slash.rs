//! `/mcp`.

use neo_core::text::one_line;
use neo_core::{
    BoxError, Choice, Menu, Response, Shortcut, SlashCommand, SlashContext, SlashSpec, async_trait,
};

use crate::Servers;
use crate::server::{Server, State};

const DETAIL_CHARS: usize = 60;

#[async_trait]
impl SlashCommand for Servers {
    fn spec(&self) -> SlashSpec {
        SlashSpec::new("mcp", "[show|reconnect <server>]", "Show or reconnect MCP servers")
    }

    async fn run(&self, args: &str, context: SlashContext<'_>) -> Result<Response, BoxError> {
        if self.all.is_empty() {
            return Ok(Response::Text("No MCP servers. `neo mcp add` adds one.".into()));
        }
        match args.split_whitespace().collect::<Vec<_>>()[..] {
            [] => Ok(Response::Menu(Menu {
                title: "MCP servers".into(),
                choices: self.all.iter().map(choice).collect(),
                action: "show".into(),
                ..Menu::default()
            })),
            ["show", name] => Ok(Response::Text(account(self.named(name)?))),
            ["reconnect", name] => {
                let server = self.named(name)?;
                server.stop().await;
                // A failure comes as a warning of its own.
                let connected = context.link.unless_cancelled(server.connect()).await;
                let text = matches!(connected, Some(Ok(_)))
                    .then(|| format!("MCP server {name} is {}", server.state()));
                Ok(Response::Text(text.unwrap_or_default()))
            }
            _ => Err("use /mcp, /mcp show <server> or /mcp reconnect <server>".into()),
        }
    }
}

fn choice(server: &Server) -> Choice {
    let name = &server.name;
    let command = format!("/mcp reconnect {name}");
    Choice {
        label: name.clone(),
        detail: one_line(&server.state().to_string(), DETAIL_CHARS),
        command: format!("/mcp show {name}"),
        shortcuts: vec![Shortcut { key: 'r', label: "reconnect".into(), command }],
        ..Choice::default()
    }
}

fn account(server: &Server) -> String {
    let state = server.state();
    let mut text = format!("{} · {}\n{state}", server.name, server.target());
    if let State::Ready(connection) = state {
        let tools = connection.tools();
        let names: Vec<&str> = tools.iter().map(|tool| tool.name.as_str()).collect();
        text += &format!("\n{}", names.join(", "));
    }
    text
}
