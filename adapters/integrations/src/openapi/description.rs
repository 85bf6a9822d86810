//! Parsing an API's description.

use postern_domain::{openapi::Api, text::clean_name};
use serde_json::Value;

pub(super) const MAX_DESCRIPTION_BYTES: usize = 32 << 20;
const MAX_YAML_EVENTS: usize = 8_000_000;
const MAX_YAML_NODES: usize = 4_000_000;
const MAX_YAML_DEPTH: usize = 128;
const MAX_YAML_ERROR_CHARS: usize = 200;

/// Reads an OpenAPI or Swagger description, in JSON or YAML.
pub fn read_description(bytes: &[u8], integration: &str) -> Result<Api, String> {
    if bytes.len() > MAX_DESCRIPTION_BYTES {
        return Err("its description is over the limit of 32 MiB".into());
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err("its description is not UTF-8 text".into());
    }
    let is_json = text.trim_start().starts_with('{');
    let document = if is_json { parse_json(&text)? } else { parse_yaml(&text)? };
    Api::import(&document, integration)
        .map_err(|why| format!("its description cannot be used: {why}"))
}

fn parse_json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text)
        .map_err(|error| format!("its description is not valid JSON: {error}"))
}

fn parse_yaml(text: &str) -> Result<Value, String> {
    let budget = serde_saphyr::budget! {
        max_events: MAX_YAML_EVENTS,
        max_nodes: MAX_YAML_NODES,
        max_depth: MAX_YAML_DEPTH,
        enforce_alias_anchor_ratio: false
    };
    let options = serde_saphyr::options! { budget: budget, strict_booleans: true };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let message = error.to_string();
        let first_line = message.lines().next().unwrap_or_default();
        let reason = clean_name(first_line, MAX_YAML_ERROR_CHARS);
        format!("its description is not valid YAML: {reason}")
    })
}
