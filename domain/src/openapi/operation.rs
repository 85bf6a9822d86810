//! One operation as a tool: each parameter is an argument, and the request's body is `body`.

use serde_json::Value;

use super::{
    arguments::{Arguments, with_description},
    body::request_body,
    request::{Location, Operation, Parameter},
    schema::{SchemaConverter, SkipReason, follow_references},
};
use crate::{text::clip, tools::Definition, web::is_header};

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
