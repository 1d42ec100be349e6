//! Configuration: the keys, and how the files that set them are merged.

mod backend;
mod file;
mod keys;
mod schema;
mod widening;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use neo_workspace::read_text;
use serde_json::{Value, json};

pub(crate) use backend::Backend;
pub use keys::Config;
pub(crate) use keys::OpenAiAuth;
pub use schema::Key;
pub(crate) use widening::Widening;

use crate::places::Places;
use file::Settings;

const BUILT_IN: &str = include_str!(concat!(env!("OUT_DIR"), "/neo.json"));

/// Where the lists are that restrict or guard. A later file adds to them and cannot replace them.
const ADDITIVE: [&str; 3] = ["/permissions/deny", "/tool_approvals", "/hooks/"];

const MCP_SERVERS: &str = "mcp_servers";

/// The merged configuration, and what the user should know of how it came about.
pub(crate) struct Loaded {
    pub(crate) config: Config,
    /// The files that were read, the weakest first.
    pub(crate) sources: Vec<PathBuf>,
    pub(crate) warnings: Vec<String>,
    /// What the project's file would widen, if anything.
    pub(crate) widening: Option<Widening>,
}

/// Merges the built-in defaults, the user's file and the project's; or, given `only`, the defaults
/// and that file.
pub(crate) fn load(places: &Places, only: Option<&Path>) -> anyhow::Result<Loaded> {
    let mut merged: Value = serde_json::from_str(BUILT_IN)?;
    let (mut sources, mut warnings, mut widening) = (Vec::new(), Vec::new(), None);
    let mut read = |path: PathBuf| -> anyhow::Result<Option<Value>> {
        let Some(text) = read_text(&path)? else { return Ok(None) };
        let Settings { values, unknown_keys } = Settings::parse(&text)
            .with_context(|| format!("bad config in {}", places.show(&path)))?;
        warnings.extend(unknown_keys.iter().map(|key| format!("{}: {key}", places.show(&path))));
        sources.push(path);
        Ok(Some(values))
    };

    if let Some(path) = only {
        let values = read(places.cwd.join(path))?;
        merge(
            &mut merged,
            values.with_context(|| format!("there is no config file {}", path.display()))?,
        );
    } else {
        if let Some(values) = read(places.user_config())? {
            merge(&mut merged, values);
        }
        let path = project_file(places);
        let mut values = read(path.clone())?.unwrap_or_default();
        warnings.extend(misnamed(places, &path));
        let mcp_switch = values.pointer("/features/mcp").or(merged.pointer("/features/mcp"));
        let [own_servers, project_servers] = match mcp_switch {
            #[cfg(feature = "mcp")]
            Some(Value::Bool(true)) => crate::mcp::listed(places, &mut warnings),
            _ => [None, None],
        };
        merge(&mut merged, json!({ MCP_SERVERS: own_servers }));
        #[cfg(feature = "mcp")]
        crate::mcp::start_apart(merged.get_mut(MCP_SERVERS), places);
        widening = Widening::take_from(&mut values, project_servers, &merged, &path, places)?;
        merge(&mut merged, values);
        if let Some(widening) = widening.as_ref().filter(|widening| widening.is_trusted()) {
            widening.settings().for_each(|setting| merge(&mut merged, setting));
        }
    }
    let (config, _) = file::interpret(&merged)?;
    Ok(Loaded { config, sources, warnings, widening })
}

/// A warning for each file that is likely meant as config, since its deny rules would not hold.
fn misnamed(places: &Places, project: &Path) -> Vec<String> {
    let own = places.user_config();
    let folders = [places.neo_home.clone(), places.root.join(".neo")];
    let files: BTreeSet<_> = ["config.yaml", "config.yml", "neo.yaml", "neo.yml"]
        .iter()
        .flat_map(|name| folders.iter().map(move |folder| folder.join(name)))
        .chain(["neo.yml", ".neo.yaml", ".neo.yml"].map(|name| places.root.join(name)))
        .filter(|file| *file != own && *file != project && file.is_file())
        .collect();
    let advice = |file: &PathBuf| {
        let proper = if file.parent() == own.parent() { &own } else { project };
        format!("{} is not read, so move it to {}", places.show(file), places.show(proper))
    };
    files.iter().map(advice).collect()
}

/// The project's config file: the working directory's if it has one, else the root's.
pub(crate) fn project_file(places: &Places) -> PathBuf {
    let nearest = places.cwd.join("neo.yaml");
    if nearest.symlink_metadata().is_ok() { nearest } else { places.root.join("neo.yaml") }
}

fn merge(base: &mut Value, later: Value) {
    // A model belongs to the provider that it was chosen for.
    for section in ["", "/subagents"] {
        if let Some(provider) = later.pointer(&format!("{section}/provider"))
            && let Some(Value::Object(earlier)) = base.pointer_mut(section)
            && !provider.is_null()
            && earlier.get("provider") != Some(provider)
        {
            earlier.remove("model");
        }
    }
    merge_at("", base, later);
}

fn merge_at(pointer: &str, base: &mut Value, later: Value) {
    match (base, later) {
        (_, Value::Null) => {}
        // A server is replaced whole, so that one file's token never goes to another file's address.
        (Value::Object(base), Value::Object(later))
            if pointer.strip_prefix('/') == Some(MCP_SERVERS) =>
        {
            base.extend(later)
        }
        (Value::Object(base), Value::Object(later)) => {
            for (key, value) in later.into_iter().filter(|(_, value)| !value.is_null()) {
                let pointer = format!("{pointer}/{key}");
                let empty =
                    if value.is_object() { Value::Object(Default::default()) } else { Value::Null };
                merge_at(&pointer, base.entry(key).or_insert(empty), value);
            }
        }
        (Value::Array(base), Value::Array(later))
            if ADDITIVE.iter().any(|at| pointer.starts_with(at)) =>
        {
            base.extend(later)
        }
        (base, later) => *base = later,
    }
}
