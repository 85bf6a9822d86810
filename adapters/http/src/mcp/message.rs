//! The outside of a JSON-RPC message, which Postern reads before rmcp does.

use actix_web::{HttpResponse, http::StatusCode};
use bytes::Bytes;
use rmcp::model::ErrorCode;
use serde_json::Value;

use super::wire::{self, VERSION_KEY};
use crate::error::ApiError;

const PARSE_ERROR: &str = "parse_error";
const INVALID_REQUEST: &str = "invalid_request";
/// JSON-RPC's code for a refusal that has no code of its own.
const SERVER_ERROR: ErrorCode = ErrorCode(-32000);

pub(super) struct Message {
    /// It is absent from a notification.
    pub id: Option<Value>,
    pub method: String,
    pub json: Value,
    bytes: Bytes,
}

impl Message {
    pub fn parse(bytes: Bytes) -> Result<Self, ApiError> {
        let json: Value = serde_json::from_slice(&bytes).map_err(|error| {
            let why = format!("The body is not valid JSON: {error}.");
            ApiError::new(StatusCode::BAD_REQUEST, PARSE_ERROR, why)
        })?;
        if json.is_array() {
            return Err(invalid("Batches are not supported. Send one message in each request."));
        }
        let id = json.get("id").filter(|id| !id.is_null()).cloned();
        let has_valid_id = id.as_ref().is_none_or(|id| id.is_string() || id.is_i64());
        match json["method"].as_str() {
            Some(method) if json["jsonrpc"] == "2.0" && has_valid_id => {
                Ok(Self { id, method: method.to_owned(), json, bytes })
            }
            _ => Err(invalid(
                "Send an object with \"jsonrpc\": \"2.0\", a \"method\", and an \"id\" that is a \
                 string or a whole number.",
            )),
        }
    }

    /// The name of the tool, if this is a `tools/call`.
    pub fn called_tool(&self) -> Option<&str> {
        if self.method != "tools/call" {
            return None;
        }
        self.json["params"]["name"].as_str()
    }

    /// Whether it has the envelope of the 2026 era.
    pub fn is_modern(&self) -> bool {
        self.json["params"]["_meta"].get(VERSION_KEY).is_some()
    }

    /// The message as rmcp is given it. rmcp answers only what has an id, and refuses the `null`
    /// that some clients send for "unset".
    pub fn into_relayed(mut self) -> Bytes {
        let mut is_changed = false;
        if self.id.is_none() {
            self.json["id"] = 0.into();
            is_changed = true;
        }
        if let Some(params) = self.json.get_mut("params") {
            is_changed |= remove_if_null(params, "arguments");
            is_changed |= remove_if_null(params, "cursor");
        }
        is_changed |= remove_if_null(&mut self.json, "params");
        if is_changed { self.json.to_string().into() } else { self.bytes }
    }
}

fn invalid(why: &str) -> ApiError {
    ApiError::new(StatusCode::BAD_REQUEST, INVALID_REQUEST, why)
}

/// Tells whether it removed the member.
fn remove_if_null(object: &mut Value, key: &str) -> bool {
    match object.as_object_mut() {
        Some(members) if members.get(key).is_some_and(Value::is_null) => {
            members.remove(key).is_some()
        }
        _ => false,
    }
}

/// A refusal of the whole request, with a JSON-RPC error as its body.
pub(super) fn refusal(error: &ApiError) -> HttpResponse {
    let code = match error.code {
        PARSE_ERROR => ErrorCode::PARSE_ERROR,
        INVALID_REQUEST => ErrorCode::INVALID_REQUEST,
        _ if error.status.is_server_error() => ErrorCode::INTERNAL_ERROR,
        _ => SERVER_ERROR,
    };
    error.head().json(wire::error(None, code, &error.message))
}
