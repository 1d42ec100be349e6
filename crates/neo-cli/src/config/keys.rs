//! The keys of `neo.yaml`. Their doc comments are the reference page, and their defaults are in
//! `defaults/neo.yaml`.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use neo_context::PhaseSettings;
use neo_core::Effort;
use neo_llm::VendorConfig;
use neo_permissions::{Approval, Mode, Rule};
use neo_tools::HookSettings;
use schemars::JsonSchema;
use serde::Deserialize;

/// Neo's configuration.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "lines of the form `key: value`")]
pub struct Config {
    /// Where the model runs. Unset: the first provider that has a credential, Anthropic first.
    pub(crate) provider: Option<String>,
    /// The model's id. Unset: the provider's default.
    pub(crate) model: Option<String>,
    /// How hard the model thinks: `low`, `medium`, `high`, `xhigh` or `max`. Unset: the model's default.
    pub(crate) effort: Option<Effort>,
    /// How the provider `openai` is paid for: `api_key`, or `subscription` after `neo login`.
    pub(crate) openai_auth: OpenAiAuth,
    /// Providers of your own, and changes to the built-in ones, by name; see [Providers](../providers.md).
    pub(crate) providers: BTreeMap<String, VendorConfig>,
    pub(crate) permissions: Permissions,
    /// Tool names and shell command prefixes that always ask in a chat, whatever the mode.
    #[schemars(with = "Vec<String>")]
    pub(crate) tool_approvals: Vec<Approval>,
    pub(crate) sandbox: Sandbox,
    pub(crate) compaction: Compaction,
    pub(crate) subagents: Subagents,
    /// Phases of your own, and changes to the built-in ones, by name.
    pub(crate) phases: BTreeMap<String, PhaseSettings>,
    /// Commands to run at points of a session; see [Hooks](../hooks.md).
    pub(crate) hooks: HookSettings,
    /// MCP servers, by name; see [MCP servers](../mcp.md).
    #[cfg(feature = "mcp")]
    pub(crate) mcp_servers: BTreeMap<String, neo_mcp::ServerSettings>,
    pub(crate) features: Features,
    pub(crate) output: Output,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OpenAiAuth {
    #[default]
    ApiKey,
    Subscription,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a section with `mode`, `allow` or `deny`")]
pub(crate) struct Permissions {
    /// `readonly`, `ask`, `auto` or `trusted`. Unset: `ask` in a chat, and `auto` in `neo run`.
    #[schemars(with = "String", extend("enum" = Mode::ALL.map(Mode::name)))]
    pub(crate) mode: Option<Mode>,
    /// Rules for calls that run without a question, such as `bash(cargo test)`.
    #[schemars(with = "Vec<String>")]
    pub(crate) allow: Vec<Rule>,
    /// Rules for calls that never run, such as `read_file(secrets/**)`.
    #[schemars(with = "Vec<String>")]
    pub(crate) deny: Vec<Rule>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a section with `network` or `env`")]
pub(crate) struct Sandbox {
    /// Whether sandboxed commands can reach the network.
    pub(crate) network: bool,
    /// Variables that sandboxed commands keep although they look like secrets.
    pub(crate) env: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a section with `context_window_tokens`")]
pub(crate) struct Compaction {
    /// The window to assume; the history is summarised at 70% of it. Unset: the model's own.
    pub(crate) context_window_tokens: Option<NonZeroU64>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a section of subagent settings")]
pub(crate) struct Subagents {
    /// The subagents' provider. Unset: the main agent's.
    pub(crate) provider: Option<String>,
    /// The subagents' model. Unset: the main agent's, or the default of `subagents.provider`.
    pub(crate) model: Option<String>,
    /// How many work at once.
    pub(crate) max_concurrent: usize,
    /// How many may start in one turn.
    pub(crate) max_per_turn: usize,
    /// How many requests each may make.
    pub(crate) max_requests: u64,
    /// How many minutes each may work.
    pub(crate) max_minutes: u32,
    /// How many US dollars they may cost together in one turn.
    pub(crate) max_cost: f64,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a section of switches such as `skills: false`")]
pub(crate) struct Features {
    /// Give the model AGENTS.md files.
    pub(crate) agents_file: bool,
    /// Ask providers to cache the prompt.
    pub(crate) prompt_caching: bool,
    /// Load skills.
    pub(crate) skills: bool,
    /// Load agent prompts.
    pub(crate) agents: bool,
    /// Offer phases such as `/plan`.
    pub(crate) phases: bool,
    /// Offer the `agent` tool.
    pub(crate) subagents: bool,
    /// Offer teams and `/team`.
    pub(crate) teams: bool,
    /// Tell a team's members the project's state and latest commits.
    pub(crate) context_bridge: bool,
    /// Have each member end with a status, and remind it once.
    pub(crate) completion_guard: bool,
    /// In a chat, recommend a team for a large task.
    pub(crate) team_recommender: bool,
    /// Keep a replay of each team's run.
    pub(crate) replay: bool,
    /// Draw lessons from a team's run, and give them to the next.
    pub(crate) team_memory: bool,
    /// Load `.neo/brain`, and offer the `/neo:` commands.
    pub(crate) brain: bool,
    /// In a project with a brain, make the orchestrator `neo` the main agent.
    pub(crate) orchestrator: bool,
    /// Offer the `workflow` tool and its checklist in a chat.
    pub(crate) workflow: bool,
    /// Offer the `web_fetch` tool.
    pub(crate) web_fetch: bool,
    /// Connect to MCP servers, and offer the `mcp` tool and `/mcp`.
    pub(crate) mcp: bool,
    /// Run the commands under `hooks`.
    pub(crate) hooks: bool,
    /// Offer `--until` and `/until`.
    pub(crate) until: bool,
    /// Hand a chat's unfinished work to the next one.
    pub(crate) project_state: bool,
    /// List every tool call in `~/.neo/logs`.
    pub(crate) tool_log: bool,
    /// In a chat, follow CI after a push and wake the model if it fails.
    pub(crate) ci_watcher: bool,
    /// In a chat, add the skills of the bundle that a message calls for.
    pub(crate) bundles: bool,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a section with `verbose`")]
pub(crate) struct Output {
    /// Show the result of every call in a chat, not only of those that failed.
    pub(crate) verbose: bool,
}
