//! A description's schemas as plain JSON Schema. What they refer to goes under the tool's `$defs`,
//! so that a recursive schema stays finite.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::JsonObject;

/// Why an operation cannot be a tool.
pub(super) type SkipReason = &'static str;

const MAX_NODES_PER_TOOL: usize = 20_000;
/// A description has a limit of its own, since many of its tools may repeat one large schema.
const MAX_NODES_PER_DESCRIPTION: usize = 500_000;
const MAX_REFERENCE_HOPS: usize = 16;

/// A schema that is nested deeper than this accepts anything.
const MAX_DEPTH: usize = 16;
/// How much depth an `allOf`, `anyOf` or `oneOf` adds. It is more than a field's 1, since the
/// references in a composition may be written out, and multiply.
const COMPOSITION_DEPTH: usize = 4;

/// The keywords that hold no other schema, and are copied as they are.
const COPIED_KEYWORDS: [&str; 17] = [
    "type",
    "description",
    "enum",
    "const",
    "default",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
    "deprecated",
];

/// What `value` stands for if it is a `$ref`, and otherwise `value` itself.
pub(super) fn follow_references<'a>(
    document: &'a Value,
    mut value: &'a Value,
) -> Result<&'a Value, SkipReason> {
    for _ in 0..MAX_REFERENCE_HOPS {
        let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
        let pointer = reference.strip_prefix('#').ok_or("it refers to another file")?;
        let pointer = percent_encoding::percent_decode_str(pointer).decode_utf8_lossy();
        value = document
            .pointer(&pointer)
            .ok_or("it refers to something that the description lacks")?;
    }
    Err("its references go in a circle")
}

/// What becomes of a `$ref` in the converted schema.
#[derive(Clone, Copy, PartialEq, Eq)]
enum References {
    /// It is written out, to a bounded depth. This holds until a field or an item is entered,
    /// since a validator would loop on a reference that leads back to itself without entering one.
    Inline,
    /// It stays a reference, to an entry of the tool's `$defs`.
    Keep,
}

/// A schema that has its name in `$defs`, but is not converted yet.
struct PendingDefinition<'a> {
    name: String,
    schema: &'a Value,
}

/// Converts the schemas of one description, one tool after another.
pub(super) struct SchemaConverter<'a> {
    pub document: &'a Value,
    /// The name in `$defs` of each reference that the current tool has made.
    definition_names: HashMap<&'a str, String>,
    pending: Vec<PendingDefinition<'a>>,
    nodes_in_tool: usize,
    nodes_in_description: usize,
}

impl<'a> SchemaConverter<'a> {
    pub fn new(document: &'a Value) -> Self {
        Self {
            document,
            definition_names: HashMap::new(),
            pending: Vec::new(),
            nodes_in_tool: 0,
            nodes_in_description: 0,
        }
    }

    /// Forgets the previous tool, since each has its own `$defs`.
    pub fn begin_tool(&mut self) {
        self.definition_names.clear();
        self.pending.clear();
        self.nodes_in_tool = 0;
    }

    /// The current tool's `$defs`: everything that its schemas have referred to.
    pub fn definitions(&mut self) -> Result<JsonObject, SkipReason> {
        let mut definitions = JsonObject::new();
        while let Some(pending) = self.pending.pop() {
            let converted = self.convert(pending.schema)?;
            definitions.insert(pending.name, converted);
        }
        Ok(definitions)
    }

    /// Converts `schema` to plain JSON Schema. A reference at its top is written out.
    pub fn convert(&mut self, schema: &'a Value) -> Result<Value, SkipReason> {
        self.convert_node(schema, References::Inline, 0)
    }

    fn convert_node(
        &mut self,
        node: &'a Value,
        references: References,
        depth: usize,
    ) -> Result<Value, SkipReason> {
        let schema = follow_references(self.document, node)?;
        self.count_node()?;
        if references == References::Keep
            && let Some(reference) = node["$ref"].as_str()
        {
            let name = self.definition_name(reference, schema);
            return Ok(json!({"$ref": format!("#/$defs/{name}")}));
        }
        if depth > MAX_DEPTH {
            return Ok(json!({}));
        }
        let mut converted = copy_keywords(node, schema);
        convert_exclusive_bounds(schema, &mut converted);
        convert_nullable(schema, &mut converted);
        self.convert_fields_and_items(schema, &mut converted, depth)?;
        self.convert_compositions(schema, &mut converted, references, depth)?;
        Ok(converted)
    }

    fn count_node(&mut self) -> Result<(), SkipReason> {
        self.nodes_in_tool += 1;
        self.nodes_in_description += 1;
        if self.nodes_in_tool > MAX_NODES_PER_TOOL
            || self.nodes_in_description > MAX_NODES_PER_DESCRIPTION
        {
            return Err("its schema is too large");
        }
        Ok(())
    }

    fn convert_fields_and_items(
        &mut self,
        schema: &'a Value,
        converted: &mut Value,
        depth: usize,
    ) -> Result<(), SkipReason> {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            converted["properties"][name] =
                self.convert_node(field, References::Keep, depth + 1)?;
        }
        if let Some(required) = schema["required"].as_array() {
            let names = required.iter().filter_map(Value::as_str);
            converted["required"] = names.filter(|name| self.is_writable(schema, name)).collect();
        }
        for keyword in ["items", "additionalProperties"] {
            let inner = &schema[keyword];
            if inner.is_object() {
                converted[keyword] = self.convert_node(inner, References::Keep, depth + 1)?;
            } else if inner.as_bool() == Some(false) {
                converted[keyword] = false.into();
            }
        }
        Ok(())
    }

    /// Whether a client sends this field. One that only the server writes is required of its
    /// replies alone.
    fn is_writable(&self, schema: &Value, field_name: &str) -> bool {
        let field = follow_references(self.document, &schema["properties"][field_name]);
        field.is_ok_and(|field| field["readOnly"] != true)
    }

    fn convert_compositions(
        &mut self,
        schema: &'a Value,
        converted: &mut Value,
        references: References,
        depth: usize,
    ) -> Result<(), SkipReason> {
        for keyword in ["allOf", "anyOf", "oneOf"] {
            let mut parts = Vec::new();
            for part in schema[keyword].as_array().into_iter().flatten() {
                parts.push(self.convert_node(part, references, depth + COMPOSITION_DEPTH)?);
            }
            if parts.is_empty() {
                continue;
            }
            // The alternatives of a `oneOf` often overlap, and the API itself is the last judge.
            let keyword = if keyword == "oneOf" { "anyOf" } else { keyword };
            converted[keyword] = Value::Array(parts);
        }
        Ok(())
    }

    /// The name in `$defs` for `reference`. Its first use queues `schema` for conversion.
    fn definition_name(&mut self, reference: &'a str, schema: &'a Value) -> String {
        if let Some(name) = self.definition_names.get(reference) {
            return name.clone();
        }
        let last_segment = reference.rsplit('/').next().unwrap_or_default();
        let stem = last_segment.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        // The number tells apart references that end alike.
        let name = format!("{stem}_{}", self.definition_names.len());
        self.definition_names.insert(reference, name.clone());
        self.pending.push(PendingDefinition { name: name.clone(), schema });
        name
    }
}

/// Copies the simple keywords of `schema`. If `node` is a reference to it, the keywords beside
/// that reference win.
fn copy_keywords(node: &Value, schema: &Value) -> Value {
    let mut copied = JsonObject::new();
    for keyword in COPIED_KEYWORDS {
        let Some(value) = node.get(keyword).or(schema.get(keyword)) else { continue };
        let is_exclusive_flag = keyword.starts_with("exclusive") && value.is_boolean();
        if !is_exclusive_flag {
            copied.insert(keyword.into(), value.clone());
        }
    }
    Value::Object(copied)
}

/// Before OpenAPI 3.1, `exclusiveMinimum` is a flag on `minimum`. In JSON Schema it is the bound.
fn convert_exclusive_bounds(schema: &Value, converted: &mut Value) {
    for (bound, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
        if schema[exclusive] == true && schema[bound].is_number() {
            converted[exclusive] = schema[bound].clone();
        }
    }
}

/// JSON Schema has no `nullable`, so null is added to the `type` and to the `enum`.
fn convert_nullable(schema: &Value, converted: &mut Value) {
    let is_nullable = schema["nullable"] == true || schema["x-nullable"] == true;
    if !is_nullable {
        return;
    }
    if schema["type"].is_string() {
        converted["type"] = json!([schema["type"], "null"]);
    }
    if let Some(Value::Array(values)) = converted.get_mut("enum")
        && !values.contains(&Value::Null)
    {
        values.push(Value::Null);
    }
}
