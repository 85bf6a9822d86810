//! Tools from an API's description: OpenAPI 3.0 and 3.1, and Swagger 2.0.

mod arguments;
mod body;
mod names;
mod operation;
mod request;
mod schema;

#[cfg(test)]
mod tests;

use std::collections::HashMap;

use operation::DeclaredOperation;
pub use request::Operation;
use schema::{SchemaConverter, SkipReason, follow_references};
use serde_json::Value;
use url::Url;

use crate::{catalog::Target, text::clean_name, tools::Definition, web::below};

const METHODS: [&str; 7] = ["get", "head", "post", "put", "patch", "delete", "options"];
const MAX_OPERATIONS: usize = 20_000;
const MAX_SERVER_VARIABLES: usize = 20;

/// The most characters of one line of [`Api::skipped`].
const MAX_SKIPPED_LENGTH: usize = 300;

/// A REST API whose operations are tools.
#[derive(Debug, Default, PartialEq)]
pub struct Api {
    pub version: String,
    pub definitions: Vec<Definition>,
    /// How each tool becomes a request, by the tool's name.
    pub operations: HashMap<String, Operation>,
    /// Each operation that is no tool, and why.
    pub skipped: Vec<String>,
    /// The URL of the description's first server, which may be relative.
    server: String,
}

impl Api {
    /// Makes a tool of each operation in `document`, the description of `integration`.
    pub fn import(document: &Value, integration: &str) -> Result<Self, &'static str> {
        let is_openapi_3 = version_text(&document["openapi"]).starts_with('3');
        let is_swagger_2 = version_text(&document["swagger"]).starts_with('2');
        if !is_openapi_3 && !is_swagger_2 {
            return Err("it is neither OpenAPI 3 nor Swagger 2.0");
        }
        let version = document["info"].get("version").map_or("unknown".into(), version_text);
        let mut api = Self { version, server: server_url(document), ..Self::default() };

        let mut operations = Vec::new();
        for (path, path_item) in document["paths"].as_object().into_iter().flatten() {
            let is_extension = path.starts_with("x-");
            if is_extension {
                continue;
            }
            match follow_references(document, path_item) {
                Ok(path_item) => operations.extend(operations_of_path(path, path_item)),
                Err(reason) => api.skip(path, reason),
            }
        }
        if operations.len() > MAX_OPERATIONS {
            return Err("it has more than 20,000 operations");
        }

        let tool_names = names::assign(&operations, integration);
        let mut schemas = SchemaConverter::new(document);
        for (declared, name) in operations.iter().zip(tool_names) {
            match declared.to_tool(&name, &mut schemas) {
                Ok(tool) => {
                    api.definitions.push(tool.definition);
                    api.operations.insert(name, tool.operation);
                }
                Err(reason) => api.skip(&declared.label(), reason),
            }
        }
        Ok(api)
    }

    fn skip(&mut self, label: &str, reason: SkipReason) {
        self.skipped.push(clean_name(&format!("{label}: {reason}"), MAX_SKIPPED_LENGTH));
    }

    /// The URL below which calls go: the catalog's `base_url`, or else the description's server.
    pub fn base(&self, target: &Target) -> Result<Url, &'static str> {
        if target.base_url.is_some() {
            self.base_from_catalog(target)
        } else {
            self.base_from_description(target)
        }
    }

    fn base_from_catalog(&self, target: &Target) -> Result<Url, &'static str> {
        let base = target.base().filter(is_web_url).ok_or("its `base_url` is not a web URL")?;
        // A server that names no host is a path that holds on any host.
        let server_is_path = self.server.starts_with('/') && !self.server.starts_with("//");
        if server_is_path && base.path() == "/" {
            return Ok(below(&base, &self.server));
        }
        Ok(base)
    }

    fn base_from_description(&self, target: &Target) -> Result<Url, &'static str> {
        let description_url = target.url();
        let server = match Url::options().base_url(description_url.as_ref()).parse(&self.server) {
            Ok(server) if is_web_url(&server) => server,
            _ => return Err("its description names no server, so it needs `base_url`"),
        };
        // A fetched description must not be able to send the integration's credentials elsewhere.
        let names_another_host = description_url.is_some_and(|url| url.origin() != server.origin());
        let has_credentials = !target.headers.is_empty() || target.personal.is_some();
        if names_another_host && (has_credentials || server.scheme() != "https") {
            return Err("its description names another host, which `base_url` must confirm");
        }
        Ok(server)
    }
}

fn operations_of_path<'a>(path: &'a str, path_item: &'a Value) -> Vec<DeclaredOperation<'a>> {
    let mut operations = Vec::new();
    for method in METHODS {
        if let Some(declaration) = path_item.get(method) {
            operations.push(DeclaredOperation { method, path, path_item, declaration });
        }
    }
    operations
}

/// A version as text. Without quotes, YAML reads one such as `2.0` as a number.
fn version_text(version: &Value) -> String {
    match version {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn is_web_url(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// The URL of Swagger's `host`, or of OpenAPI's first server with the defaults of its variables.
fn server_url(document: &Value) -> String {
    let base_path = document["basePath"].as_str();
    if let Some(host) = document["host"].as_str() {
        let http_only = document["schemes"].as_array().is_some_and(|schemes| schemes == &["http"]);
        let scheme = if http_only { "http" } else { "https" };
        return format!("{scheme}://{host}{}", base_path.unwrap_or_default());
    }
    let server = &document["servers"][0];
    let mut url = server["url"].as_str().or(base_path).unwrap_or("/").to_owned();
    let variables = server["variables"].as_object().into_iter().flatten();
    for (name, variable) in variables.take(MAX_SERVER_VARIABLES) {
        let placeholder = format!("{{{name}}}");
        let default = variable["default"].as_str().unwrap_or_default();
        url = url.replacen(&placeholder, default, 1);
    }
    url
}
