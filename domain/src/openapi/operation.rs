//! One operation as a tool: each parameter is an argument, and the request's body is `body`.

use serde_json::{Value, json};

use super::{
    request::{Location, Operation, Parameter},
    schema::{SchemaConverter, SkipReason, follow_references},
};
use crate::{
    JsonObject,
    text::clip,
    tools::{Definition, InputSchema},
    web::{FORM, JSON, is_header},
};

const MAX_PARAMETERS: usize = 500;

/// How many characters of an operation's `description` go into the tool's.
const MAX_DESCRIPTION_LENGTH: usize = 600;

/// No argument may set these headers, which say who is calling, or how the request is framed and
/// routed.
const RESERVED_HEADERS: [&str; 11] = [
    "accept",
    "authorization",
    "connection",
    "content-length",
    "content-type",
    "cookie",
    "host",
    "transfer-encoding",
    "x-forwarded-host",
    "x-http-method-override",
    "x-original-url",
];

/// An operation as the description declares it.
pub(super) struct DeclaredOperation<'a> {
    pub method: &'static str,
    pub path: &'a str,
    /// The object that holds what all methods of the path share.
    pub path_item: &'a Value,
    /// The object of this one method.
    pub declaration: &'a Value,
}

/// What clients are shown of an operation, and how their arguments become a request.
pub(super) struct Tool {
    pub definition: Definition,
    pub operation: Operation,
}

impl<'a> DeclaredOperation<'a> {
    /// The method and the path, as in `GET /pets`.
    pub fn label(&self) -> String {
        format!("{} {}", self.method.to_uppercase(), self.path)
    }

    pub fn to_tool(
        &self,
        name: &str,
        schemas: &mut SchemaConverter<'a>,
    ) -> Result<Tool, SkipReason> {
        schemas.begin_tool();
        if self.has_another_server(schemas.document) {
            return Err("it is served from another server");
        }
        let parameters = self.parameters(schemas.document)?;

        let mut arguments = Arguments::default();
        let mut media_type = None;
        if let Some(body) = request_body(self.declaration, &parameters, schemas)? {
            arguments.add("body", body.schema, body.required);
            media_type = Some(body.media_type);
        }

        let mut operation = Operation::new(self.method, self.path, media_type)?;
        for parameter in parameters {
            add_parameter(parameter, &mut operation, &mut arguments, schemas)?;
        }
        if !operation.declares_path_parameters() {
            return Err("a parameter of its path is not declared");
        }

        let mut input_schema = arguments.into_schema();
        let referenced_schemas = schemas.definitions()?;
        if !referenced_schemas.is_empty() {
            input_schema["$defs"] = referenced_schemas.into();
        }
        let definition = Definition {
            name: name.into(),
            description: self.description(),
            input_schema,
            read_only: matches!(self.method, "get" | "head"),
            annotations: Value::Null,
        };
        Ok(Tool { definition, operation })
    }

    fn has_another_server(&self, document: &Value) -> bool {
        let Some(servers) = self.declaration.get("servers").or(self.path_item.get("servers"))
        else {
            return false;
        };
        servers[0].is_object() && servers[0]["url"] != document["servers"][0]["url"]
    }

    fn description(&self) -> String {
        let summary = self.declaration["summary"].as_str().unwrap_or_default().trim();
        let details = self.declaration["description"].as_str().unwrap_or_default().trim();
        let details = clip(details, MAX_DESCRIPTION_LENGTH);
        format!("{summary} ({})\n{details}", self.label()).trim().into()
    }

    /// The parameters of the path and of the operation. Where both declare one, the operation wins.
    fn parameters(&self, document: &'a Value) -> Result<Vec<&'a Value>, SkipReason> {
        let mut parameters: Vec<&Value> = Vec::new();
        for owner in [self.path_item, self.declaration] {
            for parameter in owner["parameters"].as_array().into_iter().flatten() {
                let parameter = follow_references(document, parameter)?;
                parameters.retain(|earlier| !is_same_parameter(earlier, parameter));
                parameters.push(parameter);
                if parameters.len() > MAX_PARAMETERS {
                    return Err("it has more than 500 parameters");
                }
            }
        }
        Ok(parameters)
    }
}

fn is_same_parameter(one: &Value, other: &Value) -> bool {
    one["name"] == other["name"] && one["in"] == other["in"]
}

/// Makes `parameter` an argument of the tool, unless it is one that no argument may fill.
fn add_parameter<'a>(
    parameter: &'a Value,
    operation: &mut Operation,
    arguments: &mut Arguments,
    schemas: &mut SchemaConverter<'a>,
) -> Result<(), SkipReason> {
    let name = parameter["name"].as_str().ok_or("a parameter has no name")?;
    let required = parameter["required"] == true;
    let location = match parameter["in"].as_str() {
        Some("path") if operation.names_in_path().any(|in_path| in_path == name) => Location::Path,
        Some("query") => Location::Query,
        Some("header") if is_settable_header(name) => Location::Header,
        Some("cookie") if required => return Err("it needs a cookie"),
        _ => return Ok(()),
    };
    let argument = arguments.unused_name(name);
    let schema = schemas.convert(parameter_schema(parameter))?;
    let schema = with_description(schema, parameter);
    arguments.add(&argument, schema, required || location == Location::Path);
    operation.parameters.push(Parameter::new(argument, location, parameter));
    Ok(())
}

fn is_settable_header(name: &str) -> bool {
    is_header(name, "") && !RESERVED_HEADERS.contains(&name.to_lowercase().as_str())
}

fn parameter_schema(parameter: &Value) -> &Value {
    let first_content = parameter["content"].as_object().and_then(|types| types.values().next());
    let in_content = first_content.and_then(|content| content.get("schema"));
    // Swagger has the schema's keywords on the parameter itself.
    parameter.get("schema").or(in_content).unwrap_or(parameter)
}

/// The properties of an object's schema, as they are collected.
#[derive(Default)]
struct Arguments {
    properties: JsonObject,
    required: Vec<String>,
}

impl Arguments {
    fn add(&mut self, name: &str, schema: Value, required: bool) {
        self.properties.insert(name.into(), schema);
        if required {
            self.required.push(name.into());
        }
    }

    /// `name`, with as many `_` after it as it takes to differ from the arguments so far.
    fn unused_name(&self, name: &str) -> String {
        let mut name = name.to_owned();
        while self.properties.contains_key(&name) {
            name.push('_');
        }
        name
    }

    fn has_required(&self) -> bool {
        !self.required.is_empty()
    }

    fn into_schema(self) -> Value {
        let required: Vec<_> = self.required.iter().map(String::as_str).collect();
        InputSchema::strict(self.properties.into(), &required).json().clone()
    }
}

/// Gives `schema` the description of the parameter or body that it belongs to, if that has one.
fn with_description(mut schema: Value, declaration: &Value) -> Value {
    if let Some(description) = declaration["description"].as_str() {
        schema["description"] = description.into();
    }
    schema
}

const UNSUPPORTED_BODY: SkipReason = "its body is neither JSON nor a form";

/// The argument `body`, and the media type in which it is sent.
struct RequestBody {
    media_type: String,
    schema: Value,
    required: bool,
}

/// Reads the body of `operation`, if it has one. Swagger declares it among the `parameters`.
fn request_body<'a>(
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
