//! Parsing an API's description.

use postern_domain::{openapi::Api, text::clean_name};
use serde_json::Value;

pub(super) const MAX_DESCRIPTION_BYTES: usize = 32 << 20;

/// Reads an OpenAPI or Swagger description, in JSON or YAML.
pub fn read_description(bytes: &[u8], integration: &str) -> Result<Api, String> {
    if bytes.len() > MAX_DESCRIPTION_BYTES {
        return Err("its description is over the limit of 32 MiB".into());
    }
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    if damaged {
        return Err("its description is not UTF-8 text".into());
    }
    let document: Value = if text.trim_start().starts_with('{') {
        serde_json::from_str(&text)
            .map_err(|error| format!("its description is not valid JSON: {error}"))?
    } else {
        let budget = serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000, max_depth: 128, enforce_alias_anchor_ratio: false };
        let read = serde_saphyr::from_str_with_options(
            &text,
            serde_saphyr::options! { budget: budget, strict_booleans: true },
        );
        read.map_err(|error| {
            format!(
                "its description is not valid YAML: {}",
                clean_name(error.to_string().lines().next().unwrap_or_default(), 200)
            )
        })?
    };
    Api::import(&document, integration)
        .map_err(|why| format!("its description cannot be used: {why}"))
}
