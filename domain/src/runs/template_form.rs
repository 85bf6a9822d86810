//! A template's input schema as a form, and what is typed into that as a payload.

use serde_json::Value;

use super::contract;
use crate::{JsonObject, catalog::Template};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldKind {
    Text,
    Number,
    /// One of these values.
    Choice(Vec<Value>),
    Json,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormField {
    /// The payload's key, or `None` for a field that takes the whole payload.
    key: Option<String>,
    pub description: String,
    pub kind: FieldKind,
    pub is_required: bool,
}

pub struct TemplateForm {
    pub fields: Vec<FormField>,
}

impl TemplateForm {
    /// A schema that is no plain list of fields gets one field, for JSON.
    pub fn of(template: &Template) -> Self {
        let Some(schema) = template.input_schema.as_ref().and_then(contract::reduce) else {
            let description = "A JSON object, which becomes the prompt.".into();
            let whole =
                FormField { key: None, description, kind: FieldKind::Json, is_required: false };
            return Self { fields: vec![whole] };
        };
        let schema = Value::Object(schema);
        let required = schema["required"].as_array().cloned().unwrap_or_default();
        let properties = schema["properties"].as_object().into_iter().flatten();
        // The form has a field of its own for the repository.
        let fields = properties.filter(|(key, _)| *key != "repoId").map(|(key, field)| FormField {
            key: Some(key.clone()),
            description: field["description"].as_str().unwrap_or_default().into(),
            kind: kind_of(field),
            is_required: required.contains(&key.as_str().into()),
        });
        let mut fields = Vec::from_iter(fields);
        fields.sort_by_key(|field| !field.is_required);
        Self { fields }
    }
}

fn kind_of(field: &Value) -> FieldKind {
    match (field["enum"].as_array(), field["type"].as_str()) {
        (Some(values), _) => FieldKind::Choice(values.clone()),
        (None, Some("boolean")) => FieldKind::Choice(vec![true.into(), false.into()]),
        (None, Some("string")) => FieldKind::Text,
        (None, Some("number" | "integer")) => FieldKind::Number,
        (None, _) => FieldKind::Json,
    }
}

impl FormField {
    pub fn label(&self) -> &str {
        self.key.as_deref().unwrap_or("payload")
    }

    /// Puts what was typed into `payload`. A choice is typed as JSON, and a blank field is left out.
    pub fn fill(&self, payload: &mut JsonObject, typed: &str) -> Result<(), String> {
        if typed.trim().is_empty() {
            return if self.is_required { Err("This is required.".into()) } else { Ok(()) };
        }
        let value = match self.kind {
            FieldKind::Text => typed.into(),
            FieldKind::Number => {
                Value::Number(typed.trim().parse().map_err(|_| "This is not a number.")?)
            }
            FieldKind::Choice(_) | FieldKind::Json => serde_json::from_str(typed)
                .map_err(|error| format!("This is not JSON: {error}."))?,
        };
        match (&self.key, value) {
            (Some(key), value) => drop(payload.insert(key.clone(), value)),
            (None, Value::Object(whole)) => payload.extend(whole),
            (None, _) => return Err("Expected an object, such as {\"task\": \"Fix it\"}.".into()),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_typed_becomes_a_value_of_the_fields_type() {
        let schema =
            |field: Value| json!({"type": "object", "properties": {"a": field}, "required": ["a"]});
        for (input_schema, typed, expected) in [
            (schema(json!({"type": "string"})), "12", Some(json!({"a": "12"}))),
            (schema(json!({"type": "string"})), " ", None),
            (schema(json!({"type": "integer"})), " 12 ", Some(json!({"a": 12}))),
            (schema(json!({"type": "number"})), "1,5", None),
            (schema(json!({"type": "boolean"})), "false", Some(json!({"a": false}))),
            (schema(json!({"type": "array"})), "[1]", Some(json!({"a": [1]}))),
            (Value::Null, r#"{"b": 1}"#, Some(json!({"b": 1}))),
            (Value::Null, "", Some(json!({}))),
            (Value::Null, "[1]", None),
        ] {
            let template = json!({"name": "t", "steps": [], "input_schema": input_schema});
            let form = TemplateForm::of(&serde_json::from_value(template).unwrap());
            let mut payload = JsonObject::new();
            let filled = form.fields[0].fill(&mut payload, typed);
            assert_eq!(filled.ok().map(|()| Value::Object(payload)), expected, "{typed}");
        }
    }
}
