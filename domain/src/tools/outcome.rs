//! A tool's result: as its upstream sent it, and as a model may see it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use super::{FieldPath, allowlist};
use crate::{
    catalog::Target,
    json,
    secret::redact,
    text::{clean_data, clean_json, is_clean_data},
};

const MAX_IMAGE_SUBTYPE_BYTES: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    pub base64: String,
    pub mime_type: String,
}

impl Image {
    /// Its two strings reach the client untouched, so they may hold nothing but an image.
    fn is_well_formed(&self) -> bool {
        let Some(subtype) = self.mime_type.strip_prefix("image/") else { return false };
        subtype.len() <= MAX_IMAGE_SUBTYPE_BYTES
            && is_alphanumeric_or(subtype, b"+.-")
            && is_alphanumeric_or(&self.base64, b"+/=\r\n")
    }
}

fn is_alphanumeric_or(text: &str, others: &[u8]) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || others.contains(&byte))
}

/// A tool's result as the upstream sent it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UpstreamReply {
    pub structured: Option<Value>,
    pub texts: Vec<String>,
    pub images: Vec<Image>,
    pub is_error: bool,
    /// The headers of a REST API's reply that are part of its answer, such as `location`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// An MCP server's content, if `texts` followed by `images` does not say all of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<Value>,
    /// Present if the failure came as a JSON-RPC error, whose message is then the text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rpc_error: Option<RpcDetails>,
}

/// What a JSON-RPC error has besides its message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RpcDetails {
    pub code: i64,
    pub data: Value,
}

impl UpstreamReply {
    pub fn of(structured: Value) -> Self {
        Self { structured: Some(structured), ..Self::default() }
    }

    pub fn failed(text: impl Into<String>) -> Self {
        Self { texts: vec![text.into()], is_error: true, ..Self::default() }
    }

    /// An error loses every secret of the integration, and a result its credentials.
    pub fn redacted(mut self, target: &Target) -> Self {
        // A link may repeat the request's URL, with a key that `base_url` holds.
        for value in self.headers.values_mut() {
            let without_credentials = redact(value, &target.credentials());
            *value = redact(&without_credentials, &target.secrets);
        }
        let secrets = if self.is_error { target.secrets.clone() } else { target.credentials() };
        if secrets.is_empty() {
            return self;
        }
        let hide = |text: &str| redact(text, &secrets);
        Self {
            structured: self.structured.map(|value| clean_json(value, hide)),
            texts: self.texts.iter().map(|text| hide(text)).collect(),
            blocks: self.blocks.into_iter().map(|block| clean_json(block, hide)).collect(),
            rpc_error: self
                .rpc_error
                .map(|error| RpcDetails { data: clean_json(error.data, hide), ..error }),
            ..self
        }
    }

    /// What a reply that is an error says.
    fn into_failure(self) -> ToolFailure {
        let text = self.texts.join("\n");
        match self.structured {
            _ if !text.is_empty() => ToolFailure::Said(text),
            Some(structured) => ToolFailure::Said(structured.to_string()),
            None => ToolFailure::Unexplained,
        }
    }
}

/// Why an upstream's answer gives no output.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ToolFailure {
    /// The tool failed, and these are its own words, not yet cleaned.
    #[error("{0}")]
    Said(String),
    #[error("The tool failed without saying why.")]
    Unexplained,
    #[error("The tool failed. Its output allowlist withholds what it said.")]
    ErrorWithheld,
    #[error(
        "The tool ran, but its result is not a JSON object or list, so its output allowlist \
         withholds it."
    )]
    ResultWithheld,
}

/// A result that has passed its allowlist and been cleaned. There is no other way to build one.
#[derive(Clone, Debug)]
pub struct ToolOutput {
    /// It is kept as text, since nearly every use only sends it on.
    json: Box<RawValue>,
    images: Vec<Image>,
    headers: BTreeMap<String, String>,
}

impl ToolOutput {
    /// For Postern's own tools, whose views are their allowlists.
    pub(crate) fn of_view(view: &impl Serialize) -> Self {
        let json = to_raw_value(view).unwrap_or_default();
        Self { json, images: Vec::new(), headers: BTreeMap::new() }
    }

    /// Keeps the `allowed` fields of a reply, or all of it if there is no allowlist.
    pub fn from_upstream(
        reply: UpstreamReply,
        allowed: Option<&[FieldPath]>,
    ) -> Result<Self, ToolFailure> {
        if reply.is_error {
            let is_withheld = allowed.is_some();
            return Err(if is_withheld {
                ToolFailure::ErrorWithheld
            } else {
                reply.into_failure()
            });
        }
        let UpstreamReply { structured, texts, mut images, mut headers, .. } = reply;
        let json = match (allowed, structured) {
            (None, None) => json_of_texts(texts),
            (None, Some(value)) => value.to_string(),
            (Some(allowed), structured) => {
                images.clear();
                headers.clear();
                let value = structured.or_else(|| json_of_texts(texts).parse().ok());
                let kept = value.and_then(|value| allowlist::keep(value, allowed));
                kept.ok_or(ToolFailure::ResultWithheld)?.to_string()
            }
        };
        images.retain(Image::is_well_formed);
        for text in headers.values_mut() {
            *text = clean_data(text);
        }
        // No character that cleaning drops is escaped in this JSON, so it can be cleaned as a whole.
        let json = if is_clean_data(&json) { json } else { clean_data(&json) };
        Ok(Self { json: RawValue::from_string(json).unwrap_or_default(), images, headers })
    }

    /// With only the fields that the caller has asked for.
    pub fn select(self, paths: &[FieldPath]) -> Self {
        let Self { json, .. } = Self::of_view(&allowlist::select(self.value(), paths));
        Self { json, ..self }
    }

    pub fn json(&self) -> &RawValue {
        &self.json
    }

    pub fn value(&self) -> Value {
        self.parse()
    }

    pub(crate) fn parse<T: DeserializeOwned + Default>(&self) -> T {
        serde_json::from_str(self.json.get()).unwrap_or_default()
    }

    pub fn images(&self) -> &[Image] {
        &self.images
    }

    pub fn headers(&self) -> &BTreeMap<String, String> {
        &self.headers
    }

    pub fn into_images(self) -> Vec<Image> {
        self.images
    }

    pub fn is_only_images(&self) -> bool {
        !self.images.is_empty() && self.headers.is_empty() && self.json.get() == "null"
    }
}

impl PartialEq for ToolOutput {
    fn eq(&self, other: &Self) -> bool {
        self.json.get() == other.json.get()
            && self.images == other.images
            && self.headers == other.headers
    }
}

impl Eq for ToolOutput {}

/// The JSON that the texts spell, or else the texts as one string.
fn json_of_texts(mut texts: Vec<String>) -> String {
    let text = match texts.len() {
        0 => return Value::Null.to_string(),
        1 => texts.remove(0),
        _ => texts.join("\n"),
    };
    let spelled = if text.trim_start().starts_with(['{', '[']) {
        json::compact(&text)
    } else {
        parse_exactly(&text).map(|value| value.to_string())
    };
    spelled.unwrap_or_else(|| Value::String(text).to_string())
}

/// A text such as `1.10` or a 30-digit id would not survive a client that reads it as a number.
fn parse_exactly(text: &str) -> Option<Value> {
    let value: Value = json::parse_leniently(text)?;
    let is_exact = value.as_number().is_none_or(|number| {
        number.as_f64().is_some() && json::rounded(number).as_str() == text.trim()
    });
    is_exact.then_some(value)
}
