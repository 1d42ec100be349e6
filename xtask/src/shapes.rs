//! The pages that describe JSON, made from the schemas of the types that are written as it.

use neo_core::{Command, Event};
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::markdown::{table, unlinked};

const LEGEND: &str = "A field that is marked `?` may be absent.";

pub(crate) fn events() -> String {
    let mut generator = SchemaSettings::default().for_serialize().into_generator();
    generator.subschema_for::<Event>();
    generator.subschema_for::<Command>();
    let mut types: Vec<_> = generator.definitions().iter().collect();
    types.sort_by_key(|(name, _)| (*name != "Event", *name != "Command", *name));
    format!(
        "# Events and commands\n\nA front end sends [commands](#command) and receives [events](#event). \
         [`neo run --stream-json`](../scripting.md) prints every event except \
         `history` and `commands`. {LEGEND}\n{}",
        types.into_iter().map(|(name, schema)| section(name, schema)).collect::<String>()
    )
}

pub(crate) fn session_records() -> String {
    let record = neo_session::record_schema().to_value();
    let mut types: Vec<_> = members(&record["$defs"]).collect();
    types.sort_by_key(|(name, _)| *name);
    format!(
        "# Session records\n\n[Session format](session-format.md) says how these are read and written. {LEGEND}\n{}{}",
        section("Record", &record),
        types.into_iter().map(|(name, schema)| section(name, schema)).collect::<String>()
    )
}

fn section(name: &str, schema: &Value) -> String {
    let mut section = format!("\n## {name}\n\n{}\n", meaning(schema));
    let fields = fields(schema);
    if !fields.is_empty() {
        section += &format!("\n{}", table(["Field", "Type", "Meaning"], fields));
    }
    if let Some(variants) = schema["oneOf"].as_array() {
        section +=
            &format!("\n{}", table(["One of", "With", "Meaning"], variants.iter().map(variant)));
    } else if schema["enum"].is_array() {
        section += &format!("\nOne of {}.\n", kind(schema));
    }
    section
}

/// The name, type and meaning of each field that is not a tag.
fn fields(schema: &Value) -> Vec<[String; 3]> {
    let row = |(name, field): (&String, &Value)| {
        let is_required = items(&schema["required"]).any(|required| required == name);
        [format!("`{name}{}`", if is_required { "" } else { "?" }), kind(field), meaning(field)]
    };
    members(&schema["properties"]).filter(|(_, field)| field["const"].is_null()).map(row).collect()
}

/// How one variant of an enum is told from the others, what it holds and what it means.
fn variant(schema: &Value) -> [String; 3] {
    let tag = members(&schema["properties"]).find(|(_, field)| !field["const"].is_null());
    let (name, content) = match (tag, members(&schema["properties"]).next()) {
        (Some((tag, field)), _) => (format!("`\"{tag}\": {}`", field["const"]), schema),
        (None, Some((key, content))) => (format!("`{{\"{key}\": …}}`"), content),
        (None, None) => return [kind(schema), String::new(), meaning(schema)],
    };
    let mut held: Vec<String> = fields(content)
        .into_iter()
        .map(|[name, kind, meaning]| format!("{name}: {kind}. {meaning}").trim().into())
        .collect();
    if tag.is_some() && content["$ref"].is_string() {
        held.push(format!("The fields of {}", kind(content)));
    } else if tag.is_none() && held.is_empty() {
        held.push(kind(content));
    }
    [name, held.join("<br>"), meaning(schema)]
}

fn kind(schema: &Value) -> String {
    let either = |kinds: Vec<String>| kinds.join(" or ");
    if let Some(name) = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()) {
        return format!("[{name}](#{})", name.to_lowercase());
    }
    if let Some(options) = schema["anyOf"].as_array() {
        return either(options.iter().map(kind).collect());
    }
    let values = items(&schema["enum"]).chain(schema.get("const"));
    let values: Vec<_> = values.map(|value| format!("`{value}`")).collect();
    if !values.is_empty() {
        return values.join(", ");
    }
    let named = |name: &Value| match name.as_str() {
        Some("array") => format!("list of {}", kind(&schema["items"])),
        Some("object") => format!("map of {}", kind(&schema["additionalProperties"])),
        Some(name) => name.into(),
        None => "any JSON".into(),
    };
    match &schema["type"] {
        Value::Array(names) => either(names.iter().map(named).collect()),
        name => named(name),
    }
}

fn meaning(schema: &Value) -> String {
    unlinked(schema["description"].as_str().unwrap_or_default())
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}
