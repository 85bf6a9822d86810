//! An operation's request body, as OpenAPI or as Swagger declares it.

use serde_json::{Value, json};

use super::{
    arguments::{Arguments, with_description},
    schema::{SchemaConverter, SkipReason, follow_references},
};
use crate::web::{FORM, JSON};

const UNSUPPORTED_BODY: SkipReason = "its body is neither JSON nor a form";

/// The argument `body`, and the media type in which it is sent.
pub(super) struct RequestBody {
    pub media_type: String,
    pub schema: Value,
    pub required: bool,
}

/// Reads the body of `operation`, if it has one. Swagger declares it among the `parameters`.
pub(super) fn request_body<'a>(
    operation: &'a Value,
    parameters: &[&'a Value],
    schemas: &mut SchemaConverter<'a>,
) -> Result<Option<RequestBody>, SkipReason> {
    let document = schemas.document;
    let consumes = operation.get("consumes").unwrap_or(&document["consumes"]);
    let consumes: Vec<_> =
        consumes.as_array().into_iter().flatten().filter_map(Value::as_str).collect();

    if let Some(parameter) = parameters.iter().copied().find(|one| one["in"] == "body") {
        return swagger_body(parameter, &consumes, schemas).map(Some);
    }
    let form_fields: Vec<_> =
        parameters.iter().copied().filter(|one| one["in"] == "formData").collect();
    if !form_fields.is_empty() {
        return swagger_form(&form_fields, &consumes, schemas).map(Some);
    }
    openapi_body(operation, schemas)
}

fn swagger_body<'a>(
    parameter: &'a Value,
    consumes: &[&str],
    schemas: &mut SchemaConverter<'a>,
) -> Result<RequestBody, SkipReason> {
    let media_type = if consumes.is_empty() { JSON } else { choose_media_type(consumes)? };
    let schema = schemas.convert(&parameter["schema"])?;
    Ok(RequestBody {
        media_type: media_type.into(),
        schema: with_description(schema, parameter),
        required: parameter["required"] == true,
    })
}

fn swagger_form<'a>(
    fields: &[&'a Value],
    consumes: &[&str],
    schemas: &mut SchemaConverter<'a>,
) -> Result<RequestBody, SkipReason> {
    let mut form = Arguments::default();
    for &field in fields {
        let name = match field["name"].as_str() {
            Some(name) if field["type"] != "file" => name,
            _ => return Err("it uploads a file"),
        };
        let schema = with_description(schemas.convert(field)?, field);
        form.add(name, schema, field["required"] == true);
    }
    if matches!(consumes, ["multipart/form-data"]) {
        return Err(UNSUPPORTED_BODY);
    }
    let required = form.has_required();
    Ok(RequestBody { media_type: FORM.into(), schema: form.into_schema(), required })
}

fn openapi_body<'a>(
    operation: &'a Value,
    schemas: &mut SchemaConverter<'a>,
) -> Result<Option<RequestBody>, SkipReason> {
    let body = follow_references(schemas.document, &operation["requestBody"])?;
    let offered: Vec<&str> = match body["content"].as_object() {
        Some(content) if !content.is_empty() => content.keys().map(String::as_str).collect(),
        _ => return Ok(None),
    };
    let chosen = choose_media_type(&offered)?;
    let schema = match body["content"][chosen].get("schema") {
        Some(schema) => schemas.convert(schema)?,
        None => json!({}),
    };
    let media_type = if chosen.contains('*') { JSON } else { chosen };
    Ok(Some(RequestBody {
        media_type: media_type.into(),
        schema: with_description(schema, body),
        required: body["required"] == true,
    }))
}

/// Prefers JSON, then its variants such as `application/vnd.api+json`, then a form, then `*/*`.
fn choose_media_type<'a>(offered: &[&'a str]) -> Result<&'a str, SkipReason> {
    let preferences: [fn(&str) -> bool; 4] = [
        |media_type| media_type == JSON,
        |media_type| media_type.ends_with("json"),
        |media_type| media_type == FORM,
        |media_type| media_type == "*/*",
    ];
    for is_preferred in preferences {
        for &offer in offered {
            let without_parameters = offer.split(';').next().unwrap_or_default().trim();
            if is_preferred(without_parameters) {
                return Ok(offer);
            }
        }
    }
    Err(UNSUPPORTED_BODY)
}
