//! JSON Schemas for tool inputs, in the subset that every provider accepts.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

const PORTABLE_KEYWORDS: [&str; 6] =
    ["type", "properties", "required", "description", "items", "enum"];

pub(crate) fn for_input<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RecursiveTransform(make_portable));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    // The input type's own doc comment is for programmers; the tool has its description.
    schema.remove("description");
    schema.ensure_object().entry("properties").or_insert_with(|| Value::Object(Default::default()));
    schema.to_value()
}

fn make_portable(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    // An enum with documented variants comes out as `oneOf` constants.
    if let Some(Value::Array(variants)) = keywords.get("oneOf") {
        let names: Option<Vec<Value>> = variants.iter().map(|v| v.get("const").cloned()).collect();
        if let Some(names) = names {
            keywords.insert("type".into(), "string".into());
            keywords.insert("enum".into(), names.into());
        }
    }
    keywords.retain(|keyword, _| PORTABLE_KEYWORDS.contains(&keyword.as_str()));
    // An optional field is left out of `required`; offering `null` as well invites padded calls.
    if let Some(Value::Array(types)) = keywords.get("type")
        && let Some(plain) = types.iter().find(|name| *name != "null").cloned()
    {
        keywords.insert("type".into(), plain);
    }
    if let Some(Value::Array(names)) = keywords.get_mut("enum") {
        names.retain(|name| !name.is_null());
    }
}
