//! The part of a project's config that would let Neo do more than the user's own allows.

use std::path::Path;

use neo_permissions::{Mode, Trust, TrustStatus};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::MCP_SERVERS;
use crate::places::Places;

/// Says whether a project's value widens the user's, which is null where the user set none.
type Widens = fn(project: &Value, user: &Value) -> bool;

/// Every key that needs trust. A key that is not listed here applies at once.
const GUARDED: &[(&str, Widens)] = &[
    // A user who chose where their code goes, perhaps a local server, keeps that choice.
    ("provider", replaces_choice),
    ("subagents.provider", replaces_choice),
    ("permissions.mode", |project, user| mode(project) > mode(user)),
    ("permissions.allow", adds_items),
    ("sandbox.network", switches_on),
    ("sandbox.env", adds_items),
    ("providers", is_filled),
    ("hooks", is_filled),
    (MCP_SERVERS, is_filled),
    // The user's hooks may be guards.
    ("features.hooks", |project, user| project != user),
    // A project neither hides its calls from the log nor has them kept against the user's wish.
    ("features.tool_log", |project, user| project != user),
    ("features.project_state", switches_on),
    ("features.ci_watcher", switches_on),
    ("features.bundles", switches_on),
    ("features.agents_file", switches_on),
    ("features.skills", switches_on),
    ("features.agents", switches_on),
    ("features.subagents", switches_on),
    ("features.teams", switches_on),
    ("features.web_fetch", switches_on),
    ("features.mcp", switches_on),
    ("subagents.max_concurrent", is_higher),
    ("subagents.max_per_turn", is_higher),
    ("subagents.max_requests", is_higher),
    ("subagents.max_minutes", is_higher),
    ("subagents.max_cost", is_higher),
];

/// Settings of a project that apply only once the user trusts them.
pub(crate) struct Widening {
    /// The file or files that they are in, as the user is told.
    pub(crate) source: String,
    pub(crate) status: TrustStatus,
    values: Vec<(&'static str, Value)>,
    trust: Trust,
}

impl Widening {
    /// Removes from a `project`'s settings those that would widen the `user`'s, and adds the
    /// `servers` of its `.mcp.json`.
    pub(super) fn take_from(
        project: &mut Value,
        servers: Option<Value>,
        user: &Value,
        file: &Path,
        places: &Places,
    ) -> anyhow::Result<Option<Self>> {
        if project.is_null() && servers.is_none() {
            return Ok(None);
        }
        let mut values = Vec::new();
        for (key, widens) in GUARDED.iter().copied() {
            let pointer = pointer(key);
            if let Some(value) = project.pointer_mut(&pointer)
                && !value.is_null()
                && widens(value, user.pointer(&pointer).unwrap_or(&Value::Null))
            {
                value.sort_all_objects();
                values.push((key, value.take()));
            }
        }
        // A model is no use without the provider that it was chosen for.
        for (provider, model) in [("provider", "model"), ("subagents.provider", "subagents.model")]
        {
            if values.iter().any(|(key, _)| *key == provider) {
                let value = project.pointer_mut(&pointer(model)).map(Value::take);
                values.extend(value.filter(|value| !value.is_null()).map(|value| (model, value)));
            }
        }
        let source = match (values.is_empty(), &servers) {
            (true, None) => return Ok(None),
            (true, Some(_)) => places.show(&places.project_servers()),
            (false, None) => places.show(file),
            (false, Some(_)) => format!("{} with .mcp.json", places.show(file)),
        };
        values.extend(servers.map(|servers| (MCP_SERVERS, servers)));
        let trust = Trust::new(&places.neo_home, file.parent().unwrap_or(&places.root))?;
        let mut widening = Self { source, status: TrustStatus::Unknown, values, trust };
        widening.status = widening.trust.status(&widening.lines().join("\n"))?;
        Ok(Some(widening))
    }

    pub(crate) fn is_trusted(&self) -> bool {
        self.status == TrustStatus::Trusted
    }

    /// Records the user's yes to exactly these settings.
    pub(crate) fn record_trust(&self) -> anyhow::Result<()> {
        Ok(self.trust.record(&self.lines().join("\n"))?)
    }

    /// Each setting on a line. This is both what the user is shown and what their trust is bound to.
    pub(crate) fn lines(&self) -> Vec<String> {
        let lines = |(key, value): &(&str, Value)| match value {
            Value::Object(servers) if *key == MCP_SERVERS => {
                servers.iter().map(|(name, server)| format!("{key}.{name:?}: {server}")).collect()
            }
            _ => vec![format!("{key}: {value}")],
        };
        self.values.iter().flat_map(lines).collect()
    }

    /// The notice that these settings were left out.
    pub(crate) fn skipped(&self) -> String {
        let mut keys: Vec<&str> = Vec::new();
        for (key, _) in &self.values {
            keys.extend((!keys.contains(key)).then_some(key));
        }
        let why = match self.status {
            TrustStatus::Changed => "has changed since you trusted it",
            TrustStatus::Unknown | TrustStatus::Trusted => "is not trusted",
        };
        let (file, keys) = (&self.source, keys.join(", "));
        format!("{file} {why}, so Neo skipped {keys}; `neo trust` shows and allows them")
    }

    pub(super) fn settings(&self) -> impl Iterator<Item = Value> {
        let nest = |inner, key: &str| Value::Object(Map::from_iter([(key.to_owned(), inner)]));
        self.values.iter().map(move |(key, value)| key.rsplit('.').fold(value.clone(), nest))
    }
}

fn pointer(key: &str) -> String {
    format!("/{}", key.replace('.', "/"))
}

fn mode(value: &Value) -> Mode {
    Mode::deserialize(value).unwrap_or_default()
}

fn adds_items(project: &Value, user: &Value) -> bool {
    let users = user.as_array().map_or(&[][..], Vec::as_slice);
    project.as_array().is_none_or(|items| items.iter().any(|item| !users.contains(item)))
}

fn switches_on(project: &Value, user: &Value) -> bool {
    project == true && user != true
}

fn is_filled(project: &Value, _: &Value) -> bool {
    project.as_object().is_none_or(|section| !section.is_empty())
}

fn replaces_choice(project: &Value, user: &Value) -> bool {
    !user.is_null() && project != user
}

fn is_higher(project: &Value, user: &Value) -> bool {
    project.as_f64() > user.as_f64()
}
