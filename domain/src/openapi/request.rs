//! From a tool's arguments to a request. An argument fills its own place and can reach no other.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::schema::SkipReason;
use crate::{
    JsonObject,
    tools::InvalidArguments,
    web::{FORM, WebRequest, below, climbs, is_header},
};

/// The characters that are percent-encoded in a path's argument: all but RFC 3986's unreserved.
const ENCODED_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The part of a request that a parameter goes into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Location {
    Path,
    Query,
    Header,
}

/// How a parameter's value is written, above all if it is an array or an object.
#[derive(Debug, PartialEq)]
enum Style {
    /// The name is repeated for each item, and an object's fields stand alone.
    Exploded,
    /// The items are one value, with this separator between them.
    Joined(&'static str),
    /// Each field is written as `name[field]=value`.
    DeepObject,
    Json,
}

impl Style {
    /// Reads OpenAPI's `style` and `explode`, or Swagger's `collectionFormat`.
    fn of(declaration: &Value, location: Location) -> Self {
        if declaration["content"].is_object() {
            return Self::Json;
        }
        if location != Location::Query {
            return Self::Joined(",");
        }
        let is_swagger = declaration.get("schema").is_none();
        let explode = declaration["explode"].as_bool();
        match declaration["style"].as_str().or(declaration["collectionFormat"].as_str()) {
            Some("deepObject") => Self::DeepObject,
            Some("multi") => Self::Exploded,
            _ if explode == Some(true) => Self::Exploded,
            Some("spaceDelimited" | "ssv") => Self::Joined(" "),
            Some("pipeDelimited" | "pipes") => Self::Joined("|"),
            Some("tsv") => Self::Joined("\t"),
            _ if is_swagger || explode == Some(false) => Self::Joined(","),
            _ => Self::Exploded,
        }
    }
}

/// One parameter of an operation, and the tool's argument that fills it.
#[derive(Debug, PartialEq)]
pub(super) struct Parameter {
    argument: String,
    /// The name in the request. It differs from `argument` if another argument had it first.
    name: String,
    location: Location,
    style: Style,
}

impl Parameter {
    pub fn new(argument: String, location: Location, declaration: &Value) -> Self {
        Self {
            argument,
            name: declaration["name"].as_str().unwrap_or_default().into(),
            location,
            style: Style::of(declaration, location),
        }
    }

    /// Writes this parameter's argument as names and values. One that is absent or null has none.
    fn pairs(&self, arguments: &JsonObject) -> Vec<(String, String)> {
        let Some(value) = arguments.get(&self.argument).filter(|value| !value.is_null()) else {
            return Vec::new();
        };
        match self.style {
            Style::Json => vec![(self.name.clone(), value.to_string())],
            Style::Joined(separator) => vec![(self.name.clone(), joined_text(value, separator))],
            Style::Exploded => match value {
                Value::Object(fields) => field_pairs(fields),
                _ => bracketed_pairs(&self.name, value),
            },
            Style::DeepObject => bracketed_pairs(&self.name, value),
        }
    }

    /// The argument as one text, which is all that a path or a header can take.
    fn text(&self, arguments: &JsonObject) -> Option<String> {
        let (_, text) = self.pairs(arguments).into_iter().next()?;
        Some(text)
    }

    /// Puts the argument in place of this parameter's `{name}` in `path`.
    fn fill_path(&self, path: &str, arguments: &JsonObject) -> Result<String, InvalidArguments> {
        let text = self.text(arguments).unwrap_or_default();
        if text.is_empty() || climbs(&text) {
            return Err(self.invalid("a part of a path may not be empty, `.` or `..`"));
        }
        let placeholder = format!("{{{}}}", self.name);
        let encoded = utf8_percent_encode(&text, ENCODED_IN_PATH).to_string();
        Ok(path.replace(&placeholder, &encoded))
    }

    fn add_header(
        &self,
        request: WebRequest,
        arguments: &JsonObject,
    ) -> Result<WebRequest, InvalidArguments> {
        let Some(text) = self.text(arguments) else { return Ok(request) };
        if !is_header(&self.name, &text) {
            return Err(self.invalid("a header is one line of text"));
        }
        Ok(request.with(&self.name, &text))
    }

    fn invalid(&self, reason: &str) -> InvalidArguments {
        InvalidArguments(format!("{}: {reason}", self.argument))
    }
}

/// What is needed to turn one tool's arguments into a request.
#[derive(Debug, PartialEq)]
pub struct Operation {
    method: String,
    /// The path, with a `{name}` for each of its parameters.
    path: String,
    /// What the description put after `?` in the path.
    query: String,
    pub(super) parameters: Vec<Parameter>,
    /// The media type of the body, if the operation takes one.
    media_type: Option<String>,
}

impl Operation {
    pub(super) fn new(
        method: &str,
        path: &str,
        media_type: Option<String>,
    ) -> Result<Self, SkipReason> {
        // Some descriptions tell two operations on one path apart by a fragment.
        let path = path.split('#').next().unwrap_or_default();
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        if !path.starts_with('/') || climbs(path) || query.contains('{') {
            return Err("its path is not a plain path");
        }
        Ok(Self {
            method: method.to_uppercase(),
            path: path.into(),
            query: query.into(),
            parameters: Vec::new(),
            media_type,
        })
    }

    /// Each `name` that the path holds as `{name}`.
    pub(super) fn names_in_path(&self) -> impl Iterator<Item = &str> {
        let after_braces = self.path.split('{').skip(1);
        after_braces.filter_map(|rest| rest.split_once('}')).map(|(name, _)| name)
    }

    /// Whether each `{name}` in the path has a parameter to fill it.
    pub(super) fn declares_path_parameters(&self) -> bool {
        self.names_in_path().all(|name| self.has_path_parameter(name))
    }

    fn has_path_parameter(&self, name: &str) -> bool {
        self.parameters
            .iter()
            .any(|parameter| parameter.location == Location::Path && parameter.name == name)
    }

    /// Builds the request that calls this operation, below `base`, with a tool call's `arguments`.
    pub fn request(
        &self,
        base: &Url,
        arguments: &JsonObject,
    ) -> Result<WebRequest, InvalidArguments> {
        let mut request = WebRequest::new(&self.method, base.clone());
        let mut path = self.path.clone();
        let mut query: Vec<(String, String)> = base.query_pairs().into_owned().collect();
        query.extend(form_urlencoded::parse(self.query.as_bytes()).into_owned());

        for parameter in &self.parameters {
            match parameter.location {
                Location::Query => query.extend(parameter.pairs(arguments)),
                Location::Path => path = parameter.fill_path(&path, arguments)?,
                Location::Header => request = parameter.add_header(request, arguments)?,
            }
        }
        // Arguments that are harmless one by one can still make `..` with what is beside them.
        if climbs(&path) {
            return Err(InvalidArguments("a part of the path may not be `.` or `..`".into()));
        }

        let query = form_encode(query);
        request.url = below(base, &path);
        request.url.set_query(if query.is_empty() { None } else { Some(query.as_str()) });
        let request = request.with("accept", "application/json, */*;q=0.8");
        Ok(self.add_body(request, arguments))
    }

    fn add_body(&self, request: WebRequest, arguments: &JsonObject) -> WebRequest {
        let Some(media_type) = &self.media_type else { return request };
        let Some(body) = arguments.get("body") else { return request };
        let text = match body {
            Value::Object(fields) if media_type.starts_with(FORM) => {
                form_encode(field_pairs(fields))
            }
            _ => body.to_string(),
        };
        request.sending(media_type, text)
    }
}

fn form_encode(pairs: Vec<(String, String)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

/// A value as a URL or a header holds it: a string without its quotes, and `2.0` as `2`.
fn plain_text(value: &Value) -> String {
    if value.is_f64()
        && let Some(number) = value.as_f64()
    {
        return number.to_string();
    }
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn joined_text(value: &Value, separator: &str) -> String {
    match value {
        Value::Array(items) => items.iter().map(plain_text).collect::<Vec<_>>().join(separator),
        other => plain_text(other),
    }
}

/// Writes each field of an object under its own name.
fn field_pairs(fields: &JsonObject) -> Vec<(String, String)> {
    fields.iter().flat_map(|(name, field)| bracketed_pairs(name, field)).collect()
}

/// Writes an object's fields as `name[field]`, and an array's objects as `name[0][field]`. Other
/// items of an array repeat the name.
fn bracketed_pairs(name: &str, value: &Value) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    match value {
        Value::Null => {}
        Value::Object(fields) => {
            for (key, field) in fields {
                pairs.extend(bracketed_pairs(&format!("{name}[{key}]"), field));
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                if item.is_object() {
                    pairs.extend(bracketed_pairs(&format!("{name}[{index}]"), item));
                } else {
                    pairs.extend(bracketed_pairs(name, item));
                }
            }
        }
        scalar => pairs.push((name.to_owned(), plain_text(scalar))),
    }
    pairs
}
