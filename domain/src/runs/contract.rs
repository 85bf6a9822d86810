//! A template's input schema: checked in full at launch, and shown to agents in a reduced form.

use serde_json::{Value, json};

use crate::{
    JsonObject,
    catalog::Template,
    text::clean_name,
    tools::{InputSchema, InvalidArguments},
};

const MAX_FIELDS: usize = 100;
const MAX_ENUM_VALUES: usize = 50;
/// The longest name of a field, or string in an `enum`, that is shown.
const MAX_WORD_CHARS: usize = 100;
const MAX_DESCRIPTION_CHARS: usize = 280;
const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];
const COMPOSITION_KEYWORDS: [&str; 4] = ["oneOf", "anyOf", "allOf", "$ref"];
/// Keys of a payload that are meant for Postern, unless the template's schema declares them.
const RESERVED_KEYS: [&str; 2] = ["repoId", "budget"];
/// Names that reach an object's prototype in a JavaScript client.
const PROTOTYPE_NAMES: [&str; 3] = ["__proto__", "constructor", "prototype"];

/// Checks a payload against the template's schema, and returns it without Postern's own keys.
pub(super) fn check(
    template: &Template,
    payload: &JsonObject,
) -> Result<JsonObject, InvalidArguments> {
    let schema = template.input_schema.clone().unwrap_or(json!({}));
    let mut payload = payload.clone();
    payload.retain(|key, _| {
        let is_declared = schema["properties"].get(key).is_some();
        is_declared || !RESERVED_KEYS.contains(&key.as_str())
    });
    InputSchema::new(schema)
        .check(payload)
        .map_err(|invalid| InvalidArguments(format!("payload: {}", invalid.0)))
}

/// The schema as an agent is shown it: a few keywords, and only clean text.
///
/// Returns `None` where cleaning or cutting would change which payloads are right.
pub(super) fn reduce(schema: &Value) -> Option<JsonObject> {
    let is_composed = COMPOSITION_KEYWORDS.iter().any(|keyword| schema.get(keyword).is_some());
    if schema["type"] != "object" || is_composed {
        return None;
    }
    let properties = match schema.get("properties") {
        Some(fields) => reduce_fields(fields.as_object()?)?,
        None => JsonObject::new(),
    };
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    for name in &required {
        if !properties.contains_key(name.as_str()?) {
            return None;
        }
    }

    let mut reduced = JsonObject::new();
    reduced.insert("type".into(), "object".into());
    reduced.insert("properties".into(), Value::Object(properties));
    if !required.is_empty() {
        reduced.insert("required".into(), Value::Array(required));
    }
    Some(reduced)
}

fn reduce_fields(fields: &JsonObject) -> Option<JsonObject> {
    if fields.len() > MAX_FIELDS {
        return None;
    }
    let mut reduced = JsonObject::new();
    for (name, field) in fields {
        if !is_safe_word(name) {
            return None;
        }
        reduced.insert(name.clone(), reduce_field(field, Level::Field)?);
    }
    Some(reduced)
}

/// Where in a schema a part stands. The items of a field are shown, but not the items of those.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Field,
    Item,
}

fn reduce_field(field: &Value, level: Level) -> Option<Value> {
    let type_name = field["type"].as_str()?;
    if !TYPES.contains(&type_name) {
        return None;
    }
    let mut reduced = json!({"type": type_name});
    if let Some(values) = field.get("enum") {
        if !is_safe_enum(values) {
            return None;
        }
        reduced["enum"] = values.clone();
    }
    if field["format"] == "uuid" {
        reduced["format"] = "uuid".into();
    }
    if level == Level::Field
        && let Some(items) = field.get("items")
    {
        reduced["items"] = reduce_field(items, Level::Item)?;
    }
    if let Some(description) = field["description"].as_str() {
        reduced["description"] = clean_name(description, MAX_DESCRIPTION_CHARS).into();
    }
    Some(reduced)
}

fn is_safe_enum(values: &Value) -> bool {
    let Some(values) = values.as_array() else { return false };
    values.len() <= MAX_ENUM_VALUES && values.iter().all(is_safe_scalar)
}

fn is_safe_scalar(value: &Value) -> bool {
    match value {
        Value::String(word) => is_safe_word(word),
        Value::Number(_) | Value::Bool(_) => true,
        Value::Null | Value::Array(_) | Value::Object(_) => false,
    }
}

/// Whether a word can be shown exactly as it is, since an agent has to send it back exactly.
fn is_safe_word(word: &str) -> bool {
    clean_name(word, MAX_WORD_CHARS) == word && !PROTOTYPE_NAMES.contains(&word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_field(field: Value) -> Value {
        json!({"type": "object", "properties": {"a": field}, "required": ["a"]})
    }

    #[test]
    fn a_schema_is_reduced_or_withheld() {
        let list = json!({"type": "array", "items": {"type": "string", "enum": ["x"]}});
        let wide: Value = (0..101).map(|n| (n.to_string(), json!({"type": "string"}))).collect();
        let unclean = json!({
            "type": "string",
            "format": "uuid",
            "default": "x",
            "description": "a\u{200B}b",
        });
        let cleaned = json!({"type": "string", "format": "uuid", "description": "ab"});
        for (schema, expected) in [
            (json!({"type": "object", "title": "x"}), json!({"type": "object", "properties": {}})),
            (with_field(list.clone()), with_field(list)),
            (with_field(unclean), with_field(cleaned)),
            (with_field(json!({"type": "string", "enum": ["a\u{200B}"]})), Value::Null),
            (with_field(json!({"type": "integer", "enum": Vec::from_iter(0..51)})), Value::Null),
            (with_field(json!({"$ref": "#"})), Value::Null),
            (
                json!({"type": "object", "properties": {"\u{202E}": {"type": "string"}}}),
                Value::Null,
            ),
            (json!({"type": "object", "properties": wide}), Value::Null),
            (json!({"type": "array"}), Value::Null),
        ] {
            assert_eq!(json!(reduce(&schema)), expected, "{schema}");
        }
    }
}
