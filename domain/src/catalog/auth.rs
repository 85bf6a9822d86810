//! How users connect their own accounts at an integration.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Auth {
    None,
    Oauth2,
    ApiKey,
}

/// What is left out is discovered from the MCP server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OAuthSetup {
    pub authorization_url: Option<Url>,
    pub token_url: Option<Url>,
    pub scopes: Option<Vec<String>>,
    /// More parameters for the authorization request.
    pub params: BTreeMap<String, String>,
    pub token_auth: Option<TokenAuth>,
}

/// How the client's secret reaches the token endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenAuth {
    Post,
    Basic,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApiKeySetup {
    pub header: String,
    /// `Bearer ` in `Authorization`, and nothing in any other header, unless it is given.
    pub prefix: Option<String>,
    /// Tells people where to make a key.
    pub help: String,
}

impl Default for ApiKeySetup {
    fn default() -> Self {
        Self { header: "Authorization".into(), prefix: None, help: String::new() }
    }
}

impl ApiKeySetup {
    pub fn prefix(&self) -> &str {
        let usual = if self.header.eq_ignore_ascii_case("authorization") { "Bearer " } else { "" };
        self.prefix.as_deref().unwrap_or(usual)
    }
}
