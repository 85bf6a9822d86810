//! Turns MCP's tools and results into the domain's types.

use postern_domain::tools::{Definition, Image, UpstreamReply};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents, Tool};
use serde_json::{Value, json};

pub(super) fn definition(tool: Tool) -> Definition {
    Definition {
        name: tool.name.into(),
        description: tool.description.unwrap_or_default().into(),
        input_schema: Value::Object((*tool.input_schema).clone()),
        annotations: json!(tool.annotations),
        read_only: tool.annotations.is_some_and(|hints| hints.read_only_hint == Some(true)),
    }
}

pub(super) fn reply(result: CallToolResult) -> UpstreamReply {
    let mut texts = Vec::new();
    let mut images = Vec::new();
    for block in result.content {
        match block {
            ContentBlock::Text(block) => texts.push(block.text),
            ContentBlock::Image(image) => {
                images.push(Image { base64: image.data, mime_type: image.mime_type })
            }
            ContentBlock::ResourceLink(link) => {
                texts.push(json!({"name": link.name, "uri": link.uri}).to_string())
            }
            ContentBlock::Resource(embedded) => texts.push(match embedded.resource {
                ResourceContents::TextResourceContents { text, .. } => text,
                _ => "[Binary content, which Postern does not relay.]".into(),
            }),
            _ => texts.push("[Content of a kind that Postern does not relay.]".into()),
        }
    }
    UpstreamReply {
        structured: result.structured_content,
        texts,
        images,
        is_error: result.is_error == Some(true),
    }
}
