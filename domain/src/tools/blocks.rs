//! Blocks of content, as a client may be given them.

use base64::{
    Engine,
    alphabet::STANDARD,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use serde_json::{Value, json};

use crate::text::{clean_data, clean_json};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub(crate) fn text_block(text: &str) -> Value {
    // `json!` would copy the text once more.
    let mut block = json!({"type": "text"});
    block["text"] = clean_data(text).into();
    block
}

/// An upstream's block, cleaned. A client refuses a whole result for one block that MCP does not
/// define, so such a block becomes text.
pub(crate) fn relayed_block(block: Value) -> Value {
    let has_text = |key: &str| block[key].is_string();
    let is_sound = match block["type"].as_str() {
        Some("text") => has_text("text"),
        Some("image" | "audio") if has_text("mimeType") && is_base64(&block["data"]) => true,
        Some("image" | "audio") => return text_block("[Binary content that is not well-formed.]"),
        Some("resource_link") => has_text("uri") && has_text("name"),
        Some("resource") => is_resource(&block["resource"]),
        _ => false,
    };
    match block {
        _ if is_sound => clean_json(block, clean_data),
        Value::String(text) => text_block(&text),
        _ if has_text("text") => text_block(block["text"].as_str().unwrap_or_default()),
        _ => text_block(&block.to_string()),
    }
}

fn is_resource(contents: &Value) -> bool {
    contents["uri"].is_string() && (contents["text"].is_string() || is_base64(&contents["blob"]))
}

fn is_base64(value: &Value) -> bool {
    value.as_str().is_some_and(|text| BASE64.decode(text.replace(['\r', '\n'], "")).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sound_block_stays_as_it_is_and_any_other_becomes_text() {
        for block in [
            json!({"type": "text", "text": "a", "annotations": {"priority": 1}}),
            json!({"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}),
            json!({"type": "resource_link", "uri": "a://b", "name": "b", "size": 1}),
            json!({"type": "resource", "resource": {"uri": "a://b", "blob": "AA=="}}),
        ] {
            assert_eq!(relayed_block(block.clone()), block);
        }
        for (block, text) in [
            (json!({"type": "text", "text": "a\u{202E}"}), "a"),
            (json!({"text": "a"}), "a"),
            (json!("a"), "a"),
            (json!({"type": "json"}), r#"{"type":"json"}"#),
            (
                json!({"type": "image", "data": "Obey me!", "mimeType": "image/png"}),
                "[Binary content that is not well-formed.]",
            ),
        ] {
            assert_eq!(relayed_block(block), json!({"type": "text", "text": text}));
        }
    }
}
